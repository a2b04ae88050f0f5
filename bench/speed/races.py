"""Gerede and a peer on the same work, in turns."""

import asyncio
from statistics import median
from typing import NamedTuple

from bench.speed import clients, latency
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


# By etcd's workload: the ones of ours that are set against it, with their names and targets.
RACES = {
    "cold": {"cold": ("reads, a million cold names", 0.5)},
    "hot": {"hot": ("reads, 1,000 hot names", 2.0)},
    "mixed": {"mixed": ("90% reads, 9% opinions, 1% outcomes", 1.5)},
    "write": {"write": ("single writes", 1.6), "copies": ("single writes, copies=2", 1.0)},
    "bulk": {"bulk": ("arrays of 128", 1.5), "keyed": ("arrays of 128, with keys", 1.0)},
}
# Reads come first, while the store is as it was filled.
WARM = ["hot", "mixed", "write", "bulk"]


def in_turns(run, *contestants):
    """The median of each, with their runs interleaved so that all meet the same machine."""
    rounds = [[contestant() for contestant in contestants] for _ in range(run.rounds)]
    return [median(results) for results in zip(*rounds, strict=True)]


def at_its_best(run, system, work):
    """A trial, which also warms it up, chooses its nodes and connections."""
    ports = max(system.ways, key=lambda ports: rate(system, work, 2, ports))
    return lambda: rate(system, work, run.seconds, ports)


def against_etcd(run, gerede, etcd, works, note=""):
    for work in works:
        contestants = [at_its_best(run, gerede, ours) for ours in RACES[work]]
        theirs, *rates = in_turns(run, at_its_best(run, etcd, work), *contestants)
        for ours, (name, target) in zip(rates, RACES[work].values(), strict=True):
            yield Race(name + note, ours, "etcd", theirs, target)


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
        yield Race("announcement to a waiter, p99", ours, "etcd watch", theirs, 0.5, " ms")
        yield from against_etcd(run, gerede, etcd, WARM)

        def from_python(write, system):
            system.rest()
            return asyncio.run(write(system, run.seconds))

        ours, theirs = in_turns(
            run,
            lambda: from_python(clients.gerede, gerede),
            lambda: from_python(clients.etcd, etcd),
        )
        yield Race("single writes from Python, 64 callers", ours, "etcd, by aetcd", theirs, 2.0)


def filled(run):
    with Gerede(run.folder()) as gerede, Etcd(run.folder()) as etcd:
        for system in (gerede, etcd):
            system.store_hot()
            system.store_cold()
        yield from against_etcd(run, gerede, etcd, ["cold"])
        yield from against_etcd(run, gerede, etcd, WARM, " (a million stored)")


def tokens(run):
    with Gerede(run.folder(), tokens=True) as guarded, Gerede(run.folder()) as open:
        for system in (guarded, open):
            system.store_hot()
            wrk("gerede_hot", system.ports, 2, system.token)
        for work in ("hot", "write"):
            # The difference is smaller than the noise, so this takes many short turns.
            ours, theirs = in_turns(
                run._replace(rounds=3 * run.rounds),
                lambda work=work: rate(guarded, work, 1),
                lambda work=work: rate(open, work, 1),
            )
            yield Race(f"{RACES[work][work][0]}, with tokens", ours, "no tokens", theirs, 0.95)
