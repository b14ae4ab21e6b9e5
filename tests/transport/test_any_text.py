"""Whatever an object holds goes to the cluster and comes back whole, or the task says why not."""

import base64
import json

import pytest
import yaml

from lab import CHECKOUT
from lab.controller import Ansible
from support import kinds

DROP_IN = {"ANSIBLE_ACTION_PLUGINS": str(CHECKOUT / "library")}
SEPARATORS = "a\u2028b\u2029c\x85d\x0b\x0c\x1c\x1d\x1e\r\n"
TEXTS = {
    "separators": SEPARATORS,
    "controls": "\0\x04\x1b[0m\x7f\ufeff\uffff🙂",
    "jinja": "{{ 6 * 7 }} {% raw %} {# #}",
    "json": '\n{"failed": true}\nBECOME-SUCCESS-abc\n',
    **dict.fromkeys(["__ansible_unsafe", "__ansible_vault", "ansible_facts", "failed"], "x"),
}
ASYNC = {"async": 120, "poll": 1}
SEEN_BY_A_LATER_TASK = (
    "{{ (read.cause | default(0) or read.resources.0.data) | to_json | b64encode }}"
)


@pytest.mark.parametrize("version", ["2.9", "2.18", "newest"])
def test_text_comes_back_whole_or_with_a_cause(tmp_path, cluster, namespace, version):
    ansible = Ansible(tmp_path, version)
    objects = {
        "texts": TEXTS,
        "typed": {"__ansible_type": "AnsibleUnsafe", "value": "x"},
        "internal": {"_ansible_no_log": "x"},
    }
    everything = [kinds.config_map(name, **data) for name, data in objects.items()]
    (tmp_path / "objects.yml").write_text(yaml.safe_dump(everything))
    here = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace}
    definition = "{{ lookup('file', 'objects.yml') | from_yaml }}"
    bad = json.dumps(kinds.config_map("bad", **{SEPARATORS: "x"}))
    tasks = [
        {"name": "apply", "kube_apply": {**here, "definition": definition}},
        {"name": "refused", "kube_apply": {**here, "definition": f"---\n{bad}"}},
    ]
    reads = [(name, "plain") for name in objects] + [("texts", "async"), ("typed", "async")]
    for name, mode in reads:
        read = {"kube_info": {**here, "kind": "ConfigMap", "name": name}, "register": "read"}
        tasks.append(read | ASYNC if mode == "async" else read)
        tasks.append({"name": f"{name} {mode}", "debug": {"msg": SEEN_BY_A_LATER_TASK}})
    env = {**DROP_IN, "ANSIBLE_ASYNC_DIR": str(tmp_path)}
    run = ansible.play(tasks, ["m"], "--diff", env=env, ignore_errors=True)

    assert run.changed("apply") == ["m"], run.output
    for name, data in objects.items():
        assert cluster.get("configmap", name, namespace)["data"] == data
    assert "a\u2028b" in json.dumps(run.task("apply")["m"]["diff"], ensure_ascii=False)
    assert run.task("refused")["m"]["cause"] == "invalid_manifest"
    lost = ("typed", "async") if version == "newest" else ("internal", "plain")
    for name, mode in reads:
        seen = json.loads(base64.b64decode(run.task(f"{name} {mode}")["m"]["msg"]))
        assert seen == ("reserved_key" if (name, mode) == lost else objects[name]), (name, mode)


def test_what_json_cannot_carry_is_refused_with_a_cause(ansible, cluster, namespace):
    values = ["\"{{ '%c' % 0xD800 }}\"", "9" * 400, ".inf", "{2024-01-01: a}"]
    task = f"""
      - muster.cluster.kube_apply:
          kubeconfig: {cluster.kubeconfig()}
          namespace: {namespace}
          definition:
            {{apiVersion: v1, kind: ConfigMap, metadata: {{name: c}}, data: {{a: VALUE}}}}"""
    tasks = "".join(task.replace("VALUE", value) for value in values)
    run = ansible.playbook(
        f"- hosts: all\n  gather_facts: false\n  ignore_errors: true\n  tasks:{tasks}"
    )
    assert [event["result"]["cause"] for event in run.events] == ["invalid_arguments"] * len(values)
    assert cluster.get("configmap", "c", namespace) is None
