"""Tokens run out and are revoked, on every node, with or without a network."""

import http.client
import json

import pytest

from gerede_node.local import until
from tests.security.callers import Guarded, metrics, pending
from tests.support.nodes import Api, path


def whoami(node, token):
    return Api(node, token).request("GET", path("whoami"))


def test_revocations_gossip_and_hold_through_partitions_and_restarts(tmp_path):
    with Guarded(tmp_path, 2) as cluster:
        (n1, n2), admin = cluster.nodes, cluster.apis[0]
        cluster.mesh()
        cluster.partition(["n1"], ["n2"])
        old = cluster.caller("scout").token
        assert [whoami(it, old).json()["name"] for it in (n1, n2)] == ["scout", "scout"]

        admin.write("revocations", {"agent": "scout"})
        assert "revoked" in whoami(n1, old).detail
        # The far side cannot know yet.
        assert whoami(n2, old).status == 200
        cluster.heal()
        cluster.converge()
        assert whoami(n2, old).status == 401

        n1.stop()
        n2.stop()
        n2.start()
        assert whoami(n2, old).status == 401
        assert whoami(n2, cluster.caller("scout").token).status == 200


def test_a_token_that_has_worked_still_expires(guarded):
    brief = guarded.caller("brief", expires_s=1).token
    until(lambda: whoami(guarded.nodes[0], brief).status == 401, "the token to expire")
    assert "expired" in whoami(guarded.nodes[0], brief).detail


def test_revoking_cuts_an_open_stream(guarded):
    admin = guarded.apis[0]
    with pending(guarded.caller("streamer"), "GET", path("events")) as connection:
        stream = connection.getresponse()
        admin.write("revocations", {"agent": "streamer"})
        admin.write("opinions", {"claim": "after-the-stream", "vote": True})
        with pytest.raises((http.client.IncompleteRead, ConnectionError)) as cut:
            stream.read()
    assert b"after-the-stream" not in getattr(cut.value, "partial", b"")


def test_revoking_ends_a_long_poll(guarded):
    admin = guarded.apis[0]
    with pending(guarded.caller("poller"), "GET", "/v1/facts/polled?wait=60") as connection:
        until(lambda: metrics(admin)["gerede_open_waits"], "the poll")
        admin.write("revocations", {"agent": "poller"})
        admin.write("announcements", {"fact": "polled"})
        assert connection.getresponse().status == 401


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_request_that_waits_for_a_record_does_not_outlive_its_token(guarded, method):
    name, far = f"patient-{method}", guarded.apis[1]
    patient, body = guarded.caller(name), json.dumps({"claim": name, "vote": True})
    guarded.partition(["n1"], ["n2"])
    (id,) = far.write("revocations", {"agent": name})
    target = f"/v1/{'opinions' if method == 'POST' else 'policy'}?after={id}&timeout=60"
    with pending(patient, method, target, body) as connection:
        until(lambda: metrics(guarded.apis[0])["gerede_open_waits"], "the wait")
        guarded.heal()
        assert connection.getresponse().status == 401


def test_a_write_whose_body_comes_after_the_revocation_is_refused(guarded):
    body = json.dumps({"claim": "dawdled", "vote": True}).encode()
    headers = {"Content-Length": str(len(body)), "Expect": "100-continue"}
    with pending(guarded.caller("dawdler"), "POST", path("opinions"), None, headers) as connection:
        assert connection.sock.recv(4096).startswith(b"HTTP/1.1 100")
        guarded.apis[0].write("revocations", {"agent": "dawdler"})
        connection.send(body)
        assert connection.getresponse().status == 401
