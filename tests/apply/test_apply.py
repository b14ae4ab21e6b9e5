"""kube_apply: sources, order, a true `changed`, check mode and diff."""

import concurrent.futures
import functools
import http.server
import json
import threading
import time

import pytest

from lab.controller import Ansible
from support import kinds
from support.applying import Applier


@pytest.mark.parametrize("version", ["1.34", "1.23", "1.20"])
def test_objects_are_created_updated_and_deleted(core, clusters, version):
    apply = Applier(core, clusters(version))
    rest = [kinds.service(type="NodePort"), kinds.deployment(replicas=0)]
    assert apply.thrice(kinds.config_map(a="1"), *rest) == ["created"] * 3
    assert apply.thrice(kinds.config_map(a="2"), *rest) == ["updated", "unchanged", "unchanged"]
    assert apply.get("configmap", "c")["data"] == {"a": "2"}
    assert apply.thrice(kinds.config_map(), *rest, state="absent", wait=True) == ["deleted"] * 3
    assert apply.get("deployment", "d") is None


def test_a_bundle_in_the_worst_order_goes_into_an_empty_cluster(apply, unique):
    group, home = f"{unique}.test", unique
    pod = {
        "serviceAccountName": "a",
        "priorityClassName": unique,
        "containers": [kinds.container()],
    }
    token = kinds.thing("v1", "Secret", "t", type="kubernetes.io/service-account-token")
    token["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "a"}
    bundle = [
        kinds.thing("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", unique),
        kinds.foo(group, size=1),
        kinds.thing("v1", "Pod", "p", spec=pod),
        kinds.thing("v1", "Pod", "plain", spec={"containers": [kinds.container()]}),
        token,
        kinds.thing("scheduling.k8s.io/v1", "PriorityClass", unique, value=1),
        kinds.binding("b", "r"),
        kinds.account(),
        kinds.definition(group, size="integer"),
        kinds.space(home),
    ]
    order = ["Namespace", "CustomResourceDefinition", "ServiceAccount", "RoleBinding"]
    order += ["PriorityClass", "Secret", "Pod", "Pod", "Foo", "ValidatingWebhookConfiguration"]
    apply.namespace = home
    assert apply.thrice(*bundle) == ["created"] * len(bundle)
    written = [event["objectRef"]["resource"] for event in apply.cluster.writes(home)]
    assert list(dict.fromkeys(written))[-4:] == ["rolebindings", "secrets", "pods", "foos"]

    gone = apply.attempt(*bundle[:-1], state="absent", wait=True)
    assert [entry["kind"] for entry in gone["objects"]] == order[:0:-1]
    assert apply.cluster.get("crd", f"foos.{group}") is None
    assert set(apply(*bundle[:-1], state="absent")) == {"unchanged"}


def test_a_pod_is_checked_although_its_account_comes_with_it(apply):
    spec = {"serviceAccountName": "a", "containers": [kinds.container()]}
    broken = kinds.thing("v1", "Pod", "p", spec={**spec, "restartPolicy": "Sometimes"})
    refused = apply.attempt(kinds.account(), broken)
    assert (refused["cause"], refused["objects"]) == ("invalid_manifest", [])
    assert apply.thrice(kinds.account(), {**broken, "spec": spec}) == ["created"] * 2


def test_a_definition_and_its_object_gain_a_field_together(apply, unique):
    group = f"{unique}.test"
    apply(kinds.definition(group, a="string"), kinds.foo(group, a="1"))
    wider = [kinds.definition(group, a="string", b="integer"), kinds.foo(group, a="1", b=2)]
    assert apply.thrice(*wider) == ["updated", "updated"]
    assert apply.get(f"foos.{group}", "f")["spec"] == {"a": "1", "b": 2}


def test_a_definition_whose_names_clash_is_reported(apply, unique):
    group = f"{unique}.test"
    apply(kinds.definition(group))
    result = apply.attempt(kinds.definition(group, plural="others"))
    assert (result["cause"], result["objects"][0]["action"]) == ("invalid_manifest", "created")
    assert "clash" in result["msg"]


def test_created_never_touches_what_exists(apply):
    assert apply.thrice(kinds.secret(password="first"), state="created") == ["created"]
    assert apply.thrice(kinds.secret(password="second"), state="created") == ["unchanged"]
    assert apply.get("secret", "s")["data"] == {"password": "Zmlyc3Q="}


@pytest.mark.parametrize("version", ["1.34", "1.20"])
def test_of_many_writers_at_once_one_reports_the_change(core, clusters, version):
    apply = Applier(core, clusters(version))
    address = "10.233.0.77"  # In the band that is left for fixed addresses.
    steps = [
        (kinds.config_map(a="1"), "created"),
        (kinds.config_map(a="2"), "updated"),
        (kinds.service(clusterIP=address), "created"),
    ]
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        for manifest, action in steps:
            actions = sorted(actions[0] for actions in pool.map(apply, [manifest] * 8))
            assert actions == sorted([action] + ["unchanged"] * 7)
    apply(kinds.service(), state="absent")


def test_status_updates_neither_look_like_a_change_nor_block_one(apply):
    quantities = {"resources": {"limits": {"cpu": 0.5}}}  # Stored as 500m, so a dry run is needed.
    apply(kinds.deployment(replicas=0, pod=quantities))
    stop = threading.Event()

    def churn(count=0):
        while not stop.is_set():
            count += 1
            patch = json.dumps({"status": {"collisionCount": count}})
            apply.kubectl("patch", "deploy/d", "--subresource=status", "--type=merge", "-p", patch)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        churning = pool.submit(churn)
        try:
            for seconds in range(1, 12):
                manifest = kinds.deployment(replicas=0, pod=quantities, minReadySeconds=seconds)
                assert apply(manifest) + apply(manifest) == ["updated", "unchanged"]
        finally:
            stop.set()
        churning.result()


def test_text_that_a_yaml_parser_would_mangle_arrives_whole(apply):
    text = "a/b \x7f \x85 \u2028 \ufeff \U0001f600 \\u0041 {{ 1 + 1 }} syslog.LOG_USER\n"
    assert apply.thrice(kinds.config_map(text=text)) == ["created"]
    assert apply.get("configmap", "c")["data"] == {"text": text}


def test_a_task_that_comes_before_its_namespace_and_kind_waits(apply, unique):
    group = f"{unique}.test"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        early = pool.submit(apply, kinds.foo(group), kinds.config_map(), namespace=unique)
        time.sleep(1)
        apply(kinds.space(unique), kinds.definition(group))
        assert early.result() == ["created", "created"]


def test_check_mode_assumes_that_earlier_tasks_have_run(apply, unique):
    objects = [kinds.foo(f"{unique}.test"), kinds.config_map()]
    result = apply.attempt(*objects, namespace=unique, check_mode=True)
    assert [entry["action"] for entry in result["objects"]] == ["created", "created"]
    assert len(result["warnings"]) == 2


def test_a_diff_has_no_made_up_ports_and_no_bookkeeping(apply):
    apply(kinds.service())
    [diff] = apply.attempt(kinds.service(type="NodePort"), check_mode=True, diff=True)["diff"]
    assert (diff["before"]["spec"]["type"], diff["after"]["spec"]["type"]) == (
        "ClusterIP",
        "NodePort",
    )
    assert "nodePort" not in diff["after"]["spec"]["ports"][0]
    assert set(diff["after"]["metadata"]) == {"name", "namespace"}


def test_a_playbook_shows_which_secret_key_changed_and_no_value(apply, ansible):
    apply.kubectl("apply", "-f-", stdin=kinds.secret(same="same-s3cret", pin="old-s3cret"))
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace}
    task["definition"] = kinds.secret(same="same-s3cret", pin="new-s3cret")
    run = ansible.play([{"muster.cluster.kube_apply": task}], ["m1"], "--diff", "-vvv")
    assert '+        "pin": "<hidden, after>"' in run.output
    for value in ("s3cret", "b2xkLXMzY3JldA", "bmV3LXMzY3JldA", "c2FtZS1zM2NyZXQ"):
        assert value not in run.output


@pytest.mark.parametrize("release", ["2.18", "newest"])
def test_templates_are_rendered_on_the_controller(apply, tmp_path, release):
    ansible = Ansible(tmp_path / "ansible", release)
    (tmp_path / "c.json.j2").write_text(
        json.dumps(kinds.config_map(host="{{ inventory_hostname }}"))
    )
    (tmp_path / "empty.j2").write_text("{% if false %}x{% endif %}\n")
    (tmp_path / "bad.j2").write_text("{{ undefined_thing }}")
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace}
    tasks = [
        {"name": name, "muster.cluster.kube_apply": {**task, "template": template}}
        for name, template in [
            ("good", [str(tmp_path / "c.json.j2"), str(tmp_path / "empty.j2")]),
            ("bad", str(tmp_path / "bad.j2")),
        ]
    ]
    run = ansible.play(tasks, ["m1"], check=False)
    assert apply.get("configmap", "c")["data"] == {"host": "m1"}
    assert "empty.j2" in run.output
    assert run.task("bad")["m1"]["cause"] == "invalid_manifest"
    assert "undefined_thing" in run.task("bad")["m1"]["msg"]


def test_files_directories_and_urls_make_one_task(apply, tmp_path):
    for name in ("file", "directory/inner", "served/remote"):
        path = tmp_path / f"{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(kinds.config_map(path.stem)))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            url = f"http://user:s3cret@127.0.0.1:{server.server_port}"
            src = [tmp_path / "file.yaml", tmp_path / "directory", f"{url}/remote.yaml?key=s3cret"]
            refused = apply.attempt(src=[*src, f"{url}/absent.yaml?key=s3cret"])
            assert (refused["cause"], refused["objects"]) == ("invalid_manifest", [])
            assert "/absent.yaml: the server answered 404" in refused["msg"]
            assert "s3cret" not in json.dumps(refused)
            assert apply(src=src) == ["created"] * 3
        finally:
            server.shutdown()


def test_of_two_manifests_for_one_object_the_later_wins_every_time(apply):
    assert apply.thrice(kinds.config_map(a="1"), kinds.config_map(a="2")) == ["created"]
    assert apply.get("configmap", "c")["data"] == {"a": "2"}
