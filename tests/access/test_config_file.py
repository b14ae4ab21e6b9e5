"""kube_config loses nothing of the file that it merges into."""

import base64
import codecs
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import yaml

from lab import pki, programs
from lab.process import wait_until
from support.kubeconfigs import (
    ENTRIES,
    OTHERS,
    PUBLIC,
    client,
    embedded,
    forged,
    kubectl,
    meanings,
    read,
    whoami,
)


@pytest.mark.parametrize(
    "saved",
    [
        OTHERS.encode(),
        codecs.BOM_UTF8 + OTHERS.replace("\n", "\r\n").encode(),
        OTHERS.encode("utf-16"),
        json.dumps(yaml.safe_load(OTHERS)).encode(),
        yaml.safe_dump(yaml.safe_load(OTHERS), default_flow_style=True).encode(),
    ],
    ids=["yaml", "windows", "utf-16", "json", "flow"],
)
def test_nothing_of_an_existing_file_is_lost(write, dest, saved):
    dest.write_bytes(saved)
    result = write(name="shared", diff=True)
    assert whoami(dest, "--context=shared") == "admin" and "s3cret" not in json.dumps(result)
    merged = read(dest)
    for entries in ("clusters", "users", "contexts"):
        merged[entries].pop()
    assert merged == yaml.safe_load(OTHERS)
    kept = iter(dest.read_bytes().splitlines(keepends=True))
    if saved.count(b"# "):
        assert all(line in kept for line in saved.splitlines(keepends=True))
    if saved.startswith(b'{"'):
        assert json.loads(dest.read_text()) == read(dest)
    assert not write(name="shared")["changed"]
    assert write(name="shared", current=True)["changed"] and whoami(dest) == "admin"


@pytest.mark.parametrize("saved", ["", "# later\n", "{}", "clusters: null\nusers: []\n"])
def test_an_empty_file_is_filled_through_its_link(write, dest, saved):
    (real := dest.with_name("real")).write_text(saved)
    dest.symlink_to("real")
    assert write()["dest"] == str(real)
    assert dest.is_symlink() and whoami(real) == "admin"


def test_a_name_that_is_asked_for_is_given_and_what_had_it_is_kept(write, dest):
    dest.write_text(OTHERS)
    before, result = meanings(dest), write(name="work", diff=True)
    assert 'kept as "yes"' in result["warnings"][0] and "s3cret" not in json.dumps(result)
    after = meanings(dest)
    assert after["yes"] == before["work"] != after["work"]
    assert read(dest)["contexts"][0]["context"]["namespace"] == "web"
    assert whoami(dest) == "admin" and not write(name="work")["changed"]


def test_a_context_that_the_user_made_is_never_written_over(write, plane, dest, tmp_path):
    stranger = pki.authority(tmp_path / "stranger")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "login"}
    for kind, edit in [
        ("cluster", {"certificate-authority-data": embedded(stranger.cert)}),
        ("cluster", {"server": PUBLIC}),
        ("cluster", {"tls-server-name": "api.example.org"}),
        ("user", client(plane.ca.issue("dave", usages=["client"]))),
        ("user", {"as": "bob"}),
        ("user", {"token": "s3cret"}),
        ("user", {"exec": plugin}),
    ]:
        for is_an_edit_of_musters, name in [(False, None), (True, None), (False, "lab")]:
            dest.unlink(missing_ok=True)
            config = write() and read(dest) if is_an_edit_of_musters else plane.config()
            config[f"{kind}s"][0][kind] |= edit
            dest.write_text(json.dumps(config))
            result, after = write(name=name), read(dest)
            own, kept = (name, "lab-old") if name else (f"lab@127.0.0.1:{plane.ports[0]}", "lab")
            contexts = {it["name"]: it["context"] for it in after["contexts"]}
            assert (result["name"], contexts.keys()) == (own, {own, kept}), edit
            assert kept in result["warnings"][0]
            for it in ENTRIES:
                assert contexts[kept][it] == config["contexts"][0]["context"][it]
                assert after[f"{it}s"][0] == config[f"{it}s"][0]
            assert not write(name=name)["changed"]


def test_a_renewed_certificate_replaces_the_old_and_the_users_own_settings_stay(write, plane, dest):
    def dave():
        config = plane.config()
        config["users"][0]["user"] = client(plane.ca.issue("dave", usages=["client"]))
        return config

    copied, renewed = dave(), dave()
    copied["contexts"][0]["context"]["namespace"] = "mine"
    copied["clusters"][0]["cluster"]["disable-compression"] = True
    dest.write_text(json.dumps(copied))
    dest.chmod(0o600)
    assert not write(kubeconfig=copied)["changed"]
    result = write(kubeconfig=renewed)
    assert (result["changed"], result["name"], result.get("warnings")) == (True, "lab", None)
    after = read(dest)
    del after["contexts"][0]["context"]["extensions"]
    assert after == copied | {"users": renewed["users"]}


def test_the_users_own_credentials_give_way_only_to_ones_that_do_as_much(
    write, plane, dest, account, tmp_path
):
    def token(*flags):
        return plane.kubectl("create", "token", account, *flags).stdout.strip()

    def dave(days):
        return client(plane.ca.issue("dave", usages=["client"], days=(-1, days)))

    as_account, as_dave = {"service_account": account, "ttl": "2h"}, {"kubeconfig": plane.config()}
    as_dave["kubeconfig"]["users"][0]["user"] = dave(30)
    bundle = plane.ca.cert.read_bytes() + pki.authority(tmp_path / "next").cert.read_bytes()
    both = {"certificate-authority-data": base64.b64encode(bundle).decode()}
    for task, user, trust, stays in [
        (as_account, {"token": token("--duration=1h")}, {}, False),
        (as_account, {"token": token("--duration=40h")}, {}, True),
        (as_account, {"token": forged(token(), 1, lambda _: {"exp": None})}, {}, True),
        (as_account, {"token": token("--duration=2h", "--audience=vault")}, {}, True),
        (as_dave, dave(29), {}, False),
        (as_dave, dave(3650), {}, True),
        (as_dave, dave(29), both, True),
    ]:
        config = plane.config()
        config["users"][0]["user"] = user
        config["clusters"][0]["cluster"] |= trust
        dest.write_text(json.dumps(config))
        before = meanings(dest)["lab"]
        results = [write(name="lab", **task, check_mode=mode) for mode in (True, False)]
        assert ["lab-old" in str(it.get("warnings")) for it in results] == [stays] * 2
        after = meanings(dest)
        assert after.pop("lab") != before and after == ({"lab-old": before} if stays else {})
        assert whoami(dest) and not write(name="lab", **task)["changed"]


def test_what_takes_turns_at_a_name_is_kept_once(write, cluster, dest, account):
    tasks = [{"service_account": it} for it in (account, "default")]
    tasks.append({"kubeconfig": cluster.config()})
    sizes = []
    for _ in range(4):
        assert all(write(name="turn", **task)["changed"] for task in tasks)
        sizes.append([len(read(dest)[it]) for it in ("contexts", "clusters", "users")])
    assert sizes[2] == sizes[3]
    users = {name: whoami(dest, f"--context={name}").split(":")[-1] for name in meanings(dest)}
    kept = {"turn-old": account, "turn-old-2": "default", "turn-old-3": "admin"}
    assert users == {"turn": "admin", **kept}


def test_only_the_same_users_token_replaces_one_that_muster_wrote(write, plane, dest):
    def as_(user):
        return write(kubeconfig=plane.config(user=user))

    names = [as_(user)["name"] for user in ("alice", "bob", "admin")]
    assert [whoami(dest, f"--context={name}") for name in names] == ["alice", "bob", "admin"]
    # kubectl lays the file out anew, and must not make it look edited.
    argv = [programs.kubectl(), f"--kubeconfig={dest}", "config", "use-context", names[1]]
    subprocess.run(argv, check=True, capture_output=True)
    assert not any(as_(user)["changed"] for user in ("alice", "bob", "admin"))
    result = write(kubeconfig=plane.config(user="alice"), endpoint=PUBLIC)
    assert (result["name"], len(read(dest)["contexts"])) == (names[0], 3)


def test_a_cluster_that_is_built_again_takes_the_name_and_the_old_one_stays(
    write, plane, cluster, dest
):
    first, second = ({"kubeconfig": it.config(), "endpoint": PUBLIC} for it in (plane, cluster))
    write(**first)
    before, result = meanings(dest), write(**second)
    assert result["name"] == "lab" and "another CA" in result["warnings"][-1]
    after = meanings(dest)
    assert after["lab-old"] == before["lab"] != after["lab"]
    again = [write(**it) for it in (first, second)]
    assert [(it["name"], it["changed"]) for it in again] == [("lab-old", False), ("lab", False)]


def test_the_end_of_a_file_keeps_its_meaning_and_its_comments(write, dest):
    dest.write_text(f"{OTHERS}---\n# The end.\n")
    assert write()["changed"] and dest.read_text().count("# ") == OTHERS.count("# ") + 1
    dest.write_text("users:\n- name: mine\n  user:\n    token: |\n      s3cret")
    [before] = kubectl(dest, "config", "view", "--raw")["users"]
    assert write()["changed"] and before in kubectl(dest, "config", "view", "--raw")["users"]


def test_two_clusters_with_one_default_name_both_stay(write, dest, cluster):
    names = [write()["name"], write(kubeconfig=cluster.config())["name"]]
    assert names == ["lab", f"lab@127.0.0.1:{cluster.ports[0]}"]
    assert [whoami(dest, f"--context={name}") for name in names] == ["admin"] * 2
    assert not write()["changed"] and not write(kubeconfig=cluster.config())["changed"]


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        ("users:\n- name: a\n\ttoken: s3cret\n", "line 3"),
        ("users:\n- name: a\n  user: s3cret\n", "users[0].user"),
        ("kind: Secret\n", "not a kubeconfig"),
        ("root:s3cret:0:0\n", "not a kubeconfig"),
        ("db_password: s3cret\n", "not a kubeconfig"),
        ("users:\n- {name: a, shell: s3cret}\n", "not a kubeconfig"),
        ("users:\n- {name: a, user: {}}\n- {name: a, user: {}}\n", 'two users are called "a"'),
        ("users:\n- {name: a, user: {client-key-data: s3cret}}\n", "is not base64"),
        ("apiVersion: v2\nkind: Config\n", "apiVersion"),
    ],
)
def test_a_file_that_is_no_kubeconfig_is_refused_and_left(write, dest, saved, said):
    dest.write_text(saved)
    result = write()
    assert (result["cause"], dest.read_text()) == ("invalid_kubeconfig", saved)
    assert str(dest) in result["msg"] and said in result["msg"] and "s3cret" not in str(result)


def test_tasks_that_write_one_file_at_once_lose_no_context(write, dest):
    names = [f"context-{number}" for number in range(12)]
    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(lambda name: write(name=name)["changed"], names))
    assert {entry["name"] for entry in read(dest)["contexts"]} == set(names)


@pytest.mark.parametrize("locked", ["config", "real"])
def test_a_task_waits_for_kubectl_which_cannot_write_during_its_turn(write, dest, locked):
    (real := dest.with_name("real")).write_text(OTHERS)
    dest.symlink_to("real")
    (lock := dest.with_name(f"{locked}.lock")).touch()
    with ThreadPoolExecutor() as pool:
        task = pool.submit(write, name="muster")
        if locked == "config":
            wait_until(dest.with_name("real.lock").exists, "the task's own lock")
            argv = [programs.kubectl(), f"--kubeconfig={real}", "config", "set-context", "late"]
            assert b"real.lock" in subprocess.run(argv, capture_output=True, check=False).stderr
        assert not wait([task], timeout=0.5).done
        real.write_text(f"{OTHERS}# Written under the lock.\n")
        lock.unlink()
        assert task.result()["changed"]
    assert "under the lock" in real.read_text() and "muster" in meanings(dest)
    assert set(dest.parent.iterdir()) == {dest, real}


def test_a_lock_that_was_left_behind_is_named_and_stops_nothing(write, dest):
    (lock := dest.with_name("config.lock")).touch()
    os.utime(lock, (0, 0))
    assert str(lock) in write()["warnings"][0]
    assert whoami(dest) == "admin" and lock.exists()
