"""kube_token, with kubeadm as the judge of its tokens and of its join line."""

import base64
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from lab import pki, programs
from support.gateways import haproxy_gateway
from support.heartbeats import Api
from support.kubeconfigs import PUBLIC

SECRETS = "/api/v1/namespaces/kube-system/secrets"


@pytest.fixture
def token(core, plane):
    return lambda **options: core("kube_token", **{"kubeconfig": plane.config(), **options})


def kubeadm_token(plane, *arguments, kubeconfig=None):
    argv = [programs.kubernetes("kubeadm"), "token", *arguments]
    argv.append(f"--kubeconfig={kubeconfig or plane.kubeconfig()}")
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout.strip()


def stored(plane):
    return {item["metadata"]["name"][-6:]: item for item in Api(plane)("GET", SECRETS)["items"]}


def edit(plane, result, key, value):
    data = {key: base64.b64encode(value.encode()).decode()}
    Api(plane)("PATCH", f"{SECRETS}/{result['objects'][0]['name']}", {"data": data})


def hours_left(result):
    left = datetime.fromisoformat(result["expires"]) - datetime.now(UTC)
    return round(left / timedelta(hours=1), 1)


def whoami(cluster, bearer):
    flags = [f"--server={cluster.urls[0]}", f"--certificate-authority={cluster.ca.cert}"]
    flags += ["--kubeconfig=/dev/null", f"--token={bearer}", "-ojson"]
    return json.loads(cluster.kubectl("auth", "whoami", *flags).stdout)["status"]["userInfo"]


def test_the_token_and_the_line_are_those_that_kubeadm_gives(token, plane, tmp_path):
    cas = [plane.ca, pki.authority(tmp_path, "next-ca", key_type="rsa2048")]
    plane.publish(plane.urls[0], *cas)
    config = plane.config()
    bundle = base64.b64encode(b"".join(ca.cert.read_bytes() for ca in cas)).decode()
    config["clusters"][0]["cluster"]["certificate-authority-data"] = bundle
    (path := tmp_path / "admin.conf").write_text(json.dumps(config))
    line = kubeadm_token(plane, "create", "--print-join-command", kubeconfig=path)
    theirs = line.split()[4]
    before = stored(plane)

    result = token(diff=True)
    ours = result["token"]
    assert f"jws-kubeconfig-{ours[:6]}" in plane.info()
    assert result["changed"] and ours != theirs and hours_left(result) == 24
    assert result["join_command"] == line.replace(theirs, ours)
    assert [result["ca_cert_hash"], *result["ca_cert_hashes"][1:]] == line.split()[6::2]
    assert "loopback" in result["warnings"][0]
    listed = {row[:23]: row.split() for row in kubeadm_token(plane, "list").splitlines()}
    assert listed[ours][2:4] == [result["expires"], listed[theirs][3]]
    assert whoami(plane, ours)["groups"] == whoami(plane, theirs)["groups"]
    assert stored(plane)[theirs[:6]] == before[theirs[:6]]

    elsewhere = [stored(plane)[ours[:6]]["metadata"], result["diff"], result["objects"]]
    for form in (ours[7:], base64.b64encode(ours[7:].encode()).decode()):
        assert form not in json.dumps(elsewhere)


def test_check_mode_predicts_and_a_rerun_is_quiet(token, plane):
    plane.publish(PUBLIC)
    predicted = token(check_mode=True)
    assert (predicted["changed"], predicted["token"], stored(plane)) == (True, None, {})
    first = token()
    assert first["join_command"].startswith("kubeadm join api.example.org:6443 --token ")
    assert first["join_command"] == predicted["join_command"].replace("TOKEN", first["token"])
    assert "warnings" not in first
    writes = plane.writes()
    unchanged = {
        "msg": "1 unchanged",
        "changed": False,
        "objects": [first["objects"][0] | {"action": "unchanged"}],
    }
    assert token() == token(check_mode=True) == token(ttl=86400) == first | unchanged
    assert plane.writes() == writes


def test_each_ttl_has_a_token_of_its_own(token, plane):
    day, short, endless = token(), token(ttl="1h30m"), token(ttl=0)
    assert (hours_left(day), hours_left(short), endless["expires"]) == (24, 1.5, None)
    again = [token(), token(ttl="90m"), token(ttl="0")]
    assert [it["token"] for it in again] == [day["token"], short["token"], endless["token"]]
    assert len(stored(plane)) == 3
    assert "cluster-info" in day["warnings"][0]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("expiration", f"{datetime.now(UTC) + timedelta(hours=11):%FT%TZ}"),
        ("expiration", "tomorrow"),
        ("usage-bootstrap-signing", "false"),
        ("auth-extra-groups", "system:bootstrappers:admins"),
    ],
    ids=["near its end", "no date", "cannot sign", "other groups"],
)
def test_a_token_that_no_longer_serves_is_left_and_another_made(token, plane, key, value):
    old = token()
    edit(plane, old, key, value)
    before, new = stored(plane), token()
    assert new["changed"] and hours_left(new) == 24
    assert stored(plane).keys() == {old["token"][:6], new["token"][:6]}
    assert before.items() < stored(plane).items()


def test_writers_that_share_no_lock_make_one_token(token, plane):
    plane.publish(PUBLIC)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: token(), range(6)))
    assert len({result["token"] for result in results}) == len(stored(plane)) == 1
    assert sum(result["changed"] for result in results) == 1


def test_a_signature_that_is_missing_or_stale_is_waited_for(token, plane):
    plane.publish("https://old.example.org")
    signed = token()
    plane.controller_manager.pause()
    try:
        plane.publish(PUBLIC)
        stale, missing, looked = (
            token(timeout=0),
            token(ttl="2h", timeout=0),
            token(check_mode=True),
        )
    finally:
        plane.controller_manager.resume()
    assert [it["cause"] for it in (stale, missing)] == ["object_not_ready"] * 2
    assert missing["changed"] and "bootstrapsigner" in missing["fix"]
    assert signed["token"][7:] not in json.dumps(stale) and "token" not in missing
    assert "not signed" in looked["warnings"][0]
    assert (token()["token"], token(ttl="2h")["changed"]) == (signed["token"], False)


def test_a_user_who_may_only_manage_tokens_reads_cluster_info_as_a_stranger(token, plane):
    plane.publish(PUBLIC)
    for namespace, rule, user in [
        ("kube-system", ["--verb=get,list,create", "--resource=secrets"], "alice"),
        ("kube-public", ["--verb=get", "--resource=configmaps"], "system:anonymous"),
    ]:
        plane.kubectl("create", "role", "own", *rule, "-n", namespace)
        plane.kubectl("create", "rolebinding", "own", "--role=own", "--user", user, "-n", namespace)
    assert "api.example.org:6443" in token(kubeconfig=plane.config(user="alice"))["join_command"]
    assert token(kubeconfig=plane.config(user="bob"), timeout=0)["cause"] == "forbidden"


def test_an_accounts_token_is_that_accounts(token, plane):
    result = token(service_account="default", namespace="kube-public")
    assert whoami(plane, result["token"])["username"] == "system:serviceaccount:kube-public:default"
    assert (result["changed"], hours_left(result)) == (False, 1)
    assert hours_left(token(service_account="default", ttl="30d")) == 48
    assert token(service_account="default", check_mode=True)["token"] is None
    for absent in ({"service_account": "no"}, {"service_account": "default", "namespace": "no"}):
        assert token(**absent, timeout=0)["cause"] == "service_account_missing"
        assert "earlier task" in token(**absent, check_mode=True)["warnings"][0]


@pytest.mark.parametrize(
    "options",
    [
        {"ttl": "a day"},
        {"ttl": -1},
        {"namespace": "default"},
        {"service_account": ""},
        {"service_account": "default", "ttl": "5m"},
        {"service_account": "default", "ttl": 0},
    ],
)
def test_options_that_make_no_sense_make_no_token(token, plane, options):
    assert (token(**options)["cause"], stored(plane)) == ("invalid_arguments", {})


@pytest.mark.parametrize("version", ["1.20", "1.23"])
def test_old_servers_give_both_kinds(core, clusters, version):
    old = clusters(version)
    first, second = (core("kube_token", kubeconfig=old.config(), ttl="3h") for _ in range(2))
    assert (first["changed"], second["changed"], first["token"]) == (True, False, second["token"])
    assert first["token"] in kubeadm_token(old, "list")
    account = {"kubeconfig": old.config(), "service_account": "default"}
    bearer = core("kube_token", **account)["token"]
    review = Api(old)(
        "POST", "/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": bearer}}
    )
    assert review["status"]["user"]["username"] == "system:serviceaccount:default:default"
    assert core("kube_token", **account, check_mode=True)["token"] is None
    absent = account | {"service_account": "no", "timeout": 0}
    assert core("kube_token", **absent)["cause"] == "service_account_missing"


def test_three_masters_get_one_token(ansible, plane):
    plane.publish(PUBLIC)
    tasks = [
        {"name": "each", "muster.cluster.kube_token": None},
        {"name": "once", "muster.cluster.kube_token": {"ttl": "2h", "once": True}},
    ]
    defaults = {"group/muster.cluster.kube": {"kubeconfig": plane.kubeconfig()}}
    run = ansible.play(tasks, ["m1", "m2", "m3"], "--diff", module_defaults=defaults)
    for name in ("each", "once"):
        [made] = {result["token"] for result in run.task(name).values()}
        assert len(run.changed(name)) == 1
        assert made[7:] not in run.output
    assert len(stored(plane)) == 2


def test_a_token_whose_answer_comes_too_late_is_reported_as_made(token, plane, tmp_path):
    lose = "http-request set-var(txn.lost) bool(true) if { method POST PATCH } !{ url_sub dryRun }"
    # The connection that carried the write is of no more use, and a new one works.
    rules = f"""http-request deny deny_status 503 if {{ var(sess.spoilt) -m found }}
  http-request set-var(sess.spoilt) bool(true) if {{ method POST PATCH }} !{{ url_sub dryRun }}
  {lose}"""
    with haproxy_gateway(tmp_path, plane, rules) as gateway:
        result = token(kubeconfig=gateway.kubeconfig, timeout=0)
    assert (result["failed"], result["changed"], len(stored(plane))) == (True, True, 1)
    assert result["objects"][0]["action"] == "created" and "has been made" in result["msg"]
