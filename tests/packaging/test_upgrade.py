"""The real 0.1.0, built from the history, does its work, and then today's tree takes over."""

import json
import shutil

import pytest

from lab import CHECKOUT, releases
from lab.site import Site
from support import kubelets, upgrade
from support.heartbeats import Api, Kubelet
from support.upgrade import Release, broken, comparable

RESTART = """
[ "$*" = "restart kubelet" ] || exit 1
[ -e /run/kubelet.pid ] && kill "$(cat /run/kubelet.pid)" && rm /run/kubelet.pid
setsid kubelet </dev/null >/dev/null 2>&1 &
until [ -s /run/kubelet.pid ]; do sleep 0.02; done
"""
DROP_IN = "/etc/cloud/cloud.cfg.d/zz-muster-hostname.cfg"
NOTE = "/run/muster-kubelets.json"


@pytest.fixture
def first(tmp_path):
    return Release(releases.checkout("0.1.0"), tmp_path / "first")


@pytest.fixture
def today(tmp_path):
    return Release(CHECKOUT, tmp_path / "today")


def results(run):
    return [comparable(event["result"]) for event in run.events]


def test_the_committed_record_is_what_it_does(first, control_plane):
    assert upgrade.record(first, control_plane().start().wait()) == upgrade.recorded()


def test_its_playbook_gives_the_same_results_on_a_new_cluster(today, control_plane):
    now = today.play(control_plane().start().wait())
    # 0.1.0 gave what kube_create made kubectl's last-applied annotation, which was a mistake.
    corrected = ["/list/module_results/results/0/metadata/annotations is gone"]
    assert broken(upgrade.recorded()["first"], now) == corrected


def test_its_objects_are_taken_over(first, today, control_plane):
    plane = control_plane().start().wait()
    first.play(plane)
    upgrade.add_others_fields(plane)
    upgrade.assert_takes_over(today, plane, upgrade.recorded())


def test_its_example_runs_unchanged_and_finds_its_own_work_done(first, today, tmp_path):
    def run(release, site):
        examples, addresses = first.tree / "examples", release.ansible.inventory(site.hosts)
        # With one fork, it is always the first master that writes.
        flags = f"--inventory={addresses}", "--forks=1"
        done = release.ansible.playbook(
            examples / "bringup.yml", examples / "cluster.muster.yml", *flags
        )
        return {f"{it['task']} {it['host']}": comparable(it["result"]) for it in done.events}

    with Site(tmp_path / "old") as site:
        site.plane.start().wait()
        made, quiet = run(first, site), run(first, site)
        names, writes = site.names(), site.plane.writes()
        assert broken(quiet, run(today, site)) == []
        assert (site.names(), site.plane.writes()) == (names, writes)
    assert any(it["changed"] for it in made.values())
    assert not any(it["changed"] for it in quiet.values())
    with Site(tmp_path / "new") as site:
        site.plane.start().wait()
        assert (broken(made, run(today, site)), site.names()) == ([], names)


def test_a_rename_that_it_left_unfinished_is_finished(first, today, host):
    def machine():
        made = host("vm_1")
        made.write("/etc/cloud/cloud.cfg", "preserve_hostname: false\n")
        made.install("kubelet", "echo $$ > /run/kubelet.pid; sleep 600")
        made.install("systemctl", RESTART)
        made.run("systemctl restart kubelet")
        return made

    def play(release, place, *options):
        tasks = [{"muster.cluster.kube_hostname": it, "ignore_errors": True} for it in options]
        return results(release.ansible.play(tasks, {"vm_1": place}))

    def files(place):
        return [place.path(it).read_bytes() for it in ("/etc/hostname", "/etc/hosts", DROP_IN)]

    staying, upgraded = machine(), machine()
    for place in (staying, upgraded):
        assert play(first, place, {})[0]["cause"] == "kubelet_stale_name"
        assert "vm_1" in place.path(NOTE).read_text()
    written = files(upgraded)
    steps = {}, {"state": "checked"}, {"restart_kubelet": True}, {}
    then, now = play(first, staying, *steps), play(today, upgraded, *steps)
    assert broken(then, now) == []
    # Only the note knows this name.
    assert [it.get("kubelet_name") for it in now[:2]] == ["vm_1", "vm_1"]
    assert ([it["changed"] for it in now], files(upgraded)) == (
        [False, False, True, False],
        written,
    )


def test_the_doctor_gives_the_same_verdicts(first, today, host, cluster):
    machine = host("vm_1")
    machine.write("/etc/kubernetes/admin.conf", json.dumps(cluster.config()))
    kubelets.start(machine)
    task = [{"muster.cluster.kube_doctor": {}, "ignore_errors": True}]
    [then], [now] = (results(it.ansible.play(task, {"m1": machine})) for it in (first, today))
    assert then["cause"] == "hostname_invalid"
    assert broken(then, now) == []


def test_its_inventory_sources_give_the_same_hosts(first, today, control_plane, tmp_path):
    plane = control_plane().start().wait()
    Kubelet(Api(plane), "m1", {"node-role.kubernetes.io/control-plane": ""})
    Kubelet(Api(plane), "w1", {"zone": "a"})
    sources = shutil.copytree(first.tree / "tests/cases/inventory", tmp_path / "sources")
    for name, options in {
        "kubespray": {"inventory": "legacy-kubespray.ini"},
        "openshift": {"inventory": "openshift-hosts"},
        "rke": {"rke": "cluster.yml"},
        "live": {"kubeconfig": str(plane.kubeconfig()), "groups": {"up": "kube_node_ready"}},
    }.items():
        source = sources / f"{name}.muster.yml"
        source.write_text(json.dumps({"plugin": "muster.cluster.nodes", **options}))
        listings = []
        for release in (first, today):
            output = release.ansible.directory / "listing.json"
            release.ansible.run("ansible-inventory", f"-i{source}", "--list", f"--output={output}")
            listings.append(json.loads(output.read_text()))
        assert listings[0]["kube_control_plane"]["hosts"], name
        assert broken(*listings) == [], name
