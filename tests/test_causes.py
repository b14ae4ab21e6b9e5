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
