"""oc_edit, oc_scale and oc_adm_manage_node, on today's Kubernetes and on a 3.11 stand-in."""

import base64
import json

import pytest

from support.openshift import the

pytest_plugins = ["support.openshift"]

PASSWORD = "correct-horse-battery"
CONTAINERS = [{"name": "app", "image": "app:1"}]
TEMPLATE = {"metadata": {"labels": {"app": "it"}}, "spec": {"containers": CONTAINERS}}
IMAGE = "spec.template.spec.containers[0].image"


def test_a_controller_is_scaled_and_its_count_is_listed(oc):
    oc.create("v1", "ReplicationController", "it", spec={"replicas": 0, "template": TEMPLATE})
    assert oc.thrice("scale", kind="rc", name="it", replicas="2")["module_results"] == [2]
    assert oc.get("rc", "it")["spec"]["replicas"] == 2
    assert oc("scale", kind="rc", name="it", state="list")["module_results"] == [2]


def test_a_deployment_config_is_stopped_and_gets_a_new_image(old):
    spec = {"replicas": 1, "template": TEMPLATE}
    old.create("apps.openshift.io/v1", "DeploymentConfig", "it", spec=spec)
    old.thrice("scale", name="it", replicas=0)
    result = old.thrice("edit", kind="dc", name="it", content={IMAGE: "app:2"})
    assert result["module_results"]["updated"]
    assert the(result)["spec"]["replicas"] == 0
    assert the(result)["spec"]["template"]["spec"]["containers"] == [
        {"name": "app", "image": "app:2"}
    ]


def test_keys_with_dots_are_set_and_removed_with_another_separator(oc):
    def annotate(key, value):
        content = {f"metadata#annotations#{key}": value}
        result = oc.thrice("edit", kind="ns", name=oc.namespace, separator="#", content=content)
        return the(result)["metadata"]["annotations"]

    annotate("prometheus.io/port", "4443")
    assert annotate("openshift.io/logging.data.prefix", ".ops")["prometheus.io/port"] == "4443"
    assert annotate("prometheus.io/port", None) == {"openshift.io/logging.data.prefix": ".ops"}


def test_the_maps_along_a_path_are_made_as_logging_and_the_catalog_need(oc):
    spec = {"selector": {"matchLabels": {"app": "it"}}, "template": TEMPLATE}
    oc.create("apps/v1", "DaemonSet", "it", spec=spec)
    content = {"spec.template.metadata.annotations.ca_hash": "1234"}
    oc.thrice("edit", kind="daemonset", name="it", content=content)
    metadata = oc.get("daemonset", "it")["spec"]["template"]["metadata"]
    assert (metadata["labels"], metadata["annotations"]) == ({"app": "it"}, {"ca_hash": "1234"})

    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
    oc.create("v1", "PersistentVolume", oc.namespace, spec=volume | {"hostPath": {"path": "/srv"}})
    claim = {"name": "logging", "namespace": oc.namespace}
    content = {f"spec#claimRef#{key}": value for key, value in claim.items()}
    oc.thrice("edit", kind="PersistentVolume", name=oc.namespace, separator="#", content=content)
    assert oc.get("pv", oc.namespace)["spec"]["claimRef"] == claim
    oc.cluster.kubectl("delete", "pv", oc.namespace, "--wait=false")


def test_an_item_is_appended_once_though_the_server_completes_it(oc):
    oc.create("v1", "Service", "it", spec={"ports": [{"name": "a", "port": 80}]})
    edits = [{"action": "append", "key": "spec.ports", "value": "{name: b, port: 81}"}]
    ports = the(oc.thrice("edit", kind="service", name="it", edits=edits))["spec"]["ports"]
    assert [(port["port"], port["protocol"]) for port in ports] == [(80, "TCP"), (81, "TCP")]


def test_an_edit_keeps_what_a_rival_adds_to_the_same_list(old):
    old.create("v1", "ReplicationController", "it", spec={"replicas": 0, "template": TEMPLATE})
    sidecar = {
        "spec": {"template": {"spec": {"containers": [*CONTAINERS, {"name": "b", "image": "b"}]}}}
    }
    rival = ["patch", "rc", "it", "-n", old.namespace, "--type=merge", "-p", json.dumps(sidecar)]
    old.cluster.before_write.append(lambda: old.cluster.kubectl(*rival))
    edited = the(old("edit", kind="rc", name="it", content={IMAGE: "app:2"}))
    assert [it["image"] for it in edited["spec"]["template"]["spec"]["containers"]] == [
        "app:2",
        "b",
    ]


def test_a_secret_is_edited_or_recreated_and_never_shown(oc):
    encoded = base64.b64encode(PASSWORD.encode()).decode()
    oc.create("v1", "Secret", "it", stringData={"kept": PASSWORD})
    it = {"kind": "secret", "name": "it"}
    results = [
        oc.thrice("edit", **it, content={"data.new": encoded}),
        oc.attempt("edit", **it, content={"data.plain": f"{PASSWORD}!"}),
        oc.attempt("edit", **it, content={"type": "a/b"}),
        oc.thrice("edit", **it, content={"type": "a/b"}, force=True),
    ]
    causes = [result.get("cause") for result in results]
    assert causes == [None, "invalid_manifest", "immutable_field", None]
    assert PASSWORD not in json.dumps(results) and encoded not in json.dumps(results)
    secret = oc.get("secret", "it")
    assert (secret["type"], secret["data"]) == ("a/b", {"kept": encoded, "new": encoded})


def test_an_edited_file_replaces_its_own_object_and_no_other(old, tmp_path):
    for name in ("it", "other"):
        old.create("v1", "ConfigMap", name, data={"old": "1"})
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "it"}}
    (file := tmp_path / "it.json").write_text(text := json.dumps(manifest | {"data": {"a": "1"}}))
    edit = {"kind": "cm", "file_name": str(file), "content": {"data.b": "2"}}
    assert old.attempt("edit", name="other", **edit)["cause"] == "invalid_arguments"
    assert the(old.thrice("edit", name="it", **edit))["data"] == {"a": "1", "b": "2"}
    assert file.read_text() == text


def test_a_missing_object_is_not_created_and_an_empty_namespace_is_not_the_default(old):
    scale = {"kind": "rc", "name": "it", "replicas": 1}
    assert old.attempt("scale", **scale)["cause"] == "object_missing"
    assert "earlier task" in old("scale", check_mode=True, **scale)["warnings"][0]
    edit = {"kind": "svc", "name": "kubernetes", "content": {"metadata.labels.a": "b"}}
    assert "namespace is given but empty" in old.attempt("edit", namespace="", **edit)["msg"]


@pytest.fixture
def node(oc):
    """A Node with the pods `bare` and `owned`, which go as soon as they are evicted."""
    name = oc.namespace
    oc.create("v1", "Node", name, metadata={"labels": {"test": name}})
    oc("serviceaccount", name="default")
    oc.create("v1", "ConfigMap", "owner")
    uid = oc.get("cm", "owner")["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}
    spec = {"nodeName": name, "containers": CONTAINERS, "terminationGracePeriodSeconds": 0}
    spec |= {
        "volumes": [{"name": "scratch", "emptyDir": {}}],
        "automountServiceAccountToken": False,
    }
    for pod, owners in [("bare", []), ("owned", [owner | {"controller": True}])]:
        metadata = {"labels": {"pod": pod}, "ownerReferences": owners}
        oc.create("v1", "Pod", pod, metadata=metadata, spec=spec)
    yield name
    oc.cluster.kubectl("delete", "node", name)


def test_a_node_is_cordoned_evacuated_and_opened_again(oc, node):
    def pods(**options):
        result = oc("adm_manage_node", selector=f"test={node}", list_pods=True, **options)
        return [pod["metadata"]["name"] for pod in result["module_results"]["nodes"][node]]

    evacuate = {"node": node, "evacuate": True}
    assert pods(pod_selector="pod=bare") == ["bare"]
    assert "is schedulable" in oc.attempt("adm_manage_node", **evacuate)["msg"]
    dry = oc("adm_manage_node", dry_run=True, **evacuate)
    assert not dry["changed"]
    assert sorted(dry["module_results"]["results"].split()) == [f"{node}/bare", f"{node}/owned"]

    cordoned = oc.thrice("adm_manage_node", node=node, schedulable=False)
    assert cordoned["module_results"]["nodes"] == [{"name": node, "schedulable": False}]
    blocked = oc.attempt("adm_manage_node", **evacuate)
    assert (blocked["cause"], pods()) == ("drain_blocked", ["bare", "owned"])
    evicted = oc.thrice("adm_manage_node", pod_selector="pod=owned", **evacuate)
    assert (evicted["module_results"]["results"], pods()) == (f"{node}/owned\n", ["bare"])

    oc.thrice("adm_manage_node", selector=f"test={node}", schedulable="true")
    assert "unschedulable" not in oc.cluster.get("node", node)["spec"]
    oc.thrice("adm_manage_node", schedulable=False, force=True, **evacuate)
    assert pods() == []


@pytest.mark.parametrize(
    "module, options, why",
    [
        ("adm_manage_node", {"node": "", "schedulable": False}, "node or selector"),
        ("adm_manage_node", {"node": [], "selector": " ", "evacuate": True}, "node or selector"),
        ("adm_manage_node", {"node": "a", "evacuate": True, "pod_selector": ""}, "is empty"),
        ("adm_manage_node", {"node": "a", "schedulable": ""}, "true or false"),
        ("adm_manage_node", {"node": "a"}, "give either list_pods"),
        ("scale", {"name": "", "replicas": 0}, "name is required"),
        ("scale", {"name": "a", "replicas": ""}, "a whole number"),
        ("scale", {"name": "a"}, "needs replicas"),
        ("edit", {"kind": "cm", "name": "a", "content": {"data.": "x"}}, "not a path"),
        ("edit", {"kind": "cm", "name": "a", "edits": ""}, "content or edits"),
    ],
)
def test_what_an_unset_variable_leaves_is_refused(core, tmp_path, module, options, why):
    result = core(f"oc_{module}", kubeconfig=str(tmp_path / "none"), timeout=0, **options)
    assert result["cause"] == "invalid_arguments" and why in result["msg"]
