"""Answers by the page."""

from bisect import insort
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from operator import itemgetter
from types import UnionType
from typing import NamedTuple, TypeVar

from gerede.index.index import KIND_TERMS
from gerede.model.cases import Definition
from gerede.model.claims import Claim
from gerede.model.knowledge import Lineage
from gerede.model.limits import Room, size_of
from gerede.questions import answers
from gerede.questions.answers import Weighed
from gerede.questions.queries import (
    CasesQuery,
    ClaimsQuery,
    FactsQuery,
    Paged,
    cursor,
)
from gerede.records.kinds import Record, Resolution, Statement
from gerede.records.subjects import (
    CASE,
    CASE_TYPE,
    CLAIM,
    FACT,
    SOURCE,
    case_of,
    case_subject,
    name_of,
    subject,
)
from gerede.records.values import is_memory_name
from gerede.replies import (
    CaseAnswer,
    CaseTypeAnswer,
    ClaimAnswer,
    Derivation,
    FactAnswer,
    LineageItem,
    Listing,
)
from gerede.views.facts import brought_by
from gerede.views.periods import FIRST, LAST
from gerede.views.views import Views
from gerede.work import Work

T = TypeVar("T")
K = TypeVar("K")

# A filter that rejects this many in a row ends its page early, with a cursor to go on from.
MAX_REJECTED = 20_000
_HURRIED_STEPS = 2000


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
    after, answer = after_term(page, CLAIM), partial(_passing_claim, views, page, Weighed())
    if not (narrowing := _narrowing(page)):
        terms: Iterable[str] = views.index.terms(subject(CLAIM, page.prefix or ""), after)
    elif near := (yield from _nearby(views, page, narrowing.term)):
        return near
    else:
        terms = sorted(it for it in (yield from _spoken(views, page, narrowing)) if it > after)
    return (yield from paginate(page, terms, answer, name_of))


class _Narrowing(NamedTuple):
    """Each claim that passes has a record of this kind under this term."""

    term: str
    kind: type[Record] | UnionType


def _narrowing(wanted: ClaimsQuery) -> _Narrowing | None:
    if wanted.source is not None:
        return _Narrowing(subject(SOURCE, wanted.source), Statement)
    return _Narrowing(KIND_TERMS[Resolution], Resolution) if wanted.resolved else None


def _nearby(views: Views, page: ClaimsQuery, narrow: str) -> Work[Listing[ClaimAnswer] | None]:
    """The page, if the next few names fill it. They do if very many records are under `narrow`."""
    index, weighed = views.index, Weighed()
    few = index.few(page.limit)
    if len(index.seqs(narrow, 0, few)) < few:
        return None

    def answer(term: str) -> Work[ClaimAnswer | None]:
        if not index.seqs(term, 0, 1, narrow):
            return None
        speakers = (yield from views.folds.of(Claim, name_of(term))).accounts
        is_theirs = page.source is None or page.source in speakers
        return (yield from _passing_claim(views, page, weighed, term)) if is_theirs else None

    terms = index.terms(subject(CLAIM, page.prefix or ""), after_term(page, CLAIM))
    found = yield from paginate(page, islice(terms, min(few, MAX_REJECTED - 1)), answer, name_of)
    return found if found.next else None


def _spoken(views: Views, wanted: ClaimsQuery, narrowing: _Narrowing) -> Work[set[str]]:
    """The subjects of all the claims that may pass."""
    start, spoken = subject(CLAIM, wanted.prefix or ""), set[str]()

    def collect(records: list[Record]) -> None:
        subjects = (it.subjects()[0] for it in records if isinstance(it, narrowing.kind))
        spoken.update(it for it in subjects if it.startswith(start))

    yield from views.index.scan(narrowing.term, views.lens, collect)
    return spoken


def _passing_claim(
    views: Views, wanted: ClaimsQuery, weighed: Weighed, term: str
) -> Work[ClaimAnswer | None]:
    is_named_so = wanted.admits(name := name_of(term))
    if not (is_named_so or is_memory_name(name)):
        return None
    found = yield from answers.about(views, term, weighed)
    if not isinstance(found, ClaimAnswer) or found.conflict < wanted.min_conflict:
        return None
    # People know a memory by its text.
    if not (is_named_so or wanted.admits(found.text or "")):
        return None
    return found if wanted.resolved in (None, found.truth is not None) else None


def _conflicts(views: Views, page: ClaimsQuery) -> Work[Listing[ClaimAnswer]]:
    """Of the claims whose sources are most evenly split, the most conflicted first."""
    steps = views.disputes.catch_up()
    yield from islice(steps, _HURRIED_STEPS if page.hurried else None)
    is_partial = any(True for _ in steps)
    terms = views.disputes.ranked(subject(CLAIM, page.prefix or ""))
    if narrowing := _narrowing(page):
        terms = filter((yield from _spoken(views, page, narrowing)).__contains__, terms)
    weighed = Weighed()
    after, ranked = page.start(tuple[float, str], (-2.0, "")), set[str]()
    best: list[tuple[tuple[float, str], ClaimAnswer]] = []
    for term in terms:
        if (found := (yield from _passing_claim(views, page, weighed, term))) and found.conflict:
            if len(ranked) == page.ranked:
                is_partial = True
                break
            key = -found.conflict, found.claim
            # A write meanwhile may have moved it down the index, so that it comes twice.
            if key > after and found.claim not in ranked:
                insort(best, (key, found), key=itemgetter(0))
                del best[page.limit + 1 :]
            ranked.add(found.claim)
        yield
    shown = Room().listed(best[: page.limit])
    next = cursor(shown[-1][0]) if len(best) > len(shown) else None
    return Listing([it for _, it in shown], next, is_partial)


def case_types(views: Views, page: Paged) -> Work[Listing[CaseTypeAnswer]]:
    def answer(term: str) -> Work[CaseTypeAnswer | None]:
        if not (yield from views.folds.of(Definition, name_of(term))).latest:
            return None
        return (yield from answers.case_type(views, name_of(term)))

    terms = views.index.terms(CASE_TYPE, after_term(page, CASE_TYPE))
    return paginate(page, terms, answer, name_of)


def cases(views: Views, page: CasesQuery, type: str) -> Work[Listing[CaseAnswer]]:
    weighed = Weighed()

    def answer(term: str) -> Work[CaseAnswer | None]:
        found = page.admits(case_of(term)[1]) and (yield from answers.about(views, term, weighed))
        if not isinstance(found, CaseAnswer) or page.closed not in (None, found.closed):
            return None
        disputed = any(getattr(it, "contested", False) for it in found.slots.values())
        return found if page.contested in (None, disputed) else None

    yield from answers.defined(views, type)
    terms = views.index.terms(case_subject(type, ""), after_term(page, CASE))
    return (yield from paginate(page, terms, answer, name_of))


def facts(views: Views, page: FactsQuery) -> Work[Listing[FactAnswer]]:
    def answer(term: str) -> Work[FactAnswer | None]:
        found = page.admits(name_of(term)) and (yield from answers.about(views, term, {}))
        return found if isinstance(found, FactAnswer) else None

    terms = views.index.terms(subject(FACT, page.prefix or ""), after_term(page, FACT))
    return paginate(page, terms, answer, name_of)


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


def paginate(
    page: Paged,
    keys: Iterable[K],
    answer: Callable[[K], Work[T | None]],
    spell: Callable[[K], object] = lambda key: key,
) -> Work[Listing[T]]:
    items: list[T] = []
    rejected, room = 0, Room()
    last: object = None
    for key in keys:
        item = yield from answer(key)
        if item is not None:
            if len(items) == page.limit or room.is_full:
                return Listing(items, cursor(last))
            items.append(item)
            room.take(size_of(item))
            last = spell(key)
        if (rejected := 0 if item is not None else rejected + 1) == MAX_REJECTED:
            return Listing(items, cursor(spell(key)))
        yield
    return Listing(items, None)


def after_term(page: Paged, family: str) -> str:
    name = page.start(str, "")
    return subject(family, name) if name else ""
