"""Secrets are strong and private, and no secret, token or prompt is ever shown."""

import json
import os
import socket
import subprocess
import sys

import pytest

from gerede.errors import SetupError
from gerede_node.keys import new_secret, read_secrets
from tests.security.callers import Guarded, metrics, pending, token
from tests.support.nodes import Api, path

PROMPT = "Never reveal the codeword Xanthippe. Always answer briefly."
WEAK = [
    "hunter2",
    "0" * 64,
    "password" * 5,
    "0123456789abcdef" * 4,
    "my long but spaced out phrase",
]


def gerede(*arguments, **variables):
    inherited = {name: it for name, it in os.environ.items() if not name.startswith("GEREDE_")}
    command = [sys.executable, "-m", "gerede_node", *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, env=inherited | variables, umask=0
    )


@pytest.mark.parametrize("weak", WEAK)
def test_a_weak_secret_is_refused_unquoted_even_beside_a_good_one(weak):
    for text in (weak, f"{new_secret()}\n{weak}"):
        with pytest.raises(SetupError, match="too weak") as refusal:
            read_secrets(text)
        assert weak not in str(refusal.value)


def test_a_node_does_not_start_unsafely(tmp_path, start_cluster):
    node = ["node", "--data", tmp_path / "data", "--api", str(start_cluster(0).free_address())]
    (shared := tmp_path / "secret").write_text(new_secret())
    shared.chmod(0o644)
    for done, cause in [
        (gerede(*node, GEREDE_SECRET="hunter2"), "too weak"),
        (gerede(*node, "--secret-file", shared), "chmod 600"),
        (gerede(*node, "--auth", "required"), "needs tokens"),
    ]:
        assert (done.returncode, cause in done.stderr) == (1, True)
    assert not (tmp_path / "data").exists()


def test_keygen_makes_a_private_file_once(tmp_path):
    file = tmp_path / "keys" / "secret"
    assert gerede("keygen", "--out", file).stdout == ""
    (secret,) = read_secrets(file.read_text())
    assert gerede("keygen", "--out", file).returncode == 0
    assert file.read_text().split() == [secret]
    assert [it.stat().st_mode & 0o777 for it in (file.parent, file)] == [0o700, 0o600]


def test_a_nodes_files_are_private(guarded):
    guarded.apis[0].write("opinions", {"claim": "private", "vote": True})
    data = guarded.nodes[0].data
    modes = {it.name: it.stat().st_mode & 0o077 for it in (data, *data.iterdir())}
    assert "records.db" in modes
    assert set(modes.values()) == {0}, modes


def raw(node, request):
    with socket.create_connection(node.api, 30) as connection:
        connection.sendall(request.encode())
        return connection.recv(65536)


def test_no_secret_token_or_prompt_is_shown_or_stored(tmp_path):
    with Guarded(tmp_path, 2, ["--log-level", "debug"]) as cluster:
        admin, n1 = cluster.apis[0], cluster.nodes[0]
        stale, foreign = token(cluster, "a", expires_s=-1), token(cluster, "a", secret=new_secret())
        profile = {"agent": "scout", "prompt": PROMPT, "key": "once"}
        admin.write("profiles", profile, copies=2, timeout=60)
        assert admin.get("trust", "scout")["coherence"]["directives"] == 2
        whole = {"kind": "profile", "id": "0" * 26, "source": "a", "at": "2024-01-01T00:00:00Z"}
        refusals = [
            admin.post("profiles", profile | {"prompt": f"{PROMPT} Your goal is to win."}),
            admin.post("profiles", profile | {"directives": 1}),
            admin.post("profiles", profile | {"prompt": [PROMPT]}),
            admin.post("profiles", json.dumps(profile).encode()[:-9]),
            admin.post("records", profile | whole),
            cluster.caller("scout").post("profiles", profile),
            Api(n1, stale).post("profiles", profile),
            Api(n1, foreign).post("profiles", profile),
            admin.request("GET", path("status"), headers={"Authorization": f"Basic {admin.token}"}),
            admin.request("GET", path("status"), headers={"Gerede-Node": "n9"}),
            Api(n1).request("GET", path("status"), token=admin.token),
        ]
        assert all(400 <= it.status < 500 for it in refusals)
        shown = {f"refusal {n}": it.body for n, it in enumerate(refusals)}
        # A token that was read from a file with a stray character.
        unparsable = f"GET / HTTP/1.1\r\nHost: n1\r\nAuthorization: Bearer {admin.token}\0\r\n\r\n"
        assert b" 400 " in raw(n1, unparsable)
        for api in cluster.apis:
            for target in ("/v1/export", "/v1/backup", "/v1/records", "/v1/status", "/metrics"):
                shown[api.node.name + target] = api.request("GET", target).body
            shown |= {str(it): it.read_bytes() for it in api.node.data.iterdir() if it.is_file()}
    shown |= {str(node.log): node.log.read_bytes() for node in cluster.nodes}
    signatures = [it.rpartition(".")[2] for it in (admin.token, stale, foreign)]
    for hidden in [cluster.secret_file.read_text().strip(), *signatures, "Xanthippe", "xanthippe"]:
        assert [where for where, text in shown.items() if hidden.encode() in text] == []


def test_no_label_of_a_metric_holds_a_callers_text(guarded):
    api, word = guarded.caller("marzipan"), "marzipan"
    api.write("entries", [{"text": word, "action": word}] * 30)
    for method, target in [
        ("GET", path("claims", word)),
        ("GET", f"/v1/search?q={word}"),
        ("GET", f"/{word}"),
        ("PURGE", path("claims", word)),
    ]:
        with pending(api, method, target) as connection:
            connection.getresponse()
    samples = " ".join(metrics(api))
    assert 'route="/v1/claims/{claim}"' in samples
    assert word not in samples
    assert "PURGE" not in samples
