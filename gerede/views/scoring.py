"""The outcomes that resolutions make: each source is scored on the side that it had taken."""

from typing import NamedTuple

from msgspec.structs import replace

from gerede.index.index import Index
from gerede.index.register import SUPERSEDED, Lens
from gerede.model.cases import CaseFile, Definition
from gerede.model.claims import Claim
from gerede.model.games import Score
from gerede.model.sides import Sides
from gerede.model.verdicts import Verdict, revised
from gerede.records.kinds import Resolution, Row
from gerede.records.subjects import CLAIM, case_of, name_of
from gerede.views.folds import Folds
from gerede.work import Work


class Scored(NamedTuple):
    verdict: Verdict
    # By source.
    scores: dict[str, Score]
    # Of a case: the slot, and the sides in it.
    slot: str | None = None
    sides: Sides | None = None


def score(
    index: Index, folds: Folds, subject: str, proposed: Resolution | None = None
) -> Work[list[Scored]]:
    """One item for a resolved claim, or for each resolved slot of a case.

    A `proposed` resolution counts as if it had been written.
    """
    if subject[0] != CLAIM:
        by_slot = yield from case_sides(index, folds, subject, proposed)
        return [
            Scored(it.verdict, it.scores(), slot, it) for slot, it in by_slot.items() if it.verdict
        ]
    verdict, accounts = yield from claim_sides(index, folds, subject, proposed)
    if verdict is None:
        return []
    scores = accounts.scores(verdict)
    scores.pop(verdict.resolver, None)
    return [Scored(verdict, scores)]


def claim_sides(
    index: Index, folds: Folds, subject: str, proposed: Resolution | None = None
) -> Work[tuple[Verdict | None, Claim]]:
    """A claim's verdict, and its accounts as they stood when it was first resolved."""
    accounts = yield from folds.of(Claim, name_of(subject))
    verdict = _ruled(accounts.verdict, proposed)
    if verdict and (accounts.newest > verdict.first_id or index.may_have_void(subject)):
        accounts = yield from _refold_claim(index, _until(folds.lens, verdict), subject)
    return verdict, accounts


def case_sides(
    index: Index, folds: Folds, subject: str, proposed: Resolution | None = None
) -> Work[dict[str, Sides]]:
    """For each resolved slot, the stances as they stood when it was first resolved.

    They are read by the definition under which it was last resolved, so that a new one takes away
    nothing that was earned.
    """
    type, case = case_of(subject)
    definition = yield from folds.of(Definition, type)
    file = yield from folds.of(CaseFile, type, case)
    verdicts = {name: replace(verdict) for name, verdict in file.verdicts.items()}
    if proposed and proposed.slot:
        verdicts[proposed.slot] = revised(verdicts.get(proposed.slot), proposed)
    slots = {
        name: slot
        for name, verdict in verdicts.items()
        if (slot := definition.ruling(name, verdict.latest_id))
    }
    since = min((verdicts[name].first_id for name in slots), default="")
    # As is usual, nothing has been said, taken back or redefined since.
    is_same = all(file.slots.get(name) == slot for name, slot in slots.items())
    earlier = file
    if slots and not (is_same and file.last_row_id < since and not index.may_have_void(subject)):
        earlier = CaseFile(slots, cut=file.cut)
        yield from _refold(index, folds.lens, subject, earlier, verdicts)
    return {
        name: Sides(
            slot,
            dict(earlier.stances.get(name, {})),
            verdicts[name],
            file.thesauri(name, slot, definition),
        )
        for name, slot in slots.items()
    }


def _refold(
    index: Index, lens: Lens, subject: str, file: CaseFile, verdicts: dict[str, Verdict]
) -> Work[None]:
    # A source's own retractions count for each slot up to another time, so they are sifted there.
    until = min(max(verdicts[name].first_id for name in file.slots), lens.written)
    widest, after = Lens(until, lens.retracted, SUPERSEDED), 0
    while after < index.head:
        page = index.select(subject, after, widest)
        rows: dict[str, dict[int, Row]] = {}
        for seq, row in zip(page.seqs, page.records, strict=True):
            if isinstance(row, Row) and row.slot in file.slots:
                rows.setdefault(row.slot, {})[seq] = row
        for name, by_seq in rows.items():
            hidden = index.register.hidden(list(by_seq), _until(lens, verdict := verdicts[name]))
            file.feed(
                [it for seq, it in by_seq.items() if seq not in hidden and it.id < verdict.first_id]
            )
        if (after := page.through) < index.head:
            yield


def _ruled(verdict: Verdict | None, proposed: Resolution | None) -> Verdict | None:
    """A copy, as the fold's own changes with each resolution that arrives."""
    verdict = verdict and replace(verdict)
    return revised(verdict, proposed) if proposed else verdict


def _refold_claim(index: Index, lens: Lens, subject: str) -> Work[Claim]:
    sides = Claim()
    while True:
        yield from index.scan(subject, lens, sides.feed)
        if (again := sides.second_pass()) is None:
            return sides
        sides = again


def _until(lens: Lens, verdict: Verdict) -> Lens:
    # A source cannot dodge a loss by taking its opinion back. Another's retraction does count.
    until = min(verdict.first_id, lens.written)
    return Lens(until, lens.retracted, until)
