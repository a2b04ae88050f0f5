"""An import's records, set aside on disk until all are checked, and the keys that they get.

A record's key is the name of the import that first brought it, and its number in the file. The
name is a hash of all that import's records. So the same import counts once however often it runs,
while equal rows stay distinct records.

The first record that an import brings has a *landmark* for its key instead: a hash of the file up
to that record, then the import's size and name. A later file looks up the landmarks at its first
record. If it has the same hash at that size, it begins with that import, and looks on from there.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from math import inf
from operator import itemgetter
from typing import NamedTuple

import apsw

from gerede.records.kinds import Record, key_of

# Gives the stored keys of a source that begin with some text.
FindKeys = Callable[[str, str], Iterable[str]]

_SCHEMA = """
CREATE TABLE record(number INTEGER PRIMARY KEY, place, body, hash, source, run, at, is_late);
CREATE TABLE used(key PRIMARY KEY, place, mark) WITHOUT ROWID;
BEGIN"""
_BUFFERED_BYTES = 256 << 10


class Spooled(NamedTuple):
    number: int
    place: str
    body: bytes


class _Stretch(NamedTuple):
    """The records that one import has brought, up to `end`."""

    end: int
    name: str
    landmark: tuple[int, str] | None = None


class Spool:
    def __init__(self) -> None:
        self._db = apsw.Connection("")
        self._db.execute(_SCHEMA)
        self._buffer: list[tuple[int, str, bytes, str, str | None, int, float, bool]] = []
        self._buffered = 0
        self._hash = blake2b(digest_size=10)
        self._last: tuple[type, float] = type(None), -inf
        self._run, self._is_in_order = 0, True
        self._stretches: list[_Stretch] = []
        self.size = 0
        # The records before this one are those of earlier imports.
        self.known = 0

    def close(self) -> None:
        self._db.close()

    def add(self, place: str, record: Record, body: bytes, is_late: bool) -> None:
        """`is_late` marks a row for a closed case."""
        self._hash.update(body)
        # One without a time happens now. An exported one has its id, so its turn does not matter.
        at = record.at.timestamp() if record.at and not record.id else inf
        # Records of one kind may rely on those of another, so none moves past another kind.
        if type(record) is not self._last[0]:
            self._run += 1
        elif at < self._last[1]:
            self._is_in_order = False
        self._last = type(record), at
        source = None if record.id or record.key else record.source
        hash = self._hash.hexdigest()
        self._buffer.append((self.size, place, body, hash, source, self._run, at, is_late))
        self.size += 1
        self._buffered += len(body)
        if self._buffered > _BUFFERED_BYTES:
            self._flush()

    def rival(self, place: str, record: Record, body: bytes) -> str | None:
        """Notes a key that the file itself gives, and tells where another record has it."""
        mark = blake2b(body, digest_size=8).digest()
        sql = "INSERT INTO used VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET key = key RETURNING *"
        _, first, first_mark = self._db.execute(sql, (key_of(record), place, mark)).get
        return None if mark == first_mark else str(first)

    def seal(self, name: str | None, find: FindKeys) -> None:
        """Settles the keys. With a `name`, they are just that and the number."""
        self._flush()
        whole, start = self._hash.hexdigest(), 0
        sql = "SELECT number, hash, source FROM record WHERE number >= ? AND source NOTNULL LIMIT 1"
        while not name and (first := self._db.execute(sql, (start,)).get):
            number, hash, source = first
            # Version 0.1.0 left no landmarks.
            if not start and any(find(source, _numbered(whole, number))):
                self.known = self.size
                break
            sizes = map(self._begins_with, find(source, f"{hash}."))
            earlier = max((size for size in sizes if size > number), default=0)
            start = earlier or self.size
            self.known = earlier or self.known
            title = self._hash_at(start)
            self._stretches.append(_Stretch(start, title, (number, f"{hash}.{start}.{title}")))
        self._stretches.append(_Stretch(self.size, name or whole))

    def key(self, number: int) -> str:
        _, name, landmark = self._stretches[
            bisect_right(self._stretches, number, key=itemgetter(0))
        ]
        return landmark[1] if landmark and landmark[0] == number else _numbered(name, number)

    def __iter__(self) -> Iterator[Spooled]:
        """In the order of writing: by time, so that the newest wins, and then as in the file."""
        return map(Spooled._make, self._select("TRUE", ""))

    def last_late(self) -> Spooled | None:
        return next(map(Spooled._make, self._select("is_late", " DESC")), None)

    def _select(self, condition: str, direction: str) -> apsw.Cursor:
        order = [] if self._is_in_order else [f"number >= {self.known}", "run", "at"]
        terms = ", ".join(term + direction for term in (*order, "number"))
        sql = f"SELECT number, place, body FROM record WHERE {condition} ORDER BY {terms}"
        return self._db.execute(sql)

    def _begins_with(self, landmark: str) -> int:
        """The size of the import that left a landmark, if these records begin with it, or 0."""
        match landmark.split("."):
            case [_, size, name] if size.isdecimal() and 0 < int(size) <= self.size:
                return int(size) if self._hash_at(int(size)) == name else 0
        return 0

    def _hash_at(self, size: int) -> str:
        return str(self._db.execute("SELECT hash FROM record WHERE number = ?", (size - 1,)).get)

    def _flush(self) -> None:
        self._db.executemany("INSERT INTO record VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._buffer)
        self._buffer, self._buffered = [], 0


def _numbered(name: str, number: int) -> str:
    # Keys that count up are neighbours in the node's index.
    return f"{name}-{number:09}"
