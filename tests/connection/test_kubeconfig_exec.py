"""Exec credential plugins, run by Muster and by kubectl."""

import json
import os
import pty
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from lab import CHECKOUT
from lab.process import wait_until
from support.connections import bench_fixture, certificate_user, embed

__all__ = ["bench_fixture"]

GROUP = "client.authentication.k8s.io"


def prints(version="v1", **status):
    reply = {"apiVersion": f"{GROUP}/{version}", "kind": "ExecCredential", "status": status}
    return f"printf %s '{json.dumps(reply)}'"


def plugin(bench, script, version="v1", **settings):
    """A user whose plugin is `script`, named relative to the kubeconfig, and noting its runs."""
    script = f"#!/bin/sh\ncd {bench.directory}\necho >>runs\n{script}\n"
    bench.file(script, "bin/login").chmod(0o755)
    usual = {"apiVersion": f"{GROUP}/{version}", "command": "bin/login"}
    return {"exec": {**usual, "interactiveMode": "IfAvailable", **settings}}


def runs(bench):
    return len((bench.directory / "runs").read_text())


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_a_plugin_gives_a_token(bench, version):
    user = plugin(bench, prints(version, token=bench.token), version)
    assert bench.both(bench.kubeconfig(user)) == "alice"


def test_a_plugin_on_the_path_gives_a_certificate_that_impersonates(bench, cluster, monkeypatch):
    pair = {"clientCertificateData": cluster.admin.cert, "clientKeyData": cluster.admin.key}
    script = prints(**{field: path.read_text() for field, path in pair.items()})
    user = {**plugin(bench, script, command="login"), "as": "bob"}
    monkeypatch.setenv("PATH", f"{bench.directory / 'bin'}:{os.environ['PATH']}")
    assert bench.both(bench.kubeconfig(user)) == "bob"


def test_a_plugin_is_told_what_kubectl_tells_it(bench, cluster):
    script = 'printf "%s\\n" "$REGION" "$1" "$KUBERNETES_EXEC_INFO" >told\n'
    settings = {"args": ["a b; $c"], "env": [{"name": "REGION", "value": "north"}]}
    user = plugin(bench, script + prints(token=bench.token), provideClusterInfo=True, **settings)
    extensions = [{"name": f"{GROUP}/exec", "extension": {"audience": "lab"}}]
    kubeconfig = bench.kubeconfig(user, extensions=extensions, tls_server_name="localhost")
    told = []
    for client in (bench.kubectl, bench.muster):
        assert client(kubeconfig) == "alice"
        *rest, info = (bench.directory / "told").read_text().strip().splitlines()
        told.append((json.loads(info), rest))
    assert told[0] == told[1]
    assert told[1][0]["spec"]["cluster"]["certificate-authority-data"] == embed(cluster.ca.cert)


def test_stored_credentials_leave_the_plugin_unrun(bench, cluster):
    user = {**plugin(bench, "exit 1"), **certificate_user(cluster.admin)}
    assert bench.both(bench.kubeconfig(user)) == "admin"
    assert not (bench.directory / "runs").exists()


def test_a_long_wait_runs_the_plugin_once(bench, core):
    kubeconfig = bench.kubeconfig(plugin(bench, prints(token=bench.token)))
    result = core("kube_wait", kubeconfig=kubeconfig, apis=["absent.example.org"], timeout=2)
    assert (result["cause"], runs(bench)) == ("api_missing", 1)


def test_expired_credentials_are_renewed_during_a_wait(bench, core, cluster):
    soon = (datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    first = prints(token=bench.token, expirationTimestamp=soon)
    admin = {"clientCertificateData": cluster.admin.cert, "clientKeyData": cluster.admin.key}
    later = prints(**{field: path.read_text() for field, path in admin.items()})
    user = plugin(bench, f"if [ $(wc -l <runs) = 1 ]; then {first}; else {later}; fi")
    right = {"verb": "delete", "resource": "secrets"}
    task = {"kubeconfig": bench.kubeconfig(user), "stage": "auth", "permissions": [right]}
    result = core("kube_wait", timeout=30, **task)
    assert "may delete secrets" in result["stages"][-1]["seen"]
    assert runs(bench) == 2


@pytest.mark.parametrize("task", ["kube_wait", "kube_apply"])
def test_a_plugin_is_run_again_after_a_401(bench, core, cluster, namespace, task):
    pair = {"clientCertificateData": cluster.admin.cert, "clientKeyData": cluster.admin.key}
    good = prints(**{field: path.read_text() for field, path in pair.items()})
    script = f"if [ $(wc -l <runs) = 1 ]; then {prints(token='revoked')}; else {good}; fi"
    definition = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    options = {"kube_apply": {"definition": definition, "namespace": namespace}}.get(task, {})
    result = core(task, kubeconfig=bench.kubeconfig(plugin(bench, script)), timeout=0, **options)
    assert not result.get("failed"), result
    assert runs(bench) == 2


def test_a_plugin_whose_tokens_are_all_refused_is_not_run_at_every_try(bench):
    user = plugin(bench, prints(token="revoked"))
    assert bench.incurable(bench.kubeconfig(user), timeout=60)["cause"] == "unauthorized"
    # A third run is due only if a busy machine stretches the tries over three seconds.
    assert runs(bench) in (2, 3)


def test_a_failing_plugin_is_quoted_without_its_secrets(bench):
    said = f"login expired for $PASSWORD $2 refresh_token=tiny {bench.token}"
    settings = {"env": [{"name": "PASSWORD", "value": "hunter2"}], "args": ["--pin", "90210"]}
    user = plugin(bench, f'echo "{said}" >&2; echo half-a-token; exit 3', **settings)
    failure = bench.neither(bench.kubeconfig(user))
    assert failure["cause"] == "unauthorized"
    assert "exit status: 3" in failure["msg"] and "login expired for" in failure["msg"]
    assert not any(word in json.dumps(failure) for word in ("hunter2", "90210", "tiny", "half-a"))


@pytest.mark.parametrize(
    ("script", "settings", "named"),
    [
        ("", {"command": "no-such-plugin", "installHint": "Install it."}, "cannot be run"),
        ("", {"interactiveMode": "Always"}, "interactiveMode: Always"),
        ("", {"apiVersion": "v7"}, "no known apiVersion"),
        ("echo s3cret", {}, "other than an ExecCredential"),
        (prints("v1beta1", token="s3cret"), {}, "another apiVersion"),
        (prints(), {}, "neither a token nor a certificate"),
        (prints(clientKeyData="s3cret"), {}, "has no certificate"),
    ],
    ids=["missing", "interactive", "unknown", "noise", "version", "empty", "lone-key"],
)
def test_a_plugin_that_cannot_work_is_named(bench, script, settings, named):
    failure = bench.neither(bench.kubeconfig(plugin(bench, script, **settings)))
    assert (failure["cause"], named in failure["msg"]) == ("invalid_kubeconfig", True)
    assert settings.get("installHint", "") in failure["fix"]
    assert "s3cret" not in json.dumps(failure)


def test_a_plugin_that_hangs_is_ended_with_its_children(bench):
    user = plugin(bench, "sleep 600 & echo $! >child; wait")
    assert "did not finish" in bench.incurable(bench.kubeconfig(user))["msg"]
    command = Path(f"/proc/{(bench.directory / 'child').read_text().strip()}/cmdline")
    wait_until(lambda: not command.exists() or not command.read_bytes(), "the child to end", 10)


def test_a_plugin_dies_with_a_task_that_is_killed(bench):
    kubeconfig = bench.kubeconfig(plugin(bench, "echo $$ >new; mv new pid; exec sleep 600"))
    code = f"from lab.core import call; call('kube_wait', kubeconfig='{kubeconfig}')"
    with subprocess.Popen([sys.executable, "-c", code], cwd=CHECKOUT) as task:
        wait_until((bench.directory / "pid").exists, "the plugin to start", 60)
        task.kill()
    command = Path(f"/proc/{(bench.directory / 'pid').read_text().strip()}/cmdline")
    wait_until(lambda: not command.exists() or not command.read_bytes(), "the plugin to end", 10)


def test_a_plugin_that_floods_is_ended(bench):
    assert bench.incurable(bench.kubeconfig(plugin(bench, "yes")))["cause"] == "too_large"


def test_a_plugin_cannot_prompt_even_under_a_terminal(bench):
    script = "read answer && exit 1; (true </dev/tty) && exit 1\n" + prints(token=bench.token)
    kubeconfig = bench.kubeconfig(plugin(bench, script))
    task = f"call('kube_wait', kubeconfig='{kubeconfig}', stage='auth')"
    code = f"from lab.core import call; open('/dev/tty'); assert not {task}.get('failed')"
    keyboard, terminal = pty.openpty()
    bench.callback(os.close, keyboard)
    bench.callback(os.close, terminal)
    os.write(keyboard, b"typed\n")
    argv = ["setsid", "--ctty", "--wait", sys.executable, "-c", code]
    assert subprocess.run(argv, stdin=terminal, cwd=CHECKOUT, check=False).returncode == 0
