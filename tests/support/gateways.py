"""HAProxy and nginx as gateways that end TLS in front of a control plane, and log each request."""

import contextlib
import http.client
import uuid
from dataclasses import dataclass
from pathlib import Path

from lab import programs
from lab.process import Process, free_port, listening, wait_until
from support.balancer import haproxy, pem

# An HAProxy action: the server carries the request out, and the client gets a 502.
LOSE_THE_ANSWER = "http-request set-var(txn.lost) int(1)"


@dataclass
class Gateway:
    port: int
    kubeconfig: str
    log: Path
    mark_port: int

    def requests(self):
        """The status, method and path with query of each request so far."""
        self._catch_up()
        lines = [line.split() for line in self.log.read_text().splitlines()]
        requests = [line[1:] for line in lines if line[:1] == ["request"]]
        return [(502 if lost == "1" else int(code), *asked) for code, *asked, lost in requests]

    def _catch_up(self):
        """A gateway answers first and logs then, in one thread: so it is made to log a mark."""
        mark = uuid.uuid4().hex
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.mark_port)) as asked:
            asked.request("GET", f"/{mark}")
            asked.getresponse()
        wait_until(lambda: mark in self.log.read_text(), "the gateway's log", interval=0.01)


def every(nth, among="TRUE"):
    """HAProxy rules after which `if picked` holds for the first request and each `nth` from it."""
    return f"""
  http-request set-var(txn.place) var(proc.count,0),mod({nth}) if {among}
  http-request set-var(proc.count) var(proc.count,0),add(1) if {among}
  acl picked var(txn.place) -m int eq 0
"""


def _serving(directory, cluster):
    name = f"gateway-{uuid.uuid4().hex[:6]}"
    return pem(directory, cluster.ca.issue(name, sans=["127.0.0.1"], usages=["server"]))


@contextlib.contextmanager
def haproxy_gateway(directory, cluster, rules="", protocol="h2"):
    """Passes on, as the administrator, the requests that HAProxy's `rules` let through."""
    port, mark_port = free_port(), free_port()
    back = f"127.0.0.1:{cluster.ports[0]} ssl ca-file {cluster.ca.cert} alpn http/1.1"
    config = f"""global
  nbthread 1
listen api
  mode http
  bind 127.0.0.1:{port} ssl crt {_serving(directory, cluster)} alpn {protocol}
  log stdout format raw local0
  log-format "request %ST %HM %HPO%HQ %[var(txn.lost)]"
  option logasap
  option dontlognull
  http-reuse always
  {rules}
  http-response deny deny_status 502 if {{ var(txn.lost) -m found }}
  server api {back} crt {pem(directory, cluster.admin)}
frontend mark
  mode http
  bind 127.0.0.1:{mark_port}
  log stdout format raw local0
  log-format "mark %HP"
  http-request return status 204
"""
    with haproxy(directory, config) as process:
        kubeconfig = cluster.kubeconfig(server=f"https://127.0.0.1:{port}")
        yield Gateway(port, kubeconfig, process.log, mark_port)


@contextlib.contextmanager
def nginx_gateway(directory, cluster, settings="", protocol="h2"):
    """Passes on every request as the administrator. But for `settings`, its limits are stock."""
    port, mark_port, serving = free_port(), free_port(), _serving(directory, cluster)
    home = directory / f"nginx-{port}"
    home.mkdir()
    spools = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (home / "nginx.conf").write_text(f"""
daemon off;
master_process off;
pid {home}/pid;
events {{}}
http {{
  {" ".join(f"{spool}_temp_path {home}/{spool};" for spool in spools)}
  log_format requests "request $status $request_method $request_uri -";
  access_log {home}/access.log requests;
  log_format marks "mark $request_uri";
  upstream api {{ server 127.0.0.1:{cluster.ports[0]}; keepalive 32; }}
  server {{
    listen 127.0.0.1:{port} ssl {"http2" if protocol == "h2" else ""};
    ssl_certificate {serving};
    ssl_certificate_key {serving};
    {settings}
    location / {{
      proxy_pass https://api;
      proxy_http_version 1.1;
      proxy_set_header Connection "";
      proxy_buffering off;
      proxy_ssl_certificate {cluster.admin.cert};
      proxy_ssl_certificate_key {cluster.admin.key};
    }}
  }}
  server {{
    listen 127.0.0.1:{mark_port};
    access_log {home}/access.log marks;
    return 204;
  }}
}}
""")
    argv = [programs.debian("nginx"), "-e", "stderr", "-c", home / "nginx.conf"]
    process = Process(argv, home / "error.log")
    process.start()
    try:
        process.wait_until(lambda: listening(port) and listening(mark_port), "nginx")
        kubeconfig = cluster.kubeconfig(server=f"https://127.0.0.1:{port}")
        yield Gateway(port, kubeconfig, home / "access.log", mark_port)
    finally:
        process.kill()
