"""An installer shaped like kubespray, with one variable set and no edit to its roles."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import ansible as ansible_package
import pytest

from lab import CHECKOUT
from lab.controller import Ansible
from lab.process import free_port
from support.kinds import config_map

LIBRARY = (CHECKOUT / "library").resolve()
COMMAND = LIBRARY.parent / "plugins/plugin_utils/dropins/path.py"


def muster_library(directory, **env):
    # -S: the command must work in an environment that has no Ansible.
    env = {"HOME": str(directory), **env}
    done = subprocess.run(
        [sys.executable, "-S", COMMAND],
        cwd=directory,
        env=env,
        capture_output=True,
        text=True,
        check=False,
    )
    return done.stdout.strip() or done.stderr


@pytest.fixture
def installer(tmp_path, cluster):
    """An Ansible that knows nothing of the collection, in the installer's directory."""

    def with_ansible(version="2.18"):
        ansible = Ansible(tmp_path / "installer", version)
        shutil.copytree(CHECKOUT / "tests/cases/kubespray", ansible.directory, dirs_exist_ok=True)
        ansible.env = {name: v for name, v in ansible.env.items() if "COLLECTIONS" not in name}
        ansible.env["ANSIBLE_ACTION_PLUGINS"] = muster_library(ansible.directory)
        ansible.env["KUBECONFIG"] = cluster.kubeconfig()
        return ansible

    return with_ansible


def test_a_role_installs_once_is_then_idle_and_upgrades_an_immutable_field(
    installer, cluster, unique, tmp_path
):
    ansible = installer()

    def run(label, *flags, hosts=("m1",)):
        given = {"addon_dir": str(tmp_path), "addon_namespace": unique, "addon_label": label}
        play = {"roles": ["addon"], "vars": {**given, "bin_dir": "/nowhere"}}
        return ansible.play([], hosts, *flags, **play)

    assert run("a", "--check").changed("Apply") == []
    assert cluster.get("namespace", unique) is None

    # No pod can become ready here, and `wait: true` must not wait for one.
    first = run("a", hosts=["m1", "m2"])
    assert first.task("Ask")["m1"]["msg"] == "False"
    items = [item for result in first.task("Apply").values() for item in result["results"]]
    assert sorted(item["msg"] for item in items if item["changed"]) == [
        f"success: namespace/{unique} created",
        "success: serviceaccount/addon created deployment.apps/addon created",
    ]

    writes = cluster.writes(unique)
    second = run("a")
    assert second.task("Ask")["m1"]["msg"] == "True"
    assert second.changed() == []
    assert cluster.writes(unique) == writes

    cluster.kubectl("create", "configmap", "legacy", "--namespace", unique)
    upgrade = run("b")
    assert upgrade.task("Apply")["m1"]["results"][1]["objects"][1]["action"] == "recreated"
    assert upgrade.result["msg"] == 'success: configmap "legacy" deleted'
    selector = cluster.get("deployment", "addon", unique)["spec"]["selector"]
    assert selector == {"matchLabels": {"app": "b"}}
    cluster.kubectl("delete", "namespace", unique, "--wait=false")


def test_unsetting_the_variable_is_the_way_back(installer):
    ansible = installer()
    del ansible.env["ANSIBLE_ACTION_PLUGINS"]
    run = ansible.play([{"kube": "resource=ns state=exists"}], check=False)
    assert run.result["msg"] == "the decoy ran"


def test_a_host_that_cannot_load_the_core_keeps_the_roles_own_module(installer, tmp_path):
    python = tmp_path / "python32"
    python.write_text(f'#!/bin/sh\nexec setarch linux32 {sys.executable} "$@"\n')
    python.chmod(0o755)
    hosts = {"old": {"ansible_python_interpreter": str(python)}}
    run = installer().play([{"kube": "resource=ns state=exists timeout=5"}], hosts, check=False)
    assert run.result["msg"] == "the decoy ran"
    assert "old ran the role's own kube" in run.output


@pytest.mark.parametrize("version", ["2.9", "2.18", "newest"])
def test_short_names_aliases_and_defaults_work_beside_the_installers_own_plugins(
    installer, namespace, tmp_path, version
):
    for name in "abcd":
        (tmp_path / f"{name}.yml").write_text(json.dumps(config_map(name)))
    tasks = [
        {"name": "commas", "kube": f"files={tmp_path}/a.yml,{tmp_path}/b.yml log_level=2 force=no"},
        {"kube": {"filenames": [f"{tmp_path}/c.yml"], "state": "reloaded"}},
        {"kube": {"file": "$ADDONS/d.yml"}, "environment": {"ADDONS": str(tmp_path)}},
        {"kube_info": "kind=cm field_selectors=metadata.name!=kube-root-ca.crt"},
        {"name": "typo", "kube": "filname=a.yml", "ignore_errors": True},
        {"installers_own": None},
    ]
    defaults = {name: {"namespace": namespace} for name in ("kube", "kube_info")}
    run = installer(version).play(tasks, module_defaults=defaults)
    assert run.task("commas")["localhost"]["msg"].endswith("a created configmap/b created")
    found = run.task("kube_info")["localhost"]["resources"]
    assert [each["metadata"]["name"] for each in found] == list("abcd")
    typo = run.task("typo")["localhost"]
    assert typo["cause"] == "invalid_arguments"
    assert "filname" in typo["msg"]
    assert run.result["msg"] == "still here"


def test_a_short_name_works_ad_hoc(installer, cluster):
    run = installer().run("ansible", "localhost", "-m", "kube_wait", "-a", "stage=ready")
    assert run.result["server"] == cluster.urls[0]


def test_the_action_group_gives_short_names_their_defaults(ansible, cluster):
    defaults = {"group/muster.cluster.kube": {"kubeconfig": cluster.kubeconfig()}}
    env = {"ANSIBLE_ACTION_PLUGINS": str(CHECKOUT / "library")}
    run = ansible.play([{"kube_wait": {"timeout": 20}}], module_defaults=defaults, env=env)
    assert run.result["server"] == cluster.urls[0]


def test_retries_and_loop_items_do_not_each_wait_out_a_dead_server(installer, cluster):
    dead = cluster.kubeconfig(server=f"https://127.0.0.1:{free_port()}")
    call = {"kubeconfig": dead, "resource": "ns", "name": "x", "state": "exists"}
    task = {
        "kube": {**call, "timeout": "{{ item }}"},
        "loop": [0, 600],
        "register": "asked",
        "until": "asked is succeeded",
        "retries": 1,
        "delay": 0,
    }
    last = installer().play([task], check=False).result["results"][1]
    assert (last["cause"], last["attempts"]) == ("tcp_refused", 1)
    assert int(last["msg"].split("Gave up after ")[1].split()[0]) < 60


def test_the_directory_has_each_module_and_shadows_no_builtin():
    names = {path.stem for path in LIBRARY.glob("*.py")}
    actions = {path.stem for path in (LIBRARY.parent / "plugins/action").glob("*.py")}
    assert names >= actions >= {"kube", "kube_apply", "kube_wait"}
    builtin = Path(ansible_package.__file__).parent
    taken = [*builtin.glob("modules/*.py"), *builtin.glob("plugins/action/*.py")]
    assert "hostname" in {path.stem for path in taken}
    assert not names & {path.stem for path in taken}


def test_the_command_keeps_the_directories_that_the_variable_would_hide(tmp_path):
    def others(**env):
        first, *rest = muster_library(tmp_path, **env).split(os.pathsep)
        assert first == str(LIBRARY)
        return [os.path.relpath(path, tmp_path) for path in rest if "/usr/share" not in path]

    assert others() == []
    (tmp_path / ".ansible/plugins/action").mkdir(parents=True)
    assert others() == [".ansible/plugins/action"]
    (tmp_path / "ansible.cfg").write_bytes(b"[defaults]\r\naction_plugins=./a:~/100%\r\n")
    assert others() == ["a", "100%"]
    assert others(ANSIBLE_ACTION_PLUGINS=f"{LIBRARY}:mine") == ["mine"]
    (tmp_path / "site").mkdir()
    (tmp_path / "site/ansible.cfg").write_text("[defaults]\naction_plugins = b\n")
    assert others(ANSIBLE_CONFIG="site") == ["site/b"]
    # Ansible does not trust the ansible.cfg of a directory that anyone can write to.
    tmp_path.chmod(0o777)
    assert others() == [".ansible/plugins/action"]


def test_the_command_names_a_configuration_that_it_cannot_read(tmp_path):
    (tmp_path / "ansible.cfg").write_text("action_plugins = a\n")
    assert muster_library(tmp_path).startswith(
        f"muster-library: cannot read {tmp_path}/ansible.cfg"
    )
