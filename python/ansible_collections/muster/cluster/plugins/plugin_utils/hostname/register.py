"""Which host has which Node name, shared by the forked workers of one task.

The first worker works out every host's name and files the hosts under them. Each worker then
reads the one file for its own name, so the whole task costs as much as its hosts.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from pathlib import Path

from ansible import constants

from ..failure import Failure
from ..transport.libraries import encode
from .requests import NameRequests

MOST_LISTED = 10


def _digest(value: object) -> str:
    return hashlib.sha256(encode(value).encode()).hexdigest()[:32]


class NameRegister:
    def __init__(self, requests: NameRequests, name: str) -> None:
        self._requests = requests
        self._name = name
        self._place = Path(constants.DEFAULT_LOCAL_TMP, "muster", f"names-{_digest(requests.key)}")
        self._place.mkdir(parents=True, exist_ok=True)
        with (self._place / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (self._place / "complete").exists():
                self._fill()

    def _fill(self) -> None:
        hosts: dict[str, list[str]] = {}
        for host, name in self._requests.names(self._name).items():
            hosts.setdefault(name, []).append(host)
        for name, sharing in hosts.items():
            (self._place / f"hosts-{name}").write_text(json.dumps(sharing[:MOST_LISTED]))
        (self._place / "complete").touch()

    def refuse_duplicates(self, named: bool) -> None:
        """Raises if another host has this one's name. `named` says that the task gave it."""
        machine = self._requests.machine
        # A host may hand its own name to the delegate that stands for it.
        itself = {machine, self._requests.host} if named else {machine}
        filed = self._place / f"hosts-{self._name}"
        others = set(json.loads(filed.read_text()) if filed.exists() else []) - itself
        # A name from a loop or from a later set_fact cannot be predicted, but is still given once.
        others = others or {self._claim(f"name-{self._name}", machine)} - {machine}
        if others:
            hosts = sorted({machine, *others})
            more = " and perhaps more" if len(hosts) >= MOST_LISTED else ""
            raise Failure(
                "hostname_duplicate",
                f"{', '.join(hosts[:-1])} and {hosts[-1]}{more} would be named {self._name} alike, "
                f"and their kubelets would share one Node. {machine} was not touched.",
                "Give each host a name of its own, with kube_override_hostname or the task's name. "
                "If they are one machine, list it in the inventory once.",
                node_name=self._name,
                hosts=hosts,
            )

    def alias(self) -> str | None:
        """Another host of this task that is reached at the same address and port."""
        address, machine = self._requests.address(), self._requests.machine
        first = self._claim(f"address-{_digest(address)}", machine) if address else machine
        return first if first != machine else None

    def _claim(self, what: str, host: str) -> str:
        """The host that asked first. A link is made with its content in one step."""
        try:
            os.symlink(host, self._place / what)
        except FileExistsError:
            return os.readlink(self._place / what)
        return host
