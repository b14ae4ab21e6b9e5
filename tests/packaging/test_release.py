"""The artefacts in dist/. `make check-dist` builds them and runs this folder."""

import os
import subprocess
import tarfile
import zipfile

import pytest

from lab import CHECKOUT, cache, programs
from lab.installation import Installation
from lab.site import EXAMPLES, Site
from release.dist import COLLECTION

DIST = CHECKOUT / "dist"
LIBRARIES = ["aarch64.so", "x86_64.so"]


@pytest.fixture(scope="module")
def wheel():
    [path] = DIST.glob("ansible_muster-*.whl")
    return path


@pytest.fixture(scope="module")
def tarball():
    [path] = DIST.glob("muster-cluster-*.tar.gz")
    return path


def check(*argv, cwd, **env):
    tools = cache.venv("release") / "bin"
    env |= {"PATH": f"{tools}:{os.environ['PATH']}"}
    done = subprocess.run(
        argv, cwd=cwd, env=os.environ | env, input="", capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def bring_up(installation, directory, machine):
    """Runs the main job on hosts that have glibc 2.17."""
    with Site(directory, python=programs.python_on_glibc("2.17", machine)) as site:
        site.plane.start()
        run = site.run(installation.ansible, "bringup.yml")
        assert site.names() == ["vm-10-205-centos", "vm-10-206-centos", "master-3"]
        assert len(run.changed("Create the deployer's account")) == 1
        assert site.plane.get("rolebinding", "deployer", "platform")
        inventories = [EXAMPLES / "hosts.ini", installation.ansible.inventory(site.hosts)]
        flags = [f"--inventory={inventory}" for inventory in inventories]
        prepared = installation.ansible.run("ansible-playbook", "muster.cluster.prepare", *flags)
        assert set(prepared.task("Examine the host")) == set(site.hosts)


def test_both_artefacts_carry_both_libraries(wheel, tarball):
    with zipfile.ZipFile(wheel) as zipped, tarfile.open(tarball) as tarred:
        for names in (zipped.namelist(), tarred.getnames()):
            assert (
                sorted(name.split("/")[-1] for name in names if name.endswith(".so")) == LIBRARIES
            )


def test_both_artefacts_carry_the_playbooks_and_roles(wheel, tarball):
    source = CHECKOUT / "python" / COLLECTION
    files = [*source.glob("playbooks/**/*.*"), *source.glob("roles/**/*.*")]
    wanted = {str(file.relative_to(source)) for file in files}
    assert "playbooks/rolling.yml" in wanted
    with zipfile.ZipFile(wheel) as zipped, tarfile.open(tarball) as tarred:
        assert wanted <= {name.removeprefix(f"{COLLECTION}/") for name in zipped.namelist()}
        assert wanted <= set(tarred.getnames())


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_wheel_alone_runs_the_main_job(tmp_path, wheel, machine):
    bring_up(Installation(tmp_path, str(wheel)), tmp_path, machine)


def test_the_tarball_runs_the_main_job(tmp_path, tarball):
    installation = Installation(tmp_path, "ansible-core~=2.18.0")
    installation.ansible.run("ansible-galaxy", "collection", "install", "--offline", tarball)
    bring_up(installation, tmp_path, os.uname().machine)


def test_pip_builds_the_last_commit_in_isolation(tmp_path):
    installation = Installation(tmp_path)
    installation.pip("install", f"git+file://{CHECKOUT}", MATURIN_PEP517_ARGS="--profile dev")
    bring_up(installation, tmp_path, os.uname().machine)


def test_galaxy_would_import_the_tarball(tmp_path, tarball):
    (config := tmp_path / "importer.cfg").write_text(
        "[galaxy-importer]\nOFFLINE_ANSIBLE_LINT=True\n"
    )
    importer = ["python", "-m", "galaxy_importer.main", tarball]
    log = check(*importer, cwd=tmp_path, GALAXY_IMPORTER_CONFIG=str(config))
    assert "Importer processing completed successfully" in log
    assert [line for line in log.splitlines() if line.startswith(("WARNING", "ERROR"))] == []


def test_the_documentation_and_the_examples_pass_their_linters(tmp_path, tarball):
    env = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path), "ANSIBLE_HOME": str(tmp_path / "home")}
    check("ansible-galaxy", "collection", "install", "--offline", tarball, cwd=tmp_path, **env)
    collection = tmp_path / "ansible_collections/muster/cluster"
    check(
        "antsibull-docs", "lint-collection-docs", "--plugin-docs", collection, cwd=tmp_path, **env
    )
    lint = [
        "ansible-lint",
        "--offline",
        "--strict",
        "--profile=production",
        f"--project-dir={tmp_path}",
    ]
    shipped = [collection / "playbooks", collection / "roles"]
    check(*lint, *CHECKOUT.glob("examples/*.yml"), *shipped, cwd=tmp_path, **env)
