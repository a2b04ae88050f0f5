"""The outcomes that resolutions make: each source is scored on the side that it had taken."""

from typing import NamedTuple

from msgspec.structs import replace

from gerede.index.index import Index
from gerede.index.register import SUPERSEDED, Lens
from gerede.model.cases import CaseFile
from gerede.model.claims import Claim
from gerede.model.games import Score
from gerede.model.verdicts import Verdict
from gerede.records.kinds import Row
from gerede.records.subjects import CLAIM, case_of, name_of
from gerede.views.folds import Folds
from gerede.work import Work


class Scored(NamedTuple):
    verdict: Verdict
    # By source.
    scores: dict[str, Score]


def score(index: Index, folds: Folds, subject: str) -> Work[list[Scored]]:
    """One item for a resolved claim, or for each resolved slot of a case."""
    scored = []
    if subject[0] == CLAIM:
        accounts = yield from folds.of(Claim, name_of(subject))
        if accounts.verdict:
            verdict = replace(accounts.verdict)
            if accounts.newest > verdict.first_id or index.register.any_void:
                accounts = yield from _claim_sides(index, _until(folds.lens, verdict), subject)
            scored.append(Scored(verdict, accounts.scores(verdict)))
    else:
        for slot, (verdict, stances) in (yield from case_sides(index, folds, subject)).items():
            scored.append(Scored(verdict, stances.scores(slot, verdict)))
    for verdict, scores in scored:
        scores.pop(verdict.resolver, None)
    return scored


def case_sides(
    index: Index, folds: Folds, subject: str
) -> Work[dict[str, tuple[Verdict, CaseFile]]]:
    """For each resolved slot, the stances as they stood when it was first resolved."""
    file = yield from folds.of(CaseFile, *case_of(subject))
    sides = {
        slot: (replace(verdict), CaseFile({slot: file.slots[slot]}, cut=file.cut))
        for slot, verdict in file.verdicts.items()
    }
    since = min((verdict.first_id for verdict, _ in sides.values()), default="")
    if file.last_row_id < since and not index.register.any_void:
        # As is usual, nothing has been said or taken back since.
        for slot, (_, stances) in sides.items():
            stances.stances[slot] = dict(file.stances.get(slot, {}))
        return sides
    # A source's own retractions count for each slot up to another time, so they are sifted there.
    until = max((verdict.first_id for verdict, _ in sides.values()), default="")
    widest, after = Lens(until, folds.lens.retracted, SUPERSEDED), 0
    while sides and after < index.head:
        page = index.select(subject, after, widest)
        rows: dict[str, dict[int, Row]] = {}
        for seq, row in zip(page.seqs, page.records, strict=True):
            if isinstance(row, Row) and row.slot in sides and row.id < sides[row.slot][0].first_id:
                rows.setdefault(row.slot, {})[seq] = row
        for slot, by_seq in rows.items():
            verdict, stances = sides[slot]
            hidden = index.register.hidden(list(by_seq), _until(folds.lens, verdict))
            stances.feed([row for seq, row in by_seq.items() if seq not in hidden])
        if (after := page.through) < index.head:
            yield
    return sides


def _claim_sides(index: Index, lens: Lens, subject: str) -> Work[Claim]:
    sides = Claim()
    while True:
        yield from index.scan(subject, lens, sides.feed)
        if (again := sides.second_pass()) is None:
            return sides
        sides = again


def _until(lens: Lens, verdict: Verdict) -> Lens:
    # A source cannot dodge a loss by taking its opinion back. Another's retraction does count.
    return Lens(verdict.first_id, lens.retracted, verdict.first_id)
