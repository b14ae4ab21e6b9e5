"""kube_node's drain, against the real eviction API and disruption controller."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.process import wait_until
from support import kinds
from support.applying import Applier
from support.balancer import rewriting
from support.nodes import Node
from support.slices import Slices

SCRATCH = [{"name": "cache", "emptyDir": {}}]
BARE = {"ownerReferences": []}


def evicted(result):
    return sorted(name.partition("/")[2] for name in result["evicted"])


def test_every_pod_that_may_not_go_is_named_and_nothing_is_touched(apply, node):
    node.run(node.pod("fine"), node.pod("bare", metadata=BARE), node.pod("tmp", volumes=SCRATCH))
    node.run(node.pod("done", metadata=BARE, volumes=SCRATCH), phase="Succeeded")
    for check_mode in (True, False):
        result = node(state="drained", labels={"a": "b"}, check_mode=check_mode)
        assert (result["cause"], result["changed"]) == ("drain_blocked", False)
        assert [problem["object"]["name"] for problem in result["problems"]] == ["bare", "tmp"]
        assert "untouched" in result["msg"] and "delete_emptydir_data" in result["fix"]
    assert not node.is_cordoned() and "labels" not in node.get()["metadata"]
    assert evicted(node(state="drained", pod_selectors=["app=fine"])) == ["fine"]
    result = node(state="drained", force=True, delete_emptydir_data=True)
    assert (evicted(result), node.pods()) == (["bare", "done", "tmp"], [])


def test_a_nodes_own_pods_stay_and_check_mode_lists_the_rest(apply, node):
    daemons = kinds.deployment("agent") | {"kind": "DaemonSet"}
    daemons["spec"]["template"]["spec"]["nodeSelector"] = {"only": node.name}
    apply(daemons)
    apply.kubectl("label", "node", node.name, f"only={node.name}")
    uid = apply.get("ds", "agent")["metadata"]["uid"]
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": uid}
    agent = {"ownerReferences": [owner | {"controller": True}], "finalizers": ["ex.test/hold"]}
    mirror = BARE | {"annotations": {"kubernetes.io/config.mirror": "1"}}
    apply(
        node.pod("agent", "a", metadata=agent),
        node.pod("static", metadata=mirror),
        node.pod("web"),
        node.pod("elsewhere", nodeName=None),
    )
    predicted = node(state="drained", check_mode=True, diff=True)
    assert evicted(predicted) == ["web"] and "web" in node.pods() and not node.is_cordoned()
    result = node(state="drained")
    assert (result["evicted"], result["objects"]) == (predicted["evicted"], predicted["objects"])
    assert {"agent", "elsewhere", "static"} <= set(node.pods()) and "web" not in node.pods()
    assert node.is_cordoned() and not node(state="drained")["changed"]


@pytest.mark.parametrize("version", ["1.34", "1.20"])
def test_a_budget_holds_its_pod_until_the_replacement_is_ready(core, clusters, version):
    apply = Applier(core, clusters(version))
    node, other = Node(apply), Node(apply)
    node.run(node.pod("web-1", "web"), node.pod("web-2", "web"), node.pod("free"))
    apply(other.pod("web-3", "web"))
    node.budget("web", "web", healthy=2, minAvailable=1)
    drain = Slices("kube_node", **node.options(state="drained"))
    waiting = drain.pause(length=1)
    assert (waiting["cause"], evicted(waiting)) == ("drain_blocked", ["free", "web-1"])
    late = node(state="drained", timeout=1)
    for words in ("/web-2", f"budget {apply.namespace}/web ", "web-3 is not ready: Pending"):
        assert words in waiting["msg"] and words in late["msg"], late["msg"]
    assert "left cordoned" in late["msg"] and "never" not in late["msg"]
    assert (late["cause"], late["nodes"][0]["cordoned"]) == ("drain_blocked", True)
    other.report("web-3")
    assert evicted(drain.finish()) == ["free", "web-1", "web-2"]
    assert node.pods() == ["web-3"]
    apply.kubectl("delete", "node", node.name, other.name)


def test_a_budget_that_can_never_allow_it_is_said_to_be_one(node):
    node.run(node.pod("only"))
    node.budget("strict", "only", healthy=1, minAvailable=1)
    assert "can never allow" in node(state="drained", check_mode=True)["warnings"][0]
    result = node(state="drained", timeout=0)
    assert "can never allow" in result["msg"] and "minAvailable is 1" in result["msg"]
    assert (result["changed"], node.pods()) == (True, ["only"])
    assert evicted(node(state="drained", disable_eviction=True)) == ["only"]


def test_a_shorter_grace_period_reaches_a_pod_that_is_already_terminating(apply, node):
    node.run(node.pod("slow", grace=3000))
    apply.kubectl("delete", "pod", "slow", "--wait=false")
    assert (evicted(node(state="drained", grace_period=0)), node.pods()) == (["slow"], [])


def test_a_budget_without_a_figure_can_never_allow_it(node):
    node.run(node.pod("only"))
    node.budget("blank", "only", healthy=1)
    assert "can never allow an eviction" in node(state="drained", timeout=0)["msg"]


def test_a_budget_that_an_unfinished_eviction_has_used_up_is_explained(apply, patch, node):
    """The server charges the budget first and deletes the pod then, unless its client has left."""
    node.run(node.pod("web-1", "web"), node.pod("web-2", "web"))
    node.budget("web", "web", healthy=2, minAvailable=1)
    charged = {"disruptedPods": {"web-2": time.strftime("%FT%TZ", time.gmtime())}}
    patch(kind="pdb", name="web", subresource="status", patch={"status": charged})
    wait_until(lambda: not apply.get("pdb", "web")["status"]["disruptionsAllowed"], "the count")
    result = node(state="drained", timeout=0)
    assert f"counts {apply.namespace}/web-2 as evicted" in result["msg"], result["msg"]
    assert "after two minutes" in result["fix"]


def test_a_full_node_is_emptied(apply, node):
    """More evictions than may be under way at once, for longer than a cordon is trusted."""
    apply(*(node.pod(f"p{number}") for number in range(250)), state="created")
    # Below a request's own limit, at which a stalled drain would start again.
    result = node(state="drained", timeout=20)
    assert (result.get("cause"), len(result["evicted"]), node.pods()) == (None, 250, [])


def test_an_uncordon_keeps_the_pods_that_are_left(apply, node):
    node.run(node.pod("only"), node.pod("free"))
    node.budget("strict", "only", healthy=1, minAvailable=1)
    drain = Slices("kube_node", **node.options(state="drained"))
    drain.pause()
    apply.kubectl("uncordon", node.name)
    apply.kubectl("delete", "pdb", "strict")
    result = drain.finish()
    assert (result["cause"], result["nodes"][0]["cordoned"]) == ("drain_blocked", False)
    assert result["msg"].endswith("The Node is no longer cordoned.")
    assert (evicted(result), node.pods()) == (["free"], ["only"])


@pytest.mark.parametrize("awaited", ["a budget", "a termination"])
def test_an_uncordon_ends_a_drain_that_is_waiting(apply, node, awaited):
    node.run(node.pod("only", grace=600), node.pod("free"))
    if awaited == "a budget":
        node.budget("strict", "only", healthy=1, minAvailable=1)
    with ThreadPoolExecutor() as pool:
        drain = pool.submit(node, state="drained", timeout=120)
        wait_until(lambda: node.pods() == ["only"], "the first eviction")
        apply.kubectl("uncordon", node.name)
        assert "someone uncordoned it" in drain.result()["msg"]


def test_a_pod_under_two_budgets_is_found_before_the_cordon(node):
    node.run(node.pod("web"))
    for name in ("one", "two"):
        node.budget(name, "web", healthy=1, minAvailable=0)
    result = node(state="drained")
    assert (result["cause"], node.is_cordoned()) == ("drain_blocked", False)
    assert "/one" in result["msg"] and "/two" in result["msg"]


def test_a_pod_is_waited_for_and_its_namesake_is_not(apply, node):
    node.run(node.pod("db-0", grace=600))
    drain = Slices("kube_node", **node.options(state="drained", grace_period=300))
    assert "db-0: still terminating" in drain.pause()["msg"]
    assert apply.get("pod", "db-0")["metadata"]["deletionGracePeriodSeconds"] == 300
    apply.kubectl("delete", "pod", "db-0", "--force", "--grace-period=0")
    node.run(node.pod("db-0", grace=600))
    result = drain.finish()
    assert evicted(result) == ["db-0"] and "db-0: arrived after the cordon" in result["warnings"][0]
    assert "deletionTimestamp" not in apply.get("pod", "db-0")["metadata"]


def test_a_dead_nodes_pods_are_not_waited_for(apply):
    node = Node(apply, ready="Unknown")
    apply(node.pod("web", grace=600))
    result = node(state="drained")
    assert evicted(result) == ["web"] and "not waited for" in result["warnings"][0]
    again = node(state="drained")
    assert not again["changed"] and not again.get("failed")
    node.delete()


def test_missing_rights_are_found_before_the_cordon_and_budgets_need_none(apply, node, unique):
    node.run(node.pod("web"))
    node.budget("strict", "web", healthy=1, minAvailable=1)
    rules = [kinds.rule("get patch", "nodes"), kinds.rule("list", "pods")]
    role = kinds.role(unique, *rules, kind="ClusterRole")
    scope = {"role_kind": "ClusterRole", "kind": "ClusterRoleBinding"}
    apply(role, kinds.binding(unique, unique, unique, **scope))
    task = {"state": "drained", "kubeconfig": apply.cluster.kubeconfig(user=unique), "timeout": 3}
    denied = node(**task)
    assert "create pods/eviction" in denied["msg"] and not node.is_cordoned()
    apply(*denied["rbac"])
    assert "disruption budget strict needs 1" in node(**task)["msg"]
    apply.kubectl("delete", "pdb", "strict")
    assert evicted(node(**task | {"timeout": 60})) == ["web"]


def test_an_eviction_whose_answer_is_lost_is_reported(apply, node, cluster, tmp_path):
    node.run(node.pod("web"))
    rules = "http-response deny status 502 if { status 201 } { var(txn.evicts) -m bool }"
    rules += "\n  http-request set-var(txn.evicts) bool(1) if { path_end /eviction }"
    with rewriting(tmp_path, cluster, rules) as url:
        result = node(state="drained", server=url)
    assert (evicted(result), "unconfirmed" in result) == (["web"], False), result


def test_three_masters_drain_as_one(ansible, node):
    node.run(node.pod("a"), node.pod("b"))
    task = {"muster.cluster.kube_node": node.options(state="drained")}
    run = ansible.play([task], ["m1", "m2", "m3"])
    [writer] = run.changed()
    assert (evicted(run.hosts[writer]), node.pods()) == (["a", "b"], [])
