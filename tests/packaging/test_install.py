"""Each way of installing with pip gives a collection that works outside the checkout.

These builds use the dev profile and one build environment, so that they share compiled crates.
test_release.py covers pip's own isolated build.
"""

import json
import os
import shutil
import subprocess
import tomllib

import pytest

from lab import CHECKOUT, programs
from lab.installation import Installation

PINNED = "ansible-core==2.18.6"


def build(installation, *arguments):
    tools = programs.build_tools()
    return installation.pip(
        *arguments,
        "--no-build-isolation",
        PATH=f"{tools}/bin:{os.environ['PATH']}",
        PYTHONPATH=str(tools),
        MATURIN_PEP517_ARGS="--profile dev",
        CARGO_TARGET_DIR=str(CHECKOUT / "target/pip"),
    )


@pytest.fixture(scope="module")
def kubespray_venv(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("install"), PINNED)


@pytest.fixture(scope="module")
def wheel(kubespray_venv, tmp_path_factory):
    wheels = tmp_path_factory.mktemp("wheels")
    build(kubespray_venv, "wheel", "--no-deps", f"--wheel-dir={wheels}", CHECKOUT)
    return next(wheels.glob("*.whl"))


@pytest.fixture
def repository(tmp_path):
    """A git URL for the files of the checkout that are not ignored, committed or not."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    copy = tmp_path / "repository"
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-mSnapshot"]):
        subprocess.run([*git, *command], cwd=copy, check=True, capture_output=True)
    return f"git+file://{copy}"


@pytest.mark.parametrize("source", ["wheel", "checkout", "repository"])
def test_pip_gives_a_collection_that_runs_on_glibc_2_17_with_no_set_up(
    source, request, kubespray_venv, cluster, host
):
    kubespray_venv.pip("uninstall", "--yes", "ansible-muster")
    origin = CHECKOUT if source == "checkout" else request.getfixturevalue(source)
    build(kubespray_venv, "install", origin)

    ansible = kubespray_venv.ansible
    centos7 = host("centos7", python=programs.python_on_glibc("2.17"))
    options = {"kubeconfig": cluster.kubeconfig()}
    run = ansible.module("muster.cluster.kube_wait", options, {"centos7": centos7})
    assert run.result["stages"][-1]["name"] == "service_accounts"

    page = json.loads(ansible.run("ansible-doc", "--json", "muster.cluster.kube_wait").output)
    assert page["muster.cluster.kube_wait"]["doc"]["filename"].startswith(
        str(kubespray_venv.bin.parent)
    )
    assert PINNED in kubespray_venv.pip("freeze").split()


def test_ansible_galaxy_lists_the_installed_version(kubespray_venv, wheel):
    kubespray_venv.pip("install", wheel)
    crate = tomllib.loads((CHECKOUT / "Cargo.toml").read_text())["package"]["version"]
    listing = kubespray_venv.ansible.run("ansible-galaxy", "collection", "list").output
    assert ["muster.cluster", crate] in [line.split() for line in listing.splitlines()]


def test_muster_library_turns_on_the_short_names(kubespray_venv, wheel, cluster):
    kubespray_venv.pip("install", wheel)
    ansible = kubespray_venv.ansible
    env = {"ANSIBLE_ACTION_PLUGINS": ansible.run("muster-library").output.strip()}
    run = ansible.module("kube_wait", {"kubeconfig": cluster.kubeconfig()}, env=env)
    assert run.result["stages"][-1]["name"] == "service_accounts"


def test_the_wheel_leaves_ansible_2_9_as_it_is(wheel):
    pip = [programs.ansible("2.9") / "python", "-m", "pip", "install", "--dry-run", "--quiet"]
    report = json.loads(subprocess.check_output([*pip, "--report=-", wheel]))
    assert [item["metadata"]["name"] for item in report["install"]] == ["ansible-muster"]
