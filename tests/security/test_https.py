"""The API over HTTPS, from a given certificate."""

import subprocess
from http.client import HTTPException

import pytest

from gerede import Client
from gerede.errors import SetupError, Unreachable
from tests.security.callers import Guarded
from tests.support.needs import needs

pytestmark = needs("openssl")


def certify(stem):
    certificate, key = f"{stem}.crt", f"{stem}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=node"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return certificate, key


def test_a_node_serves_https_and_nothing_else(tmp_path, monkeypatch):
    certificate, key = certify(tmp_path / "node")
    with Guarded(tmp_path, 2, ["--tls-cert", certificate, "--tls-key", key]) as cluster:
        n1, n2 = (f"https://{node.api}" for node in cluster.nodes)
        with (
            Client(n1, token=cluster.token, patience=0) as client,
            pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"),
        ):
            client.get("status")
        with pytest.raises((HTTPException, ConnectionError)):
            cluster.apis[0].get("status")

        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        with Client(n1, token=cluster.token, copies=2) as client:
            client.write("opinions", {"claim": "private", "vote": True})
            assert client.get("claims", "private", node="n2")["opinions"] == 1
            assert [peer["api"] for peer in client.get("status")["peers"]] == [n2]


def test_a_key_that_does_not_fit_stops_the_start(tmp_path):
    (certificate, _), (_, key) = certify(tmp_path / "one"), certify(tmp_path / "other")
    cluster = Guarded(tmp_path, 1, ["--tls-cert", certificate, "--tls-key", key])
    with pytest.raises(SetupError, match="cannot load the certificate"), cluster:
        pass
