"""Reconciliation between two real logs, with every message passed through the codec."""

from random import Random

import pytest

from gerede.gossip import messages, reconcile
from gerede.gossip.messages import END_OF_TIME
from gerede.log import spans
from tests.support.pulls import block_of, log_at, pull

YEAR_MS = 365 * 86_400_000


@pytest.fixture
def open_log(tmp_path):
    logs = []

    def open_log(blocks=(), name=None):
        logs.append(log_at(tmp_path / (name or f"{len(logs)}.db")))
        logs[-1].append(blocks)
        return logs[-1]

    yield open_log
    for log in logs:
        log.close()


def scattered(rng, count, spread_ms):
    start = rng.choice([0, 50 * YEAR_MS, END_OF_TIME - spread_ms])
    return [block_of(start + rng.randrange(spread_ms), b"%d" % n) for n in range(count)]


def names(log):
    return log.names(0, END_OF_TIME, 1 << 30)


@pytest.mark.parametrize("seed", range(30))
def test_one_round_fetches_exactly_what_is_missing(open_log, monkeypatch, seed):
    monkeypatch.setattr(spans, "_MAX_SPAN_BLOCKS", 8)
    monkeypatch.setattr(reconcile, "REPLY_BYTES", 300)
    rng = Random(seed)
    blocks = scattered(rng, 1500, rng.choice([1, 40, 10_000, YEAR_MS]))
    ours, theirs = (rng.sample(blocks, rng.choice([0, 1, 700, 1490, 1500])) for _ in range(2))
    puller, peer = open_log(ours), open_log(theirs)
    cost = pull(puller, peer)
    assert names(puller) == sorted({(it.time_ms, it.name) for it in ours + theirs})
    assert cost.blocks == len(set(theirs) - set(ours))


@pytest.mark.parametrize("seed", range(5))
def test_cached_sums_match_the_blocks_also_after_a_rollback_and_a_restart(
    open_log, monkeypatch, seed
):
    monkeypatch.setattr(spans, "_MAX_SPAN_BLOCKS", 8)
    rng = Random(seed)
    blocks = [block_of(rng.randrange(300), b"%d" % n) for n in range(600)]
    log = open_log(blocks[:200], "log.db")
    log.stage(blocks[400:], (), None)
    log.abandon()
    for block in blocks[200:400]:
        log.append([block])
    for held in (log, open_log((), "log.db")):
        for _ in range(100):
            start, end = sorted(rng.choice([0, END_OF_TIME, rng.randrange(300)]) for _ in range(2))
            marks = [reconcile.mark(it.name) for it in blocks[:400] if start <= it.time_ms < end]
            count, total = held.tally(start, end)
            assert (count, total % 2**64) == (len(marks), sum(marks) % 2**64)


def test_a_round_costs_the_difference_and_not_the_history(open_log):
    blocks = scattered(Random(1), 50_000, YEAR_MS)
    puller, peer = open_log(blocks[1:]), open_log(blocks)
    one_missing = pull(puller, peer)
    assert (one_missing.blocks, one_missing.round_trips <= 4) == (1, True)
    assert one_missing.bytes < 1500
    idle = pull(puller, peer)
    assert (idle.round_trips, idle.bytes < 100) == (1, True)


def test_replies_are_split_by_bytes(open_log):
    rng = Random(2)
    blocks = [block_of(n // 3, rng.randbytes(200_000).replace(b"\n", b"")) for n in range(12)]
    puller = open_log()
    cost = pull(puller, open_log(blocks))
    assert (cost.blocks, cost.round_trips) == (12, 7)
    assert [puller.block(it.time_ms, it.name) for it in blocks] == blocks


def test_frames_survive_any_cutting_of_the_stream():
    blocks = (block_of(1, b"a\nb"), block_of(2, b""))
    frames = [
        messages.Frame(messages.Push(["n1"], True), blocks),
        messages.Frame(messages.Tell(7, [], None), blocks),
        messages.Frame(messages.Ping(5, b"digest", b"list")),
    ]
    stream = b"".join(map(messages.encode, frames))
    for size in (1, 3, 11, len(stream)):
        decoder = messages.Decoder()
        pieces = (stream[at : at + size] for at in range(0, len(stream), size))
        assert [frame for piece in pieces for frame in decoder.feed(piece)] == frames
