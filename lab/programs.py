"""The real programs, installed into the cache on first use."""

import asyncio
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from lab import CHECKOUT, cache

KUBERNETES = "1.34"
OLD_PYTHONS = {"x86_64": ["python=3.6", "libzlib=1.2.11"], "aarch64": ["python=3.9"]}


def prefix(*specs: str, platform: str | None = None) -> Path:
    """A conda-forge environment that holds `specs`, by default for this machine's platform."""

    async def solve_and_install(path: Path) -> None:
        import rattler  # noqa: PLC0415 - slow to import, and only a first run needs it

        packages = cache.root() / "conda"
        records = await rattler.solve(
            ["conda-forge"],
            list(specs),
            gateway=rattler.Gateway(cache_dir=packages / "index"),
            platforms=[rattler.Subdir(platform), "noarch"] if platform else None,
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, path, cache_dir=packages, show_progress=False)

    recipe = " ".join(filter(None, [*specs, platform]))
    return cache.entry(specs[0], recipe, lambda path: asyncio.run(solve_and_install(path)))


def tool(spec: str, program: str | None = None) -> Path:
    """A program from conda-forge, by default the one named as its package is."""
    name = program or spec.split("=", maxsplit=1)[0]
    installed = prefix(spec)
    return _find(name, f"{installed}/bin:{installed}/sbin")


def debian(package: str, program: str | None = None) -> Path:
    """A program from PATH, else from Debian's `package`, unpacked into the cache."""
    name = program or package
    if found := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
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
        search += f":{tree}/usr/libexec/{package}"
        unpacked = _find(name, f"{tree}/usr/sbin:{tree}/usr/bin")
        _script(path / name, f'LD_LIBRARY_PATH="{search}" exec "{unpacked}" "$@"')

    return cache.entry(f"debian-{package}", package, install) / name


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


def python_on_glibc(glibc: str, machine: str = os.uname().machine) -> Path:
    """An interpreter that runs on an old glibc, and under qemu if `machine` is not this one."""
    subdir = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[machine]
    native = machine == os.uname().machine
    system = prefix(f"sysroot_{subdir}={glibc}") / f"{machine}-conda-linux-gnu/sysroot"
    home = prefix(*OLD_PYTHONS[machine], platform=None if native else subdir)
    emulator = "" if native else f'"{tool(f"qemu-execve-{machine}")}"'

    def install(path: Path) -> None:
        # These loaders cannot start a position-independent program named on their command line.
        loader = ["--set-interpreter", f"{system}/lib64/ld-{glibc}.so"]
        libraries = ["--force-rpath", "--set-rpath", f"{system}/lib64:{home}/lib"]
        _script(path / "python", f'PYTHONHOME="{home}" exec {emulator} "{path}/patched" "$@"')
        patch = [*loader, *libraries, "--output", f"{path}/patched", f"{home}/bin/python"]
        subprocess.run([tool("patchelf"), *patch], check=True)

    return cache.entry(f"python-{machine}-glibc-{glibc}", str(home), install) / "python"


def build_tools() -> Path:
    """A directory for PYTHONPATH with pyproject.toml's build requirements, and their `bin`.

    pip's own build environment has a new path each time, so cargo would rebuild every crate.
    """
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    wanted = [*project["build-system"]["requires"], "wheel"]

    def install(path: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", f"--target={path}"]
        subprocess.run([*pip, *wanted], check=True, stdout=sys.stderr)

    return cache.entry("build-tools", " ".join(wanted), install)


def ansible(version: str = "2.18") -> Path:
    """The `bin` directory of Ansible `2.18`, `2.9` or `newest`."""
    if version == "2.18":
        return cache.venv("dev") / "bin"
    return cache.venv(f"ansible-{version}", python("3.8" if version == "2.9" else "3.13")) / "bin"


def _script(path: Path, line: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


def _find(program: str, search: str) -> Path:
    found = shutil.which(program, path=search)
    if found is None:
        raise FileNotFoundError(f"{program} is not in {search}")
    return Path(found)
