"""What `k8s_info` does, and who does it, in Muster's form."""

import re

from lab.process import wait_until
from support import kinds


def names(result):
    return [found["metadata"]["name"] for found in result["resources"]]


def test_reading_waits_in_a_task_of_its_own_and_in_every_namespace(node, apply, hinted, unique):
    def run(module, **options):
        return apply.core(module, kubeconfig=apply.kubeconfig, **{"timeout": 60, **options})

    selector = {"kind": "Pod", "label_selectors": [f"app in ({unique}, {unique}-db)"]}
    wait = hinted("kube_info", **selector, wait=True)["kube_wait"]
    assert run("kube_wait", **wait, timeout=0)["cause"] == "object_not_ready"
    node.run(node.pod("web", app=unique), node.pod("db", app=f"{unique}-db"))
    assert not run("kube_wait", **wait).get("failed")
    assert not run("kube_wait", **hinted("kube_wait", **selector)).get("failed")
    running = run("kube_info", **selector, field_selectors=["status.phase=Running"])
    assert names(running) == ["db", "web"]


def test_a_user_with_rights_in_one_namespace_can_wait_there(apply, cluster, hinted, unique):
    readable = kinds.rule("get list watch", "configmaps serviceaccounts")
    apply(kinds.config_map(), kinds.role("r", readable), kinds.binding("b", "r", unique))
    theirs = {"kind": "ConfigMap", "name": "c", "namespace": apply.namespace, "wait": True}
    wait = hinted("kube_info", **theirs, wait_timeout=30)["kube_wait"]
    result = apply.core("kube_wait", kubeconfig=cluster.kubeconfig(user=unique), **wait)
    assert not result.get("failed"), result["msg"]


def test_a_large_value_comes_back_whole(apply, ask):
    text = "0123456789" * 70_000
    assert apply(kinds.config_map(text=text), wait=True) == ["created"]
    assert ask("kube_info", kind="cm/c")["resources"][0]["data"] == {"text": text}


def test_v1_is_the_core_group_alone(ask):
    refused = ask("kube_info", kind="Deployment", api_version="v1", timeout=0)
    assert refused["cause"] == "api_missing" and "leave api_version out" in refused["fix"]
    assert ask("kube_info", kind="Deployment")["resources"] == []


def test_a_task_asks_whether_a_kind_is_installed(apply, ask, cluster, unique):
    def info(**options):
        return ask("kube_info", allow_missing_kind=True, timeout=3600, **options)

    apply(kinds.secret())
    for unknown in ({"kind": unique}, {"kind": "Foo", "api_version": f"{unique}.org/v1"}):
        result = info(**unknown)
        assert (result["api_found"], result["resources"]) == (False, [])
    assert info(kind="secret", name="none")["api_found"]
    some = info(kind=f"{unique},secret")
    assert (some["api_found"], names(some)) == (False, ["s"])
    assert "allow_missing_kind" in ask("kube_info", kind=unique, timeout=0)["fix"]
    stranger = {"kubeconfig": cluster.kubeconfig(user=unique), "timeout": 0}
    denied = ask("kube_info", kind="secret", allow_missing_kind=True, **stranger)
    assert denied["cause"] == "forbidden"


def test_a_user_with_no_rights_may_ask_about_the_server(ask, cluster, unique):
    def about(subject):
        stranger = cluster.kubeconfig(user=unique)
        return ask("kube_info", kubeconfig=stranger, cluster_info=subject)["cluster_info"]

    assert about("version")["kubernetes"]["gitVersion"].startswith(f"v{cluster.version}.")
    groups = about("api_groups")
    assert {"apps", "autoscaling", kinds.RBAC} < set(groups) and len(groups) == len(set(groups))


def test_renamed_connection_options_connect_and_check_the_server(core, cluster, review):
    def read(**theirs):
        fix = review("kube_info", theirs)["fix"]
        renamed = dict(re.findall(r"(\w+): rename it to `(\w+)`", fix))
        options = {renamed[name]: value for name, value in theirs.items()}
        return core("kube_info", kind="ns/default", timeout=0, **options)

    admin = cluster.admin
    user = {"host": cluster.urls[0], "cert_file": str(admin.cert), "key_file": str(admin.key)}
    assert names(read(**user, verify_ssl=True, ssl_ca_cert=str(cluster.ca.cert))) == ["default"]
    assert read(**user, verify_ssl=True, ssl_ca_cert="/dev/null")["failed"]
    assert names(read(**user, verify_ssl=False)) == ["default"]
    assert read(**user)["cause"].startswith("tls_")
    token = {"host": cluster.urls[0], "api_key": cluster.tokens["alice"], "verify_ssl": False}
    assert 'User "alice" cannot get' in read(**token)["msg"]


def test_impersonation_and_an_access_review(apply, ask, cluster, unique):
    config = cluster.config()
    config["users"][0]["user"] |= {"as": unique, "as-groups": ["readers"]}
    acting = {"kubeconfig": config, "timeout": 0}
    may_list = {"permissions": ["list configmaps"], "stage": "auth", **acting}
    assert ask("kube_wait", **may_list)["cause"] == "forbidden"
    assert unique in ask("kube_info", kind="cm", **acting)["msg"]
    apply(kinds.role("r", kinds.rule("list", "configmaps")), kinds.binding("b", "r", unique))
    wait_until(lambda: not ask("kube_wait", **may_list).get("failed"), "the grant")
    assert "resources" in ask("kube_info", kind="cm", **acting)


def test_a_token_impersonates_from_the_kubeconfig_once_it_may(apply, ask, cluster, review):
    robot = f"system:serviceaccount:{apply.namespace}:robot"
    fix = review("kube_info", {"api_key": "x", "impersonate_user": robot})["fix"]
    assert "move the task's credentials there too" in fix
    config = cluster.config()
    config["users"][0]["user"] = {"token": cluster.tokens["alice"], "as": robot}

    def read():
        return ask("kube_info", kind="cm", kubeconfig=config, timeout=0)

    assert "cannot impersonate" in read()["msg"]
    apply(
        kinds.role("act", kinds.rule("impersonate", "serviceaccounts")),
        kinds.binding("act", "act", "alice"),
        kinds.role("read", kinds.rule("list", "configmaps")),
        kinds.binding("read", "read", robot),
    )
    wait_until(lambda: "resources" in read(), "the grants")


def test_a_task_that_names_no_cluster_impersonates_by_a_variable(apply, review, monkeypatch):
    assert "`K8S_AUTH_IMPERSONATE_USER`" in review("kube_info", {"impersonate_user": "bob"})["fix"]
    monkeypatch.setenv("KUBECONFIG", str(apply.kubeconfig))
    monkeypatch.setenv("K8S_AUTH_IMPERSONATE_USER", "bob")
    assert 'User "bob" cannot list' in apply.core("kube_info", kind="cm", timeout=0)["msg"]
