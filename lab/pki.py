"""Certificate authorities and the certificates they issue, sound or faulty, as PEM files."""

import ipaddress
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PrivateKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey

LOOPBACK = ("localhost", "127.0.0.1", "::1")
KEY_TYPES: dict[str, Callable[[], PrivateKey]] = {
    "p256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "p384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "p521": lambda: ec.generate_private_key(ec.SECP521R1()),
    "rsa1024": lambda: rsa.generate_private_key(65537, 1024),
    "rsa2048": lambda: rsa.generate_private_key(65537, 2048),
    "ed25519": ed25519.Ed25519PrivateKey.generate,
}
USAGES = {"server": ExtendedKeyUsageOID.SERVER_AUTH, "client": ExtendedKeyUsageOID.CLIENT_AUTH}


@dataclass(frozen=True)
class Certificate:
    """A certificate file and its key file. One made with `ca=True` can issue others."""

    cert: Path
    key: Path
    parsed: x509.Certificate
    private_key: PrivateKey

    def issue(self, name: str, **options: object) -> "Certificate":
        """A certificate signed by this one, saved beside it. Takes `certificate`'s options."""
        return certificate(self.cert.parent, name, issuer=self, **options)  # type: ignore[arg-type]


def authority(directory: Path, name: str = "kube-ca", **options: object) -> Certificate:
    """A self-signed CA. Asking again for the same name gives a CA with another key."""
    return certificate(directory, name, **{"ca": True, "usages": (), **options})  # type: ignore[arg-type]


def certificate(
    directory: Path,
    name: str,
    *,
    issuer: Certificate | None = None,
    sans: Sequence[str] = (),
    groups: Sequence[str] = (),
    usages: Sequence[str] = ("server", "client"),
    days: tuple[float, float] = (-1, 365),
    key_type: str = "p256",
    traditional_key: bool = False,
    ca: bool = False,
) -> Certificate:
    """A certificate for the common name `name`, valid between `days` counted from now.

    The key is saved as PKCS#8, or with `traditional_key` as PKCS#1 or SEC1.
    """
    key = KEY_TYPES[key_type]()
    signer = issuer.private_key if issuer else key
    organisations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    subject = x509.Name([*organisations, x509.NameAttribute(NameOID.COMMON_NAME, name)])
    start, end = (datetime.now(UTC) + timedelta(days=offset) for offset in days)
    builder = x509.CertificateBuilder(
        issuer_name=issuer.parsed.subject if issuer else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=start.replace(tzinfo=None),
        not_valid_after=end.replace(tzinfo=None),
    ).add_extension(x509.BasicConstraints(ca=ca, path_length=None), critical=True)
    extensions: list[x509.ExtensionType] = [
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        _key_usage(ca=ca),
    ]
    if sans:
        extensions.append(x509.SubjectAlternativeName([_general_name(san) for san in sans]))
    if usages:
        extensions.append(x509.ExtendedKeyUsage([USAGES[usage] for usage in usages]))
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    digest = None if isinstance(signer, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    signed = builder.sign(signer, digest)

    directory.mkdir(parents=True, exist_ok=True)
    stem = f"{name.replace('/', '-')}-{signed.serial_number % 16**6:06x}"
    made = Certificate(directory / f"{stem}.crt", directory / f"{stem}.key", signed, key)
    pem, formats = serialization.Encoding.PEM, serialization.PrivateFormat
    key_format = formats.TraditionalOpenSSL if traditional_key else formats.PKCS8
    made.cert.write_bytes(signed.public_bytes(pem))
    made.key.write_bytes(key.private_bytes(pem, key_format, serialization.NoEncryption()))
    return made


def load(cert: Path, key: Path) -> Certificate:
    """A certificate that was saved earlier."""
    private_key = serialization.load_pem_private_key(key.read_bytes(), None)
    if not isinstance(private_key, PrivateKey):
        raise TypeError(f"{key} holds a key that cannot sign certificates")
    return Certificate(cert, key, x509.load_pem_x509_certificate(cert.read_bytes()), private_key)


def probe_context(client: Certificate | None) -> ssl.SSLContext:
    """TLS for the lab's probes of its own servers, whose certificates may be faulty on purpose."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if client:
        context.load_cert_chain(client.cert, client.key)
    return context


def _general_name(name: str) -> x509.GeneralName:
    """`DNS:` makes a DNS name even of an address."""
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.removeprefix("DNS:"))


def _key_usage(*, ca: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_encipherment=True,
        key_cert_sign=ca,
        content_commitment=False,
        data_encipherment=False,
        key_agreement=False,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
