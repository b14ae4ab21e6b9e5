"""kube_create with the real kubectl and oc."""

import base64
import json
import shlex
from pathlib import Path

import pytest

from lab import programs

PASSWORD = shlex.quote("hunter2 <&>\"'\\$(x),=é")
LINES = [
    "serviceaccount x",
    "configmap x --from-literal=a=1,2 --from-literal 'b={{ c }}=$HOME' --from-literal=e=",
    "configmap x --from-file=settings",
    f"secret generic x --from-literal=password={PASSWORD} --append-hash",
    f"secret docker-registry x --docker-username=u --docker-password {PASSWORD}",
    f"secret docker-registry x --docker-username=u --docker-password {PASSWORD} --append-hash",
    "role x --verb=get,list --resource=pods,deployments",
    "rolebinding x --clusterrole=view --user=bob --serviceaccount=default:a",
    "deployment x --image=x --replicas=0 --port=80 -- sh -c 'a | b' -n y",
    "service clusterip x --clusterip=None --tcp=80:8080",
    "-f two.yaml",
]
TWO = "".join(
    f"---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}\n" for name in "ab"
)


@pytest.fixture
def create(core, cluster, namespace):
    options = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace, "timeout": 30}

    def run(rest, program=None, **more):
        cmd = f"{program or programs.kubectl()} create {rest}"
        return core("kube_create", **{**options, "cmd": cmd, **more})

    return run


def actions(result):
    assert not result.get("failed"), result
    return [found["action"] for found in result["objects"]]


def body(found):
    return {key: value for key, value in found.items() if key not in {"metadata", "status"}}


@pytest.mark.parametrize("client", ["kubectl", "oc"])
def test_a_line_makes_what_it_would_have_made_and_only_once(
    create, cluster, namespace, unique, tmp_path, monkeypatch, client
):
    program = getattr(programs, client)()
    (tmp_path / "settings").write_text("a: b\n")
    (tmp_path / "two.yaml").write_text(TWO)
    cluster.kubectl("create", "namespace", unique)
    made = []
    for line in LINES:
        # The names must differ, since several lines make one kind.
        line = line.replace(" x", f" x{len(made)}", 1)  # noqa: PLW2901
        assert set(actions(create(line, program, chdir=tmp_path, check_mode=True))) == {"created"}
        result = create(line, program, chdir=tmp_path)
        assert set(actions(result)) == {"created"}
        made += result["objects"]
        writes = len(cluster.writes(namespace))
        assert set(actions(create(line, program, chdir=tmp_path, update=True))) == {"unchanged"}
        assert len(cluster.writes(namespace)) == writes
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            cluster.kubectl("-n", unique, "create", *shlex.split(line))

    names = [f"{found['kind']}/{found['name']}" for found in made]
    ours, theirs = (
        json.loads(cluster.kubectl("get", "-ojson", "-n", where, *names).stdout)["items"]
        for where in (namespace, unique)
    )
    assert list(map(body, ours)) == list(map(body, theirs))
    cluster.kubectl("delete", "namespace", unique, "--wait=false")


def test_an_object_that_exists_changes_only_with_update(create, cluster, namespace):
    cluster.kubectl(
        "-n", namespace, "create", "cm", "x", "--from-literal=a=1", "--from-literal=b=1"
    )
    assert actions(create("cm x --from-literal=a=2")) == ["unchanged"]
    assert cluster.get("cm", "x", namespace)["data"] == {"a": "1", "b": "1"}
    rendering = "cm x --from-literal=a=2 --dry-run=client --save-config -o yaml"
    assert actions(create(rendering, update=True)) == ["updated"]
    assert cluster.get("cm", "x", namespace)["data"] == {"a": "2"}


def test_the_lines_own_connection_and_namespace_are_used(create, cluster, namespace, unique):
    elsewhere = {"kubeconfig": "/nowhere", "namespace": "default"}
    line = f"--config={cluster.kubeconfig()} sa {unique} -n {namespace}"
    assert actions(create(line, programs.oc(), **elsewhere)) == ["created"]
    assert cluster.get("sa", unique, namespace)
    for flag, user in [("--as=nobody", "nobody"), (f"--token={cluster.tokens['carol']}", "carol")]:
        refused = create(f"sa other {flag}", timeout=0)
        assert refused["cause"] == "forbidden"
        assert user in refused["msg"]
        assert cluster.tokens["carol"] not in json.dumps(refused)


def test_stdin_feeds_a_line_given_as_words(create):
    argv = [programs.kubectl("1.20"), "create", "-f", "-"]
    assert actions(create("", cmd=None, argv=argv, stdin=TWO)) == ["created", "created"]


def test_secrets_reach_neither_the_command_line_nor_the_result(create, cluster, tmp_path):
    wrapper, log = tmp_path / "kubectl.sh", tmp_path / "argv"
    wrapper.write_text(
        f'#!/bin/sh\necho "$KUBECONFIG $*" >> {log}\nexec {programs.kubectl()} "$@"\n'
    )
    wrapper.chmod(0o755)
    (tmp_path / "env").write_text("hunter2 !\n")
    good = [
        "secret generic a --from-literal=k=hunter2",
        "secret docker-registry b --docker-username=u --docker-password=hunter2 -v=9",
    ]
    bad = [
        "secret generic c --from-literal=hunter2",
        "secret generic c --from-literal=k=hunter2 --from-literal=k=hunter2",
        "secret generic c --from-literal='k=hunter2",
        "secret generic C! --from-literal=k=hunter2",
        f"secret generic c --from-env-file={tmp_path}/env",
    ]
    results = [create(line, wrapper, diff=True) for line in good + bad]
    seen_by_others = log.read_text()
    results += [
        create("secret generic c -from-literal=k=hunter2"),
        create("secret generic c --from-litteral=k=hunter2"),
        create("-f - --validate=false", stdin="stringData: {k: hunter2}"),
    ]
    assert [bool(result.get("failed")) for result in results] == [False] * 2 + [True] * 8
    for secret in ("hunter2", base64.b64encode(b"hunter2").decode()):
        assert secret not in seen_by_others + json.dumps(results)
    assert not any(Path(line.split()[0]).parent.exists() for line in seen_by_others.splitlines())


@pytest.mark.parametrize(
    ("line", "program", "words"),
    [
        ("sa x | kubectl apply -f -", None, "without a shell"),
        ("sa x --dry-run=client", None, "check mode"),
        ("sa x --bogus=1", None, "unknown flag: --bogus"),
        ("cm x --from-file=/nowhere", None, "/nowhere"),
        ("secret", None, "no object"),
        ("sa x", "/nowhere/oc", "/nowhere/oc cannot be run"),
        ("sa x", "touch", "kubectl or oc"),
    ],
)
def test_a_line_that_cannot_work_says_why_and_writes_nothing(
    create, cluster, namespace, line, program, words
):
    writes = len(cluster.writes(namespace))
    result = create(line, program)
    assert result["cause"] == "invalid_arguments"
    assert words in result["msg"]
    assert len(cluster.writes(namespace)) == writes


def test_three_masters_run_one_line_before_the_server_is_up(ansible, control_plane):
    plane = control_plane(controller_manager=False).start()
    cmd = f"{programs.oc()} create secret generic router --from-literal=k={{{{ password }}}}"
    tasks = [
        {
            "name": "Create",
            "muster.cluster.kube_create": {"cmd": cmd, "kubeconfig": plane.kubeconfig()},
        }
    ]
    run = ansible.play(
        tasks, {name: {"password": "hunter2"} for name in ("m1", "m2", "m3")}, "-vvv", "--diff"
    )
    assert sorted(result["changed"] for result in run.task("Create").values()) == [
        False,
        False,
        True,
    ]
    assert "hunter2" not in run.output
    assert base64.b64decode(plane.get("secret", "router")["data"]["k"]) == b"hunter2"
