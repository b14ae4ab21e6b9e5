"""Each row of docs/kubectl.md: the task must do what the kubectl line does to twin objects."""

import base64
import json
import os
import re
import subprocess

import pytest
import yaml

from lab import CHECKOUT, programs
from lab.control_plane import ControlPlane
from lab.controller import Ansible
from support.csr import Machine
from support.heartbeats import Api

TABLE = re.findall(r"^\| (.*) \| (.*) \|$", (CHECKOUT / "docs/kubectl.md").read_text(), re.M)[1:]
ROWS = [(line.strip("`").replace(r"\|", "|"), task.strip("`")) for line, task in TABLE]
# The names that differ between twins.
OWN_NAMES = r"\b(shop|worker1|worker2)\b"
OBJECTS = (CHECKOUT / "tests/cases/kubectl-twins.yaml").read_text()
FILES = {
    "app.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {port: '80'}}",
    "settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}",
}
KINDS = "nodes,configmaps,secrets,deployments,pods,csr"


def for_twin(text, twin):
    return re.sub(OWN_NAMES, rf"\1-{twin}", text)


def essence(objects, twin):
    """The objects without what must differ between twins: their names, ids and times."""
    found = json.loads(json.dumps(objects).replace(f"-{twin}", ""))
    for item in found:
        metadata = item["metadata"]
        # kubectl puts a new taint first, and their order means nothing.
        item.get("spec", {}).get("taints", []).sort(key=str)
        # Each request has its own key, and each tool its own words of approval.
        if item["kind"] == "CertificateSigningRequest":
            del item["spec"]["request"]
            item["status"] = [
                condition["type"] for condition in item["status"].get("conditions", [])
            ]
        for key in ("uid", "resourceVersion", "managedFields"):
            metadata.pop(key, None)
        annotations = metadata.setdefault("annotations", {})
        annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
    return json.loads(re.sub(r'"\d{4}-\d\d-\d\dT[^"]*"', '"a time"', json.dumps(found)))


def grant(token):
    """Whom a token stands for, towards whom and for how long."""
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    return f"{claims['sub']} {claims['aud']} {claims['exp'] - claims['iat']}"


class Twins:
    """Runs the whole table. No controller runs, so only the table's lines change an object.

    Row 3 has the twins `k03` for kubectl and `m03` for Muster. A wait is also run on the twin
    `bare`, where it must not end.
    """

    def __init__(self, plane, directory):
        self.plane, self.directory = plane, directory
        (directory / "kubectl").symlink_to(programs.kubectl(plane.version))
        self.env = {"PATH": f"{directory}:{os.environ['PATH']}", "KUBECONFIG": plane.kubeconfig()}
        for name, text in FILES.items():
            (directory / name).write_text(text)
        twins = [f"{tool}{row:02}" for row in range(len(ROWS)) for tool in "km"]
        manifests = "---\n".join(for_twin(OBJECTS, twin) for twin in ("bare", *twins))
        plane.kubectl("create", "--validate=false", "-f-", stdin=manifests)
        for twin in ("bare", *twins):
            Machine(plane, f"worker1-{twin}").ask("client", name=f"csr-worker1-{twin}")

        tasks, self.printed = [], {}
        for row, (line, task) in enumerate(ROWS):
            if task.startswith("kube_wait"):
                self._come_up(f"k{row:02}")
                self._come_up(f"m{row:02}")
                tasks.append(self._task(task, "bare", f"bare{row}", timeout=0))
            self.printed[row] = self.shell(line, f"k{row:02}")
            tasks.append(self._task(task, f"m{row:02}", f"row{row}", timeout=60))
        self.run = Ansible(directory).play(tasks, environment=self.env, ignore_errors=True)
        self._objects = json.loads(plane.kubectl("get", KINDS, "-A", "-ojson").stdout)["items"]

    def objects(self, twin):
        def is_own(metadata):
            return metadata.get("namespace", metadata["name"]).endswith(f"-{twin}")

        return essence([item for item in self._objects if is_own(item["metadata"])], twin)

    def shell(self, line, twin):
        argv = ["sh", "-c", self._place(line, twin)]
        env = self.env | {"HOME": str(self.directory)}
        return subprocess.run(argv, env=env, capture_output=True, text=True, check=False)

    def _place(self, text, twin):
        return for_twin(text, twin).replace("/srv/", f"{self.directory}/")

    def _task(self, text, twin, name, **more):
        [(module, options)] = yaml.safe_load(self._place(text, twin)).items()
        return {"name": name, f"muster.cluster.{module}": options | more}

    def _come_up(self, twin):
        api, namespace = Api(self.plane), f"namespaces/shop-{twin}"
        running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        counts = ("observedGeneration", "replicas", "updatedReplicas", "readyReplicas")
        rolled_out = dict.fromkeys((*counts, "availableReplicas"), 1)
        api("PATCH", f"/api/v1/{namespace}/pods/web/status", {"status": running})
        api("PATCH", f"/apis/apps/v1/{namespace}/deployments/web/status", {"status": rolled_out})
        api("DELETE", f"/api/v1/{namespace}/pods/batch")


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        yield Twins(plane.start().wait(), tmp_path_factory.mktemp("twins"))


@pytest.mark.parametrize("row", range(len(ROWS)), ids=[line for line, _ in ROWS])
def test_the_task_does_what_the_line_does(twins, row):
    (line, task), theirs, ours = ROWS[row], f"k{row:02}", f"m{row:02}"
    printed, result = twins.printed[row], twins.run.task(f"row{row}")["localhost"]
    assert (printed.returncode, result["failed"]) == (0, False), (printed.stderr, result)
    assert twins.objects(ours) == twins.objects(theirs)
    if task.startswith("kube_wait"):
        assert "timed out" in twins.shell(f"{line} --timeout=1s", "bare").stderr
        assert twins.run.task(f"bare{row}")["localhost"]["cause"] == "object_not_ready"
    elif task.startswith("kube_token"):
        assert grant(result["token"]) == grant(printed.stdout).replace(theirs, ours)
    elif task.startswith("kube_config"):
        files = [(twins.directory / f"shop-{twin}.conf").read_text() for twin in (ours, theirs)]
        written, flattened = map(yaml.safe_load, files)
        [mark] = written["contexts"][0]["context"].pop("extensions")
        assert (mark["name"], written) == ("muster.cluster", flattened)
    elif task.startswith("kube_info"):
        got = json.loads(printed.stdout)
        assert essence(result["resources"], ours) == essence(got.get("items", [got]), theirs) != []
    else:
        assert result["changed"]
        assert twins.objects(ours) != twins.objects("bare")
