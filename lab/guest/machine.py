"""The guest while it runs."""

import shlex
import subprocess
from pathlib import Path
from typing import Self

from lab import programs
from lab.guest import image, network
from lab.process import Process, wait_until

KERNEL_ARGUMENTS = (
    *("root=/dev/nvme0n1", "rootwait", "rw", "console=ttyS0", "panic=-1"),
    *("systemd.default_timeout_start_sec=600", "systemd.mask=serial-getty@ttyS0.service"),
    # These only save time under emulation.
    *("mitigations=off", "cryptomgr.notests", "quiet"),
)
TIMEOUT = 600


def qemu() -> Path:
    """Unpacked and not installed, since Debian's package can displace a newer qemu-utils."""
    return programs.debian("qemu-system-x86", "qemu-system-x86_64")


class Guest:
    """An emulated machine at `network.GUEST`. What it writes is lost when it is closed."""

    def __init__(self, directory: Path) -> None:
        network.require()
        directory.mkdir(parents=True, exist_ok=True)
        self.image = image.build()
        known_hosts = directory / "known_hosts"
        known_hosts.write_text(f"{network.GUEST} {self.image.key.with_suffix('.pub').read_text()}")
        self._ssh_options = [
            "-F/dev/null",
            f"-oUserKnownHostsFile={known_hosts}",
            "-oIdentitiesOnly=yes",
            # A connection that a reboot cut off would otherwise stay open.
            "-oServerAliveInterval=15",
        ]
        argv = [
            *(qemu(), "-nodefaults", "-display", "none", "-serial", "stdio"),
            *("-accel", "tcg", "-m", "2G", "-device", "virtio-rng-pci"),
            *("-kernel", self.image.kernel, "-append", " ".join(KERNEL_ARGUMENTS)),
            # The kernel has NVMe built in, so it needs no initrd.
            *("-drive", f"id=disk,if=none,format=raw,snapshot=on,file={self.image.disk}"),
            *("-device", "nvme,drive=disk,serial=lab"),
            *("-nic", f"tap,ifname={network.TAP},script=no,downscript=no,model=virtio-net-pci"),
        ]
        self.qemu = Process(list(map(str, argv)), directory / "console.log")

    @property
    def vars(self) -> dict[str, str]:
        """The inventory variables that reach it, as the user that cloud-init makes."""
        return {
            "ansible_connection": "ssh",
            "ansible_host": network.GUEST,
            "ansible_user": "debian",
            "ansible_ssh_private_key_file": str(self.image.key),
            "ansible_ssh_executable": str(programs.tool("openssh", "ssh")),
            "ansible_sftp_executable": str(programs.tool("openssh", "sftp")),
            "ansible_ssh_common_args": shlex.join(self._ssh_options),
            "ansible_timeout": "60",
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def start(self) -> Self:
        """Power it on, and return at once."""
        self.qemu.start()
        return self

    def wait(self) -> Self:
        """Wait until it has booted, and fail if a unit has failed."""
        self.qemu.wait_until(lambda: self.succeeds("true"), "the guest's sshd", TIMEOUT)
        self.run("systemctl is-system-running --wait || ! systemctl --failed >&2")
        return self

    def reboot(self) -> None:
        """Shut it down in good order, and wait until it is back."""
        boot = self.run("cat /proc/sys/kernel/random/boot_id")
        self._ssh("reboot")
        self.wait_for(f"! grep -q {boot} /proc/sys/kernel/random/boot_id")
        self.wait()

    def run(self, command: str, stdin: str = "") -> str:
        """The output of a shell command, run as root over ssh."""
        done = self._ssh(command, stdin)
        if done.returncode:
            raise ChildProcessError(f"{command}: exit {done.returncode}: {done.stderr}")
        return done.stdout.rstrip("\n")

    def succeeds(self, command: str) -> bool:
        """Whether the guest can be reached, and a shell command succeeds there."""
        return self._ssh(command).returncode == 0

    def wait_for(self, command: str) -> None:
        """Try a shell command until it succeeds."""
        wait_until(lambda: self.succeeds(command), command, TIMEOUT, interval=3)

    def write(self, path: str, text: str) -> None:
        """Save a file in the guest."""
        self.run(f"install -D --mode=644 /dev/stdin {shlex.quote(path)}", text)

    def close(self) -> None:
        """Cut the power."""
        self.qemu.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ssh(self, command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        ssh = [str(programs.tool("openssh", "ssh")), *self._ssh_options, f"-i{self.image.key}"]
        argv = [*ssh, "-oConnectTimeout=60", f"root@{network.GUEST}", command]
        return subprocess.run(argv, input=stdin, capture_output=True, text=True, check=False)
