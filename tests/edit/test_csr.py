"""kube_csr, with requests made in the kubelets' names on real API servers."""

import base64
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from lab.process import wait_until
from support import kinds
from support.csr import BOOTSTRAP, Machine, kubelet_answers, pem
from support.gateways import LOSE_THE_ANSWER, haproxy_gateway


@pytest.fixture
def machines(cluster):
    made = []
    yield lambda on=cluster: made.append(Machine(on)) or made[-1]
    for machine in made:
        machine.remove()


@pytest.fixture
def machine(machines):
    return machines()


@pytest.fixture
def approve(core, cluster):
    usual = {"kubeconfig": cluster.kubeconfig(), "timeout": 60}
    return lambda *nodes, **options: core(
        "kube_csr", **{**usual, "nodes": [node.name for node in nodes], **options}
    )


def reasons(result):
    return {entry["name"]: entry["reason"] for entry in result["refused"]}


@pytest.mark.parametrize("version", ["1.34", "1.20"])
def test_a_kubelets_requests_are_approved_once_and_no_other_nodes(
    approve, machines, clusters, version
):
    own, other = machines(clusters(version)), machines(clusters(version))
    own.register("192.0.2.1", "2001:db8::1", ready=False)
    with_rsa = {"usages": ["key encipherment", "digital signature", "server auth"]}
    asked = [
        own.ask("client", by=BOOTSTRAP),
        own.ask("client", key="ed25519"),
        own.ask("server", own.name, "192.0.2.1", "2001:db8::1"),
        own.ask("server", own.name.upper(), key="rsa2048", spec=with_rsa),
    ]
    foreign = other.ask("client", by=BOOTSTRAP)
    there = {"kubeconfig": clusters(version).kubeconfig()}

    predicted = approve(own, check_mode=True, wait=True, **there)
    assert (predicted["changed"], sorted(predicted["approved"])) == (True, sorted(asked))
    assert not any(map(own.conditions, asked))
    done = approve(own, diff=True, **there)
    assert (done["changed"], done["objects"], done["refused"]) == (True, predicted["objects"], [])
    assert {entry["action"] for entry in done["objects"]} == {"approved"}
    assert done["diff"][0]["after"]["status"]["conditions"][0]["type"] == "Approved"
    assert [own.conditions(name) for name in asked] == [["Approved"]] * 4
    again = approve(own, **there)
    assert (again["changed"], again["approved"], other.conditions(foreign)) == (False, [], [])


def test_what_no_kubelet_would_ask_stays_pending_with_its_reason(approve, machines):
    own, other = machines(), machines().register("192.0.2.22")
    own.register("192.0.2.21", "192.0.2.22", "10.233.0.1", "kubernetes.default.svc")
    ask, name, user = own.ask, own.name, own.user[0]
    both = {"usages": ["digital signature", "server auth", "client auth"]}
    twice = base64.b64encode(pem(f"CN={user},O=system:nodes") * 2).decode()
    for_clients = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    unknown = x509.UnrecognizedExtension(x509.ObjectIdentifier("1.2.3.4"), b"\x05\x00")
    expected = {
        ask("client", spec={"signerName": "kubernetes.io/kube-apiserver-client"}): "its signer is",
        ask("client", subject=f"CN={user},O=system:nodes,O=system:masters"): "O=system:masters",
        ask("client", subject=f"CN=admin,CN={user},O=system:nodes"): "CN=admin",
        ask("client", subject=f"CN={other.user[0]},O=system:nodes"): "its subject is",
        ask("client", subject=f"CN={user},OU=ops,O=system:nodes"): "OU in its subject",
        ask("client", by=("mallory",)): "neither the Node nor a bootstrap identity",
        ask("client", by=other.user): "neither the Node nor a bootstrap identity",
        ask("client", by=(user,)): "not in the group system:nodes",
        ask("client", by=BOOTSTRAP): "has already joined",
        ask("client", name): "takes no name or address",
        ask("client", key="rsa1024"): "has 1024 bits",
        ask("client", spec={"request": twice}): "exactly one request",
        ask("server", name, by=BOOTSTRAP): "not the Node itself",
        ask("server"): "no DNS name or address",
        ask("server", name, spec=both): "its usages are",
        ask("server", name, spec={"usages": ["server auth"]}): "its usages are",
        ask("server", name, extensions=[for_clients]): "its usages are",
        ask("server", name, extensions=[x509.BasicConstraints(True, None)]): "CA:TRUE",
        ask("server", name, extensions=[unknown]): "the extension 1.2.3.4",
        ask("server", name, x509.RFC822Name("a@example.test")): "the email address",
        ask("server", name, x509.UniformResourceIdentifier("spiffe://a/b")): "the URI",
        ask("server", name, x509.RegisteredID(unknown.oid)): "no DNS name or address",
        ask("server", name, "192.0.2.99"): "IP:192.0.2.99 is neither the Node's own",
        ask("server", name, "shop.example.test"): "DNS:shop.example.test is neither",
        ask("server", name, "192.0.2.22"): f"belongs to Node {other.name}",
        ask("server", name, "10.233.0.1"): "belongs to the API server",
        ask("server", name, x509.DNSName("10.233.0.1")): "belongs to the API server",
        ask("server", name, "kubernetes.default.svc"): "belongs to the API server",
    }
    sound = ask("server", name, "192.0.2.21")
    result = approve(own)
    assert (result["approved"], reasons(result).keys()) == ([sound], expected.keys())
    for request, words in expected.items():
        assert words in reasons(result)[request]
        assert own.conditions(request) == []
    assert len(result["warnings"]) == len(expected)
    assert result["msg"] == f"1 approved, {len(expected)} refused"


def test_a_kubelet_before_1_12_gets_all_its_interfaces_only_from_the_3_11_drop_in(
    approve, machines, cluster, core
):
    def as_3_11(machine):
        options = {"oc_conf": cluster.kubeconfig(), "node_list": [machine.name], "timeout": 0}
        return core("oc_csr_approve", **options)

    old, new = machines().register(version="v1.11.0+d4cacc0"), machines().register("192.0.2.41")
    interfaces = ["", "192.0.2.40", "fe80::5054:ff:fe2a:86ce", "172.17.0.1"]
    usual = old.ask("server", old.name, *interfaces)
    greedy = {old.ask("server", it) for it in ("192.0.2.41", "10.233.0.1", "shop.example.test")}
    assert approve(old)["approved"] == []
    assert approve(old, addresses=["0.0.0.0/0", "fe80::/10"], check_mode=True)["approved"] == [
        usual
    ]
    assert reasons(as_3_11(old)).keys() == greedy and old.conditions(usual)
    recent = new.ask("server", new.name, *interfaces[1:])
    assert reasons(as_3_11(new)).keys() == {recent}


def test_a_weak_signature_is_named(approve, machine):
    def ask(*flags):
        subject = f"/O=system:nodes/CN={machine.user[0]}"
        argv = ["openssl", "req", "-new", "-nodes", "-keyout", "/dev/null", "-subj", subject]
        made = subprocess.run([*argv, *flags], capture_output=True, check=True).stdout
        return machine.ask("client", spec={"request": base64.b64encode(made).decode()})

    old = ask("-newkey", "rsa:2048", "-sha1")
    small = ask("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-224")
    told = reasons(approve(machine))
    assert "signed with SHA-1" in told[old] and "has 224 bits" in told[small]


def test_a_node_whose_kubelet_is_silent_may_bootstrap_again(approve, machine):
    again = machine.register(ready=False).ask("client", by=BOOTSTRAP)
    assert approve(machine)["approved"] == [again]


def test_the_options_widen_and_narrow_what_passes(approve, machine):
    machine.register("192.0.2.31")
    reported, listed = machine.ask("server", "192.0.2.31"), machine.ask("server", "a.example.test")
    again = machine.ask("client", by=BOOTSTRAP)
    result = approve(machine, trust_node_addresses=False, addresses=["A.example.test"])
    assert (result["approved"], reasons(result).keys()) == ([listed], {reported, again})
    result = approve(machine, trust_node_addresses=False, addresses=["192.0.2.0/24"], rejoin=True)
    assert set(result["approved"]) == {reported, again}


@pytest.mark.parametrize(
    "options",
    [{"nodes": []}, {"nodes": [""]}, {"nodes": ["A_1"]}, {"addresses": ["192.0.2.0/99"]}],
    ids=str,
)
def test_options_that_came_out_wrong_are_refused(approve, machine, options):
    assert approve(machine, **options)["cause"] == "invalid_arguments"


def test_a_denied_or_failed_request_is_left_and_explains_a_wait(approve, machine):
    denied = machine.ask("client", by=BOOTSTRAP)
    machine.decide(denied, "Denied")
    result = approve(machine, wait=True, timeout=0)
    assert (result["cause"], result["changed"]) == ("object_not_ready", False)
    assert f'{denied} was denied: "by policy"' in result["msg"]
    assert "addresses" not in result["fix"]
    assert (machine.conditions(denied), result["refused"]) == (["Denied"], [])

    failed = machine.register().ask("server", machine.name)
    machine.decide(failed, "Approved")
    machine.decide(failed, "Approved", "Failed", subresource="status")
    assert f"{failed} failed at its signer" in approve(machine, wait=True, timeout=0)["msg"]


def test_a_wait_approves_each_request_as_it_comes(approve, machine):
    missing = approve(machine, wait=True, timeout=0)
    assert (missing["cause"], missing["approved"]) == ("object_missing", [])
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(approve, machine, wait=True)
        client = machine.ask("client", by=BOOTSTRAP)
        wait_until(lambda: machine.conditions(client), "the client request's approval")
        serving = machine.register().ask("server", machine.name)
        result = waiting.result()
    assert (result["msg"], result["approved"]) == ("2 approved, 0 refused", [client, serving])
    again = approve(machine, wait=True, timeout=0)
    assert (again.get("failed"), again["changed"]) == (None, False)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [((200, "ok"), None), ((500, "remote error: tls: internal error"), "object_missing")],
)
def test_when_its_requests_have_been_collected_the_kubelet_is_asked(
    approve, machine, cluster, tmp_path, answer, cause
):
    with haproxy_gateway(tmp_path, cluster, kubelet_answers(*answer)) as gateway:
        result = approve(machine.register(), wait=True, timeout=0, kubeconfig=gateway.kubeconfig)
    assert (result.get("cause"), result["changed"]) == (cause, False)


def test_an_approval_whose_answer_is_lost_is_reported(approve, machine, cluster, tmp_path):
    asked = machine.ask("client", by=BOOTSTRAP)
    rule = f"{LOSE_THE_ANSWER} if {{ method PUT }} !{{ query -m sub dryRun }}"
    with haproxy_gateway(tmp_path, cluster, rule) as gateway:
        result = approve(machine, kubeconfig=gateway.kubeconfig)
    assert (result.get("failed"), result["changed"], result["approved"]) == (None, True, [asked])


def test_the_rights_that_a_failure_offers_are_enough(approve, machine, core, cluster, unique):
    resources = ["certificatesigningrequests", "nodes"]
    rule = {"apiGroups": ["", "certificates.k8s.io"], "resources": resources}
    rbac = "rbac.authorization.k8s.io"
    role = kinds.thing(
        f"{rbac}/v1", "ClusterRole", unique, rules=[rule | {"verbs": ["get", "list"]}]
    )
    cluster.kubectl("create", "-f-", stdin=role)
    cluster.kubectl(
        "create", "clusterrolebinding", unique, "--clusterrole", unique, "--user", unique
    )
    asked, own = machine.ask("client", by=BOOTSTRAP), cluster.kubeconfig(user=unique)
    refused = approve(machine, kubeconfig=own)
    assert (refused["cause"], machine.conditions(asked)) == ("forbidden", [])
    assert {right["verb"] for right in refused["missing"]} == {"update", "approve"}
    core("kube_apply", kubeconfig=cluster.kubeconfig(), definition=refused["rbac"])
    assert approve(machine, kubeconfig=own)["approved"] == [asked]

    signers = {"apiGroups": ["certificates.k8s.io"], "resources": ["signers"], "verbs": ["approve"]}
    cluster.kubectl("replace", "-f-", stdin=role | {"rules": [*role["rules"], signers]})
    # This user may not read the API server's Service, so any address in its certificate counts.
    machine.register("192.0.2.51", "127.0.0.1")
    sound, greedy = (machine.ask("server", it) for it in ("192.0.2.51", "127.0.0.1"))
    result = approve(machine, kubeconfig=own, addresses=["127.0.0.0/8"])
    assert result["approved"] == [sound] and "default/kubernetes" in reasons(result)[greedy]


def test_in_a_play_each_host_gets_its_own_and_one_master_writes(ansible, cluster, machines):
    one, two, late = (machines().register() for _ in range(3))
    asked = {it.name: it.ask("server", it.name) for it in (one, two, late)}
    usual = {"kubeconfig": cluster.kubeconfig(), "wait": True, "timeout": 60}
    tasks = [
        {"name": "own", "muster.cluster.kube_csr": usual, "delegate_to": one.name},
        {"name": "shared", "muster.cluster.kube_csr": usual | {"nodes": [late.name]}},
        {
            "name": "unset",
            "muster.cluster.kube_csr": usual | {"nodes": None},
            "ignore_errors": True,
        },
    ]
    run = ansible.play(tasks, [one.name, two.name])
    assert {host: result["approved"] for host, result in run.task("own").items()} == {
        it.name: [asked[it.name]] for it in (one, two)
    }
    assert (len(run.changed("shared")), late.conditions(asked[late.name])) == (1, ["Approved"])
    assert run.task("unset")[one.name]["cause"] == "invalid_arguments"
