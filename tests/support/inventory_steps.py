"""Loads a file of the inventory plugin with the real ansible-inventory."""

import json
from dataclasses import dataclass

import pytest
import yaml

from lab.controller import Ansible


@dataclass
class Listing:
    groups: dict
    hosts: dict
    said: str  # Warnings and errors, on one line.


class Site:
    """A directory of inventory files, and one release of Ansible."""

    def __init__(self, directory, version):
        self.directory = directory
        self.ansible = Ansible(directory / "ansible", version)

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def plugin(self, name="site.muster.yml", **options):
        return self.write(name, yaml.safe_dump({"plugin": "muster.cluster.nodes", **options}))

    def list(self, *sources, flags=()):
        output = self.directory / "listing.json"
        arguments = [*(f"-i{source}" for source in sources), "--list", f"--output={output}", *flags]
        said = self.ansible.run("ansible-inventory", *arguments).output
        found = json.loads(output.read_text(), object_hook=lambda o: o.get("__ansible_unsafe", o))
        hosts = found.pop("_meta")["hostvars"]
        groups = {name: group.get("hosts", []) for name, group in found.items()}
        return Listing(groups, hosts, " ".join(said.split()))

    def load(self, **options):
        return self.list(self.plugin(**options))

    def evaluate(self, source, expression):
        """Each host's value of a Jinja expression, in a play. No host is connected to."""
        run = self.ansible.play([{"debug": {"msg": f"{{{{ {expression} }}}}"}}], source)
        return {host: result["msg"] for host, result in run.hosts.items()}


@pytest.fixture(params=["2.18", "newest"])
def site(request, tmp_path):
    return Site(tmp_path, request.param)
