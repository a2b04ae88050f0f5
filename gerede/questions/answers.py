"""The answer to each question about one claim, case or fact.

An answer needs a fold and things that the fold names, such as its sources' weights. Fetching
those may pause, and the fold may name more by the time it is over. So each answer goes round
until nothing is missing, and is then made without a pause.
"""

from bisect import insort
from collections.abc import Callable, Iterable
from hashlib import sha256

import msgspec

from gerede.errors import NotFound
from gerede.model.cases import CaseFile, Context, Definition
from gerede.model.claims import Claim
from gerede.model.learned import TRUE, shares
from gerede.model.limits import MAX_LISTED, Room, shortened
from gerede.questions.queries import FactQuery
from gerede.records.blocks import encode
from gerede.records.kinds import CaseType, Record, Row, Statement
from gerede.records.subjects import (
    CASE,
    CLAIM,
    FACT,
    LESSON,
    case_of,
    case_subject,
    lesson_subject,
    name_of,
    subject,
)
from gerede.replies import (
    AnswersDigest,
    CaseAnswer,
    CaseTypeAnswer,
    ClaimAnswer,
    FactAnswer,
    KnowsAnswer,
    LineageItem,
    SlotType,
)
from gerede.views.facts import circulation
from gerede.views.views import Views
from gerede.work import Work

# The weights that one request has used so far. A list that asked for them anew for each item would
# have to judge a busy agent's journal again each time.
Weighed = dict[str, float]


def claim(
    views: Views, name: str, explain: bool = False, weighed: Weighed | None = None
) -> Work[ClaimAnswer]:
    ids = (yield from _account_ids(views, name)) if explain else {}
    model = yield from views.lessons.model(LESSON)
    fit, weights = model.fit if model else None, {} if weighed is None else weighed
    while True:
        fold = yield from views.folds.of(Claim, name)
        if not (missing := [it for it in fold.accounts if it not in weights]):
            break
        weights |= yield from views.trust.weights(missing)
    answer = fold.answer(name, weights, fit)
    if explain:
        accounts, room = [], Room()
        parts = shares(fit, fold.words(weights), TRUE, answer.topic, answer.trusted.base_rate)
        for source in sorted(fold.accounts)[:MAX_LISTED]:
            own, share = ids.get(source, []), parts.get(source, 0.0)
            accounts.append(fold.explain(source, weights[source], share, room.listed(own, len)))
            accounts[-1].truncated = len(accounts[-1].ids) < len(own)
        # Unlike a list, a tuple is sent even if it is empty.
        answer.accounts, answer.truncated = tuple(accounts), shortened(fold.accounts)
    return answer


def defined(views: Views, name: str) -> Work[CaseType]:
    definition = (yield from views.folds.of(Definition, name)).latest
    if definition is None:
        raise NotFound(f"there is no case type {name!r}")
    return definition


def case_type(views: Views, name: str) -> Work[CaseTypeAnswer]:
    definition = yield from defined(views, name)
    slots = msgspec.json.decode(encode(definition.slots), type=dict[str, SlotType])
    return CaseTypeAnswer(name, slots, definition.source, definition.id)


def case(
    views: Views, type: str, name: str, explain: bool = False, weighed: Weighed | None = None
) -> Work[CaseAnswer]:
    yield from defined(views, type)
    definition = yield from views.folds.of(Definition, type)
    weights = {} if weighed is None else weighed
    context = Context(definition, weights, set(), {}, {}, explain, views.value_of)
    checked: set[str] = set()
    while True:
        fold = yield from views.folds.of(CaseFile, type, name)
        unweighed, unchecked = (
            fold.weighed_sources().difference(weights),
            fold.sources() - checked,
        )
        estimates = {it for it, slot in fold.slots.items() if slot.mode == "estimate"}
        unread = {
            name: slot
            for name, slot in fold.slots.items()
            if slot.mode == "fused" and name not in context.models
        }
        if not (unweighed or unchecked or unread) and estimates <= context.calibrations.keys():
            break
        for slot, form in unread.items():
            context.models[slot] = yield from views.lessons.model(lesson_subject(type, slot), form)
        weights.update((yield from views.trust.weights(unweighed)))
        for slot in sorted(estimates):
            context.calibrations[slot] = yield from views.trust.ratings.calibration(type, slot)
        for source in sorted(unchecked):
            checked.add(source)
            if (yield from views.trust.is_muted(source)):
                context.muted.add(source)
            if len(checked) % 64 == 0:
                yield
    answer = fold.answer(type, name, context)
    if (cut := fold.cut) < fold.last_row_id:
        late: list[str] = []
        yield from _gather_ids(
            views,
            case_subject(type, name),
            lambda record: late if isinstance(record, Row) and record.id > cut else None,
        )
        answer.late, answer.truncated = late[:MAX_LISTED], shortened(late)
    return answer


def knows(views: Views, agent: str, fact: str, announcer: str | None = None) -> Work[KnowsAnswer]:
    heard = yield from circulation(views, fact, True)
    return heard.fact.knows(agent, fact, announcer, heard.rosters, heard.weights)


def fact(views: Views, name: str, query: FactQuery | None = None) -> Work[FactAnswer]:
    query = query or FactQuery()
    fold, rosters, weights = yield from circulation(views, name, True)
    answer = fold.answer(name, query.announcer, query.group, rosters, weights, views.value_of)
    if query.explain:
        answer.accounts = tuple(
            fold.knows(it, name, query.announcer, rosters, weights) for it in answer.known_by
        )
    return answer


def lineage_item(views: Views, agent: str, fact: str) -> Work[LineageItem | None]:
    heard = yield from circulation(views, fact, False)
    return heard.fact.lineage_item(agent, fact, heard.rosters, views.value_of)


def digest(views: Views, rebuild: bool = False) -> Work[AnswersDigest]:
    """A hash of every claim, case, fact and trust answer."""
    hasher, weighed = sha256(), Weighed()
    if rebuild:
        views = yield from views.rebuilt()
    for family in (CLAIM, CASE, FACT):
        for term in views.index.terms(family):
            if (answer := (yield from about(views, term, weighed))) is not None:
                hasher.update(encode(answer))
            yield
    for agent in (yield from views.agents()):
        hasher.update(encode((yield from views.trust.answer(agent))))
        yield
    return AnswersDigest(hasher.hexdigest())


def about(
    views: Views, term: str, weighed: Weighed
) -> Work[ClaimAnswer | CaseAnswer | FactAnswer | None]:
    """The answer for a claim, case or fact, unless it is as if nobody had mentioned it."""
    if not (yield from views.folds.at(term)).records:
        return None
    if term[0] == CLAIM:
        return (yield from claim(views, name_of(term), weighed=weighed))
    if term[0] == FACT:
        answer = yield from fact(views, name_of(term))
        return answer if answer.known_by else None
    type, name = case_of(term)
    if (yield from views.folds.of(Definition, type)).latest is None:
        return None
    return (yield from case(views, type, name, weighed=weighed))


def _account_ids(views: Views, name: str) -> Work[dict[str, list[str]]]:
    accounts = (yield from views.folds.of(Claim, name)).accounts
    ids: dict[str, list[str]] = {}

    def place(record: Record) -> list[str] | None:
        account = accounts.get(record.source)
        if isinstance(record, Statement) and account and record.id >= account.stated_id:
            return ids.setdefault(record.source, [])
        return None

    yield from _gather_ids(views, subject(CLAIM, name), place)
    return ids


def _gather_ids(views: Views, term: str, place: Callable[[Record], list[str] | None]) -> Work[None]:
    """Sorts each record's id into the list chosen for it, which keeps one more than is shown."""

    def visit(records: Iterable[Record]) -> None:
        for record in records:
            ids = place(record)
            if ids is not None and (len(ids) <= MAX_LISTED or record.id < ids[-1]):
                insort(ids, record.id)
                del ids[MAX_LISTED + 1 :]

    return views.index.scan(term, views.lens, visit)
