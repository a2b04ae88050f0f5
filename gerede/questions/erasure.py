"""What an erasure would take, as far as this node can tell."""

from collections import Counter
from collections.abc import Callable

from msgspec import Raw
from msgspec.structs import replace

from gerede.errors import Invalid
from gerede.index.register import Lens
from gerede.questions.queries import ErasureQuery
from gerede.records import erasure as marks
from gerede.records.blocks import encode
from gerede.records.erasure import fit_mark, key_mark, mark
from gerede.records.kinds import (
    KIND_NAMES,
    Alias,
    Announcement,
    CaseType,
    Delivery,
    Erasure,
    Listener,
    Outcome,
    Profile,
    Record,
    Resolution,
    Row,
    Statement,
    key_of,
)
from gerede.records.subjects import (
    AGENT,
    CLAIM,
    FACT,
    JOURNAL,
    LINEAGE,
    PLAYER,
    SOURCE,
    case_subject,
    subject,
)
from gerede.replies import ErasurePreview
from gerede.views.views import Views
from gerede.work import Work

# So that an erasure can be exported and imported again.
_IDS_EACH = 20_000
_SHOWN = 5
_EVERY_COPY = Lens().raw()


def preview(views: Views, query: ErasureQuery) -> Work[ErasurePreview]:
    try:
        asked = Erasure(**{name: getattr(query, name) for name in Erasure.naming})
    except ValueError as error:
        raise Invalid(str(error)) from None
    gone, kept, shown = Counter[str](), Counter[str](), list[Raw]()
    is_whole = _is_retracted(views, asked)

    def count(record: Record) -> None:
        (kept if record.is_kept and not is_whole else gone)[KIND_NAMES[type(record)]] += 1
        if len(shown) < _SHOWN:
            shown.append(Raw(encode(record)))

    yield from _visit(views, asked, count)
    return ErasurePreview(dict(sorted(gone.items())), dict(sorted(kept.items())), shown)


def aim(views: Views, asked: Erasure, lowest_id: str) -> Work[list[Erasure]]:
    """The erasure as it is stored, with marks for its names: one record, or rarely a few.

    It will get an id above `lowest_id`, and must list whatever that does not reach.
    """
    ids, found = {asked.target} if asked.target else set[str](), set(_marks(asked))

    def note(record: Record) -> None:
        if asked.target:
            found.update(key_mark(record), _fits_from(record))
        # A delivery does not name its announcer.
        is_cause = asked.agent and isinstance(record, Announcement)
        if is_cause or record.id > lowest_id or (asked.target and not isinstance(record, Delivery)):
            ids.add(record.id)

    yield from _visit(views, asked, note)
    # A retry of it is harmless, and would not be the same record once its target is gone.
    blank = replace(
        asked,
        **dict.fromkeys(Erasure.naming),
        key=None,
        marks=sorted(found),
        ids=(listed := sorted(ids))[:_IDS_EACH],
        whole=_is_retracted(views, asked),
    )
    further = range(_IDS_EACH, len(listed), _IDS_EACH)
    return [blank, *(replace(blank, marks=[], ids=listed[at : at + _IDS_EACH]) for at in further)]


def _marks(asked: Erasure) -> list[str]:
    if asked.agent:
        return [mark(marks.AGENT, asked.agent), marks.FITS]
    if asked.claim:
        return [mark(marks.CLAIM, asked.claim), fit_mark(None)]
    if asked.type and asked.case:
        return [mark(marks.CASE, asked.type, asked.case), fit_mark(asked.type)]
    return [mark(marks.FACT, asked.fact)] if asked.fact else []


def _fits_from(record: Record) -> list[str]:
    """A fit names the sources, topics and values that it has learnt from, and has their weights."""
    if isinstance(record, Statement | Row | Resolution | Alias):
        return [fit_mark(getattr(record, "type", None))]
    if isinstance(record, Outcome | Profile):
        return [marks.FITS]
    return [fit_mark(record.name)] if isinstance(record, CaseType) else []


def _is_retracted(views: Views, asked: Erasure) -> bool:
    """Such a record has no effect to keep."""
    register = views.index.register
    seqs = [it.seq for it in register.with_id(asked.target)[:1]] if asked.target else []
    return register.hidden(seqs, Lens()) != register.hidden(seqs, Lens().history())


def _visit(views: Views, asked: Erasure, visit: Callable[[Record], object]) -> Work[None]:
    """Shows each record that is held and would be erased, retracted ones and retries too."""
    index, causes = views.index, set[str]()
    facts: set[str] = set()

    def take(records: list[Record]) -> None:
        for record in records:
            visit(record)
            if isinstance(record, Announcement | Listener) and not asked.fact:
                causes.add(record.id)
                is_told = isinstance(record, Announcement)
                facts.add(record.subjects()[0 if is_told else 1])

    if asked.target:
        held = index.register.with_id(asked.target)
        keys = {key_of(it.record) for it in held if it.record.key}
        held += [it for key in sorted(keys) for it in index.register.with_key(key)]
        take(list({it.line: it.record for it in held}.values()))
    elif agent := asked.agent:
        yield from index.scan(subject(SOURCE, agent), _EVERY_COPY, take)
        for family in (AGENT, JOURNAL, LINEAGE, PLAYER):
            yield from index.scan(
                subject(family, agent),
                _EVERY_COPY,
                lambda records: take([it for it in records if it.source != agent]),
            )
    elif asked.type and asked.case:
        yield from index.scan(case_subject(asked.type, asked.case), _EVERY_COPY, take)
    else:
        term = subject(CLAIM, asked.claim) if asked.claim else subject(FACT, asked.fact or "")
        yield from index.scan(term, _EVERY_COPY, take)

    def take_deliveries(records: list[Record]) -> None:
        for it in records:
            is_caused = isinstance(it, Delivery) and not causes.isdisjoint(
                (it.announcement, it.listener)
            )
            if is_caused and it.source != asked.agent:
                visit(it)

    for term in sorted(facts):
        yield from index.scan(term, _EVERY_COPY, take_deliveries)
