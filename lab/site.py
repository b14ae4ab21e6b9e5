"""The site that the examples describe: three badly named masters and their control plane."""

import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from lab import CHECKOUT
from lab.control_plane import ControlPlane
from lab.controller import Ansible, Run
from lab.host import Host
from lab.process import wait_until

EXAMPLES = CHECKOUT / "examples"
MASTERS = ("vm_10_205_centos", "VM_10_206_CentOS", "Master_3")


class Site:
    """Entering it boots the hosts, each with kubeadm's admin.conf for its own API server.

    The control plane waits for `plane.start()`. `options` go to each Host.
    """

    def __init__(self, directory: Path, **options: Any) -> None:
        self.plane = ControlPlane(directory / "plane", servers=3, controller_manager=True)
        self.hosts = {name: Host(directory / name, name, **options) for name in MASTERS}
        for index, host in enumerate(self.hosts.values()):
            host.write("/etc/kubernetes/admin.conf", json.dumps(self.plane.config(index)))

    def run(self, ansible: Ansible, example: str | Path, *flags: str, **options: Any) -> Run:
        """Run a playbook from examples/, or at an absolute path, on the examples' inventory."""
        addresses = f"--inventory={ansible.inventory(self.hosts)}"
        inventory = EXAMPLES / "cluster.muster.yml"
        return ansible.playbook(EXAMPLES / example, inventory, addresses, *flags, **options)

    def start_once(self, condition: Callable[[Host], object]) -> None:
        """Start the control plane, in the background, when `condition` holds on every host."""

        def watch() -> None:
            wait_until(lambda: all(map(condition, self.hosts.values())), "the hosts")
            self.plane.start()

        threading.Thread(target=watch, daemon=True).start()

    def names(self) -> list[str]:
        """What each host calls itself now."""
        return [host.run("uname -n") for host in self.hosts.values()]

    def __enter__(self) -> Self:
        for host in self.hosts.values():
            host.start()
        return self

    def __exit__(self, *_: object) -> None:
        for host in self.hosts.values():
            host.close()
        self.plane.close()
