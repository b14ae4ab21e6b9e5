"""kube_wait's `objects`. There is no kubelet, so the tests write the status of pods and nodes."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import programs
from lab.process import free_port

RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


class Site:
    """A namespace, and the kubelet's part in it."""

    def __init__(self, core, cluster, namespace, pool):
        self.core, self.cluster, self.namespace, self.pool = core, cluster, namespace, pool

    def kubectl(self, line, *more, stdin=None):
        return self.cluster.kubectl("-n", self.namespace, *line.split(), *more, stdin=stdin).stdout

    def create(self, kind, name, api_version="apps/v1", **spec):
        template = {
            "metadata": {"labels": {"app": name}},
            "spec": {"containers": [{"name": "app", "image": "x"}], **spec.pop("pod", {})},
        }
        if kind != "Job":
            spec["selector"] = {"matchLabels": {"app": name}}
        workload = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}
        self.kubectl("create -f-", stdin={**workload, "spec": {"template": template, **spec}})

    def job(self, name, **spec):
        self.create("Job", name, "batch/v1", pod={"restartPolicy": "Never"}, **spec)

    def pods(self, app, count):
        return until(
            lambda: (
                (found := self.kubectl(f"get pods -oname -lapp={app}").split())[count - 1 :]
                and found
            )
        )

    def report(self, what, status):
        self.kubectl(
            f"patch {what} --subresource=status --type=merge -p", json.dumps({"status": status})
        )

    def wait(self, *objects, user="admin", timeout=60):
        options = {"namespace": self.namespace, "objects": objects, "timeout": timeout}
        return self.core("kube_wait", kubeconfig=self.cluster.kubeconfig(user=user), **options)

    def waiting(self, *objects, **options):
        """A wait that is under way, and has been seen not to hold."""
        future = self.pool.submit(self.wait, *objects, **options)
        time.sleep(0.7)
        assert not future.done(), future.result()
        return future


def until(found):
    deadline = time.monotonic() + 60
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


def holds(future):
    result = future.result()
    assert not result.get("failed"), result
    assert result["stages"][-1]["name"] == "objects"


@pytest.fixture
def site(core, cluster, namespace):
    with ThreadPoolExecutor() as pool:
        yield Site(core, cluster, namespace, pool)


def test_a_deployment_is_watched_from_before_it_exists_until_its_last_pod_is_ready(site):
    waiting = site.waiting({"kind": "deploy", "name": "web"})
    site.create("Deployment", "web", replicas=2)
    first, second = site.pods("web", 2)
    site.report(first, RUNNING)
    assert "1 of 2 pods available" in site.wait({"kind": "deploy", "name": "web"}, timeout=1)["msg"]
    assert not waiting.done()
    site.report(second, RUNNING)
    holds(waiting)
    reads = [
        it for it in site.cluster.requests(site.namespace) if "deployments?" in it["requestURI"]
    ]
    assert len(reads) < 15, "it polled"


def test_the_old_pods_of_a_rollout_do_not_count_as_ready(site):
    site.create("Deployment", "web", replicas=1)
    [old] = site.pods("web", 1)
    site.report(old, RUNNING)
    site.kubectl("set image deploy/web app=y")
    waiting = site.waiting({"kind": "deploy", "name": "web"})
    [new] = set(site.pods("web", 2)) - {old}
    site.report(new, RUNNING)
    holds(waiting)


def test_a_node_its_daemon_set_a_stateful_set_and_a_claim_are_awaited_together(site):
    name, label = site.namespace, {"test": site.namespace}
    size = {"accessModes": ["ReadWriteOnce"], "storageClassName": name}
    claim = {**size, "resources": {"requests": {"storage": "1Gi"}}, "volumeName": name}
    volume = {**size, "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/nowhere"}}

    def create(kind, spec):
        metadata = {"name": name, "labels": label}
        site.kubectl(
            "create -f-",
            stdin={"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec},
        )

    create("Node", {})
    create("PersistentVolume", volume)
    try:
        site.create(
            "DaemonSet",
            "agent",
            pod={"nodeSelector": label, "tolerations": [{"operator": "Exists"}]},
        )
        site.create("StatefulSet", "db", replicas=1)
        pods = site.pods("agent", 1) + site.pods("db", 1)
        objects = [
            {"kind": "no", "label_selectors": [f"test={name}"]},
            {"kind": "ds"},
            {"kind": "sts"},
            {"kind": "pvc", "name": name},
        ]
        lacking = site.wait(*objects, timeout=0)["waiting_for"]
        assert [it["kind"] for it in lacking] == [
            "Node",
            "DaemonSet",
            "StatefulSet",
            "PersistentVolumeClaim",
        ]
        waiting = site.waiting(*objects)
        create("PersistentVolumeClaim", claim)
        site.report(f"node/{name}", {"conditions": RUNNING["conditions"]})
        for pod in pods:
            site.report(pod, RUNNING)
        holds(waiting)
    finally:
        site.kubectl(f"delete node/{name} pv/{name} --wait=false")


def test_a_failed_job_ends_the_wait_while_other_objects_are_still_pending(site):
    site.job("migrate", backoffLimit=0)
    waiting = site.waiting(
        {"kind": "cm", "name": "never"}, {"kind": "job", "name": "migrate"}, timeout=300
    )
    ended = {"name": "app", "state": {"terminated": {"exitCode": 3, "reason": "Error"}}}
    site.report(site.pods("migrate", 1)[0], {"phase": "Failed", "containerStatuses": [ended]})
    result = waiting.result(timeout=60)
    assert (result["cause"], result["stage"]) == ("object_not_ready", "objects")
    assert result["msg"].startswith(f"Job {site.namespace}/migrate failed")
    assert "BackoffLimitExceeded" in result["msg"]
    assert "container app exited with code 3" in result["msg"]
    assert not site.wait({"kind": "job", "name": "migrate", "condition": "Failed"}).get("failed")


def test_a_job_that_is_deleted_as_it_completes_still_counts(site):
    site.job("brief", ttlSecondsAfterFinished=0)
    [pod] = site.pods("brief", 1)
    waiting = site.waiting({"kind": "job", "name": "brief"}, {"kind": "cm", "name": "later"})
    site.report(pod, {"phase": "Succeeded"})
    until(lambda: not site.kubectl("get jobs -oname"))
    site.kubectl("create cm later")
    holds(waiting)


def test_a_missed_progress_deadline_ends_the_wait_and_shows_why_there_are_no_pods(site):
    site.create(
        "Deployment", "web", progressDeadlineSeconds=1, pod={"serviceAccountName": "nobody"}
    )
    result = site.pool.submit(site.wait, {"kind": "deploy", "name": "web"}, timeout=300).result(60)
    assert "missed its progress deadline" in result["msg"]
    assert "Warning on ReplicaSet web-" in result["msg"]
    assert 'serviceaccount "nobody" not found' in result["msg"]


def test_an_error_is_said_once_for_all_its_pods_and_events(site):
    site.create("Deployment", "web", replicas=2)
    for restarts, pod in enumerate(site.pods("web", 2), start=3):
        name = pod.removeprefix("pod/")
        waiting = {"reason": "CrashLoopBackOff", "message": f"back-off 10s restarting pod={name}"}
        ended = {"exitCode": 128, "reason": "StartError", "message": "exec: no such file"}
        status = {"name": "app", "state": {"waiting": waiting}, "restartCount": restarts}
        site.report(pod, {"containerStatuses": [{**status, "lastState": {"terminated": ended}}]})
        events = {"Failed": "Error: exec: no such file", "BackOff": f"Back-off restarting {name}"}
        events["FailedMount"] = f"Unable to mount for {name}: no volume for {name}"
        about = {"kind": "Pod", "namespace": site.namespace, "name": name}
        kind = {"apiVersion": "v1", "kind": "Event", "involvedObject": about, "type": "Warning"}
        items = [
            {**kind, "metadata": {"generateName": "e"}, "reason": reason, "message": message}
            for reason, message in events.items()
        ]
        site.kubectl("create -f-", stdin={"apiVersion": "v1", "kind": "List", "items": items})
    _, pods, event = site.wait({"kind": "deploy", "name": "web"}, timeout=0)["msg"].splitlines()
    assert "and 1 more: " in pods and pods.endswith("code 128 (StartError): exec: no such file")
    assert "(FailedMount)" in event


def test_a_timeout_shows_the_pods_and_the_warnings_that_concern_them(site):
    site.create("Deployment", "web", replicas=3)
    crashing, pulling, unplaced = site.pods("web", 3)
    killed = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
    for pod, reason, last in [
        (crashing, "CrashLoopBackOff", killed),
        (pulling, "ImagePullBackOff", {}),
    ]:
        status = {"name": "app", "state": {"waiting": {"reason": reason}}, "lastState": last}
        site.report(pod, {"containerStatuses": [status]})
    refusal = {
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": "no cpu",
    }
    site.report(unplaced, {"conditions": [refusal]})
    events = [
        (pulling, "Warning", "no such tag"),
        (pulling, "Normal", "routine"),
        ("pod/other", "Warning", "unrelated"),
    ]
    for number, (pod, level, message) in enumerate(events):
        about = {"kind": "Pod", "namespace": site.namespace, "name": pod.removeprefix("pod/")}
        event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": f"e{number}"}}
        site.kubectl(
            "create -f-",
            stdin={**event, "involvedObject": about, "type": level, "message": message},
        )

    # The session checks the server's health every 2 s, so this deadline falls on such a check.
    message = site.wait({"kind": "deploy", "name": "web"}, timeout=2)["msg"]
    for words in [
        "0 of 3 pods",
        "CrashLoopBackOff",
        "OOMKilled",
        "ImagePullBackOff",
        "(Unschedulable): no cpu",
        "no such tag",
        "Gave up",
    ]:
        assert message.count(words) == 1, message
    assert "routine" not in message
    assert "unrelated" not in message


def test_a_count_needs_only_that_many_of_the_matching_pods(site):
    site.create("ReplicaSet", "web", replicas=3)
    first, second, _ = site.pods("web", 3)
    site.report(first, RUNNING)
    waiting = site.waiting({"kind": "po", "label_selectors": ["app=web"], "count": 2})
    site.report(second, RUNNING)
    holds(waiting)
    assert site.wait({"kind": "po", "label_selectors": ["app=web"]}, timeout=0)["failed"]
    assert (
        "0 match app=none"
        in site.wait({"kind": "po", "label_selectors": ["app=none"]}, timeout=0)["msg"]
    )


def test_a_custom_condition_is_awaited_from_before_its_kind_exists(site):
    group = f"{site.namespace}.test"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": schema,
        "subresources": {"status": {}},
    }

    def define(plural):
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Db", "plural": plural},
            "versions": [version],
        }
        crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        site.kubectl(
            "create -f-", stdin={**crd, "metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        )
        return site.wait({"kind": "crd", "name": f"{plural}.{group}"})

    database = {"kind": f"dbs.{group}", "name": "main"}
    waiting = site.waiting({**database, "condition": "Degraded=False"})
    assert not define("dbs").get("failed")
    assert "NamesAccepted is False" in define("clashes")["msg"]
    site.kubectl(
        "create -f-",
        stdin={"apiVersion": f"{group}/v1", "kind": "Db", "metadata": {"name": "main"}},
    )
    site.report(f"dbs.{group}/main", {"conditions": [{"type": "Degraded", "status": "True"}]})
    assert not waiting.done()
    site.report(f"dbs.{group}/main", {"conditions": [{"type": "Degraded", "status": "False"}]})
    holds(waiting)

    waiting = site.waiting({**database, "state": "absent"}, {"kind": "cm", "name": "later"})
    site.kubectl(f"delete crd clashes.{group} dbs.{group}")
    site.kubectl("create cm later")
    holds(waiting)


def test_a_local_api_service_is_available(site):
    assert not site.wait({"kind": "APIService", "name": "v1.apps"}).get("failed")


def test_an_object_that_will_not_go_is_shown_with_its_finalizer(site):
    site.kubectl("create cm held")
    site.kubectl("patch cm held -p", '{"metadata": {"finalizers": ["ex.test/hold"]}}')
    site.kubectl("delete cm held --wait=false")
    gone = {"kind": "cm", "name": "held", "state": "absent"}
    assert "finalizers ex.test/hold" in site.wait(gone, timeout=0)["msg"]
    assert site.wait({**gone, "state": "ready"}, timeout=0)["failed"]
    waiting = site.waiting(gone)
    site.kubectl("patch cm held -p", '{"metadata": {"finalizers": null}}')
    holds(waiting)


@pytest.mark.parametrize("verbs", ["get", "get,list"])
def test_a_user_who_may_not_watch_can_wait_and_a_refusal_is_not_absence(site, unique, verbs):
    site.kubectl(f"create role reader --verb={verbs} --resource=cm,sa")
    site.kubectl(f"create rolebinding reader --role=reader --user={unique}")
    waiting = site.waiting({"kind": "cm", "name": "later"}, user=unique)
    site.kubectl("create cm later")
    holds(waiting)
    hidden = {"kind": "secret", "name": "x", "state": "absent"}
    assert site.wait(hidden, user=unique, timeout=0)["cause"] == "forbidden"


def test_a_wait_outlasts_a_restart_of_the_server(core, control_plane):
    plane = control_plane(version=programs.KUBERNETES, controller_manager=False).start().wait()
    plane.kubectl("create", "cm", "old")
    objects = [{"kind": "cm", "name": "old", "state": "absent"}]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(
            core, "kube_wait", kubeconfig=plane.kubeconfig(), service_accounts=[], objects=objects
        )
        time.sleep(1)
        plane.servers[0].kill()
        plane.servers[0].start()
        plane.wait()
        assert not waiting.done(), waiting.result()
        plane.kubectl("delete", "cm", "old")
        holds(waiting)


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "a"},
        {"kind": "cm", "name": ""},
        {"kind": "cm", "name": "a", "count": 2},
        {"kind": "cm", "state": "absent", "condition": "Ready"},
        {"kind": "cm", "condition": "Ready="},
        {"kind": "cm", "nmae": "a"},
    ],
)
def test_an_entry_that_makes_no_sense_is_refused_before_connecting(core, entry):
    result = core("kube_wait", server=f"https://127.0.0.1:{free_port()}", objects=[entry])
    assert result["cause"] == "invalid_arguments"
    assert "objects[0]" in result["msg"]
