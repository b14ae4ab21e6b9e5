"""Where kube_apply's objects come from: `files`, trees, kustomizations, and what is not for it."""

import json
import os
import shutil
import subprocess
import tarfile

import pytest

from lab import programs
from lab.controller import Ansible

RULE = '{{ $labels.instance }} is down {% raw %} {{ 6 * 7 }} {# "ü" #}'
CHART = {
    "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    "values.yaml": "replicas: 1\n",
    "crds/plain.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}",
    "templates/if.yaml": "{{- if .Values.on }}\napiVersion: v1\nkind: Service\n{{- end }}\n",
    "templates/name.yaml": 'apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ include "name" . }}\n',
    "templates/quoted.yaml": 'apiVersion: v1\nkind: Pod\nmetadata: {name: "{{ .Release.Name }}"}\n',
}


def config_map(name, **data):
    lines = [f"  {key}: '{value}'\n" for key, value in data.items()]
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n{''.join(lines)}"


OVERLAY = {
    "base/kustomization.yaml": "resources: [web.yaml]\n",
    "base/web.yaml": config_map("web", size="small", rule=RULE),
    "prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-\n"
    "patchesStrategicMerge: [patch.yaml]\n",
    "prod/patch.yaml": config_map("web", size="large"),
}


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def names(result):
    assert not result.get("failed"), result["msg"]
    return [entry["name"] for entry in result["objects"]]


def refusal(result):
    assert (result.get("cause"), result.get("objects", [])) == ("invalid_manifest", []), result
    return result["msg"]


@pytest.fixture
def apply(core, cluster, namespace):
    task = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace}
    return lambda src, **options: core("kube_apply", src=src, **task, **options)


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """`install(*programs)` leaves only those on PATH."""

    def only(*found):
        directory = tmp_path_factory.mktemp("bin")
        for program in found:
            (directory / program.name).symlink_to(program)
        monkeypatch.setenv("PATH", str(directory))

    return only


def test_a_tree_is_read_in_kubectls_order_and_each_directory_once(apply, tmp_path):
    paths = ["a.yml", "b/1.yaml", "b/deep.yaml/2.json", "b.yaml", "c/notes.txt"]
    top = write(tmp_path / "top", {path: config_map("same", last=path) for path in paths})
    write(tmp_path, {"linked/z.yaml": config_map("linked"), "beside.yaml": config_map("beside")})
    links = {"b/loop": top, "b/self": "self", "d": "../linked", "e": "../linked", "up": ".."}
    for name, target in links.items():
        (top / name).symlink_to(target)
    assert names(apply(top)) == ["same"]
    result = apply(top, recursive=True)
    assert sorted(names(result)) == ["linked", "same"]
    said = "\n".join(result["warnings"]).replace(f"{top}/", "")
    assert "b/self is not read" in said
    assert "up is not read" in said
    assert sorted(paths[:4], key=said.index) == paths[:4]
    assert "`recursive`" in apply(top / "c")["fix"]


@pytest.mark.parametrize(
    ("program", "name"),
    [
        (programs.kubectl, "kustomization.yaml"),
        (programs.oc, "kustomization.yml"),
        (lambda: programs.tool("kustomize"), "Kustomization"),
    ],
    ids=["kubectl", "oc", "kustomize"],
)
def test_an_overlay_is_rendered_by_whichever_program_is_there(
    apply, cluster, namespace, install, tmp_path, monkeypatch, program, name
):
    write(tmp_path, OVERLAY)
    (tmp_path / "prod/kustomization.yaml").rename(tmp_path / "prod" / name)
    (tmp_path / "prod").rename(tmp_path / "--prod")
    monkeypatch.chdir(tmp_path)
    install(program())
    assert apply("--prod", check_mode=True)["changed"]
    result = apply("--prod")
    assert (names(result), result["changed"]) == (["prod-web"], True)
    [warning] = result["warnings"]
    assert "warns: 'patchesStrategicMerge' is deprecated" in warning
    assert cluster.get("cm", "prod-web", namespace)["data"] == {"size": "large", "rule": RULE}
    assert not apply("--prod")["changed"]
    assert "Name its directory" in apply(f"--prod/{name}")["fix"]


def test_a_kubectl_that_is_too_old_gives_way_and_none_at_all_is_explained(apply, install, tmp_path):
    generator = "configMapGenerator: [{name: a, envs: [a.env]}]\n"
    write(tmp_path, {"kustomization.yaml": generator, "a.env": "A=1\n"})
    old, new = programs.kubectl("1.20"), programs.tool("kustomize")
    install(old)
    assert "newer kubectl" in apply(tmp_path)["fix"]
    install(old, new)
    assert names(apply(tmp_path))[0].startswith("a-")
    install()
    assert "needs kubectl, oc or kustomize" in apply(tmp_path)["msg"]


def test_one_overlay_holds_a_definition_and_its_resource(apply, install, unique, tmp_path):
    group = f"{unique}.example.test"
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": spec,
    }
    files = {
        "kustomization.yaml": "resources: [widget.yaml, crd.yaml]\n",
        "widget.yaml": f"apiVersion: {group}/v1\nkind: Widget\nmetadata: {{name: one}}\n",
        "crd.yaml": json.dumps(definition),
    }
    install(programs.kubectl())
    assert names(apply(write(tmp_path, files))) == [f"widgets.{group}", "one"]
    assert names(apply(tmp_path, state="absent")) == ["one", f"widgets.{group}"]


def test_a_kustomization_in_a_tree_is_rendered_unless_another_builds_on_it(
    apply, install, tmp_path
):
    install(programs.kubectl())
    write(tmp_path, OVERLAY | {"plain.yaml": config_map("plain")})
    assert f"prod: it builds on {tmp_path}/base" in refusal(apply(tmp_path, recursive=True))
    shutil.rmtree(tmp_path / "prod")
    write(tmp_path, {"base/unlisted.yaml": config_map("unlisted")})
    assert sorted(names(apply(tmp_path, recursive=True))) == ["plain", "web"]


def test_a_tree_that_cannot_be_read_whole_prunes_nothing(apply, cluster, namespace, tmp_path):
    write(tmp_path, {"a.yaml": config_map("a"), "shop/b.yaml": config_map("b")})
    assert apply(tmp_path, recursive=True, prune="tree")["changed"]
    write(tmp_path / "shop", CHART)
    assert "Helm chart" in refusal(apply(tmp_path, recursive=True, prune="tree"))
    assert cluster.get("cm", "b", namespace)
    shutil.rmtree(tmp_path / "shop")
    assert apply(tmp_path, recursive=True, prune="tree")["changed"]
    assert not cluster.get("cm", "b", namespace)


def test_objects_in_files_with_a_tools_name_are_still_objects(apply, tmp_path):
    write(tmp_path, {"kustomization.yaml": config_map("a"), "Chart.yaml": config_map("b")})
    assert sorted(names(apply(tmp_path))) == ["a", "b"]


SECRET = "apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}\n"
SLIPS = {
    "secretGenerator: [{name: s, literals: [a=hunter2, 'x]: hunter2']}]": "not KEY=VALUE",
    "secretGenerator: [{name: s, envs: [bytes.env]}]": "bytes.env",
    "secretGenerator: [{name: s, envs: [lines.env]}, {name: t, envs: [gone.env]}]": ".env",
    "secretGenerator: [{name: s, literals: [a=hunter2], behavior: merge}]": "Secret s does not",
    "secretGenerator: [{name: s, literals: [*hunter2]}]": "unknown anchor",
    "secretGenerator: [{name: s, literals: [user=hunter2, user=hunter2]}]": "user",
    "secretGenerator: [{name: s, files: [a=b=hunter2]}]": "KEY=PATH",
    "resources: [nameless.yaml]": "missing metadata.name",
    "resources: [secrets/the-rather-long-name-of-a-manifest.yaml]": "of-a-manifest.yaml",
    f"patchesStrategicMerge: [{json.dumps(SECRET)}]": "",
    "patches: [{patch: 'stringData: {a: hunter2}'}]": "",
}


@pytest.mark.parametrize("version", ["1.34", "1.23"])
def test_an_error_of_kustomize_is_told_without_its_secrets(apply, install, tmp_path, version):
    install(programs.kubectl(version))
    inputs = {"bytes.env": b"A=hunter2\xff\n", "lines.env": "a hunter2\n", "nameless.yaml": SECRET}
    for kustomization, telling in SLIPS.items():
        result = apply(write(tmp_path, inputs | {"kustomization.yaml": kustomization}))
        assert refusal(result).startswith(f"{tmp_path}: kubectl kustomize failed")
        assert telling in result["msg"]
        assert "hunter2" not in json.dumps(result)
        assert "104 117 110" not in result["msg"]


def test_every_form_of_a_chart_is_pointed_to_helm(apply, install, tmp_path):
    install(programs.kubectl())
    chart = write(tmp_path / "tree/shop", CHART)
    with tarfile.open(tmp_path / "shop-1.0.0.tgz", "w:gz") as package:
        package.add(chart, "shop")
    loose = shutil.copytree(chart / "templates", tmp_path / "loose")
    inflating = write(tmp_path / "inflating", {"kustomization.yaml": "helmCharts: [{name: a}]"})
    whole = [chart, chart.parent, tmp_path / "shop-1.0.0.tgz", "oci://example.test/shop", inflating]
    parts = [
        chart / "Chart.yaml",
        chart / "values.yaml",
        chart / "templates",
        chart / "templates/if.yaml",
    ]
    for src in [*whole, *parts, *loose.iterdir()]:
        result = apply(src, recursive=True)
        assert "apiVersion" not in refusal(result) + result["fix"]
        assert "kubernetes.core.helm" in result["fix"], result
    assert names(apply(chart / "crds")) == ["plain"]


def test_values_are_known_without_their_chart(apply, tmp_path):
    write(tmp_path, {"prod-values.yml": "kind: DaemonSet\nreplicas: 1\n"})
    assert "the values of a Helm chart" in refusal(apply(tmp_path))


def test_a_vault_value_is_refused_and_a_carried_vault_file_is_not(apply, tmp_path):
    tagged = "  a: !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n"
    for encoding in ("utf-8", "utf-16"):
        write(tmp_path, {"a.yml": (config_map("a") + tagged).encode(encoding)})
        assert ".data.a is a !vault value" in refusal(apply(tmp_path))
    for carried in (tagged.replace("!vault ", ""), "  vars: |\n" + tagged.replace("  ", "    ")):
        assert names(apply(write(tmp_path, {"a.yml": config_map("a") + carried}))) == ["a"]


def test_a_line_of_an_env_file_that_is_no_key_is_not_shown(apply, install, tmp_path):
    install(programs.kubectl())
    generator = "secretGenerator: [{name: a, envs: [a.env]}]"
    files = {"kustomization.yaml": generator, "a.env": "KEY=first line\nhunter2 follows\n"}
    result = apply(write(tmp_path / "generated", files))
    assert "KEY=VALUE" in result["fix"] and "hunter2" not in json.dumps(result)


def test_a_slip_beside_a_quoted_template_is_not_blamed_on_helm(apply, tmp_path):
    text = config_map("injector", template="{{ .Values.image }}") + "  a: b\n  c: d\n\te: f\n"
    result = apply(write(tmp_path, {"istio.yaml": text}))
    assert "istio.yaml:9: " in refusal(result)
    assert "helm" not in result["fix"]


def test_too_much_on_the_controller_is_refused_unread(core, tmp_path):
    for name in ("a.yaml", "b.yaml"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(200 << 20)
    result = core("load_files", paths=[tmp_path])
    assert (result["cause"], result["file"]) == ("too_large", str(tmp_path / "b.yaml"))


ROLE = """
- {name: tree, muster.cluster.kube_apply: {files: [monitoring, login.yml], recursive: true}}
- {name: again, muster.cluster.kube_apply: {files: [monitoring, login.yml], recursive: true}}
- {name: overlay, muster.cluster.kube_apply: {files: shop/prod}}
- {name: broken, muster.cluster.kube_apply: {files: broken.yml}, register: broken}
- {name: shown, debug: {msg: "{{ broken.msg }}"}, run_once: true}
- name: "{{ item }}"
  muster.cluster.kube_apply: {files: "{{ item }}"}
  loop: [nowhere.yml, locked.yml, sealed, inline.yml, "", "kind: Secret\\ndata: hunter2"]
  run_once: true
"""


@pytest.mark.parametrize("version", ["2.18", "newest"])
def test_a_roles_files_reach_the_cluster_as_they_are(cluster, namespace, tmp_path, version):
    ansible = Ansible(tmp_path, version)
    files = {
        "monitoring/rules.yaml": config_map("rules", rule=RULE),
        "monitoring/windows/bom.yml": config_map("bom", rule=RULE).encode("utf-8-sig"),
        "monitoring/windows/wide.yml": config_map("wide", rule=RULE)
        .replace("\n", "\r\n")
        .encode("utf-16"),
        "login.yml": config_map("login", rule=RULE),
        "locked.yml": config_map("locked"),
        "inline.yml": config_map("inline") + "  a: !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n",
        "sealed/kustomization.yaml": "secretGenerator: [{name: a, files: [key]}]",
        "broken.yml": "# a comment\napiVersion: v1\nkind: Pod\n"
        "metadata: {name: a, labels: {'{{ 6 * 7 }}': 1}}\n",
    }
    root = write(tmp_path / "roles/addon/files", files)
    write(root / "shop", OVERLAY)
    # Only the controller has a kubectl, which notes each run.
    wrapper = f'#!/bin/sh\necho >>{tmp_path}/runs\nsleep 1\nexec {programs.kubectl()} "$@"\n'
    write(tmp_path, {"roles/addon/tasks/main.yml": ROLE, "bin/kubectl": wrapper})
    write(tmp_path, {"password": "right", "other": "wrong"})
    (tmp_path / "bin/kubectl").chmod(0o755)
    for password, name in (("password", "login.yml"), ("other", "locked.yml")):
        encrypt = [ansible.bin / "ansible-vault", "encrypt", f"--vault-password-file={password}"]
        subprocess.run([*encrypt, root / name], cwd=tmp_path, check=True, capture_output=True)
    shutil.copy(root / "login.yml", root / "sealed/key")
    config = cluster.config()
    config["contexts"][0]["context"]["namespace"] = namespace
    write(tmp_path, {"config": json.dumps(config)})

    run = ansible.play(
        [{"import_role": {"name": "addon"}}],
        ["m1", "m2"],
        "--vault-password-file=password",
        env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"},
        environment={"KUBECONFIG": str(tmp_path / "config"), "PATH": "/nowhere"},
        ignore_errors=True,
    )

    def results(task):
        return list(run.task(task).values())

    assert sorted(names(results("tree")[0])) == ["bom", "login", "rules", "wide"]
    for name in ("bom", "login", "rules", "wide", "prod-web"):
        assert cluster.get("cm", name, namespace)["data"]["rule"] == RULE
    for task, writers in (("tree", 1), ("again", 0), ("overlay", 1)):
        assert sum(result["changed"] for result in results(task)) == writers
    assert "'patchesStrategicMerge' is deprecated" in " ".join(run.output.split())
    # One run for both masters' overlay, and one for `sealed`.
    assert (tmp_path / "runs").read_text() == "\n\n"
    broken = results("broken")[0]
    assert (broken["file"], broken["line"]) == (str(root / "broken.yml"), 2)
    assert "labels.{{ 6 * 7 }} is a number" in results("shown")[0]["msg"]
    nowhere, locked, sealed, inline, empty, text = run.result["results"]
    assert f"{root}/nowhere.yml" in refusal(nowhere)
    assert f"{root}/locked.yml: it cannot be decrypted" in refusal(locked)
    assert "kustomize cannot decrypt" in refusal(sealed)
    assert "inline.yml:1: .data.a is a !vault value" in refusal(inline)
    assert empty["msg"] == "files must be a path or a list of paths."
    assert "looks like YAML" in text["msg"]
    assert "hunter2" not in text["msg"]
