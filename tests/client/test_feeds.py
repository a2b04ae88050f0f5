from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from math import inf

import pytest

from gerede.errors import CursorGone, Invalid
from gerede_node.local import until
from tests.support.proxy import Proxy


def announce(api, fact, **more):
    api.write("announcements", {"source": "builder", "fact": fact, **more})


def test_waiting_finds_a_fact_that_was_announced_before_the_agent_listened(client, name):
    client.announce(name, source="builder")
    client.listen()
    assert client.knows(name, name).reason == "joined_later"
    assert client.wait_for(name, timeout=60).source == "builder"


def test_waiting_keeps_the_least_weight_that_the_agent_has_set(client, name):
    client.write("listeners", {"min_weight": 0.9})
    client.announce(name, source="builder")
    with pytest.raises(TimeoutError, match="withheld"):
        client.wait_for(name, timeout=0.1)


def test_waiting_takes_an_agent(open_client):
    with pytest.raises(Invalid, match="`source` or a token"):
        open_client("shared_api").wait_for("anything")


def test_a_wait_an_inbox_and_a_stream_hear_of_another_threads_write(client, name):
    client.listen(name)
    inbox, events = client.inbox(timeout=60), client.events(cursor=client.cursor(), fact=name)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.knows, name, name, wait=60)
        heard, streamed = pool.submit(next, inbox), pool.submit(next, events)
        id = client.announce(name, [1], group=name, source="builder")
        assert waiting.result().source == "builder"
        assert (heard.result().body, streamed.result().data["id"]) == ([1], id)


def test_a_stream_tells_of_an_alarm(client, name):
    events = client.events(kinds=["alarm"], agent=name)
    client.write("entries", [{"text": "Ran the tests again and they failed again."}] * 4)
    assert "looping" in next(events).data["alarms"]


def test_a_wait_and_an_inbox_move_to_another_node_with_their_agent(connect, pair):
    urls, (n1, n2) = [node.url for node in pair.nodes], pair.apis
    waiter, reader = (connect(urls, source=it, patience=inf) for it in ("waiter", "reader"))
    reader.listen()
    announce(n1, "first")
    inbox = reader.inbox(timeout=60)
    assert next(inbox).fact == "first"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(waiter.wait_for, "second", timeout=60)
        until(lambda: n1.get("agents", "waiter", "knows", "first")["knows"], "the waiter to listen")
        pair.converge()
        # The reader's last write dies with its node.
        pair.partition(["n1"], ["n2"])
        reader.say("stranded", True)
        n1.node.stop()
        announce(n2, "second", body=[2])
        assert next(inbox).body == [2]
        assert waiting.result().knows


def test_a_stream_that_is_cut_misses_nothing_not_even_old_records_from_a_heal(connect, pair):
    n1, n2 = pair.apis

    def votes(api, side):
        claims = [{"source": "scout", "claim": f"{side}{n}", "vote": True} for n in range(20)]
        return api.write("opinions", claims)

    pair.partition(["n1"], ["n2"])
    old = votes(n2, "far")
    # Room for a few events, and part of the next.
    with Proxy(n1.node, reply_bytes=2000) as proxy:
        client = connect(proxy.url, patience=60)
        events = client.events(cursor=client.cursor())
        new = votes(n1, "near")
        assert [event.data["id"] for event in islice(events, 20)] == new
        n1.node.stop()
        n1.node.start()
        pair.heal()
        healed = list(islice(events, 20))
        assert [event.data["id"] for event in healed] == old
        assert max(old) < min(new) and proxy.cuts >= 4

    resumed = connect(n1.node.url).events(cursor=healed[9].cursor, claim="far15")
    assert next(resumed).data["id"] == old[15]
    with pytest.raises(CursorGone):
        next(connect(n2.node.url).events(cursor=healed[9].cursor))


def test_an_alarm_that_ends_while_the_stream_is_cut_is_reported(connect, api):
    client = connect(api.node.url, source="coder", patience=60)
    ids = client.write("entries", [{"text": "Ran the tests again and they failed again."}] * 4)
    events = client.events(kinds=["alarm"])
    assert "looping" in next(events).data["alarms"]
    api.node.stop()
    api.node.start()
    client.write("retractions", [{"target": id} for id in ids])
    assert next(events).data == {"agent": "coder", "alarms": []}
