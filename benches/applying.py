"""kube_apply against ping, kubernetes.core and kubespray's kube."""

import statistics
import sys
from collections.abc import Iterator

from benches.rig import Json, Rig, Row
from lab import programs

PING: Json = {"ansible.builtin.ping": {}}


def one_object(rig: Rig) -> Iterator[Row]:
    src = rig.manifest(1)
    theirs = {"kubeconfig": rig.kubeconfig, "src": src, "namespace": rig.namespace()}
    rivals = {
        "ours": rig.apply(src=src, namespace=rig.namespace()),
        "ping": PING,
        "k8s": {"kubernetes.core.k8s": theirs},
    }
    for way, host in (("local", rig.local), ("over ssh", rig.ssh)):
        taken = rig.race(rivals, {"master": host}, 3 * rig.rounds)
        work = f"One unchanged object, {way}"
        yield Row(work, taken["ours"], "`ping`", taken["ping"], 0.5)
        yield Row(work, taken["ours"], "`kubernetes.core.k8s`", taken["k8s"], 0.2)


def loop(rig: Rig) -> Iterator[Row]:
    if not rig.has_kubespray:
        print("The loop is not measured: set KUBESPRAY to a checkout of it.", file=sys.stderr)
        return
    each = {"loop": [rig.manifest(1, first) for first in range(100)]}
    theirs = {"filename": "{{ item }}", "namespace": rig.namespace(), "state": "latest"}
    rivals = {
        "ours": rig.apply(src="{{ item }}", namespace=rig.namespace()) | each,
        "kube": {"kube": {**theirs, "kubectl": str(programs.kubectl())}, **each},
    }
    taken = rig.race(rivals, {"master": rig.local}, 1)
    yield Row("100 objects in a loop", taken["ours"], "kubespray's `kube`", taken["kube"], 0.25)


def many_hosts(rig: Rig) -> Iterator[Row]:
    hosts = {f"master{index}": rig.ssh for index in range(50)}
    namespace = rig.namespace()
    tasks: list[Json] = []
    for index in range(rig.rounds + 1):
        write = rig.apply(src=rig.manifest(1, index), namespace=namespace)
        tasks += [{"name": "ours", **write}, {"name": "ping", **PING}]
    taken = rig.play(tasks, hosts)
    ours, ping = (statistics.median(taken[name][1:]) for name in ("ours", "ping"))
    yield Row("50 hosts in one writing task, over ssh", ours, "`ping`", ping, 1.0)
