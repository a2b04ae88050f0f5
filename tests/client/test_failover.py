import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import pytest

from gerede import Client
from gerede.errors import NotYetHeld, Unreachable
from tests.support.proxy import Proxy


def urls(pair):
    return [node.url for node in pair.nodes]


def test_writing_through_the_loss_of_a_node_stores_each_record_once(connect, pair):
    client = connect(urls(pair), source="counter")
    first = pair.nodes[0]
    killer = threading.Timer(0.02, first.process.send_signal, [signal.SIGKILL])

    def observations():
        for number in range(8000):
            # The second batch is about to be sent.
            if number == 3999:
                killer.start()
            if number == 6000:
                killer.join()
            yield {"claim": "seen", "evidence_for": 1, "note": str(number)}

    assert client.write_many("opinions", observations()) == 8000
    assert client.url != first.url
    first.stop()
    first.start()
    pair.converge()
    for api in pair.apis:
        assert api.get("claims", "seen")["opinions"] == 8000
    assert sorted(int(it["note"]) for it in client.records(live=True)) == list(range(8000))


def test_a_write_whose_reply_is_lost_counts_once_though_two_nodes_took_it(connect, pair):
    pair.partition(["n1"], ["n2"])
    with Proxy(pair.nodes[0], reply_bytes=0) as mute:
        client = connect([mute.url, pair.nodes[1].url], source="counter")
        client.say("seen", evidence_for=1)
    pair.heal()
    pair.converge()
    assert len(list(client.records())) == 2
    assert client.claim("seen").opinions == 1


def test_another_node_answers_a_client_only_once_it_has_its_write(connect, pair):
    pair.partition(["n1"], ["n2"])
    with Proxy(pair.nodes[0]) as first:
        client = connect([first.url, pair.nodes[1].url], source="scout", patience=60)
        client.say("up", True)
        first.reply_bytes = 0
        threading.Timer(0.5, pair.heal).start()
        assert client.claim("up").sources == 1
        assert client.url == pair.nodes[1].url


def test_with_its_write_out_of_reach_a_client_cannot_read_but_can_write(pair):
    pair.partition(["n1"], ["n2"])
    with Client(urls(pair), source="scout", patience=0) as client:
        client.say("stranded", True)
        pair.nodes[0].stop()
        with pytest.raises(NotYetHeld):
            client.claim("stranded")
        client.say("later", True)
        assert client.claim("later").sources == 1


def test_a_client_outwaits_a_restart_and_then_gives_up_clearly(connect, api):
    client = connect(api.node.url, source="scout", patience=60)
    client.say("up", True)
    api.node.stop()
    api.node.launch()
    assert client.claim("up").sources == 1
    api.node.stop()
    with pytest.raises(Unreachable, match=f"no node answers at {api.node.url}"):
        connect(api.node.url, patience=0.1).claim("up")


def test_a_frozen_node_is_passed_over(connect, api, shared_api):
    client = connect([api.node.url, shared_api.node.url], timeout=0.5, patience=60)
    api.node.process.send_signal(signal.SIGSTOP)
    try:
        client.status()
    finally:
        api.node.process.send_signal(signal.SIGCONT)
    assert client.url == shared_api.node.url


def test_a_download_that_is_cut_short_raises(connect, shared_api, name):
    shared_api.write("opinions", [{"source": name, "claim": name, "vote": True}] * 100)
    with Proxy(shared_api.node, reply_bytes=2000) as proxy:
        for path in "export", "backup":
            with pytest.raises(Unreachable, match="mid-reply"):
                list(connect(proxy.url).download(path))


def test_a_busy_node_is_asked_again_and_another_server_is_named(connect):
    replies = [(503, b'{"detail":"busy"}'), (200, b'{"role":"admin","name":null}'), (200, b"<p>")]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = replies.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        client = connect(f"127.0.0.1:{server.server_port}", patience=0)
        assert client.whoami().role == "admin"
        with pytest.raises(Unreachable, match="not that of a Gerede node"):
            client.whoami()
        server.shutdown()


def test_a_node_may_work_on_a_page_for_most_of_the_clients_timeout(shared_api):
    with Client(shared_api.node.url, timeout=20) as client:
        transport = client._session.transport
        transport.send = Mock(wraps=transport.send)
        list(client.case_types())
    [request] = transport.send.call_args.args
    assert "timeout=18.0" in request.target and request.timeout_s == 20
