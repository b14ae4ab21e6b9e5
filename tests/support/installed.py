"""The files that installers leave on a healthy host, for a real API server and a real etcd.

The installers themselves need a container runtime, so the layouts are written out here.
"""

import json

from lab import pki


def pair(host, stem, certificate, endings=(".crt", ".key")):
    for ending, source in zip(endings, (certificate.cert, certificate.key), strict=True):
        host.write(stem + ending, source.read_text())


def rke_pair(host, name, certificate):
    pair(host, f"/etc/kubernetes/ssl/{name}", certificate, (".pem", "-key.pem"))


def public_key(certificate):
    formats = pki.serialization
    key = certificate.private_key.public_key()
    return key.public_bytes(
        formats.Encoding.PEM, formats.PublicFormat.SubjectPublicKeyInfo
    ).decode()


def node_user(cluster, **options):
    return cluster.ca.issue("system:node:n1", groups=["system:nodes"], usages=["client"], **options)


def static_pod(host, program, flags, directory="/etc/kubernetes/manifests"):
    command = [program, *(f"--{name}={value}" for name, value in flags.items())]
    pod = {"kind": "Pod", "spec": {"containers": [{"command": command}]}}
    host.write(f"{directory}/{program}.yaml", json.dumps(pod))


def etcd_flags(etcd, *files):
    names = ("etcd-servers", "etcd-cafile", "etcd-certfile", "etcd-keyfile")
    return dict(zip(names, (",".join(etcd.endpoints), *files), strict=True))


def kubeadm_worker(host, cluster, _etcd=None):
    """Its own certificate and an earlier client certificate have lapsed, as they do in a year."""
    host.write("/etc/kubernetes/pki/ca.crt", cluster.ca.cert.read_text())
    directory, current = "/var/lib/kubelet/pki", "kubelet-client-current.pem"
    for date, days in (("2021-01-01", (-400, -35)), ("2022-01-01", (-100, 265))):
        user = node_user(cluster, days=days)
        dated = f"kubelet-client-{date}-00-00-00.pem"
        host.write(f"{directory}/{dated}", user.cert.read_text() + user.key.read_text())
    host.path(f"{directory}/{current}").symlink_to(dated)
    own_ca = pki.authority(host.directory, "n1-ca@1", days=(-400, -35))
    own = own_ca.issue("n1@1", days=(-400, -35))
    pair(host, f"{directory}/kubelet", own)
    host.write(f"{directory}/kubelet.crt", own.cert.read_text() + own_ca.cert.read_text())
    config = cluster.config()
    config["users"][0]["user"] = dict.fromkeys(
        ("client-certificate", "client-key"), f"{directory}/{current}"
    )
    host.write("/etc/kubernetes/kubelet.conf", json.dumps(config))


def kubeadm(host, cluster, etcd):
    kubeadm_worker(host, cluster)
    directory = "/etc/kubernetes/pki"
    front = pki.authority(host.directory, "front-proxy-ca")
    accounts = pki.certificate(host.directory, "sa", key_type="rsa2048", traditional_key=True)
    for name, certificate in {
        "ca": cluster.ca,
        "apiserver": cluster.ca.issue("kube-apiserver", usages=["server"]),
        "apiserver-kubelet-client": cluster.ca.issue("kubelet-client", usages=["client"]),
        "apiserver-etcd-client": etcd.client,
        "front-proxy-ca": front,
        "front-proxy-client": front.issue("front-proxy-client", usages=["client"]),
        "etcd/ca": etcd.ca,
        "etcd/server": etcd.ca.issue("m1"),
        "etcd/peer": etcd.ca.issue("m1"),
    }.items():
        pair(host, f"{directory}/{name}", certificate)
    host.write(f"{directory}/sa.key", accounts.key.read_text())
    host.write(f"{directory}/sa.pub", public_key(accounts))
    host.write("/etc/kubernetes/admin.conf", json.dumps(cluster.config()))
    host.write("/etc/kubernetes/scheduler.conf", json.dumps(cluster.config(user="scheduler")))
    client = f"{directory}/apiserver-etcd-client"
    flags = etcd_flags(etcd, f"{directory}/etcd/ca.crt", f"{client}.crt", f"{client}.key")
    own = {"advertise-address": "127.0.0.1", "secure-port": cluster.ports[0]}
    static_pod(host, "kube-apiserver", flags | own)


def openshift(host, cluster, etcd):
    directory = "/etc/origin/master"
    server = cluster.ca.issue("172.30.0.1", usages=["server"])
    signer = pki.authority(host.directory, "openshift-service-serving-signer@1")
    for name, certificate in {
        "ca": cluster.ca,
        "master.server": server,
        "admin": cluster.admin,
        "service-signer": signer,
        "master.etcd-client": etcd.client,
    }.items():
        pair(host, f"{directory}/{name}", certificate)
    retired = pki.authority(host.directory, "kube-ca", days=(-900, -10))
    for name, text in {
        "master.server.crt": server.cert.read_text() + cluster.ca.cert.read_text(),
        "ca-bundle.crt": retired.cert.read_text() + cluster.ca.cert.read_text(),
        "master.etcd-ca.crt": etcd.ca.cert.read_text(),
        "serviceaccounts.private.key": signer.key.read_text(),
        "serviceaccounts.public.key": public_key(signer),
        "admin.kubeconfig": json.dumps(cluster.config()),
        "master-config.yaml": "etcdClientInfo:\n  ca: master.etcd-ca.crt\n"
        "  certFile: master.etcd-client.crt\n  keyFile: master.etcd-client.key\n"
        f"  urls:\n  - {etcd.endpoints[0]}\n",
    }.items():
        host.write(f"{directory}/{name}", text)


def rke(host, cluster, etcd):
    """RKE leaves no administrator's kubeconfig on its hosts. This one has an external etcd."""
    directory = "/etc/kubernetes/ssl"
    front = pki.authority(host.directory, "kube-apiserver-requestheader-ca")
    for name, certificate in {
        "kube-ca": cluster.ca,
        "kube-apiserver": cluster.ca.issue("kube-apiserver"),
        "kube-node": node_user(cluster),
        "kube-apiserver-requestheader-ca": front,
        "kube-apiserver-proxy-client": front.issue("kube-apiserver-proxy-client"),
        "kube-service-account-token": pki.authority(host.directory).issue("kube-apiserver"),
        "kube-etcd-client": etcd.client,
    }.items():
        rke_pair(host, name, certificate)
    host.write(f"{directory}/kube-etcd-client-ca.pem", etcd.ca.cert.read_text())
    config = cluster.config(user=node_user(cluster))
    host.write(f"{directory}/kubecfg-kube-node.yaml", json.dumps(config))
    files = [f"{directory}/kube-etcd-client{ending}.pem" for ending in ("-ca", "", "-key")]
    flags = [f"--{name}={value}" for name, value in etcd_flags(etcd, *files).items()]
    container = {"Name": "/kube-apiserver", "Args": ["kube-apiserver", *flags]}
    host.write("/var/lib/docker/containers/0a/config.v2.json", json.dumps(container))


def kubespray_etcd(host, _cluster, etcd):
    directory = "/etc/ssl/etcd/ssl"
    for name, certificate in {"ca": etcd.ca, "member-e1": etcd.ca.issue("e1")}.items():
        pair(host, f"{directory}/{name}", certificate, (".pem", "-key.pem"))
    host.write(
        "/etc/etcd.env",
        f"ETCD_ADVERTISE_CLIENT_URLS={etcd.endpoints[0]}\n"
        f"ETCD_TRUSTED_CA_FILE={directory}/ca.pem\n"
        f"ETCD_PEER_CERT_FILE={directory}/member-e1.pem\n"
        f"ETCD_PEER_KEY_FILE={directory}/member-e1-key.pem\n",
    )
