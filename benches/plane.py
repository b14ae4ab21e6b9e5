"""For benchmarks that fill a cluster: a control plane of their own, and the time of one call."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benches.rig import Json, Rig
from lab.control_plane import ControlPlane


@contextmanager
def own_plane(shared: Rig) -> Iterator[tuple[Rig, ControlPlane]]:
    """A rig like `shared` on an empty cluster, whose controller-manager is not started."""
    directory = Path(tempfile.mkdtemp(dir=shared.directory))
    with ControlPlane(directory / "plane") as plane:
        rig = Rig(directory, plane.start().wait(), shared.host, shared.rounds)
        # So that kubectl has its caches of discovery and of the schemas.
        plane.kubectl("apply", "--server-side", "-f", rig.manifest(1))
        yield rig, plane


def time_task(rig: Rig, task: Json) -> float:
    """The seconds that `task` takes as a later task of a play, on this machine."""
    warm = {"name": "warm", **rig.apply(src=rig.manifest(1), namespace="default")}
    return rig.play([warm, {"name": "timed", **task}], {"master": rig.local})["timed"][0]


def time_kubectl(rig: Rig, *arguments: str) -> float:
    started = time.monotonic()
    rig.cluster.kubectl(*arguments)
    return time.monotonic() - started
