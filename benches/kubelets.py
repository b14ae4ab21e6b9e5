"""A thread that plays the kubelets of all Nodes, and starts and stops each pod at once."""

import http.client
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from benches.rig import Json
from lab import pki
from lab.cluster import Cluster

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
APPLY = "apply-patch+yaml"
RUNNING = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


@contextmanager
def kubelets(cluster: Cluster, nodes: Sequence[str]) -> Iterator[None]:
    done = threading.Event()
    thread = threading.Thread(target=_serve, args=(cluster, nodes, done))
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _serve(cluster: Cluster, nodes: Sequence[str], done: threading.Event) -> None:
    def connect() -> http.client.HTTPSConnection:
        tls = pki.probe_context(cluster.admin)
        return http.client.HTTPSConnection("127.0.0.1", cluster.ports[0], context=tls)

    def send(method: str, path: str, body: Json, form: str = "json") -> None:
        api.request(method, path, json.dumps(body), {"Content-Type": f"application/{form}"})
        answer = api.getresponse()
        said = answer.read()
        if answer.status not in {200, 201, 404}:
            raise RuntimeError(f"{method} {path}: {said!r}")

    version = ""
    with closing(connect()) as api, closing(connect()) as watch:
        while not done.is_set():
            for node in nodes:
                send("PATCH", f"{LEASES}/{node}?fieldManager=kubelet", _lease(node), APPLY)
            watch.request("GET", f"/api/v1/pods?watch=1&timeoutSeconds=3&resourceVersion={version}")
            for event in map(json.loads, watch.getresponse()):
                pod, metadata = event["object"], event["object"]["metadata"]
                version = metadata["resourceVersion"]
                path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
                if metadata.get("deletionGracePeriodSeconds"):
                    send("DELETE", path, {"gracePeriodSeconds": 0})
                elif pod["status"]["phase"] == "Pending":
                    send("PATCH", f"{path}/status", RUNNING, "merge-patch+json")


def _lease(node: str) -> Json:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": node, "leaseDurationSeconds": 40, "renewTime": now}
    kind = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
    return {**kind, "metadata": {"name": node}, "spec": spec}
