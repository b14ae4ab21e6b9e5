"""What `k8s` does with whole manifests, in Muster's form. A hint that gives the form is run."""

import base64

import pytest
import yaml

from support import kinds


def test_objects_come_as_text_a_list_or_a_list_kind_and_go_the_same_way(apply):
    forms = [
        yaml.safe_dump_all([kinds.config_map("a"), kinds.secret("a", pin="1234")]) + "---\n",
        [kinds.config_map("b"), kinds.service("b")],
        {"apiVersion": "v1", "kind": "ConfigMapList", "items": [*map(kinds.config_map, "cd")]},
    ]
    for definition in forms:
        assert apply.thrice(definition=definition) == ["created"] * 2
        assert apply.thrice(definition=definition, state="absent") == ["deleted"] * 2


def test_a_list_may_mix_text_with_maps_and_lend_its_kind_to_its_items(apply):
    bare = {"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "a"}}]}
    mixed = {"apiVersion": "v1", "kind": "List", "items": [kinds.secret(), kinds.account()]}
    forms = [bare, yaml.safe_dump(kinds.config_map("b")), mixed]
    assert apply.thrice(*forms) == ["created"] * 4
    assert apply.thrice(*forms, state="absent") == ["deleted"] * 4


@pytest.mark.parametrize(
    ("theirs", "written"),
    [
        ({"kind": "configmap"}, "v1 ConfigMap"),
        ({"kind": "NetworkPolicy", "api_version": "v1"}, "networking.k8s.io/v1 NetworkPolicy"),
        ({"definition": {"kind": "Role"}, "kind": "Pod"}, f"{kinds.RBAC}/v1 Role"),
    ],
)
def test_a_kind_and_a_name_become_a_manifest(apply, hinted, theirs, written):
    manifest = hinted("kube_apply", name="a", **theirs)["definition"]
    assert f"{manifest['apiVersion']} {manifest['kind']}" == written
    assert apply(manifest) == ["created"]


def test_what_the_server_fills_in_or_leaves_out_is_no_change(apply):
    rules = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}
    policy = kinds.thing("networking.k8s.io/v1", "NetworkPolicy", "open", spec=rules)
    policy["metadata"]["annotations"] = {}
    objects = [policy, kinds.claim(), kinds.service(), kinds.deployment(), kinds.secret(pin="12")]
    assert apply.thrice(*objects) == ["created"] * 5
    encoded = kinds.thing("v1", "Secret", "s", data={"pin": base64.b64encode(b"12").decode()})
    assert apply(*objects[:4], encoded, check_mode=True) == ["unchanged"] * 5


def test_keys_ports_and_containers_are_as_the_last_definition_has_them(apply):
    for keys, ports, container in (("ab", [80], "x"), ("bc", [443, 80], "y"), ("c", [81], "z")):
        objects = [
            kinds.config_map(**dict.fromkeys(keys, "1")),
            kinds.service(ports=[{"name": f"p{port}", "port": port} for port in ports]),
            kinds.deployment(replicas=0, pod={"name": container}),
        ]
        assert "unchanged" not in apply.thrice(*objects)
        resources = apply.attempt(*objects, return_resources=True)["resources"]
        live = {found["kind"]: found for found in resources}
        assert sorted(live["ConfigMap"]["data"]) == list(keys)
        assert [port["port"] for port in live["Service"]["spec"]["ports"]] == ports
        pod = live["Deployment"]["spec"]["template"]["spec"]
        assert [it["name"] for it in pod["containers"]] == [container]


def test_only_diff_mode_gives_a_diff(apply, patch):
    for diff in (True, False):
        applied = apply.attempt(kinds.config_map(a=str(diff)), diff=diff)
        patched = patch.attempt(kind="cm/c", patch={"data": {"b": str(diff)}}, diff=diff)
        for result in (applied, patched):
            assert result["changed"] and bool(result.get("diff")) == diff


def test_field_managers_share_a_value_and_conflict_until_one_forces(apply, ask, hinted):
    def manager(name, **more):
        return hinted("kube_apply", server_side_apply={"field_manager": name, **more})

    def owners():
        entries = ask("kube_info", kind="cm/c")["resources"][0]["metadata"]["managedFields"]
        return sorted(it["manager"] for it in entries if "f:data" in it["fieldsV1"])

    assert apply.thrice(kinds.config_map(a="1"), **manager("one")) == ["created"]
    assert apply(kinds.config_map(a="1"), **manager("two")) == ["updated"]
    assert owners() == ["one", "two"]
    assert apply.attempt(kinds.config_map(a="2"), **manager("new"))["cause"] == "field_conflict"
    assert apply(kinds.config_map(a="2"), **manager("new", force_conflicts="yes")) == ["updated"]
    assert owners() == ["new"]


def test_force_replaces_what_cannot_be_changed(apply, hinted):
    frozen = [kinds.config_map(a=text) | {"immutable": True} for text in "12"]
    apply(frozen[0])
    assert apply(frozen[1], **hinted("kube_apply", force=True)) == ["recreated"]


def test_validation_and_generated_names_are_refused_before_any_write(apply):
    nameless = kinds.config_map() | {"metadata": {"generateName": "c-"}}
    for bad, said in ((kinds.config_map() | {"dta": {}}, "dta"), (nameless, "metadata.name")):
        result = apply.attempt(kinds.config_map("good"), bad)
        assert result["cause"] == "invalid_manifest" and said in result["msg"] + result["fix"]
    assert apply.get("cm", "good") is None


def test_a_wait_for_no_pods_or_for_an_address_ends_at_once(apply):
    spec = kinds.deployment()["spec"]
    spec["template"]["spec"]["nodeSelector"] = {"no": "such-node"}
    nowhere = kinds.thing("apps/v1", "DaemonSet", "ds", spec=spec)
    assert apply(nowhere, kinds.service(type="LoadBalancer"), wait=True) == ["created"] * 2


def test_a_wait_for_pods_that_never_run_fails_except_in_check_mode(apply):
    assert apply(kinds.deployment(), wait=True, check_mode=True) == ["created"]
    assert apply.attempt(kinds.deployment(), wait=True, timeout=0)["cause"] == "object_not_ready"


def test_a_condition_is_waited_for_with_its_status_and_reason(apply, ask, hinted):
    def wait(**condition):
        task = {"definition": paused, "wait": True, "wait_condition": condition}
        return hinted("kube_apply", **task)["kube_wait"]

    paused = kinds.deployment(paused=True)
    apply(paused)
    seen = wait(type="Progressing", status="Unknown", reason="DeploymentPaused")
    assert not ask("kube_wait", **seen).get("failed")
    assert ask("kube_wait", **wait(type="Progressing"), timeout=0)["cause"] == "object_not_ready"
