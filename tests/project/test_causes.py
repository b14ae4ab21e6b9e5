"""Every cause has an entry in the docs. lab/causes.py sees to it that a test produces each."""

import re
import subprocess
import sys

import pytest

from lab import CHECKOUT, causes


def test_every_cause_has_an_entry_in_the_troubleshooting_page():
    page = (CHECKOUT / "docs/troubleshooting.md").read_text()
    entries = re.findall(r"^### `(\w+)`\n\n(?=[^#\s])", page, re.MULTILINE)
    assert sorted(entries) == sorted(causes.declared())


def test_a_fault_of_our_own_is_a_result_too(core):
    assert core("kube_absent")["cause"] == "internal_error"


def test_the_inventory_plugin_prints_its_cause(ansible, tmp_path):
    """It has no result to carry one."""
    (tmp_path / "cluster.yml").write_text("cluster_name: no-nodes\n")
    source = tmp_path / "site.muster.yml"
    source.write_text(f"plugin: muster.cluster.nodes\nrke: {tmp_path / 'cluster.yml'}\n")
    output = ansible.run("ansible-inventory", f"-i{source}", "--list", check=False).output
    printed = causes.declared() & set(re.findall(r"\w+", output))
    causes.note([{"cause": cause} for cause in printed])
    assert printed == {"invalid_inventory"}


@pytest.mark.parametrize("left_out", [set(), {"tls_stale_ca"}])
def test_a_full_run_fails_if_no_result_carried_some_cause(tmp_path, left_out):
    carried = [{"cause": cause} for cause in causes.declared() - left_out]
    (tmp_path / "pytest.ini").write_text("[pytest]\ntestpaths = suite\n")
    (tmp_path / "suite").mkdir()
    test = f"from lab import causes\ndef test_it():\n    causes.note({{'findings': {carried}}})\n"
    (tmp_path / "suite/test_it.py").write_text(test)
    argv = [sys.executable, "-m", "pytest", "-p", "lab.causes"]
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(CHECKOUT)}, "capture_output": True}
    run = subprocess.run(argv, **options, text=True, check=False)
    assert run.returncode == len(left_out)
    assert set(re.findall(r"no test produced the cause (\w+)", run.stdout)) == left_out
