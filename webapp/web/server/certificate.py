"""The self-signed certificate for sharing on a local network."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_VALIDITY_PERIOD = timedelta(days=365)
_RENEWAL_WINDOW = timedelta(days=30)


def get_or_create_certificate(directory: Path, address: str) -> tuple[Path, str]:
    """Return the path of the PEM file and the SHA-256 fingerprint. The file is reused, so browsers warn only once."""
    path = directory / f"{address}.pem"
    if not path.exists() or _load_certificate(path).not_valid_after_utc < datetime.now(UTC) + _RENEWAL_WINDOW:
        temporary_path = directory / "partial.pem"
        temporary_path.touch(mode=0o600)
        temporary_path.write_bytes(_generate_pem(address))
        temporary_path.replace(path)
    return path, _load_certificate(path).fingerprint(hashes.SHA256()).hex(" ").upper()


def _load_certificate(path: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(path.read_bytes())


def _generate_pem(address: str) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"Naam at {address}")])
    start = datetime.now(UTC) - timedelta(days=1)  # a client's clock may be behind
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), start, start + _VALIDITY_PERIOD
        )
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        # So that whoever trusts it trusts this one server, and nothing that its key might sign.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private_pem = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private_pem + certificate.public_bytes(pem)
