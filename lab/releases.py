"""Earlier releases of Muster, built from this repository's history."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import CHECKOUT, cache

COMMITS = {"0.1.0": "2cb7a5799e0ca7b29ca8904a20f99d0652155014"}
LIBRARY = "python/ansible_collections/muster/cluster/core/_core.abi3.so"


def checkout(version: str, profile: str = "debug") -> Path:
    """The tree of `version`, with its `debug` or `release` library where `make build` puts one."""
    commit = COMMITS[version]

    def install(tree: Path) -> None:
        tree.mkdir()
        with subprocess.Popen(
            ["git", "-C", CHECKOUT, "archive", commit], stdout=subprocess.PIPE
        ) as git:
            subprocess.run(["tar", "-x", "-C", tree], stdin=git.stdout, check=False)
        if git.returncode:
            raise RuntimeError(f"{version} is built from commit {commit}, which this clone lacks")
        with tempfile.TemporaryDirectory(dir=tree) as target:
            _seed(Path(target), profile)
            build = ["cargo", "build", "--locked", f"--target-dir={target}"]
            build += ["--release"] if profile == "release" else []
            subprocess.run(build, cwd=tree, check=True, stdout=sys.stderr)
            (tree / LIBRARY).parent.mkdir(exist_ok=True)
            shutil.copy(Path(target, profile, "libmuster.so"), tree / LIBRARY)

    return cache.entry(f"muster {version} {profile}", commit, install)


def _seed(target: Path, profile: str) -> None:
    """Copies the dependencies that this checkout has compiled, most of which were the same then."""
    own = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target") / profile
    if own.is_dir():
        not_dependencies = shutil.ignore_patterns("*muster*", "incremental")
        shutil.copytree(own, target / profile, ignore=not_dependencies)
