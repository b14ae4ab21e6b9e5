"""How the core reaches a host, over a real sshd."""

import json
import os
import stat

import pytest

from lab import programs
from lab.controller import Ansible
from lab.core import LIBRARY

WAIT = "muster.cluster.kube_wait"
HOME = "/var/lib/home/root"
OPERATOR_HOME = "/var/lib/home/operator"


def remount(directory, options):
    return f"mount --bind {directory} {directory}; mount -o remount,bind,{options} {directory}\n"


def cached(machine, directory=f"{HOME}/.cache/muster"):
    return list(machine.path(directory).glob("*.so"))


def assert_ready(result):
    assert result["stages"][-1]["name"] == "service_accounts", result


@pytest.fixture
def master(host, cluster):
    """Makes hosts that hold kubeadm's admin.conf, so that a task needs no options."""

    def make(python="3.6", setup=""):
        # Another user cannot read the lab's cache, so the interpreter is mounted where all can.
        prefix = programs.python(python).parent.parent
        mount = f"mkdir /run/python; mount --bind {prefix} /run/python\n"
        machine = host("master", python="/run/python/bin/python", setup=mount + setup)
        machine.write("/etc/kubernetes/admin.conf", json.dumps(cluster.config()))
        return machine

    return make


@pytest.mark.parametrize(
    ("version", "python", "pipelining"),
    [("2.18", "3.6", "1"), ("2.18", "3.13", "0"), ("newest", "3.13", "1"), ("newest", "3.6", "0")],
)
def test_a_task_honours_become_environment_and_delegation(
    tmp_path, master, cluster, version, python, pipelining
):
    first, bastion = master(python), master(python)
    first.install_sudo()
    config = json.dumps(cluster.config())
    first.write("/etc/elsewhere.conf", config)
    first.write(f"{OPERATOR_HOME}/.kube/config", config)
    bastion.write(f"{HOME}/.kube/config", config)
    tasks = [
        {"name": "plain", WAIT: {}},
        {"name": "environment", WAIT: {}, "environment": {"KUBECONFIG": "/etc/elsewhere.conf"}},
        {"name": "become", WAIT: {}, "become": True, "become_user": "operator"},
        {"name": "delegated", WAIT: {}, "delegate_to": "bastion"},
    ]
    run = Ansible(tmp_path, version).play(
        tasks,
        {"first": first, "bastion": bastion},
        hosts="first",
        env={"ANSIBLE_PIPELINING": pipelining},
    )
    assert {event["task"]: event["result"]["kubeconfig"] for event in run.events} == {
        "plain": "/etc/kubernetes/admin.conf",
        "environment": "/etc/elsewhere.conf",
        "become": f"{OPERATOR_HOME}/.kube/config",
        "delegated": f"{HOME}/.kube/config",
    }
    assert "WARNING" not in run.output
    assert cached(first, f"{OPERATOR_HOME}/.cache/muster")
    assert not list(first.path(HOME).glob(".ansible/tmp/*"))


@pytest.mark.parametrize("version", ["2.18", "newest"])
def test_the_first_task_on_a_host_may_be_async(tmp_path, master, version):
    tasks = [
        {"name": "polled", WAIT: {}, "async": 120, "poll": 1},
        {WAIT: {}, "async": 120, "poll": 0, "register": "job"},
        {
            "name": "collected",
            "async_status": {"jid": "{{ job.ansible_job_id }}"},
            "register": "status",
            "until": "status is finished",
            "retries": 120,
            "delay": 1,
        },
    ]
    no_cache = f"touch {HOME}/.cache\n" + remount("/var/tmp", "ro")
    hosts = {"usual": master("3.13"), "no-cache": master("3.13", no_cache)}
    run = Ansible(tmp_path, version).play(tasks, hosts)
    for name in hosts:
        assert_ready(run.task("polled")[name])
        assert_ready(run.task("collected")[name])


def test_the_library_is_sent_once_and_kept_private(ansible, master):
    machine = master()
    run = ansible.play([{WAIT: {}}, {WAIT: {}}], {"master": machine}, "-vvv")
    [library] = cached(machine)
    assert library.read_bytes() == LIBRARY.read_bytes()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (library, library.parent)] == [0o700] * 2
    assert run.output.count("Using module file") == 3, "a miss, a delivery and a hit"


def test_a_corrupt_cached_library_is_replaced(ansible, master):
    machine = master()
    damage = {"raw": "truncate --size=-4096 ~/.cache/muster/*.so"}
    assert_ready(ansible.play([{WAIT: {}}, damage, {WAIT: {}}], {"master": machine}).result)
    assert [path.read_bytes() for path in cached(machine)] == [LIBRARY.read_bytes()]


def test_a_copy_that_has_passed_is_checked_again_once_it_is_written_to(ansible, master):
    machine = master()
    keeping_its_times = """
      cd ~/.cache/muster && test -s *.checked && touch -r *.so ../times &&
      printf broken | dd of="$(ls *.so)" conv=notrunc && touch -r ../times *.so
    """
    tasks = [{WAIT: {}}, {"raw": "sleep 1"}, {WAIT: {}}, {"raw": keeping_its_times}, {WAIT: {}}]
    assert_ready(ansible.play(tasks, {"master": machine}).result)
    assert [path.read_bytes() for path in cached(machine)] == [LIBRARY.read_bytes()]


def test_a_note_that_is_no_plain_file_is_neither_followed_nor_waited_for(ansible, master):
    machine = master()
    note = 'cd ~/.cache/muster && note=$(basename *.so .so).checked && rm -f "$note" && '
    link = {"raw": note + 'echo mine > ~/own && ln -s ~/own "$note" && sleep 1'}
    tasks = [{WAIT: {}}, link, {WAIT: {}}, {"raw": note + 'mkfifo "$note"'}, {WAIT: {}}]
    assert_ready(ansible.play(tasks, {"master": machine}).result)
    assert machine.run("cat ~/own").strip() == "mine"


def test_old_releases_leave_the_cache(ansible, master):
    machine = master()
    machine.run("mkdir -p ~/.cache; mkdir -m 700 ~/.cache/muster; cd ~/.cache/muster; mkdir stray")
    machine.run("cd ~/.cache/muster; touch recent.so; touch -d '-40 days' old.so stray")
    assert_ready(ansible.module(WAIT, {}, {"master": machine}).result)
    kept = {path.name: path.read_bytes() for path in cached(machine)}
    assert kept.pop("recent.so") == b""
    assert list(kept.values()) == [LIBRARY.read_bytes()]


def test_a_cache_that_others_can_write_is_not_used(ansible, master):
    machine = master()
    machine.run("mkdir -p ~/.cache/muster; chmod 777 ~/.cache/muster")
    assert_ready(ansible.module(WAIT, {}, {"master": machine}).result)
    assert not cached(machine)
    assert cached(machine, f"/var/tmp/muster-{os.getuid()}")


def test_hardened_hosts_need_no_place_to_run_files_from(ansible, master):
    noexec = remount(HOME, "noexec") + remount("/var/tmp", "noexec")
    read_only = remount(HOME, "ro") + remount("/var/tmp", "ro")
    hosts = {
        "noexec-home": master(setup=remount(HOME, "noexec")),
        "noexec-3.6": master("3.6", noexec),
        "noexec-3.13": master("3.13", noexec),
        "full": master(setup=f"mount -t tmpfs -o size=64k,mode=700 full {HOME}"),
        "read-only": master(setup=read_only),
    }
    for result in ansible.module(WAIT, {}, hosts).hosts.values():
        assert_ready(result)
    assert cached(hosts["noexec-home"], f"/var/tmp/muster-{os.getuid()}")
    assert cached(hosts["noexec-3.6"])
    assert hosts["full"].run("ls -A ~/.cache/muster") == ""


def test_a_noexec_home_works_without_pipelining(ansible, master):
    machine = master(setup=remount(HOME, "noexec"))
    run = ansible.module(WAIT, {}, {"master": machine}, env={"ANSIBLE_PIPELINING": "0"})
    assert_ready(run.result)


@pytest.mark.parametrize("version", ["2.18", "newest"])
def test_a_host_that_cannot_run_the_core_is_told_what_it_lacks(tmp_path, host, version):
    machine = host("old")
    machine.install("python32", f'exec setarch linux32 {programs.python("3.13")} "$@"')
    lacks = {
        "glibc 2.12": programs.python_on_glibc("2.12"),
        "Python 3.5": programs.python("3.5"),
        "Python is too old": programs.python("2.7"),
        "Python did not start": "/usr/bin/no-python",
        "architecture is": "/var/lib/bin/python32",
    }
    hosts = {
        f"host{index}": machine.vars | {"ansible_python_interpreter": str(python)}
        for index, python in enumerate(lacks.values())
    }
    run = Ansible(tmp_path, version).module(WAIT, {}, hosts, check=False)
    for name, lack in zip(hosts, lacks, strict=True):
        result = run.hosts[name]
        assert result["cause"] == "host_unsupported"
        assert lack in result["msg"]
        assert "glibc 2.17 or later and Python 3.6 or later" in result["msg"]


def test_what_ansible_itself_lacks_on_a_host_is_not_blamed_on_python_3_6(ansible, master):
    tasks = [
        {WAIT: {}, "async": 60, "ignore_errors": True},
        {WAIT: {}, "become": True, "become_user": "operator", "become_exe": "/run/sudo"},
    ]
    run = ansible.play(tasks, {"master": master("3.6")}, "-v", check=False)
    in_background, as_another = (event["result"] for event in run.events)
    assert "async wrapper" in in_background["msg"]
    assert "sudo: not found" in as_another["msg"].replace("command ", "")
    assert "Python" not in as_another["msg"] and "debug1" not in as_another["msg"]


@pytest.mark.parametrize("version", ["2.18", "newest"])
def test_a_token_stays_out_of_the_most_verbose_output(tmp_path, master, cluster, version):
    token = cluster.tokens["alice"]
    options = {"server": cluster.urls[0], "ca_cert": str(cluster.ca.cert), "token": token}
    tasks = [{WAIT: {**options, "stage": "auth"}}, {WAIT: {**options, "stage": "no-such"}}]
    run = Ansible(tmp_path, version).play(tasks, {"master": master("3.13")}, "-vvvv", check=False)
    assert [event["result"].get("cause") for event in run.events] == [None, "invalid_arguments"]
    assert token not in run.output


@pytest.mark.parametrize("version", ["2.18", "newest"])
def test_text_arrives_as_it_was_written(tmp_path, master, cluster, namespace, version):
    text = 'syslog.LOG_USER """ \\ naïve 名前 🙂 <<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>\n'
    note = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note"}}
    options = {"namespace": namespace, "definition": note | {"data": {"text": text}}}
    tasks = [{"muster.cluster.kube_apply": options, "environment": {"LC_ALL": "C"}}]
    (playbook := tmp_path / "play.yml").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}], ensure_ascii=False)
    )
    Ansible(tmp_path, version).playbook(playbook, {"master": master("3.6")})
    assert cluster.get("configmap", "note", namespace)["data"] == {"text": text}
