"""Debian 12 with systemd, cloud-init and containerd, as a directory in the cache."""

import subprocess
import sys
from pathlib import Path

from lab import cache, programs

RELEASE = "bookworm"
PACKAGES = (
    # The kernel depends on some maker of initrds, and this is the quickest.
    *("linux-image-cloud-amd64", "tiny-initramfs", "busybox-static", "kmod"),
    *("systemd-sysv", "udev", "dbus", "cloud-init", "openssh-server", "python3", "sudo"),
    *("containerd", "runc", "containernetworking-plugins", "iptables", "iproute2"),
)


def tree() -> Path:
    """The root directory, as the packages left it."""
    bootstrap = ["--mode=root", "--variant=apt", f"--include={','.join(PACKAGES)}", RELEASE]

    def install(path: Path) -> None:
        path.mkdir()
        # The packages' scripts run in a chroot, and must not reach this machine's name or mounts.
        private = ["unshare", "--mount", "--uts", "--ipc", "--pid", "--kill-child", "--mount-proc"]
        command = [*private, str(programs.debian("mmdebstrap")), *bootstrap, f"{path}/root"]
        subprocess.run(command, check=True, stdout=sys.stderr)

    return cache.entry("guest-debian", " ".join(bootstrap), install) / "root"
