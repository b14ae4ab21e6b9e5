"""Fixtures over the launcher in lab/. docs/development.md shows how to use them."""

import contextlib
import functools
import os
import uuid
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from lab import core as built
from lab import programs
from lab.cluster import Cluster
from lab.control_plane import ControlPlane
from lab.controller import Ansible
from lab.host import Host
from support.applying import Applier
from support.nodes import Node


def pytest_addoption(parser):
    parser.addoption("--without-slow", action="store_true", help="leave out what slow.txt lists")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--without-slow"):
        return
    lines = Path(__file__).with_name("slow.txt").read_text().splitlines()
    patterns = [line.replace("[", "[[]") for line in lines if line and not line.startswith("#")]
    slow = {item for item in items if any(fnmatchcase(item.nodeid, it) for it in patterns)}
    config.hook.pytest_deselected(items=list(slow))
    items[:] = [item for item in items if item not in slow]


@pytest.fixture(scope="session", autouse=True)
def no_ambient_cluster():
    """Keeps tests that name no cluster from the one that AWX or a Pod would lead them to."""
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "KUBERNETES_SERVICE_")):
            del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def thrifty_go_programs():
    """kubectl and a starting server spend about a third of their time collecting garbage."""
    os.environ.update(GOGC="400", GOMEMLIMIT="600MiB")


@pytest.fixture(scope="session")
def clusters(tmp_path_factory):
    """`clusters(version)` is the session's control plane of that release. Do not break it."""
    with contextlib.ExitStack() as running:

        @functools.cache
        def of_version(version):
            if attached := os.environ.get("MUSTER_LAB_CLUSTER"):
                cluster = Cluster(Path(attached))
                if cluster.version == version:
                    return cluster
            directory = tmp_path_factory.mktemp("cluster")
            plane = ControlPlane(directory, version=version, controller_manager=True)
            return running.enter_context(plane).start().wait()

        yield of_version


@pytest.fixture(scope="session")
def cluster(clusters):
    """The session's control plane, with a controller-manager."""
    return clusters(programs.KUBERNETES)


@pytest.fixture
def unique():
    """A name that no other test uses, for objects outside namespaces."""
    return f"test-{uuid.uuid4().hex[:10]}"


@pytest.fixture
def namespace(cluster):
    """The name of a new namespace in `cluster`."""
    name = f"test-{uuid.uuid4().hex[:10]}"
    cluster.kubectl("create", "namespace", name)
    yield name
    cluster.kubectl("delete", "namespace", name, "--wait=false", "--ignore-not-found")


@pytest.fixture
def control_plane(tmp_path_factory):
    """`control_plane(**options)` is a ControlPlane to break, not yet started."""
    with contextlib.ExitStack() as running:
        yield lambda **options: running.enter_context(
            ControlPlane(tmp_path_factory.mktemp("plane"), **options)
        )


@pytest.fixture
def host(tmp_path_factory):
    """`host(hostname, **options)` is a running throwaway Host."""
    with contextlib.ExitStack() as running:
        yield lambda hostname, **options: running.enter_context(
            Host(tmp_path_factory.mktemp("host"), hostname, **options)
        ).start()


@pytest.fixture
def ansible(tmp_path):
    """ansible-core 2.18, with the checkout's collection."""
    return Ansible(tmp_path / "ansible")


@pytest.fixture(scope="session")
def core():
    """`core(task, **options)` runs a task of the built library without Ansible."""
    return built.call


@pytest.fixture
def apply(core, cluster):
    return Applier(core, cluster)


@pytest.fixture
def patch(apply):
    return apply.with_module("kube_patch")


@pytest.fixture
def delete(apply):
    return apply.with_module("kube_delete")


@pytest.fixture
def node(apply):
    node = Node(apply)
    yield node
    node.delete()
