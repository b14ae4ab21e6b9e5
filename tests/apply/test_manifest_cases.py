"""Every manifest case on twin control planes: kubectl applies it to one, Muster to the other."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from lab.control_plane import ControlPlane

CASES = Path(__file__).parents[1] / "cases"
RBAC = "rbac.authorization.k8s.io/v1"
CONTAINERS = "containers: [{name: c, image: x}]"
DEPLOYMENT = (
    "spec: {replicas: 0, selector: {matchLabels: {a: NAME}}, %s"
    "template: {metadata: {labels: {a: NAME}}, spec: {%s}}}"
)
SHAPES = {
    "account": ("v1", "ServiceAccount", "@"),
    "barepod": ("v1", "Pod", "spec: {@}"),
    "binding": (RBAC, "RoleBinding", "@"),
    "claim": ("v1", "PersistentVolumeClaim", "spec: {@}"),
    "config": ("v1", "ConfigMap", "@"),
    "container": (
        "apps/v1",
        "Deployment",
        DEPLOYMENT % ("", "containers: [{name: c, image: x, @}]"),
    ),
    "custom": ("ex.test/v1", "Foo", "@"),
    "endpoints": ("v1", "Endpoints", "@"),
    "job": (
        "batch/v1",
        "Job",
        f"spec: {{@, template: {{spec: {{restartPolicy: Never, {CONTAINERS}}}}}}}",
    ),
    "limits": ("v1", "LimitRange", "metadata: {name: NAME, namespace: kube-public}, spec: {@}"),
    "metadata": ("v1", "ConfigMap", "metadata: {name: NAME, @}"),
    "namespace": ("v1", "Namespace", "@"),
    "pod": ("apps/v1", "Deployment", DEPLOYMENT % ("", f"{CONTAINERS}, @")),
    "policy": ("networking.k8s.io/v1", "NetworkPolicy", "spec: {@}"),
    "quota": ("v1", "ResourceQuota", "metadata: {name: NAME, namespace: kube-public}, spec: {@}"),
    "role": (RBAC, "Role", "@"),
    "secret": ("v1", "Secret", "@"),
    "service": ("v1", "Service", "spec: {@}"),
    "workload": ("apps/v1", "Deployment", DEPLOYMENT % ("@, ", CONTAINERS)),
}
KINDS = {kind for _, kind, _ in SHAPES.values()} | {
    *("APIService", "ClusterRole", "CustomResourceDefinition", "StatefulSet"),
    "ValidatingWebhookConfiguration",
}
# Where Muster does better than kubectl: the objects that it must leave, or None for a refusal.
BETTER = {
    "yaml-bad-second-doc": None,
    "yaml-bare-array": ["ba"],
    "yaml-doc-end": ["de1", "de2"],
    "yaml-only-comments": [],
    "exported-rv": ["ex1"],
    "exported-uid": ["ex2"],
}
# Muster reads as today's kubectl does on every server. Older ones refuse these nulls, or drop the
# document after `--- # note`, so they cannot judge.
TOO_NEW = ("null-in-", "null-label", "null-selector", "null-out-key", "yaml-empty-docs")
OWN_TO_A_SERVER = [
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"(?<=-token-)\w{5}|(?<=kube-api-access-)\w{5}",
    r"10\.233\.(?!0\.3\b)\d+\.\d+",
    r"(?<=odePort\": )\d+",
]


def manifest(name, shape, filling):
    api_version, kind, rest = SHAPES[shape]
    if not rest.startswith("metadata"):
        rest = "metadata: {name: NAME}, " + rest
    rest = rest.replace("NAME", name).replace("@", filling)
    # Old kubectl takes a file for JSON if it opens with a brace.
    return f"---\n{{apiVersion: {api_version}, kind: {kind}, {rest}}}\n"


def load():
    """Each case by name: its `text`, and for an edit what came `before` and who applied that."""
    cases = {}
    for path in sorted(CASES.glob("manifests/[a-z]*.yaml")):
        text = path.read_text()
        names = re.findall(r'metadata"?:\s+\{?"?name"?: "?([\w.-]+)', text)
        cases[path.stem] = SimpleNamespace(
            text=text, names=set(names) - {"d"}, before=None, by=None
        )
    for line in (CASES / "manifest_variations.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            title, shape, fillings = line.split(maxsplit=2)
            before, _, after = fillings.rpartition(" => ")
            for by in ["kubectl", "muster"] if before else [None]:
                name = f"{title}-after-{by}" if by else title
                texts = {
                    "text": manifest(name, shape, after),
                    "before": by and manifest(name, shape, before),
                }
                cases[name] = SimpleNamespace(**texts, names={name}, by=by)
    return cases


ALL = load()


def write(directory, texts):
    directory.mkdir()
    for name, text in texts.items():
        (directory / f"{name}.yaml").write_text(text)
    return directory


def content(found):
    """An object without what differs between two servers, or between two ways of writing it."""
    metadata = found["metadata"]
    for field in ("creationTimestamp", "generation", "managedFields", "resourceVersion"):
        metadata.pop(field, None)
    annotations = metadata.setdefault("annotations", {})
    annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
    annotations.pop("deployment.kubernetes.io/revision", None)
    if found["kind"] != "Foo":
        found.pop("status", None)
    if "secrets" in found:
        found["secrets"] = [it for it in found["secrets"] if "-token-" not in it["name"]]
    found = {key: value for key, value in found.items() if (key, value) != ("secrets", [])}
    return json.loads(re.sub("|".join(OWN_TO_A_SERVER), "0", json.dumps(found)))


def without_nulls(value):
    """Today's kubectl drops null fields from a custom resource, where older ones kept them."""
    if isinstance(value, dict):
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def differences(ours, theirs, path=""):
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        ours, theirs = dict(enumerate(ours)), dict(enumerate(theirs))
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        same = json.dumps(ours) == json.dumps(theirs)
        return [] if same else [f"{path}: Muster {ours!r:.200}, kubectl {theirs!r:.200}"]
    pairs = [(ours.get(key, "-"), theirs.get(key, "-"), f"{path}/{key}") for key in ours | theirs]
    return [line for pair in pairs for line in differences(*pair)]


def snapshot(core, plane):
    listed = core("kube_info", kubeconfig=plane.kubeconfig(), kind=",".join(sorted(KINDS)))
    assert not listed.get("failed"), listed
    # The Endpoints of a Service are a controller's, and come when it gets to them.
    services = {it["metadata"]["name"] for it in listed["resources"] if it["kind"] == "Service"}
    return [
        content(it)
        for it in listed["resources"]
        if it["kind"] != "Endpoints" or it["metadata"]["name"] not in services
    ]


def prepare(plane):
    plane.wait()
    plane.kubectl("apply", "-f", CASES / "manifests/00-foo-crd.yaml")
    plane.kubectl("wait", "--for=condition=Established", "crd/foos.ex.test")


@pytest.fixture(scope="module", params=["1.34", "1.23", "1.20"])
def twins(request, core, tmp_path_factory):
    """Applies every case to both planes, and keeps what happened."""
    root = tmp_path_factory.mktemp("twins")
    files = write(root / "cases", {name: case.text for name, case in ALL.items()})
    first = {
        by: write(root / by, {name: case.before for name, case in ALL.items() if case.by == by})
        for by in ("kubectl", "muster")
    }

    def plane(name):
        return ControlPlane(root / name, version=request.param, controller_manager=True)

    def by_kubectl(theirs):
        prepare(theirs)
        theirs.kubectl("apply", "-f", first["kubectl"], "-f", first["muster"])
        return theirs.kubectl("apply", "-f", files, check=False).stderr

    with plane("theirs") as theirs, plane("ours") as ours, ThreadPoolExecutor(4) as pool:
        complaints = pool.submit(by_kubectl, theirs.start())
        prepare(ours.start())
        options = {"kubeconfig": ours.kubeconfig(), "timeout": 60}

        def apply(*names, **more):
            return core("kube_apply", src=[files / f"{it}.yaml" for it in names], **options, **more)

        ours.kubectl("apply", "-f", first["kubectl"])
        earlier = core("kube_apply", src=[first["muster"]], **options)
        assert not earlier.get("failed"), earlier
        results = dict(zip(ALL, pool.map(apply, ALL), strict=True))
        accepted = [name for name, result in results.items() if not result.get("failed")]
        written = len(ours.writes())
        yield SimpleNamespace(
            cluster=ours,
            first=results,
            later=[apply(*accepted, check_mode=True), apply(*accepted)],
            later_writes=[event["objectRef"].get("name") for event in ours.writes()[written:]],
            complaints=re.split(r"\n|, (?=error |unable )", complaints.result()),
            theirs=snapshot(core, theirs),
            ours=snapshot(core, ours),
        )


@pytest.mark.parametrize("name", ALL)
def test_muster_leaves_what_kubectl_leaves(twins, name):
    names = ALL[name].names
    ours, theirs = (
        [it for it in side if it["metadata"]["name"] in names]
        for side in (twins.ours, twins.theirs)
    )
    first = twins.first[name]
    errors = [line[:300] for line in twins.complaints if f"/{name}.yaml" in line]
    refused = not theirs or any(not line.startswith("Warning") for line in errors)

    old = twins.cluster.version != "1.34"
    if old:
        ours, theirs = without_nulls(ours), without_nulls(theirs)

    if old and name.startswith(TOO_NEW):
        refused = False
        assert {it["metadata"]["name"] for it in ours} == names, first
    elif name in BETTER:
        refused = BETTER[name] is None
        assert [it["metadata"]["name"] for it in ours] == (BETTER[name] or []), first
    else:
        found = differences(ours, theirs)
        assert not found, (found, first.get("msg"), errors)
    assert bool(first.get("failed")) == refused, (first.get("msg"), errors)
    if refused:
        assert first["cause"] in {"invalid_manifest", "immutable_field"}, first["msg"]
        assert f"{name}.yaml:" in first["msg"]
    else:
        assert first["changed"] == bool(ours)


def test_a_second_run_changes_nothing_and_writes_nothing(twins):
    applied = sum(len(result["objects"]) for result in twins.first.values())
    for result in twins.later:
        assert not result.get("failed"), result["msg"]
        assert [it["name"] for it in result["objects"] if it["action"] != "unchanged"] == []
        assert (result["changed"], len(result["objects"])) == (False, applied)
    assert twins.later_writes == []


@pytest.mark.parametrize(("case", "name"), [("empty", "h2"), ("placeholder", "h1")])
def test_an_injected_ca_bundle_stays(core, twins, case, name):
    cluster, kind = twins.cluster, "validatingwebhookconfiguration"
    task = {
        "kubeconfig": cluster.kubeconfig(),
        "src": [CASES / f"manifests/webhook-cabundle-{case}.yaml"],
    }
    bundle = cluster.config()["clusters"][0]["cluster"]["certificate-authority-data"]
    patch = [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}]
    cluster.kubectl(
        "patch", kind, name, "--type=json", "--field-manager=injector", "-p", json.dumps(patch)
    )
    assert core("kube_apply", **task)["objects"][0]["action"] == "unchanged"
    assert cluster.get(kind, name)["webhooks"][0]["clientConfig"]["caBundle"] == bundle
