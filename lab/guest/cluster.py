"""A control plane that the guest can join with kubeadm."""

import json
from pathlib import Path
from typing import Self

from lab import pki, programs
from lab.control_plane import ControlPlane
from lab.guest import image, network
from lab.host import Host
from lab.process import Process

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "serverTLSBootstrap": True,
}


class KubeadmCluster(ControlPlane):
    """Has a scheduler, signs certificates, and checks the kubelets' serving certificates.

    `master` is a throwaway host with an `admin.conf`. It runs no kubelet, and is no Node.
    """

    def __init__(self, directory: Path) -> None:
        network.require()
        ca = pki.authority(directory / "pki")
        client = ca.issue("kubelet-client", groups=["system:masters"], usages=["client"])
        serving = ca.issue("api", sans=[*pki.LOOPBACK, network.OUTSIDE], usages=["server"])
        flags = [
            "--bind-address=0.0.0.0",
            "--enable-bootstrap-token-auth",
            "--enable-admission-plugins=NodeRestriction",
            "--kubelet-preferred-address-types=InternalIP",
            f"--kubelet-certificate-authority={ca.cert}",
            f"--kubelet-client-certificate={client.cert}",
            f"--kubelet-client-key={client.key}",
        ]
        super().__init__(directory, controller_manager=True, ca=ca, serving=serving, flags=flags)
        self.endpoint = f"{network.OUTSIDE}:{self.ports[0]}"
        self.controller_manager.argv += [
            "--controllers=*,bootstrapsigner,tokencleaner",
            f"--cluster-signing-cert-file={ca.cert}",
            f"--cluster-signing-key-file={ca.key}",
        ]
        scheduler = [programs.kubernetes("kube-scheduler"), f"--kubeconfig={self.kubeconfig()}"]
        self.scheduler = Process(
            [*map(str, scheduler), "--leader-elect=false", "--secure-port=0"],
            directory / "kube-scheduler.log",
        )
        self.master = Host(directory / "master", "master1")
        admin = self.config(f"https://{self.endpoint}")
        self.master.write("/etc/kubernetes/admin.conf", json.dumps(admin))

    def initialise(self) -> Self:
        """Start it, and run the phases of `kubeadm init` that write what `kubeadm join` reads."""
        self.start().wait()
        self.scheduler.start()
        self.master.start()
        kubeadm = image.node_programs() / "kubeadm"
        version = {"apiVersion": "kubeadm.k8s.io/v1beta4"}
        init = {
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": network.OUTSIDE, "bindPort": self.ports[0]},
            "nodeRegistration": {"criSocket": "unix:///run/containerd/containerd.sock"},
        }
        cluster = {
            "kind": "ClusterConfiguration",
            "kubernetesVersion": self.master.run(f"{kubeadm} version --output=short"),
            "controlPlaneEndpoint": self.endpoint,
        }
        documents = map(json.dumps, [version | init, version | cluster, KUBELET])
        self.master.write("/etc/kubeadm.yaml", "".join(f"---\n{text}\n" for text in documents))
        for phase in ("upload-config all", "bootstrap-token"):
            self.master.run(f"{kubeadm} init phase {phase} --config=/etc/kubeadm.yaml")
        return self

    def close(self) -> None:
        """Kill every member, and the master."""
        self.master.close()
        self.scheduler.kill()
        super().close()
