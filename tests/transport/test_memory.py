"""Input that would exhaust a host is refused, and a host that is exhausted anyway says so."""

import json
import sys

import pytest

from support import kinds

SMALL_MAPS = 300_000


def crowded(count):
    return kinds.config_map() | {"spec": [{"a": 1}] * count}


@pytest.mark.parametrize("source", ["file", "files", "text", "definition"])
def test_too_many_values_are_refused_before_any_request(core, tmp_path, source):
    if source == "files":
        for index in range(3):
            (tmp_path / f"{index}.json").write_text(json.dumps(crowded(SMALL_MAPS // 3)))
    elif source == "file":
        (tmp_path / "all.json").write_text(json.dumps(crowded(SMALL_MAPS)))
    given = {
        "text": {"definition": json.dumps(crowded(SMALL_MAPS))},
        "definition": {"definition": crowded(SMALL_MAPS)},
    }.get(source, {"src": [str(tmp_path)]})
    result = core("kube_apply", kubeconfig="/no/such/kubeconfig", **given)
    assert result["cause"] == "too_large" and "3 million values" in result["msg"]


def test_a_failed_allocation_is_called_by_its_name(ansible, cluster, tmp_path):
    (manifest := tmp_path / "crowded.json").write_text(json.dumps(crowded(240_000)))
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\nulimit -v 120000\nexec {sys.executable} "$@"\n'
    )
    python.chmod(0o755)
    task = {"muster.cluster.kube_apply": {"kubeconfig": cluster.kubeconfig(), "src": str(manifest)}}
    hosts = {"small": {"ansible_python_interpreter": str(python)}}
    tasks = [task, {**task, "async": 120, "poll": 1}]
    env = {"ANSIBLE_ASYNC_DIR": str(tmp_path)}
    run = ansible.play(tasks, hosts, ignore_errors=True, env=env)
    assert [event["result"]["cause"] for event in run.events] == ["host_out_of_memory"] * 2
    assert "an allocation failed" in run.result["msg"] and "ulimit -v" in run.result["fix"]
