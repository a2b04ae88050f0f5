"""How a fused slot settles its sides: by a fit if it has one, and otherwise by weight."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Raw

from gerede.exact import GRAIN, from_quire, to_quire
from gerede.model.fits import Model
from gerede.model.learned import basis, by_weight, read, shares
from gerede.model.limits import Room
from gerede.model.opinions import PRIOR_WEIGHT, discount
from gerede.model.sides import Sides
from gerede.model.slots import Stance, meaning
from gerede.records.values import NULL
from gerede.replies import Candidate, FusedAnswer, SlotAccount


class Backing(NamedTuple):
    """The sources behind one meaning."""

    meaning: str
    # The commonest first.
    spellings: list[str]
    # In the quire.
    evidence: int
    sources: list[str]


def fused(
    sides: Sides,
    weights: Mapping[str, float],
    model: Model | None,
    topic: str | None,
    explain: bool,
    room: Room,
) -> FusedAnswer | None:
    stances, slot, accepted = sides.taken(), sides.slot, sides.accepted()
    truth = sides.verdict.truth if sides.verdict else None
    if not stances and truth is None:
        return None
    if truth and slot.values:
        truth = meaning(slot, truth) or truth
    words = [(by, it.meaning, it.evidence, weights[by]) for by, it in stances.items()]
    ranking = ranked(stances, weights)
    fit = model.fit if model and any(it.evidence for it in ranking) else None
    if model and fit:
        chances = read(fit, words, topic).probabilities
        ranking = _by_chance(ranking, chances, model.spellings)
        leads: list[float] = [chances[it.meaning] for it in ranking[:2]]
    else:
        chances = by_weight(words, len(slot.values) if slot.values else None).probabilities
        leads = [it.evidence for it in ranking[:2]]
    whole = PRIOR_WEIGHT + from_quire(sum(it.evidence for it in ranking))
    chosen = ranking[:1] if truth is None else [it for it in ranking if it.meaning in accepted]
    rests_on, learnt_from = basis(fit, truth is not None)

    def candidate(it: Backing) -> Candidate:
        sources, also = room.listed(it.sources, len), room.listed(map(Raw, it.spellings[1:]), len)
        return Candidate(
            value=Raw(it.spellings[0]),
            probability=float(it.meaning in accepted) if truth else chances[it.meaning],
            belief=from_quire(it.evidence) / whole,
            sources=sources,
            also=also,
            right=None if truth is None else it.meaning in accepted,
            truncated=len(sources) < len(it.sources) or len(also) < len(it.spellings) - 1,
        )

    candidates = room.listed(map(candidate, ranking), lambda it: len(it.value))
    answer = FusedAnswer(
        value=Raw(truth or ranking[0].spellings[0]),
        probability=1.0 if truth else chances[ranking[0].meaning],
        basis=rests_on,
        learnt_from=learnt_from,
        belief=from_quire(sum(it.evidence for it in chosen)) / whole,
        uncertainty=PRIOR_WEIGHT / whole,
        contested=truth is None and len(leads) > 1 and 2 * leads[1] >= leads[0],
        truth=Raw(truth) if truth else NULL,
        candidates=candidates,
        topic=topic,
        truncated=len(candidates) < len(ranking),
    )
    if explain:
        parts = shares(fit, words, ranking[0].meaning, topic) if ranking else {}
        said = ((by, Raw(stances[by].value)) for by in sorted(stances))
        accounts = room.listed(SlotAccount(by, it, weights[by], parts[by]) for by, it in said)
        answer.accounts = tuple(accounts)
        answer.truncated |= len(accounts) < len(stances)
    return answer


def _by_chance(
    ranking: list[Backing], chances: Mapping[str, float], spellings: Mapping[str, str]
) -> list[Backing]:
    """A value that nobody gave is listed too, if it is likelier than all that were given."""
    given = {it.meaning for it in ranking}
    favourite = next(it for it in chances if it in given or it in spellings)
    unsaid = [] if favourite in given else [Backing(favourite, [spellings[favourite]], 0, [])]
    return sorted(ranking + unsaid, key=lambda it: -chances[it.meaning])


def ranked(stances: Mapping[str, Stance], weights: Mapping[str, float]) -> list[Backing]:
    """What stands behind each meaning, the one with most trusted evidence first."""
    totals: dict[str, int] = {}
    sources: dict[str, list[str]] = {}
    for source, (_, _, evidence, side) in stances.items():
        amount = evidence / GRAIN
        totals[side] = totals.get(side, 0) + to_quire(amount * discount(amount, weights[source]))
        sources.setdefault(side, []).append(source)
    backings = [
        Backing(side, _commonest_first([stances[it].value for it in by]), totals[side], sorted(by))
        for side, by in sources.items()
    ]
    return sorted(backings, key=lambda it: (-it.evidence, it.spellings[0]))


def _commonest_first(spellings: list[str]) -> list[str]:
    if spellings.count(spellings[0]) == len(spellings):
        return spellings[:1]
    counts = Counter(spellings)
    return sorted(counts, key=lambda it: (-counts[it], it))
