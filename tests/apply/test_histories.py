"""Muster removes only what an earlier apply named or the manifest replaces, and finishes whatever
`kubectl apply` finishes.

Each history is lived by two twins. Muster applies the last manifest to one, and kubectl to the
other. MUSTER_HISTORIES=100:150 runs those seeds for each kind in place of the usual ones.
"""

import os

import pytest

from support import kinds
from support.applying import Applier
from support.histories import LAST_APPLIED, History, called, leaves
from support.manifests import KINDS, widget_definition

SEEDS = range(*map(int, os.environ.get("MUSTER_HISTORIES", "1:9").split(":")))
# The keys of these are the user's own, so that no server fills one in.
KEY_MAPS = {"labels", "annotations", "data", "selector", "nodeSelector", "extra"}
# The second of each pair cannot stay when the manifest has the first.
RIVALS = {("value", "valueFrom"), ("httpGet", "tcpSocket"), ("type", "rollingUpdate")}
RIVALS |= {(other, one) for one, other in RIVALS} | {("sessionAffinity", "sessionAffinityConfig")}
# The server derives the first of each pair from the second.
DERIVED = {"serviceAccount": "serviceAccountName", "sessionAffinityConfig": "sessionAffinity"}
# Who writes whole manifests. What anyone else has set is theirs, and may stay.
AUTHORS = {"muster", "kubectl", "kubectl-client-side-apply", "kubectl-create", "kubectl-replace"}


@pytest.fixture(scope="module")
def apply(core, cluster):
    apply = Applier(core, cluster)
    apply(widget_definition(f"{apply.namespace}.test"), kinds.deployment("exposed", replicas=0))
    yield apply
    cluster.kubectl("delete", "--wait=false", f"ns/{apply.namespace}")
    cluster.kubectl("delete", "--wait=false", f"crd/foos.{apply.namespace}.test")


@pytest.fixture(
    params=[(kind, seed) for kind in KINDS for seed in SEEDS], ids="{0[0]}-{0[1]}".format
)
def history(request, apply):
    kind, seed = request.param
    history = History(apply, kind, f"{apply.namespace}.test", seed)
    yield history
    print(*history.told, sep="\n")
    if kind == "Node":
        apply.kubectl("delete", "--ignore-not-found", "--wait=false", *history.both)


def test_after_any_history(apply, history):
    history.live()
    manifest = history.ending()
    found, _ = history.read()
    ours = called(history.ours, manifest)

    predicted = apply.attempt(ours, check_mode=True, diff=True)
    result = apply.attempt(ours, diff=True)
    kubectl = apply.kubectl("apply", "-f-", stdin=called(history.theirs, manifest), check=False)
    left, twin = history.read()
    before, after, wanted = leaves(found), leaves(left), leaves(manifest)

    assert summary(predicted) == summary(result)
    assert result["changed"] == (after != before)
    if result.get("failed"):
        assert kubectl.returncode, f"kubectl finishes, and Muster says: {result['msg']}"
        return

    # An empty list or a false is stored as nothing.
    assert {path: after.get(path) or None for path in wanted} == {
        path: value or None for path, value in wanted.items()
    }
    named = {path for earlier in history.applied for path in leaves(earlier)}
    lost = {path for path in before.keys() - wanted.keys() if after.get(path) != before[path]}
    # Without its annotation, kubectl does not know what a server-side apply named.
    is_informed = not kubectl.returncode and LAST_APPLIED in found["metadata"].get(
        "annotations", {}
    )
    kept_by_kubectl = {
        path
        for path, value in leaves(twin).items()
        if is_informed and before.get(path) == value and path[-1] != "serviceAccount"
    }
    assert not {
        path
        for path in lost - named
        if not is_replaced(path, before, wanted)
        and (path in kept_by_kubectl or not is_part_of_named(path, named))
    }
    if lost - after.keys():
        assert result["objects"][0]["removed"]
    elif history.kind not in {"Role", "Deployment"} and not before.keys() - after.keys():
        assert not result["objects"][0].get("removed")

    managers = {entry["manager"] for entry in found["metadata"].get("managedFields", [])}
    is_recorded = len(history.applied) == 1 and "kubectl-replace" not in managers
    if is_recorded and managers - {"kube-controller-manager"} <= AUTHORS and not kubectl.returncode:
        assert not (named - leaves(twin).keys()) & after.keys() - {("spec", "unschedulable")}

    again = apply.attempt(ours)
    assert [(line["action"], line.get("removed") or []) for line in again["objects"]] == [
        ("unchanged", [])
    ]


def summary(result):
    """What check mode must predict."""
    expected = [leaves(diff["after"]) for diff in result.get("diff", [])]
    return result.get("cause"), result["objects"], result.get("warnings"), expected


def is_replaced(path, before, wanted):
    """Whether the manifest has something in whose place the value at `path` stands."""
    if path[:2] == ("spec", "taints"):
        return any(own[:2] == path[:2] for own in wanted)
    if path[:2] == ("spec", "ports") and (*path[:3], "port") not in wanted:
        names = {value for own, value in wanted.items() if own[:2] == path[:2] and "name" in own}
        if before.get((*path[:3], "name")) in names:
            return True
    if path[-1] == "serviceAccount" and (*path[:-1], "serviceAccountName") in wanted:
        return True
    return any(
        own[:depth] == path[:depth] and (own[depth], path[depth]) in RIVALS
        for own in wanted
        for depth in range(min(len(own), len(path)))
    )


def is_part_of_named(path, named):
    """Whether `path` is a detail of a block that an apply named."""
    if path[-2:-1] and path[-2] in KEY_MAPS:
        return False
    for depth, step in enumerate(path):
        if step in DERIVED:
            return (*path[:depth], DERIVED[step]) in named
    return any(own[:2] == path[:2] for own in named)
