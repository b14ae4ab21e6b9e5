"""One guest and one cluster for the whole story. `make test-node` gives them their network."""

import pytest

from lab.guest.cluster import KubeadmCluster
from lab.guest.machine import Guest
from support.real_node import Worker


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with Guest(tmp_path_factory.mktemp("guest")) as guest:
        yield guest.start().wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with KubeadmCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster.initialise()


@pytest.fixture
def worker(ansible, guest, cluster):
    """The guest, under the name that cloud-init has for it."""
    return Worker(ansible, guest, cluster, "vm_10_205_debian")
