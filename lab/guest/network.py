"""A network namespace with loopback, a tap device that leads to the guest, and no way out."""

import os
import socket
from collections.abc import Sequence
from typing import NoReturn

from lab import programs

TAP = "guest0"
OUTSIDE = "192.0.2.1"
# Also in root/etc/systemd/network/lab.network.
GUEST = "192.0.2.10"


def execute(command: Sequence[str]) -> NoReturn:
    """Replace this process with `command`, in a new such namespace."""
    script = f"""
        "$0" link set lo up
        "$0" tuntap add {TAP} mode tap
        "$0" address add {OUTSIDE}/24 dev {TAP}
        "$0" link set {TAP} up
        exec "$@"
    """
    ip = str(programs.debian("iproute2", "ip"))
    os.execvp("unshare", ["unshare", "--net", "sh", "-ec", script, ip, *command])


def require() -> None:
    """Fail unless this process is in such a namespace."""
    if TAP not in {name for _, name in socket.if_nameindex()}:
        raise OSError("The guest needs a network of its own: run `make test-node`.")
