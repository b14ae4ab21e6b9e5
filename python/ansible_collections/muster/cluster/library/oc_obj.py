"""Muster in place of openshift-ansible's oc_obj."""

from pathlib import Path
from runpy import run_path

LOADER = Path(__file__).resolve().parents[1] / "plugins/plugin_utils/drop_in_loader.py"
ActionModule = run_path(str(LOADER))["action"]("oc_obj")
