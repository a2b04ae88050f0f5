"""Whom a resolution scores right and wrong, or would."""

import msgspec
from msgspec import Raw

from gerede.errors import Invalid
from gerede.index.register import LATEST
from gerede.model.limits import MAX_LISTED, shortened
from gerede.model.slots import misfit
from gerede.questions import answers
from gerede.questions.queries import ScoresQuery, SlotScoresQuery
from gerede.records.ids import EPOCH
from gerede.records.kinds import Resolution
from gerede.records.subjects import CLAIM, case_subject, subject
from gerede.records.values import NULL
from gerede.replies import Scores
from gerede.views.scoring import score
from gerede.views.views import Views
from gerede.work import Work


def of_claim(views: Views, query: ScoresQuery, claim: str) -> Work[Scores]:
    return scores(views, subject(CLAIM, claim), None, _proposal(query, claim=claim))


def of_slot(views: Views, query: SlotScoresQuery, type: str, case: str) -> Work[Scores]:
    slot = (yield from answers.defined(views, type)).slots.get(query.slot)
    proposed = _proposal(query, type=type, case=case, slot=query.slot, also=query.also)
    if proposed and not (slot and slot.is_scored):
        raise Invalid(f"query parameter `slot`: {query.slot!r} is no slot that has a truth")
    if proposed and slot and (cause := misfit(slot, proposed.truth)):
        raise Invalid(f"query parameter `truth`: {cause}")
    return (yield from scores(views, case_subject(type, case), query.slot, proposed))


def scores(
    views: Views, about: str, slot: str | None, proposed: Resolution | None = None
) -> Work[Scores]:
    everything = yield from score(views.index, views.folds, about, proposed)
    if (found := next((it for it in everything if it.slot == slot), None)) is None:
        return Scores(NULL, None, [], [], {}, False)
    shares = {source: it.earned / it.strength for source, it in sorted(found.scores.items())}
    unmatched = False
    if (sides := found.sides) and sides.slot.mode == "fused" and (taken := sides.taken()):
        unmatched = sides.accepted().isdisjoint(it.meaning for it in taken.values())
    return Scores(
        truth=Raw(found.verdict.truth),
        resolver=found.verdict.resolver or None,
        right=[source for source, share in shares.items() if share > 0.5][:MAX_LISTED],
        wrong=[source for source, share in shares.items() if share < 0.5][:MAX_LISTED],
        scores=dict(list(shares.items())[:MAX_LISTED]),
        unmatched=unmatched,
        truncated=shortened(shares),
    )


def _proposal(query: ScoresQuery, also: str | None = None, **place: str) -> Resolution | None:
    if query.truth is None:
        return None
    try:
        return Resolution(
            id=LATEST,
            at=EPOCH,
            source=query.source or "",
            truth=msgspec.json.decode(query.truth, type=Raw),
            also=None if also is None else msgspec.json.decode(also, type=list[Raw]),
            **place,
        )
    except (ValueError, RecursionError) as error:
        raise Invalid(f"query parameters `truth` and `also` take JSON: {error}") from None
