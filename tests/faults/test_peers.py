"""A peer that misbehaves costs its own link, and nothing else."""

import zlib
from contextlib import suppress

import msgpack
import pytest

from gerede.gossip.messages import (
    LENGTHS,
    MAX_HEADER_BYTES,
    MAX_PAYLOAD_BYTES,
    Ask,
    Frame,
    Hello,
    Member,
    Members,
    Push,
    Stored,
    encode,
)
from gerede.records.blocks import MAX_BLOCK_BYTES, MAX_LINES
from gerede_node.local import until
from tests.support.loads import assert_whole, bulky, vote
from tests.support.machines import MIB, cap_memory, logged, memory_mib
from tests.support.nodes import Cluster
from tests.support.peers import MockPeer, block

PUSH, TELL = [5, [], False], [4, 1, [], None]


def frame(header, payload=b""):
    header = header if isinstance(header, bytes) else msgpack.packb(header)
    return LENGTHS.pack(len(header), len(payload)) + header + payload


def nested_lists(depth):
    return b"\x90" if not depth else b"\xdc\x00\x50" + nested_lists(depth - 1) * 80


BAD_FRAMES = {
    "empty": lambda: frame(b""),
    "not msgpack": lambda: frame(b"\xc1"),
    "http": lambda: b"GET / HTTP/1.1\r\n\r\n",
    "truncated header": lambda: frame(msgpack.packb([PUSH, []])[:-1]),
    "truncated block": lambda: frame([PUSH, [[1, 100]]], b"short"),
    "oversized header": lambda: LENGTHS.pack(MAX_HEADER_BYTES + 1, 0),
    "oversized payload": lambda: LENGTHS.pack(1, MAX_PAYLOAD_BYTES + 1),
    "deeply nested": lambda: frame(b"\x91" * (MAX_HEADER_BYTES - 1) + b"\x00"),
    "widely nested": lambda: frame(b"\xdc\x00\x4e" + nested_lists(2) * 78),
    "array of 4 billion": lambda: frame(b"\xdd\xff\xff\xff\xff"),
    "extension type": lambda: frame([msgpack.ExtType(1, b"x"), []]),
    "map": lambda: frame({"message": PUSH}),
    "mistyped field": lambda: frame([[1, "noon", b"", b""], []]),
    "unknown message": lambda: frame([[99], []]),
    "negative size": lambda: frame([PUSH, [[1, -1], [1, 2]]], b"x"),
    "millions of lines": lambda: frame([PUSH, [[1, 8 * MIB]]], b"\n" * 8 * MIB),
    "zip bomb": lambda: frame([TELL, [[1, MAX_BLOCK_BYTES]]], zlib.compress(bytes(128 * MIB), 1)),
}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two nodes under a memory cap. The tests of this module abuse the first."""
    with Cluster(tmp_path_factory.mktemp("pair"), 2) as cluster:
        cluster.mesh()
        for node in cluster.nodes:
            cap_memory(node, 384)
        yield cluster


def closings(node, name):
    return [it["reason"] for it in logged(node, "link_closed") if it["peer"] == name]


def assert_still_syncs(pair):
    for api in pair.apis:
        api.write("opinions", vote(), copies=2, timeout=60)
    pair.converge()


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_a_bad_frame_closes_only_its_link(pair, name):
    node, data = pair.nodes[0], BAD_FRAMES[name]()
    records = pair.apis[0].get("status")["records"]
    with MockPeer(pair, node, "bystander") as bystander, MockPeer(pair, node, name) as peer:
        for each in (bystander, peer):
            each.greet()
            each.expect(Hello)
        with suppress(ConnectionError):
            peer.socket.sendall(data)
        peer.rest()
        [reason] = until(lambda: closings(node, name), "the log to say why")
        assert any(word in reason for word in ("frame", "header")), reason
        bystander.send(Push([], True))
        bystander.expect(Stored)
    assert pair.apis[0].get("status")["records"] == records
    assert memory_mib(node) < 200
    assert_still_syncs(pair)


def test_half_a_frame_stores_nothing(pair):
    before = pair.apis[0].get("status")["digest"]
    with MockPeer(pair, pair.nodes[0], "half") as peer:
        peer.greet()
        peer.expect(Hello)
        peer.socket.sendall(encode(Frame(Push([], True), (block(b"one", b"two"),)))[:-1])
    until(lambda: closings(pair.nodes[0], "half"), "the link to close")
    assert pair.apis[0].get("status")["digest"] == before


def test_a_round_with_a_silent_peer_ends_by_a_deadline(pair):
    node = pair.nodes[0]
    with MockPeer(pair, node, "silent") as silent, MockPeer(pair, node, "evasive") as evasive:
        silent.greet()
        silent.expect(Ask)
        evasive.greet()
        # A write that is made in a partition is never pushed, so only a round can fetch it.
        pair.apis[1].faults(block=["n1"])
        [id] = pair.apis[1].write("opinions", vote())
        pair.heal()

        def timed_out():
            evasive.ping()
            return "evasive" in [it["peer"] for it in logged(node, "round_timed_out")]

        until(timed_out, "the round to time out")
        assert until(lambda: closings(node, "silent"), "its link") == ["nothing heard for 4 s"]
        assert pair.apis[0].get("records", id, after=id, timeout=60)


def test_a_peer_of_an_unknown_version_is_refused_with_the_reason(pair):
    with MockPeer(pair, pair.nodes[0], "future") as peer:
        peer.greet(version=3)
        assert peer.rest() == []
    until(lambda: "the peer speaks protocol 3" in pair.nodes[0].log.read_text(), "a reason", 10)
    assert_still_syncs(pair)


def test_blocks_are_ignored_until_a_peer_has_named_our_cluster(pair):
    before = pair.apis[0].get("status")["digest"]
    with MockPeer(pair, pair.nodes[0], "other") as peer:
        peer.send(Push([], True), block(b"early"))
        peer.greet(cluster="other")
        assert peer.rest() == []
    assert pair.apis[0].get("status")["digest"] == before


def test_the_greatest_member_version_does_not_cut_a_node_off(start_cluster):
    cluster = start_cluster(1)
    with MockPeer(cluster, cluster.nodes[0]) as peer:
        peer.greet()
        peer.send(Members([Member("n1", 1 << 62, False, peer.member.address, "none")]))
        peer.send(Push([], True))
        peer.expect(Stored)
    with MockPeer(cluster, cluster.nodes[0]) as peer:
        peer.greet()
        assert peer.expect(Hello).message.member.address == str(cluster.nodes[0].gossip)


def test_large_records_sync_in_many_frames_past_an_unreadable_one(start_cluster):
    cluster = start_cluster(1)
    [first] = cluster.apis
    # Twice this is more than a frame can hold.
    half = bulky(MAX_PAYLOAD_BYTES // 500_000 + 1, 250_000)
    first.write("opinions", half)
    readable = first.bytes("records", first.write("opinions", vote())[0])
    with MockPeer(cluster, first.node) as peer:
        peer.greet()
        lines = [readable.replace(b"true", b"7"), readable.replace(b'"id":"0', b'"id":"1')]
        peer.send(Push([], True), block(*lines))
        peer.expect(Stored)
    first.write("opinions", half)

    cluster.add().start()
    assert_whole(cluster)
    status = cluster.apis[1].get("status")
    assert (status["records"], status["unread"]) == (2 * len(half) + 3, 1)


def test_blocks_of_many_short_lines_are_passed_on(start_cluster):
    cluster = start_cluster(1)
    with MockPeer(cluster, cluster.nodes[0]) as peer:
        peer.greet()
        # Each is legal, and both fit the bytes of one reply, but not its lines.
        for mark in (b"a", b"b"):
            peer.send(Push([], True), block(*[mark] * (MAX_LINES // 2 + 2)))
            peer.expect(Stored)
    cluster.add().start()
    until(lambda: cluster.apis[1].get("status")["unread"] == 2, "both blocks", 20)
