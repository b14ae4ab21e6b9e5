import pytest

from support.applying import Applier
from support.nodes import Node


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
