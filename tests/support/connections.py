"""What the tests of connecting share: kubectl beside Muster, and servers in front of a cluster."""

import base64
import contextlib
import functools
import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest

from lab import pki, programs
from lab.core import call
from lab.process import Process, free_port, listening

# This reaches the loopback interface, but is not among the addresses that are never proxied.
AFAR = "0.0.0.0"
LOGIN = "dev:s3cret"
PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY")
# Lets HAProxy show small keys and SHA-1 signatures, and speak old TLS.
LENIENT_OPENSSL = """
openssl_conf = start
[start]
ssl_conf = ssl
[ssl]
system_default = lenient
[lenient]
CipherString = DEFAULT:@SECLEVEL=0
"""


def embed(content):
    return base64.b64encode(content.read_bytes() if isinstance(content, Path) else content).decode()


def certificate_user(certificate):
    return {"client-certificate": str(certificate.cert), "client-key": str(certificate.key)}


def openssl(*arguments):
    return subprocess.run(["openssl", *arguments], check=True, capture_output=True).stdout


class Bench(contextlib.ExitStack):
    """One test's kubeconfigs, certificates and servers, all of which lead to `cluster`."""

    def __init__(self, cluster, directory, monkeypatch):
        super().__init__()
        self.cluster, self.directory = cluster, directory
        self.token = cluster.tokens["alice"]
        for name in PROXY_VARIABLES:
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.lower(), raising=False)

    def file(self, content, name=None):
        path = self.directory / (name or uuid.uuid4().hex[:8])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def config(self, user=None, ca=None, **cluster):
        """A kubeconfig for alice. Other keywords are fields of its cluster, with _ for -."""
        config = self.cluster.config(user="alice")
        entry = config["clusters"][0]["cluster"]
        entry.update({field.replace("_", "-"): value for field, value in cluster.items()})
        if ca is not None:
            entry["certificate-authority-data"] = embed(ca)
        if user is not None:
            config["users"][0]["user"] = user
        return config

    def kubeconfig(self, user=None, ca=None, name=None, **cluster):
        return self.file(json.dumps(self.config(user, ca, **cluster)), name)

    def kubectl(self, kubeconfig):
        """The user that kubectl is taken for, or None if it fails."""
        done = subprocess.run(
            [
                *(programs.kubectl(), "auth", "whoami", "-ojsonpath={.status.userInfo.username}"),
                f"--cache-dir={self.directory / 'kubectl'}",
            ],
            env={**os.environ, "KUBECONFIG": str(kubeconfig)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        return None if done.returncode else done.stdout

    def muster(self, kubeconfig=None, **options):
        """The user that Muster is taken for."""
        result = call("kube_wait", kubeconfig=kubeconfig, stage="auth", timeout=30, **options)
        assert not result.get("failed"), result
        return result["stages"][-1]["seen"].removeprefix("known as ")

    def both(self, kubeconfig):
        """The user that kubectl and Muster are both taken for."""
        user = self.kubectl(kubeconfig)
        assert user, "kubectl does not take this kubeconfig"
        assert self.muster(kubeconfig) == user
        return user

    def failure(self, kubeconfig=None, timeout=0, **options):
        """Muster's failure, which must not show the token or advise doing without checks."""
        result = call("kube_wait", kubeconfig=kubeconfig, stage="auth", timeout=timeout, **options)
        assert result.get("failed"), result
        assert self.token not in json.dumps(result)
        assert not any(word in result["fix"] for word in ("validate_certs", "insecure", "skip"))
        return result

    def incurable(self, kubeconfig=None, **options):
        """A failure that is not waited out."""
        result = self.failure(kubeconfig, **options)
        assert "Gave up" not in result["msg"], result
        return result

    def neither(self, kubeconfig):
        """Muster's failure with a kubeconfig that kubectl fails with too."""
        assert self.kubectl(kubeconfig) is None
        return self.incurable(kubeconfig)

    def serving(self, issuer=None, **options):
        options = {"sans": pki.LOOPBACK, "usages": ["server"], **options}
        return self.issue("front", issuer, **options)

    def issue(self, name, issuer=None, **options):
        return pki.certificate(self.directory, name, issuer=issuer or self.cluster.ca, **options)

    def signed_by_openssl(self, subject, *flags, issuer=None):
        """A certificate of a kind that `cryptography` will not make."""
        made = self.issue(subject)
        request = self.file(openssl("req", "-new", "-key", made.key, "-subj", f"/CN={subject}"))
        issuer = issuer or self.cluster.ca
        ca = ["-CA", issuer.cert, "-CAkey", issuer.key, "-set_serial", "7"]
        # Without -x509v1, OpenSSL 3.2 and later make v3 even when there are no extensions.
        if not flags and b"-x509v1" in _request_help():
            openssl("req", "-x509v1", "-in", request, *ca, "-out", made.cert)
        else:
            openssl("x509", "-req", "-in", request, *ca, "-out", made.cert, *flags)
        return pki.load(made.cert, made.key)

    def run(self, port, *argv):
        """Starts a server, and waits until it listens on `port`."""
        server = Process(argv, self.file(""))
        self.callback(server.kill)
        server.start()
        server.wait_until(functools.partial(listening, port), str(argv[0]))
        return server

    def crt(self, certificate, *chain):
        """HAProxy's words for a certificate to show."""
        parts = [certificate.cert, *(link.cert for link in chain), certificate.key]
        return f"crt {self.file(b''.join(part.read_bytes() for part in parts))}"

    def haproxy(self, bind="", *rules, backend=None):
        """The port of an HAProxy that passes requests on to the cluster, or else to `backend`."""
        port = free_port()
        backend = backend or f"127.0.0.1:{self.cluster.ports[0]} ssl ca-file {self.cluster.ca.cert}"
        lines = [
            *("global", "maxconn 50", "nbthread 1"),
            *("listen front", "mode http", "timeout client 1m", "timeout server 1m"),
            *("timeout connect 9s", f"bind 127.0.0.1:{port} {bind}"),
            *(rule.replace("PORT", str(port)) for rule in rules),
            f"server back {backend}\n",
        ]
        lenient = ["env", f"OPENSSL_CONF={self.file(LENIENT_OPENSSL)}"]
        self.run(port, *lenient, programs.haproxy(), "-db", "-f", self.file("\n".join(lines)))
        return port

    def tinyproxy(self, *settings):
        """The port of an HTTP proxy that wants `LOGIN`."""
        port = free_port()
        lines = [f"Port {port}", "Listen 127.0.0.1", f"BasicAuth {LOGIN.replace(':', ' ')}"]
        config = self.file("\n".join([*lines, *settings, ""]))
        self.run(port, programs.debian("tinyproxy"), "-d", "-c", config)
        return port

    def front(self, certificate, *chain, bind=""):
        """The URL of the cluster behind a balancer that shows `certificate`."""
        return f"https://127.0.0.1:{self.haproxy(f'ssl {self.crt(certificate, *chain)} {bind}')}"


@functools.cache
def _request_help():
    done = subprocess.run(["openssl", "req", "-help"], check=False, capture_output=True)
    return done.stdout + done.stderr


@pytest.fixture(name="bench")
def bench_fixture(cluster, tmp_path, monkeypatch):
    with Bench(cluster, tmp_path, monkeypatch) as bench:
        yield bench
