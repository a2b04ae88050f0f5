"""Records as they were written: in order of id, in order of arrival, and all at once."""

from collections.abc import Iterator, Sequence
from math import isqrt
from typing import NamedTuple

from gerede.errors import CursorGone, Invalid
from gerede.model.knowledge import LineageItem
from gerede.records.blocks import decode
from gerede.records.ids import NEVER
from gerede.records.kinds import Absorption, Announcement, Delivery, Listener, Record
from gerede.records.subjects import LINEAGE, subject
from gerede.store.answers import hearsay
from gerede.store.index import PAGE_BYTES, PAGE_RECORDS, Index, terms_of
from gerede.store.log import Log
from gerede.store.standing import Held, Lens
from gerede.store.views import Views
from gerede.store.work import Work

# A list of records ends early at this size, whatever its limit.
_LIST_BYTES = 8 << 20


class Found(NamedTuple):
    held: list[Held]
    more: bool


def by_id(
    index: Index,
    lens: Lens,
    terms: Sequence[str],
    after: str | None,
    limit: int,
    descending: bool = False,
) -> Work[Found]:
    """The next records that are filed under all the terms, by id: an order that all nodes share.

    Rival bodies under one id stay together, so the last id is a cursor that skips nothing.
    """
    after = after or (NEVER if descending else "")
    # Sorting a term's records costs their number, and picking them out of all costs their rarity.
    few = isqrt(limit * index.head) + limit
    rarest = min((index.seqs(term, 0, few) for term in terms), key=len, default=None)
    if rarest is None or len(rarest) == few:
        pages = _all_by_id(index, after, descending, limit)
    else:
        pages = iter([(yield from _sort(index, lens, rarest, after, descending))])
    found: list[Held] = []
    size = 0
    for page in pages:
        hidden = index.standing.hidden([seq for _, seq in page], lens)
        for at, (id, seq) in enumerate(page):
            if seq in hidden or id > lens.written:
                continue
            held = index.standing.at(seq)
            if not terms or set(terms_of(held.record, held.record.subjects()).split()) >= {*terms}:
                if (len(found) >= limit or size > _LIST_BYTES) and id != found[-1].record.id:
                    return Found(_ordered(found, descending), True)
                found.append(held)
                size += len(held.line)
            if at % 256 == 255:
                yield
        yield
    return Found(_ordered(found, descending), False)


def _ordered(found: list[Held], descending: bool) -> list[Held]:
    return sorted(found, key=lambda held: (held.record.id, held.line), reverse=descending)


def _all_by_id(
    index: Index, after: str, descending: bool, first: int
) -> Iterator[list[tuple[str, int]]]:
    size = first + 1
    while page := index.standing.after_id(after, descending, size):
        yield page
        after, size = page[-1][0], PAGE_RECORDS


def _sort(
    index: Index, lens: Lens, seqs: list[int], after: str, descending: bool
) -> Work[list[tuple[str, int]]]:
    pairs: list[tuple[str, int]] = []
    while seqs:
        page = index.read(seqs[:PAGE_RECORDS], lens)
        pairs += zip((record.id for record in page.records), page.seqs, strict=True)
        seqs = seqs[seqs.index(page.through) + 1 :]
        yield
    beyond = (pair for pair in pairs if (pair[0] < after if descending else pair[0] > after))
    return sorted(beyond, reverse=descending)


def cursor_at(log: Log, seq: int) -> str:
    """A place in this node's order of arrival."""
    return f"{seq}-{(log.chain_at(seq) or b'').hex()}"


def seq_at(log: Log, cursor: str) -> int:
    seq, _, chain = cursor.partition("-")
    if not (seq.isascii() and seq.isdigit() and len(seq) < 19 and len(chain) == 16):
        raise Invalid("`cursor` is not one that this feed gave out")
    if cursor != cursor_at(log, int(seq)):
        raise CursorGone(
            "this cursor is from another node, or from before this one was restored;"
            " start again without it"
        )
    return int(seq)


def arrivals(index: Index, after: int) -> tuple[list[Held], int]:
    """The next distinct records in order of arrival, and the seq that they reach."""
    lines = index.log.lines(after, min(PAGE_RECORDS, index.head - after), PAGE_BYTES)
    seqs = range(after + 1, after + 1 + len(lines))
    copies = index.standing.hidden(seqs, Lens().raw())
    held = [
        Held(seq, line, record)
        for seq, line in zip(seqs, lines, strict=True)
        if seq not in copies and (record := decode(line))
    ]
    return held, after + len(lines)


def inbox(
    views: Views, agent: str, after: int, limit: int, recent: str = ""
) -> Work[tuple[list[LineageItem], int]]:
    """The facts that reached an agent after a seq, and the seq to go on from.

    It stops at a delivery whose causes have yet to arrive, unless its id is below `recent`.
    """
    items: list[LineageItem] = []
    while len(items) < limit and after < views.index.head:
        page = views.index.select(subject(LINEAGE, agent), after, views.lens, limit - len(items))
        for seq, record in zip(page.seqs, page.records, strict=True):
            if record.id > recent and _awaits_its_causes(views.index, record):
                return items, seq - 1
            if isinstance(record, Announcement | Absorption | Delivery):
                fact, rosters, _ = yield from hearsay(views, record.fact, False)
                items += filter(None, [fact.brought_by(record, rosters, views.body_of)])
            yield
        after = page.through
    return items, after


def _awaits_its_causes(index: Index, record: Record) -> bool:
    """A delivery can overtake its announcement on the way to a third node."""
    if not isinstance(record, Delivery):
        return False
    return len(index.standing.known("id", [record.announcement, record.listener])) < 2


def export(index: Index, lens: Lens) -> Iterator[list[bytes]]:
    """Every distinct record held now, a few at a time.

    Listeners come last and newest first. A cluster that imports them thus has every delivery, and
    every later change of mind, before it has any cause to deliver something itself.
    """
    head, after = index.head, 0
    listeners: list[tuple[str, int]] = []
    while after < head:
        held, after = arrivals(index, after)
        held = [it for it in held if it.seq <= head and it.record.id <= lens.written]
        listeners += [(it.record.id, it.seq) for it in held if isinstance(it.record, Listener)]
        yield [it.line for it in held if not isinstance(it.record, Listener)]
    last = [seq for _, seq in sorted(listeners, reverse=True)] + index.unread()
    for start in range(0, len(last), 64):
        yield [index.log.line(seq) for seq in last[start : start + 64]]
