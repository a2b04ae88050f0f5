"""What happens at a million records and beyond: catching up, idling, long work and growth."""

import shutil
import signal
import subprocess
import time
from random import Random
from statistics import median
from typing import NamedTuple

from bench.speed.latency import p99_ms, probing
from bench.speed.load import rate, wrk
from bench.speed.races import Race, in_turns
from bench.speed.systems import CouchDB, Gerede, in_batches, memory_mb
from gerede.records.ids import spell_time
from tests.support.pulls import block_of, log_at, pull

YEAR_MS = 365 * 86_400_000


class Bound(NamedTuple):
    work: str
    measured: float
    unit: str
    at_most: float


def couchdb(run):
    with Gerede(run.folder(), 1) as gerede, CouchDB(run.folder()) as couch:
        ours, theirs = in_turns(
            run,
            lambda: rate(gerede, "write", run.seconds),
            lambda: rate(couch, "write", run.seconds),
        )
        yield Race("single writes, one node", ours, "CouchDB", theirs, 4.0)
        replication = couch.replication_rate()
    with Gerede(run.folder(), 2) as gerede:
        gerede.store_cold()
        times, wire = zip(*(_catch_up(gerede) for _ in range(run.rounds)), strict=True)
        ours = gerede.records() / median(times)
        yield Race("an empty node catching up a million", ours, "CouchDB", replication, 20.0)
        share = 100 * median(wire) / _export(gerede.cluster.nodes[0])
        yield Bound("bytes on the wire in a catch-up, of the records' size", share, "%", 100)


def _wipe(node):
    node.stop()
    shutil.rmtree(node.data)


def _catch_up(gerede):
    node = gerede.cluster.nodes[1]
    _wipe(node)
    gerede.rest()
    start = time.monotonic()
    node.start()
    gerede.converge()
    return time.monotonic() - start, gerede.counter("gossip_bytes_total", 1)


def _export(node):
    command = ["curl", "-sf", "-o/dev/null", "-w%{size_download}", f"{node.url}/v1/export"]
    return int(subprocess.run(command, capture_output=True, check=True).stdout)


def beside_long_work(run):
    with Gerede(run.folder()) as gerede:
        gerede.store_cold()
        gerede.rest()
        counters = ['gossip_bytes_total{direction="sent"}', "gossip_rounds_total"]
        before = [sum(gerede.counter(name, n) for n in range(3)) for name in counters]
        time.sleep(10)
        after = [sum(gerede.counter(name, n) for n in range(3)) for name in counters]
        size = (after[0] - before[0]) / (after[1] - before[1])
        yield Bound("an idle round at a million records, with heartbeats", size, " bytes", 300)

        api, nodes = gerede.cluster.apis[0], gerede.cluster.nodes
        with probing(nodes[0]) as latencies:
            _export(nodes[0])
        yield Bound("small reads during an export, p99", p99_ms(latencies), " ms", 50)

        _wipe(nodes[2])
        nodes[2].start()
        with probing(*nodes) as latencies:
            gerede.converge()
        yield Bound("small reads during a heal, p99", p99_ms(latencies), " ms", 50)

        for batch in in_batches(a_year_of_outcomes(1000, 100_000), 5000):
            api.write("outcomes", batch)
        gerede.rest()
        with probing(nodes[0]) as latencies:
            api.write("outcomes", late_outcome())
            api.get("trust", "player1", timeout=110)
        yield Bound("small reads during a replay of a year, p99", p99_ms(latencies), " ms", 50)


def a_year_of_outcomes(agents, count):
    """Random pairings in hourly periods, so that one early result reaches everyone."""
    rng, start_ms = Random(1), time.time_ns() // 1_000_000 - YEAR_MS
    pairs = [rng.sample(range(agents), 2) for _ in range(count)]
    return [
        {"source": "judge", "agent": f"player{one}", "opponent": f"player{other}"}
        | {"score": rng.randrange(2), "at": spell_time(start_ms + YEAR_MS * n // count)}
        for n, (one, other) in enumerate(pairs)
    ]


def late_outcome():
    at = spell_time(time.time_ns() // 1_000_000 - YEAR_MS)
    return {"source": "judge", "agent": "player0", "score": 1, "at": at}


def flood(run):
    with Gerede(run.folder(), 1) as gerede:
        api = gerede.cluster.apis[0]
        for name in "abcde":
            api.write("outcomes", [{"source": "judge", "agent": name, "score": 1}] * 20)
            api.write("opinions", {"source": name, "claim": "c", "vote": False})
        for _ in range(100):
            api.write("opinions", [{"source": "loud", "claim": "c", "evidence_for": 1}] * 10_000)
        gerede.rest()
        api.node.stop()
        api.node.start()
        start = time.monotonic()
        claim = api.get("claims", "c")
        work = "a claim with a million opinions from one source and five trusted votes against"
        yield Bound(f"{work}: first read", 1000 * (time.monotonic() - start), " ms", 10)
        yield Bound("its trusted probability", claim["trusted"]["probability"], "", 0.5)


def one_missing(run):
    """The worst case, in which every record is a block of its own, on two real logs."""
    rng, folder = Random(1), run.folder()
    times = sorted(50 * YEAR_MS + rng.randrange(YEAR_MS) for _ in range(1_000_000))
    blocks = [block_of(time_ms, b"%d" % n) for n, time_ms in enumerate(times)]
    late = {blocks[rng.randrange(len(blocks))] for _ in range(20)}
    puller, peer = (log_at(folder / name) for name in "ab")
    for batch in in_batches([block for block in blocks if block not in late], 200):
        puller.append(batch)
        peer.append(batch)
    costs = []
    for block in late:
        peer.append([block])
        costs.append(pull(puller, peer))
        assert costs[-1].blocks == 1
    work = "finding one missing record among a million, worst of 20"
    yield Bound(work, max(cost.round_trips for cost in costs), " round trips", 4)
    yield Bound(work, max(cost.bytes for cost in costs), " bytes", 1500)


def growth(run):
    """One node, as each of a cluster holds everything."""
    with Gerede(run.folder(), 1) as gerede:
        gerede.store_hot()
        while gerede.records() < 10_000_000:
            wrk("gerede_bulk", gerede.ports, 3)
        gerede.rest(3600)
        api, restarts = gerede.cluster.apis[0], []
        for work in ("hot", "cold", "mixed", "write"):
            wrk(f"gerede_{work}", gerede.ports, run.seconds)
        work = f"peak memory of a node with {gerede.records():,} records, indexed and read"
        yield Bound(work, memory_mb(gerede.pids[0], "VmHWM"), " MiB", 190)
        for _ in range(run.rounds):
            api.node.stop(signal.SIGKILL)
            start = time.monotonic()
            api.node.start()
            api.get("claims", "any")
            restarts.append(time.monotonic() - start)
        yield Bound("its restart after kill -9", median(restarts), " s", 1)
