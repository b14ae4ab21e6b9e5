"""kube_node against kubectl and kubernetes.core."""

import hashlib
import itertools
import json
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator

from benches.kubelets import kubelets
from benches.plane import own_plane, time_kubectl, time_task
from benches.rig import Json, Rig, Row
from lab.process import wait_until

PODS = 100
WEB = {"app": "web"}
THIRD = 0.33


def labelling(shared: Rig) -> Iterator[Row]:
    taken: dict[tuple[str, str], list[float]] = defaultdict(list)
    with own_plane(shared) as (rig, _):
        for index in range(500):
            rig.create("/api/v1/nodes", _node(f"node{index}"))
        for turn, state in itertools.product(range(3), ("new", "already there")):
            task = _kube_node(rig, label_selectors=["pool=a"], labels={"ours": f"v{turn}"})
            line = ("label", "nodes", "--selector=pool=a", "--overwrite", f"theirs=v{turn}")
            taken[state, "ours"].append(time_task(rig, task))
            taken[state, "kubectl"].append(time_kubectl(rig, *line))
    for state in ("new", "already there"):
        ours, theirs = (statistics.median(taken[state, who]) for who in ("ours", "kubectl"))
        yield Row(f"A label on 500 Nodes, {state}", ours, "`kubectl label`", theirs, THIRD)


def drain(shared: Rig) -> Iterator[Row]:
    """A ReplicaSet's pods go back and forth between two Nodes. Each side waits until all are gone.

    k8s_drain has no row under the budget, because it fails at the first refusal.
    """
    nodes = ["one", "other"]
    with own_plane(shared) as (rig, plane), kubelets(plane, nodes):
        for node in nodes:
            rig.create("/api/v1/nodes", _node(node))
        plane.controller_manager.start()
        _place_pods(rig, nodes[0])

        def timed(drainer: Callable[[str], float]) -> float:
            wait_until(lambda: _ready_pods(rig, nodes[0]) == PODS, "the pods", timeout=120)
            _place_pods(rig, nodes[1])
            rig.cluster.kubectl("uncordon", *nodes)
            seconds = drainer(nodes[0])
            if _pods(rig, nodes[0]):
                raise RuntimeError("the drain has left pods behind")
            nodes.reverse()
            return seconds

        def muster(node: str) -> float:
            return time_task(rig, _kube_node(rig, name=node, state="drained"))

        def kubectl(node: str) -> float:
            return time_kubectl(rig, "drain", node)

        def k8s_drain(**options: int) -> Callable[[str], float]:
            task = {"kubeconfig": rig.kubeconfig, "delete_options": {"wait_timeout": 0, **options}}
            return lambda node: time_task(rig, {"kubernetes.core.k8s_drain": task | {"name": node}})

        def median(drainer: Callable[[str], float]) -> float:
            return statistics.median(timed(drainer) for _ in range(3))

        work, ours = f"Draining {PODS} pods", median(muster)
        yield Row(work, ours, "`kubectl drain`", timed(kubectl), THIRD)
        yield Row(work, ours, "`k8s_drain`", median(k8s_drain()), THIRD)
        yield Row(work, ours, "`k8s_drain`, `wait_sleep: 0`", median(k8s_drain(wait_sleep=0)), None)
        plane.kubectl("create", "pdb", "web", "--selector=app=web", "--max-unavailable=10")
        work += ", 10 at a time by a budget"
        yield Row(work, median(muster), "`kubectl drain`", timed(kubectl), THIRD)


def _kube_node(rig: Rig, **options: object) -> Json:
    return {"muster.cluster.kube_node": {"kubeconfig": rig.kubeconfig, **options}}


def _node(name: str) -> Json:
    """A ready Node that, like a real one, lists its images."""
    digests = [hashlib.sha256(bytes(index)).hexdigest() for index in range(20)]
    images = [{"names": [f"example.invalid/app@sha256:{digest}"]} for digest in digests]
    status = {"conditions": [{"type": "Ready", "status": "True"}], "images": images}
    return {"metadata": {"name": name, "labels": {"pool": "a"}}, "status": status}


def _place_pods(rig: Rig, node: str) -> None:
    """Has each new pod of the ReplicaSet start on `node`, since there is no scheduler."""
    pod = {"nodeName": node, "containers": [{"name": "web", "image": "example.invalid/web:1"}]}
    template = {"metadata": {"labels": WEB}, "spec": pod}
    spec = {"replicas": PODS, "selector": {"matchLabels": WEB}, "template": template}
    replicas = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "web"}}
    rig.cluster.kubectl("apply", "-f-", stdin={**replicas, "spec": spec})


def _pods(rig: Rig, node: str) -> list[Json]:
    path = f"/api/v1/pods?fieldSelector=spec.nodeName={node}"
    pods: list[Json] = json.loads(rig.cluster.kubectl("get", "--raw", path).stdout)["items"]
    return pods


def _ready_pods(rig: Rig, node: str) -> int:
    return sum(pod["status"]["phase"] == "Running" for pod in _pods(rig, node))
