"""The playbooks and live_master on inventories of k3s-ansible, and with groups that are mapped."""

import json

FIND = """
- hosts: agent
  gather_facts: false
  roles: [muster.cluster.live_master]
  tasks:
    - name: Report
      debug: {msg: "{{ live_master_host }}"}
"""


def inventory(directory, **groups):
    path = directory / "hosts.json"
    path.write_text(json.dumps({name: {"hosts": hosts} for name, hosts in groups.items()}))
    return path


def test_a_k3s_host_that_is_listed_by_address_keeps_its_name(host, ansible, tmp_path):
    server, agent = host("pi-1"), host("Pi_2")
    hosts = inventory(tmp_path, server={"192.0.2.1": server.vars}, agent={"192.0.2.2": agent.vars})
    run = ansible.run("ansible-playbook", "muster.cluster.prepare", f"-i{hosts}")
    assert (run.changed(), server.run("uname -n")) == (["192.0.2.2"], "pi-1")
    assert agent.run("uname -n") == "pi-2"


def test_a_mapped_group_gives_the_masters(cluster, ansible, tmp_path):
    local = {
        "ansible_connection": "local",
        "muster_connection": {"kubeconfig": cluster.kubeconfig()},
    }
    local |= {
        "ansible_python_interpreter": "{{ ansible_playbook_python }}",
        "ansible_become": False,
    }
    hosts = inventory(tmp_path, controllers={"c": local}, agent={"a": local}, gpu={"g": local})
    roles = {"control_plane": "controllers", "worker": "gpu"}
    source = {"plugin": "muster.cluster.nodes", "inventory": str(hosts), "roles": roles}
    (path := tmp_path / "site.muster.yml").write_text(json.dumps(source))
    assert ansible.playbook(FIND, path).task("Report")["a"]["msg"] == "c"
    listed = ansible.run("ansible-playbook", "muster.cluster.rolling", f"-i{path}", "--list-hosts")
    plays = [play.partition("hosts (")[2].split()[1:] for play in listed.output.split("play #")]
    assert [sorted(hosts) for hosts in plays[2:4]] == [["a", "g"], ["c"]]
