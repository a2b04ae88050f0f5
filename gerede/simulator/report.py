"""What a simulation tells, as data and in words."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

_SHORT = 100
_MAX_NAMED = 8


class Belief(Struct):
    """An answer, and the nodes that give it."""

    nodes: list[str]
    answer: Any


class Moment(Struct, omit_defaults=True):
    """Something that happened; or a path, with what each side believed of it."""

    at_s: float
    event: str
    beliefs: list[Belief] = []


class Cost(Struct):
    """Of a stretch of time. Rounds are reconciliations that a node finished, on average."""

    seconds: float = 0.0
    rounds: float = 0.0
    messages: int = 0
    bytes: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            round(self.seconds + other.seconds, 3),
            round(self.rounds + other.rounds, 2),
            self.messages + other.messages,
            self.bytes + other.bytes,
        )

    def __str__(self) -> str:
        traffic = f"{self.messages:,} messages, {self.bytes:,} bytes"
        return f"{self.seconds:.2f} s, {self.rounds:.1f} rounds a node, {traffic}"


class Writes(Struct):
    acknowledged: int = 0
    failed: int = 0


class Failure(Struct):
    invariant: str
    detail: str
    # The command that runs it again.
    replay: str = ""


class Report(Struct):
    seed: int
    about: str = ""
    timeline: list[Moment] = []
    writes: Writes = msgspec.field(default_factory=Writes)
    # The sum of all waits for the nodes to agree.
    convergence: Cost = msgspec.field(default_factory=Cost)
    # These describe the cluster at the end, and stay empty if it did not get there.
    nodes: int = 0
    records: int = 0
    digest: str = ""
    idle_bytes_per_node_s: int = 0
    failure: Failure | None = None

    def lines(self) -> Iterator[str]:
        yield f"{self.about} (seed {self.seed})"
        yield ""
        for moment in self.timeline:
            yield f"{moment.at_s:7.2f} s  {moment.event}"
            names = [_names(belief.nodes) for belief in moment.beliefs]
            for name, belief in zip(names, moment.beliefs, strict=True):
                yield f"{'':13}{name:{max(map(len, names))}}  {_gist(belief.answer)}"
        yield ""
        yield f"writes       {self.writes.acknowledged} acknowledged, {self.writes.failed} failed"
        yield from self.verdict()

    def verdict(self) -> Iterator[str]:
        if self.failure:
            yield from f"FAILED       {self.failure.invariant}: {self.failure.detail}".split("\n")
            yield f"to replay    {self.failure.replay}"
            return
        yield f"to converge  {self.convergence}"
        yield f"at the end   {self.nodes} nodes, {self.records:,} records, digest {self.digest}"
        yield f"when idle    {self.idle_bytes_per_node_s:,} bytes a second from each node"
        yield "Every invariant held."


def brief(value: Any) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= _SHORT else text[: _SHORT - 3] + "..."


def _names(nodes: list[str]) -> str:
    more = f" and {len(nodes) - _MAX_NAMED} more" if len(nodes) > _MAX_NAMED else ""
    return " ".join(nodes[:_MAX_NAMED]) + more


def _gist(answer: Any) -> str:
    match answer:
        case {"opinions": 0, "truth": None} | {"announced": False, "known_by": []} | {"rows": 0}:
            return "nothing"
        case {"opinions": opinions, "probability": p, "conflict": conflict}:
            truth = "" if answer["truth"] is None else f", truth {brief(answer['truth'])}"
            return f"probability {p:.2f}, conflict {conflict:.2f}, opinions {opinions}{truth}"
        case {"slots": slots, "closed": closed, "late": late}:
            shown = {name: it.get("value", it.get("values")) for name, it in slots.items() if it}
            return brief(shown) + ", closed" * bool(closed) + f", {len(late)} late" * bool(late)
        case {"known_by": known_by, "awaiting": awaiting}:
            waiting = f"; awaited by {_names(awaiting)}" if awaiting else ""
            return f"known by {_names(known_by) or 'nobody'}{waiting}"
        case {"knows": knows, "reason": reason}:
            return "yes" if knows else f"no: {reason}"
        case {"weight": weight, "rating": {"rating": rating, "outcomes": outcomes}}:
            return f"weight {weight:.2f}, rating {rating:.0f}, outcomes {outcomes}"
        case {"items": items}:
            return f"{len(items)} listed"
    return brief(answer)
