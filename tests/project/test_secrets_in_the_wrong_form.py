"""Every option of every module is given a secret in every wrong form, and none is shown."""

import base64
import importlib
import json
import re
import sys

import pytest

from lab import CHECKOUT, programs
from lab.controller import Ansible
from support.inventory_steps import Site

COLLECTION = CHECKOUT / "python/ansible_collections/muster/cluster"
MODULES = sorted(path.stem for path in (COLLECTION / "library").glob("*.py"))
SECRET = "Zq8xW3vKs3cretP7"
TEXT = f"apiVersion: v1\nkind: Secret\nstringData:\n  password: {SECRET}\n"
ENCODED = base64.b64encode(TEXT.encode() * 2).decode()
# Text that the task is asked to write into an object that is no Secret, and may report.
WRITTEN = {"annotations", "description", "display_name", "from_literal", "labels", "selector"}


def forms(server):
    return {
        "manifest": TEXT,
        "lines": f"first line, {SECRET}, and\n{SECRET}\nlast line",
        "json": json.dumps({"kind": "Secret", "password": SECRET}),
        "base64": ENCODED,
        "wrapped base64": base64.encodebytes(TEXT.encode() * 2).decode(),
        "damaged pem": f"--BEGIN EC PRIVATE KEY--\n{SECRET}\n--END EC PRIVATE KEY--\n",
        "one-line pem": f"-----BEGIN PRIVATE KEY----- {SECRET} -----END PRIVATE KEY-----",
        "pem without dashes": f"BEGIN PRIVATE KEY {SECRET} END PRIVATE KEY",
        "jwt": f"eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.{SECRET}",
        "login": server.replace("://", f"://ann:{SECRET}@"),
        "map": {"password": TEXT},
        "list": [TEXT],
        "list of maps": [{"content": ENCODED}],
    }


def shown(output):
    """The secret or a piece of its base64, with what surrounds it, if `output` has one."""
    pieces = [SECRET, *(ENCODED[start : start + 12] for start in range(0, len(ENCODED) - 12, 12))]
    found = re.search("|".join(map(re.escape, pieces)), output, re.IGNORECASE)
    return found and output[max(0, found.start() - 90) : found.end()]


def sound_call(module, cluster, namespace, directory):
    """Options with which `module` gets as far as it can."""
    manifest = directory / "a.json"
    manifest.write_text('{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}')
    named = {"name": "a", "namespace": namespace}
    grant = {"namespace": namespace, "resource_kind": "cluster-role", "resource_name": "view"}
    own = {
        "kube": {"filename": [str(manifest)], "namespace": namespace},
        "kube_apply": {"src": str(manifest), "namespace": namespace},
        "kube_config": {"dest": str(directory / "config")},
        "kube_create": {"cmd": f"{programs.kubectl()} create cm a", "namespace": namespace},
        "kube_csr": {"nodes": ["a"]},
        "kube_delete": {**named, "kind": "ConfigMap"},
        "kube_doctor": {},
        "kube_node": {"name": "a"},
        "kube_patch": {**named, "kind": "ConfigMap", "labels": {"a": "b"}},
        "kube_info": {"kind": "ConfigMap", "namespace": namespace},
        "kube_token": {},
        "kube_wait": {},
        "oc_adm_manage_node": {"node": "a", "schedulable": False},
        "oc_adm_policy_group": {**grant, "group": "a"},
        "oc_adm_policy_user": {**grant, "user": "a"},
        "oc_clusterrole": {"name": "a"},
        "oc_edit": {"kind": "namespace", "name": namespace, "content": {"metadata.labels.a": "b"}},
        "oc_csr_approve": {"nodename": "a"},
        "oc_label": {"kind": "namespace", "name": namespace, "state": "list"},
        "oc_obj": {**named, "kind": "configmap", "files": [str(manifest)]},
        "oc_project": {"name": "a"},
        "oc_scale": {**named, "kind": "rc", "replicas": 1},
        "oc_service": {**named, "ports": [{"name": "web", "port": 80}]},
    }
    if module == "kube_hostname":
        return {"name": "a"}
    return {"kubeconfig": str(cluster.kubeconfig()), "timeout": 0, **own.get(module, named)}


@pytest.fixture
def plugin_utils(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(CHECKOUT / "python"), *sys.path])
    package = "ansible_collections.muster.cluster.plugins.plugin_utils"
    return importlib.import_module(f"{package}.options")


def placings(spec, value):
    """`value` as each option and suboption of `spec` in turn, with that option's name."""
    for name, option in spec.items():
        yield name, {name: value}
        for inner, placed in placings(option.get("options", {}), value):
            beside = {"etcd": {"endpoints": ["SERVER"]}, "objects": {"kind": "ConfigMap"}}[name]
            whole = {**beside, **placed}
            yield f"{name}.{inner}", {name: [whole] if option["type"] == "list" else whole}


@pytest.mark.parametrize("module", MODULES)
def test_no_option_shows_a_secret(module, core, cluster, namespace, tmp_path, plugin_utils):
    sound = sound_call(module, cluster, namespace, tmp_path)
    is_documented = not module.startswith("oc_")
    if is_documented:
        spec = plugin_utils.argument_spec(module)
    else:
        # These have their originals' options, which they list when given another.
        listed = core(module, check_mode=True, unknown=1, **sound)["msg"]
        names = listed.partition("The options are ")[2].strip(".").split(", ")
        spec = {name: {} for name in names if name not in WRITTEN}
    assert len(spec) > 4

    def run(options):
        try:
            checked = plugin_utils.validate(spec, options) if is_documented else options
        except plugin_utils.Failure as failure:
            return failure.result
        # Always in check mode: kube_hostname runs on this very machine.
        return core(module, check_mode=True, **checked)

    assert module == "kube_doctor" or not run(sound).get("failed")
    leaks = {}
    for form, value in forms(cluster.urls[0]).items():
        for name, placed in placings(spec, value):
            options = json.loads(json.dumps(sound | placed).replace("SERVER", cluster.urls[0]))
            if name == "argv":
                del options["cmd"]
            if leak := shown(json.dumps(run(options))):
                leaks.setdefault(name, f"{form}: {leak}")
    assert not leaks, "\n".join(f"{name}: {leak}" for name, leak in leaks.items())


def test_no_flag_of_a_create_line_and_no_field_of_a_kubeconfig_shows_a_secret(
    core, cluster, tmp_path
):
    flags = ["kubeconfig", "server", "context", "client-key", "certificate-authority", "namespace"]
    flags = [f"--{flag}=" for flag in (*flags, "from-file", "from-env-file", "as")]
    line = [str(programs.kubectl()), "create", "secret", "generic", "a"]
    results = {}
    for form, value in forms(cluster.urls[0]).items():
        if not isinstance(value, str):
            continue
        for flag in (*flags, "--from-file=key="):
            task = {"argv": [*line, flag + value], "chdir": tmp_path, "check_mode": True}
            results[form, flag] = core(
                "kube_create", kubeconfig=cluster.kubeconfig(), timeout=0, **task
            )
        for field in ("client-certificate", "client-key", "tokenFile"):
            config = cluster.config()
            user = {"client-certificate": cluster.admin.cert, "client-key": cluster.admin.key}
            config["users"][0]["user"] = user | {field: value}
            results[form, field] = core("kube_wait", kubeconfig=config, timeout=0)
    leaks = {case: shown(json.dumps(result)) for case, result in results.items()}
    assert not {case: leak for case, leak in leaks.items() if leak}


@pytest.mark.parametrize("version", ["2.9", "2.18", "newest"])
def test_ansible_prints_none_and_the_error_says_what_to_write(cluster, tmp_path, version):
    pem = forms("")["damaged pem"]
    cases = [
        ("kube_apply", {"src": "{{ text }}"}, "definition"),
        ("kube_apply", {"template": "{{ text }}"}, "definition"),
        ("kube_info", {"kind": "Pod", "kubeconfig": "{{ encoded }}"}, "| b64decode"),
        ("kube_wait", {"client_cert": str(cluster.admin.cert), "client_key": "{{ pem }}"}, "BEGIN"),
        ("kube_wait", {"context": {"password": "{{ word }}"}}, "context"),
        ("kube_wait", {"stage": "{{ word }}", "timeout": "{{ word }}"}, "timeout"),
        ("kube_hostname", {"name": "{{ text }}"}, "name"),
    ]
    connection = {"kubeconfig": str(cluster.kubeconfig()), "timeout": 0}
    tasks = [
        {f"muster.cluster.{module}": options if "host" in module else connection | options}
        for module, options, _ in cases
    ]
    secrets = tmp_path / "secrets.json"
    secrets.write_text(json.dumps({"text": TEXT, "encoded": ENCODED, "pem": pem, "word": SECRET}))
    flags = ["-vvv", "--check", f"-e@{secrets}"]
    run = Ansible(tmp_path, version).play(tasks, ["localhost"], *flags, ignore_errors=True)
    assert not shown(run.output + json.dumps(run.events))
    for (_, _, advice), event in zip(cases, run.events, strict=True):
        assert advice in event["result"]["msg"] + event["result"]["fix"], event


def test_an_inventory_source_shows_none(cluster, tmp_path):
    site = Site(tmp_path, "2.18")
    live = {"kubeconfig": str(cluster.kubeconfig()), "client_cert": str(cluster.admin.cert)}
    live |= {"client_key": str(cluster.admin.key), "require_control_plane": False}
    wrong = forms(cluster.urls[0])
    sources = []
    for value in map(wrong.get, ("manifest", "base64", "damaged pem", "jwt", "login")):
        files = [{name: value} for name in ("rke", "inventory")]
        others = [
            live | {name: value} for name in ("kubeconfig", "client_key", "context", "server")
        ]
        for options in files + others:
            sources.append(site.plugin(f"{len(sources)}.muster.yml", **options))
    site.ansible.env["ANSIBLE_INVENTORY_ENABLED"] = "auto"
    said = site.list(*sources).said
    assert "b64decode" in said and not shown(said)
