"""Records as they were written: in order of id, in order of arrival, and all at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Raw

from gerede.errors import CursorGone, Invalid, NotFound
from gerede.index.index import PAGE_RECORDS, Index, terms_of
from gerede.index.register import Held, Lens
from gerede.log.log import Log
from gerede.model.limits import Room, size_of
from gerede.questions.queries import Paged
from gerede.records.blocks import decode
from gerede.records.ids import NEVER, last_id_at
from gerede.records.kinds import Delivery, Listener
from gerede.records.subjects import LINEAGE, subject
from gerede.replies import LineageItem, Listing
from gerede.views.facts import brought_by
from gerede.views.views import Views
from gerede.work import Work, done

# A delivery that is this old and still lacks its announcement no longer holds up an inbox.
_ORPHANED_MS = 10 * 60 * 1000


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
    among: list[int] | None = None,
) -> Work[Found]:
    """The next records that are filed under all the terms, by id: an order that all nodes share.

    Rival bodies under one id stay together, so the last id is a cursor that skips nothing. With
    `among`, only those seqs are looked at.
    """
    after = after or (NEVER if descending else "")
    few = index.few(limit)
    rarest = min((index.seqs(term, 0, few) for term in terms), key=len, default=None)
    if among is None and rarest is not None and len(rarest) < few:
        among = rarest
    if among is None:
        pages = _all_by_id(index, after, descending, limit)
    else:
        pages = iter([(yield from _sort(index, lens, among, after, descending))])
    found: list[Held] = []
    room = Room()
    for page in pages:
        hidden = index.register.hidden([seq for _, seq in page], lens)
        for at, (id, seq) in enumerate(page):
            if seq in hidden or id > lens.written:
                continue
            held = index.register.at(seq)
            if not terms or set(terms_of(held.record)) >= {*terms}:
                if (len(found) >= limit or room.is_full) and id != found[-1].record.id:
                    return Found(_ordered(found, descending), True)
                found.append(held)
                room.take(len(held.line))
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
    while page := index.register.after_id(after, descending, size):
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


def resume(views: Views, cursor: str | None) -> str:
    """Where a feed begins: at a cursor, at the `start`, or else now."""
    log = views.index.log
    seq = views.index.head if cursor is None else 0 if cursor == "start" else seq_at(log, cursor)
    return cursor_at(log, seq)


def record(views: Views, id: str) -> Work[Raw]:
    bodies = views.index.register.with_id(id := id.upper())
    if not bodies or id > views.lens.written:
        raise NotFound(f"this node holds no record {id!r}")
    return done(Raw(bodies[0].line))


def arrivals(index: Index, after: int) -> tuple[list[Held], int]:
    """The next distinct records in order of arrival, and the seq that they reach."""
    lines = index.lines_after(after)
    seqs = range(after + 1, after + 1 + len(lines))
    copies = index.register.hidden(seqs, Lens().raw())
    held = [
        Held(seq, line, record)
        for seq, line in zip(seqs, lines, strict=True)
        if seq not in copies and (record := decode(line))
    ]
    return held, after + len(lines)


def inbox(views: Views, page: Paged, agent: str, now_ms: int) -> Work[Listing[LineageItem]]:
    """The facts that have reached an agent, in order of arrival.

    It stops at a delivery that has overtaken its causes on the way to a third node.
    """
    index, items, room = views.index, list[LineageItem](), Room()
    after = seq_at(index.log, page.cursor) if page.cursor else 0
    recent = last_id_at(now_ms - _ORPHANED_MS)
    while len(items) < page.limit and not room.is_full:
        found = index.select(subject(LINEAGE, agent), after, views.lens, page.limit - len(items))
        for seq, it in zip(found.seqs, found.records, strict=True):
            causes = [it.announcement, it.listener] if isinstance(it, Delivery) else []
            if room.is_full or (it.id > recent and not index.holds(causes)):
                return Listing(items, cursor_at(index.log, seq - 1))
            if item := (yield from brought_by(views, it)):
                items.append(item)
                room.take(size_of(item))
            yield
        if (after := found.through) == index.head:
            break
    return Listing(items, cursor_at(index.log, after))


def export(index: Index, last_id: str | None = None) -> Iterator[list[bytes]]:
    """Every distinct record held now, a few at a time.

    Listeners come last and newest first. A cluster that imports them thus has every delivery, and
    every later change of mind, before it has any cause to deliver something itself.
    """
    head, after, last_id = index.head, 0, NEVER if last_id is None else last_id
    listeners: list[tuple[str, int]] = []
    while after < head:
        held, after = arrivals(index, after)
        held = [it for it in held if it.seq <= head and it.record.id <= last_id]
        listeners += [(it.record.id, it.seq) for it in held if isinstance(it.record, Listener)]
        yield [it.line for it in held if not isinstance(it.record, Listener)]
    last = [seq for _, seq in sorted(listeners, reverse=True)] + index.unread()
    for start in range(0, len(last), 64):
        yield [index.lines([seq])[0] for seq in last[start : start + 64]]
