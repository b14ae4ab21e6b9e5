"""Builds dist/: one wheel and one Galaxy tarball, each with the core for every architecture."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import CHECKOUT, programs

ARCHITECTURES = ("x86_64", "aarch64")
# The oldest Rust that the crate supports, so a release also proves that claim.
RUST = "rust=1.94"
COLLECTION = "ansible_collections/muster/cluster"
DIST = CHECKOUT / "dist"


def run(*argv: str | Path, **env: str) -> None:
    """Run a command with the release toolchain and the build requirements at hand."""
    rust = programs.prefix(RUST, *(f"rust-std-{name}-unknown-linux-gnu" for name in ARCHITECTURES))
    tools = programs.build_tools()
    env |= {"PATH": f"{tools}/bin:{rust}/bin:{os.environ['PATH']}", "PYTHONPATH": str(tools)}
    subprocess.run(argv, env=os.environ | env, stdin=subprocess.DEVNULL, check=True)


def build_tree(architecture: str, profile: str, scratch: Path) -> Path:
    """The unpacked wheel for one architecture."""
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]
    place = scratch / architecture
    run(
        *pip,
        f"--wheel-dir={place}",
        CHECKOUT,
        MATURIN_PEP517_ARGS=f"--profile {profile} --target {architecture}-unknown-linux-gnu",
        CARGO_TARGET_DIR=str(CHECKOUT / "target/dist"),
        # Panic messages would otherwise carry the builder's home directory.
        RUSTFLAGS=f"--remap-path-prefix={Path.home()}=~",
    )
    run(sys.executable, "-m", "wheel", "unpack", *place.glob("*.whl"), f"--dest={place}/tree")
    return next((place / "tree").iterdir())


def merge(trees: dict[str, Path]) -> Path:
    """Move every library into the first tree. The collection picks one by its ELF header."""
    merged = trees[ARCHITECTURES[0]]
    for architecture, tree in trees.items():
        library = tree / COLLECTION / "core/_core.abi3.so"
        library.rename(merged / COLLECTION / f"core/{architecture}.so")
    return merged


def pack_wheel(tree: Path) -> None:
    """One wheel that installs on a controller of any of the architectures."""
    tags = ".".join(f"manylinux2014_{name}.manylinux_2_17_{name}" for name in ARCHITECTURES)
    wheel = [sys.executable, "-m", "wheel"]
    run(*wheel, "pack", tree, f"--dest-dir={DIST}")
    run(*wheel, "tags", "--remove", f"--platform-tag={tags}", *DIST.glob("*.whl"))


def pack_tarball(tree: Path) -> None:
    """The wheel's collection, with the manual."""
    collection = tree / COLLECTION
    for path in (CHECKOUT / "LICENSE", *CHECKOUT.glob("*.md")):
        shutil.copy(path, collection)
    shutil.copytree(CHECKOUT / "docs", collection / "docs", dirs_exist_ok=True)
    galaxy = programs.ansible() / "ansible-galaxy"
    run(galaxy, "collection", "build", collection, f"--output-path={DIST}")


def main() -> None:
    """Build the artefacts of a release into dist/."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("--profile", default="release", help="a cargo profile")
    profile = parser.parse_args().profile
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        tree = merge({name: build_tree(name, profile, Path(scratch)) for name in ARCHITECTURES})
        pack_wheel(tree)
        pack_tarball(tree)


if __name__ == "__main__":
    main()
