"""The index of the log, and the one selector that every view reads through.

Records are filed under their subjects, source and kind in a contentless FTS5 table. That is
SQLite's log-structured index: an insert costs the same at ten million records as at ten. New
records' terms wait in an in-memory *tail* and are filed in batches. All of this can be thrown away
and made again from the log.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from math import isqrt
from operator import add, itemgetter
from typing import NamedTuple

import apsw
import msgspec
from msgspec import Struct

from gerede.index.register import LATEST, Flip, Lens, Register
from gerede.index.sums import Sums
from gerede.index.versions import ANYTHING, Versions, revised
from gerede.log.log import Log
from gerede.records.blocks import GONE, decode, decode_known, spell_digest, weigh
from gerede.records.kinds import KIND_NAMES, Record
from gerede.records.subjects import KIND, RATED, SOURCE, end_of, subject
from gerede.records.values import is_veiled
from gerede.sqlite import Notes, column, rows, texts
from gerede.work import Work

# One step of long work: a few milliseconds, unless its values are deeply nested.
PAGE_RECORDS = 1024
PAGE_BYTES = 512 << 10

KIND_TERMS = {kind: subject(KIND, name) for kind, name in KIND_NAMES.items()}

_SCHEMA = """
CREATE VIRTUAL TABLE IF NOT EXISTS filing
    USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS filed_term USING fts5vocab(filing, instance);
CREATE TABLE IF NOT EXISTS unread(weight TEXT PRIMARY KEY, seq INTEGER) WITHOUT ROWID;
"""
_decode_seqs = msgspec.json.Decoder(list[int]).decode


class Totals(Struct):
    """The index's account of the log up to `head`. Counts and digest are of distinct records."""

    head: int = 0
    chain: bytes = b""
    records: int = 0
    unread: int = 0
    weight: int = 0
    longest_line: int = 0


class Page(NamedTuple):
    seqs: list[int]
    records: list[Record]
    # Everything up to this seq has been looked at.
    through: int
    size: int


@dataclass(slots=True)
class Change:
    """What some new lines have done to the index."""

    # The new records that are live, with their subjects.
    records: list[Record]
    subjects: list[tuple[str, ...]]
    # The new ones that are not. One that its source has withdrawn may still be scored.
    void: list[Record]
    # The earlier records whose standing changed.
    flips: list[Flip]
    # All that the live ones are filed under.
    terms: set[str]
    # The same for all three.
    touched: set[str]
    size: int
    lowest_id: str
    # The head before it.
    after: int

    def among(self, families: str) -> list[str]:
        """The touched terms that begin with one of these letters."""
        if set(families).isdisjoint(map(itemgetter(0), self.touched)):
            return []
        return [term for term in self.touched if term[0] in families]


def terms_of(record: Record) -> list[str]:
    """All that a record is filed under."""
    return [*record.subjects(), *_other_terms(type(record), record.source).split()]


@lru_cache(4096)
def _other_terms(kind: type[Record], source: str) -> str:
    by = "" if kind.is_by_node or is_veiled(source) else subject(SOURCE, source)
    return f" {KIND_TERMS[kind]} {by} {RATED * kind.is_rated}"


class Index:
    def __init__(self, db: apsw.Connection, log: Log) -> None:
        self.log = log
        self._db = db
        db.execute(_SCHEMA)
        self._notes = Notes(db).create()
        self.versions = Versions()
        self.sums = Sums(db)
        self.register = Register(db, self.lines)
        self.totals: Totals = self._notes.get("totals", Totals) or Totals()
        self._filed = self.totals.head
        self.tail_bytes = 0
        # The terms of each seq after `_filed`. Its map by term is made only when a read needs it.
        self._tail: list[str] = []
        self._tail_map: dict[str, list[int]] = {}
        self._mapped = 0
        self._looked_up: tuple[object, str] = None, ""

    @property
    def head(self) -> int:
        return self.totals.head

    @property
    def digest(self) -> str:
        return spell_digest(self.totals.weight)

    def next_lines(self) -> list[bytes]:
        """The next page of lines that the log has and the index lacks."""
        blocks = self.log.blocks_after(self.head, PAGE_BYTES)
        return [line for block, _ in blocks for line in block.lines()]

    def take(self, lines: list[bytes], known: Sequence[Record | None] = ()) -> Change:
        """Takes in the log's next lines. `known` saves decoding the first of them again."""
        first = self.head + 1
        decoded = [*known, *map(decode, lines[len(known) :])]
        records = [record for record in decoded if record is not None]
        seqs: Sequence[int] = range(first, first + len(lines))
        subjects = [record.subjects() for record in records]
        others = [_other_terms(type(record), record.source) for record in records]
        terms = list(map(add, map(" ".join, subjects), others))
        self.sums.add(lines)
        self._count(lines, 1)
        if len(records) < len(lines):
            seqs = self._set_aside_unread(first, lines, decoded)
            by_seq = dict(zip(seqs, terms, strict=True))
            terms = [by_seq.get(seq, "") for seq in range(first, first + len(lines))]
        self._tail += terms
        sizes = list(map(len, lines))
        self.tail_bytes += sum(sizes)
        self.totals.head += len(lines)
        self.totals.longest_line = max(self.totals.longest_line, max(sizes))
        assert self.head == self.sums.head <= self.log.head

        lowest_id = min([record.id for record in records], default=LATEST)
        touched = set(" ".join(set(others)).split()).union(*subjects)
        change = Change(
            records, subjects, [], [], touched, touched, sum(sizes), lowest_id, first - 1
        )
        if records and (flips := self.register.enter(seqs, records)):
            self._apply_flips(change, flips, seqs)
            self.versions.touch(
                {revised(it) for each in change.flips for it in each.record.subjects()}
            )
        self.versions.touch(change.touched)
        self.versions.touch({ANYTHING})
        return change

    def _count(self, lines: list[bytes], sign: int) -> None:
        self.totals.records += sign * len(lines)
        self.totals.weight += sign * weigh(lines)

    def _set_aside_unread(
        self, first: int, lines: list[bytes], decoded: list[Record | None]
    ) -> list[int]:
        read = []
        for seq, (line, record) in enumerate(zip(lines, decoded, strict=True), first):
            if record is not None:
                read.append(seq)
                continue
            if line == GONE:
                self._count([line], -1)
                continue
            row = spell_digest(weigh([line])), seq
            self._db.execute("INSERT OR IGNORE INTO unread VALUES (?, ?)", row)
            if self._db.changes():
                self.totals.unread += 1
            else:
                self._count([line], -1)
        return read

    def _apply_flips(self, change: Change, flips: list[Flip], seqs: Sequence[int]) -> None:
        void = {flip.seq for flip in flips if flip.seq >= seqs[0]}
        copies = self.register.hidden(sorted(void), Lens().raw())
        self._count(self.lines(sorted(copies)), -1)
        live = [at for at, seq in enumerate(seqs) if seq not in void]
        change.void = [flip.record for flip in flips if flip.seq in void]
        change.records = [change.records[at] for at in live]
        change.subjects = [change.subjects[at] for at in live]
        change.flips = [flip for flip in flips if flip.seq not in void]
        change.terms = set[str]().union(*map(terms_of, change.records))
        for flip in change.flips:
            change.touched.update(terms_of(flip.record))
            change.lowest_id = min(change.lowest_id, flip.record.id)

    def file(self) -> None:
        """Moves the tail into the database, whose content then stands by itself."""
        if not self._tail:
            return
        sql = "INSERT INTO filing(rowid, terms) SELECT rowid + ?, value FROM carray(?)"
        self._db.execute(sql, (self._filed, texts(self._tail)))
        self.sums.file()
        self.totals.chain = self.log.chain_at(self.head) or b""
        self._notes.put("totals", self.totals)
        self._filed, self.tail_bytes, self._mapped = self.head, 0, 0
        self._tail, self._tail_map = [], {}

    def select(
        self, term: str, after: int, lens: Lens, limit: int = PAGE_RECORDS, also: str = ""
    ) -> Page:
        """The next records under a term, in order of arrival, as they are seen through `lens`."""
        seqs = self.seqs(term, after, limit, also)
        page = self.read(seqs, lens)
        if len(seqs) < limit and (not seqs or page.through == seqs[-1]):
            return Page(page.seqs, page.records, self.head, page.size)
        return page

    def scan(
        self, term: str, lens: Lens, visit: Callable[[list[Record]], object], also: str = ""
    ) -> Work[None]:
        """Shows `visit` all the records under a term, a page at a time, up to the very last."""
        after = 0
        while True:
            page = self.select(term, after, lens, also=also)
            visit(page.records)
            if (after := page.through) == self.head:
                return
            yield

    def seqs(self, term: str, after: int, limit: int, also: str = "") -> list[int]:
        """The next seqs under a term, void ones included. With `also`, those under both."""
        self.versions.note(term)
        seqs = self._filed_seqs(f"{term} {also}", after, limit) if after < self._filed else []
        if self._mapped < len(self._tail):
            self._map_tail()
        if recent := self._tail_map.get(term):
            few, many = sorted((recent, self._tail_map.get(also or term, [])), key=len)
            found: Iterable[int] = islice(few, bisect_right(few, after), None)
            if also:
                found = (it for it in found if many[bisect_right(many, it) - 1] == it)
            seqs += islice(found, limit - len(seqs))
        return seqs

    def read(self, seqs: list[int], lens: Lens) -> Page:
        """The records at ascending seqs, or at as many of the first as fit a page."""
        seqs = seqs[: self._fitting(seqs)]
        through = seqs[-1] if seqs else 0
        if hidden := self.register.hidden(seqs, lens):
            seqs = [seq for seq in seqs if seq not in hidden]
        lines = b"\n".join(self.lines(seqs))
        records = decode_known(lines)
        if lens.written != LATEST:
            seen = [at for at, record in enumerate(records) if record.id <= lens.written]
            seqs, records = [seqs[at] for at in seen], [records[at] for at in seen]
        return Page(seqs, records, through, len(lines))

    def lines(self, seqs: Sequence[int]) -> list[bytes]:
        """The lines at ascending seqs, checked."""
        if not seqs:
            return []
        lines = self.log.lines(seqs)
        self.sums.check(seqs, lines)
        return lines

    def lines_after(self, after: int, limit: int = PAGE_RECORDS) -> list[bytes]:
        """The next page of lines, readable or not."""
        self.versions.note(ANYTHING)
        seqs = range(after + 1, min(self.head, after + limit) + 1)
        return self.lines(seqs[: self._fitting(seqs)])

    def few(self, limit: int) -> int:
        """Up to how many records a term is better read whole than picked out of all, for a page.

        The one costs their number, and the other their rarity.
        """
        return isqrt(limit * self.totals.records) + limit

    def may_have_void(self, term: str) -> bool:
        """False if all the records under a term are live. It looks at no more than a page."""
        if not self.register.any_void:
            return False
        seqs = self.seqs(term, 0, PAGE_RECORDS)
        return len(seqs) == PAGE_RECORDS or bool(self.register.hidden(seqs, Lens()))

    def holds(self, ids: Sequence[str]) -> bool:
        if len(self.register.known("id", ids)) == len(set(ids)):
            return True
        self.versions.note(ANYTHING)
        return False

    def _filed_seqs(self, match: str, after: int, limit: int) -> list[int]:
        """A look-up visits every segment, and a reader often repeats the one before."""
        if self._looked_up[0] != (asked := (match, after, limit, self._filed)):
            sql = """SELECT json_group_array(rowid) FROM
                     (SELECT rowid FROM filing WHERE filing MATCH ? AND rowid > ? LIMIT ?)"""
            self._looked_up = asked, self._db.execute(sql, (match, after, limit)).get
        return _decode_seqs(self._looked_up[1])

    def _fitting(self, seqs: Sequence[int]) -> int:
        count = len(seqs)
        if count * self.totals.longest_line > PAGE_BYTES:
            while count > 1 and self.log.size(seqs[:count]) > PAGE_BYTES:
                count //= 2
        return count

    def terms(self, prefix: str, after: str = "") -> Iterator[str]:
        """The terms that start with `prefix`, in order. The index may change between any two."""
        self.file()
        sql = """SELECT DISTINCT term FROM
                 (SELECT term FROM filed_term WHERE term >= ? AND term <= ? LIMIT ?)"""
        start = _next_after(prefix, after)
        while terms := sorted(column(self._db, sql, start, end_of(prefix), PAGE_RECORDS)):
            yield from terms
            start = _next_after(prefix, terms[-1])

    def shared_terms(self, prefix: str, after: str, since: int) -> tuple[list[str], str]:
        """Of the next filed terms, those that may have several records, one of them after `since`.

        Also returns the last term that it looked at, which is empty at the end.
        """
        sql = """SELECT term, count(*) > 1 AND max(doc) > ? FROM
                 (SELECT term, doc FROM filed_term WHERE term >= ? AND term <= ? LIMIT ?)
                 GROUP BY term ORDER BY term"""
        start = _next_after(prefix, after)
        found = rows(self._db, sql, since, start, end_of(prefix), 2 * PAGE_RECORDS)
        if not found:
            return [], ""
        # The limit may have cut the last term's records short.
        last = found[-1][0]
        return [*(term for term, shared in found[:-1] if shared), last], last

    def unread(self) -> list[int]:
        return column(self._db, "SELECT seq FROM unread ORDER BY seq")

    def _map_tail(self) -> None:
        first = self._filed + self._mapped + 1
        for seq, terms in enumerate(self._tail[self._mapped :], first):
            for term in terms.split():
                self._tail_map.setdefault(term, []).append(seq)
        self._mapped = len(self._tail)


def _next_after(prefix: str, term: str) -> str:
    # No term lies between one term and itself with a digit appended.
    return max(prefix, term + "0") if term else prefix
