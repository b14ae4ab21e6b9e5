"""Random manifests of eight kinds, and the commands and patches that people use on each."""

import base64
import dataclasses
from collections.abc import Callable

from support import kinds


def some(random, **choices):
    """Some of the keys, each with one of its values."""
    return {key: random.choice(values) for key, values in choices.items() if random.random() < 0.6}


def pairs(random):
    return some(random, a="12", b="12", c="12") or {"a": "1"}


def entries(random, *choices):
    """A list with at most one item of each choice, and at least one in all."""
    chosen = [random.choice(variants) for variants in choices if random.random() < 0.6]
    return chosen or [choices[0][0]]


def encoded(values):
    return {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}


def variables(random):
    reference = {"configMapKeyRef": {"name": "db", "key": "host"}}
    return entries(
        random,
        [{"name": "A", "value": "1"}, {"name": "A", "valueFrom": reference}],
        [{"name": "B", "value": "1"}, {"name": "B", "value": "2"}],
    )


def deployment(random):
    container = some(
        random,
        env=[variables(random)],
        args=[["x"], ["x", "y"]],
        resources=[{}, {"limits": {"memory": "1Gi"}}],
        livenessProbe=[{"httpGet": {"port": 1}}, {"tcpSocket": {"port": 1}}],
    )
    pod = some(random, nodeSelector=[pairs(random)], serviceAccountName=["one", "other"])
    pod["containers"] = [kinds.container(**container)]
    if random.random() < 0.3:
        pod["containers"].append(kinds.container(name="side"))
    spec = some(random, replicas=[0, 2], strategy=[{"type": "Recreate"}, {"type": "RollingUpdate"}])
    template = {"metadata": {"labels": {"app": "a"}}, "spec": pod}
    # Paused, so that the controller makes no pods.
    whole = {"selector": {"matchLabels": {"app": "a"}}, "template": template, "paused": True}
    return {"spec": {**whole, **spec}}


def in_container(**fields):
    return {"spec": {"template": {"spec": {"containers": [{"name": "c", **fields}]}}}}


def service(random):
    ports = entries(
        random,
        [{"name": "http", "port": 80}, {"name": "http", "port": 80, "targetPort": 8000}],
        [{"name": "tls", "port": 443}, {"name": "tls", "port": 8443}],
    )
    more = some(random, selector=[pairs(random)], sessionAffinity=["ClientIP", "None"])
    return {"spec": {"ports": ports, **more}}


def taints(random):
    return entries(random, *([{"key": key, "effect": "NoSchedule"}] for key in "ab"))


def references(random):
    return entries(random, [{"name": "one"}], [{"name": "other"}])


def rules(random):
    return entries(random, [kinds.rule("get", "pods")], [kinds.rule("get list", "secrets")])


def widget(random):
    parts = entries(random, *([{"name": name, "size": size} for size in (1, 2)] for name in "ab"))
    backup = [{"schedule": "daily"}, {"schedule": "daily", "keep": 1}]
    return {"spec": some(random, size=[1, 2], parts=[parts], backup=backup, extra=[pairs(random)])}


def widget_definition(group):
    definition = kinds.definition(group, size="integer")
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    text, number = {"type": "string"}, {"type": "integer"}
    part = {"type": "object", "required": ["name"], "properties": {"name": text, "size": number}}
    backup = {"schedule": text, "target": text, "keep": {**number, "default": 7}}
    schema["properties"]["spec"]["properties"] |= {
        "extra": {"type": "object", "additionalProperties": text},
        "backup": {"type": "object", "required": ["schedule"], "properties": backup},
        "parts": {
            "type": "array",
            "items": part,
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["name"],
        },
    }
    return definition


@dataclasses.dataclass
class Kind:
    api_version: str
    body: Callable  # The whole of a manifest, outside its metadata.
    part: Callable  # What a fragment might have of that.
    patches: list  # Strategic or merge patches, and lists for JSON patches.
    edits: list = dataclasses.field(default_factory=list)  # Commands, with {both} for the twins.
    makers: list = dataclasses.field(default_factory=list)  # Commands, with {name} for one twin.


def setting(path, value):
    return [{"op": "add", "path": path, "value": value}]


KINDS = {
    "Secret": Kind(
        "v1",
        body=lambda random: {"data": encoded(pairs(random))},
        part=lambda _: {"data": encoded({"part": "1"})},
        patches=[{"data": encoded({key: "9"})} for key in "az"] + [{"data": {"b": None}}],
        makers=["create secret generic {name} --from-literal=a=1 --from-literal=made=1"],
    ),
    "ConfigMap": Kind(
        "v1",
        body=lambda random: {"data": pairs(random)},
        part=lambda _: {"data": {"part": "1"}},
        patches=[{"data": {"a": "9"}}, {"data": {"z": "9"}}, {"data": {"b": None}}],
        makers=["create configmap {name} --from-literal=a=1 --from-literal=made=1"],
    ),
    "Deployment": Kind(
        "apps/v1",
        body=deployment,
        part=lambda random: random.choice(
            [{"spec": {"replicas": 3}}, in_container(env=[{"name": "PART", "value": "1"}])]
        ),
        patches=[
            in_container(env=[{"name": "INJECTED", "value": "1"}]),
            in_container(livenessProbe={"timeoutSeconds": 9}),
            {"spec": {"template": {"spec": {"nodeSelector": {"z": "9"}}}}},
            {"spec": {"template": {"spec": {"containers": [kinds.container(name="proxy")]}}}},
        ],
        edits=[
            "scale {both} --replicas=0",
            "scale {both} --replicas=4",
            "set env {both} --containers=c A=9",
            "set image {both} c=example.invalid/x:9",
            "set resources {both} --containers=c --requests=cpu=1",
            "set serviceaccount {both} theirs",
        ],
    ),
    "Service": Kind(
        "v1",
        body=service,
        part=lambda random: random.choice(
            [{"spec": {"selector": {"part": "1"}}}, {"spec": {"ports": [{"name": "p", "port": 7}]}}]
        ),
        patches=[
            setting("/spec/ports/0/port", 8080),
            setting("/spec/ports/-", {"name": "metrics", "port": 9090}),
            {"spec": {"selector": {"z": "9"}}},
        ],
        edits=["set selector {both} set=1"],
        makers=["expose deployment exposed --name={name} --port=80"],
    ),
    "Node": Kind(
        "v1",
        body=lambda random: {"spec": some(random, taints=[taints(random)], unschedulable=[False])},
        part=lambda _: {"spec": {"taints": [{"key": "part", "effect": "NoSchedule"}]}},
        patches=[{"spec": {"providerID": "cloud://1"}}],
        edits=["cordon {names}", "taint nodes {names} theirs=1:NoSchedule"],
    ),
    "ServiceAccount": Kind(
        "v1",
        body=lambda random: some(
            random,
            imagePullSecrets=[references(random)],
            secrets=[references(random)],
            automountServiceAccountToken=[True, False],
        ),
        part=lambda _: {"imagePullSecrets": [{"name": "part"}]},
        patches=[
            setting("/imagePullSecrets/-", {"name": "generated"}),
            {"secrets": [{"name": "generated"}]},
        ],
        makers=["create serviceaccount {name}"],
    ),
    "Role": Kind(
        f"{kinds.RBAC}/v1",
        body=lambda random: {"rules": rules(random)},
        part=lambda _: {"rules": [kinds.rule("get", "services")]},
        patches=[setting("/rules/-", kinds.rule("get", "nodes"))],
        makers=["create role {name} --verb=get --resource=pods"],
    ),
    "Foo": Kind(
        "{group}/v1",
        body=widget,
        part=lambda random: {
            "spec": random.choice([{"extra": {"part": "1"}}, {"parts": [{"name": "part"}]}])
        },
        patches=[
            {"spec": {"size": 9}},
            {"spec": {"extra": {"z": "9"}}},
            setting("/spec/backup/target", "injected"),
            setting("/spec/parts/-", {"name": "theirs"}),
        ],
    ),
}
