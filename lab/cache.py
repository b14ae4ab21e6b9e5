"""One cache outside the checkout. Standard library only: `make` runs it before any install."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from lab import CHECKOUT


def root() -> Path:
    """`MUSTER_LAB_CACHE`, else `muster-lab` in the user's cache directory."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MUSTER_LAB_CACHE") or base / "muster-lab").resolve()


def entry(name: str, recipe: str, install: Callable[[Path], None]) -> Path:
    """A directory that `install` fills once for each `recipe`, however many processes ask."""
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:8]
    path = root() / f"{re.sub(r'[^a-z0-9]+', '-', name.lower()).strip('-')}-{digest}"
    # Environments hold their own path, so they cannot be built aside and renamed.
    complete = path / ".complete"
    if not complete.exists():
        root().mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"lab: installing {name}", file=sys.stderr)
                shutil.rmtree(path, ignore_errors=True)
                install(path)
                complete.touch()
    return path


def venv(name: str, python: Path | str = sys.executable) -> Path:
    """A virtual environment that holds lab/requirements/NAME.txt."""
    requirements = CHECKOUT / "lab" / "requirements" / f"{name}.txt"

    def install(path: Path) -> None:
        subprocess.run([python, "-m", "venv", path], check=True)
        pip = [f"{path}/bin/pip", "install", "--quiet", f"--requirement={requirements}"]
        subprocess.run(pip, check=True, stdout=sys.stderr)

    return entry(name, requirements.read_text(), install)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this is the check that makes it true
        sys.exit("The development tools need Python 3.11 or later: try `make PYTHON=python3.11`.")
    print(venv(sys.argv[1]))
