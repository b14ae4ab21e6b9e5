"""kube_config's credentials and endpoint, with kubectl as the judge."""

import json
import os
import subprocess

import pytest

from lab import pki, programs
from support.heartbeats import Api
from support.kubeconfigs import ACCOUNTS, PUBLIC, forged, last, read, whoami


def test_check_mode_predicts_and_a_rerun_is_quiet(write, plane, tmp_path):
    dest = tmp_path / "new/.kube/config"
    predicted = write(dest=dest, check_mode=True, diff=True)
    assert predicted["changed"] and not (tmp_path / "new").exists()
    result = write(dest=dest, diff=True)
    assert result == predicted and result["diff"][0]["after"]["cluster"]["server"] == plane.urls[0]
    assert whoami(dest) == "admin"
    assert [path.stat().st_mode & 0o777 for path in (dest, dest.parent)] == [0o600, 0o700]
    assert last(dest, "user")["client-key-data"][40:80] not in json.dumps(result)
    inode = dest.stat().st_ino
    assert not write(dest=dest)["changed"] and dest.stat().st_ino == inode

    dest.chmod(0o644)
    assert "0644" in write(dest=dest, diff=True)["diff"][0]["before"]
    assert (dest.stat().st_mode & 0o777, list(dest.parent.iterdir())) == (0o600, [dest])


def test_options_that_make_no_sense_write_nothing(write, tmp_path):
    for options in [
        {"dest": tmp_path},
        {"dest": f"{tmp_path}/new/"},
        {"dest": ""},
        {"dest": "~no-such-user/config"},
        {"owner": "no-such-user"},
        {"endpoint": "http://api.example.org"},
        {"service_account": ""},
        {"ttl": "1h"},
    ]:
        assert write(**options).get("cause") == "invalid_arguments", options
    assert write(service_account="no", timeout=0)["cause"] == "service_account_missing"
    assert write(token="wrong", endpoint=PUBLIC, timeout=0)["cause"] == "unauthorized"
    assert list(tmp_path.iterdir()) == []


def test_the_tasks_own_kubeconfig_keeps_its_credentials(write, plane, dest, account):
    config = plane.config()
    paths = {"client-certificate": plane.admin.cert, "client-key": plane.admin.key}
    user = {key: os.path.relpath(path, dest.parent) for key, path in paths.items()}
    config["users"][0]["user"] = user
    dest.write_text(json.dumps(config))
    dest.chmod(0o600)
    own = {"kubeconfig": str(dest)}
    assert not write(**own)["changed"]
    assert write(**own, name="lab", service_account=account)["cause"] == "invalid_arguments"
    assert write(**own, endpoint=f"localhost:{plane.ports[0]}")["changed"]
    assert last(dest, "user") == user
    name = write(**own, service_account=account)["name"]
    assert whoami(dest) == "admin" and whoami(dest, f"--context={name}").endswith(account)


def test_the_endpoint_is_the_public_one(write, plane, dest, tmp_path):
    plane.publish(PUBLIC)
    result = write()
    assert (last(dest, "cluster")["server"], result.get("warnings")) == (PUBLIC, None)
    assert "tls-server-name" not in last(dest, "cluster")
    plane.publish(PUBLIC, pki.authority(tmp_path / "behind-a-gateway"))
    assert (write()["endpoint"], len(read(dest)["contexts"])) == (plane.urls[0], 1)


def test_without_cluster_info_it_is_the_address_that_the_server_advertises(
    write, control_plane, tmp_path
):
    ca = pki.authority(tmp_path / "pki")
    serving = ca.issue("k3s", sans=["127.0.0.1", "192.0.2.10"], usages=["server"])
    k3s = control_plane(ca=ca, serving=serving, flags=["--advertise-address=192.0.2.10"])
    result = write(kubeconfig=k3s.start().wait().config())
    assert result["endpoint"] == f"https://192.0.2.10:{k3s.ports[0]}"


def test_an_endpoint_that_the_certificate_does_not_cover_still_works(write, plane, dest):
    result = write(endpoint=f"https://localhost:{plane.ports[0]}")
    assert "not valid for localhost" in result["warnings"][0] and whoami(dest) == "admin"
    assert write()["changed"] and "tls-server-name" not in last(dest, "cluster")


def test_an_exec_plugin_is_written_and_not_what_it_printed(write, plane, dest, tmp_path):
    version = "client.authentication.k8s.io/v1"
    reply = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": "%s"}}
    (source := tmp_path / "source").mkdir()
    (source / "login").write_text(f"#!/bin/sh\nprintf '{json.dumps(reply)}' \"$1$REST\"\n")
    (source / "login").chmod(0o755)
    config, token = plane.config(), plane.tokens["bob"]
    plugin = {"apiVersion": version, "command": "./login", "interactiveMode": "Never"}
    plugin |= {"args": [token[:16]], "env": [{"name": "REST", "value": token[16:]}]}
    config["users"][0]["user"] = {"exec": plugin}
    (source / "config").write_text(json.dumps(config))
    result = write(kubeconfig=str(source / "config"), diff=True)
    assert whoami(dest) == "bob" and list(last(dest, "user")) == ["exec"]
    assert token[:16] not in json.dumps(result) and token[16:] not in json.dumps(result)


def aged(hours):
    return lambda claims: {key: claims[key] - hours * 3600 for key in ("iat", "exp")}


def test_an_accounts_token_stays_until_it_will_no_longer_do(write, plane, dest, account):
    task = {"service_account": account, "ttl": "30h"}
    assert write(**task, check_mode=True)["changed"] and not dest.exists()
    result = write(**task, diff=True)
    token, writes = last(dest, "user")["token"], plane.writes("default")
    assert token[-20:] not in json.dumps(result) and result["expires"]
    assert not write(**task)["changed"] and plane.writes("default") == writes

    text = dest.read_text()
    for stored, is_renewed in [
        (forged(token, 1, aged(19)), False),
        (forged(token, 1, aged(21)), True),
        (forged(token, 0, lambda _: {"kid": "retired"}), True),
    ]:
        dest.write_text(text.replace(token, stored))
        assert write(**task, check_mode=True)["changed"] == write(**task)["changed"] == is_renewed

    Api(plane)("DELETE", f"{ACCOUNTS}/{account}")
    Api(plane)("POST", ACCOUNTS, {"metadata": {"name": account}})
    assert write(**task)["changed"]
    assert whoami(dest) == f"system:serviceaccount:default:{account}"

    # The server cuts the default down to 48 hours.
    modes = (False, False, True)
    changed = [write(service_account=account, check_mode=mode)["changed"] for mode in modes]
    assert changed == [True, False, False]


def test_a_user_who_may_only_ask_for_tokens_is_quiet_too(write, plane, account):
    plane.kubectl("create", "role", account, "--verb=create", "--resource=serviceaccounts/token")
    plane.kubectl("create", "rolebinding", account, f"--role={account}", "--user=carol")
    task = {"kubeconfig": plane.config(user="carol"), "service_account": account}
    assert [write(**task)["changed"] for _ in range(2)] == [True, False]


@pytest.mark.parametrize("version", ["1.20", "1.23"])
def test_old_servers_and_their_kubectl(write, clusters, dest, version):
    task = {"kubeconfig": clusters(version).config(), "service_account": "default"}
    assert [write(**task)["changed"] for _ in range(2)] == [True, False]
    argv = [programs.kubectl(version), f"--kubeconfig={dest}", "get", "--raw=/api/v1/secrets"]
    refusal = subprocess.run(argv, capture_output=True, text=True, check=False).stderr
    assert "system:serviceaccount:default:default" in refusal


def test_three_masters_write_one_file_on_the_controller(ansible, plane, dest, account):
    def task(label, **options):
        options = {"kubeconfig": "{{ own }}", "dest": str(dest), "on_controller": True, **options}
        return {"name": label, "muster.cluster.kube_config": options, "ignore_errors": True}

    (broken := dest.with_name("broken")).write_text("[")
    users = {"m1": "alice", "m2": "admin", "m3": "admin"}
    masters = {name: {"own": plane.kubeconfig(user=user)} for name, user in users.items()}
    robot = {"service_account": account, "kubeconfig": plane.kubeconfig(), "dest": "robot.conf"}
    tasks = [task("first"), task("again"), task("robot", **robot), task("robot again", **robot)]
    tasks += [task("each", name="{{ inventory_hostname }}"), task("broken", dest=str(broken))]
    run = ansible.play(tasks, masters, "--diff", "-vvv")
    changed = [run.changed(each["name"]) for each in tasks]
    assert changed == [["m1"], [], ["m1"], [], ["m1", "m2", "m3"], []]
    assert [it["cause"] for it in run.task("broken").values()] == ["invalid_kubeconfig"] * 3
    assert (whoami(dest), whoami(dest, "--context=m3")) == ("alice", "admin")
    beside_the_playbook = ansible.directory / "robot.conf"
    assert whoami(beside_the_playbook).endswith(account)
    secrets = [plane.tokens["alice"], last(beside_the_playbook, "user")["token"][-20:]]
    secrets.append(plane.config()["users"][0]["user"]["client-key-data"][40:80])
    assert [secret for secret in secrets if secret in run.output] == []


def test_homes_and_owners_on_a_host(ansible, host, plane):
    machine = host("master")
    machine.write("/etc/kubernetes/admin.conf", json.dumps(plane.config()))
    # Without real root, the host has only one uid to give.
    user = "operator" if os.getuid() == 0 else "root"
    theirs = {"dest": f"~{user}/for/kubectl"}
    steps = {
        "new": {},
        "own": {},
        "given": theirs | {"owner": user},
        "kept": theirs | {"name": "b"},
    }
    tasks = [{"name": name, "muster.cluster.kube_config": args} for name, args in steps.items()]
    run = ansible.play(tasks, {"master": machine})
    assert [name for name in steps if run.changed(name)] == ["new", "given", "kept"]
    assert whoami(machine.path(machine.home) / ".kube/config") == "admin"
    listed = machine.run(f"cd ~{user} && stat -c '%U %G %a' for for/kubectl").splitlines()
    assert listed == [f"{user} {user} 700", f"{user} {user} 600"]
