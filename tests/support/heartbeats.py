"""What a kubelet tells the API server of its Node: its status, and the renewals of its Lease."""

import http.client
import itertools
import json
import ssl
from datetime import UTC, datetime, timedelta

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


class Api:
    """The administrator's requests, without the cost of starting kubectl for each."""

    def __init__(self, cluster, server=0):
        self.port = cluster.ports[server]
        self.tls = ssl.create_default_context(cafile=cluster.ca.cert)
        self.tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.tls.load_cert_chain(cluster.admin.cert, cluster.admin.key)

    def __call__(self, method, path, body=None):
        """The answer, or None if there is no such object."""
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls)
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Content-Type": f"application/{kind}"}
        try:
            connection.request(method, path, body and json.dumps(body), headers)
            answer = connection.getresponse()
            text = answer.read()
        finally:
            connection.close()
        if answer.status >= 400 and answer.status != 404:
            raise ConnectionError(f"{method} {path}: {text}")
        return None if answer.status == 404 else json.loads(text)


class Kubelet:
    """Registers a Ready Node. Its clock is years behind, and runs backwards."""

    def __init__(self, api, name, labels=None):
        self.api, self.name, self.ticks = api, name, itertools.count()
        self.node, self.lease = f"/api/v1/nodes/{name}", f"{LEASES}/{name}"
        metadata = {"name": name, "labels": labels}
        api("POST", "/api/v1/nodes", {"metadata": metadata, "status": self.status()})
        api("POST", LEASES, {"metadata": {"name": name}, "spec": {"renewTime": self.now()}})

    def now(self):
        time = datetime(2020, 1, 1, tzinfo=UTC) - timedelta(seconds=next(self.ticks))
        return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def status(self, ready="True", boot_id="first"):
        condition = {"type": "Ready", "status": ready, "lastHeartbeatTime": self.now()}
        return {"conditions": [condition], "nodeInfo": {"bootID": boot_id}}

    def renew(self):
        self.api("PATCH", self.lease, {"spec": {"renewTime": self.now()}})

    def post(self, **status):
        self.api("PATCH", f"{self.node}/status", {"status": self.status(**status)})

    def remove(self):
        self.api("DELETE", self.node)
        self.api("DELETE", self.lease)
