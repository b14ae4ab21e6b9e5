"""Seeded histories of one object, lived by two twins and written by real kubectl and Muster."""

import copy
import json
from random import Random

from support import kinds
from support.manifests import KINDS, pairs, some

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# What the control plane writes in its own time.
CHURN = ("deployment.kubernetes.io/revision", "node.alpha.kubernetes.io/", "node.kubernetes.io/")
# How the items of a list are told apart. Any other list is one value.
ITEM_KEYS = {"ports": "port", "taints": "key"} | dict.fromkeys(
    ["containers", "env", "imagePullSecrets", "parts", "secrets"], "name"
)


def leaves(found):
    """Each value of an object or a manifest, by its path."""

    def walk(value, path):
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from walk(inner, (*path, key))
        elif isinstance(value, list) and path[-1] in ITEM_KEYS:
            for item in value:
                yield from walk(item, (*path, str(item[ITEM_KEYS[path[-1]]])))
        elif not any(step.startswith((LAST_APPLIED, *CHURN)) for step in path):
            yield path, value

    body = {key: found[key] for key in found.keys() - {"apiVersion", "kind", "status"}}
    body["metadata"] = {key: found["metadata"].get(key, {}) for key in ("labels", "annotations")}
    return dict(walk(body, ()))


class History:
    """`ours` and `theirs` are the names of the twins. `told` is what has happened to both."""

    def __init__(self, apply, kind, group, seed):
        self.apply, self.kind, self.about = apply, kind, KINDS[kind]
        self.random = Random(f"{kind} {seed}")
        self.api_version = self.about.api_version.format(group=group)
        self.resource = f"foos.{group}" if kind == "Foo" else kind.lower()
        self.ours, self.theirs = (f"{apply.namespace}-{seed}-{end}" for end in ("m", "k"))
        self.both = [f"{self.resource}/{name}" for name in (self.ours, self.theirs)]
        self.told = [f"{kind}, seed {seed}"]
        self.applied = []  # The manifests of the applies that succeeded.

    def live(self):
        """Makes the twins, and edits them a few times. An edit that is refused is left out."""
        self.whole = self.manifest(self.about.body(self.random))
        makers = [self.create, self.client_side, self.server_side, self.helm, self.muster]
        self.random.choice(makers + [self.imperative] * 2 * bool(self.about.makers))()
        editors = [self.client_side, self.server_side, self.muster, self.muster, self.replace]
        editors += [self.helm, self.label, self.patch, self.controller]
        editors += [self.edit] * 3 * bool(self.about.edits)
        for _ in range(self.random.randint(0, 4)):
            self.whole = self.manifest(self.about.body(self.random))
            self.random.choice(editors)()

    def ending(self):
        """A whole manifest, the one that was last applied, or a fragment."""
        endings = [
            self.manifest(self.about.body(self.random)),
            self.applied[-1] if self.applied else self.whole,
            self.manifest(self.about.part(self.random), bare=True),
            self.manifest({"metadata": {"labels": {"part": "1"}}}, bare=True),
        ]
        [manifest] = self.random.choices(endings, weights=[3, 1, 1, 1])
        self.told.append(f"at last: {json.dumps(manifest)}")
        return manifest

    def manifest(self, body, bare=False):
        marks = some(self.random, labels=[pairs(self.random)], annotations=[pairs(self.random)])
        metadata = {} if bare else marks
        return {"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata, **body}

    def read(self):
        """Both twins, as the server has them."""
        done = self.apply.kubectl("get", *self.both, "-ojson", "--show-managed-fields")
        return json.loads(done.stdout)["items"]

    def twins(self, manifest):
        return [called(name, manifest) for name in (self.ours, self.theirs)]

    def kubectl(self, *words, objects=None):
        stdin = objects and kinds.thing("v1", "List", "", items=objects)
        done = self.apply.kubectl(*words, stdin=stdin, check=False)
        if done.returncode == 0:
            shown = json.dumps(objects[0]) if objects else ""
            self.told.append(f"kubectl {' '.join(words)} {shown}")
        return done.returncode == 0

    def send(self, *words):
        return self.kubectl(*words, "-f-", "--validate=false", objects=self.twins(self.whole))

    def create(self):
        self.send("create")

    def imperative(self):
        command = self.random.choice(self.about.makers)
        for name in (self.ours, self.theirs):
            self.kubectl(*command.format(name=name).split())

    def replace(self):
        objects = self.twins(self.whole)
        for new, old in zip(objects, self.read(), strict=True):
            new["metadata"]["resourceVersion"] = old["metadata"]["resourceVersion"]
        self.kubectl("replace", "-f-", "--validate=false", objects=objects)

    def client_side(self):
        if self.send("apply"):
            self.applied.append(self.whole)

    def server_side(self):
        if self.send("apply", "--server-side", "--force-conflicts"):
            self.applied.append(self.whole)

    def helm(self):
        """Helm 3 creates and patches under its own name, and Helm 4 applies."""
        if len(self.told) == 1 and self.random.random() < 0.6:
            self.send("create", "--field-manager=helm")
        else:
            self.send("apply", "--server-side", "--force-conflicts", "--field-manager=helm")

    def muster(self):
        if not self.apply.attempt(*self.twins(self.whole), timeout=20).get("failed"):
            self.told.append(f"kube_apply {json.dumps(self.whole)}")
            self.applied.append(self.whole)

    def label(self):
        verb, change = self.random.choice(["label", "annotate"]), ["a=9", "z=9", "b-"]
        self.kubectl(verb, "--overwrite", *self.both, self.random.choice(change))

    def patch(self, *flags):
        patch = self.random.choice(self.about.patches)
        merging = "merge" if self.kind == "Foo" else "strategic"
        kind = "json" if isinstance(patch, list) else merging
        self.kubectl("patch", *self.both, f"--type={kind}", "-p", json.dumps(patch), *flags)

    def controller(self):
        self.patch("--field-manager=controller")

    def edit(self):
        command = self.random.choice(self.about.edits)
        names = f"{self.ours} {self.theirs}"
        self.kubectl(*command.format(both=" ".join(self.both), names=names).split())


def called(name, manifest):
    manifest = copy.deepcopy(manifest)
    manifest["metadata"]["name"] = name
    return manifest
