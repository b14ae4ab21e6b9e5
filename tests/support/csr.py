"""Certificate requests as a kubelet makes them, and as it does not."""

import base64
import http.client
import ipaddress
import json
import uuid

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from lab import pki
from support.heartbeats import Api

SIGNERS = {
    "client": "kubernetes.io/kube-apiserver-client-kubelet",
    "server": "kubernetes.io/kubelet-serving",
}
REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
BOOTSTRAP = ("system:bootstrap:abcdef", "system:bootstrappers")
# A group that may make requests, and has none approved by the controller-manager.
ASKERS = "certificate-askers"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


def alternative_name(name):
    if not isinstance(name, str):
        return name
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def pem(subject, names=(), extensions=(), key="p256"):
    builder = x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string(subject))
    if names:
        extensions = [x509.SubjectAlternativeName(map(alternative_name, names)), *extensions]
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    request = builder.sign(pki.KEY_TYPES[key](), None if key == "ed25519" else hashes.SHA256())
    return request.public_bytes(serialization.Encoding.PEM)


class Machine:
    """One kubelet's part. Its Node has no address for the API server to dial unless given one."""

    def __init__(self, cluster, name=None):
        self.api, self.name = Api(cluster), name or f"node-{uuid.uuid4().hex[:10]}"
        self.user, self.made = (f"system:node:{self.name}", "system:nodes"), []
        binding = {
            "metadata": {"name": self.name},
            "roleRef": {"kind": "ClusterRole", "name": "system:node-bootstrapper"},
            "subjects": [{"kind": "Group", "name": ASKERS}],
        }
        self.api("POST", f"{RBAC}/clusterrolebindings", binding)
        self.made.append(f"{RBAC}/clusterrolebindings/{self.name}")

    def register(self, *addresses, ready=True, version="v1.34.0"):
        status = {"addresses": [{"type": "InternalIP", "address": it} for it in addresses]}
        status["conditions"] = [{"type": "Ready", "status": "True"}] if ready else []
        status["nodeInfo"] = {"kubeletVersion": version}
        self.api("POST", "/api/v1/nodes", {"metadata": {"name": self.name}, "status": status})
        self.made.append(f"/api/v1/nodes/{self.name}")
        return self

    def ask(self, purpose, *names, by=None, subject=None, spec=(), name=None, **content):
        """Makes a request, and returns its name. `by` is a user and its groups."""
        name = name or f"csr-{uuid.uuid4().hex[:10]}"
        request = pem(subject or f"CN={self.user[0]},O=system:nodes", names, **content)
        spec = {
            "request": base64.b64encode(request).decode(),
            "signerName": SIGNERS[purpose],
            "usages": ["digital signature", f"{purpose} auth"],
            **dict(spec),
        }
        self._post_as(by or self.user, {"metadata": {"name": name}, "spec": spec})
        self.made.append(f"{REQUESTS}/{name}")
        return name

    def _post_as(self, identity, request):
        user, *groups = identity
        body = json.dumps(request).encode()
        connection = http.client.HTTPSConnection("127.0.0.1", self.api.port, context=self.api.tls)
        connection.putrequest("POST", REQUESTS)
        connection.putheader("Content-Length", len(body))
        connection.putheader("Impersonate-User", user)
        for group in (*groups, ASKERS):
            connection.putheader("Impersonate-Group", group)
        connection.endheaders(body)
        answer = connection.getresponse()
        text = answer.read()
        connection.close()
        assert answer.status == 201, text

    def decide(self, name, *conditions, subresource="approval"):
        listed = [{"type": it, "status": "True", "message": "by policy"} for it in conditions]
        self.api("PATCH", f"{REQUESTS}/{name}/{subresource}", {"status": {"conditions": listed}})

    def conditions(self, name):
        status = self.api("GET", f"{REQUESTS}/{name}")["status"]
        return [condition["type"] for condition in status.get("conditions", [])]

    def remove(self):
        for path in self.made:
            self.api("DELETE", path)


def kubelet_answers(status, body):
    """A gateway's rule that plays a kubelet, as the API server passes its answer on."""
    answer = f"status {status} content-type text/plain string '{body}'"
    return f"http-request return {answer} if {{ path_end /proxy/healthz }}"
