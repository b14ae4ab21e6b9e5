"""One file uses Ansible's private API, and a play outlives its removal."""

import ast
import json

from lab import CHECKOUT
from support.kinds import config_map

COLLECTION = CHECKOUT / "python/ansible_collections/muster/cluster"
PUBLIC_MODULES = {
    *("ansible.constants", "ansible.errors", "ansible.release", "ansible.template"),
    *("ansible.module_utils.basic", "ansible.module_utils.common.arg_spec"),
    *("ansible.plugins.action", "ansible.plugins.inventory", "ansible.plugins.loader"),
    *("ansible.plugins.lookup", "ansible.plugins.vars"),
    *("ansible.utils.display", "ansible.utils.vars"),
}
DOCUMENTED = {
    *("_task", "_connection", "_loader", "_templar", "_execute_module"),
    *("_cache", "_read_config_data", "_set_composite_vars"),
    *("_add_host_to_composed_groups", "_add_host_to_keyed_groups"),
    "_replace",  # Of a NamedTuple, as the next is.
    "_asdict",
}
PRIVATE_DESPITE_THE_NAME = {
    *("get_ds", "get_path", "get_play", "get_loader", "get_variable_manager", "find_plugin"),
    *("get_include_params", "get_ancestors", "get_descendants", "populate_ancestors"),
}


def own_members(trees):
    """The names that the collection's own classes define."""
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr
        elif isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def private_uses(tree, own):
    for node in ast.walk(tree):
        modules, member, holder = [], "", None
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module == "ansible":
            modules = [f"ansible.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules = [node.module]
        elif isinstance(node, ast.Attribute):
            member, holder = node.attr, ast.unparse(node.value)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("getattr", "hasattr"):
            member, holder = getattr(node.args[1], "value", ""), ast.unparse(node.args[0])
        yield from (m for m in modules if m.startswith("ansible.") and m not in PUBLIC_MODULES)
        is_protected = str(member).startswith("_") and not member.endswith("__")
        is_ours = (holder in ("self", "super()") and member in own) or holder == "os"
        if member in PRIVATE_DESPITE_THE_NAME or (
            is_protected and not is_ours and member not in DOCUMENTED
        ):
            yield member


def test_only_one_file_uses_the_private_api():
    trees = {path: ast.parse(path.read_text()) for path in COLLECTION.rglob("*.py")}
    own = set(own_members(trees.values()))
    found = {path.name: uses for path in trees if (uses := set(private_uses(trees[path], own)))}
    assert {"_parent", "_play", "get_ds", "_find_needle"} <= found.pop("private_api.py")
    assert not found


def test_a_play_works_when_the_private_api_is_gone(ansible, host, cluster, namespace, tmp_path):
    (tmp_path / "hosts.ini").write_text("[masters]\nm_1\nm_2\n[etcd]\nm_1\n")
    (tmp_path / "host_vars").mkdir()
    for name in ("m_1", "m_2"):
        (tmp_path / f"host_vars/{name}.json").write_text(json.dumps(host("old").vars))
    (source := tmp_path / "site.muster.yml").write_text(
        "{plugin: muster.cluster.nodes, inventory: hosts.ini}"
    )
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/note.j2").write_text(str(config_map("{{ 'templated' }}")))
    (playbook := tmp_path / "play.yml").write_text(f"""
    - hosts: kube_control_plane
      gather_facts: false
      environment: {{KUBECONFIG: {cluster.kubeconfig()}}}
      tasks:
      - name: apply
        muster.cluster.kube_apply: {{template: note.j2, namespace: {namespace}}}
      - name: once
        muster.cluster.kube_apply:
          {{definition: {config_map("once")}, namespace: {namespace}, once: true}}
      - name: drop-in
        muster.cluster.oc_serviceaccount:
          {{name: robot, namespace: {namespace}, kubeconfig: {cluster.kubeconfig()}}}
      - name: names
        muster.cluster.kube_hostname:
        check_mode: true
      - name: one name
        muster.cluster.kube_hostname: {{name: same}}
        check_mode: true
        ignore_errors: true
    """)
    future = CHECKOUT / "tests/cases/future/ansible_playbook.py"
    run = ansible.run("python", future, "-i", source, playbook, "-vvv")

    assert [len(run.changed(task)) for task in ("apply", "once", "drop-in")] == [1, 1, 1]
    assert cluster.get("configmap", "templated", namespace)
    assert sorted(result["node_name"] for result in run.task("names").values()) == ["m-1", "m-2"]
    causes = {result.get("cause") for result in run.task("one name").values()}
    assert causes == {None, "hostname_duplicate"}
    for lost in ("lineage", "unique_id", "find_file", "all_hosts", "add_members"):
        assert f"Muster does without {lost}" in run.output
    assert "a duplicate Node name is found only among" in " ".join(run.output.split())
