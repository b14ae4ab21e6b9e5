"""The warning for a task that undoes an earlier task of the same run."""

import pytest

from support import kinds
from support.gateways import LOSE_THE_ANSWER, haproxy_gateway

UNDONE = 'undoes the task "first" of this run, by removing .data.a.'


@pytest.fixture
def task(apply):
    def task(name, definition, **options):
        usual = {"kubeconfig": str(apply.kubeconfig), "namespace": apply.namespace}
        options = {**usual, **options, "definition": definition}
        return {"name": name, "muster.cluster.kube_apply": options}

    return task


def secret(key):
    return kinds.secret(both="s3cret", **{key: "s3cret"})


def warnings(run):
    return " ".join(run.output.split()).split("[WARNING]: ")[1:]


def test_it_is_given_in_check_mode_and_for_real(task, ansible):
    apart = task("apart", secret("c"), field_manager="apart")
    tasks = [task("first", secret("a")), apart, task("second", secret("b"))]
    # In check mode the object is missing at first, and at last already as the second task says.
    for flags in (["--check"], [], ["--check"]):
        run = ansible.play(tasks, ["one", "other"], *flags)
        [warning] = warnings(run)
        assert UNDONE in warning
        assert "s3cret" not in run.output
        assert "muster_outlines" not in run.result


@pytest.mark.parametrize("flags", [[], ["--check"]])
def test_it_names_no_field_that_stays(task, apply, ansible, flags):
    first = kinds.secret(namespace=apply.namespace, both="1", a="1") | {"type": "Opaque"}
    run = ansible.play([task("first", first), task("second", secret("b"))], ["one"], *flags)
    assert UNDONE + " If" in warnings(run)[0]


def test_a_trial_in_check_mode_does_not_use_it_up(task, ansible):
    trial = task("trial", secret("b")) | {"check_mode": True}
    run = ansible.play([task("first", secret("a")), trial, task("last", secret("b"))], ["one"])
    assert UNDONE in run.task("last")["one"]["warnings"][0]


def test_it_survives_a_lost_answer(task, cluster, ansible, tmp_path):
    rule = f"{LOSE_THE_ANSWER} if {{ method PATCH }} !{{ query -m sub dryRun }}"
    with haproxy_gateway(tmp_path, cluster, rule) as gateway:
        via = {"kubeconfig": str(gateway.kubeconfig)}
        tasks = [task("first", secret("a"), **via), task("second", secret("b"), **via)]
        assert UNDONE in warnings(ansible.play(tasks, ["one"]))[0]


def test_it_is_given_by_a_task_that_fails_after_its_write(task, ansible):
    second = task("second", [secret("b"), kinds.deployment()], wait=True, timeout=0)
    run = ansible.play([task("first", secret("a")), second], ["one"], check=False)
    assert run.result["cause"] == "object_not_ready" and "muster_outlines" not in run.result
    assert UNDONE in warnings(run)[0]
