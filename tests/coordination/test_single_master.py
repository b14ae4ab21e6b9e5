"""Three masters, each with its own API server on one etcd, write as one in both ways."""

import pytest
import yaml

from lab.control_plane import ControlPlane
from lab.controller import Ansible
from lab.process import free_port

APPLY = "muster.cluster.kube_apply"
MASTERS = ["m1", "m2", "m3"]
# A host that waited for this would run into pytest's own limit first.
TIMEOUT = 3600


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("masters"), servers=3) as plane:
        yield plane.start().wait()


@pytest.fixture(params=[False, True], ids=["one_writer", "once"])
def once(request):
    return request.param


@pytest.fixture
def masters(plane):
    return {name: {"kubeconfig": plane.kubeconfig(index)} for index, name in enumerate(MASTERS)}


@pytest.fixture
def apply(once, unique):
    """Makes the task that creates a service account, by default one named `unique`."""

    def task(name=unique, state="present", **keywords):
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
        options = {"kubeconfig": "{{ kubeconfig }}", "namespace": "default", "timeout": TIMEOUT}
        options |= {"definition": account, "state": state, "once": once}
        return {"name": "apply", APPLY: options, **keywords}

    return task


def writes(cluster, prefix):
    """The status of every attempt to write an object whose name starts so."""
    return [
        write["responseStatus"]["code"]
        for write in cluster.writes("default")
        if write["objectRef"].get("name", "").startswith(prefix)
    ]


def passed_over(result):
    return {note["host"]: note["cause"] for note in result["passed_over"]}


def servers_asked(cluster, name):
    requests = cluster.requests("default")
    return {event["server"] for event in requests if event["objectRef"].get("name") == name}


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        pytest.param([], {}, id="linear"),
        pytest.param([], {"serial": 1}, id="serial"),
        pytest.param([], {"strategy": "free"}, id="free"),
        pytest.param(["--forks=1"], {}, id="one_fork"),
        pytest.param(["--limit=m2,m3"], {}, id="limit"),
    ],
)
def test_one_master_creates_and_a_second_run_changes_nothing(
    ansible, plane, masters, apply, once, unique, flags, keywords
):
    run = ansible.play([apply(), apply() | {"name": "again"}], masters, *flags, **keywords)
    results = run.task("apply")
    assert sorted(results) == (["m2", "m3"] if "--limit=m2,m3" in flags else MASTERS)
    [writer] = run.changed("apply")
    assert run.changed("again") == []
    assert writes(plane, unique) == [201]
    assert all(
        [item["name"] for item in result["objects"]] == [unique] for result in results.values()
    )
    if once:
        assert {result["ran_on"] for result in results.values()} == {writer}


def test_each_item_of_a_loop_is_written_once(ansible, plane, masters, apply, unique):
    run = ansible.play([apply(unique + "-{{ item }}", loop=["a", "b", "c", "a"])], masters)
    by_item = zip(*(result["results"] for result in run.hosts.values()), strict=True)
    assert [sum(result["changed"] for result in item) for item in by_item] == [1, 1, 1, 0]
    assert writes(plane, unique) == [201] * 3


def test_a_retry_under_until_is_not_given_the_first_answer(ansible, plane, masters, apply, unique):
    settled = "result.attempts > 1 and result.objects[0].action == 'unchanged'"
    run = ansible.play([apply(register="result", until=settled, retries=3, delay=0)], masters)
    assert [result["attempts"] for result in run.hosts.values()] == [2, 2, 2]
    assert writes(plane, unique) == [201]


def test_one_master_deletes(ansible, plane, masters, apply, unique):
    plane.kubectl("create", "serviceaccount", unique)
    assert len(ansible.play([apply(state="absent")], masters).changed()) == 1
    assert writes(plane, unique) == [201, 200]


def test_check_mode_predicts_the_change(ansible, plane, masters, apply, once, unique):
    run = ansible.play([apply()], masters, "--check")
    assert run.changed() == (["m1"] if once else MASTERS)
    assert writes(plane, unique) == []


@pytest.mark.parametrize("forks", [5, 1])
def test_the_first_master_is_unreachable(ansible, plane, masters, apply, once, unique, forks):
    masters["m1"] |= {"ansible_connection": "ssh", "ansible_host": "127.0.0.1"}
    masters["m1"] |= {"ansible_port": free_port()}
    run = ansible.play([apply()], masters, f"--forks={forks}", check=False)
    assert run.changed() in (["m2"], ["m3"])
    assert not run.hosts["m2"]["failed"] and not run.hosts["m3"]["failed"]
    assert writes(plane, unique) == [201]
    assert run.hosts["m1"]["unreachable"]
    if once:
        assert passed_over(run.hosts["m3"]) == {"m1": "host_unreachable"}


def test_the_first_masters_api_server_is_down(ansible, plane, masters, apply, once, unique):
    masters["m1"]["kubeconfig"] = plane.kubeconfig(f"https://127.0.0.1:{free_port()}")
    run = ansible.play([apply()], masters, check=False)
    assert run.changed() in (["m2"], ["m3"])
    assert writes(plane, unique) == [201]
    causes = {name: result.get("cause") for name, result in run.hosts.items()}
    assert causes == {"m1": None if once else "tcp_refused", "m2": None, "m3": None}
    if once:
        assert passed_over(run.hosts["m1"]) == {"m1": "tcp_refused"}


@pytest.mark.parametrize("once", [True])
def test_a_frozen_api_server_is_passed_over(ansible, plane, masters, apply, unique):
    plane.servers[0].pause()
    try:
        run = ansible.play([apply()], masters)
    finally:
        plane.servers[0].resume()
    assert passed_over(run.hosts["m1"]) == {"m1": "tls_stalled"}
    assert writes(plane, unique) == [201]


@pytest.mark.parametrize("once", [True])
def test_masters_with_no_server_make_way_for_a_later_batch(ansible, plane, masters, apply, unique):
    for name in ("m1", "m2"):
        masters[name]["kubeconfig"] = plane.kubeconfig(f"https://127.0.0.1:{free_port()}")
    run = ansible.play([apply()], masters, serial=2)
    assert [run.hosts[name]["skipped"] for name in MASTERS] == [True, True, False]
    assert passed_over(run.hosts["m3"]) == {"m1": "tcp_refused", "m2": "tcp_refused"}
    assert writes(plane, unique) == [201]


@pytest.mark.parametrize("once", [True])
def test_a_task_is_not_left_to_a_host_that_will_never_run_it(ansible, plane, masters, apply):
    masters["m1"]["kubeconfig"] = plane.kubeconfig(f"https://127.0.0.1:{free_port()}")
    task = apply()
    task[APPLY]["timeout"] = 13
    (included := ansible.directory / "included.yml").write_text(yaml.safe_dump([task]))
    only_first = {"include_tasks": str(included), "when": "inventory_hostname == 'm1'"}
    run = ansible.play([only_first], masters, "--forks=1", check=False)
    assert run.task("apply")["m1"]["cause"] == "tcp_refused"


@pytest.mark.parametrize("version", ["2.18", "newest"])
def test_a_task_included_in_each_batch_is_still_one_task(
    tmp_path, plane, masters, apply, once, unique, version
):
    (included := tmp_path / "included.yml").write_text(yaml.safe_dump([apply()]))
    play = {"hosts": "all", "gather_facts": False, "serial": 1}
    playbook = yaml.safe_dump([play | {"tasks": [{"include_tasks": str(included)}]}])
    assert Ansible(tmp_path, version).playbook(playbook, masters).changed() == ["m1"]
    assert len(servers_asked(plane, unique)) == (1 if once else 3)


@pytest.mark.parametrize("by_environment", [False, True], ids=["option", "environment"])
def test_hosts_of_two_clusters_share_a_play(
    ansible, plane, cluster, masters, apply, once, unique, by_environment
):
    others = {name: {"kubeconfig": cluster.kubeconfig()} for name in ("other1", "other2")}
    task = apply()
    if by_environment:
        task["environment"] = {"KUBECONFIG": task[APPLY].pop("kubeconfig")}
    run = ansible.play([task], masters | others)
    assert writes(plane, unique) == writes(cluster, unique) == [201]
    for group in (masters, others):
        [writer] = set(run.changed()) & set(group)
        assert {run.hosts[name].get("ran_on") for name in group} == {writer if once else None}
