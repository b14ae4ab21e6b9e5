"""What 0.1.0 offered, stored and returned, and whether a later tree still does the same.

Run as a program, it has the real 0.1.0 write `recorded.json` again.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import CHECKOUT, releases
from lab.control_plane import ControlPlane
from lab.controller import Ansible
from support.heartbeats import Api

CASES = CHECKOUT / "tests/cases/release-0.1.0"
RECORD = CASES / "recorded.json"
COLLECTION = "python/ansible_collections/muster/cluster"
NAME = "first-release"
# The play's kinds, with the paths of their lists.
LISTS = {
    "Namespace": "/api/v1/namespaces",
    "ClusterRole": "/apis/rbac.authorization.k8s.io/v1/clusterroles",
    "RoleBinding": f"/apis/rbac.authorization.k8s.io/v1/namespaces/{NAME}/rolebindings",
    "Deployment": f"/apis/apps/v1/namespaces/{NAME}/deployments",
    **{
        kind: f"/api/v1/namespaces/{NAME}/{kind.lower()}s"
        for kind in ("ConfigMap", "Secret", "Service", "ServiceAccount")
    },
}
# What the server fills in.
ASSIGNED = ("uid", "resourceVersion", "creationTimestamp", "generation", "time", "status")
# Values of which only the type is promised: prose, times and what depends on the run.
VARYING = {*ASSIGNED, "fix", "seen", "report", "seconds", "elapsed", "server", "kubeconfig"}
# Ansible's own, and what may be said or not.
INCIDENTAL = {"invocation", "warnings", "deprecations", "exception", "managedFields"}
TERMS = ("type", "elements", "required", "default", "choices", "aliases", "env", "ini", "vars")


class Release:
    """A tree with a built library, and an Ansible that has its collection and drop-ins."""

    def __init__(self, tree, directory):
        self.tree, self.ansible = tree, Ansible(directory)
        self.ansible.env["ANSIBLE_COLLECTIONS_PATH"] = str(tree / "python")
        self.ansible.env["ANSIBLE_ACTION_PLUGINS"] = self.muster_library().strip()

    def muster_library(self, *flags):
        entry = re.search(
            r'muster-library = "(.*):(.*)"', (self.tree / "pyproject.toml").read_text()
        )
        argv = [sys.executable, "-c", f"import {entry[1]} as it; it.{entry[2]}()", *flags]
        env = {"PYTHONPATH": str(self.tree / "python"), "HOME": str(self.ansible.directory)}
        return subprocess.run(argv, env=env, capture_output=True, text=True, check=True).stdout

    def play(self, cluster, *, lean=False):
        """Each task's result."""
        variables = {"config": str(cluster.kubeconfig()), "lean": lean}
        run = self.ansible.playbook(CASES / "play.yml", {"localhost": variables})
        return {event["task"]: comparable(event["result"]) for event in run.events}

    def interface(self, like=None):
        """All that it documents. With `like`, only the pages that this other interface has."""
        collection = self.tree / COLLECTION
        folders = {
            "module": "modules",
            "inventory": "inventory",
            "filter": "filter",
            "test": "test",
        }
        found = {}
        for kind, folder in folders.items():
            own = (it.stem for it in (collection / "plugins" / folder).glob("*.py"))
            names = like[kind] if like else [f"muster.cluster.{it}" for it in own if it != "runner"]
            output = self.ansible.run("ansible-doc", "--json", f"--type={kind}", *names).output
            pages = json.loads(output)
            found[kind] = {name: promises(page) for name, page in pages.items()}
        causes = re.findall(
            r"^### `(\w+)`", (self.tree / "docs/troubleshooting.md").read_text(), re.M
        )
        group = re.findall(r"- ([\w.]+)$", (collection / "meta/runtime.yml").read_text(), re.M)
        sets = {
            "causes": causes,
            "action group": group,
            "drop-ins": [it.stem for it in (collection / "library").glob("*.py")],
            "muster-library": re.findall(r"--[\w-]+", self.muster_library("--help")),
        }
        return found | {key: dict.fromkeys(names, True) for key, names in sets.items()}


def promises(page):
    def terms(entries, more):
        """Lists become maps, to which a later release may add."""
        found = {}
        for name, entry in (entries or {}).items():
            own = more | {term: entry[term] for term in TERMS if term in entry}
            for term in {"choices", "aliases"} & own.keys():
                own[term] = dict.fromkeys(map(str, own[term]), True)
            nested = terms(entry.get("suboptions") or entry.get("contains"), more)
            found[name] = own | ({"within": nested} if nested else {})
        return found

    attributes = page["doc"].get("attributes", {})
    return {
        "options": terms(page["doc"].get("options"), {"required": False, "default": None}),
        "returns": terms(page.get("return"), {}),
        "attributes": {name: it["support"] for name, it in attributes.items()},
    }


def comparable(value):
    """A result without what differs from run to run."""
    if isinstance(value, list):
        return list(map(comparable, value))
    if not isinstance(value, dict):
        return value
    # Plays test the one-line `msg` of a drop-in. That of a failure is prose.
    is_prose = "cause" in value or "\n" in str(value.get("msg"))
    varying = VARYING | {"msg"} if is_prose else VARYING
    return {
        key: type(it).__name__ if key in varying else comparable(it)
        for key, it in value.items()
        if key not in INCIDENTAL and not key.startswith("_ansible")
    }


def broken(old, new, path=""):
    """Where `new` lacks or contradicts something of `old`. Its maps may have more."""
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{path}/{key} is gone" for key in old if key not in new]
        kept = (key for key in old if key in new)
        return gone + [it for key in kept for it in broken(old[key], new[key], f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [it for at, own in enumerate(old) for it in broken(own, new[at], f"{path}/{at}")]
    return [] if (type(old), old) == (type(new), new) else [f"{path} was {old!r}, is {new!r}"]


def stored(cluster):
    """The play's objects by `kind/name`, with their managedFields."""
    api, found = Api(cluster), {}
    for kind, path in LISTS.items():
        for item in api("GET", path)["items"]:
            name = item["metadata"]["name"]
            if NAME in path or name == NAME:
                found[f"{kind}/{name}"] = without_assigned(item)
    return found


def without_assigned(value):
    if isinstance(value, dict):
        return {key: without_assigned(it) for key, it in value.items() if key not in ASSIGNED}
    return list(map(without_assigned, value)) if isinstance(value, list) else value


def restore(cluster, objects):
    """Creates `objects`. The server takes managedFields only from an update."""
    api = Api(cluster)
    for key in sorted(objects, key=lambda key: not key.startswith("Namespace")):
        kind, name = key.split("/")
        api("POST", LISTS[kind], objects[key])
        owners = {"managedFields": objects[key]["metadata"].get("managedFields", [{}])}
        api("PATCH", f"{LISTS[kind]}/{name}", {"metadata": owners})


def add_others_fields(cluster):
    api = Api(cluster)
    for key in stored(cluster):
        kind, name = key.split("/")
        patch = {"metadata": {"annotations": {"example.org/theirs": "1"}}}
        if key == "Deployment/applied":
            patch["spec"] = {"replicas": 3}
        elif kind in {"ConfigMap", "Secret"} and name in {"applied", "line", "source", "kubespray"}:
            patch["data"] = {"theirs": "Yw=="}
        api("PATCH", f"{LISTS[kind]}/{name}?fieldManager=others", patch)


def assert_takes_over(today, cluster, record):
    """`cluster` has what 0.1.0 made and others added to. `record` says what 0.1.0 did next."""
    before = stored(cluster)
    again = today.play(cluster)
    assert [task for task, result in again.items() if result["changed"]] == []
    assert broken(record["again"], again) == []
    assert broken(before, stored(cluster)) == []

    assert broken(record["lean"], today.play(cluster, lean=True)) == []
    after = stored(cluster)
    assert before.keys() - after.keys() == {"ConfigMap/passing"}
    never_updated = {"ConfigMap/once", "Secret/once"}
    assert {key for key in after if '"extra"' in content(after[key])} == never_updated
    for key, it in after.items():
        assert content(it).count("theirs") == content(before[key]).count("theirs") > 0, key
        assert ('"kept"' in content(it)) == ('"kept"' in content(before[key])), key
    assert after["Deployment/applied"]["spec"]["replicas"] == 3


def content(item):
    """An object as text, without the records of who wrote it."""
    metadata = {key: it for key, it in item["metadata"].items() if key != "managedFields"}
    notes = metadata.get("annotations", {})
    metadata["annotations"] = {key: notes[key] for key in notes if "last-applied" not in key}
    return json.dumps(item | {"metadata": metadata})


def record(first, cluster):
    """What the release `first` does with the play on a new `cluster`."""
    made = first.play(cluster)
    add_others_fields(cluster)
    return {
        "interface": first.interface(),
        "first": made,
        "objects": stored(cluster),
        "again": first.play(cluster),
        "lean": first.play(cluster, lean=True),
    }


def recorded():
    return json.loads(RECORD.read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ControlPlane(Path(scratch, "plane")) as plane:
        made = record(Release(releases.checkout("0.1.0"), Path(scratch)), plane.start().wait())
    RECORD.write_text(json.dumps(made, indent=1, sort_keys=True) + "\n")
