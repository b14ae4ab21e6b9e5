"""A task that has only been renamed is told what to write, as docs/kubernetes-core.md has it."""

import json
import re

import pytest
import yaml

from lab import CHECKOUT
from lab.core import library
from support import kinds

PAGE = (CHECKOUT / "docs/kubernetes-core.md").read_text()
THEIRS = yaml.safe_load((CHECKOUT / "tests/cases/kubernetes-core-options.yaml").read_text())
CONNECTION = THEIRS.pop("connection")
SECRET = "Zq8xW3vKs3cretP7"


def code(text):
    return re.findall(r"`([^`]+)`", text)


def rows():
    """Each option in the page's tables: the plugin, the option as YAML, and the advice."""
    sections = PAGE.partition("\n## Options\n")[2].partition("\n## ")[0].split("\n### ")[1:]
    for section in sections:
        title = section.partition("\n")[0]
        plugins = {"Every": ["kube_apply", "kube_node", "lookup"], "The": ["lookup"]}
        for plugin in plugins.get(title.split()[0]) or code(title)[-1:]:
            for given, advice in re.findall(r"^\| (`.*) \| (.*) \|$", section, re.MULTILINE):
                yield from ((plugin, option, advice) for option in code(given))


def test_each_row_of_the_page_is_what_the_task_is_told(review):
    table = list(rows())
    assert len(table) > 100
    for plugin, written, advice in table:
        options = yaml.safe_load(written)
        result = review(plugin, options | ({"name": "a"} if plugin == "kube_node" else {}))
        assert result, (plugin, written)
        assert all(name in result["msg"] for name in options)
        if advice.startswith("Nothing"):
            assert re.search(r": (remove it|leave)", result["fix"]), (written, result["fix"])
        for first in code(advice)[:1]:
            assert first in result["fix"], (written, result["fix"])


@pytest.mark.parametrize("theirs", THEIRS)
def test_each_option_of_theirs_is_ours_or_has_a_hint_and_is_on_the_page(
    theirs, review, plugin_utils
):
    for plugin in THEIRS[theirs]["renamed"]:
        ours = plugin_utils("options").argument_spec("kube_info" if plugin == "lookup" else plugin)
        for option in CONNECTION + THEIRS[theirs]["options"]:
            assert re.search(rf"`{option}[`:]", PAGE), option
            if option not in ours and option != "cluster_info":
                result = review(plugin, {option: "x"})
                assert result and f"{option}: " in result["fix"], (plugin, option)


def test_no_option_of_ours_is_taken_for_theirs(review, plugin_utils):
    runtime = CHECKOUT / "python/ansible_collections/muster/cluster/meta/runtime.yml"
    group = yaml.safe_load(runtime.read_text())["action_groups"]["kube"]
    for module in (name for name in group if "." not in name):
        spec = plugin_utils("options").argument_spec(module)
        for name, option in spec.items():
            for value in option.get("choices", ["x", ["x"], True]):
                assert review(module, {name: value}) is None, (module, name)


def test_all_faults_come_at_once(review):
    options = {"host": "h", "api_key": "k", "state": "patched", "inline": {}, "wiat": True}
    result = review("kube_apply", options | {"kind": "Pod", "timeout": "soon"})
    assert result["cause"] == "invalid_arguments"
    assert result["msg"] == (
        "The task is written for kubernetes.core, in: api_key, host, inline, state. "
        "Unsupported options: wiat; timeout must be a number."
    )
    assert result["fix"].splitlines() == [
        "Use muster.cluster.kube_patch for this task.",
        "api_key: rename it to `token`.",
        "host: rename it to `server`.",
        "inline: rename it to `patch`.",
        "state: remove it.",
    ]


def test_a_task_in_the_wrong_module_is_sent_to_the_right_one(review):
    result = review("kube_apply", {"kind": "Pod", "name": "a", "patch": []})
    assert result["fix"] == "Use muster.cluster.kube_patch for this task."


@pytest.mark.parametrize("option", ["append_hash", "continue_on_error", "delete_all", "force"])
def test_a_switch_that_is_off_is_just_removed(review, option):
    assert review("kube_apply", {option: "no"})["fix"] == f"{option}: remove it."


def test_a_lookup_is_told_its_object_and_keeps_finding_it(review, named):
    manifest = kinds.deployment("web", "shop")
    wanted = {"api_version": "apps/v1", "kind": "Deployment", "name": "web", "namespace": "shop"}
    assert named("lookup", resource_definition=manifest) == wanted
    fix = review("lookup", {"resource_name": "web", "label_selector": "a=b"})["fix"]
    assert "label_selector: remove it." in fix


def test_a_name_alone_is_not_hinted_into_an_apply_that_empties_the_object(review):
    fix = review("kube_apply", {"kind": "ConfigMap", "name": "c", "state": "present"})["fix"]
    assert "`state: created`" in fix


def test_no_hint_quotes_a_secret():
    content = [f"a: b\nc: {SECRET}", f"https://ann:{SECRET}@example.org", {"password": SECRET}]
    names = {"kind", "name", "namespace", "api", "version", "api_version", "label_selectors"}
    inner = ["key", "value", "effect", "type", "reason", "field_manager", "gracePeriodSeconds"]
    for theirs in THEIRS.values():
        for plugin in theirs["renamed"]:
            for option in CONNECTION + theirs["options"]:
                word = [] if option in names | {"field_selectors"} else [SECRET]
                nested = [{key: text} for key in inner for text in content[:2]]
                for value in word + content + nested:
                    task = {"module": plugin, "options": {"wait_condition": {}, option: value}}
                    answer = library().call("review_options", json.dumps(task))
                    assert "value" in json.loads(answer) and SECRET not in answer, task
