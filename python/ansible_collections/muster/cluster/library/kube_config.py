"""muster.cluster.kube_config under its short name."""

from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

loader = ModuleType("muster_loader")
loader.__file__ = f"{Path(__file__).resolve().parents[1]}/plugins/plugin_utils/dropins/loader.py"
SourceFileLoader(loader.__name__, loader.__file__).exec_module(loader)
ActionModule = loader.action("kube_config")
