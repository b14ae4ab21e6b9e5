"""A Node with pods. There is no kubelet, so the tests write what one would."""

import json
import uuid

from lab.process import wait_until
from support import kinds


class Node:
    def __init__(self, apply, ready="True", name=None):
        self.apply, self.name = apply, name or f"node-{uuid.uuid4().hex[:10]}"
        status = {"conditions": [{"type": "Ready", "status": ready}]}
        node = kinds.thing("v1", "Node", self.name, status=status)
        apply(node, kinds.account("default"), kinds.config_map("owner"), state="created")
        # The garbage collector would remove a pod whose owner is made up.
        uid = apply.get("cm", "owner")["metadata"]["uid"]
        self.owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}

    def pod(self, name, app=None, grace=0, metadata=None, **spec):
        """The manifest of a pod here. With no grace period it goes without a kubelet."""
        spec = {"nodeName": self.name, "containers": [kinds.container()], **spec}
        pod = kinds.thing("v1", "Pod", name, spec=spec | {"terminationGracePeriodSeconds": grace})
        pod["metadata"] |= {"labels": {"app": app or name}}
        pod["metadata"] |= {"ownerReferences": [self.owner | {"controller": True}]}
        pod["metadata"] |= metadata or {}
        return pod

    def run(self, *pods, phase="Running"):
        self.apply(*pods, state="created")
        for pod in pods:
            self.report(pod["metadata"]["name"], phase)

    def report(self, name, phase="Running"):
        ready = {"type": "Ready", "status": str(phase == "Running")}
        status = {"status": {"phase": phase, "conditions": [ready]}}
        patch = self.apply.with_module("kube_patch")
        patch(kind="pod", name=name, subresource="status", patch=status)

    def budget(self, name, app, healthy, **spec):
        """A disruption budget, once its controller has counted `healthy` pods."""
        version = "policy/v1beta1" if self.apply.cluster.version == "1.20" else "policy/v1"
        spec["selector"] = {"matchLabels": {"app": app}}
        self.apply(kinds.thing(version, "PodDisruptionBudget", name, spec=spec))

        def has_counted():
            status = self.apply.get("pdb", name)["status"]
            return status.get("observedGeneration") and status["currentHealthy"] == healthy

        wait_until(has_counted, "the budget's count")

    def options(self, **options):
        return {"kubeconfig": self.apply.kubeconfig, "name": self.name, "timeout": 60, **options}

    def __call__(self, **options):
        """The result of kube_node, failed or not."""
        return self.apply.core("kube_node", **self.options(**options))

    def get(self):
        return self.apply.get("node", self.name)

    def is_cordoned(self):
        return self.get()["spec"].get("unschedulable", False)

    def pods(self):
        listed = self.apply.kubectl("get", "pods", "-ojson").stdout
        return sorted(pod["metadata"]["name"] for pod in json.loads(listed)["items"])

    def delete(self):
        self.apply.kubectl("delete", "node", self.name, "--ignore-not-found")
