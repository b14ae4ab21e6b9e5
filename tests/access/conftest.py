"""A cluster that nodes could join, for tests that may rewrite its tokens and cluster-info."""

import base64

import pytest
import yaml

from lab import pki
from lab.control_plane import ControlPlane
from support.heartbeats import Api
from support.kubeconfigs import ACCOUNTS

CLUSTER_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info"


class Joinable(ControlPlane):
    def publish(self, server, *cas):
        """Writes cluster-info as kubeadm does. Any signatures stay."""
        bundle = b"".join(ca.cert.read_bytes() for ca in cas or [self.ca])
        entry = {"server": server, "certificate-authority-data": base64.b64encode(bundle).decode()}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "", "cluster": entry}],
        }
        info = {
            "metadata": {"name": "cluster-info"},
            "data": {"kubeconfig": yaml.safe_dump(config)},
        }
        if not Api(self)("PATCH", CLUSTER_INFO, info):
            Api(self)("POST", CLUSTER_INFO.rpartition("/")[0], info)

    def info(self):
        return Api(self)("GET", CLUSTER_INFO)["data"]


@pytest.fixture(scope="session")
def joinable(tmp_path_factory):
    directory = tmp_path_factory.mktemp("joinable")
    ca = pki.authority(directory / "pki")
    serving = ca.issue("kube-apiserver", sans=["127.0.0.1", "api.example.org"], usages=["server"])
    flags = ["--enable-bootstrap-token-auth", "--service-account-max-token-expiration=48h"]
    with Joinable(directory, ca=ca, serving=serving, controller_manager=True, flags=flags) as plane:
        plane.controller_manager.argv.append("--controllers=bootstrapsigner,serviceaccount")
        yield plane.start().wait()


@pytest.fixture
def plane(joinable):
    """`joinable`, with no token and no cluster-info."""
    for path in (CLUSTER_INFO, "/api/v1/namespaces/kube-system/secrets"):
        Api(joinable)("DELETE", path)
    return joinable


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "config"


@pytest.fixture
def write(core, plane, dest):
    defaults = {"kubeconfig": plane.config(), "dest": dest, "timeout": 30}
    return lambda **options: core("kube_config", **defaults | options)


@pytest.fixture
def account(plane, unique):
    Api(plane)("POST", ACCOUNTS, {"metadata": {"name": unique}})
    return unique
