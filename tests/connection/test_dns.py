"""Search domains that get between a name and its record, with glibc's resolver and CoreDNS."""

import re

import pytest

from support.elsewhere import MODULES, call, failure
from support.island import API, SILENT_NAME_SERVER, island

SHADOWED = ("dns", "dns_search_shadow")


@pytest.fixture(scope="module")
def network(cluster):
    with island(cluster) as running:
        yield running


@pytest.fixture
def connect(network, cluster):
    def to(name=API, task="kube_wait", port=6443, prefix="", **options):
        kubeconfig = cluster.config(server=f"https://{name}:{port}", user="alice")
        usual = {"stage": "auth"} if task == "kube_wait" else MODULES[task]
        return call(network, task, prefix, **{"kubeconfig": kubeconfig, **usual, **options})

    return to


@pytest.mark.parametrize("task", MODULES)
def test_a_wildcard_in_a_search_domain_captures_a_name_with_four_dots(network, connect, task):
    network.configure("search corp.test ingress.test\noptions ndots:5")
    result = connect(task=task, timeout=60)
    assert failure(result) == SHADOWED
    assert result["candidate"] == f"{API}.ingress.test"
    assert "the wildcard *.ingress.test answers with 127.0.0.9" in result["msg"]
    assert "Gave up" not in result["msg"]


@pytest.mark.parametrize("domain", ["closed.test", "void.test"])
def test_a_wildcard_that_leads_nowhere_is_not_waited_out(network, connect, domain):
    network.configure(f"search {domain}\noptions ndots:5")
    result = connect(timeout=60)
    assert (failure(result), result["candidate"]) == (SHADOWED, f"{API}.{domain}")
    assert result["elapsed"] < 5


def test_a_wildcard_is_found_behind_an_answer_too(network, connect):
    network.configure("search ingress.test\noptions ndots:5")
    result = connect(validate_certs=False)
    assert failure(result) == SHADOWED
    assert "answered 404" in result["msg"]


@pytest.mark.parametrize("domain", ["ingress.test", "slow.test"])
def test_both_fixes_that_are_offered_work(network, connect, domain):
    network.configure(f"search {domain}\noptions ndots:5")
    result = connect(timeout=0)
    assert (failure(result), result["candidate"]) == (SHADOWED, f"{API}.{domain}")
    dotted, option = re.search(r'as "(.+?)", or set "(.+?)"', result["fix"]).groups()
    assert (dotted, option) == (f"{API}.", "options ndots:4")
    assert failure(connect(dotted)) == (None, None)
    network.configure(f"search {domain}\n{option}")
    assert failure(connect()) == (None, None)


def test_a_slow_search_that_gets_there_is_a_warning(network, connect):
    network.configure("search slow.test\noptions ndots:5 timeout:2 attempts:1")
    result = connect()
    assert failure(result) == (None, None)
    assert f"first looked up as {API}.slow.test" in result["warnings"][0]


def test_a_short_name_is_offered_the_domain_that_really_has_it(network, connect):
    network.configure("search ingress.test corp.test")
    result = connect("master1")
    assert failure(result) == SHADOWED
    assert '"master1.corp.test."' in result["fix"]
    assert failure(connect("master1.corp.test.", tls_server_name="master1")) == (None, None)


@pytest.mark.parametrize(
    ("name", "domain", "evidence"),
    [(API, "twin.test", "a record in twin.test"), ("apl.example.test", "closed.test", "no record")],
)
def test_a_capture_that_may_be_meant_is_named_and_waited_out(
    network, connect, name, domain, evidence
):
    network.configure(f"search {domain}\noptions ndots:5")
    result = connect(name, timeout=1)
    assert failure(result) == SHADOWED
    assert evidence in result["msg"]
    assert "Gave up" in result["msg"]


@pytest.mark.parametrize(
    ("variable", "resolv_conf"),
    [("LOCALDOMAIN=closed.test", "options ndots:5"), ("RES_OPTIONS=ndots:5", "search closed.test")],
)
def test_the_environment_overrides_the_file(network, connect, variable, resolv_conf):
    network.configure(resolv_conf)
    assert failure(connect()) == (None, None)
    result = connect(prefix=variable)
    assert failure(result) == SHADOWED
    assert variable.partition("=")[0] in result["msg"]


@pytest.mark.parametrize(
    ("name", "search", "hosts"),
    [
        (API, "closed.test", f"127.0.0.8 {API}"),
        (API, "same.test", ""),
        (API, "corp.test", ""),
        ("master1", "corp.test ingress.test", ""),
    ],
)
def test_a_search_list_that_did_no_harm_is_not_blamed(network, connect, name, search, hosts):
    network.configure(f"search {search}\noptions ndots:5", hosts)
    assert failure(connect(name, port=1, timeout=0)) == ("tcp", "tcp_refused")


@pytest.mark.parametrize(
    ("name", "settings", "evidence"),
    [
        ("absent.test", {"resolv_conf": "search corp.test"}, "absent.test, absent.test.corp.test"),
        (API, {"resolv_conf": "search closed.test", "sources": "files"}, "does not resolve"),
        (API, {"resolv_conf": f"nameserver {SILENT_NAME_SERVER}\nsearch a.test"}, "slow or silent"),
    ],
)
def test_a_name_that_does_not_resolve_is_not_called_shadowed(
    network, connect, name, settings, evidence
):
    network.configure(**settings)
    result = connect(name, timeout=0, prefix="RES_OPTIONS=ndots:5" if name == API else "")
    assert failure(result) == ("dns", "dns_not_found")
    assert evidence in result["msg"]


def test_an_address_that_drops_connections_is_a_timeout(network, connect):
    network.configure("")
    assert failure(connect("127.0.0.7", timeout=0)) == ("tcp", "tcp_timeout")


def test_an_etcd_endpoint_is_captured_in_the_same_way(network):
    network.configure("search closed.test\noptions ndots:5")
    assert failure(call(network, "kube_wait", etcd={"endpoints": [f"{API}:2379"]})) == SHADOWED


@pytest.mark.parametrize(
    ("domain", "errors"), [("ingress.test", 1), ("slow.test", 1), ("corp.test", 0)]
)
def test_the_doctor_tries_names_by_the_pods_resolv_conf(network, cluster, tmp_path, domain, errors):
    network.configure("")
    pods = tmp_path / "resolv.conf"
    pods.write_text(
        f"{(network.directory / 'resolv.conf').read_text()}search {domain}\noptions ndots:5"
    )
    kubeconfig = cluster.config(server=f"https://{API}:6443", user="alice")
    task = {"kubeconfig": kubeconfig, "names": [API], "resolv_conf": pods, "pki_dirs": [tmp_path]}
    findings = [f for f in call(network, "kube_doctor", **task)["findings"] if f["area"] == "dns"]
    candidates = [f["candidate"] for f in findings if f["severity"] == "error"]
    assert candidates == [f"{API}.{domain}"] * errors
    assert any("Pods inherit" in f["msg"] for f in findings) == (domain == "ingress.test")
