"""Clients and peers that stall or vanish cost a node nothing lasting."""

import http.client
import json
import signal
import socket
import struct
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from itertools import islice
from random import Random

from gerede.gossip.messages import END_OF_TIME, Ask, Have, Hello, Tell
from gerede_node.local import until
from tests.support.loads import assert_whole, bulky, vote
from tests.support.machines import MIB, logged, memory_mib, metric, unread
from tests.support.peers import MockPeer


def response_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def events(connection):
    """The cursor and the record of each event in a stream."""
    response = response_on(connection)
    assert response.status == 200
    fields = {}
    for line in response:
        name, _, fields[name] = line.decode().rstrip("\n").partition(": ")
        if not name and fields["event"] == "record":
            yield fields["id"], json.loads(fields["data"])


def stalled_peer(stack, cluster):
    """Asks the first node for all that it has, and reads none of it."""
    peer = stack.enter_context(MockPeer(cluster, cluster.nodes[0]))
    peer.greet()
    peer.expect(Hello)
    peer.send(Ask(1, Have(0, END_OF_TIME, b"")))
    return peer


def test_stalled_readers_grow_neither_the_wal_nor_memory_and_miss_nothing(start_cluster):
    cluster = start_cluster(2)
    cluster.mesh()
    api, batch = cluster.apis[0], bulky(8)
    ids = api.write("opinions", bulky(60))
    with ExitStack() as stack:
        targets = ("/v1/export", "/v1/backup", "/v1/events?cursor=start")
        *_, stream = [stack.enter_context(unread(api.node, it)) for it in targets]
        read = [next(feed := events(stream))]
        peer = stalled_peer(stack, cluster)
        before_mib, largest_wal = memory_mib(api.node), 0
        pool = stack.enter_context(ThreadPoolExecutor(1))
        for _ in range(60):
            # However long a write takes, the link must not fall silent.
            write = pool.submit(api.write, "opinions", batch, copies=2, timeout=60)
            peer.ping()
            while wait([write], 0.5).not_done:
                peer.ping()
            ids += write.result()
            sizes = [wal.stat().st_size for wal in api.node.data.glob("*.db-wal")]
            largest_wal = max(largest_wal, *sizes)
        # 120 MB have gone by.
        assert largest_wal < 64 * MIB
        assert memory_mib(api.node) - before_mib < 50
        assert peer.expect(Tell).blocks
        # On a slow machine, the node has cut the stream off by now.
        with suppress(ConnectionError, http.client.IncompleteRead):
            read += islice(feed, 70)
    with unread(api.node, f"/v1/events?cursor={read[-1][0]}") as stream:
        read += islice(events(stream), len(ids) - len(read))
    assert [record["id"] for _, record in read] == ids


def test_sigterm_ends_a_node_whatever_is_open(start_cluster):
    cluster = start_cluster(1)
    [api] = cluster.apis
    api.write("opinions", bulky(60))
    waits = ("/v1/events", "/v1/events?cursor=start", "/v1/facts/never?wait=300")
    with ExitStack() as stack:
        *_, poll = [stack.enter_context(unread(api.node, it)) for it in waits]
        stack.enter_context(unread(api.node, "/v1/export"))
        stack.enter_context(unread(api.node, "/v1/opinions", "POST", b"[", length=100))
        stack.enter_context(socket.create_connection(api.node.gossip))
        stalled_peer(stack, cluster)
        until(lambda: metric(api, "open_waits") == len(waits), "the requests to arrive")
        # After ten seconds `stop` kills, as Docker does.
        assert api.node.stop() == 0
        assert poll.recv(4096).startswith(b"HTTP/1.1 200")
    assert logged(api.node, "node_stopped")


def test_thousands_of_dropped_clients_leave_no_half_write_and_no_waiter(start_cluster):
    cluster, rng = start_cluster(2), Random(1)
    cluster.mesh()
    api, cut_short = cluster.apis[0], set()
    polls = ("/v1/facts/never?wait=300", "/v1/events", f"/v1/policy?timeout=300&after={'0' * 26}")
    for number in range(1000):
        body = json.dumps([vote(f"c{number}")] * 3).encode()
        sent = rng.choice([body, body, body[: rng.randrange(len(body))]])
        if sent != body:
            cut_short.add(f"c{number}")
        target = f"/v1/opinions?copies={rng.randint(1, 3)}"
        with unread(api.node, target, "POST", sent, len(body)) as write:
            with unread(api.node, rng.choice(polls)):
                # Lets the node get as far as a wait or a commit.
                api.request("GET", "/healthz")
            if rng.random() < 0.5:
                write.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    api.write("opinions", [vote("last")] * 3)
    until(lambda: metric(api, "open_waits") == 0, "the waiters to go")
    assert_whole(cluster)
    stored = Counter(it["claim"] for it in cluster.apis[1].items("records", limit=1000))
    assert set(stored.values()) == {3}
    assert len(stored) > 100
    assert cut_short.isdisjoint(stored)
    assert not logged(api.node, "request_failed")


def test_a_cursor_resumes_past_a_restart_and_an_old_record_but_not_elsewhere(start_cluster):
    cluster = start_cluster(2)
    here, there = cluster.apis
    cluster.partition(["n1"], ["n2"])
    [old], [new] = there.write("opinions", vote("old")), here.write("opinions", vote("new"))
    with unread(here.node, "/v1/events?cursor=start") as stream:
        cursor, record = next(events(stream))
    assert old < new == record["id"]
    here.node.stop()
    here.node.start()
    cluster.heal()
    cluster.converge()

    with unread(here.node, f"/v1/events?cursor={cursor}") as stream:
        assert next(events(stream))[1]["id"] == old
    assert there.request("GET", "/v1/events", headers={"Last-Event-ID": cursor}).status == 410
    assert there.request("GET", "/v1/agents/a/lineage", wait=0, cursor=cursor).status == 410


def test_a_flood_is_refused_in_part_and_stores_only_what_it_acknowledged(start_cluster):
    [api] = start_cluster(1).apis
    body = json.dumps([vote()] * 1000).encode()
    with ExitStack() as stack:
        # So that they all arrive at once, however slow this machine is.
        api.node.process.send_signal(signal.SIGSTOP)
        sent = [
            stack.enter_context(unread(api.node, "/v1/opinions", "POST", body)) for _ in range(200)
        ]
        api.node.process.send_signal(signal.SIGCONT)
        responses = list(map(response_on, sent))
    statuses = Counter(response.status for response in responses)
    assert statuses.keys() == {201, 503}
    assert all(it.headers["Retry-After"] for it in responses if it.status == 503)
    api.write("opinions", vote())
    assert api.get("status")["records"] == 1000 * statuses[201] + 1
