"""Which records count.

A record is *void* if it is a second copy, if a lower body has its id, if a lower id has its key,
or if it is retracted. Each of these can turn on a record that arrives later, so a newcomer that
meets an id, a key or a target has the standing of everything around it worked out afresh. That
depends only on the set of records, and so not on their order.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import apsw

from gerede.records.blocks import decode
from gerede.records.ids import NEVER
from gerede.records.kinds import Record, Retraction, key_of
from gerede.records.values import veil
from gerede.sqlite import column, integers, texts

# A void record has the id of the retraction that voids it, or one of these, which sort lower.
COPY = ""
SUPERSEDED = "!"
# Above every id, and below NEVER.
LATEST = "Z"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS id(name TEXT, seq INTEGER, PRIMARY KEY (name, seq)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS key(name TEXT, seq INTEGER, PRIMARY KEY (name, seq)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS target(name TEXT, source TEXT, id TEXT, seq INTEGER,
    PRIMARY KEY (name, source, id, seq)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS void(seq INTEGER PRIMARY KEY, since TEXT, since_by_others TEXT);
"""


class Lens(NamedTuple):
    """Which records a reader sees. Each field is the greatest id that has the effect."""

    written: str = LATEST
    retracted: str = LATEST
    # The same for a source's retractions of its own records.
    withdrawn: str = LATEST

    @classmethod
    def as_of(cls, id: str) -> "Lens":
        return cls(id, id, id)

    def history(self) -> "Lens":
        """With retracted records too."""
        return Lens(self.written, SUPERSEDED, SUPERSEDED)

    def raw(self) -> "Lens":
        """With every distinct record."""
        return Lens(self.written, COPY, COPY)


class Held(NamedTuple):
    seq: int
    line: bytes
    record: Record


class Flip(NamedTuple):
    """The standing of a record has changed."""

    seq: int
    record: Record
    was_live: bool
    is_live: bool


class Register:
    """Every id, key and target of a retraction, and which records they make void."""

    def __init__(self, db: apsw.Connection, lines: Callable[[Sequence[int]], list[bytes]]) -> None:
        self._db = db
        self._lines = lines
        db.execute(_SCHEMA)
        self.any_void = bool(db.execute("SELECT 1 FROM void LIMIT 1").get)
        self._any_target = bool(db.execute("SELECT 1 FROM target LIMIT 1").get)
        self.greatest_id = self.greatest_up_to(LATEST)

    def greatest_up_to(self, id: str) -> str:
        return self._db.execute("SELECT max(name) FROM id WHERE name <= ?", (id,)).get or ""

    def at(self, seq: int) -> Held:
        [line] = self._lines([seq])
        record = decode(line)
        assert record is not None
        return Held(seq, line, record)

    def with_id(self, id: str) -> list[Held]:
        """The copies and rival bodies under an id, the one that counts first."""
        return sorted(self._held("id", id), key=lambda held: (held.line, held.seq))

    def with_key(self, key: str) -> list[Held]:
        """A record and its retries, the one that counts first."""
        ids = sorted({held.record.id for held in self._held("key", key)})
        bodies = (self.with_id(id)[0] for id in ids)
        return [held for held in bodies if held.record.key and key_of(held.record) == key]

    def with_key_prefix(self, prefix: str, limit: int) -> list[int]:
        """The seqs of records whose keys begin so, void ones included."""
        sql = "SELECT seq FROM key WHERE name BETWEEN ? AND ? LIMIT ?"
        return sorted(column(self._db, sql, prefix, prefix + "\U0010ffff", limit))

    def known(self, table: str, names: Sequence[str]) -> set[str]:
        """Those of the names that are in `id`, `key` or `target`."""
        sql = f"""SELECT value FROM carray(?)
                  WHERE EXISTS (SELECT 1 FROM {table} WHERE name = value)"""
        return set(column(self._db, sql, texts(names))) if names else set()

    def after_id(self, id: str, descending: bool, limit: int) -> list[tuple[str, int]]:
        """The next ids with their seqs: all the seqs of each."""
        beyond, order = ("<", "DESC") if descending else (">", "ASC")
        sql = f"""SELECT name, seq FROM id WHERE name IN
                  (SELECT name FROM id WHERE name {beyond} ? ORDER BY name {order} LIMIT ?)
                  ORDER BY name {order}"""
        return list(self._db.execute(sql, (id, limit)))

    def hidden(self, seqs: Sequence[int], lens: Lens) -> set[int]:
        if not self.any_void or not seqs:
            return set()
        sql = "SELECT seq FROM void WHERE seq IN carray(?) AND (since <= ? OR since_by_others <= ?)"
        return set(column(self._db, sql, integers(seqs), lens.withdrawn, lens.retracted))

    def enter(self, seqs: Sequence[int], records: Sequence[Record]) -> list[Flip]:
        """Takes in new records, and returns every change of standing, theirs included."""
        ids = [record.id for record in records]
        doubtful = self._enter("id", ids, seqs, self.greatest_id)
        self.greatest_id = max(self.greatest_id, max(ids))
        if keyed := [at for at, record in enumerate(records) if record.key]:
            keys = [key_of(records[at]) for at in keyed]
            met = self._enter("key", keys, [seqs[at] for at in keyed], None)
            doubtful.update(ids[at] for at, key in zip(keyed, keys, strict=True) if key in met)
        if Retraction in set(map(type, records)):
            self._any_target = True
            for seq, record in zip(seqs, records, strict=True):
                if isinstance(record, Retraction):
                    row = record.target, veil(record.source), record.id, seq
                    self._db.execute("INSERT INTO target VALUES (?, ?, ?, ?)", row)
                    doubtful.add(record.target)
        if self._any_target:
            doubtful |= self.known("target", ids)
        return [flip for id in self._around(doubtful) for flip in self._settle(id)]

    def _enter(
        self, table: str, names: list[str], seqs: Sequence[int], greatest: str | None
    ) -> set[str]:
        """Inserts the names, and returns those that are now in the table more than once."""
        met = self.known(table, names) if greatest is None or min(names) <= greatest else set()
        if len(set(names)) < len(names):
            ordered = sorted(names)
            met.update(name for name, next in pairwise(ordered) if name == next)
        if seqs[-1] - seqs[0] == len(seqs) - 1:
            sql = f"INSERT OR IGNORE INTO {table} SELECT value, rowid + ? FROM carray(?)"
            self._db.execute(sql, (seqs[0] - 1, texts(names)))
        else:
            rows = zip(names, seqs, strict=True)
            self._db.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)
        return met

    def _held(self, table: str, name: str) -> list[Held]:
        return list(map(self.at, column(self._db, f"SELECT seq FROM {table} WHERE name = ?", name)))

    def _around(self, ids: Iterable[str]) -> list[str]:
        """The ids, and all that they lead to by keys and by the targets of retractions."""
        reached, frontier, keys = set(ids), list(ids), set[str]()
        while frontier:
            for _, _, record in self._held("id", frontier.pop()):
                linked = {record.target} if isinstance(record, Retraction) else set()
                if record.key and (key := key_of(record)) not in keys:
                    keys.add(key)
                    linked.update(held.record.id for held in self._held("key", key))
                frontier += linked - reached
                reached |= linked
        return sorted(reached)

    def _settle(self, id: str) -> list[Flip]:
        flips, bodies = [], self.with_id(id)
        for rank, (seq, line, record) in enumerate(bodies):
            void: tuple[str, str] | None
            if rank:
                void = (COPY, COPY) if line == bodies[rank - 1].line else (SUPERSEDED, SUPERSEDED)
            else:
                void = self._voiding(record)
            was = self._db.execute("SELECT since, since_by_others FROM void WHERE seq = ?", (seq,))
            if (before := was.get) == void:
                continue
            if void:
                self._db.execute("REPLACE INTO void VALUES (?, ?, ?)", (seq, *void))
                self.any_void = True
            else:
                self._db.execute("DELETE FROM void WHERE seq = ?", (seq,))
            flips.append(Flip(seq, record, before is None, void is None))
        return flips

    def _retries(self, record: Record) -> list[str]:
        """The ids that stand for the same write as `record`, the one that counts first."""
        if not record.key:
            return [record.id]
        return [held.record.id for held in self.with_key(key_of(record))]

    def _voiding(self, record: Record) -> tuple[str, str] | None:
        """Since when the winning body of an id is void: at all, and at another's word."""
        retries = self._retries(record)
        if retries[0] != record.id:
            return SUPERSEDED, SUPERSEDED
        if isinstance(record, Retraction):
            return None
        firsts = [it for id in retries for it in self._first_retractions(id)]
        if not firsts:
            return None
        by_others = (id for source, id in firsts if source != veil(record.source))
        return min(id for _, id in firsts), min(by_others, default=NEVER)

    def _first_retractions(self, target: str) -> Iterator[tuple[str, str]]:
        """Each veiled source that has retracted an id, with the first time that counts."""
        sql = """SELECT source, id, seq FROM target WHERE name = ? AND (source, id, seq) > (?, ?, ?)
                 ORDER BY source, id, seq LIMIT 1"""
        place = "", "", 0
        while place := self._db.execute(sql, (target, *place)).get:
            source, id, seq = place
            body = self.with_id(id)[0]
            if body.seq == seq and self._retries(body.record)[0] == id:
                yield source, id
                place = source, NEVER, 0
