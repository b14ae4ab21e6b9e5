"""A stand-in for OpenShift 3.11: a real API server, with CRDs for its kinds, made to look old.

PYTEST_DONT_REWRITE: tests import it before pytest loads it as a plugin.
"""

import contextlib
import http.client
import http.server
import json
import threading

import pytest

from lab import pki
from lab.control_plane import ControlPlane

KINDS = [
    ("project", "Project", "projects", "Cluster"),
    ("security", "SecurityContextConstraints", "securitycontextconstraints", "Cluster"),
    ("apps", "DeploymentConfig", "deploymentconfigs", "Namespaced"),
    ("route", "Route", "routes", "Namespaced"),
]


def definition(group, kind, plural, scope):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}.openshift.io"},
        "spec": {
            "group": f"{group}.openshift.io",
            "names": {"kind": kind, "plural": plural},
            "scope": scope,
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def as_1_11(fields):
    """Part of an answer, without later fields, and with certificate requests only in beta."""
    if fields.get("name") == "certificates.k8s.io" and "versions" in fields:
        beta = fields["versions"][-1]
        return fields | {"versions": [beta], "preferredVersion": beta}
    return {name: fields[name] for name in fields if name not in ("managedFields", "signerName")}


class Release111(http.server.BaseHTTPRequestHandler):
    """Passes requests on to `server.plane`, but for what Kubernetes 1.11 did not have."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        port, tls = self.server.plane.ports[0], self.server.tls
        self.upstream = http.client.HTTPSConnection("127.0.0.1", port, context=tls)
        with contextlib.closing(self.upstream), contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def answer(self, code, body):
        self.send_response(code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        content_type = self.headers.get("Content-Type", "application/json")
        if self.path.startswith("/readyz"):
            return self.answer(404, b"404 page not found")
        if self.path.startswith("/version"):
            return self.answer(200, b'{"major": "1", "minor": "11+", "gitVersion": "v1.11.0+d4c"}')
        if "/certificates.k8s.io/v1/" in f"{self.path}/":
            return self.answer(404, b"404 page not found")
        if "dryRun" in self.path or "apply-patch" in content_type:
            self.server.too_new.append(self.requestline)
            return self.answer(400, b"not supported")
        if self.command != "GET" and "reviews" not in self.path and self.server.before_write:
            self.server.before_write.pop()()
        upstream = self.upstream
        with contextlib.suppress(OSError, http.client.HTTPException):
            upstream.request(self.command, self.path, body, {"Content-Type": content_type})
            response = upstream.getresponse()
            if "watch=" in self.path:
                self.close_connection = True
                self.send_response(response.status)
                self.end_headers()
                return self.wfile.writelines(response)
            text = response.read()
            if text.startswith(b"{"):
                text = json.dumps(json.loads(text, object_hook=as_1_11)).encode()
            self.answer(response.status, text)
        return None

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay


@contextlib.contextmanager
def stand_in(directory):
    """The control plane, with `old`: the kubeconfig, and `before_write`: a rival's moves."""
    with (
        ControlPlane(directory, version="1.20") as plane,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), Release111) as proxy,
    ):
        plane.start().wait()
        # This release's gives up on an API server that takes ten seconds.
        plane.controller_manager.start()
        items = [definition(*kind) for kind in KINDS]
        plane.kubectl("create", "-f-", stdin={"apiVersion": "v1", "kind": "List", "items": items})
        plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
        proxy.plane, proxy.tls, proxy.too_new = plane, pki.probe_context(plane.admin), []
        proxy.before_write = plane.before_write = []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        plane.old = plane.kubeconfig(f"http://127.0.0.1:{proxy.server_port}")
        try:
            yield plane.wait()
        finally:
            proxy.shutdown()
        assert proxy.too_new == []


class Modules:
    """Calls the core's oc_* tasks on one server, in a namespace of their own."""

    def __init__(self, core, cluster, namespace):
        self.core, self.cluster, self.namespace = core, cluster, namespace
        self.kubeconfig = getattr(cluster, "old", None) or cluster.kubeconfig()
        cluster.kubectl("create", "namespace", namespace)

    def attempt(self, module, **options):
        if module not in ("project", "clusterrole", "adm_manage_node"):
            options.setdefault("namespace", self.namespace)
        return self.core(f"oc_{module}", kubeconfig=self.kubeconfig, **{"timeout": 30, **options})

    def __call__(self, module, **options):
        result = self.attempt(module, **options)
        assert not result.get("failed"), result
        return result

    def thrice(self, module, **options):
        """Foresees a change, makes it, and finds nothing left to do. Gives the real result."""
        assert self(module, check_mode=True, **options)["changed"]
        result = self(module, diff=True, **options)
        assert result["changed"]
        assert result["diff"]
        assert not self(module, **options)["changed"]
        return result

    def get(self, kind, name):
        return self.cluster.get(kind, name, self.namespace)

    def create(self, api_version, kind, name, **fields):
        metadata = {"name": name, **fields.pop("metadata", {})}
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
        self.cluster.kubectl("create", "-f-", "-n", self.namespace, stdin=manifest)


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    with stand_in(tmp_path_factory.mktemp("origin")) as plane:
        yield plane


@pytest.fixture(params=["cluster", "origin"])
def oc(request, core, unique):
    return Modules(core, request.getfixturevalue(request.param), unique)


@pytest.fixture
def old(core, origin, unique):
    return Modules(core, origin, unique)


def the(result):
    """The one object of a result, in the shape that the roles read."""
    results = result["module_results"]
    assert results["returncode"] == 0
    assert results["cmd"].startswith("oc ")
    assert "stderr" not in results
    [found] = results["results"]
    return found
