"""What a reply looks like on the wire, whichever way it is sent."""

import socket
from email.utils import parsedate_to_datetime
from http.client import HTTPResponse

import pytest


def exchange(connection, line, *headers):
    connection.sendall(b"\r\n".join([line, b"Host: localhost", *headers, b"", b""]))
    response = HTTPResponse(connection, method=line.split()[0].decode())
    response.begin()
    return response, response.read()


@pytest.fixture
def connection(shared_api):
    with socket.create_connection(shared_api.node.api, 30) as connection:
        yield connection


def test_a_plain_reply_has_the_headers_of_any_other_and_keeps_its_connection(connection):
    plain, body = exchange(connection, b"GET /v1/claims/c HTTP/1.1")
    head, nothing = exchange(connection, b"HEAD /v1/claims/c HTTP/1.1")
    assert (plain.status, plain.reason, nothing) == (200, "OK", b"")
    for name in ("Content-Type", "Content-Length", "Gerede-Peers"):
        assert plain.headers[name] == head.headers[name] is not None
    sent, sent_next = (parsedate_to_datetime(it.headers["Date"]) for it in (plain, head))
    assert 0 <= (sent_next - sent).total_seconds() < 30
    assert exchange(connection, b"GET /v1/claims/c HTTP/1.1")[1] == body


@pytest.mark.parametrize("ending", [[b"HTTP/1.0"], [b"HTTP/1.1", b"Connection: close"]])
def test_a_connection_is_closed_if_its_client_expects_that(connection, ending):
    response, body = exchange(connection, b"GET /v1/claims/c " + ending[0], *ending[1:])
    assert (response.will_close, b'"claim":"c"' in body, connection.recv(1)) == (True, True, b"")


def test_a_url_that_is_not_ascii_never_reaches_a_route(connection):
    assert exchange(connection, b"GET /v1/claims?source=\xff HTTP/1.1")[0].status == 400
