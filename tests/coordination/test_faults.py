"""A large apply meets a dying server, a stalled etcd, a second controller and a dying host."""

import collections
import concurrent.futures
import json
import random

import pytest

from lab.control_plane import ControlPlane
from lab.controller import Ansible
from lab.process import wait_until
from support import kinds

COUNT = 500
MASTERS = ["m0", "m1", "m2"]
OUTAGES = {"tcp_refused", "connection_closed", "tls_stalled", "etcd_unavailable", "not_ready"}


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane"), servers=3) as plane:
        yield plane


@pytest.fixture
def plane(three):
    """Three API servers on one etcd, restored after the last test."""
    three.etcd.members[0].resume()
    return three.start().wait()


class Install:
    """500 objects in a namespace of their own."""

    def __init__(self, plane, directory, namespace):
        self.plane, self.directory, self.namespace = plane, directory, namespace
        self.objects = [kinds.config_map(f"c{n}", namespace, n=str(n)) for n in range(COUNT)]
        self.src = directory / "objects.json"
        self.src.write_text(json.dumps([kinds.space(namespace), *self.objects]))
        self.masters = {name: {"kubeconfig": plane.kubeconfig(n)} for n, name in enumerate(MASTERS)}
        self.logs = [plane.directory / f"audit-{n}.log" for n in range(len(MASTERS))]
        self.offsets = [log.stat().st_size for log in self.logs]

    def run(self, controller, timeout=120, hosts=None):
        """Each master's result."""
        task = {"kubeconfig": "{{ kubeconfig }}", "src": str(self.src), "timeout": timeout}
        ansible = Ansible(self.directory / controller)
        tasks = [{"muster.cluster.kube_apply": task}]
        return ansible.play(tasks, hosts or self.masters, check=False).hosts

    def creations(self):
        """For each server, the objects that it has really created."""
        created = []
        for log, offset in zip(self.logs, self.offsets, strict=True):
            with log.open() as file:
                file.seek(offset)
                lines = [line for line in file if '"code":201' in line and "dryRun" not in line]
            events = [json.loads(line)["objectRef"] for line in lines if line.endswith("\n")]
            created.append([ref["name"] for ref in events if ref["resource"] == "configmaps"])
        return created

    def busiest_server_after(self, writes):
        wait_until(lambda: sum(map(len, self.creations())) >= writes, f"{writes} writes")
        counts = list(map(len, self.creations()))
        return counts.index(max(counts))

    def check_converges(self, results):
        """Nothing is lost or doubled, every write was reported, and a further run is idle."""
        assert {result["cause"] for result in results if result["failed"]} <= OUTAGES
        self.plane.etcd.members[0].resume()
        self.plane.start().wait()
        results = [*results, *self.run("next").values()]
        assert not any(result["failed"] for result in results[-len(MASTERS) :])

        listed = self.plane.kubectl("get", "configmaps", "-n", self.namespace, "-o", "json")
        stored = {
            item["metadata"]["name"]: item["data"] for item in json.loads(listed.stdout)["items"]
        }
        assert stored == {wanted["metadata"]["name"]: wanted["data"] for wanted in self.objects}
        made = collections.Counter(name for names in self.creations() for name in names)
        assert max(made.values()) == 1
        assert not any(result["changed"] for result in self.run("last").values())
        entries = [e for r in results for key in ("objects", "unconfirmed") for e in r.get(key, [])]
        return {entry["name"] for entry in entries if entry["action"] == "created"}


@pytest.fixture
def install(plane, tmp_path, unique):
    return Install(plane, tmp_path, unique)


@pytest.fixture
def background():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        yield pool.submit


def point(seed):
    return random.Random(seed).randrange(1, COUNT * 3 // 5)


@pytest.mark.parametrize(("seed", "controllers"), [(1, ["a"]), (2, ["a", "b"])])
def test_the_writers_api_server_is_killed(install, background, seed, controllers):
    runs = [background(install.run, controller) for controller in controllers]
    victim = install.busiest_server_after(point(seed))
    install.plane.servers[victim].kill()
    for run in runs:
        assert [name for name, result in run.result().items() if result["failed"]] in (
            [],
            [MASTERS[victim]],
        )
    for run in runs:
        objects = [entry for result in run.result().values() for entry in result["objects"]]
        created = [entry["name"] for entry in objects if entry["action"] == "created"]
        assert len(created) == len(set(created))
    reported = install.check_converges([result for run in runs for result in run.result().values()])
    assert len(reported) == COUNT + 1


def test_etcd_stalls_for_longer_than_the_timeout(install, background):
    runs = [background(install.run, controller, timeout=25) for controller in "ab"]
    install.busiest_server_after(point(3))
    install.plane.etcd.members[0].pause()
    results = [result for run in runs for result in run.result().values()]
    assert {result["cause"] for result in results} == {"etcd_unavailable"}
    assert len(install.check_converges(results)) == COUNT + 1


def test_etcd_stalls_and_comes_back(install, background):
    runs = [background(install.run, controller) for controller in "ab"]
    install.busiest_server_after(point(4))
    install.plane.etcd.members[0].pause()
    wait_until(lambda: not install.plane.ready(), "the servers to miss etcd")
    install.plane.etcd.members[0].resume()
    results = [result for run in runs for result in run.result().values()]
    assert not any(result["failed"] for result in results)
    assert len(install.check_converges(results)) == COUNT + 1


def test_the_host_that_holds_the_lock_is_killed(install, background, host):
    machines = [host(name) for name in MASTERS]
    hosts = {name: machines[n].vars | install.masters[name] for n, name in enumerate(MASTERS)}
    running = background(install.run, "a", hosts=hosts)
    writer = install.busiest_server_after(point(5))
    machines[writer].close()
    results = running.result()
    killed = results.pop(MASTERS[writer])
    assert killed["unreachable"] or killed["cause"] == "host_unreachable"
    assert sorted(result["changed"] for result in results.values()) == [False, True]
    install.check_converges(list(results.values()))
