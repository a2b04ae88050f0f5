"""Answers by the page."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from types import UnionType
from typing import TypeVar

from msgspec import Raw

from gerede.errors import Invalid
from gerede.index.index import KIND_TERMS
from gerede.model.cases import CaseFile, Definition
from gerede.model.knowledge import Lineage
from gerede.questions import answers
from gerede.questions.history import by_id
from gerede.questions.queries import (
    CasesQuery,
    ClaimsQuery,
    FactsQuery,
    HistoryQuery,
    Paged,
    RecordsQuery,
    TrustQuery,
    cursor,
    kind_term,
)
from gerede.records.kinds import Record, Resolution, Row, Statement
from gerede.records.subjects import (
    CASE,
    CASE_TYPE,
    CLAIM,
    FACT,
    SOURCE,
    case_subject,
    name_of,
    subject,
)
from gerede.replies import (
    CaseAnswer,
    CaseTypeAnswer,
    ClaimAnswer,
    Derivation,
    FactAnswer,
    LineageItem,
    Listing,
    RowAnswer,
    TrustAnswer,
)
from gerede.views.facts import brought_by
from gerede.views.periods import FIRST, LAST
from gerede.views.views import Views
from gerede.work import Work

T = TypeVar("T")
K = TypeVar("K")

# A filter that rejects this many in a row ends its page early, with a cursor to go on from.
MAX_REJECTED = 20_000
# How many claims are ranked by their conflict.
MAX_RANKED = 1000
_HURRIED_STEPS = 2000
# The records with some start of a key are sorted for each page.
_MAX_KEYED = 10_000


def trust(views: Views, page: TrustQuery) -> Work[Listing[TrustAnswer]]:
    weights = yield from views.trust.weights((yield from views.agents()))
    ranking = sorted((-weight, agent) for agent, weight in weights.items())
    start = bisect_right(ranking, page.start(tuple[float, str], (-2.0, "")))

    def answer(key: tuple[float, str]) -> Work[TrustAnswer | None]:
        found = yield from views.trust.answer(key[1])
        return found if page.alarm in (None, *found.alarms) else None

    return (yield from paginate(page, ranking[start:], answer))


def derivations(views: Views, page: Paged, agent: str) -> Work[Listing[Derivation]]:
    before = max(FIRST, min(LAST, page.start(int, LAST)))
    items: list[Derivation] = []
    while item := (yield from views.trust.derivation(agent, before)):
        if len(items) == page.limit:
            return Listing(items, cursor(before))
        items.append(item)
        before = item.period
        yield
    return Listing(items, None)


def claims(views: Views, page: ClaimsQuery) -> Work[Listing[ClaimAnswer]]:
    if page.order == "conflict":
        return (yield from _conflicts(views, page))
    terms = yield from _claim_terms(views, page, after_term(page, CLAIM))
    return (yield from paginate(page, terms, partial(_passing_claim, views, page), name_of))


def _claim_terms(views: Views, wanted: ClaimsQuery, after: str) -> Work[Iterable[str]]:
    """In order, the subjects of all the claims that may pass."""
    start = subject(CLAIM, wanted.prefix or "")
    kind: type[Record] | UnionType
    if wanted.source is not None:
        term, kind = subject(SOURCE, wanted.source), Statement
    elif wanted.resolved:
        term, kind = KIND_TERMS[Resolution], Resolution
    else:
        return views.index.terms(start, after)
    spoken: set[str] = set()

    def collect(records: list[Record]) -> None:
        spoken.update(it.subjects()[0] for it in records if isinstance(it, kind))

    yield from views.index.scan(term, views.lens, collect)
    return sorted(term for term in spoken if term.startswith(start) and term > after)


def _passing_claim(views: Views, wanted: ClaimsQuery, term: str) -> Work[ClaimAnswer | None]:
    found = yield from answers.about(views, term)
    if not isinstance(found, ClaimAnswer) or found.conflict < wanted.min_conflict:
        return None
    return found if wanted.resolved in (None, found.truth is not None) else None


def _conflicts(views: Views, page: ClaimsQuery) -> Work[Listing[ClaimAnswer]]:
    """Of the claims whose sources are most evenly split, the most conflicted first."""
    yield from islice(views.disputes.catch_up(), _HURRIED_STEPS if page.hurried else None)
    terms = views.disputes.ranked(subject(CLAIM, page.prefix or ""))
    if page.source is not None or page.resolved:
        terms = filter(set((yield from _claim_terms(views, page, ""))).__contains__, terms)
    ranking: dict[tuple[float, str], ClaimAnswer] = {}
    for term in terms:
        if (found := (yield from _passing_claim(views, page, term))) and found.conflict:
            ranking[-found.conflict, found.claim] = found
            if len(ranking) == MAX_RANKED:
                break
        yield
    after = page.start(tuple[float, str], (-2.0, ""))
    keys = sorted(key for key in ranking if key > after)
    shown = keys[: page.limit]
    return Listing([ranking[key] for key in shown], cursor(shown[-1]) if shown != keys else None)


def case_types(views: Views, page: Paged) -> Work[Listing[CaseTypeAnswer]]:
    def answer(term: str) -> Work[CaseTypeAnswer | None]:
        if not (yield from views.folds.of(Definition, name_of(term))).latest:
            return None
        return (yield from answers.case_type(views, name_of(term)))

    terms = views.index.terms(CASE_TYPE, after_term(page, CASE_TYPE))
    return paginate(page, terms, answer, name_of)


def cases(views: Views, page: CasesQuery, type: str) -> Work[Listing[CaseAnswer]]:
    def answer(term: str) -> Work[CaseAnswer | None]:
        found = yield from answers.about(views, term)
        if not isinstance(found, CaseAnswer) or page.closed not in (None, found.closed):
            return None
        disputed = any(getattr(it, "contested", False) for it in found.slots.values())
        return found if page.contested in (None, disputed) else None

    yield from answers.defined(views, type)
    terms = views.index.terms(case_subject(type, ""), after_term(page, CASE))
    return (yield from paginate(page, terms, answer, name_of))


def facts(views: Views, page: FactsQuery) -> Work[Listing[FactAnswer]]:
    def answer(term: str) -> Work[FactAnswer | None]:
        found = yield from answers.about(views, term)
        return found if isinstance(found, FactAnswer) else None

    terms = views.index.terms(subject(FACT, page.prefix or ""), after_term(page, FACT))
    return paginate(page, terms, answer, name_of)


def rows(views: Views, page: HistoryQuery, type: str, case: str) -> Work[Listing[RowAnswer]]:
    yield from answers.defined(views, type)
    cut = (yield from views.folds.of(CaseFile, type, case)).cut
    lens = views.lens.history()
    terms, after = [case_subject(type, case), KIND_TERMS[Row]], page.start(str, "")
    held, more = yield from by_id(views.index, lens, terms, after, page.limit, page.is_newest_first)
    retracted = views.index.register.hidden([it.seq for it in held], views.lens)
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
        for seq, _, it in held
        if isinstance(it, Row)
    ]
    return Listing(items, cursor(items[-1].id) if more else None)


def lineage(views: Views, page: Paged, agent: str) -> Work[Listing[LineageItem]]:
    after = page.start(str, "")
    names = sorted(it for it in (yield from views.folds.of(Lineage, agent)).facts if it > after)
    return (yield from paginate(page, names, lambda fact: answers.lineage_item(views, agent, fact)))


def unread(views: Views, page: Paged, agent: str) -> Work[Listing[LineageItem]]:
    def item(id: str) -> Work[LineageItem | None]:
        return brought_by(views, views.index.register.with_id(id)[0].record)

    after = page.start(str, "")
    ids = sorted(it for it in (yield from views.folds.of(Lineage, agent)).unread if it > after)
    return (yield from paginate(page, ids, item))


def records(views: Views, page: RecordsQuery) -> Work[Listing[Raw]]:
    terms = [kind_term(page.kind)] if page.kind is not None else []
    terms += [subject(SOURCE, page.source)] if page.source else []
    terms += [subject(CLAIM, page.claim)] if page.claim else []
    lens, after = views.lens if page.live else views.lens.raw(), page.start(str, "")
    held, more = yield from by_id(
        views.index, lens, terms, after, page.limit, page.is_newest_first, _keyed(views, page)
    )
    return Listing([Raw(it.line) for it in held], cursor(held[-1].record.id) if more else None)


def _keyed(views: Views, page: RecordsQuery) -> list[int] | None:
    if page.key_prefix is None:
        return None
    if page.source is None:
        raise Invalid("a key belongs to its source, so `key_prefix` goes with `source`")
    seqs = views.index.register.with_key_prefix(page.key_prefix, _MAX_KEYED + 1)
    if len(seqs) > _MAX_KEYED:
        raise Invalid(f"over {_MAX_KEYED:,} keys begin so; give a longer `key_prefix`")
    return seqs


def paginate(
    page: Paged,
    keys: Iterable[K],
    answer: Callable[[K], Work[T | None]],
    spell: Callable[[K], object] = lambda key: key,
) -> Work[Listing[T]]:
    items: list[T] = []
    rejected = 0
    last: object = None
    for key in keys:
        item = yield from answer(key)
        if item is not None:
            if len(items) == page.limit:
                return Listing(items, cursor(last))
            items.append(item)
        last = spell(key)
        if (rejected := 0 if item is not None else rejected + 1) == MAX_REJECTED:
            return Listing(items, cursor(last))
        yield
    return Listing(items, None)


def after_term(page: Paged, family: str) -> str:
    name = page.start(str, "")
    return subject(family, name) if name else ""
