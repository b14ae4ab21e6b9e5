"""The real programs, installed into the cache on first use."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from lab import cache

KUBERNETES = "1.34"


def prefix(*specs: str) -> Path:
    """A conda-forge environment that holds `specs`."""

    async def solve_and_install(path: Path) -> None:
        import rattler  # noqa: PLC0415 - slow to import, and only a first run needs it

        packages = cache.root() / "conda"
        records = await rattler.solve(
            ["conda-forge"],
            list(specs),
            gateway=rattler.Gateway(cache_dir=packages / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, path, cache_dir=packages, show_progress=False)

    return cache.entry(specs[0], " ".join(specs), lambda path: asyncio.run(solve_and_install(path)))


def tool(spec: str, program: str | None = None) -> Path:
    """A program from conda-forge, by default the one named as its package is."""
    name = program or spec.split("=", maxsplit=1)[0]
    installed = prefix(spec)
    return _find(name, f"{installed}/bin:{installed}/sbin")


def debian(package: str) -> Path:
    """The program `package` from PATH, else Debian's, unpacked into the cache."""
    if found := shutil.which(package, path=f"{os.environ['PATH']}:/usr/sbin"):
        return Path(found)

    def install(path: Path) -> None:
        for directory in ("lists/partial", "archives/partial", "tree"):
            (path / directory).mkdir(parents=True)
        # Private package lists, because a fresh machine has none and only root may write its own.
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={path}/lists", f"-oDir::Cache={path}"]
        apt += ["-oDebug::NoLocking=true", "-oAPT::Sandbox::User=root"]
        subprocess.run([*apt, "update"], check=True, stdout=sys.stderr)
        download = ["install", "--download-only", "--no-install-recommends", "--yes"]
        subprocess.run([*apt, *download, package], check=True, stdout=sys.stderr)
        tree = path / "tree"
        for archive in (path / "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, tree], check=True)
        shutil.rmtree(path / "lists")
        search = ":".join(map(str, [tree / "usr/lib", *tree.glob("**/lib/*-linux-gnu")]))
        program = _find(package, f"{tree}/usr/sbin:{tree}/usr/bin")
        (path / package).write_text(
            f'#!/bin/sh\nLD_LIBRARY_PATH="{search}" exec "{program}" "$@"\n'
        )
        (path / package).chmod(0o755)

    return cache.entry(f"debian-{package}", package, install) / package


def kubernetes(program: str, version: str = KUBERNETES) -> Path:
    """`kube-apiserver`, `kube-controller-manager` or `kube-scheduler`."""
    return tool(f"kubernetes-server={version}", program)


def kubectl(version: str = KUBERNETES) -> Path:
    """The kubectl of one Kubernetes release."""
    return tool(f"kubernetes-client={version}", "kubectl")


def oc() -> Path:
    """OpenShift's client."""
    return tool("openshift-cli", "oc")


def haproxy() -> Path:
    """HAProxy, which conda-forge does not build."""
    return debian("haproxy")


def python(version: str) -> Path:
    """A bare interpreter, such as a managed host has."""
    return tool(f"python={version}")


def ansible(version: str = "2.18") -> Path:
    """The `bin` directory of Ansible `2.18`, `2.9` or `newest`."""
    if version == "2.18":
        return cache.venv("dev") / "bin"
    return cache.venv(f"ansible-{version}", python("3.8" if version == "2.9" else "3.13")) / "bin"


def _find(program: str, search: str) -> Path:
    found = shutil.which(program, path=search)
    if found is None:
        raise FileNotFoundError(f"{program} is not in {search}")
    return Path(found)
