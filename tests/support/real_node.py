"""Plays, workloads and probes for the guest in lab/guest."""

import json

from lab.guest.container import BUSYBOX

# A kubelet without an API server, as a master's is until its static pods run.
STANDALONE_KUBELET = {
    "/etc/default/kubelet": 'KUBELET_EXTRA_ARGS="--kubeconfig= --bootstrap-kubeconfig="',
    "/var/lib/kubelet/config.yaml": """
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
staticPodPath: /etc/kubernetes/manifests
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
""",
    "/etc/kubernetes/manifests/static.yaml": f"""
apiVersion: v1
kind: Pod
metadata: {{name: static}}
spec:
  hostNetwork: true
  containers:
    - name: httpd
      image: {BUSYBOX}
      command: [/bin/sh, -c, "trap exit TERM; hostname > /index.html; httpd -f -p 8080 -h / & wait"]
""",
}
ASK_STATIC_POD = "busybox wget -qO- http://127.0.0.1:8080"


class Worker:
    """The guest as the host `name` of an inventory that also has the cluster's master."""

    def __init__(self, ansible, guest, cluster, name, **variables):
        groups = {
            "kube_control_plane": {"hosts": {"master1": cluster.master.vars}},
            "kube_node": {"hosts": {name: guest.vars | variables}},
        }
        self.ansible, self.name = ansible, name
        self.inventory = ansible.directory / f"{name}.json"
        self.inventory.write_text(json.dumps(groups))

    def play(self, *tasks):
        """The result of each task."""
        run = self.ansible.play(list(tasks), self.inventory, hosts=self.name, become=True)
        return [event["result"] for event in run.events]

    def playbook(self, playbook, *flags, **options):
        arguments = ["-i", self.inventory, f"--limit={self.name}", *flags, playbook]
        return self.ansible.run("ansible-playbook", *arguments, **options)

    def doctor(self):
        """The findings about the host's name, kubelet and Node, by cause."""
        # The doctor's few seconds can be too few for an emulated processor.
        finished = "'not_finished' not in examination.findings | map(attribute='cause')"
        patiently = {"register": "examination", "until": finished, "retries": 10}
        [result] = self.play(task("kube_doctor", fail=False) | patiently)
        print(*result["report"], sep="\n")
        areas = {"hostname", "kubelet", "node"}
        return {found["cause"]: found for found in result["findings"] if found["area"] in areas}


def task(module, **options):
    return {f"muster.cluster.{module}": options}


def failing(module, **options):
    return task(module, **options) | {"ignore_errors": True}


def on_master(module, **options):
    return task(module, **options) | {"delegate_to": "master1"}


def workload(kind, name, script=None):
    """A Deployment, DaemonSet or Job whose pod runs `script`, or else sleeps."""
    container = {"name": name, "image": BUSYBOX}
    if script:
        container["command"] = ["/bin/sh", "-c", script]
    spec = {
        "template": {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    }
    if kind == "Job":
        spec["template"]["spec"]["restartPolicy"] = "Never"
        spec["backoffLimit"] = 0
    else:
        spec["selector"] = {"matchLabels": {"app": name}}
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "default"},
        "spec": spec,
    }


def wait_for_kubelet_to_log(guest, pattern):
    """Only the kubelet's latest run counts."""
    this_run = "_SYSTEMD_INVOCATION_ID=$(systemctl show kubelet --property=InvocationID --value)"
    guest.wait_for(f"journalctl {this_run} | grep -q '{pattern}'")


def listed(cluster, *arguments):
    return json.loads(cluster.kubectl("get", *arguments, "--output=json").stdout)["items"]


def is_ready(node_or_pod):
    conditions = node_or_pod["status"].get("conditions", [])
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)
