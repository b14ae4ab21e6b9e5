"""The oc_* modules that are about whole objects, on today's Kubernetes and on a 3.11 stand-in."""

import base64
import json

import pytest

from support.openshift import the

pytest_plugins = ["support.openshift"]

PASSWORD = "correct-horse-battery"


def content(kind, api_version="v1", name="it", **fields):
    data = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
    return {"kind": kind, "name": name, "content": {"path": "/tmp/out", "data": data}}


def daemon_set(app, **pod):
    containers = [{"name": "agent", "image": "agent:1"}]
    template = {"metadata": {"labels": {"app": app}}, "spec": {"containers": containers, **pod}}
    spec = {"selector": {"matchLabels": {"app": app}}, "template": template}
    return content("DaemonSet", "apps/v1", spec=spec)


def test_an_account_gains_secrets_and_keeps_those_it_has(oc):
    assert the(oc.thrice("serviceaccount", name="a", secrets=["one"]))["metadata"]["name"] == "a"
    account = the(oc.thrice("serviceaccount", name="a", secrets="two", image_pull_secrets=["pull"]))
    assert {"one", "two"} <= {secret["name"] for secret in account["secrets"]}
    assert account["imagePullSecrets"] == [{"name": "pull"}]
    assert not {"annotations", "managedFields"} & set(account["metadata"])
    oc.thrice("serviceaccount", name="a", state="absent")
    assert oc.get("sa", "a") is None


def test_check_mode_gives_the_object_that_later_tasks_read(old):
    assert the(old("serviceaccount", name="a", check_mode=True))["metadata"]["name"] == "a"
    assert old.get("sa", "a") is None


@pytest.mark.parametrize(
    "module", ["obj", "serviceaccount", "project", "secret", "configmap", "service", "clusterrole"]
)
def test_listing_a_missing_object_succeeds_and_says_not_found(old, module):
    options = {"kind": "dc"} if module == "obj" else {}
    result = old(module, state="list", name="nothing", **options)
    assert not result["changed"]
    assert (result["module_results"]["returncode"], result["module_results"]["results"]) == (
        0,
        [{}],
    )
    assert '"nothing" not found' in result["module_results"]["stderr"]


def test_a_selector_lists_and_deletes_over_several_kinds(oc):
    for kind, name, app in [("ConfigMap", "a", "x"), ("Secret", "b", "x"), ("Secret", "c", "y")]:
        oc.create("v1", kind, name, metadata={"labels": {"app": app}})
    listed = the(oc("obj", state="list", kind="cm,secrets", selector="app=x"))
    assert listed["kind"] == "List"
    assert [item["metadata"]["name"] for item in listed["items"]] == ["a", "b"]
    fields = f"metadata.name=c,metadata.namespace={oc.namespace}"
    everywhere = {"all_namespaces": "yes", "namespace": "default", "field_selector": fields}
    assert len(the(oc("obj", state="list", kind="secret", selector="", **everywhere))["items"]) == 1

    oc.thrice("obj", state="absent", kind="all,template,cm,secret", selector="app=x")
    assert the(oc("obj", state="list", kind="cm,secret", selector="app=x"))["items"] == []
    assert oc.get("secret", "c")


def test_a_deletion_is_waited_for_and_a_slow_one_only_warns(old):
    old.create("v1", "ConfigMap", "held", metadata={"finalizers": ["example.com/hold"]})
    result = old("configmap", name="held", state="absent", timeout=1)
    assert result["changed"]
    assert "has not finished" in result["warnings"][0]


def test_an_update_replaces_what_another_client_created(oc):
    wanted = daemon_set("a", nodeSelector={"zone": "1"})["content"]["data"]
    oc.create("apps/v1", "DaemonSet", "it", spec=wanted["spec"], metadata={"labels": {"by": "x"}})
    assert not oc("obj", **daemon_set("a", nodeSelector={"zone": "1"}))["changed"]
    updated = the(oc.thrice("obj", **daemon_set("a")))
    assert "nodeSelector" not in updated["spec"]["template"]["spec"]
    assert updated["metadata"]["labels"] == {"by": "x"}


def test_only_force_recreates_and_never_for_an_invalid_object(oc):
    uid = the(oc("obj", **daemon_set("a")))["metadata"]["uid"]
    assert oc.attempt("obj", **daemon_set("b"))["cause"] == "immutable_field"
    invalid = daemon_set("b", restartPolicy="Never")
    assert oc.attempt("obj", force=True, **invalid)["cause"] == "invalid_manifest"
    assert oc.get("ds", "it")["metadata"]["uid"] == uid
    result = oc("obj", force="True", **daemon_set("b"))
    assert [line["action"] for line in result["objects"]] == ["recreated"]
    assert the(result)["metadata"]["uid"] != uid


def test_a_listed_object_can_be_changed_and_written_back(oc):
    oc.create("v1", "ConfigMap", "it", data={"a": "1", "b": "2"})
    listed = the(oc("obj", state="list", kind="configmap", name="it"))
    oc.thrice("obj", kind="ConfigMap", name="it", content={**listed, "data": {"a": "3"}})
    assert oc.get("cm", "it")["data"] == {"a": "3"}
    oc.thrice("obj", kind="cm", name="it", content={"data": {"data": {"c": "4"}}})
    assert oc.get("cm", "it")["data"] == {"c": "4"}


def test_a_file_with_ungrouped_rbac_is_read_and_then_deleted(oc, tmp_path):
    file = tmp_path / "rbac.yml"
    file.write_text(f"""
apiVersion: v1
kind: Role
metadata: {{name: reader}}
rules: [{{resources: [pods], verbs: [get], attributeRestrictions: null}}]
---
apiVersion: v1
kind: RoleBinding
metadata: {{name: reader}}
roleRef: {{name: reader, namespace: {oc.namespace}}}
subjects: [{{kind: SystemGroup, name: ops}}]
""")
    options = {"kind": "rolebinding", "name": "reader", "files": [str(file)]}
    assert oc("obj", delete_after=True, check_mode=True, **options)["changed"]
    oc.thrice("obj", **options)
    assert not oc("obj", delete_after=True, **options)["changed"]
    assert not file.exists()
    who = ["--as=anyone", "--as-group=ops", "-n", oc.namespace]
    assert oc.cluster.kubectl("auth", "can-i", "get", "pods", *who).stdout == "yes\n"


def test_openshifts_kinds_reach_their_groups_and_a_routes_key_stays_hidden(old):
    config = the(
        old.thrice("obj", **{**content("DeploymentConfig", spec={"replicas": 1}), "kind": "dc"})
    )
    assert config["apiVersion"] == "apps.openshift.io/v1"
    assert PASSWORD not in json.dumps(
        old.thrice("obj", **content("Route", spec={"tls": {"key": PASSWORD}}))
    )
    assert old.get("route", "it")["spec"]["tls"]["key"] == PASSWORD


def test_a_secret_is_shown_only_to_a_task_that_reads_it(oc, tmp_path):
    encoded = base64.b64encode(PASSWORD.encode()).decode()
    written = oc.thrice("secret", name="s", contents=[{"path": "/tmp/password", "data": PASSWORD}])
    assert PASSWORD not in json.dumps(written)
    assert encoded not in json.dumps(written)
    read = oc("secret", name="s", state="list", decode=True)
    assert the(read)["data"] == {"password": encoded}
    assert read["module_results"]["decoded"] == {"password": PASSWORD}
    assert read["module_results"]["exists"]
    assert the(oc("obj", kind="secret", name="s", state="list"))["data"] == {"password": encoded}

    (tmp_path / "store").write_bytes(b"\xff\x00")
    files = [{"name": "store.jks", "path": str(tmp_path / "store")}]
    oc.thrice("secret", name="s", files=files)
    assert not oc("secret", name="s")["changed"]
    assert oc("secret", name="s", files=files, type="a/b", force=True, delete_after=True)["changed"]
    assert (oc.get("secret", "s")["data"], oc.get("secret", "s")["type"]) == (
        {"store.jks": "/wA="},
        "a/b",
    )
    assert not (tmp_path / "store").exists()


def test_a_config_map_holds_exactly_the_keys_given_byte_for_byte(oc, tmp_path):
    (tmp_path / "text").write_bytes("\ufeffa: 1\r\n".encode())
    (tmp_path / "binary").write_bytes(b"\xff")
    files = {name: str(tmp_path / name) for name in ("text", "binary")}
    made = the(oc.thrice("configmap", name="c", from_file=files, from_literal={"n": 3, "on": True}))
    assert made["data"] == {"text": "\ufeffa: 1\r\n", "n": "3", "on": "True"}
    assert made["binaryData"] == {"binary": "/w=="}
    made = the(oc.thrice("configmap", name="c", from_literal={"n": 4}))
    assert (made["data"], made.get("binaryData")) == ({"n": "4"}, None)


def test_a_service_keeps_its_address_and_node_port_through_updates(oc):
    options = {"name": "s", "service_type": "NodePort", "session_affinity": "ClientIP"}
    first = oc.thrice(
        "service", ports=[{"port": "80"}], selector={"a": "1"}, clusterip="", **options
    )
    second = oc.thrice("service", ports=[{"port": 81}], selector={"b": 2}, **options)
    assert first["module_results"]["clusterip"] == the(second)["spec"]["clusterIP"]
    assert the(first)["spec"]["ports"][0]["nodePort"] == the(second)["spec"]["ports"][0]["nodePort"]
    assert the(second)["spec"]["selector"] == {"b": "2"}
    assert oc("service", name="none", state="list")["module_results"]["clusterip"] == ""


def test_a_listed_cluster_role_is_the_results_itself(oc):
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    oc.thrice("clusterrole", name=oc.namespace, rules=[{"resources": ["nodes"], "verbs": ["get"]}])
    oc.thrice("clusterrole", name=oc.namespace, rules=rules)
    assert (
        oc("clusterrole", name=oc.namespace, state="list")["module_results"]["results"]["rules"]
        == rules
    )
    oc.thrice("clusterrole", name=oc.namespace, state="absent")


@pytest.mark.parametrize(
    ("module", "options", "cause", "words"),
    [
        (
            "obj",
            {"kind": "cm", "state": "absent", "selector": " "},
            "invalid_arguments",
            "needs a name",
        ),
        (
            "obj",
            {"kind": "cm", "name": "a", "selector": "b"},
            "invalid_arguments",
            "does not go with",
        ),
        ("obj", {"kind": "cm", "name": "a"}, "invalid_arguments", "files or content"),
        ("obj", {"kind": "cm", "name": "a", "files": "/no/such"}, "invalid_manifest", "/no/such"),
        ("obj", {"kind": "widget", "state": "list"}, "api_missing", "widget"),
        (
            "obj",
            content("ConfigMap", metadata={"name": "it", "namespace": "b"}),
            "invalid_manifest",
            "namespace b",
        ),
        ("secret", {"name": "", "state": "list"}, "invalid_arguments", "needs a name"),
        ("secret", {"name": "a", "decod": True}, "invalid_arguments", "no option decod"),
        (
            "configmap",
            {"name": "a", "from_file": {"k": "/no/such"}},
            "invalid_arguments",
            "/no/such",
        ),
        ("configmap", {"name": "a", "from_file": {"k": "/dev/zero"}}, "too_large", "1 MiB"),
        ("service", {"name": "a", "state": "gone"}, "invalid_arguments", "one of present"),
    ],
)
def test_a_bad_call_fails_with_its_cause_and_no_module_results(old, module, options, cause, words):
    result = old.attempt(module, **options)
    assert (result["failed"], result["cause"]) == (True, cause)
    assert words in result["msg"]
    assert "module_results" not in result


def test_an_unchanged_service_is_not_written_even_without_dry_runs(old):
    options = {"name": "s", "clusterip": "None", "ports": [{"port": 9300}]}
    old.thrice("service", **options)
    assert not old("service", check_mode=True, **options)["changed"]
    assert [write["verb"] for write in old.cluster.writes(old.namespace)] == ["create"]


def test_kube_apply_too_works_on_a_server_of_that_age(old, core):
    def apply(wanted, **options):
        connection = {"kubeconfig": old.kubeconfig, "namespace": old.namespace, "timeout": 30}
        result = core("kube_apply", definition=wanted["content"]["data"], **connection, **options)
        return result.get("cause") or result["objects"][0]["action"]

    zoned = daemon_set("a", nodeSelector={"zone": "1"})
    assert apply(zoned, check_mode=True) == "created"
    assert [apply(zoned), apply(zoned), apply(zoned, check_mode=True)] == [
        "created",
        "unchanged",
        "unchanged",
    ]
    assert apply(daemon_set("a")) == "updated"
    assert "nodeSelector" not in old.get("ds", "it")["spec"]["template"]["spec"]
    assert apply(daemon_set("b")) == "immutable_field"
    assert apply(daemon_set("b"), recreate=True) == "recreated"
    assert apply(daemon_set("b"), state="absent", wait=True) == "deleted"
