"""Runs kube_apply in a namespace of the test's own."""

import copy
import uuid


class Applier:
    module = "kube_apply"

    def __init__(self, core, cluster):
        self.core, self.cluster = core, cluster
        self.namespace = f"test-{uuid.uuid4().hex[:10]}"
        self.kubeconfig = cluster.kubeconfig()
        cluster.kubectl("create", "namespace", self.namespace)

    def with_module(self, module):
        """The same for another module that writes, in the same namespace."""
        other = copy.copy(self)
        other.module = module
        return other

    def attempt(self, *objects, **options):
        """The result, failed or not."""
        usual = {"kubeconfig": self.kubeconfig, "namespace": self.namespace, "timeout": 60}
        given = {"definition": list(objects)} if objects else {}
        return self.core(self.module, **{**usual, **given, **options})

    def __call__(self, *objects, **options):
        """The actions of a run that must succeed."""
        result = self.attempt(*objects, **options)
        assert not result.get("failed"), result["msg"]
        actions = [entry["action"] for entry in result["objects"]]
        assert result["changed"] == any(action != "unchanged" for action in actions)
        return actions

    def thrice(self, *objects, **options):
        """Check mode, for real, and again: the first predicts the second, the third is idle."""
        before = self.writes()
        predicted = self(*objects, **options, check_mode=True)
        assert self.writes() == before
        assert self(*objects, **options) == predicted
        before = self.writes()
        assert set(self(*objects, **options)) == {"unchanged"}
        assert self.writes() == before
        return predicted

    def writes(self):
        return len(self.cluster.writes(self.namespace))

    def get(self, kind, name):
        return self.cluster.get(kind, name, self.namespace)

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("--namespace", self.namespace, *arguments, **options)
