"""How soon a wait returns once it may, and how hard it asks meanwhile."""

import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from benches.rig import Json, Rig, Row
from lab.process import wait_until


def readiness(rig: Rig) -> Iterator[Row]:
    """Each task waits for a service account, which is created at a random moment of its wait."""
    namespace = rig.namespace()
    accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
    tasks: list[Json] = []
    for index in range(3 * rig.rounds):
        ours = {"kubeconfig": rig.kubeconfig, "namespace": namespace}
        theirs = {
            "url": f"{rig.cluster.urls[0]}{accounts}/uri-{index}",
            "ca_path": str(rig.cluster.ca.cert),
            "client_cert": str(rig.cluster.admin.cert),
            "client_key": str(rig.cluster.admin.key),
        }
        retry = {"register": "got", "until": "got.status == 200", "delay": 1, "retries": 30}
        wait = {"muster.cluster.kube_wait": {**ours, "service_accounts": [f"ours-{index}"]}}
        tasks.append({"name": f"ours-{index}", **wait})
        tasks.append({"name": f"uri-{index}", "ansible.builtin.uri": theirs, **retry})

    def make_ready(name: str) -> float:
        wait_until(lambda: any(started == name for _, _, started in rig.events()), name)
        time.sleep(moments.uniform(1, 3))
        rig.create(accounts, {"metadata": {"name": name}})
        return time.monotonic()

    moments = random.Random(0)
    rig.times.write_text("")
    with ThreadPoolExecutor(1) as maker:
        made = {task["name"]: maker.submit(make_ready, task["name"]) for task in tasks}
        rig.play(tasks, {"master": rig.local})
    late = {name: at - made[name].result() for at, event, name in rig.events() if event == "end"}
    own, uri = (
        statistics.median(seconds for name, seconds in late.items() if name.startswith(who))
        for who in ("ours", "uri")
    )
    work = "From ready to the task's result"
    yield Row(work, own, "`uri` with `until`, delay 1", uri, None)
    yield Row(work, own, "the limit", 0.15, 1)
    yield Row(
        "Requests a second while waiting", _polling_rate(rig, namespace), "the limit", 20, 1, "/s"
    )


def _polling_rate(rig: Rig, namespace: str) -> float:
    """The server's own count, for the wait that asked fastest."""
    asked: dict[str, list[float]] = {}
    for event in rig.cluster.requests(namespace):
        name = event["objectRef"].get("name", "")
        if event["verb"] == "get" and name.startswith("ours"):
            moment = datetime.fromisoformat(event["requestReceivedTimestamp"])
            asked.setdefault(name, []).append(moment.timestamp())
    return max((len(times) - 1) / (times[-1] - times[0]) for times in asked.values())
