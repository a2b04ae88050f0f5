"""Answers by the page. A cursor is the sort key of the last item, so it is good on every node."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from gerede.errors import Invalid
from gerede.model.cases import CaseAnswer, CaseTypeAnswer, RowAnswer
from gerede.model.claims import ClaimAnswer
from gerede.model.coherence import assess
from gerede.model.knowledge import FactAnswer, LineageItem
from gerede.model.repetition import repeats
from gerede.model.slots import FusedAnswer
from gerede.model.trust import CoherenceStep, Derivation, TrustAnswer
from gerede.records.kinds import Entry, Opinion, Record, Resolution, Row
from gerede.records.subjects import (
    CASE,
    CASE_TYPE,
    CLAIM,
    FACT,
    JOURNAL,
    SOURCE,
    case_subject,
    name_of,
    subject,
)
from gerede.store import answers
from gerede.store.history import by_id
from gerede.store.index import KIND_TERMS
from gerede.store.periods import FIRST, LAST
from gerede.store.search import Hit, Search
from gerede.store.views import Views
from gerede.store.work import Work

T = TypeVar("T")
K = TypeVar("K")

# A filter that rejects this many in a row ends its page early, with a cursor to go on from.
MAX_REJECTED = 20_000
# How many claims are ranked by their conflict.
MAX_RANKED = 1000
_HURRIED_STEPS = 2000


class Listing(Struct, Generic[T]):
    items: list[T]
    next: str | None


class Window(Struct):
    """Which page of a list is wanted."""

    limit: int = 100
    cursor: str | None = None

    def after(self, type: Any, start: K) -> K:
        if self.cursor is None:
            return start
        try:
            key: K = msgspec.json.decode(urlsafe_b64decode(self.cursor + "=="), type=type)
        except (ValueError, RecursionError):
            raise Invalid("`cursor` is not one that this list gave out") from None
        return key


class ClaimFilter(NamedTuple):
    prefix: str = ""
    source: str | None = None
    min_conflict: float = 0.0
    resolved: bool | None = None

    def terms(self, views: Views, after: str) -> Work[Iterable[str]]:
        """In order, the subjects of all the claims that may pass."""
        start = subject(CLAIM, self.prefix)
        kind: type[Record]
        if self.source is not None:
            term, kind = subject(SOURCE, self.source), Opinion
        elif self.resolved:
            term, kind = KIND_TERMS[Resolution], Resolution
        else:
            return views.index.terms(start, after)
        spoken: set[str] = set()

        def collect(records: list[Record]) -> None:
            spoken.update(it.subjects()[0] for it in records if isinstance(it, kind))

        yield from views.index.scan(term, views.lens, collect)
        return sorted(term for term in spoken if term.startswith(start) and term > after)

    def answer(self, views: Views, term: str) -> Work[ClaimAnswer | None]:
        found = yield from answers.about(views, term)
        if not isinstance(found, ClaimAnswer) or found.conflict < self.min_conflict:
            return None
        return found if self.resolved in (None, found.truth is not None) else None


def trust(views: Views, window: Window, alarm: str | None) -> Work[Listing[TrustAnswer]]:
    weights = yield from views.trust.weights((yield from views.agents()))
    ranking = sorted((-weight, agent) for agent, weight in weights.items())
    start = bisect_right(ranking, window.after(tuple[float, str], (-2.0, "")))

    def answer(key: tuple[float, str]) -> Work[TrustAnswer | None]:
        found = yield from views.trust.answer(key[1])
        return found if alarm is None or alarm in found.alarms else None

    return (yield from _page(window, ranking[start:], answer))


def derivations(views: Views, agent: str, window: Window) -> Work[Listing[Derivation]]:
    before = max(FIRST, min(LAST, window.after(int, LAST)))
    items: list[Derivation] = []
    while item := (yield from views.trust.derivation(agent, before)):
        if len(items) == window.limit:
            return Listing(items, _cursor(before))
        items.append(item)
        before = item.period
        yield
    return Listing(items, None)


def coherence(views: Views, agent: str, window: Window) -> Work[Listing[CoherenceStep]]:
    policy = yield from views.files.policy()
    dossier = yield from views.files.dossier(agent)
    total = (yield from views.files.journal(agent)).records
    after, count = window.after(tuple[str, int], ("", total))
    entries: list[Entry] = []
    more, wanted = True, window.limit + policy.window
    while more and len(entries) < wanted:
        terms = [subject(JOURNAL, agent)]
        held, more = yield from by_id(views.index, views.lens, terms, after, wanted, True)
        entries += [record for _, _, record in held if isinstance(record, Entry)]
        after = entries[-1].id if entries else after
    steps = []
    for age, entry in enumerate(entries[: window.limit]):
        recent = entries[age : age + policy.window][::-1]
        state, alarms = assess(recent, count - age, dossier.directives, dossier.complexity, policy)
        repeated = repeats(recent)[-1]
        steps.append(CoherenceStep(entry.id, entry.text, entry.action, repeated, alarms, state))
        yield
    if len(entries) <= window.limit:
        return Listing(steps, None)
    return Listing(steps, _cursor((steps[-1].id, count - len(steps))))


def claims(views: Views, window: Window, wanted: ClaimFilter) -> Work[Listing[ClaimAnswer]]:
    terms = yield from wanted.terms(views, _after_term(window, CLAIM))
    return (yield from _page(window, terms, partial(wanted.answer, views), name_of))


def conflicts(
    views: Views, window: Window, wanted: ClaimFilter, hurried: bool = False
) -> Work[Listing[ClaimAnswer]]:
    """Of the claims whose sources are most evenly split, the most conflicted first.

    A hurried list may overlook claims that have only just become so.
    """
    yield from islice(views.disputes.catch_up(), _HURRIED_STEPS if hurried else None)
    terms = views.disputes.ranked(subject(CLAIM, wanted.prefix))
    if wanted.source is not None or wanted.resolved:
        terms = filter(set((yield from wanted.terms(views, ""))).__contains__, terms)
    ranking: dict[tuple[float, str], ClaimAnswer] = {}
    for term in terms:
        if (found := (yield from wanted.answer(views, term))) and found.conflict:
            ranking[-found.conflict, found.claim] = found
            if len(ranking) == MAX_RANKED:
                break
        yield
    after = window.after(tuple[float, str], (-2.0, ""))
    keys = sorted(key for key in ranking if key > after)
    shown = keys[: window.limit]
    return Listing([ranking[key] for key in shown], _cursor(shown[-1]) if shown != keys else None)


def case_types(views: Views, window: Window) -> Work[Listing[CaseTypeAnswer]]:
    def answer(term: str) -> Work[CaseTypeAnswer | None]:
        if not (yield from views.files.any(term)).records:
            return None
        return (yield from answers.case_type(views, name_of(term)))

    terms = views.index.terms(CASE_TYPE, _after_term(window, CASE_TYPE))
    return _page(window, terms, answer, name_of)


def cases(
    views: Views,
    type: str,
    window: Window,
    closed: bool | None = None,
    contested: bool | None = None,
) -> Work[Listing[CaseAnswer]]:
    def answer(term: str) -> Work[CaseAnswer | None]:
        found = yield from answers.about(views, term)
        if not isinstance(found, CaseAnswer) or closed not in (None, found.closed):
            return None
        disputed = any(isinstance(it, FusedAnswer) and it.contested for it in found.slots.values())
        return found if contested in (None, disputed) else None

    yield from answers.case_type(views, type)
    terms = views.index.terms(case_subject(type, ""), _after_term(window, CASE))
    return (yield from _page(window, terms, answer, name_of))


def facts(views: Views, window: Window, prefix: str = "") -> Work[Listing[FactAnswer]]:
    def answer(term: str) -> Work[FactAnswer | None]:
        found = yield from answers.about(views, term)
        return found if isinstance(found, FactAnswer) else None

    terms = views.index.terms(subject(FACT, prefix), _after_term(window, FACT))
    return _page(window, terms, answer, name_of)


def rows(
    views: Views, type: str, case: str, window: Window, descending: bool = False
) -> Work[Listing[RowAnswer]]:
    yield from answers.case_type(views, type)
    cut = (yield from views.files.case(type, case)).cut
    lens = views.lens.history()
    terms, after = [case_subject(type, case), KIND_TERMS[Row]], window.after(str, "")
    held, more = yield from by_id(views.index, lens, terms, after, window.limit, descending)
    retracted = views.index.standing.hidden([it.seq for it in held], views.lens)
    items = [
        RowAnswer.of(row, row.id > cut, seq in retracted)
        for seq, _, row in held
        if isinstance(row, Row)
    ]
    return Listing(items, _cursor(items[-1].id) if more else None)


def lineage(views: Views, agent: str, window: Window) -> Work[Listing[LineageItem]]:
    after = window.after(str, "")
    names = sorted(it for it in (yield from views.files.lineage(agent)).facts if it > after)
    return (yield from _page(window, names, lambda fact: answers.lineage_item(views, agent, fact)))


def records(
    views: Views, window: Window, terms: list[str], descending: bool = False, live: bool = False
) -> Work[Listing[Raw]]:
    lens, after = views.lens if live else views.lens.raw(), window.after(str, "")
    held, more = yield from by_id(views.index, lens, terms, after, window.limit, descending)
    return Listing([Raw(it.line) for it in held], _cursor(held[-1].record.id) if more else None)


def search(views: Views, words: Search, query: str, window: Window) -> Work[Listing[Hit]]:
    after = window.after(str, "")
    subjects = yield from words.subjects(query, views.lens, after, window.limit + 1)
    shown = subjects[: window.limit]
    return Listing(list(map(Hit.of, shown)), _cursor(shown[-1]) if shown != subjects else None)


def _page(
    window: Window,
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
            if len(items) == window.limit:
                return Listing(items, _cursor(last))
            items.append(item)
        last = spell(key)
        if (rejected := 0 if item is not None else rejected + 1) == MAX_REJECTED:
            return Listing(items, _cursor(last))
        yield
    return Listing(items, None)


def _after_term(window: Window, family: str) -> str:
    name = window.after(str, "")
    return subject(family, name) if name else ""


def _cursor(key: object) -> str:
    return urlsafe_b64encode(msgspec.json.encode(key)).decode().rstrip("=")
