"""Streams, as proxies and strict HTTP clients meet them."""

import http.client
import json
import socket
import subprocess
from contextlib import closing

import pytest

from gerede_node.local import until
from tests.support.loads import vote
from tests.support.needs import needs

# Under the time between keep-alives, which could push a stalled event out.
PATIENCE_S = 8
STREAMS = {
    "/v1/events": "text/event-stream",
    "/v1/export": "application/x-ndjson",
    "/v1/backup": "application/vnd.sqlite3",
}
# All but `proxy_pass` only keeps this nginx to its own directory and process.
NGINX = """
    daemon off; master_process off; pid nginx.pid; error_log stderr;
    events {{}}
    http {{
        access_log off;
        client_body_temp_path temp; proxy_temp_path temp;
        fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
        server {{ listen {address}; location / {{ proxy_pass {node}; }} }}
    }}
"""


@pytest.fixture
def behind_nginx(start_cluster, tmp_path):
    """A node's own API, and the address of an nginx in front of it."""
    cluster = start_cluster(1)
    [api], address = cluster.apis, cluster.free_address()
    (tmp_path / "nginx.conf").write_text(NGINX.format(address=address, node=api.node.url))

    def is_listening():
        assert nginx.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf"]) as nginx:
        try:
            until(is_listening, "nginx")
            yield api, address
        finally:
            nginx.kill()


def next_event(stream):
    lines = iter(lambda: stream.readline().decode().rstrip("\n"), "")
    return dict(line.split(": ", 1) for line in lines)


@needs("nginx")
def test_each_event_passes_a_default_nginx_as_it_happens(behind_nginx):
    api, address = behind_nginx
    with closing(http.client.HTTPConnection(*address, timeout=PATIENCE_S)) as connection:
        connection.request("GET", "/v1/events")
        stream = connection.getresponse()
        assert stream.headers["Server"].startswith("nginx")
        assert next_event(stream)["event"] == "ready"
        for claim in "abc":
            [id] = api.write("opinions", vote(claim))
            while (event := next_event(stream))["event"] == "ready":
                pass
            assert json.loads(event["data"])["id"] == id


@pytest.mark.parametrize(("target", "content_type"), STREAMS.items())
def test_head_on_a_stream_sends_no_body_and_keeps_the_connection(shared_api, target, content_type):
    shared_api.write("opinions", vote())
    address = shared_api.node.api
    # One reader for both replies: http.client would drop what it had read past the first.
    with socket.create_connection(address, 30) as connection, connection.makefile("rb") as replies:

        def ask(method, target):
            connection.sendall(f"{method} {target} HTTP/1.1\r\nHost: {address}\r\n\r\n".encode())
            assert replies.readline(100) == b"HTTP/1.1 200 OK\r\n"
            return http.client.parse_headers(replies)

        assert ask("HEAD", target)["Content-Type"] == content_type
        size = int(ask("GET", "/v1/claims/c")["Content-Length"])
        assert json.loads(replies.read(size))["claim"] == "c"
