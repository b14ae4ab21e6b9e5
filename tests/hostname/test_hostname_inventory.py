"""Which name each host of an inventory gets, and hosts that would share one."""

import pytest

from lab.controller import Ansible

TASK = "muster.cluster.kube_hostname"


@pytest.fixture(params=["2.18", "newest"])
def ansible(request, tmp_path):
    return Ansible(tmp_path / "ansible", request.param)


def outcomes(run, task):
    return {host: r.get("cause") or r.get("node_name") for host, r in run.task(task).items()}


def test_two_hosts_with_one_name_fail_before_either_is_touched(ansible, host):
    hosts = {"node_1": host("first"), "Node-1": host("second"), "node2": host("third")}
    run = ansible.module(TASK, {}, hosts, check=False)
    assert run.hosts["node_1"]["hosts"] == run.hosts["Node-1"]["hosts"] == ["Node-1", "node_1"]
    assert run.hosts["node_1"]["cause"] == "hostname_duplicate"
    assert [vm.run("uname -n") for vm in hosts.values()] == ["first", "second", "node2"]


def test_hosts_hidden_by_limit_count_with_the_names_that_the_task_would_give_them(ansible, host):
    vm = host("old").vars
    hosts = {
        "a.east": {**vm, "wanted": "{{ rack }}_1", "rack": "r"},
        "a.west": {**vm, "wanted": "R-1", "kube_override_hostname": "{{ 'Taken' }}"},
        "c": {**vm, "openshift_kubelet_name_override": "{{ no_such_fact }}"},
    }
    (ansible.directory / "host_vars").mkdir()
    (ansible.directory / "host_vars/sealed.yml").write_text("$ANSIBLE_VAULT;1.1;AES256\n3030\n")
    hosts["sealed"] = vm
    tasks = f"""
    - ignore_errors: true
      block:
      - {{name: default, {TASK}: {{name: "{{{{ unset | default(omit) }}}}"}}}}
      - {{name: short, {TASK}: {{name: "{{{{ inventory_hostname }}}}", form: short}}}}
      - {{name: templated, {TASK}: 'name="{{{{ wanted }}}}"'}}
      - {{name: defaults, {TASK}: , module_defaults: {{{TASK}: {{name: "{{{{ wanted }}}}"}}}}}}
      - {{name: when, {TASK}: {{name: "{{{{ wanted }}}}"}}, when: rack is defined}}
      - {{name: override, {TASK}: {{name: taken}}}}
      - {{name: literal, {TASK}: {{name: just-for-east}}}}
      - {{name: extra, {TASK}: {{name: "{{{{ extra }}}}"}}}}
    """
    run = ansible.play(tasks, hosts, "--check", "--limit=a.east", "-eextra=one-off")
    duplicate = "hostname_duplicate"
    assert {event["task"]: outcomes(run, event["task"])["a.east"] for event in run.events} == {
        **{"default": "a.east", "short": duplicate, "templated": duplicate, "defaults": duplicate},
        **{"when": "r-1", "override": duplicate, "literal": "just-for-east", "extra": "one-off"},
    }


def test_a_delegate_gets_its_own_name_and_localhost_gets_none(ansible, host):
    hosts = {"a": host("first"), "b_1": host("second")}
    hosts["localhost"] = hosts["a"].vars
    tasks = f"""
    - {{name: delegated, {TASK}: , delegate_to: b_1}}
    - {{name: facts, debug: {{msg: "{{{{ ansible_facts.nodename | default('none') }}}}"}}}}
    - {{name: local, {TASK}: , delegate_to: localhost, ignore_errors: true}}
    - name: loop
      {TASK}: {{name: same}}
      delegate_to: "{{{{ item }}}}"
      loop: [a, b_1]
      check_mode: true
      ignore_errors: true
    """
    run = ansible.play(tasks, hosts, "--limit=a")
    assert outcomes(run, "local") == {"a": "hostname_invalid"}
    assert run.task("facts")["a"]["msg"] == "none"
    looped = run.task("loop")["a"]["results"]
    assert [result.get("cause") for result in looped] == [None, "hostname_duplicate"]
    assert [hosts[name].run("uname -n") for name in ("a", "b_1")] == ["first", "b-1"]


def test_each_hosts_name_is_worked_out_once_however_many_hosts_and_batches(ansible, host, tmp_path):
    vm, tally = host("old").vars, tmp_path / "tally"
    counted = f"{{{{ lookup('pipe', 'echo >> {tally}; echo hidden') }}}}"
    hosts = {f"n{number}": vm for number in range(3)} | {"x": {"kube_override_hostname": counted}}
    (tmp_path / "included.yml").write_text(f"- {TASK}:")
    tasks = [{"include_tasks": str(tmp_path / "included.yml")}]
    run = ansible.play(tasks, hosts, "--check", "--limit=n*", serial=1)
    assert run.changed() == ["n0", "n1", "n2"]
    assert tally.read_text() == "\n"
    assert "have one address and port" in " ".join(run.output.split())
