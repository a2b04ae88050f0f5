"""One caller cannot hold so much open that the rest starve."""

import json
import select
import socket
import sys
from contextlib import ExitStack, suppress

import pytest

from gerede_node.local import until
from tests.security.callers import Guarded, metrics, pending
from tests.support.needs import needs_linux
from tests.support.nodes import path

WAITS_EACH = 64
MIB = 1 << 20
VOTE = {"claim": "limits", "vote": True}
_MAIN = "from gerede_node.cli import main; main()"
NEVER = "7ZZZZZZZZZZZZZZZZZZZZZZZZZ"


def hurried(directory, setting):
    """A real node, with a deadline that a test can wait for."""
    program = f"from gerede_node.api import bodies, server; {setting}; {_MAIN}"
    cluster = Guarded(directory)
    cluster.nodes[0].command = [sys.executable, "-c", program]
    return cluster


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    setting = "server.IDLE_S, bodies.BODY_PAUSE_S = 2.0, 0.3"
    with hurried(tmp_path_factory.mktemp("impatient"), setting) as cluster:
        yield cluster.apis[0]


def open_waits(api):
    return metrics(api)["gerede_open_waits"]


def first_reply(connections):
    ready, _, _ = select.select([it.sock for it in connections], [], [], 20)
    assert ready, "none was refused"
    return next(it for it in connections if it.sock in ready).getresponse()


@pytest.mark.parametrize(
    "held",
    [
        ("GET", "/v1/facts/never?wait=300"),
        ("GET", "/v1/agents/nobody/knows/never?wait=300"),
        ("GET", "/v1/agents/nobody/lineage?wait=300"),
        ("GET", f"/v1/policy?after={NEVER}&timeout=300"),
        ("GET", "/v1/events"),
        ("GET", "/v1/facts/never?wait=300", None, {"Gerede-Node": "n2"}),
        ("POST", "/v1/opinions?copies=9&timeout=300", json.dumps(VOTE)),
    ],
    ids=["fact", "knows", "inbox", "after", "events", "relayed", "copies"],
)
def test_a_caller_has_a_limit_of_open_waits(guarded, held):
    greedy, other = guarded.caller("greedy"), guarded.caller("modest")
    with ExitStack() as stack:
        for _ in range(WAITS_EACH):
            stack.enter_context(pending(greedy, *held))
        until(lambda: open_waits(other) == WAITS_EACH, "the waits to be open", 20)
        # A second token does not buy a second allowance.
        with pending(guarded.caller("greedy", expires_s=99), *held) as connection:
            refused = connection.getresponse()
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert other.get("facts", "never", wait=0.01)["announced"] is False
        greedy.write("opinions", VOTE)
    until(lambda: not any(map(open_waits, guarded.apis)), "dropped waits to be freed")


@pytest.mark.parametrize(
    ("method", "target", "headers"),
    [("POST", "/v1/opinions", {}), ("GET", "/v1/status", {"Gerede-Node": "n2"})],
    ids=["write", "relayed"],
)
def test_a_caller_has_a_limit_of_bytes_in_flight(guarded, method, target, headers):
    greedy, headers = guarded.caller("uploader"), headers | {"Content-Length": str(16 * MIB)}
    with ExitStack() as stack:
        held = [stack.enter_context(pending(greedy, method, target, b"[", headers)) for _ in "abc"]
        assert first_reply(held).status in {413, 429}
        guarded.caller("modest").write("opinions", VOTE | {"note": "long " * 10_000})


def drip(connection, text):
    """Sends a character every so often, until the node answers or hangs up."""
    with suppress(ConnectionError):
        for character in text.encode():
            connection.send(bytes([character]))
            if select.select([connection], [], [], 0.05)[0]:
                return connection.recv(4096)
        pytest.fail("the node is still listening")
    return b""


def test_a_silent_connection_is_closed(impatient):
    with socket.create_connection(impatient.node.api, 30) as connection:
        assert connection.recv(1) == b""


def test_headers_that_never_end_are_cut_off(impatient):
    with socket.create_connection(impatient.node.api, 30) as connection:
        assert drip(connection, "GET /healthz HTTP/1.1\r\nSlow: " + "a" * 600) == b""


@pytest.mark.parametrize("dripping", [False, True])
def test_a_body_that_stops_or_drips_gets_408_and_stores_nothing(impatient, dripping):
    before, body = impatient.get("status")["records"], json.dumps(VOTE)
    with pending(impatient, "POST", path("opinions"), body, {"Content-Length": "999"}) as it:
        reply = drip(it.sock, " " * 600) if dripping else it.sock.recv(4096)
    assert reply.startswith(b"HTTP/1.1 408")
    assert impatient.get("status")["records"] == before


@needs_linux  # For TCP_USER_TIMEOUT.
def test_a_reader_that_stalls_is_dropped(tmp_path):
    with hurried(tmp_path, "server.STALL_S = 2.0") as cluster:
        (api,) = cluster.apis
        api.write("opinions", [VOTE | {"note": "x" * (MIB // 8)}] * 100)
        with pending(api, "GET", "/v1/events?cursor=start") as connection:
            stream = connection.getresponse()
            assert stream.status == 200
            until(lambda: open_waits(api) == 0, "the stalled reader to be dropped")
