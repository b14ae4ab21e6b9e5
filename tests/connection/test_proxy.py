"""Real proxies between the cluster and Muster or kubectl."""

import json

import pytest

from lab import programs
from lab.process import free_port
from support.connections import AFAR, LOGIN, bench_fixture

__all__ = ["bench_fixture"]


def proxy(bench, scheme):
    """The URL of a proxy that wants `LOGIN`."""
    if scheme == "socks5":
        port, (user, password) = free_port(), LOGIN.split(":")
        flags = ["-i", "127.0.0.1", "-p", str(port), "-u", user, "-P", password]
        bench.run(port, programs.debian("microsocks"), *flags)
    else:
        port = bench.tinyproxy()
    if scheme == "https":
        tls = f"ssl {bench.crt(bench.serving())}"
        port = bench.haproxy(tls, "mode tcp", backend=f"127.0.0.1:{port}")
    return f"{scheme}://{LOGIN}@127.0.0.1:{port}"


def afar(bench, **cluster):
    server = f"https://{AFAR}:{bench.cluster.ports[0]}"
    return bench.kubeconfig(server=server, tls_server_name="localhost", **cluster)


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url_is_used_even_for_loopback(bench, scheme):
    url = proxy(bench, scheme)
    assert bench.both(bench.kubeconfig(proxy_url=url.replace("s3c", "s%33c"))) == "alice"
    failure = bench.neither(bench.kubeconfig(proxy_url=url.replace("s3cret", "wr0ng")))
    assert (failure["cause"], failure["proxy"]) == ("proxy_failed", url.replace(f"{LOGIN}@", ""))
    assert "user and password" in failure["fix"] and "wr0ng" not in json.dumps(failure)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_server_that_is_down_behind_a_proxy_is_waited_for(bench, scheme):
    server = f"https://127.0.0.1:{free_port()}"
    failure = bench.failure(bench.kubeconfig(server=server, proxy_url=proxy(bench, scheme)))
    assert (failure["cause"], "Gave up" in failure["msg"]) == ("proxy_failed", True)
    assert "server is running" in failure["fix"]


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy"])
def test_the_environment_names_the_proxy(bench, core, monkeypatch, variable):
    monkeypatch.setenv(variable, proxy(bench, "http").removeprefix("http://"))
    assert bench.both(afar(bench)) == "alice"
    result = json.dumps(core("kube_wait", kubeconfig=afar(bench), stage="tcp"))
    assert f"(from {variable})" in result and "s3cret" not in result


@pytest.mark.parametrize(
    ("exceptions", "direct"),
    [
        ("", False),
        ("*", True),
        (f"example.org, {AFAR}", True),
        (f"{AFAR}/8", True),
        (f"{AFAR}:1", False),
        ("10.0.0.0/8,.example.org", False),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(bench, monkeypatch, exceptions, direct):
    monkeypatch.setenv("HTTPS_PROXY", f"http://{LOGIN}@127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", exceptions)
    if direct:
        assert bench.both(afar(bench)) == "alice"
    else:
        assert bench.kubectl(afar(bench)) is None
        failure = bench.failure(afar(bench))
        assert (failure["cause"], f"{AFAR} to NO_PROXY" in failure["fix"]) == ("proxy_failed", True)
        assert "s3cret" not in json.dumps(failure)


def test_a_task_takes_its_proxy_from_its_environment(bench, ansible):
    config = bench.config(server=f"https://{AFAR}:{bench.cluster.ports[0]}")
    options = {"kubeconfig": config, "tls_server_name": "localhost", "stage": "auth", "timeout": 30}
    environment = {"https_proxy": proxy(bench, "socks5")}
    run = ansible.play([{"muster.cluster.kube_wait": options, "environment": environment}], ["m1"])
    assert "(from https_proxy)" in run.result["stages"][1]["seen"]
    assert bench.token not in run.output and "s3cret" not in run.output


def test_loopback_is_not_sent_to_the_proxy_of_the_environment(bench, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")
    assert bench.both(bench.kubeconfig()) == "alice"


def test_a_proxy_that_forbids_the_port_is_not_waited_for(bench):
    url = f"http://{LOGIN}@127.0.0.1:{bench.tinyproxy('ConnectPort 443')}"
    assert "403 Forbidden" in bench.neither(bench.kubeconfig(proxy_url=url))["msg"]


def test_plain_http_goes_through_a_proxy_without_a_tunnel(bench, monkeypatch):
    port = bench.haproxy("", f"http-request set-header Authorization 'Bearer {bench.token}'")
    kubeconfig = bench.kubeconfig(server=f"http://{AFAR}:{port}")
    place = f"127.0.0.1:{bench.tinyproxy('ConnectPort 443')}"
    monkeypatch.setenv("HTTP_PROXY", f"http://{LOGIN}@{place}")
    assert bench.both(kubeconfig) == "alice"
    monkeypatch.setenv("HTTP_PROXY", f"http://{place}")
    assert bench.neither(kubeconfig)["cause"] == "proxy_failed"
