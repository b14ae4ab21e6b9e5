"""Throwaway hosts: a real sshd on loopback that cannot touch the machine's name or files."""

import os
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Self

from lab import programs
from lab.process import Process, free_port, listening

PRIVATE = ("etc", "run", "var")
BORROWED = ("alternatives", "ld.so.cache", "os-release")
OPERATOR = 4242


class Host:
    """A machine with its own hostname, processes, home, /etc, /run and /var.

    `path("/etc/hosts")` is that file as seen from outside. `setup` is shell that runs inside
    before sshd, for more mounts. Everything else, /tmp and the network included, is shared.
    """

    def __init__(
        self, directory: Path, hostname: str, *, python: Path | None = None, setup: str = ""
    ) -> None:
        self.directory = directory
        self.port = free_port()
        self.python = python or Path(sys.executable).resolve()
        self.home = "/var/lib/home/root"
        self._key = directory / "key"
        for private in (*PRIVATE, self.home, "var/lib/home/operator", "var/empty", "var/tmp"):
            self.path(private).mkdir(parents=True, exist_ok=True)
        self.path("var/tmp").chmod(0o1777)
        self.path("var/empty").chmod(0o755)
        self.path("var/run").symlink_to("../run")
        self._write_etc(hostname)
        self._write_sshd_config()
        self.sshd = Process(self._boot(hostname, setup), directory / "sshd.log")

    def path(self, inside: str) -> Path:
        """Where a file in one of the host's private directories really is."""
        return self.directory / "fs" / inside.lstrip("/")

    def write(self, inside: str, text: str) -> None:
        """Save a file in one of the host's private directories."""
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)

    @property
    def vars(self) -> dict[str, str | int]:
        """The inventory variables that reach this host."""
        return {
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": "root",
            "ansible_ssh_private_key_file": str(self._key),
            "ansible_ssh_executable": str(programs.tool("openssh", "ssh")),
            "ansible_sftp_executable": str(programs.tool("openssh", "sftp")),
            "ansible_ssh_common_args": shlex.join(self._ssh_options()),
            "ansible_python_interpreter": str(self.python),
        }

    def start(self) -> Self:
        """Boot the host, under the name it was made with, and wait for its sshd."""
        self.sshd.start()
        self.sshd.wait_until(partial(listening, self.port), "sshd")
        return self

    def run(self, command: str) -> str:
        """The output of a shell command, run over ssh."""
        ssh = [str(programs.tool("openssh", "ssh")), *self._ssh_options(), f"-i{self._key}"]
        argv = [*ssh, f"-p{self.port}", "root@127.0.0.1", command]
        done = subprocess.run(argv, input="", capture_output=True, text=True, check=False)
        if done.returncode:
            raise ChildProcessError(f"{command}: exit {done.returncode}: {done.stderr}")
        return done.stdout.rstrip("\n")

    def install(self, name: str, script: str) -> None:
        """Put a shell script first on the host's PATH."""
        self.write(f"var/lib/bin/{name}", f"#!/bin/sh\n{script}\n")
        self.path(f"var/lib/bin/{name}").chmod(0o755)

    def install_sudo(self) -> None:
        """Let root become `operator`: by real sudo, or without real root by a user namespace."""
        if os.getuid() != 0:
            become = f"unshare --map-user={OPERATOR} --map-group={OPERATOR}"
            skip = 'while [ "$1" != operator ]; do shift; done; shift'
            self.install("sudo", f'{skip}; HOME=~operator exec {become} "$@"')
            # Outside that namespace both are one user, so there is no access to grant.
            self.install("setfacl", "true")
            return
        sudo = programs.debian("sudo")
        self.install("sudo", f'exec "{sudo}" "$@"')
        for plugins in sudo.parent.glob("tree/usr/libexec/sudo"):
            self.write("etc/sudo.conf", f"Path plugin_dir {plugins}/\n")
        self.write("etc/sudoers", "root ALL=(ALL) NOPASSWD: ALL\n")
        stages = ("auth", "account", "session")
        rules = "".join(f"{stage} required pam_permit.so\n" for stage in stages)
        self.write("etc/pam.d/other", rules)

    def close(self) -> None:
        """Kill the host and everything that runs on it."""
        self.sshd.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ssh_options(self) -> list[str]:
        known_hosts = self.directory / "known_hosts"
        return ["-F/dev/null", f"-oUserKnownHostsFile={known_hosts}", "-oIdentitiesOnly=yes"]

    def _write_etc(self, hostname: str) -> None:
        for name in BORROWED:
            source, copy = Path("/etc", name), self.path("etc") / name
            if source.is_dir():
                shutil.copytree(source, copy, symlinks=True)
            elif source.exists():
                shutil.copyfile(source, copy)
        # sshd insists on changing ids when it is uid 0, and a user namespace has only one. So
        # without real root, "root" keeps the caller's id and holds the namespace's capabilities.
        uid, gid = os.getuid(), os.getgid()
        files = {
            "hostname": f"{hostname}\n",
            "hosts": f"127.0.0.1 localhost\n127.0.1.1 {hostname}\n",
            "resolv.conf": "nameserver 127.0.0.1\n",
            "nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
            "passwd": f"root:*:{uid}:{gid}::{self.home}:/bin/sh\n"
            f"operator:*:{OPERATOR}:{OPERATOR}::/var/lib/home/operator:/bin/sh\n"
            "sshd:*:74:74::/run:/bin/false\n",
            "group": f"root:x:{gid}:\noperator:x:{OPERATOR}:\n",
        }
        for name, text in files.items():
            self.write(f"etc/{name}", text)
        if uid == 0:
            shutil.chown(self.path("var/lib/home/operator"), OPERATOR, OPERATOR)

    def _write_sshd_config(self) -> None:
        keygen = programs.tool("openssh", "ssh-keygen")
        subprocess.run([keygen, "-q", "-ted25519", "-N", "", "-f", self._key], check=True)
        public = self._key.with_suffix(".pub")
        (self.directory / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {public.read_text()}")
        self.write("etc/authorized_keys", public.read_text())
        self.write(
            "etc/sshd_config",
            f"ListenAddress 127.0.0.1:{self.port}\n"
            f"HostKey {self._key}\n"
            "AuthorizedKeysFile /etc/authorized_keys\n"
            "AuthenticationMethods publickey\n"
            "PidFile none\n"
            "StrictModes no\n"
            "PerSourcePenalties no\n"
            "MaxStartups 200\n"
            "SetEnv PATH=/var/lib/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
            "Subsystem sftp internal-sftp\n",
        )

    def _boot(self, hostname: str, setup: str) -> list[str]:
        sshd = programs.tool("openssh", "sshd")
        mounts = [
            shlex.join(["mount", "-n", "--bind", str(self.path(p)), f"/{p}"]) for p in PRIVATE
        ]
        # hostname(1) refuses the very names that these hosts exist to have.
        rename = "import socket, sys; socket.sethostname(sys.argv[1])"
        script = [
            *mounts,
            shlex.join([sys.executable, "-ISc", rename, hostname]),
            setup,
            shlex.join(["exec", str(sshd), "-De", "-f/etc/sshd_config"]),
        ]
        unshare = ["unshare", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child"]
        if os.getuid() != 0:
            unshare += ["--map-current-user", "--keep-caps"]
        return [*unshare, "sh", "-ec", "\n".join(script)]
