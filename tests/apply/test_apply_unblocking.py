"""A check does not block a task that itself lifts the limit, or frees what it needs."""

from lab.process import wait_until
from support import kinds
from support.applying import Applier

ENFORCE = "pod-security.kubernetes.io/enforce"


def quota(**hard):
    return kinds.thing("v1", "ResourceQuota", "limits", spec={"hard": hard})


def labelled_space(name, level):
    space = kinds.space(name)
    space["metadata"]["labels"] = {ENFORCE: level}
    return space


def pod(**spec):
    return kinds.thing("v1", "Pod", "p", spec={"containers": [kinds.container()], **spec})


def until_refused(apply, manifest, words):
    wait_until(
        lambda: words in apply.attempt(manifest, check_mode=True, timeout=0).get("msg", ""), words
    )


def test_a_quota_is_raised_and_used(apply):
    apply(quota(services="0"))
    until_refused(apply, kinds.service(), "exceeded quota")
    assert apply.thrice(kinds.service(), quota(services="5")) == ["updated", "created"]


def test_a_change_that_lifts_nothing_leaves_the_task_unwritten(apply):
    apply(quota(services="0"), kinds.config_map("svc", a="1"))
    until_refused(apply, kinds.service(), "exceeded quota")
    writes = apply.writes()
    others = [labelled_space(apply.namespace, "baseline"), kinds.config_map("svc", a="2")]
    result = apply.attempt(kinds.service(), quota(services="0"), *others)
    assert (result["cause"], result["changed"], apply.writes()) == ("forbidden", False, writes)


def test_a_quota_that_is_not_raised_enough_still_refuses(apply):
    apply(quota(services="0"))
    until_refused(apply, kinds.service(), "exceeded quota")
    result = apply.attempt(kinds.service(), quota(services="0", pods="9"), timeout=3)
    assert result["cause"] == "forbidden" and "exceeded quota" in result["msg"]
    assert [entry["name"] for entry in result["objects"]] == ["limits"]


def test_pod_security_is_relaxed_for_a_pod(apply):
    apply(labelled_space(apply.namespace, "restricted"))
    until_refused(apply, pod(hostNetwork=True), "PodSecurity")
    relaxed = labelled_space(apply.namespace, "privileged")
    assert apply.thrice(relaxed, pod(hostNetwork=True)) == ["updated", "created"]


def test_a_limit_range_is_widened_for_a_claim(apply):
    def limits(most):
        spec = {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": most}}]}
        return kinds.thing("v1", "LimitRange", "limits", spec=spec)

    apply(limits("1Mi"))
    until_refused(apply, kinds.claim(), "maximum storage")
    assert apply.thrice(limits("5Gi"), kinds.claim()) == ["updated", "created"]


def test_a_node_port_is_handed_along_a_chain_of_services(apply):
    def on(name, port=0):
        return kinds.service(name, type="NodePort", ports=[{"port": 80, "nodePort": port}])

    apply(on("a"), on("b"))
    a, b = (apply.get("service", name)["spec"]["ports"][0]["nodePort"] for name in "ab")
    wanted = [on("c", b), on("b", a), kinds.service("a", type="ClusterIP")]
    assert apply.thrice(*wanted) == ["created", "updated", "updated"]


def test_the_default_priority_class_changes_hands(core, control_plane):
    apply = Applier(core, control_plane().start().wait())

    def priority(name, default):
        return kinds.thing(
            "scheduling.k8s.io/v1", "PriorityClass", name, value=1, globalDefault=default
        )

    apply(priority("old", True))
    until_refused(apply, priority("new", True), "already marked as default")
    assert apply.thrice(priority("new", True), priority("old", False)) == ["created", "updated"]


def test_an_admission_policy_is_relaxed_though_it_is_written_last(apply, unique):
    group = "admissionregistration.k8s.io/v1"

    def policy(expression):
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
        match = {"resourceRules": [rule | {"operations": ["CREATE"]}]}
        match["namespaceSelector"] = {
            "matchLabels": {"kubernetes.io/metadata.name": apply.namespace}
        }
        spec = {"matchConstraints": match, "validations": [{"expression": expression}]}
        return kinds.thing(group, "ValidatingAdmissionPolicy", unique, spec=spec)

    spec = {"policyName": unique, "validationActions": ["Deny"]}
    binding = kinds.thing(group, "ValidatingAdmissionPolicyBinding", unique, spec=spec)
    apply(policy("false"), binding)
    until_refused(apply, kinds.config_map(), "denied request")
    assert apply.thrice(policy("true"), kinds.config_map()) == ["created", "updated"]
    apply(policy("true"), binding, state="absent")
