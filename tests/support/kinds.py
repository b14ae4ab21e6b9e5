"""Small manifests of the kinds that the apply tests use."""

RBAC = "rbac.authorization.k8s.io"


def thing(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def space(name):
    return thing("v1", "Namespace", name)


def config_map(name="c", namespace=None, **data):
    return thing("v1", "ConfigMap", name, namespace, data=data)


def secret(name="s", namespace=None, **data):
    return thing("v1", "Secret", name, namespace, stringData=data)


def account(name="a", namespace=None):
    return thing("v1", "ServiceAccount", name, namespace)


def service(name="svc", namespace=None, **spec):
    return thing("v1", "Service", name, namespace, spec={"ports": [{"port": 80}], **spec})


def container(**fields):
    return {"name": "c", "image": "example.invalid/x:1", **fields}


def deployment(name="d", namespace=None, app="a", pod=None, **spec):
    template = {
        "metadata": {"labels": {"app": app}},
        "spec": {"containers": [container(**pod or {})]},
    }
    spec = {"selector": {"matchLabels": {"app": app}}, "template": template, **spec}
    return thing("apps/v1", "Deployment", name, namespace, spec=spec)


def claim(mode="ReadWriteOnce"):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    return thing("v1", "PersistentVolumeClaim", "data", spec=spec)


def rule(verbs, resources, group=""):
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


def role(name, *rules, namespace=None, kind="Role"):
    return thing(f"{RBAC}/v1", kind, name, namespace, rules=list(rules))


def binding(name, role, user="someone", namespace=None, role_kind="Role", kind="RoleBinding"):
    return thing(
        f"{RBAC}/v1",
        kind,
        name,
        namespace,
        roleRef={"apiGroup": RBAC, "kind": role_kind, "name": role},
        subjects=[{"apiGroup": RBAC, "kind": "User", "name": user}],
    )


def definition(group, plural="foos", kind="Foo", **properties):
    """A CRD whose `spec` has `properties`, each given by its type."""
    spec = {"type": "object", "properties": {k: {"type": v} for k, v in properties.items()}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return thing(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        f"{plural}.{group}",
        spec={
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    )


def foo(group, name="f", namespace=None, **spec):
    return thing(f"{group}/v1", "Foo", name, namespace, spec=spec)


def webhook(name, port, **settings):
    """A webhook on loopback for the ConfigMaps that have the label `test: name`."""
    matched = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
    hook = {
        "name": "hook.ex.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://127.0.0.1:{port}"},
        "objectSelector": {"matchLabels": {"test": name}},
        "rules": [{**matched, "operations": ["*"]}],
        **settings,
    }
    kind = "ValidatingWebhookConfiguration"
    return thing("admissionregistration.k8s.io/v1", kind, name, webhooks=[hook])
