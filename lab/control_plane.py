"""A real control plane on loopback: etcd, API servers and a controller-manager."""

import json
import secrets
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

from lab import pki, programs
from lab.cluster import ADMIN, Cluster
from lab.etcd import Etcd
from lab.probe import answers
from lab.process import Process, free_port

TOKEN_USERS = ("alice", "bob", "carol")
CONTROLLER_MANAGER = "lab-controller-manager"
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [
        {"level": "None", "users": ["system:apiserver", CONTROLLER_MANAGER]},
        {"level": "Metadata"},
    ],
}


class ControlPlane(Cluster):
    """Nothing runs until `start`. `etcd.members`, `servers` and `controller_manager` are processes.

    `users` get tokens and no rights. `flags` go to each API server, and override the lab's own.
    """

    def __init__(
        self,
        directory: Path,
        *,
        version: str = programs.KUBERNETES,
        servers: int = 1,
        controller_manager: bool = False,
        users: Sequence[str] = TOKEN_USERS,
        flags: Sequence[str] = (),
        ca: pki.Certificate | None = None,
        serving: pki.Certificate | None = None,
        etcd: Etcd | None = None,
    ) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        ca = ca or pki.authority(directory / "pki")
        admin = ca.issue(ADMIN, groups=["system:masters"], usages=["client"])
        state = {
            "version": version,
            "ports": [free_port() for _ in range(servers)],
            "tokens": {user: secrets.token_hex(16) for user in users},
            "ca": [str(ca.cert), str(ca.key)],
            "admin": [str(admin.cert), str(admin.key)],
        }
        (directory / "cluster.json").write_text(json.dumps(state))
        super().__init__(directory)
        tokens = "".join(f"{token},{user},{user}\n" for user, token in self.tokens.items())
        (directory / "tokens.csv").write_text(tokens)
        (directory / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))

        self.etcd = etcd or Etcd(directory / "etcd")
        self.serving = serving or ca.issue("kube-apiserver", sans=pki.LOOPBACK, usages=["server"])
        self._account_key = ca.issue("service-accounts", traditional_key=True).key
        self.servers = [self._api_server(index, flags) for index in range(servers)]
        self.controller_manager = self._controller_manager()
        self._with_controllers = controller_manager

    def start(self) -> Self:
        """Start every member that is down, and return at once."""
        self.etcd.start()
        for server in self.servers:
            server.start()
        if self._with_controllers:
            self.controller_manager.start()
        return self

    def ready(self, server: int = 0) -> bool:
        """Whether one API server says that it is ready."""
        return answers(self.ports[server], "/readyz", pki.probe_context(self.admin))

    def wait(self) -> Self:
        """Wait for every API server, and for the controller-manager if it runs."""
        for index, server in enumerate(self.servers):
            server.wait_until(partial(self.ready, index), "kube-apiserver")
        default = partial(answers, self.ports[0], tls=pki.probe_context(self.admin))
        namespace = "/api/v1/namespaces/default"
        self.servers[0].wait_until(partial(default, namespace), "the default namespace")
        if self.controller_manager.running:
            account = partial(default, f"{namespace}/serviceaccounts/default")
            self.controller_manager.wait_until(account, "the default service account")
        return self

    def close(self) -> None:
        """Kill every member."""
        for process in (self.controller_manager, *self.servers):
            process.kill()
        self.etcd.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _api_server(self, index: int, flags: Sequence[str]) -> Process:
        argv = [
            str(programs.kubernetes("kube-apiserver", self.version)),
            f"--etcd-servers={','.join(self.etcd.endpoints)}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            # The reconciler refuses to publish a loopback address.
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.ports[index]}",
            f"--tls-cert-file={self.serving.cert}",
            f"--tls-private-key-file={self.serving.key}",
            f"--client-ca-file={self.ca.cert}",
            f"--token-auth-file={self.directory / 'tokens.csv'}",
            "--authorization-mode=Node,RBAC",
            "--allow-privileged",
            "--service-cluster-ip-range=10.233.0.0/18",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._account_key}",
            f"--service-account-signing-key-file={self._account_key}",
            f"--audit-policy-file={self.directory / 'audit-policy.json'}",
            f"--audit-log-path={self.directory / f'audit-{index}.log'}",
            "--audit-log-maxsize=10000",
        ]
        if self.etcd.ca and self.etcd.client:
            argv += [
                f"--etcd-cafile={self.etcd.ca.cert}",
                f"--etcd-certfile={self.etcd.client.cert}",
                f"--etcd-keyfile={self.etcd.client.key}",
            ]
        return Process([*argv, *flags], self.directory / f"kube-apiserver-{index}.log")

    def _controller_manager(self) -> Process:
        identity = self.ca.issue(CONTROLLER_MANAGER, groups=["system:masters"], usages=["client"])
        kubeconfig = f"--kubeconfig={self.kubeconfig(user=identity)}"
        # It gives up on an API server after ten seconds, and no kubelet is here to restart it.
        ready = shlex.join(
            [str(programs.kubectl(self.version)), kubeconfig, "get", "--raw=/readyz"]
        )
        argv = [
            *("sh", "-c", f'until {ready}; do sleep 0.5; done; exec "$0" "$@"'),
            str(programs.kubernetes("kube-controller-manager", self.version)),
            kubeconfig,
            f"--root-ca-file={self.ca.cert}",
            f"--service-account-private-key-file={self._account_key}",
            f"--flex-volume-plugin-dir={self.directory / 'volume-plugins'}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=200",
        ]
        if self.version in {"1.20", "1.23"}:
            argv.append("--port=0")
        return Process(argv, self.directory / "kube-controller-manager.log")
