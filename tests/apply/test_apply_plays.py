"""The plays of tests/cases/live that one host runs. Each opens with its right result."""

import json
import os
from pathlib import Path

import pytest

from lab import programs

PLAYS = Path(__file__).parents[1] / "cases/live"


@pytest.fixture
def play(ansible, cluster, namespace, tmp_path):
    """`play(name)` runs it in a new namespace, and gives the result of a task by its name."""
    config = cluster.config()
    config["contexts"][0]["context"]["namespace"] = namespace
    (tmp_path / "config").write_text(json.dumps(config))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/kubectl").symlink_to(programs.kubectl())
    env = {
        "KUBECONFIG": str(tmp_path / "config"),
        "KUBECACHEDIR": str(tmp_path / "cache"),
        "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}",
    }

    def run(name):
        done = ansible.playbook(PLAYS / f"{name}.yml", env=env)
        return lambda task: done.task(task)["localhost"]

    return run


def actions(result):
    assert not result.get("failed"), result["msg"]
    return [entry["action"] for entry in result["objects"]]


def test_annotating_a_secret_leaves_its_data(play):
    task = play("annotating-a-secret-wipes-it")
    assert actions(task("Add one annotation")) == ["updated"]
    assert task("Read it back")["stdout"] == 'data={"password":"ZXhhbXBsZQ=="}'


def test_a_resource_outlives_a_version_of_its_definition(play, cluster):
    try:
        task = play("crd-version-dropped")
    finally:
        cluster.kubectl("delete", "crd/widgets.stale.example.test", "--ignore-not-found")
    assert actions(task("Change the resource")) == ["updated"]
    assert task("Read it back")["stdout"].endswith("unchanged")


def test_drift_is_put_back(play, cluster, namespace):
    assert actions(play("drift-is-not-put-back")("Apply the same again")) == ["updated"] * 2
    [port] = cluster.get("service", "web", namespace)["spec"]["ports"]
    [container] = cluster.get("deploy", "shop", namespace)["spec"]["template"]["spec"]["containers"]
    assert (port["port"], set(container["env"][0])) == (80, {"name", "valueFrom"})


def test_a_controllers_pull_secret_is_not_fought(play):
    task = play("pull-secret-fight")
    assert actions(task("Apply again")) + actions(task("And again")) == ["unchanged"] * 2
    names = {entry["name"] for entry in json.loads(task("Read it back")["stdout"])}
    assert names == {"our-registry", "builder-generated"}


def test_a_bare_rule_of_a_definition_leads_to_recreation(play, cluster):
    try:
        task = play("recreate-misses-custom-immutability")
    finally:
        cluster.kubectl("delete", "crd/widgets.cel.example.test", "--ignore-not-found")
    assert actions(task("Change the fixed field")) == ["recreated"]


def test_an_account_is_dropped_for_real(play):
    task = play("service-account-name-stays")
    assert actions(task("Without it")) == ["updated"]
    assert task("Read it back")["stdout"] == ""


def test_a_job_that_has_deleted_itself_is_not_waited_for_again(play):
    task = play("finished-job-is-forgotten")
    assert actions(task("A self-deleting Job beside something slower")) == ["created"] * 2


def test_a_check_does_not_block_the_task_that_lifts_its_limit(play, cluster):
    try:
        task = play("check-blocks-its-own-fix")
    finally:
        made = ["ns/tenant", "ns/agents", "storageclass/roomy", "pv/disk-1"]
        cluster.kubectl("delete", *made, "--ignore-not-found", "--wait=false")
    assert actions(task("Raise the quota and use it")) == ["updated", "created"]
    assert actions(task("Relax pod security and add the pod that needs it")) == [
        "updated",
        "created",
    ]
    assert actions(task("Allow expansion and grow the claim")) == ["updated"] * 2


def test_a_claim_that_no_pod_uses_yet_is_not_waited_for(play, cluster):
    try:
        task = play("wait-on-unused-claim")
    finally:
        cluster.kubectl("delete", "storageclass/on-demand", "--ignore-not-found")
    assert actions(task("A nightly job and its claim")) == ["created"] * 3
