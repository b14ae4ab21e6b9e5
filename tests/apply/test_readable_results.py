"""What a person sees of a result."""

import json

from support import kinds

COREFILE = ".:53 {\n    errors\n    cache 30\n    loop\n}\n"


def test_a_changed_line_is_printed_as_one_under_a_summary(ansible, apply):
    others = [kinds.config_map(f"c{n}") for n in range(2)]
    apply(kinds.config_map("dns", Corefile=COREFILE), *others)
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace}
    task["definition"] = [kinds.config_map("dns", Corefile=COREFILE.replace("30", "60")), *others]
    run = ansible.module("muster.cluster.kube_apply", task, ["localhost"], "--diff")
    assert run.result["msg"] == f"1 updated (ConfigMap {apply.namespace}/dns), 2 unchanged"
    marked = [line.split() for line in run.output.splitlines() if line[:2] in ("- ", "+ ")]
    assert marked == [["-", '"', "cache", '30",'], ["+", '"', "cache", '60",']]


def test_the_diff_of_a_new_bundle_is_short_and_names_every_object(apply):
    objects = [kinds.config_map(f"c{n}", text="line\n" * 300) for n in range(100)]
    *shown, rest = apply.attempt(*objects, check_mode=True, diff=True)["diff"]
    assert len(json.dumps(shown, indent=1).splitlines()) < 1200
    assert rest["prepared"].count("\n+ ConfigMap") == len(objects) - len(shown)


def test_objects_with_the_same_warning_share_a_line(apply, patch):
    objects = [kinds.config_map(f"c{n:02}") for n in range(12)]
    for it in objects:
        it["metadata"] |= {"labels": {"in": "yes"}, "finalizers": ["a.test/a", "a.test/b"]}
    apply(*objects)
    removal = [{"op": "remove", "path": "/metadata/finalizers/0"}]
    [warning] = patch.attempt(kind="cm", label_selectors=["in=yes"], patch=removal)["warnings"]
    named = ", ".join(f"ConfigMap {apply.namespace}/c{n:02}" for n in range(10))
    assert warning.startswith(f"{named} and 2 more: the patch goes by position")


def test_a_missing_namespace_is_told_of_the_users_object_and_not_of_the_sets_record(apply, unique):
    result = apply.attempt(kinds.config_map("own"), namespace=unique, prune="set", timeout=0)
    assert f"ConfigMap {unique}/own: The namespace {unique} does not exist." in result["msg"]


def test_missing_rights_on_a_bundle_are_told_briefly(apply, unique):
    makers = (kinds.config_map, kinds.deployment)
    objects = [make(f"o{n}", f"space-{n % 6}") for n in range(30) for make in makers]
    result = apply.attempt(*objects, kubeconfig=apply.cluster.kubeconfig(user=unique))
    assert len(result["msg"] + result["fix"]) < 2000
    assert all(words in result["msg"] for words in ("60 problems", "The same holds for"))
    assert "`rbac`" in result["fix"]
    assert max(len(json.dumps(problem)) for problem in result["problems"]) < 400


def test_a_failure_that_is_only_printed_is_short_and_any_other_is_whole(ansible, apply, unique):
    options = {"kubeconfig": apply.cluster.kubeconfig(user=unique), "namespace": apply.namespace}
    options["definition"] = [kinds.config_map(f"c{n}") for n in range(40)]
    task = {"muster.cluster.kube_apply": options | {"timeout": 0}}
    tasks = [task | {"ignore_errors": True}, task | {"ignore_errors": True, "register": "result"}]
    run = ansible.play(
        [*tasks, {"block": [task], "rescue": [{"meta": "noop"}]}],
        env={"ANSIBLE_CALLBACK_PLUGINS": "/nonexistent"},
    )
    printed = [line.partition("=> ")[2] for line in run.output.splitlines() if "fatal:" in line]
    assert [len(json.loads(line)["problems"]) for line in printed] == [2, 40, 40]
    assert len(printed[0]) < 4000 and "38 more in `problems`" in printed[0]
    assert len(ansible.play(tasks[:1]).result["problems"]) == 40


def test_the_live_objects_are_returned_without_a_secrets_values(apply):
    apply.kubectl("apply", "-f-", stdin=kinds.secret(a="hunter2"))
    objects = [kinds.secret(a="hunter2"), kinds.service()]
    for _ in range(2):
        secret, service = apply.attempt(*objects, return_resources=True)["resources"]
        assert service["spec"] == apply.get("svc", "svc")["spec"]
        assert "hunter2" not in json.dumps(secret) and "data" not in secret
    assert "resources" not in apply.attempt(*objects)
