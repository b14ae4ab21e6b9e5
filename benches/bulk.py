"""Many objects in one task: against kubectl, and against a tenth as many."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from benches.rig import Rig, Row
from lab import CHECKOUT

PEAK_MEMORY = """
import re, sys
from lab import core
result = core.call("kube_apply", kubeconfig=sys.argv[1], src=sys.argv[2], namespace=sys.argv[3])
assert not result.get("failed"), result["msg"]
# getrusage would report the parent's peak, which a child inherits.
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024)
"""


def one_task(rig: Rig) -> Iterator[Row]:
    src = rig.manifest(100)
    taken: dict[tuple[str, str], list[float]] = {}
    for _ in range(rig.rounds):
        task = rig.apply(src=src, namespace=rig.namespace())
        tasks = [{"name": "warm", **rig.apply(src=rig.manifest(1), namespace="default")}]
        tasks += [{"name": name, **task} for name in ("new", "unchanged")]
        ours = rig.play(tasks, {"master": rig.local})
        namespace = rig.namespace()
        for name in ("new", "unchanged"):
            started = time.monotonic()
            rig.cluster.kubectl("apply", "--server-side", "-n", namespace, "-f", src)
            taken.setdefault((name, "kubectl"), []).append(time.monotonic() - started)
            taken.setdefault((name, "ours"), []).extend(ours[name])
    for name, target in (("unchanged", 1.0), ("new", 1.25)):
        own, theirs = (statistics.median(taken[name, who]) for who in ("ours", "kubectl"))
        yield Row(
            f"100 objects in one task, {name}", own, "`kubectl apply --server-side`", theirs, target
        )


def scale(rig: Rig) -> Iterator[Row]:
    """Last, because it leaves the server heavier. The small task runs before and after."""
    tasks = []
    for count in (1_000, 1_000, 10_000, 1_000, 1_000):
        task = rig.apply(src=rig.manifest(count), namespace=rig.namespace(), timeout=900)
        tasks += [{"name": f"{name} {count}", **task} for name in ("new", "unchanged")]
    taken = rig.play(tasks, {"master": rig.local})
    for name in ("new", "unchanged"):
        many, few = (statistics.median(taken[f"{name} {count}"]) for count in (10_000, 1_000))
        yield Row(f"10,000 objects, {name}", many, "1,000 objects", few, 11)

    def peak(count: int) -> float:
        argv = [sys.executable, "-c", PEAK_MEMORY, rig.kubeconfig, rig.manifest(count)]
        return float(subprocess.check_output([*argv, rig.namespace()], cwd=CHECKOUT))

    few, many = peak(1_000), peak(10_000)
    yield Row("10,000 new objects, peak memory", many, "1,000 objects", few, 11, "MB")
    yield Row("10,000 new objects, peak memory", many, "the limit", 300, 1, "MB")
