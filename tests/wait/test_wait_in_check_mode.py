"""In check mode the tasks before a wait have changed nothing, so it warns and does not wait."""

import pytest

from lab.process import free_port

# A wait for this long would run into pytest's own limit.
LONG = {"timeout": 3600, "check_mode": True}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"objects": [{"kind": "deploy", "name": "web"}]}, "Deployment default/web: it does not"),
        ({"objects": [{"kind": "Pod", "label_selectors": ["a=b"]}]}, "0 match a=b"),
        ({"objects": [{"kind": "ns", "name": "default", "state": "absent"}]}, "it exists"),
        ({"objects": [{"kind": "Widget", "name": "w"}]}, "does not serve Widget"),
        ({"apis": ["ex.test/v1"]}, "does not serve ex.test/v1"),
        ({"service_accounts": ["builder"]}, "default/builder does not exist"),
        ({"namespace": "later", "stage": "namespace"}, "later does not exist"),
    ],
)
def test_what_an_earlier_task_would_bring_is_assumed(core, cluster, options, words):
    result = core("kube_wait", kubeconfig=cluster.kubeconfig(), **options, **LONG)
    assert not result.get("failed")
    [warning] = result["warnings"]
    assert words in warning and "Check mode assumes" in warning


def test_a_server_that_is_down_is_not_assumed_to_be_up(core, cluster):
    dead = cluster.kubeconfig(f"https://127.0.0.1:{free_port()}")
    assert core("kube_wait", kubeconfig=dead, check_mode=True, timeout=0)["cause"] == "tcp_refused"
