"""The inventory plugin on kubespray's and openshift-ansible's inventories. None is connected to."""

from pathlib import Path

from support import inventory_steps

site = inventory_steps.site

CASES = Path(__file__).parents[1] / "cases/inventory"


def test_an_old_kubespray_inventory_gains_new_groups_and_valid_names(site):
    saved = (CASES / "legacy-kubespray.ini").read_bytes().replace(b"\n", b"\r\n")
    site.write("hosts.ini", b"\xef\xbb\xbf" + saved)
    site.write("host_vars/cp_2.yml", "kube_override_hostname: chosen")
    found = site.load(inventory="hosts.ini")
    masters, workers = ["cp_1", "cp_2"], [f"worker0{n}.example.com" for n in (1, 2, 3)]
    for group in ("kube_control_plane", "masters", "kube-master"):
        assert found.groups[group] == masters
    assert found.groups["kube_node"] == workers
    assert found.groups["k8s_cluster"] == found.groups["OSEv3"] == masters + workers
    assert "ungrouped" not in found.groups
    names = [(v["kube_node_name"], v.get("kube_override_hostname")) for v in found.hosts.values()]
    assert names == [("cp-1", "cp-1"), ("chosen", "chosen"), *[(name, None) for name in workers]]


def test_an_openshift_inventory_keeps_its_literals_and_its_jinja(site):
    source = site.plugin(inventory=str(CASES / "openshift-hosts"))
    found = site.list(source)
    masters = ["master1.example.com", "master2.example.com"]
    nodes = [*masters, "infra1.example.com", "app1.example.com"]
    assert (found.groups["kube_control_plane"], found.groups["etcd"]) == (masters, masters[:1])
    assert found.groups["kube_node"] == found.groups["k8s_cluster"] == nodes
    assert found.hosts["app1.example.com"]["kube_node_name"] == "app1"
    assert (
        found.hosts["lb.example.com"]["openshift_master_identity_providers"][0]["login"] == "true"
    )
    site.write("group_vars/all.yml", "ansible_default_ipv4: {address: 192.0.2.5}")
    seen = site.evaluate(source, "[openshift_ip | default(none), group_names]")
    assert seen["infra1.example.com"][0] == "192.0.2.5"
    assert seen["lb.example.com"][1] == ["OSEv3", "lb"]


def test_variables_in_another_directory_keep_their_precedence(site):
    own = site.write(
        "kubespray/hosts.yml",
        """
        all:
          vars: {a: inline-all, b: inline-all}
          children:
            kube_control_plane:
              vars: {b: inline-group, c: inline-group}
              hosts: {M_1: {e: inline-host, f: inline-host}, m_2: {rack: "{{ from_facts }}"}}
            k8s_cluster: {children: {kube_control_plane: }}
        """,
    )
    site.write("kubespray/group_vars/all/all.yml", "{c: all, d: all, g: all}")
    cluster = "{d: cluster, e: cluster, h: cluster, kube_override_hostname: 'n-{{ rack }}'}"
    site.write("kubespray/group_vars/k8s_cluster/k8s.yml", cluster)
    site.write("kubespray/host_vars/M_1", "{f: host, rack: 7}")
    site.write("ansible/group_vars/all.yml", "{g: playbook, h: playbook, from_facts: X}")
    everything = "[a, b, c, d, e, f | default(0), g, h, inventory_dir, kube_override_hostname]"
    source = site.plugin(inventory="kubespray/hosts.yml")
    seen = site.evaluate(source, f"[{everything}, kube_node_name]")
    assert {host: values for host, (values, _) in seen.items()} == site.evaluate(own, everything)
    assert [seen[host][1] for host in ("M_1", "m_2")] == ["n-7", "n-x"]


def test_an_override_beside_the_playbook_is_the_users_too(site):
    site.write("hosts.ini", "[kube_control_plane]\nm_1")
    site.write("ansible/group_vars/k8s_cluster.yml", "kube_override_hostname: mine")
    source = site.plugin(inventory="hosts.ini")
    assert site.evaluate(source, "[kube_override_hostname, kube_node_name]")["m_1"] == ["mine"] * 2


def test_a_source_with_mistakes_adds_nothing_beside_sources_without(site):
    site.write(
        "bad.ini",
        f"[kube_node]\nweb_1\nWeb-1\n{'n' * 64}\n"
        "a ansible_host=192.0.2.1\nb ansible_ssh_host='{{ ip }}' ip=192.0.2.1 ansible_port=22\n"
        "c ansible_host=192.0.2.1 ansible_port=2222\n[bastion]\njump_ ansible_host=192.0.2.1\n",
    )
    site.write(
        "good/hosts", "[masters]\nm x='{{ y }}'\n[OSEv3:children]\nmasters\n[OSEv3:vars]\ny=2"
    )
    found = site.list(
        site.write("first.ini", "[masters]\nearlier"),
        site.plugin("bad.muster.yml", inventory="bad.ini"),
        site.plugin("good.muster.yml", inventory="good"),
        site.plugin("none.muster.yml"),
        site.plugin("lost.muster.yml", inventory="lost.ini"),
        site.plugin("strict.muster.yml", rke=str(CASES / "cluster.yml"), strict=True,
                    compose={"x": "undefined_name"}),
    )  # fmt: skip
    assert found.hosts == {
        "earlier": {"y": 2},
        "m": {"x": "{{ y }}", "y": 2, "kube_node_name": "m"},
    }
    assert found.groups["masters"] == ["earlier", "m"]
    for mistake in [
        "because of 4 mistakes",
        "bad.ini: web_1 and Web-1 would share the Node name web-1",
        "has 64 characters",
        "bad.ini: a and b: duplicate address 192.0.2.1 and port 22",
        "there is no control plane",
        "give one of rke, inventory and kubeconfig",
        "lost.ini cannot be read",
        "undefined_name",
    ]:
        assert mistake.replace(" ", "") in found.said.replace(" ", "")


def test_compose_and_groups_see_the_inventorys_group_vars(site):
    site.write("old/hosts.ini", "[kube_control_plane]\na\n[kube_node]\nb")
    site.write("old/group_vars/kube_node.yml", "zone: east")
    found = site.load(
        inventory="old/hosts.ini",
        compose={"place": "zone ~ '-' ~ kube_node_name"},
        groups={"placed": "place is defined"},
        keyed_groups=[{"key": "zone", "prefix": "zone"}],
    )
    assert found.hosts["b"] == {"zone": "east", "kube_node_name": "b", "place": "east-b"}
    assert found.groups["placed"] == found.groups["zone_east"] == ["b"]


def test_other_installers_groups_and_the_users_own_get_roles(site):
    sources = {
        "k3s": "[server]\ns[1:3]\n[agent]\na\n[k3s_cluster:children]\nserver\nagent",
        "rke2": "[rke2_servers]\ns1\n[rke2_agents]\na",
        "lablabs": "[masters]\ns[1:3]\n[workers]\na rke2_node_name=w\n"
        "[k8s_cluster:children]\nmasters\nworkers",
        "own": "[cp]\ns1\n[gpu]\na\n[db]\nd",
    }
    own = {"control_plane": "cp", "worker": ["gpu"], "etcd": "db"}
    three = ["s1", "s2", "s3"]
    expected = {"k3s": (three, three), "rke2": (["s1"], ["s1"]), "own": (["s1"], ["d"])}
    for name, text in sources.items():
        site.write("hosts.ini", text)
        found = site.load(inventory="hosts.ini", roles=own if name == "own" else None)
        roles = (found.groups["kube_control_plane"], found.groups["etcd"])
        assert (roles, found.groups["kube_node"]) == (expected.get(name, (three, three)), ["a"])
        assert found.hosts["a"]["kube_node_name"] == ("w" if name == "lablabs" else "a")


def test_ansibles_own_groups_can_have_a_role(site):
    site.write("hosts.ini", "a\n[cp]\ns")
    found = site.load(inventory="hosts.ini", roles={"control_plane": "cp", "worker": "all"})
    assert sorted(found.groups["kube_node"]) == ["a", "s"]
    found = site.load(inventory="hosts.ini", roles={"control_plane": "cp", "worker": "ungrouped"})
    assert found.groups["kube_node"] == ["a"]


def test_a_bootstrap_host_has_no_role_and_a_placeholder_or_a_wrong_role_is_a_mistake(site):
    sound = str(CASES / "openshift4-bootstrap.ini")
    found = site.list(
        site.plugin(inventory=sound),
        site.plugin("a.muster.yml", inventory=str(CASES / "unrendered-placeholder.ini")),
        site.plugin("b.muster.yml", inventory=sound, roles={"worker": "gpus"}),
        site.plugin("c.muster.yml", inventory=sound, roles={"master": "masters"}),
        site.plugin("d.muster.yml", rke=str(CASES / "cluster.yml"), roles={"worker": "a"}),
    )
    assert [name for name, hosts in found.groups.items() if "boot.example.test" in hosts] == [
        "bootstrap"
    ]
    assert found.groups["k8s_cluster"] == ["cp.example.test", "w.example.test"]
    assert len(found.hosts) == 3
    for mistake in [
        "unrendered-placeholder.ini: ${ADDR}: its name is an unrendered template",
        'b.muster.yml: roles names the group "gpus"',
        "expected one of `control_plane`, `worker`, `etcd`",
        "roles goes only with inventory",
    ]:
        assert mistake.replace(" ", "") in found.said.replace(" ", "")
