"""Lists of records: all that pass some filters, and a case's with what became of each."""

from collections.abc import Iterator

from msgspec import Raw

from gerede.errors import Invalid
from gerede.index.index import KIND_TERMS
from gerede.index.register import Held
from gerede.model.cases import CaseFile
from gerede.questions import answers
from gerede.questions.history import Found, by_id
from gerede.questions.queries import HistoryQuery, RecordsQuery, cursor, kind_term
from gerede.records.kinds import Row
from gerede.records.subjects import (
    AGENT,
    CASE_TYPE,
    CLAIM,
    FACT,
    JOURNAL,
    PLAYER,
    SOURCE,
    case_subject,
    subject,
)
from gerede.replies import CaseEvent, Ignored, Listing, RowAnswer
from gerede.views.views import Views
from gerede.work import Work

# The records with some start of a key are sorted for each page.
_MAX_KEYED = 10_000
# By kind: the family under which a record is filed for the agent that it is about.
_ABOUT = {"entry": JOURNAL, "mute": AGENT, "outcome": PLAYER, "profile": AGENT, "revocation": AGENT}


def records(views: Views, page: RecordsQuery) -> Work[Listing[Raw]]:
    lens, after = views.lens if page.live else views.lens.raw(), page.start(str, "")
    terms, among = list(_terms(page)), _keyed(views, page)
    found = yield from by_id(
        views.index, lens, terms, after, page.limit, page.is_newest_first, among
    )
    return Listing([Raw(it.line) for it in found.held], _next(found))


def rows(views: Views, page: HistoryQuery, type: str, case: str) -> Work[Listing[RowAnswer]]:
    found, retracted = yield from _of_case(views, page, type, case, KIND_TERMS[Row])
    cut = (yield from views.folds.of(CaseFile, type, case)).cut
    items = [
        RowAnswer(
            it.id,
            it.source,
            it.at,
            it.slot,
            it.value,
            it.belief,
            it.note,
            it.id > cut,
            seq in retracted,
        )
        for seq, _, it in found.held
        if isinstance(it, Row)
    ]
    return Listing(items, _next(found))


def case_history(
    views: Views, page: HistoryQuery, type: str, case: str
) -> Work[Listing[CaseEvent]]:
    found, retracted = yield from _of_case(views, page, type, case)
    items = []
    for it in found.held:
        why: Ignored | None = "retracted" if it.seq in retracted else None
        items.append(CaseEvent(Raw(it.line), why or (yield from _ignored(views, it))))
        yield
    return Listing(items, _next(found))


def _of_case(
    views: Views, page: HistoryQuery, type: str, case: str, *terms: str
) -> Work[tuple[Found, set[int]]]:
    """A page of its records, and the seqs of those that are retracted."""
    yield from answers.defined(views, type)
    terms, after = (case_subject(type, case), *terms), page.start(str, "")
    lens = views.lens.history()
    found = yield from by_id(views.index, lens, terms, after, page.limit, page.is_newest_first)
    return found, views.index.register.hidden([it.seq for it in found.held], views.lens)


def _ignored(views: Views, held: Held) -> Work[Ignored | None]:
    if not isinstance(row := held.record, Row):
        return None
    why = (yield from views.folds.of(CaseFile, row.type, row.case)).ignores(row)
    return why or ("muted" if (yield from views.trust.is_muted(row.source)) else None)


def _next(found: Found) -> str | None:
    return cursor(found.held[-1].record.id) if found.more else None


def _terms(page: RecordsQuery) -> Iterator[str]:
    if page.kind is not None:
        yield kind_term(page.kind)
    for family, name in ((SOURCE, page.source), (CLAIM, page.claim), (FACT, page.fact)):
        if name:
            yield subject(family, name)
    if page.type:
        yield case_subject(page.type, page.case) if page.case else subject(CASE_TYPE, page.type)
    elif page.case:
        raise Invalid("`case` goes with `type`")
    if page.agent:
        if page.kind not in _ABOUT:
            raise Invalid(f"`agent` goes with a `kind`, one of {', '.join(_ABOUT)}")
        yield subject(_ABOUT[page.kind], page.agent)


def _keyed(views: Views, page: RecordsQuery) -> list[int] | None:
    if page.key_prefix is None:
        return None
    if page.source is None:
        raise Invalid("a key belongs to its source, so `key_prefix` goes with `source`")
    seqs = views.index.register.with_key_prefix(page.key_prefix, _MAX_KEYED + 1)
    if len(seqs) > _MAX_KEYED:
        raise Invalid(f"over {_MAX_KEYED:,} keys begin so; give a longer `key_prefix`")
    return seqs
