"""A real HAProxy."""

import contextlib
import uuid

from lab import programs
from lab.process import Process, free_port

DEFAULTS = """
defaults
  retries 0
  timeout connect 30s
  timeout client 60s
  timeout server 60s
"""


@contextlib.contextmanager
def haproxy(directory, config, prefix=()):
    """Runs `config` until the block ends. `prefix` is a command to run HAProxy under."""
    path = directory / f"haproxy-{uuid.uuid4().hex[:6]}.cfg"
    # Listeners are bound in order, so the last one shows that all are.
    last = path.with_suffix(".up")
    path.write_text(f"{DEFAULTS}{config}\nfrontend up\n  bind unix@/proc/self/cwd/{last.name}\n")
    argv = [*prefix, "env", "-C", directory, programs.haproxy(), "-db", "-f", path]
    process = Process(argv, path.with_suffix(".log"))
    process.start()
    try:
        process.wait_until(last.exists, "haproxy")
        yield process
    finally:
        process.kill()


@contextlib.contextmanager
def round_robin(directory, ports):
    """The URL of a TCP balancer with no health checks, over loopback `ports`."""
    port = free_port()
    servers = "".join(f"  server s{n} 127.0.0.1:{back}\n" for n, back in enumerate(ports))
    config = f"listen api\n  bind 127.0.0.1:{port}\n  balance roundrobin\n{servers}"
    with haproxy(directory, config):
        yield f"https://127.0.0.1:{port}"


@contextlib.contextmanager
def rewriting(directory, cluster, rules):
    """The plain URL of `cluster`, as its administrator, through HAProxy's HTTP `rules`."""
    port = free_port()
    config = f"""listen api
  mode http
  bind 127.0.0.1:{port}
  {rules}
  server api 127.0.0.1:{cluster.ports[0]} ssl ca-file {cluster.ca.cert} crt {pem(directory, cluster.admin)}
"""  # noqa: E501
    with haproxy(directory, config):
        yield f"http://127.0.0.1:{port}"


def pem(directory, certificate):
    """A certificate and its key in one file."""
    path = directory / certificate.cert.with_suffix(".pem").name
    path.write_text(certificate.cert.read_text() + certificate.key.read_text())
    return path
