"""Many objects in one task: against kubectl, and against a tenth as many."""

import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benches.plane import own_plane, time_kubectl, time_task
from benches.rig import Json, Rig, Row
from lab import releases
from lab.process import wait_until

KUBECTL = "`kubectl apply --server-side`"
DEPLOYMENT = """\
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
spec:
  selector:
    matchLabels:
      app: {name}
  template:
    metadata:
      labels:
        app: {name}
    spec:
      containers:
        - name: web
          image: example.invalid/web:1
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: MODE
              value: production
          resources:
            requests:
              cpu: 0.5
              memory: 1024Mi
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
"""
# An interpreter for Ansible, which notes the peak memory of each module that it runs.
WATCHED_PYTHON = """\
#!{own} -IS
import os, sys
child = os.posix_spawn({python!r}, [{python!r}, *sys.argv[1:]], os.environ)
_, status, usage = os.wait4(child, 0)
with open(os.environ["BENCH_PEAKS"], "a") as peaks:
    print(usage.ru_maxrss / 1024, file=peaks)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def one_task(rig: Rig) -> Iterator[Row]:
    src = rig.manifest(100)
    taken: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(rig.rounds):
        ours, theirs = rig.namespace(), rig.namespace()
        for name in ("new", "unchanged"):
            taken[name, "ours"].append(time_task(rig, rig.apply(src=src, namespace=ours)))
            taken[name, "kubectl"].append(_kubectl_apply(rig, src, theirs))
    for name, target in (("unchanged", 1.0), ("new", 1.25)):
        own, peer = (statistics.median(taken[name, who]) for who in ("ours", "kubectl"))
        yield Row(f"100 objects in one task, {name}", own, KUBECTL, peer, target)


def thousand(shared: Rig) -> Iterator[Row]:
    """The controllers run only in between, so that neither side pays for their work."""
    released = releases.checkout("0.1.0", "release")
    with own_plane(shared) as (rig, plane):
        first = Rig(rig.directory / "0.1.0", plane, rig.host, rig.rounds)
        first.ansible.env["ANSIBLE_COLLECTIONS_PATH"] = str(released / "python")
        src = rig.manifest(750)
        with open(src, "a", encoding="utf-8") as manifest:
            manifest.writelines(DEPLOYMENT.format(name=f"d{index}") for index in range(250))
        taken: dict[str, list[float]] = defaultdict(list)

        def both(state: str, ours: str, theirs: str) -> None:
            taken[f"{state} ours"].append(time_task(rig, rig.apply(src=src, namespace=ours)))
            taken[f"{state} kubectl"].append(_kubectl_apply(rig, src, theirs))

        def new(ours: str, theirs: str) -> None:
            both("new", ours, theirs)
            task = first.apply(src=src, namespace=rig.namespace())
            taken["new 0.1.0"].append(time_task(first, task))

        ours, theirs, pruned = rig.namespace(), rig.namespace(), rig.namespace()
        new(ours, theirs)
        pruning = rig.apply(src=src, namespace=pruned, prune="bench")
        time_task(rig, pruning)
        plane.controller_manager.start()
        wait_until(lambda: _are_counted(rig), "the Deployments' pods", timeout=300)
        plane.controller_manager.kill()
        for _ in range(3):
            both("unchanged", ours, theirs)
        rivals = {"prune": pruning, "plain": rig.apply(src=src, namespace=ours)}
        raced = rig.race(rivals, {"master": rig.local}, rig.rounds)
        before = len(rig.cluster.requests())
        rig.play([rivals["plain"]], {"master": rig.local})
        requests = len(rig.cluster.requests()) - before
        for _ in range(2):
            new(rig.namespace(), rig.namespace())

    work = "1,000 objects, a quarter of them Deployments"
    usual = {name: statistics.median(times) for name, times in taken.items()}
    unchanged, created = usual["unchanged ours"], usual["new ours"]
    yield Row(f"{work}, unchanged", unchanged, KUBECTL, usual["unchanged kubectl"], 0.1)
    yield Row(f"{work}, unchanged", requests, "the limit", 50, 1, "requests")
    yield Row(f"{work}, new", created, KUBECTL, usual["new kubectl"], None)
    yield Row(f"{work}, new", created, "Muster 0.1.0", usual["new 0.1.0"], 1)
    yield Row("Nothing to prune among them", raced["prune"], "no `prune`", raced["plain"], 1.5)


def late_task(shared: Rig) -> Iterator[Row]:
    """A task is compared with all that its run has applied, which must not slow it down."""
    with own_plane(shared) as (rig, _):
        one = rig.apply(src=rig.manifest(1), namespace=rig.namespace())
        many = rig.apply(src=rig.manifest(10_000), namespace=rig.namespace()) | {"check_mode": True}
        early, late = ([{"name": name, **one}] * 3 * rig.rounds for name in ("early", "late"))
        taken = rig.play([*early, many, *late], {"master": rig.local})
    after, before = (statistics.median(taken[name]) for name in ("late", "early"))
    yield Row("One unchanged object, after 10,000 others", after, "before them", before, None)


def _kubectl_apply(rig: Rig, src: str, namespace: str) -> float:
    return time_kubectl(rig, "apply", "--server-side", "-n", namespace, "-f", src)


def _are_counted(rig: Rig) -> bool:
    listed = json.loads(rig.cluster.kubectl("get", "--raw=/apis/apps/v1/deployments").stdout)
    return all(deployment["status"].get("replicas") for deployment in listed["items"])


def scale(shared: Rig) -> Iterator[Row]:
    """The small tasks run before and after the big ones, which leave the server heavier."""
    with own_plane(shared) as (rig, _):
        python = rig.directory / "python"
        real = rig.local["ansible_python_interpreter"]
        python.write_text(WATCHED_PYTHON.format(own=sys.executable, python=real))
        python.chmod(0o755)
        tasks = [task for count in (1_000, 10_000, 1_000) * 3 for task in _life(rig, count)]
        watched = {**rig.local, "ansible_python_interpreter": str(python)}
        warm = {**tasks[0], "name": "warm", **rig.apply(src=rig.manifest(1), namespace="default")}
        taken = rig.play([warm, *tasks], {"master": watched})
    for step in ("new", "unchanged", "patched", "pruned", "deleted"):
        many, few = (statistics.median(taken[f"{step} {count}"]) for count in (10_000, 1_000))
        peak = max(map(float, _peaks(rig, f"{step} 10000").read_text().split()))
        yield Row(f"10,000 objects, {step}", many, "1,000 objects", few, 11)
        yield Row(f"10,000 objects, {step}: peak memory", peak, "the limit", 300, 1, "MB")


def _life(rig: Rig, count: int) -> Iterator[Json]:
    """The tasks that take `count` objects through each kind of write."""
    where = {"namespace": rig.namespace(), "timeout": 900}
    every = {"kubeconfig": rig.kubeconfig, "kind": "ConfigMap", "all": True, **where}
    apply = rig.apply(src=rig.manifest(count), prune="bench", **where)
    steps = {
        "new": apply,
        "unchanged": apply,
        "patched": {"muster.cluster.kube_patch": {**every, "labels": {"tier": "web"}}},
        "pruned": rig.apply(src=rig.manifest(1), prune="bench", **where),
        "restored": apply,
        "deleted": {"muster.cluster.kube_delete": every},
    }
    for step, task in steps.items():
        name = f"{step} {count}"
        yield {"name": name, "environment": {"BENCH_PEAKS": str(_peaks(rig, name))}, **task}


def _peaks(rig: Rig, task: str) -> Path:
    return rig.directory / f"peaks of {task}"
