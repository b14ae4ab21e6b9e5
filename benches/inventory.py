"""How long 5,000 hosts take to load from each source, as a ratio to Ansible's INI plugin.

Run it on a release build: `.venv/bin/python -m benches.inventory`. Each source and the INI file
hold the same hosts, with an address, a user, a port, `ip` and two labels each. With `--lean` the
INI file has only the address and the others no labels, which is the INI plugin's best case. `Load`
is building the inventory in a new process, and `Command` is all of `ansible-inventory --list`.
"""

import argparse
import http.client
import json
import ssl
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml

from lab.cluster import Cluster
from lab.control_plane import ControlPlane
from lab.controller import Ansible

MASTERS = 3
LOAD = """
import sys, time
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
init_plugin_loader()
started = time.perf_counter()
hosts = InventoryManager(DataLoader(), sys.argv[1]).hosts
print(time.perf_counter() - started, len(hosts))
"""


def machines(count: int, lean: bool) -> list[dict[str, Any]]:
    """The hosts, as RKE describes them."""
    return [
        {
            "hostname_override": f"node{n}",
            "address": f"198.18.{n // 250}.{n % 250 + 1}",
            "internal_address": f"198.19.{n // 250}.{n % 250 + 1}",
            "user": "ops",
            "port": 22,
            "role": ["controlplane", "etcd"] if n < MASTERS else ["worker"],
            "labels": {} if lean else {"rack": f"r{n % 40}", "disk": "ssd"},
        }
        for n in range(count)
    ]


def as_ini(hosts: list[dict[str, Any]]) -> str:
    lines = []
    for host in hosts:
        line = f"{host['hostname_override']} ansible_host={host['address']}"
        if host["labels"]:
            line += f" ansible_user=ops ansible_port=22 ip={host['internal_address']}"
            line += f' node_labels="{host["labels"]}"'
        lines.append(line)
    masters = ["[kube_control_plane]", *lines[:MASTERS], "[etcd:children]", "kube_control_plane"]
    return "\n".join([*masters, "[kube_node]", *lines[MASTERS:], ""])


def register(cluster: Cluster, hosts: list[dict[str, Any]]) -> None:
    trust = ssl.create_default_context(cafile=cluster.ca.cert)
    trust.load_cert_chain(cluster.admin.cert, cluster.admin.key)
    with closing(http.client.HTTPSConnection("127.0.0.1", cluster.ports[0], context=trust)) as api:
        for host in hosts:
            labels = host["labels"] | {f"node-role.kubernetes.io/{r}": "" for r in host["role"]}
            addresses = [
                {"type": "ExternalIP", "address": host["address"]},
                {"type": "InternalIP", "address": host["internal_address"]},
            ]
            metadata = {"name": host["hostname_override"], "labels": labels}
            node = {"metadata": metadata, "status": {"addresses": addresses}}
            api.request("POST", "/api/v1/nodes", json.dumps(node))
            api.getresponse().read()


def measure(ansible: Ansible, source: Path, count: int) -> tuple[float, float]:
    """Seconds to load `source`, and for the whole command."""
    argv = [str(ansible.bin / "python"), "-c", LOAD, str(source)]
    seconds, loaded = subprocess.check_output(argv, env=ansible.env, text=True).split()
    if int(loaded) != count:
        raise RuntimeError(f"{source} gave {loaded} hosts")
    started = time.perf_counter()
    ansible.run("ansible-inventory", f"-i{source}", "--list", "--output=/dev/null")
    return float(seconds), time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--lean", action="store_true")
    options = parser.parse_args()
    hosts = machines(options.hosts, options.lean)
    with tempfile.TemporaryDirectory() as scratch, ControlPlane(Path(scratch, "plane")) as plane:
        directory, cluster = Path(scratch), plane.start().wait()
        register(cluster, hosts)
        (directory / "cluster.yml").write_text(yaml.safe_dump({"nodes": hosts}))
        sources = {"INI plugin": directory / "hosts.ini"}
        sources["INI plugin"].write_text(as_ini(hosts))
        given = {"inventory": "hosts.ini", "rke": "cluster.yml", "kubeconfig": cluster.kubeconfig()}
        for name, path in given.items():
            sources[name] = directory / f"{name}.muster.yml"
            sources[name].write_text(f"plugin: muster.cluster.nodes\n{name}: {path}\n")

        print("| ansible-core | Source | Load | Ratio | Command | Ratio |\n" + "|---" * 6 + "|")
        for version in ("2.18", "newest"):
            ansible = Ansible(directory / version, version)
            # Sources take turns, and the best round counts, so that other load weighs on all alike.
            rounds = [
                {name: measure(ansible, path, len(hosts)) for name, path in sources.items()}
                for _ in range(options.rounds)
            ]
            best = {
                name: [min(r[name][part] for r in rounds) for part in (0, 1)] for name in sources
            }
            for name, times in best.items():
                pairs = zip(times, best["INI plugin"], strict=True)
                cells = " | ".join(f"{ours:.2f} s | {ours / ini:.2f}" for ours, ini in pairs)
                print(f"| {version} | {name} | {cells} |")


if __name__ == "__main__":
    main()
