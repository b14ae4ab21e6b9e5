"""Three masters and two workers that have joined a cluster, for the collection's playbooks.

The hosts, API servers and etcd are real. A thread plays the kubelets, and a script the reboot.
"""

import contextlib
import json
import threading
import uuid

from lab import pki
from lab.control_plane import ControlPlane
from lab.etcd import Etcd
from lab.host import Host
from support import installed
from support.heartbeats import Api, Kubelet

MASTERS, WORKERS = ("m1", "m2", "m3"), ("Worker_1", "w2")
NODES = {name: name.lower().replace("_", "-") for name in (*MASTERS, *WORKERS)}
KUBESPRAY = {"kube_control_plane": MASTERS, "etcd": MASTERS, "kube_node": WORKERS}
OPENSHIFT = {"masters": MASTERS, "etcd": MASTERS, "nodes": (*MASTERS, *WORKERS)}
PODS = "/api/v1/namespaces/default/pods"
# Every inventory has these, so that no test can reach this machine's own shutdown.
REBOOT = {
    "rolling_reboot_command": "/var/lib/bin/pretend-to-reboot",
    "rolling_boot_time_command": "cat /run/boot_id",
}


class Fleet(contextlib.ExitStack):
    """A host's kubelet is silent while it is in `silent`. `reboots` has what each reboot found."""

    def __init__(self, directory):
        super().__init__()
        etcd = Etcd(directory / "etcd", members=3, ca=pki.authority(directory, "etcd-ca"))
        self.plane = self.enter_context(ControlPlane(directory / "plane", servers=3, etcd=etcd))
        self.plane.start()
        self.hosts = {name: self.enter_context(Host(directory / name, "n1")) for name in NODES}
        for index, name in enumerate(MASTERS):
            self._install_master(self.hosts[name], index)
        for host in self.hosts.values():
            host.write("/run/boot_id", "first")
            host.install("pretend-to-reboot", "touch /run/rebooting")
            host.start()
        self.plane.wait()
        # No test stops the last API server.
        self.api = Api(self.plane, server=2)
        account = {"metadata": {"name": "default"}}
        self.api("POST", "/api/v1/namespaces/default/serviceaccounts", account)
        self.kubelets = {
            name: Kubelet(self.api, node, {"kubernetes.io/hostname": node})
            for name, node in NODES.items()
        }
        self.silent, self.reboots = set(), []
        self._ended = threading.Event()
        for name in NODES:
            thread = threading.Thread(target=self._live, args=[name], daemon=True)
            thread.start()
            self.callback(thread.join)
        self.callback(self._ended.set)

    def reset(self):
        """Everything runs, and each Node is schedulable and has one pod."""
        for host in self.hosts.values():
            host.start().path("/run/serviced").unlink(missing_ok=True)
        self.plane.start().wait().etcd.wait()
        self.silent.clear()
        self.reboots.clear()
        self.api("DELETE", PODS)
        for name, kubelet in self.kubelets.items():
            blank = {"metadata": {"annotations": None}, "spec": {"unschedulable": None}}
            self.api("PATCH", kubelet.node, blank)
            self.add_pod(name)

    def add_pod(self, name, controlled=True):
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1"}
        owners = [{**owner, "controller": True}] if controlled else []
        spec = {"nodeName": NODES[name], "terminationGracePeriodSeconds": 0}
        spec["containers"] = [{"name": "web", "image": "web"}]
        metadata = {"generateName": "web-", "ownerReferences": owners}
        self.api("POST", PODS, {"metadata": metadata, "spec": spec})

    def inventory(self, directory, groups):
        children = {group: {"hosts": dict.fromkeys(names)} for group, names in groups.items()}
        hosts = {name: host.vars for name, host in self.hosts.items()}
        path = directory / "hosts.json"
        path.write_text(json.dumps({"all": {"hosts": hosts, "vars": REBOOT, "children": children}}))
        return path

    def node(self, name):
        return self.api("GET", self.kubelets[name].node)

    def cordoned(self):
        return [name for name in NODES if self.node(name)["spec"].get("unschedulable")]

    def annotated(self):
        return [name for name in NODES if self.node(name)["metadata"].get("annotations")]

    def drained(self):
        busy = {pod["spec"]["nodeName"] for pod in self.api("GET", PODS)["items"]}
        return [name for name, node in NODES.items() if node not in busy]

    def serviced(self):
        """How many lines each host has in /run/serviced, if any."""
        files = {name: host.path("/run/serviced") for name, host in self.hosts.items()}
        return {name: file.read_text().count("\n") for name, file in files.items() if file.exists()}

    def _install_master(self, host, index):
        installed.kubeadm(host, self.plane, self.plane.etcd)
        host.write("/etc/kubernetes/admin.conf", json.dumps(self.plane.config(index)))
        manifest = host.path("/etc/kubernetes/manifests/kube-apiserver.yaml")
        first, own = (f"secure-port={self.plane.ports[at]}" for at in (0, index))
        manifest.write_text(manifest.read_text().replace(first, own))

    def _live(self, name):
        while not self._ended.wait(0.5):
            # A request fails while etcd elects a leader.
            with contextlib.suppress(ConnectionError):
                if self.hosts[name].path("/run/rebooting").exists():
                    self._reboot(name)
                elif name not in self.silent:
                    self.kubelets[name].renew()

    def _reboot(self, name):
        """As on a real host, ssh is back first, then the Lease, the status and the API server."""
        host, kubelet, boot_id = self.hosts[name], self.kubelets[name], uuid.uuid4().hex
        host.path("/run/rebooting").unlink()
        found = {
            "host": name,
            "drained": name in self.drained(),
            "cordoned": self.cordoned(),
            "servers": [self.plane.ready(index) for index in range(len(MASTERS))],
        }
        if name == MASTERS[0]:
            self.plane.servers[0].kill()
        host.write("/run/boot_id", boot_id)
        for _ in range(8):
            self._ended.wait(0.5)
            kubelet.renew()
        self.reboots.append({**found, "cordoned_until_back": name in self.cordoned()})
        kubelet.post(boot_id=boot_id)
        self.plane.servers[0].start()
