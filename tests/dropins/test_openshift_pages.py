"""Each oc_* module's ansible-doc page can be read, and says what the core accepts."""

import json
import subprocess
import sys

import pytest
import yaml

from lab import CHECKOUT
from lab.controller import Ansible

COLLECTION = CHECKOUT / "python/ansible_collections/muster/cluster"
MODULES = sorted(path.stem for path in COLLECTION.glob("library/oc_*.py"))
NAMES = [f"muster.cluster.{module}" for module in MODULES]
# For each type, a value that is not of it, and what the core then asks for.
MISFITS = {
    "bool": ({}, "true or false"),
    "dict": ([], "a map"),
    "float": ({}, "a number"),
    "int": ({}, "a whole number"),
    "list": ({}, "a list"),
    "str": ({}, "text"),
}


def ansible_doc(directory, version, variable, *arguments):
    """Runs an ansible-doc that knows of the collection only what `muster-library` prints."""
    command = [sys.executable, COLLECTION / "plugins/plugin_utils/dropins/path.py", "--collections"]
    ansible = Ansible(directory, version)
    ansible.env = {name: value for name, value in ansible.env.items() if "COLLECTIONS" not in name}
    ansible.env[variable] = subprocess.check_output(command, text=True).strip()
    return ansible.run("ansible-doc", *arguments).output


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pages")
    return json.loads(ansible_doc(directory, "2.18", "ANSIBLE_COLLECTIONS_PATH", "--json", *NAMES))


def test_ansible_2_9_shows_every_page(tmp_path):
    shown = ansible_doc(tmp_path, "2.9", "ANSIBLE_COLLECTIONS_PATHS", *NAMES)
    assert "WARNING" not in shown
    assert shown.count("\n- kubeconfig\n") == shown.count("\nRETURN VALUES:") == len(MODULES)


@pytest.mark.parametrize("module", MODULES)
def test_a_page_has_the_options_that_the_core_takes(core, pages, module):
    page = pages[f"muster.cluster.{module}"]
    options = page["doc"]["options"]
    examples = [task[f"muster.cluster.{module}"] for task in yaml.safe_load(page["examples"])]

    def complaint(given):
        """The unknown option is refused last, and keeps the call from reaching a server."""
        return core(module, **given, unknown=1)["msg"]

    accepted = (
        f"{module}: there is no option unknown. The options are {', '.join(sorted(options))}."
    )
    for example in examples:
        assert complaint(example) == accepted
    for name, option in options.items():
        misfit, wanted = MISFITS[option["type"]]
        if "choices" in option:
            wanted = f"one of {', '.join(option['choices'])}."
        assert f"{name} must be {wanted}" in complaint(examples[0] | {name: misfit})
        is_required = f"{name} is required" in complaint(examples[0] | {name: None})
        # The page of oc_project says in words which states need a name.
        assert is_required == option.get("required", (module, name) == ("oc_project", "name")), name
