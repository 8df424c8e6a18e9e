"""The certificates by which the members of a cluster know each other."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from distributed.security import Security

from nablab.cluster import ClusterError

FILES = ("authority.pem", "member.pem", "member.key")
_LIFETIME = timedelta(days=10 * 365)
_CLOCK_SKEW = timedelta(days=1)


def create(folder: Path) -> bool:
    """False if they are there already. The authority's key isn't kept, so it signs nothing else."""
    paths = [folder / name for name in FILES]
    present = [path.name for path in paths if path.exists()]
    if len(present) == len(paths):
        return False
    if present:
        raise ClusterError(
            f"{folder} has only {' and '.join(present)} of {', '.join(FILES)}. Copy the rest"
            " there, or choose an empty folder."
        )
    authority, member = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    contents = (
        _certificate(authority, authority),
        _certificate(member, authority),
        member.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()),
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path, content in zip(paths, contents, strict=True):
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
    return True


def load(folder: Path) -> Security:
    """For any role: each side of a connection must show a certificate from this authority."""
    authority, certificate, key = (str(folder / name) for name in FILES)
    own = {
        f"tls_{role}_{part}": path
        for role in ("client", "scheduler", "worker")
        for part, path in (("cert", certificate), ("key", key))
    }
    security = Security(require_encryption=True, tls_ca_file=authority, **own)
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise ClusterError(
            f"The cluster's certificates can't be read from {folder}: {error}. Make them once with"
            " `nablab cluster certificates`, and copy that folder to every machine."
        ) from None
    return security


def _certificate(key: ec.EllipticCurvePrivateKey, authority: ec.EllipticCurvePrivateKey) -> bytes:
    is_authority, now = key is authority, datetime.now(UTC)
    issuer = x509.Name.from_rfc4514_string("CN=nablab cluster")
    return (
        x509.CertificateBuilder()
        .issuer_name(issuer)
        .subject_name(issuer if is_authority else x509.Name.from_rfc4514_string("CN=nablab member"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        .sign(authority, hashes.SHA256())
        .public_bytes(Encoding.PEM)
    )
