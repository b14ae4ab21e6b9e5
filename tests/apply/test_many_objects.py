"""Many objects are read by lists, which must cost no check and bring little of anyone else's."""

import json
from collections import Counter
from urllib.parse import parse_qs, urlsplit

import pytest

from lab.process import wait_until
from support import kinds
from support.gateways import haproxy_gateway

# The fewest objects of one kind that are listed.
MANY = 10


def many(make, prefix="o", count=MANY, **fields):
    return [make(f"{prefix}{number}", **fields) for number in range(count)]


def asked(apply, *objects, **options):
    """The actions of a run, and its requests for objects in the namespace."""
    before = len(apply.cluster.requests(apply.namespace))
    actions = apply(*objects, **options)
    events = apply.cluster.requests(apply.namespace)[before:]
    return actions, [event for event in events if event["objectRef"]["resource"] != "namespaces"]


def verbs(events):
    return Counter(event["verb"] for event in events)


def workload(name):
    """A Deployment with every form that the server stores otherwise."""
    probe = {"httpGet": {"port": "http"}, "initialDelaySeconds": 0}
    cpu = {"resourceFieldRef": {"resource": "limits.cpu", "divisor": 1}}
    either = {"stdin": False, "tty": False, "workingDir": "", "args": []}
    container = either | {
        "resources": {"limits": {"cpu": 1, "memory": "1.5Gi"}, "requests": {"cpu": 0.5}},
        "ports": [{"name": "http", "containerPort": 80, "hostPort": 0}, {"containerPort": 81}],
        "env": [{"name": "EMPTY", "value": ""}, {"name": "CPU", "valueFrom": cpu}],
        "volumeMounts": [{"name": "tmp", "mountPath": "/tmp", "readOnly": False, "subPath": ""}],
        "securityContext": {"runAsUser": 0},
        **dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), probe),
    }
    deployment = kinds.deployment(name, app=name, pod=container, minReadySeconds=0, paused=False)
    deployment["spec"]["template"]["metadata"]["annotations"] = {}
    deployment["spec"]["template"]["spec"] |= {
        **dict.fromkeys(("hostIPC", "hostNetwork", "hostPID"), False),
        "nodeSelector": {},
        "priorityClassName": "",
        "initContainers": [kinds.container(name="i", resources={"limits": {}}, **either)],
        "tolerations": [{"operator": "Exists", "key": "", "value": "", "effect": ""}],
        "volumes": [
            {"name": "tmp", "emptyDir": {"sizeLimit": "1024Mi"}},
            {"name": "data", "persistentVolumeClaim": {"claimName": "c", "readOnly": False}},
        ],
    }
    return deployment


def test_lived_in_objects_cost_a_list_for_each_kind_and_drift_is_still_mended(apply):
    objects = [*many(workload), *many(kinds.config_map, a="1"), *many(kinds.service)]
    actions, events = asked(apply, *objects)
    assert (set(actions), verbs(events)) == ({"created"}, {"list": 3, "patch": 2 * len(objects)})
    wait_until(lambda: apply.get("deploy", "o9")["status"], "the controller")
    apply.kubectl("scale", "deploy/o8", "--replicas=0")
    apply.kubectl("rollout", "restart", "deploy/o9")
    actions, events = asked(apply, *objects)
    assert (set(actions), verbs(events)) == ({"unchanged"}, {"list": 3})
    assert not any("resourceVersion" in event["requestURI"] for event in events)

    drift = [
        {"op": "replace", "path": "resources/requests/cpu", "value": "501m"},
        {"op": "remove", "path": "resources/requests"},
        {"op": "remove", "path": "securityContext/runAsUser"},
        {"op": "add", "path": "volumeMounts/0/readOnly", "value": True},
        {"op": "add", "path": "env/0/value", "value": "full"},
        {"op": "add", "path": "args", "value": ["more"]},
    ]
    for number, step in enumerate(drift):
        step["path"] = f"/spec/template/spec/containers/0/{step['path']}"
        apply.kubectl("patch", f"deploy/o{number}", "--type=json", "-p", json.dumps([step]))
    apply.kubectl("delete", "cm/o0")
    assert Counter(apply.thrice(*objects)) == {"updated": 6, "created": 1, "unchanged": 23}
    pods = [apply.get("deploy", f"o{number}")["spec"]["template"]["spec"] for number in range(7)]
    assert pods[:6] == [pods[6]] * 6


def test_quantities_need_no_dry_run_whoever_applied_them(apply):
    bounds = {bound: {"cpu": 0.5} for bound in ("min", "defaultRequest", "default", "max")}
    limits = [{"type": "Container", **bounds}]
    objects = [
        kinds.thing("v1", "LimitRange", "l", spec={"limits": limits}),
        kinds.thing("v1", "ResourceQuota", "q", spec={"hard": {"pods": 5, "memory": "2048Mi"}}),
    ]
    apply.kubectl("apply", "--server-side", "-f-", stdin="\n".join(map(json.dumps, objects)))
    actions, events = asked(apply, *objects)
    assert (actions, verbs(events)) == (["unchanged"] * 2, {"get": 2})


@pytest.mark.parametrize("field", [{"prots": []}, {"paused": False}])
def test_an_unknown_field_is_refused_though_it_is_empty(apply, field):
    apply(kinds.service())
    assert apply.attempt(kinds.service(**field))["cause"] == "invalid_manifest"


def test_a_user_who_may_not_list_is_not_told_of_it(apply, unique):
    role = kinds.role("r", kinds.rule("get create patch", "configmaps"))
    apply(role, kinds.binding("b", "r", unique))
    objects, own = many(kinds.config_map), apply.cluster.kubeconfig(user=unique)
    assert "warnings" not in apply.attempt(*objects, kubeconfig=own)
    actions, events = asked(apply, *objects, kubeconfig=own)
    assert (set(actions), verbs(events)) == ({"unchanged"}, {"list": 1, "get": MANY})


@pytest.mark.parametrize(("count", "size"), [(6 * MANY, 1), (1, 900_000), (2, 900_000)])
def test_a_list_is_given_up_among_many_or_big_objects_of_others(apply, count, size):
    objects = many(kinds.config_map)
    apply(*objects, *many(kinds.config_map, "another", count, text="x" * size))
    actions, events = asked(apply, *objects)
    gets = {"get": MANY} if count > 1 else {}
    assert (set(actions), verbs(events)) == ({"unchanged"}, {"list": 1, **gets})


def test_a_list_goes_on_over_pages_and_shows_what_is_missing(apply):
    objects = many(kinds.config_map, count=260)
    apply(*objects[1:])
    actions, events = asked(apply, *objects)
    assert actions == ["created"] + ["unchanged"] * 259
    assert verbs(events) == {"list": 2, "patch": 2}


def test_the_secrets_of_others_are_never_read(apply):
    objects = many(kinds.secret, pin="1")
    apply(*objects, *many(kinds.secret, "another", 2))
    actions, events = asked(apply, *objects)
    names, whole = (parse_qs(urlsplit(event["requestURI"]).query) for event in events)
    assert set(actions) == {"unchanged"}
    assert names["includeObject"] == ["None"]
    assert whole["fieldSelector"] == ["metadata.name!=another0,metadata.name!=another1"]

    apply.kubectl("patch", "secret/o0", "-p", '{"stringData": {"pin": "2"}}')
    assert apply(*objects) == ["updated"] + ["unchanged"] * (MANY - 1)
    apply(*many(kinds.secret, "another", 60))
    assert verbs(asked(apply, *objects)[1]) == {"list": 1, "get": MANY}


def test_objects_in_many_namespaces_are_read_by_one_list(apply, unique, tmp_path):
    # A kind of the test's own, since other tests fill the cluster with the usual ones.
    group, homes = f"{unique}.test", [f"{unique}-{number}" for number in range(MANY)]
    objects = [kinds.foo(group, namespace=home, size=1) for home in homes]
    apply(kinds.definition(group, size="integer"), *map(kinds.space, homes), *objects[1:])
    with haproxy_gateway(tmp_path, apply.cluster) as gateway:
        actions = apply(*objects, kubeconfig=gateway.kubeconfig, namespace=None, check_mode=True)
        reads = [path for _, method, path in gateway.requests() if method == "GET"]
    assert actions == ["created"] + ["unchanged"] * (MANY - 1)
    assert [path for path in reads if "/foos" in path] == [f"/apis/{group}/v1/foos?limit=50"]
    apply.kubectl("delete", "namespace", homes[0], "--wait=false")
    refused = apply.attempt(*objects, namespace=None, timeout=1)
    assert refused["failed"]
    assert homes[0] in refused["msg"]


def test_what_a_selector_or_a_set_has_listed_is_not_read_again(apply):
    objects, every = many(kinds.config_map, count=3), {"kind": "cm", "label_selectors": ["a=1"]}
    for each in objects:
        each["metadata"]["labels"] = {"a": "1"}
    apply(*objects, prune="set")
    # The GET is of the set's record.
    assert verbs(asked(apply, *objects, prune="set")[1]) == {"get": 1, "list": 1}
    apply.kubectl("label", "cm/o0", "a=2", "--overwrite")
    assert apply(*objects, prune="set") == ["updated", "unchanged", "unchanged"]
    _, events = asked(apply.with_module("kube_patch"), **every, labels={"b": "1"})
    assert verbs(events) == {"list": 1, "patch": 6}
    _, events = asked(apply.with_module("kube_delete"), **every, wait=False)
    assert verbs(events) == {"list": 1, "delete": 6}


def test_objects_that_change_or_go_after_the_list_are_planned_as_they_then_are(apply, tmp_path):
    apply(*many(kinds.config_map, count=3, a="1"))
    path = f"/api/v1/namespaces/{apply.namespace}/configmaps"
    old = apply.kubectl("get", "--raw", f"{path}?fieldSelector=metadata.name!=kube-root-ca.crt")
    (tmp_path / "old.json").write_text(old.stdout)
    apply.kubectl("delete", "cm/o0")
    apply.kubectl("label", "cm/o1", "b=1")
    answer = f"status 200 content-type application/json file {tmp_path}/old.json"
    rule = f"http-request return {answer} if {{ path {path} }}"
    with haproxy_gateway(tmp_path, apply.cluster, rule) as gateway:
        patch = apply.with_module("kube_patch")
        actions = patch(kind="cm", all=True, labels={"b": "1"}, kubeconfig=gateway.kubeconfig)
    assert actions == ["unchanged", "unchanged", "updated"]
