"""A control plane as its clients see it: addresses, credentials, kubectl and the audit log."""

import base64
import json
import subprocess
import uuid
from pathlib import Path
from typing import Any

from lab import pki, programs

Json = dict[str, Any]

ADMIN = "admin"


class Cluster:
    """The control plane whose files are in `directory`, whichever process runs it."""

    def __init__(self, directory: Path) -> None:
        state = json.loads((directory / "cluster.json").read_text())
        self.directory = directory
        self.version: str = state["version"]
        self.ports: list[int] = state["ports"]
        self.tokens: dict[str, str] = state["tokens"]
        self.urls = [f"https://127.0.0.1:{port}" for port in self.ports]
        self.ca = pki.load(*map(Path, state["ca"]))
        self.admin = pki.load(*map(Path, state["admin"]))
        self._admin_files = [self.kubeconfig(server) for server in range(len(self.ports))]

    def config(self, server: int | str = 0, user: str | pki.Certificate = ADMIN) -> Json:
        """A kubeconfig as data. `server` is an index or a URL.

        A user in `tokens` has a token. Any other name gets a client certificate and no rights.
        """
        if isinstance(user, str) and user in self.tokens:
            credentials = {"token": self.tokens[user]}
        else:
            if isinstance(user, str):
                user = self.admin if user == ADMIN else self.ca.issue(user, usages=["client"])
            credentials = {
                "client-certificate-data": _embed(user.cert),
                "client-key-data": _embed(user.key),
            }
        cluster = {
            "server": self.urls[server] if isinstance(server, int) else server,
            "certificate-authority-data": _embed(self.ca.cert),
        }
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": credentials}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        }

    def kubeconfig(self, server: int | str = 0, user: str | pki.Certificate = ADMIN) -> str:
        """The path of a new file that holds `config(server, user)`."""
        path = self.directory / f"kubeconfig-{uuid.uuid4().hex[:8]}"
        path.write_text(json.dumps(self.config(server, user), indent=2))
        return str(path)

    def kubectl(
        self,
        *arguments: str | Path,
        stdin: str | Json | None = None,
        server: int = 0,
        check: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        """Run this release's kubectl as the administrator."""
        done = subprocess.run(
            [
                programs.kubectl(self.version),
                f"--kubeconfig={self._admin_files[server]}",
                f"--cache-dir={self.directory / 'kubectl'}",
                *arguments,
            ],
            input=json.dumps(stdin) if isinstance(stdin, dict) else stdin or "",
            capture_output=True,
            text=True,
            check=False,
        )
        if check and done.returncode:
            raise ChildProcessError(f"kubectl {' '.join(map(str, arguments))}: {done.stderr}")
        return done

    def get(self, kind: str, name: str, namespace: str = "default") -> Json | None:
        """One object with its managed fields, or None if there is none."""
        flags = ["--ignore-not-found", "--output=json", f"--namespace={namespace}"]
        if self.version != "1.20":
            flags.append("--show-managed-fields")
        found: Json | None = json.loads(self.kubectl("get", kind, name, *flags).stdout or "null")
        return found

    def requests(self, namespace: str | None = None) -> list[Json]:
        """The audit events of every user but Kubernetes' own, oldest first.

        Each gains `server`, the index of the API server that answered.
        """
        events = [
            {**json.loads(line), "server": int(log.stem.removeprefix("audit-"))}
            for log in self.directory.glob("audit-*.log")
            # As bytes, since text is also cut at U+0085, which a message may hold.
            for line in log.read_bytes().splitlines(keepends=True)
            if line.endswith(b"\n") and (namespace or "").encode() in line
        ]
        if namespace:
            events = [e for e in events if e.get("objectRef", {}).get("namespace") == namespace]
        return sorted(events, key=lambda event: event["requestReceivedTimestamp"])

    def writes(self, namespace: str | None = None) -> list[Json]:
        """The `requests` that tried to change something: no reads, dry runs or access reviews."""
        return [
            event
            for event in self.requests(namespace)
            if event["verb"] in {"create", "update", "patch", "delete", "deletecollection"}
            and "dryRun=" not in event["requestURI"]
            and not event.get("objectRef", {}).get("resource", "").endswith("reviews")
        ]


def _embed(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()
