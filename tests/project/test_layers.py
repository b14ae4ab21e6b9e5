"""The Rust modules depend on each other in one direction only, so they form no cycle."""

import re

import pytest

from lab import CHECKOUT

SOURCE = CHECKOUT / "src"
# From the bottom up. A module may use those before it.
LAYERS = [
    *("base", "yaml", "pki", "host", "kubeconfig", "client", "manifest", "cluster"),
    *("rbac", "wait", "apply", "node", "inventory", "doctor", "tasks", "dropins"),
]
MOST_MODULES = 16


def modules_used(code, depth):
    """The top-level modules named by a file whose own module is `depth` below the crate's root."""
    code = re.sub(r"^\s*//.*", "", code, flags=re.MULTILINE)
    # In a test module, which ends a file, `super` is the file itself.
    outer, _, inner = code.partition("mod tests {")
    used = set()
    for text, steps in ((outer, depth), (inner, depth + 1)):
        root = rf"(?<![\w:])(?:crate::|(?:super::){{{steps}}})"
        used.update(re.findall(rf"{root}(\w+)", text))
        for group in re.findall(rf"{root}\{{([^;]*)\}};", text):
            paths = group
            while "{" in paths:
                paths = re.sub(r"\{[^{}]*\}", "", paths)
            used.update(re.findall(r"(?:^|,)\s*(\w+)", paths))
    return used


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ("use crate::wait::Goal;\nlet x = crate::yaml::read();", {"wait", "yaml"}),
        ("use crate::{base::{apply, b}, pki};", {"base", "pki"}),
        ("use super::super::tasks::Context;\nuse super::client;", {"tasks"}),
        ("mod tests { use super::super::client; }", set()),
        ("/// See [`crate::tasks`].", set()),
    ],
)
def test_every_way_to_name_a_module_is_seen(code, used):
    assert modules_used(code, depth=2) == used


def test_there_are_few_modules_and_each_has_a_layer():
    declared = re.findall(r"^(?:pub )?mod (\w+);", (SOURCE / "lib.rs").read_text(), re.MULTILINE)
    assert sorted(declared) == sorted(LAYERS)
    assert len(declared) <= MOST_MODULES


def test_dependencies_point_down():
    upward = []
    for path in set(SOURCE.rglob("*.rs")) - {SOURCE / "lib.rs"}:
        parts = [part for part in path.relative_to(SOURCE).with_suffix("").parts if part != "mod"]
        allowed = LAYERS[: LAYERS.index(parts[0]) + 1]
        used = modules_used(path.read_text(), len(parts))
        upward += [f"{path.relative_to(CHECKOUT)} uses {name}" for name in used - set(allowed)]
    assert sorted(upward) == []
