"""A permission holds exactly when the request that it stands for would be allowed."""

import pytest

from support import kinds
from support.applying import Applier


@pytest.fixture(scope="module")
def granted(core, cluster):
    """A user, named as the namespace is, with rights in that namespace alone."""
    apply = Applier(core, cluster)
    bind = {**kinds.rule("bind", "clusterroles", kinds.RBAC), "resourceNames": ["view"]}
    role = kinds.role("r", bind, kinds.rule("get list", "namespaces nodes"))
    apply(role, kinds.binding("b", "r", apply.namespace))
    return apply


@pytest.mark.parametrize(
    ("permission", "holds"),
    [
        ("bind clusterroles/view", True),
        ("bind clusterroles/admin", False),
        ({"verb": "bind", "resource": "clusterroles", "name": "view"}, True),
        ({"verb": "bind", "resource": "clusterroles", "name": "view", "namespace": "HERE"}, True),
        ({"verb": "bind", "resource": "clusterroles/view", "namespace": "default"}, False),
        ({"verb": "bind", "resource": "clusterroles/view", "namespace": "*"}, False),
        ({"verb": "get", "resource": "namespaces", "name": "HERE"}, True),
        ({"verb": "get", "resource": "namespaces", "name": "default"}, False),
        # No RoleBinding lets anyone list Nodes, whatever a review in its namespace says.
        ("list nodes", False),
        ({"verb": "list", "resource": "nodes", "namespace": "HERE"}, False),
    ],
    ids=str,
)
def test_a_right_on_a_cluster_scoped_resource_may_hold_in_one_namespace(granted, permission, holds):
    here = granted.namespace
    if isinstance(permission, dict):
        permission = {key: value.replace("HERE", here) for key, value in permission.items()}
    task = {"kubeconfig": granted.cluster.kubeconfig(user=here), "namespace": here, "stage": "auth"}
    result = granted.core("kube_wait", **task, permissions=[permission], timeout=30 * holds)
    assert result.get("cause") == (None if holds else "forbidden"), result
