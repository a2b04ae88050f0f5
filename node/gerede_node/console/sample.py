"""Sample data: gives a cluster the history of a made-up team, and keeps that team at work."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, cycle
from random import Random

from gerede import Client
from gerede.errors import GeredeError
from gerede_node.console import story
from gerede_node.console.story import Record

_PAUSE_S = 1.5
_STEPS_PER_ANNOUNCEMENT = 12
_STEPS_PER_OUTCOME = 5


def run(urls: list[str]) -> None:
    """Never returns."""
    nodes = [Client(url, token="", patience=_PAUSE_S) for url in urls]
    homes = _homes(nodes)
    for record in work(Random()):
        time.sleep(_PAUSE_S)
        # An agent keeps to its own node, and is silent while that is down.
        with suppress(GeredeError):
            homes.get(record["source"], nodes[0]).write("records", record)


def seed(nodes: Sequence[Client]) -> None:
    """Writes the history, unless the cluster has it. The nodes must allow faults."""
    if nodes[0].get("facts", story.LABEL)["announced"]:
        return
    by_age: dict[int, list[Record]] = defaultdict(list)
    for age_minutes, record in story.history(Random(1)):
        by_age[age_minutes].append(record)
    homes = _homes(nodes)
    try:
        for age_minutes, records in sorted(by_age.items(), reverse=True):
            # `as_of` goes by the time in a record's id, which only a node's clock can set.
            _set_clocks(nodes, -age_minutes * 60_000)
            nodes[0].write("records", [it for it in records if it["kind"] != "listener"])
            for listener in (it for it in records if it["kind"] == "listener"):
                homes[listener["source"]].write("records", listener)
    finally:
        _set_clocks(nodes, 0)


def work(rng: Random) -> Iterator[Record]:
    """What the team does next, for ever. Mostly it changes its mind about the first claim."""
    claims = list(story.OPINIONS)
    for step in count(1):
        agent = rng.choice(list(story.TEAM))
        if step % _STEPS_PER_ANNOUNCEMENT == 0:
            yield story.record("announcement", agent, fact=f"shift-note-{time.strftime('%H:%M')}")
        elif step % _STEPS_PER_OUTCOME == 0 and agent != "forecaster":
            right = rng.random() < story.TEAM[agent].skill
            yield story.record("outcome", story.JUDGE, agent=agent, score=int(right))
        else:
            claim = claims[0] if rng.random() < 0.7 else rng.choice(claims[1:5])
            source, sure = rng.choice(list(story.OPINIONS[claim].items()))
            yield story.opinion(source, claim, max(-0.95, min(0.95, rng.gauss(sure, 0.25))))


def _homes(nodes: Sequence[Client]) -> Mapping[str, Client]:
    return dict(zip(story.TEAM, cycle(nodes)))


def _set_clocks(nodes: Sequence[Client], skew_ms: int) -> None:
    """Other faults stay as they are."""
    for node in nodes:
        faults = node.get("status")["faults"]
        node.set_faults(**faults | {"clock_skew_ms": skew_ms})
