"""Only a holder of the secret is a peer, and a dead one can be struck off."""

import socket
import ssl
from contextlib import suppress

import pytest

from gerede.gossip.messages import VERSION, Frame, Hello, Member, encode
from gerede_node.keys import new_secret
from gerede_node.local import until
from gerede_node.peers import tls
from tests.security.callers import metrics
from tests.support.nodes import Api, path

VOTE = {"source": "scout", "claim": "peers", "vote": True}
OPENINGS = {
    tls.GOSSIP: encode(Frame(Hello(VERSION, "gerede", Member("x", 0, False, "none", "none"), 1))),
    tls.HTTP: b"GET /v1/export HTTP/1.1\r\nHost: localhost\r\n\r\n",
}


def first_reply(node, context, opening):
    with (
        socket.create_connection(node.gossip, 30) as plain,
        suppress(ssl.SSLError, ConnectionError),
        context.wrap_socket(plain) if context else plain as connection,
    ):
        connection.sendall(opening)
        return connection.recv(4096)
    return b""


@pytest.mark.parametrize("protocol", OPENINGS)
def test_the_gossip_port_says_nothing_to_a_stranger(shared_api, protocol):
    node, opening = shared_api.node, OPENINGS[protocol]
    secret = (node.data.parent / "secret").read_text().strip()
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.set_alpn_protocols([protocol])
    strangers = [
        anonymous,
        tls.context([new_secret()], "gerede", protocol),
        tls.context([secret], "another", protocol),
    ]
    for context in strangers:
        # A stranger need not care whom it reaches, so only the node's own check is left.
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        assert first_reply(node, context, opening) == b""
    tls_alert = b"\x15"
    assert first_reply(node, None, opening)[:1] in (b"", tls_alert)
    assert first_reply(node, tls.context([secret], "gerede", protocol), opening)


def test_a_node_with_another_secret_receives_no_record_and_plants_none(start_cluster):
    cluster = start_cluster(0)
    member, stranger = cluster.add(), cluster.add()
    member.options += ["--join", str(stranger.gossip)]
    stranger.options = ["--join", str(member.gossip)]
    stranger.environment["GEREDE_SECRET"] = new_secret()
    cluster.start()
    for api in cluster.apis:
        api.write("opinions", VOTE)
    for node in cluster.nodes:
        until(lambda: "another secret" in node.log.read_text(), "a refusal")  # noqa: B023
    for api in cluster.apis:
        assert api.post("opinions", VOTE, copies=2, timeout=0.6).json()["copies"] == 1
    for api in cluster.apis:
        assert (api.get("status")["records"], api.get("status")["peers"]) == (2, [])


def peers(api):
    return {peer["node"]: peer["state"] for peer in api.get("status")["peers"]}


def test_a_dead_node_is_removed_everywhere_and_for_good(cluster):
    n1, n2, n3 = cluster.nodes
    assert Api(n1).request("DELETE", path("peers", "n3")).status == 409
    # n2 misses the removal, and comes back remembering n3.
    n2.stop()
    n3.stop()
    until(lambda: peers(Api(n1))["n3"] == "unreachable", "n3 to be missed")
    assert Api(n1).request("DELETE", path("peers", "n3")).status == 200
    n1.stop(9)
    n1.launch()
    n2.start()
    n1.wait_until_started()
    until(lambda: [peers(Api(n1)), peers(Api(n2))] == [{"n2": "alive"}, {"n1": "alive"}], "removal")
    until(lambda: Api(n2).post("opinions", VOTE).headers["Gerede-Peers"] == "1/1", "the new count")
    assert not any('peer="n3"' in sample for sample in metrics(Api(n2)))
