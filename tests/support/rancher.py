"""A real etcd 3.5 and the files around it, as k3s and RKE2 set them up."""

import json
import shutil
from functools import partial

from lab import pki
from lab.etcd import etcd_3_5
from lab.probe import answers
from lab.process import Process, free_port
from support import installed, kubelets


class RancherEtcd:
    """Its client port serves only gRPC, and its peers have a CA of their own."""

    def __init__(self, directory, members=1, **settings):
        self.tls = directory / "tls"
        self.tls.mkdir()
        server_ca = pki.authority(directory, "etcd-server-ca@1")
        peer_ca = pki.authority(directory, "etcd-peer-ca@1")
        for name, certificate in {
            "server-ca": server_ca,
            "peer-ca": peer_ca,
            "server-client": server_ca.issue("etcd-server", sans=pki.LOOPBACK),
            "peer-server-client": peer_ca.issue("etcd-peer", sans=pki.LOOPBACK),
            "client": server_ca.issue("etcd-client", usages=["client"]),
        }.items():
            shutil.copy(certificate.cert, self.tls / f"{name}.crt")
            shutil.copy(certificate.key, self.tls / f"{name}.key")
        clients, peers, https = ([secure_url() for _ in range(members)] for _ in range(3))
        self.endpoints = clients
        self.metrics_ports = [free_port() for _ in range(members)]
        self.configs, self.members = [], []
        for n in range(members):
            config = {
                "name": f"m{n}",
                "data-dir": str(directory / f"m{n}"),
                "initial-cluster": ",".join(f"m{at}={url}" for at, url in enumerate(peers)),
                "initial-advertise-peer-urls": peers[n],
                "listen-peer-urls": peers[n],
                "advertise-client-urls": clients[n],
                "listen-client-urls": clients[n],
                "listen-client-http-urls": https[n],
                "listen-metrics-urls": f"http://127.0.0.1:{self.metrics_ports[n]}",
                "client-transport-security": self.trust("server-client", "server-ca"),
                "peer-transport-security": self.trust("peer-server-client", "peer-ca"),
                "unsafe-no-fsync": True,
                **settings,
            }
            (path := directory / f"m{n}.config").write_text(json.dumps(config))
            self.configs.append(path)
            argv = [etcd_3_5(), f"--config-file={path}"]
            self.members.append(Process(argv, path.with_suffix(".log")))

    def trust(self, own, ca):
        files = {"cert-file": f"{own}.crt", "key-file": f"{own}.key"}
        files["trusted-ca-file"] = f"{ca}.crt"
        return {"client-cert-auth": True} | {k: str(self.tls / v) for k, v in files.items()}

    def option(self, members=None):
        """The modules' option `etcd`, for the first `members`."""
        files = {"ca_cert": "server-ca.crt", "client_cert": "client.crt"}
        files["client_key"] = "client.key"
        paths = {key: str(self.tls / name) for key, name in files.items()}
        return {"endpoints": self.endpoints[:members], **paths}

    def __enter__(self):
        for member in self.members:
            member.start()
        for member, port in zip(self.members, self.metrics_ports, strict=True):
            member.wait_until(partial(answers, port, "/health", None), "etcd")
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.kill()


def secure_url():
    return f"https://127.0.0.1:{free_port()}"


def agent(host, cluster, program, node):
    directory = f"/var/lib/rancher/{program}/agent"
    installed.pair(host, f"{directory}/client-kubelet", kubelets.credential(cluster, node))
    for name in ("client-ca", "server-ca"):
        host.write(f"{directory}/{name}.crt", cluster.ca.cert.read_text())
    config = cluster.config()
    own = f"{directory}/client-kubelet"
    config["users"][0]["user"] = {"client-certificate": f"{own}.crt", "client-key": f"{own}.key"}
    host.write(f"{directory}/kubelet.kubeconfig", json.dumps(config))


def server(host, cluster, etcd, program, node):
    """k3s runs etcd in its own process. RKE2 has a static pod that names the same file."""
    agent(host, cluster, program, node)
    directory = f"/var/lib/rancher/{program}/server"
    shutil.copytree(etcd.tls, host.path(f"{directory}/tls/etcd"))
    installed.pair(host, f"{directory}/tls/client-ca", cluster.ca)
    installed.pair(host, f"{directory}/tls/client-admin", cluster.admin)
    config = etcd.configs[0].read_text().replace(str(etcd.tls), f"{directory}/tls/etcd")
    host.write(f"{directory}/db/etcd/config", config)
    host.write(f"/etc/rancher/{program}/{program}.yaml", json.dumps(cluster.config()))
    if program == "rke2":
        static_pod(host, "etcd", {"config-file": f"{directory}/db/etcd/config"})


def static_pod(host, program, flags):
    installed.static_pod(host, program, flags, "/var/lib/rancher/rke2/agent/pod-manifests")
