"""Renamed tasks, module_defaults and the lookup, in real plays."""

import functools
import json
import re
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml

from lab.controller import Ansible
from support import kinds

SECRET = "Zq8xW3vKs3cretP7"
LOOKUPS = """
- hosts: "{{ lookup('muster.cluster.kube', 'cm/a', **here).data.hosts }}"
  gather_facts: false
  tasks:
    - name: Read
      debug:
        msg:
          one: "{{ kept.data.text }}"
          many: "{{ query('muster.cluster.kube', kind='cm', label_selectors='set', **here)
                    | map(attribute='metadata.name') }}"
          terms: "{{ query('muster.cluster.kube', 'cm/b', 'cm/none', 'cm/a', **here) | length }}"
          omitted: "{{ query('muster.cluster.kube', 'cm/a', context=omit, **here) | length }}"
          unknown: "{{ query('muster.cluster.kube', 'nokind', allow_missing_kind=true, **here) }}"
          bare: "{{ lookup('muster.cluster.kube', 'cm/none', **here) }}"
          listed: "{{ lookup('muster.cluster.kube', 'cm/a', wantlist=true, **here) | length }}"
          commas: "{{ query('muster.cluster.kube', 'cm', label_selectors='set in (no, yes)', **here)
                      | length }}"
          ignored: "{{ not lookup('muster.cluster.kube', 'x', timeout=0, errors='ignore',
                                  **here) }}"
          apps: "{{ 'apps' in lookup('muster.cluster.kube', cluster_info='api_groups', **here) }}"
      vars:
        kept: "{{ lookup('muster.cluster.kube', kind='ConfigMap', name='a', **here) }}"
    - name: Loop
      debug: {msg: "{{ item.data.text }}"}
      loop: "{{ query('muster.cluster.kube', 'cm/a', **here) }}"
    - name: Theirs
      debug: {msg: "{{ lookup('muster.cluster.kube', kind='cm', resource_name='a', api_key=key) }}"}
      ignore_errors: true
    - name: Undefined
      debug: {msg: "{{ query('muster.cluster.kube', kind='cm', name=no_such_variable, **here) }}"}
      ignore_errors: true
    - name: Unknown
      debug: {msg: "{{ query('muster.cluster.kube', 'nokind', timeout=0, **here) }}"}
      ignore_errors: true
"""


@pytest.mark.parametrize("version", ["2.18", "newest"])
def test_the_lookup_reads_before_and_after_the_fork_and_gives_mere_text(apply, tmp_path, version):
    maps = [kinds.config_map(name, hosts="m1,m2", text="{{ 7 * 7 }}") for name in "ab"]
    for item in maps:
        item["metadata"]["labels"] = {"set": "yes"}
    apply(*maps)
    # An exec plugin makes the core wait for a child process, which must not upset a later fork.
    status = {
        "clientCertificateData": apply.cluster.admin.cert.read_text(),
        "clientKeyData": apply.cluster.admin.key.read_text(),
    }
    api = "client.authentication.k8s.io/v1beta1"
    credential = tmp_path / "credential.json"
    credential.write_text(
        json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": status})
    )
    config = apply.cluster.config()
    plugin = {"apiVersion": api, "command": "cat", "args": [str(credential)]}
    config["users"][0]["user"] = {"exec": plugin}
    ansible = Ansible(tmp_path, version)
    (tmp_path / "beside.conf").write_text(json.dumps(config, default=str))
    here = {"kubeconfig": "beside.conf", "namespace": apply.namespace}
    variables = json.dumps({"here": here, "key": SECRET})

    run = ansible.playbook(LOOKUPS, ["m1", "m2", "other"], "-e", variables)
    read = {"one": "{{ 7 * 7 }}", "many": ["a", "b"], "terms": 2, "omitted": 1, "unknown": []}
    read |= {"bare": [], "listed": 1, "commas": 2, "ignored": True, "apps": True}
    for host in ("m1", "m2"):
        got = run.task("Read")[host]["msg"]
        counts = {name: int(got[name]) for name in ("terms", "omitted", "listed", "commas")}
        assert got | counts == read
    assert set(run.hosts) == {"m1", "m2"}
    assert "49" not in re.findall(r'"msg": "(.*)"', run.output)
    assert "resource_name: rename it to `name`" in run.output and SECRET not in run.output
    assert "'no_such_variable' is undefined" in run.output
    assert "api_missing" in run.output and "DEPRECATION" not in run.output


def test_a_renamed_play_under_awx(apply, node, ansible, cluster, tmp_path):
    # Ansible needs only a collection's action groups to accept defaults for one.
    meta = tmp_path / "ansible_collections/kubernetes/core/meta"
    meta.mkdir(parents=True)
    (meta / "runtime.yml").write_text("action_groups: {k8s: []}")
    apply(
        kinds.deployment(replicas=0),
        kinds.role("r", kinds.rule("get patch", "deployments", "apps")),
        kinds.binding("b", "r", "alice"),
    )
    env = {
        "ANSIBLE_COLLECTIONS_PATH": f"{ansible.env['ANSIBLE_COLLECTIONS_PATH']}:{tmp_path}",
        "K8S_AUTH_HOST": cluster.urls[0],
        "K8S_AUTH_API_KEY": cluster.tokens["alice"],
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(cluster.ca.cert),
    }
    tasks = yaml.safe_load("""
    - name: Renamed
      muster.cluster.kube_apply: {host: x, api_key: "{{ key }}", inline: {}, wait_timeout: 30}
    - name: Untaint
      muster.cluster.kube_node: {name: "{{ node }}", state: absent, taints: [{key: gpu}]}
    - name: Drain
      muster.cluster.kube_node: {name: "{{ node }}"}
      module_defaults: {group/muster.cluster.kube: {kubeconfig: "{{ admin }}"}}
    - name: Text
      muster.cluster.kube_patch:
        {kind: deploy/d, namespace: "{{ space }}", patch: {spec: {replicas: "{{ count | int }}"}}}
      module_defaults: {group/kubernetes.core.k8s: {kubeconfig: /elsewhere}}
    - name: Expression
      muster.cluster.kube_patch:
        kind: deploy/d
        namespace: "{{ space }}"
        patch: "{{ {'spec': {'replicas': count | int}} }}"
    - name: Nowhere
      muster.cluster.kube_patch: {kind: deploy/d, labels: {a: b}, timeout: 0}
      module_defaults: {group/kubernetes.core.k8s: {namespace: "{{ space }}"}}
    - name: Lines
      muster.cluster.kube_patch:
        {kind: deploy/d, namespace: "{{ space }}", patch: "spec:\\n  replicas: {{ count }}\\n"}
    - name: Look
      debug: {msg: "{{ lookup('muster.cluster.kube', 'deploy/d', namespace=space).spec }}"}
    """)
    variables = {"key": SECRET, "count": "2", "node": node.name, "space": apply.namespace}
    variables["admin"] = str(cluster.kubeconfig())
    run = ansible.play(tasks, ["m1"], "-vvv", env=env, vars=variables, ignore_errors=True)
    result = {task["name"]: run.task(task["name"])["m1"] for task in tasks}

    assert len(result["Renamed"]["fix"].splitlines()) == 4 and SECRET not in run.output
    assert "deletes the Node" in result["Untaint"]["fix"] and node.get()
    assert not result["Drain"]["failed"] and "k8s_drain drains by default" in run.output
    assert ".spec.replicas is text" in result["Text"]["msg"]
    assert "module_defaults names a cluster for kubernetes.core only" in run.output
    assert "module_defaults names a namespace for kubernetes.core only" in run.output
    assert result["Expression"]["changed"]
    assert not (result["Lines"]["changed"] or result["Lines"]["failed"])
    assert result["Look"]["msg"]["replicas"] == 2


@pytest.fixture
def url(ansible):
    """Where the play's directory is served."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=ansible.directory)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_templates_and_files_of_theirs(apply, ansible, review, url):
    def patch_from(option, path):
        fix = review("kube_patch", {option: path})["fix"]
        return re.sub("PATH|URL", repr(path), re.search(r'`patch: "(.*)"`', fix)[1])

    head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
    delimiters = "#jinja2:variable_start_string:'[%', variable_end_string:'%]'\n"
    templates = {
        "own.j2": delimiters + head + "[% word %]\ndata: {rule: '{{ $labels.job }}'}\n",
        "two.j2": f"{head}b\n---\n{head}c\n",
        "off.j2": f"{{% if false %}}\n{head}d\n{{% endif %}}\n",
        "far.yaml": head + "a\ndata: {far: away}\n",
        "part.j2": head + "b\ndata: {word: {{ word }}}\n",
        "part.yaml": head + "c\ndata: {word: '{{ word }}'}\n",
    }
    for name, text in templates.items():
        (ansible.directory / name).write_text(text)
    [suffix] = re.findall(r"`(.*)`", review("kube_apply", {"append_hash": True})["fix"])
    hashed = {"muster.cluster.kube_apply": {"definition": kinds.config_map(f"h-{suffix}")}}
    timed = kinds.config_map("t-{{ now(true, '%s') }}")
    [selecting] = re.findall(r"`(.*)`", review("kube_apply", {"label_selectors": ["a"]})["fix"])
    chosen = "{{ sets | " + selecting + " }}"
    sets = [*map(kinds.config_map, ("e", "f", "unlabelled"))]
    sets[0]["metadata"]["labels"], sets[1]["metadata"]["labels"] = {"KEY": "VALUE"}, {"KEY": "x"}
    tasks = [
        {"muster.cluster.kube_apply": {"template": ["own.j2", "two.j2", "off.j2"]}},
        {"muster.cluster.kube_apply": {"template": "off.j2"}},
        {
            "muster.cluster.kube_patch": {
                "kind": "cm/a",
                "patch": patch_from("src", f"{url}/far.yaml"),
            }
        },
        {"muster.cluster.kube_patch": {"kind": "cm/b", "patch": patch_from("template", "part.j2")}},
        {"muster.cluster.kube_patch": {"kind": "cm/c", "patch": patch_from("src", "part.yaml")}},
        *(hashed | {"vars": {"data": {"a": text}}} for text in "121"),
        {"muster.cluster.kube_apply": {"definition": timed, "template": "two.j2"}},
        {"muster.cluster.kube_apply": {"definition": chosen}},
        {
            "muster.cluster.kube_apply": {"definition": "{{ item }}"},
            "loop": [kinds.config_map("No_Name"), kinds.config_map("g")],
            "ignore_errors": True,
        },
    ]
    defaults = {"kubeconfig": str(apply.kubeconfig), "namespace": apply.namespace}
    variables = {"word": "a", "sets": sets}
    ansible.play(tasks, module_defaults={"group/muster.cluster.kube": defaults}, vars=variables)
    made = apply.kubectl("get", "cm", "-ojsonpath={.items[*].metadata.name}").stdout
    assert re.fullmatch(r"a b c e g (h-[0-9a-f]{10} ){2}kube-root-ca.crt t-\d+", made)
    assert apply.get("cm", "a")["data"] == {"rule": "{{ $labels.job }}", "far": "away"}
    assert [apply.get("cm", name)["data"]["word"] for name in "bc"] == ["a", "{{ word }}"]
