"""Runs Muster and its peers on one real control plane, in turns, and prints the ratios."""

import argparse
import tempfile
from pathlib import Path

from benches import applying, bulk, distance, kubespray, nodes, waiting
from benches.rig import Rig
from lab.control_plane import ControlPlane
from lab.host import Host

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        applying.one_object,
        applying.loop,
        distance.round_trips,
        kubespray.loop_of_kube,
        kubespray.roles,
        bulk.one_task,
        bulk.thousand,
        bulk.late_task,
        nodes.drain,
        nodes.labelling,
        waiting.readiness,
        applying.many_hosts,
        bulk.scale,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        ControlPlane(Path(scratch, "plane")) as plane,
        Host(Path(scratch, "host"), "master") as host,
    ):
        rig = Rig(Path(scratch), plane.start().wait(), host.start(), options.rounds)
        print("| Work | Muster | Against | | Ratio | Target |\n" + "|---" * 6 + "|")
        for name in options.only:
            for row in BENCHMARKS[name](rig):
                print(row, flush=True)


if __name__ == "__main__":
    main()
