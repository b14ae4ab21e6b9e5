"""Whom a task runs as when it names no cluster: K8S_AUTH_*, a kubeconfig, or a Pod's account."""

import json
import shlex

import pytest

from lab import programs
from lab.core import LIBRARY
from lab.process import free_port
from support.connections import LOGIN, bench_fixture
from support.inventory_steps import Site

__all__ = ["bench_fixture"]

MOUNT = "/run/secrets/kubernetes.io/serviceaccount"


def config_map(namespace=None):
    metadata = {"name": "a", "namespace": namespace}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


@pytest.fixture
def variables(bench, cluster, monkeypatch):
    """Sets K8S_AUTH_* variables, for a user whose ~/.kube/config is the admin's."""
    bench.file(json.dumps(cluster.config()), ".kube/config")
    monkeypatch.setenv("HOME", str(bench.directory))
    monkeypatch.delenv("KUBECONFIG", raising=False)

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"K8S_AUTH_{name}", str(value))

    return set_all


@pytest.fixture
def awx(cluster):
    """What AWX's bearer token credential sets, for alice, who has no rights."""
    values = {"HOST": cluster.urls[0], "API_KEY": cluster.tokens["alice"], "VERIFY_SSL": "True"}
    return {**values, "SSL_CA_CERT": str(cluster.ca.cert)}


def test_a_powerless_users_variables_do_not_write_as_the_admin(
    ansible, bench, cluster, namespace, awx
):
    bench.file(json.dumps(cluster.config()), ".kube/config")
    environment = {f"K8S_AUTH_{name}": value for name, value in awx.items()}
    environment["HOME"] = str(bench.directory)
    line = f"{programs.kubectl()} create configmap a -n {namespace}"
    tasks = [
        {"muster.cluster.kube_apply": {"definition": config_map(namespace), "timeout": 0}},
        {"muster.cluster.kube_create": {"cmd": line, "timeout": 0}},
        {"muster.cluster.kube_info": {"kind": "Secret", "timeout": 0}},
    ]
    run = ansible.play(tasks, environment=environment, ignore_errors=True)
    results = [event["result"] for event in run.events]
    assert [(r["cause"], r["kubeconfig"]) for r in results] == [("forbidden", None)] * 3
    assert all("alice" in result["msg"] for result in results)
    assert cluster.get("configmap", "a", namespace) is None


def test_each_way_of_naming_a_user_is_followed(bench, cluster, variables, monkeypatch):
    server = {"HOST": cluster.urls[0], "CA_CERT": cluster.ca.cert}
    bob = cluster.kubeconfig(user="bob")
    carol = bench.issue("carol", usages=["client"])
    for values, user in [
        ({"API_KEY": ""}, "admin"),
        ({"API_KEY": bench.token}, "alice"),
        ({"SERVER": cluster.urls[0], "TOKEN": bench.token, "VERIFY_SSL": "False"}, "alice"),
        ({**server, "API_KEY": bench.token, "CONTEXT": "unused", "ROLE": "vault's"}, "alice"),
        ({**server, "CERT_FILE": carol.cert, "KEY_FILE": carol.key}, "carol"),
        ({"CLIENT_CERT": carol.cert, "CLIENT_KEY": carol.key, "PERSIST_CONFIG": "1"}, "carol"),
        ({"KUBECONFIG": bob}, "bob"),
        ({**server, "KUBECONFIG": bob}, "bob"),
        ({"KUBECONFIG": bob, "API_KEY": bench.token}, "alice"),
        ({"IMPERSONATE_USER": "dave", "IMPERSONATE_GROUPS": "a,b"}, "dave"),
    ]:
        variables(**values)
        assert bench.muster() == user, values
        for name in values:
            monkeypatch.delenv(f"K8S_AUTH_{name}")


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"HOST": "SERVER", "API_KEY": ""}, "K8S_AUTH_API_KEY"),
        ({"CERT_FILE": "/a.crt"}, "K8S_AUTH_KEY_FILE"),
        ({"KEY_FILE": "/a.key"}, "K8S_AUTH_CERT_FILE"),
        ({"USERNAME": "alice"}, "K8S_AUTH_PASSWORD"),
        ({"PASSWORD": "s3cret"}, "K8S_AUTH_USERNAME"),
        ({"IMPERSONATE_GROUPS": "viewers"}, "K8S_AUTH_IMPERSONATE_USER"),
        ({"APIKEY": "s3cret"}, "K8S_AUTH_APIKEY"),
        ({"API_KEY": "s3cret", "IMPERSONATE_UID": "7"}, "K8S_AUTH_IMPERSONATE_UID"),
        ({"API_KEY": "s3cret"}, "the token from K8S_AUTH_API_KEY"),
        ({"KUBECONFIG": "/not/there"}, "/not/there"),
        ({"CONTEXT": "absent"}, "absent"),
        ({"CERT_FILE": "/a.crt", "KEY_FILE": "/a.key"}, "/a.crt"),
    ],
)
def test_a_partial_or_wrong_set_never_falls_through_to_the_admin(
    bench, cluster, variables, values, named
):
    variables(**{name: value.replace("SERVER", cluster.urls[0]) for name, value in values.items()})
    failure = bench.failure()
    assert named in failure["msg"] + failure["fix"]
    assert "s3cret" not in json.dumps(failure)


def test_a_password_replaces_the_kubeconfigs_user_although_the_server_ignores_it(core, variables):
    variables(USERNAME="alice", PASSWORD="s3cret")
    assert "system:anonymous" in core("kube_info", kind="Secret", timeout=0)["msg"]


def test_a_task_that_names_its_cluster_or_user_reads_no_variable(bench, cluster, variables, awx):
    variables(**awx, IMPERSONATE_USER="dave", MISSPELT="1")
    assert bench.muster(cluster.kubeconfig(user="bob")) == "bob"
    assert bench.muster(token=cluster.tokens["carol"]) == "carol"
    assert bench.muster(server=cluster.urls[0]) == "admin"


def test_the_tasks_other_options_outrank_the_variables(bench, cluster, variables, awx):
    variables(**awx | {"SSL_CA_CERT": "/not/there"})
    assert bench.muster(ca_cert=cluster.ca.cert) == "alice"
    assert "K8S_AUTH_HOST" in bench.incurable(context="lab")["msg"]


def test_the_proxy_variables_are_followed(bench, variables, awx):
    variables(**awx, PROXY=f"http://127.0.0.1:{bench.tinyproxy()}")
    assert "K8S_AUTH_PROXY" in bench.failure()["msg"]
    variables(PROXY_HEADERS_PROXY_BASIC_AUTH=LOGIN)
    assert bench.muster() == "alice"
    variables(PROXY=f"http://127.0.0.1:{free_port()}", NO_PROXY="example.org,127.0.0.0/8")
    assert bench.muster() == "alice"


def test_the_drop_ins_read_no_variable(bench, core, namespace, variables, awx):
    variables(**awx)
    assert core("kube", filename=[bench.file(json.dumps(config_map(namespace)))])["changed"]
    task = {"kind": "configmap", "namespace": namespace, "state": "list", "timeout": 0}
    listed = core("oc_obj", kubeconfig="", **task)
    assert not listed.get("failed"), listed


def test_the_doctor_examines_the_variables_cluster(core, variables, awx):
    variables(**awx | {"API_KEY": "revoked"})
    findings = core("kube_doctor")["findings"]
    assert [f["cause"] for f in findings if f["area"] == "api"] == ["unauthorized"]


def test_an_inventory_keeps_to_its_own_kubeconfig(cluster, tmp_path, awx):
    site = Site(tmp_path, "2.18")
    site.ansible.env |= {f"K8S_AUTH_{name}": value for name, value in awx.items()}
    found = site.load(kubeconfig=str(cluster.kubeconfig()), require_control_plane=False)
    assert "forbidden" not in found.said and "Failed to parse" not in found.said


def test_in_a_pod_its_service_account_is_the_last_resort(host, cluster, namespace):
    cluster.kubectl("create", "serviceaccount", "job", "-n", namespace)
    grant = ["--clusterrole=cluster-admin", f"--serviceaccount={namespace}:job", "-n", namespace]
    cluster.kubectl("create", "rolebinding", "job", *grant)
    pod = host("pod")
    pod.write(f"{MOUNT}/token", cluster.kubectl("create", "token", "job", "-n", namespace).stdout)
    pod.write(f"{MOUNT}/ca.crt", cluster.ca.cert.read_text())
    pod.write(f"{MOUNT}/namespace", namespace)

    def run(task, more="", **options):
        service = f"KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT={cluster.ports[0]}"
        code = "import _core, sys; print(_core.call(*sys.argv[1:]))"
        argv = shlex.join([str(pod.python), "-c", code, task, json.dumps({"args": options})])
        return json.loads(pod.run(f"{service} {more} PYTHONPATH={LIBRARY.parent} {argv}"))

    def user(more="", **options):
        result = run("kube_wait", more, stage="auth", timeout=0, **options)
        return result.get("cause") or result["stages"][-1]["seen"].removeprefix("known as ")

    assert user() == f"system:serviceaccount:{namespace}:job"
    assert run("kube_create", cmd=f"{programs.kubectl()} create configmap a")["changed"]
    assert cluster.get("configmap", "a", namespace)
    assert run("kube_doctor")["server"] == cluster.urls[0]
    assert user(f"K8S_AUTH_API_KEY={cluster.tokens['bob']}") == "bob"
    # What is named and not there yet is waited for, and never replaced by the account.
    assert user("KUBECONFIG=/not/there") == user(context="lab") == "invalid_kubeconfig"
    assert user("KUBERNETES_SERVICE_HOST=") == "invalid_kubeconfig"
    assert run("kube", state="exists", resource="cm", timeout=0)["cause"] == "invalid_kubeconfig"
    pod.write(f"{pod.home}/.kube/config", json.dumps(cluster.config(user="carol")))
    assert user() == "carol"
