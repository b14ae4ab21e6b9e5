"""Kubeconfigs for kube_config to merge into, and what kubectl makes of them."""

import base64
import json
import subprocess

import yaml

from lab import CHECKOUT, programs

OTHERS = (CHECKOUT / "tests/cases/kubeconfig-of-others.yaml").read_text()
ACCOUNTS = "/api/v1/namespaces/default/serviceaccounts"
ENTRIES = ("cluster", "user")
PUBLIC = "https://api.example.org:6443"


def kubectl(path, *arguments):
    argv = [programs.kubectl(), f"--kubeconfig={path}", *arguments, "-ojson"]
    done = subprocess.run(argv, capture_output=True, text=True, check=False, cwd="/")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def whoami(path, *flags):
    return kubectl(path, "auth", "whoami", *flags)["status"]["userInfo"]["username"]


def read(path):
    return yaml.safe_load(path.read_bytes())


def last(path, kind):
    return read(path)[f"{kind}s"][-1][kind]


def meanings(path):
    """Each context's cluster and user, as kubectl reads them."""
    config = kubectl(path, "config", "view", "--raw")
    entries = {(kind, it["name"]): it[kind] for kind in ENTRIES for it in config[f"{kind}s"]}
    return {
        it["name"]: [entries[kind, it["context"][kind]] for kind in ENTRIES]
        for it in config["contexts"]
    }


def embedded(path):
    return base64.b64encode(path.read_bytes()).decode()


def client(certificate):
    data = {"client-certificate-data": certificate.cert, "client-key-data": certificate.key}
    return {field: embedded(path) for field, path in data.items()}


def forged(token, part, change):
    """`token` with other claims, as time or another key would have left it."""
    parts = token.split(".")
    claims = json.loads(base64.urlsafe_b64decode(parts[part] + "=="))
    text = json.dumps(claims | change(claims)).encode()
    parts[part] = base64.urlsafe_b64encode(text).decode().rstrip("=")
    return ".".join(parts)
