"""The drop-in against kubespray's own `kube`, from the checkout that KUBESPRAY names."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benches.rig import Json, Rig, Row
from lab import CHECKOUT, programs
from lab.control_plane import ControlPlane
from lab.host import Host

DROP_INS = CHECKOUT / "python/ansible_collections/muster/cluster/library"
# Those that download nothing and wait for no pod.
ROLES = (
    "cluster_roles",
    "registry",
    "external_provisioner/local_volume_provisioner",
    "external_provisioner/local_path_provisioner",
    "metrics_server",
    "ingress_controller/cert_manager",
    "csi_driver/csi_crd",
    "snapshots/snapshot-controller",
    "node_feature_discovery",
)


def _checkout() -> Path | None:
    if "KUBESPRAY" not in os.environ:
        print("kubespray is not measured: set KUBESPRAY to a checkout of it.", file=sys.stderr)
        return None
    return Path(os.environ["KUBESPRAY"]).resolve()


def loop_of_kube(rig: Rig) -> Iterator[Row]:
    if not (checkout := _checkout()):
        return
    each = {"loop": [rig.manifest(1, first) for first in range(100)]}
    theirs = {"filename": "{{ item }}", "namespace": rig.namespace(), "state": "latest"}
    rivals = {
        "ours": rig.apply(src="{{ item }}", namespace=rig.namespace()) | each,
        "kube": {"kube": {**theirs, "kubectl": str(programs.kubectl())}, **each},
    }
    rig.ansible.env["ANSIBLE_LIBRARY"] = f"{checkout}/plugins/modules"
    taken = rig.race(rivals, {"master": rig.local}, 1)
    yield Row("100 objects in a loop", taken["ours"], "kubespray's `kube`", taken["kube"], 0.25)


def roles(rig: Rig) -> Iterator[Row]:
    """Each side has a new cluster and a new host, and they take turns role by role."""
    if not (checkout := _checkout()):
        return
    own = {
        "ANSIBLE_LIBRARY": f"{checkout}/plugins/modules",
        "ANSIBLE_ROLES_PATH": f"{checkout}/roles",
    }
    sides = {"ours": own | {"ANSIBLE_ACTION_PLUGINS": str(DROP_INS)}, "theirs": own}
    with ExitStack() as running:
        masters = {side: _master(rig, rig.directory / side, running) for side in sides}
        for run, target in (("first", 0.2), ("second", None)):
            taken = dict.fromkeys(sides, 0.0)
            for role in ROLES:
                for side, env in sides.items():
                    taken[side] += _seconds_in_kube(rig, role, masters[side], env)
            work = f"The `kube` tasks of {len(ROLES)} roles, {run} run"
            yield Row(work, taken["ours"], "kubespray's `kube`", taken["theirs"], target)


def _master(rig: Rig, directory: Path, running: ExitStack) -> Path:
    """The inventory of a new master, whose /etc the roles may write to."""
    plane = running.enter_context(ControlPlane(directory / "plane")).start().wait()
    host = running.enter_context(Host(directory / "host", "master")).start()
    for path in ("/etc/kubernetes/admin.conf", f"{host.home}/.kube/config"):
        host.write(path, json.dumps(plane.config()))
    settings: Json = {
        **host.vars,
        "ansible_python_interpreter": rig.ssh["ansible_python_interpreter"],
        "bin_dir": str(programs.kubectl().parent),
        "kube_apiserver_endpoint": plane.urls[0],
        "kube_apiserver_client_cert": str(plane.admin.cert),
        "kube_apiserver_client_key": str(plane.admin.key),
        "local_path_provisioner_claim_root": "/var/lib/local-path/",
        "local_volume_provisioner_storage_classes": {
            "local-storage": {"host_dir": "/var/lib/disks", "mount_dir": "/var/lib/disks"}
        },
    }
    groups = ("kube_control_plane", "kube_node", "k8s_cluster", "etcd")
    inventory = directory / "inventory.json"
    inventory.write_text(json.dumps({group: {"hosts": {"master": settings}} for group in groups}))
    return inventory


def _seconds_in_kube(rig: Rig, role: str, inventory: Path, env: dict[str, str]) -> float:
    play = {"hosts": "all", "roles": ["kubespray_defaults", f"kubernetes-apps/{role}"]}
    rig.times.write_text("")
    # Under `upgrade`, cert_manager deletes its namespace and fills it again.
    rig.ansible.playbook([play], inventory, "--skip-tags=upgrade", env=env | {"BENCH_ONLY": "kube"})
    return sum(map(sum, rig.durations().values()))
