"""A real etcd cluster on loopback."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

from lab import cache, pki, programs
from lab.probe import answers
from lab.process import Process, free_port

DEBIAN_13 = (
    "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
    " http://deb.debian.org/debian trixie main"
)


def etcd_3_5() -> Path:
    """Debian 13's etcd, since conda-forge's ends at 3.4. It runs on Debian 12 too."""

    def install(path: Path) -> None:
        (path / "lists/partial").mkdir(parents=True)
        (path / "sources.list").write_text(DEBIAN_13 + "\n")
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={path}/lists", f"-oDir::Cache={path}/lists"]
        apt += [f"-oDir::Etc::SourceList={path}/sources.list", "-oDir::Etc::SourceParts=-"]
        apt += ["-oDebug::NoLocking=true", "-oAPT::Sandbox::User=root"]
        for verb in (["update"], ["download", "etcd-server"]):
            subprocess.run([*apt, *verb], check=True, cwd=path, stdout=sys.stderr)
        subprocess.run(["dpkg-deb", "--extract", *path.glob("*.deb"), path], check=True)
        shutil.rmtree(path / "lists")

    return cache.entry("debian-etcd", DEBIAN_13, install) / "usr/bin/etcd"


class Etcd:
    """With `ca`, clients need mutual TLS, and `client` is a certificate that passes."""

    def __init__(
        self,
        directory: Path,
        *,
        members: int = 1,
        ca: pki.Certificate | None = None,
        serving: pki.Certificate | None = None,
        flags: Sequence[str] = (),
    ) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.ca = ca
        self.client = ca.issue("etcd-client", usages=["client"]) if ca else None
        self.ports = [free_port() for _ in range(members)]
        self.endpoints = [f"{'https' if ca else 'http'}://127.0.0.1:{port}" for port in self.ports]
        peers = {f"etcd{index}": f"http://127.0.0.1:{free_port()}" for index in range(members)}
        shared = [f"--initial-cluster={','.join(f'{name}={url}' for name, url in peers.items())}"]
        if ca:
            serving = serving or ca.issue("etcd", sans=pki.LOOPBACK)
            shared += [f"--cert-file={serving.cert}", f"--key-file={serving.key}"]
            shared += [f"--trusted-ca-file={ca.cert}", "--client-cert-auth"]
        self.members = [
            Process(
                [
                    programs.tool("etcd"),
                    f"--name={name}",
                    f"--data-dir={directory / name}",
                    f"--listen-client-urls={endpoint}",
                    f"--advertise-client-urls={endpoint}",
                    f"--listen-peer-urls={peer}",
                    f"--initial-advertise-peer-urls={peer}",
                    "--unsafe-no-fsync",
                    *shared,
                    *flags,
                ],
                directory / f"{name}.log",
            )
            for (name, peer), endpoint in zip(peers.items(), self.endpoints, strict=True)
        ]

    def start(self) -> Self:
        """Start every member that is down, and return at once."""
        for member in self.members:
            member.start()
        return self

    def wait(self) -> Self:
        """Wait until every member is healthy."""
        tls = pki.probe_context(self.client) if self.client else None
        for member, port in zip(self.members, self.ports, strict=True):
            member.wait_until(partial(answers, port, "/health", tls), "etcd")
        return self

    def close(self) -> None:
        """Kill every member."""
        for member in self.members:
            member.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
