"""ansible-playbook as Muster would see it after a release that drops all of its private API."""

import importlib
import sys

from ansible.cli.playbook import main
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.base import FieldAttributeBase
from ansible.plugins.action import ActionBase

# Keeping these apart from text that could run as a template has no substitute.
KEPT_MODULES = {"ansible.utils.unsafe_proxy"}
GONE = {
    FieldAttributeBase: {
        *("_parent", "_play", "_uuid", "_ds", "get_ds", "get_path", "get_loader"),
        *("get_variable_manager", "get_include_params"),
    },
    ActionBase: {
        *("_compute_environment_string", "_find_needle", "_play_context", "_shared_loader_obj"),
        "_remove_tmp_path",
    },
    Group: {"get_ancestors", "get_descendants", "host_names", "clear_hosts_cache"},
    Host: {"populate_ancestors"},
    DataLoader: {"_get_file_contents"},
}


def muster_asks():
    return "/muster/cluster/" in sys._getframe(2).f_code.co_filename


def hide(kind, names):
    def get(self, name):
        if name in names and muster_asks():
            raise AttributeError(name)
        return object.__getattribute__(self, name)

    kind.__getattribute__ = get


def import_module(name, package=None, real=importlib.import_module):
    if name.startswith("ansible.") and name not in KEPT_MODULES and muster_asks():
        raise ImportError(name)
    return real(name, package)


for kind, names in GONE.items():
    hide(kind, names)
importlib.import_module = import_module
main(["ansible-playbook", *sys.argv[1:]])
