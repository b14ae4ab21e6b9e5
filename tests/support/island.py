"""A network of the tests' own, because a resolver asks port 53 and no other.

On it are CoreDNS, the session's API server under the name API, and places to be misled to.
"""

import contextlib
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import pki, programs
from lab.process import Process
from support.balancer import haproxy, pem

API = "api.prod.k8s.example.test"
NAME_SERVER, SILENT_NAME_SERVER = "127.0.0.53", "127.0.0.54"
ZONE = f"""$ORIGIN test.
@ 60 SOA ns admin 1 60 60 60 60
{API}. A 127.0.0.1
master1.corp A 127.0.0.1
{API}.twin A 127.0.0.8
*.same A 127.0.0.1
*.void A 127.0.0.7
*.closed A 127.0.0.8
*.ingress A 127.0.0.9
"""
COREFILE = f"""
test {{
  bind {NAME_SERVER}
  file zone
}}
slow.test {{
  bind {NAME_SERVER}
  forward . {SILENT_NAME_SERVER}
}}
"""
# Brings loopback up. A listener whose queue is full drops what comes, as a firewall does.
GROUND = f"""
import fcntl, pathlib, signal, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
silent = socket.socket(type=socket.SOCK_DGRAM)
silent.bind(("{SILENT_NAME_SERVER}", 53))
void = socket.create_server(("127.0.0.7", 6443), backlog=0)
queued = socket.create_connection(void.getsockname())
pathlib.Path(sys.argv[1]).touch()
signal.pause()
"""


class Island:
    def __init__(self, directory, enter):
        self.directory, self.enter = directory, enter

    def configure(self, resolv_conf, hosts="", sources="files dns"):
        """Sets what the commands that are run here find in /etc."""
        if "nameserver" not in resolv_conf:
            resolv_conf = f"nameserver {NAME_SERVER}\n{resolv_conf}"
        files = {"resolv.conf": resolv_conf, "hosts": hosts, "nsswitch.conf": f"hosts: {sources}"}
        for name, text in files.items():
            (self.directory / name).write_text(f"{text}\n")

    def run(self, command):
        mounts = [
            f"mount --bind {name} /etc/{name}" for name in ("resolv.conf", "hosts", "nsswitch.conf")
        ]
        script = "\n".join(["hostname island", *mounts, command])
        argv = [*self.enter, "unshare", "--mount", "--uts", "sh", "-ec", script]
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(self.directory)}
        return subprocess.check_output(argv, cwd=self.directory, env=environment, text=True)


@contextlib.contextmanager
def island(cluster):
    with contextlib.ExitStack() as running:
        # A socket's path is limited to 108 bytes, which a test's directory can exceed.
        directory = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="island")))

        def start(argv, is_up):
            process = Process(argv, directory / "processes.log")
            process.start()
            running.callback(process.kill)
            process.wait_until(lambda: is_up(process), shlex.join(map(str, argv[:8])))
            return process

        up = directory / "up"
        unshare = ["unshare", "--map-root-user", "--net"]
        ground = start([*unshare, sys.executable, "-c", GROUND, up], lambda _: up.exists())
        enter = ["nsenter", f"--target={ground.pid}", "--user", "--net", "--preserve-credentials"]
        (directory / "zone").write_text(ZONE)
        (directory / "Corefile").write_text(COREFILE)
        coredns = [*enter, "env", "-C", directory, programs.tool("coredns")]
        start(coredns, lambda process: "CoreDNS-" in process.log.read_text())

        ours = pem(directory, cluster.ca.issue("api", sans=[API, "master1"]))
        theirs = pem(directory, pki.certificate(directory, "ingress", sans=["*.ingress.test"]))
        bridge = f"unix@{directory}/bridge"
        outside = f"listen out\n  bind {bridge}\n  server api 127.0.0.1:{cluster.ports[0]}\n"
        inside = f"""listen api
  bind 127.0.0.1:6443 ssl crt {ours}
  server api {bridge} ssl ca-file {cluster.ca.cert}
frontend ingress
  mode http
  bind 127.0.0.9:6443 ssl crt {theirs}
  http-request return status 404
"""
        running.enter_context(haproxy(directory, outside))
        running.enter_context(haproxy(directory, inside, enter))
        yield Island(directory, enter)
