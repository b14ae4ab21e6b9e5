"""A Job that deletes itself when it ends. There is no kubelet, so the tests end its pod."""

import json

import pytest

from lab.process import wait_until
from support import kinds
from support.gateways import LOSE_THE_ANSWER, every, haproxy_gateway
from support.slices import Slices

POD = {"containers": [kinds.container()], "restartPolicy": "Never"}
SPEC = {"ttlSecondsAfterFinished": 0, "backoffLimit": 0, "template": {"spec": POD}}
JOB = kinds.thing("batch/v1", "Job", "setup", spec=SPEC)


@pytest.fixture
def start(cluster, namespace):
    usual = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace, "timeout": 60}
    return lambda task, **args: Slices(task, **usual | args)


@pytest.fixture
def kubectl(cluster, namespace):
    return lambda *words, **options: cluster.kubectl("-n", namespace, *words, **options).stdout


@pytest.fixture
def end_job(kubectl):
    def end(phase):
        wait_until(lambda: kubectl("get", "pods", "-oname", "-ljob-name=setup"), "the pod")
        pod = kubectl("get", "pods", "-oname", "-ljob-name=setup").strip()
        status = json.dumps({"status": {"phase": phase}})
        kubectl("patch", pod, "--subresource=status", "--type=merge", "-p", status)
        wait_until(lambda: not kubectl("get", "jobs", "-oname"), "the Job to go")

    return end


def test_a_job_that_went_during_a_pause_has_completed_and_stays_so(start, kubectl, end_job):
    task = start("kube_apply", definition=[JOB, kinds.deployment()], wait=True)
    task.pause(locked=True)
    end_job("Succeeded")
    for _ in range(2):
        assert [entry["name"] for entry in task.pause()["waiting_for"]] == ["d"]
    kubectl("scale", "deployment/d", "--replicas=0")
    assert not task.finish().get("failed")


def test_a_job_that_went_during_a_pause_has_failed(start, end_job):
    task = start("kube_apply", definition=JOB, wait=True)
    task.pause(locked=True)
    end_job("Failed")
    result = task.finish()
    assert result["cause"] == "object_not_ready"
    assert "BackoffLimitExceeded" in result["msg"]


def test_a_job_that_was_deleted_unfinished_has_not_completed(start, kubectl):
    task = start("kube_apply", definition=JOB, wait=True)
    task.pause(locked=True)
    kubectl("delete", "job", "setup")
    assert task.pause()["waiting_for"][0]["reason"] == "it does not exist"


@pytest.mark.parametrize("which", [{"name": "setup"}, {"label_selectors": ["job-name=setup"]}])
def test_kube_wait_remembers_a_job_that_it_has_seen(start, kubectl, end_job, which):
    kubectl("create", "-f-", stdin=JOB)
    task = start("kube_wait", objects=[{"kind": "Job", **which}], service_accounts=[])
    assert task.pause()["cause"] == "object_not_ready"
    end_job("Succeeded")
    assert not task.finish().get("failed")


@pytest.mark.parametrize(("phase", "cause"), [("Succeeded", None), ("Failed", "object_not_ready")])
def test_a_later_host_does_not_run_the_job_again(start, kubectl, end_job, phase, cause):
    first = start("kube_apply", definition=JOB)
    assert first.finish(locked=True)["changed"]
    end_job(phase)
    later = start("kube_apply", definition=JOB, wait=True)
    result = later.finish(read_only=True, peers=[first.reply["note"]])
    assert (result["changed"], result.get("cause")) == (False, cause)
    assert not kubectl("get", "jobs", "-oname")


@pytest.mark.parametrize("state", ["present", "created"])
def test_a_job_whose_creation_got_no_answer_runs_once(
    start, cluster, namespace, end_job, tmp_path, state
):
    creation = "{ method PATCH POST } { path -m sub /jobs } !{ query -m sub dryRun }"
    rules = every(1000, creation) + f"{LOSE_THE_ANSWER} if picked"
    with haproxy_gateway(tmp_path, cluster, rules) as gateway:
        options = {"kubeconfig": gateway.kubeconfig, "state": state, "wait": True}
        task = start("kube_apply", definition=JOB, **options)
        task.pause(locked=True)
        end_job("Succeeded")
        result = task.finish(locked=True)
        assert 502 in [status for status, _, _ in gateway.requests()]
    assert (result.get("cause"), result["objects"][0]["action"]) == (None, "created")
    writes = [event for event in cluster.writes(namespace) if "/jobs" in event["requestURI"]]
    assert [write["responseStatus"]["code"] for write in writes] == [201]
