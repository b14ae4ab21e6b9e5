"""Muster as a user gets it: in a new virtual environment, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

from lab.controller import Ansible


class Installation:
    """A virtual environment that already holds `requirements`, as an installer's would."""

    def __init__(
        self, directory: Path, *requirements: str, python: Path | str = sys.executable
    ) -> None:
        self.bin = directory / "venv/bin"
        subprocess.run([python, "-m", "venv", directory / "venv"], check=True)
        if requirements:
            self.pip("install", *requirements)
        self.ansible = Ansible(directory / "ansible", self.bin)
        del self.ansible.env["ANSIBLE_COLLECTIONS_PATH"]

    def pip(self, *arguments: str | Path, **env: str) -> str:
        """Run this environment's pip, and return what it printed."""
        argv = [self.bin / "pip", *arguments]
        done = subprocess.run(
            argv, env=os.environ | env, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise ChildProcessError(f"pip exited with {done.returncode}:\n{done.stderr[-4000:]}")
        return done.stdout
