"""A value of the wrong type is named, in place of the server's Go error."""

import pytest

from support import kinds
from support.applying import Applier

NUMBER = ".spec.replicas is text, and must be a number."


@pytest.fixture(params=["1.34", "1.20"])
def apply(request, core, clusters):
    return Applier(core, clusters(request.param))


def said(result):
    assert result["cause"] == "invalid_manifest", result
    return result["msg"].partition(f"{result['object']['name']}: ")[2]


def test_in_a_manifest_of_a_built_in_kind(apply):
    def pod(**fields):
        return kinds.deployment(replicas=0, pod=fields)

    at = ".spec.template.spec.containers[0]"
    ports = [{"containerPort": 80}, {"containerPort": "81"}]
    cases = [
        (kinds.deployment(replicas="3"), NUMBER),
        (kinds.deployment(paused="True"), ".spec.paused is text, and must be a boolean."),
        (pod(ports=ports), f"{at}.ports[1].containerPort is text, and must be a number."),
        (pod(env=[{"name": "A", "value": 5}]), f"{at}.env[0].value is a number, and must be text."),
        (kinds.config_map(a="1", port=80), ".data.port is a number, and must be text."),
        (
            kinds.service(ports=[{"port": 80, "targetPort": "8080"}]),
            ".spec.ports[0].targetPort is text, and must be a number.",
        ),
    ]
    for _ in ("new", "live"):
        assert [said(apply.attempt(it)) for it, _ in cases] == [text for _, text in cases]
        apply(kinds.deployment(replicas=0), kinds.config_map(), kinds.service())
    assert "Jinja" in apply.attempt(cases[0][0])["fix"]


def test_all_in_one_object_are_named_at_once(apply):
    pod = {"ports": [{"containerPort": "81"}], "env": [{"name": "A", "value": 5}]}
    strategy = {"rollingUpdate": {"maxSurge": "2", "maxUnavailable": "25%"}}
    for _ in ("new", "live"):
        msg = said(apply.attempt(kinds.deployment(paused="True", strategy=strategy, pod=pod)))
        named = {sentence.split()[0].split(".")[-1] for sentence in msg.split(". ")}
        assert named == {"paused", "containerPort", "value", "maxSurge"}, msg
        apply(kinds.deployment(replicas=0))


def test_in_a_count_that_may_be_a_percentage(core, cluster):
    budget = kinds.thing("policy/v1", "PodDisruptionBudget", "b", spec={"minAvailable": "1"})
    msg = said(Applier(core, cluster).attempt(budget))
    assert msg == ".spec.minAvailable is text, and must be a number."


def test_in_a_patch_of_data(apply):
    apply(kinds.secret(a="1"), kinds.config_map(a="1"))
    patch = apply.with_module("kube_patch")
    for kind, field in (("secret/s", "stringData"), ("cm/c", "data"), ("secret/s", "data")):
        for value, noun in ((5, "a number"), (1.5, "a number"), (True, "a boolean")):
            msg = said(patch.attempt(kind=kind, patch={field: {"n": value}}))
            assert msg == f".{field}.n is {noun}, and must be text."


def test_in_every_type_of_patch(apply):
    apply(kinds.deployment(replicas=0))
    patch = apply.with_module("kube_patch")
    fields = {"spec": {"replicas": "3"}}
    for options in (
        {"patch": fields, "labels": {"release": "7"}},
        {"patch": fields, "type": "merge"},
        {"patch": fields, "subresource": "scale"},
        {"patch": [{"op": "replace", "path": "/spec/replicas", "value": "3"}]},
    ):
        assert said(patch.attempt(kind="deploy/d", **options)) == NUMBER


def test_in_a_custom_kind_and_beside_its_other_faults(apply, unique):
    group = f"{unique}.example.org"
    definition = kinds.definition(group, replicas="integer", mode="string")
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    schema["properties"]["spec"]["properties"]["mode"]["enum"] = ["fast"]
    wrong = kinds.foo(group, replicas="3")
    unserved = apply.attempt(definition, wrong)
    assert said(unserved).endswith(NUMBER) and "Jinja" in unserved["fix"]
    apply(definition, kinds.foo(group, replicas=1))
    assert said(apply.attempt(wrong)) == NUMBER
    patch = apply.with_module("kube_patch")
    assert said(patch.attempt(kind=f"foos.{group}/f", patch={"spec": wrong["spec"]})) == NUMBER
    both = said(apply.attempt(kinds.foo(group, replicas="3", mode="slow")))
    assert both.startswith(NUMBER) and "Unsupported value" in both
    apply(definition, state="absent")


def test_a_patch_that_makes_no_sense_is_the_tasks_fault_and_not_the_servers(apply):
    apply(kinds.deployment(replicas=0))
    patch = apply.with_module("kube_patch")
    nameless = {"template": {"spec": {"containers": [{"image": "x"}]}}}
    for spec, words in (
        ({"selector": {"$patch": "bogus"}}, "unknown patch type"),
        (nameless, "merge key: name"),
        ({"strategy": 5}, ""),
    ):
        reason = said(patch.attempt(kind="deploy/d", patch={"spec": spec}))
        assert words in reason and '"" is invalid' not in reason
