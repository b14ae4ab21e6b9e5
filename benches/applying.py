"""kube_apply against ping and kubernetes.core."""

import statistics
from collections.abc import Iterator

from benches.rig import Json, Rig, Row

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
        yield Row(work, taken["ours"], "`ping`", taken["ping"], 0.25)
        yield Row(work, taken["ours"], "`kubernetes.core.k8s`", taken["k8s"], 0.2)


def loop(rig: Rig) -> Iterator[Row]:
    each = {"loop": [rig.manifest(1, first) for first in range(50)]}
    rivals = {"ours": rig.apply(src="{{ item }}", namespace=rig.namespace()), "ping": PING}
    rivals = {name: task | each for name, task in rivals.items()}
    for way, host in (("local", rig.local), ("over ssh", rig.ssh)):
        taken = rig.race(rivals, {"master": host}, 3)
        work = f"50 unchanged objects in a loop, {way}"
        yield Row(work, taken["ours"], "a loop of `ping`", taken["ping"], 0.2)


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
