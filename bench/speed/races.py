"""Gerede and a peer on the same work, in turns."""

import asyncio
from statistics import median
from typing import NamedTuple

from bench.speed import latency
from bench.speed.load import rate, wrk
from bench.speed.systems import Etcd, Gerede


class Race(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    target: float
    # For a latency, less is better.
    unit: str = "/s"

    @property
    def ratio(self):
        return self.ours / self.theirs if self.unit == "/s" else self.theirs / self.ours


# Our workload and etcd's, with the target. Reads come first, while the store is as it was filled.
HOT = "reads, 1,000 hot names", "hot", "hot", 2.0
COLD = "reads, a million cold names", "cold", "cold", 0.5
MIXED = "90% reads, 9% opinions, 1% outcomes", "mixed", "mixed", 1.5
WRITE = "single writes", "write", "write", 2.0
COPIES = "single writes, copies=2", "copies", "write", 1.2
BULK = "arrays of 128", "bulk", "bulk", 3.0
KEYED = "arrays of 128, with keys", "keyed", "bulk", 1.0


def in_turns(run, *contestants):
    """The median of each, with their runs interleaved so that all meet the same machine."""
    rounds = [[contestant() for contestant in contestants] for _ in range(run.rounds)]
    return [median(results) for results in zip(*rounds, strict=True)]


def against_etcd(run, gerede, etcd, works, note=""):
    for name, ours, theirs, target in works:
        if ours == "hot":
            wrk("gerede_hot", gerede.ports, 3)
            wrk("etcd_hot", etcd.ports, 2)
        # Each gets the better of two ways to connect: to all its nodes, or to one (etcd's leader).
        rates = in_turns(
            run,
            lambda work=ours: rate(gerede, work, run.seconds),
            lambda work=ours: rate(gerede, work, run.seconds, gerede.ports[:1]),
            lambda work=theirs: rate(etcd, work, run.seconds),
            lambda work=theirs: rate(etcd, work, run.seconds, [etcd.ports[etcd.leader]]),
        )
        yield Race(name + note, max(rates[:2]), "etcd", max(rates[2:]), target)


def fresh(run):
    with Gerede(run.folder()) as gerede, Etcd(run.folder()) as etcd:
        gerede.store_hot()
        etcd.store_hot()
        gerede.rest()
        ours, theirs = in_turns(
            run,
            lambda: asyncio.run(latency.announcement(gerede)),
            lambda: asyncio.run(latency.watch(etcd)),
        )
        yield Race("announcement to a waiter, p99", ours, "etcd watch", theirs, 1.0, " ms")
        yield from against_etcd(run, gerede, etcd, [HOT, MIXED, WRITE, COPIES, BULK, KEYED])


def filled(run):
    with Gerede(run.folder()) as gerede, Etcd(run.folder()) as etcd:
        for system in (gerede, etcd):
            system.store_hot()
            system.store_cold()
        yield from against_etcd(run, gerede, etcd, [COLD])
        works = [HOT, MIXED, WRITE, COPIES, BULK, KEYED]
        yield from against_etcd(run, gerede, etcd, works, " (a million stored)")


def tokens(run):
    with Gerede(run.folder(), tokens=True) as guarded, Gerede(run.folder()) as open:
        for system in (guarded, open):
            system.store_hot()
            wrk("gerede_hot", system.ports, 2, system.token)
        for name, work, *_ in (HOT, WRITE):
            # The difference is smaller than the noise, so this takes many short turns.
            ours, theirs = in_turns(
                run._replace(rounds=5 * run.rounds),
                lambda work=work: rate(guarded, work, 1),
                lambda work=work: rate(open, work, 1),
            )
            yield Race(f"{name}, with tokens", ours, "no tokens", theirs, 0.95)
