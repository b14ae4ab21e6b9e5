"""`python -m lab up` keeps one control plane running, for tests to attach to."""

import argparse
import contextlib
import signal
import tempfile
from pathlib import Path

from lab import programs
from lab.control_plane import ControlPlane


def main() -> None:
    """Run a control plane until interrupted."""
    parser = argparse.ArgumentParser(prog="python -m lab", description=main.__doc__)
    parser.add_argument("command", choices=["up"])
    parser.add_argument("directory", nargs="?", type=Path, help="where to keep its files")
    parser.add_argument("--version", default=programs.KUBERNETES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="muster-lab-") as scratch:
        directory = (options.directory or Path(scratch)).resolve()
        with ControlPlane(directory, version=options.version, controller_manager=True) as plane:
            plane.start().wait()
            print(
                f"export MUSTER_LAB_CLUSTER={directory} KUBECONFIG={plane.kubeconfig()}", flush=True
            )
            with contextlib.suppress(KeyboardInterrupt):
                signal.pause()


main()
