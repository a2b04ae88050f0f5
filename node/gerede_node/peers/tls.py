"""Mutual TLS without a PKI.

Every node derives the same key and self-signed certificate from the cluster secret, and trusts
nothing else. Whoever lacks the secret fails the handshake, before any record moves.
"""

import ssl
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from gerede_node.keys import derive

GOSSIP = "gerede"
# A peer may also ask for the API on the gossip port. That is how one node's console reaches all.
HTTP = "http/1.1"


def context(secrets: Sequence[str], cluster: str, dials: str | None) -> ssl.SSLContext:
    """For dialling with the protocol `dials`, or for accepting."""
    keys = [Ed25519PrivateKey.from_private_bytes(it) for it in derive(secrets, cluster, "gossip")]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT if dials else ssl.PROTOCOL_TLS_SERVER)
    tls.minimum_version = ssl.TLSVersion.TLSv1_3
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.set_alpn_protocols([dials] if dials else [GOSSIP, HTTP])
    tls.load_verify_locations(cadata=b"".join(map(_certificate, keys)).decode())
    key = keys[0].private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    # The ssl module reads keys only from a path. This file is private, and gone at once.
    with tempfile.NamedTemporaryFile() as file:
        file.write(key + _certificate(keys[0]))
        file.flush()
        tls.load_cert_chain(file.name)
    return tls


def _certificate(key: Ed25519PrivateKey) -> bytes:
    # OpenSSL finds a trusted certificate by its name, so each secret's must differ.
    label = key.public_key().public_bytes_raw()[:8].hex()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"gerede-{label}")])
    builder = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=1,
        # Valid whatever a node's clock says.
        not_valid_before=datetime(1970, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, tzinfo=UTC),
    )
    return builder.sign(key, None).public_bytes(Encoding.PEM)
