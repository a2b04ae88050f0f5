"""The three ways in which a slot settles its rows. Values here are canonical JSON text."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import Raw

from gerede.exact import GRAIN, from_quire, power, to_quire
from gerede.model.limits import MAX_LISTED, shortened
from gerede.model.opinions import PRIOR_WEIGHT, discount
from gerede.model.verdicts import Verdict
from gerede.records.kinds import Slot
from gerede.records.values import NULL, spelling
from gerede.replies import Candidate, FusedAnswer, LatestAnswer, ManyAnswer

CLEARED = spelling(NULL)

# A canonical value's first byte tells its type.
_FIRST_BYTES = {"string": b'"', "number": b"-0123456789", "boolean": b"tf"}


class Stance(NamedTuple):
    """A source's latest row in a slot."""

    id: str
    value: str
    evidence: int


def misfit(slot: Slot, value: Raw) -> str | None:
    """Why `slot` does not take `value`, or None if it does."""
    if value == NULL:
        return "a slot of many values cannot be cleared" if slot.mode == "many" else None
    if slot.values is not None and value not in slot.values:
        return "this slot takes only " + ", ".join(map(spelling, slot.values[:20]))
    if slot.type is not None and memoryview(value)[0] not in _FIRST_BYTES[slot.type]:
        return f"this slot takes only a {slot.type}"
    return None


def latest(stances: Mapping[str, Stance]) -> LatestAnswer | None:
    if not stances:
        return None
    source = max(stances, key=stances.__getitem__)
    id, value, _ = stances[source]
    return None if value == CLEARED else LatestAnswer(Raw(value), source, id)


def many(mentions: Mapping[str, Mapping[str, str]], muted: Collection[str]) -> ManyAnswer | None:
    firsts = sorted(
        (min(ids), value)
        for value, by_source in mentions.items()
        if (ids := [id for source, id in by_source.items() if source not in muted])
    )
    if not firsts:
        return None
    return ManyAnswer([Raw(value) for _, value in firsts[:MAX_LISTED]], shortened(firsts))


def ranked(
    stances: Mapping[str, Stance], weights: Mapping[str, float], sharpness: float | None
) -> list[tuple[str, int, list[str]]]:
    """Each value with its evidence (in the quire) and its sources, the winner first."""
    backed = []
    for source, (_, value, evidence) in stances.items():
        if value != CLEARED:
            amount = evidence / GRAIN
            backed.append((source, value, amount * discount(amount, weights[source])))
    strongest = max((amount for _, _, amount in backed), default=0.0)
    totals: dict[str, int] = {}
    sources: dict[str, list[str]] = {}
    for source, value, amount in backed:
        if sharpness and strongest:
            amount *= power(amount / strongest, sharpness - 1.0)
        totals[value] = totals.get(value, 0) + to_quire(amount)
        sources.setdefault(value, []).append(source)
    order = sorted(totals, key=lambda value: (-totals[value], value))
    return [(value, totals[value], sorted(sources[value])) for value in order]


def fused(
    stances: Mapping[str, Stance],
    weights: Mapping[str, float],
    sharpness: float | None,
    verdict: Verdict | None,
) -> FusedAnswer | None:
    ranking = ranked(stances, weights, sharpness)
    if not ranking and not verdict:
        return None
    whole = PRIOR_WEIGHT + from_quire(sum(evidence for _, evidence, _ in ranking))
    beliefs = {value: from_quire(evidence) / whole for value, evidence, _ in ranking}
    chosen = verdict.truth if verdict else ranking[0][0]
    return FusedAnswer(
        value=Raw(chosen),
        belief=beliefs.get(chosen, 0.0),
        uncertainty=PRIOR_WEIGHT / whole,
        contested=len(ranking) > 1 and 2 * ranking[1][1] >= ranking[0][1],
        truth=Raw(verdict.truth) if verdict else NULL,
        candidates=[
            Candidate(Raw(value), beliefs[value], sources[:MAX_LISTED], shortened(sources))
            for value, _, sources in ranking[:MAX_LISTED]
        ],
        truncated=shortened(ranking),
    )
