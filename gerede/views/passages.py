"""The word index: each record's text and note, cut into parts of a paragraph or so.

A part's *key* holds its record's seq, and also a number for its source and a hash of its gist. So a
list of keys is enough to put the trusted first and to thin out copies, with no look-up.
"""

from bisect import bisect_left
from collections.abc import Iterator
from hashlib import blake2b
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

import apsw

from gerede.cache import Cache
from gerede.index.index import Index
from gerede.model import wording
from gerede.records.blocks import decode
from gerede.records.ids import milliseconds
from gerede.records.kinds import Memory, Record
from gerede.sqlite import Notes, column, integers, rows
from gerede.views.folds import Folds
from gerede.views.followers import Follower
from gerede.work import Work

SEQ_SHIFT, PART_SHIFT, SOURCE_SHIFT = 32, 22, 8
MAX_SOURCE, MAX_GIST = (1 << 14) - 1, (1 << 8) - 1
# Parts from here on are of the note. The last stands for a whole record of several, for `search`.
NOTE, WHOLE = 512, 1023
# About what a small embedding model reads.
PART_CHARACTERS = 800

# A note is read with this much of what it is on.
_CONTEXT_CHARACTERS = 80
# Nothing else runs during a step.
_STEP, _STEP_BYTES = 128, 48 << 10
_KEPT_COUNTS = 4096
# A word's count stays good enough while the log grows by less than this share.
_DRIFT = 0.05


class Part(NamedTuple):
    key: int
    # Consecutive for the memories of one run, and for turns such as "Ada: hello". Otherwise 0.
    place: int
    at_ms: int
    words: str


class Passages(Follower):
    name, version = "passages", f"3 {wording.VERSION}"
    schema = """
    CREATE VIRTUAL TABLE IF NOT EXISTS wording
        USING fts5(words, content='', detail=none, columnsize=0, tokenize=ascii);
    CREATE VIRTUAL TABLE IF NOT EXISTS word USING fts5vocab(wording, row);
    CREATE TABLE IF NOT EXISTS part(key INTEGER PRIMARY KEY, place INTEGER, at INTEGER, words TEXT);
    CREATE INDEX IF NOT EXISTS part_by_place ON part(place) WHERE place > 0;
    CREATE TABLE IF NOT EXISTS author(number INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE IF NOT EXISTS latest(at INTEGER PRIMARY KEY, key INTEGER);
    CREATE TABLE IF NOT EXISTS vector(key INTEGER PRIMARY KEY, bytes BLOB);
    """

    def __init__(self, db: apsw.Connection, index: Index, folds: Folds) -> None:
        super().__init__(db, index, folds)
        self.db = db
        # By number. The sources that come too late for one share the first.
        self.authors = ["", *column(db, "SELECT name FROM author ORDER BY number")]
        self._numbers = {name: number for number, name in enumerate(self.authors)}
        self._latest_ms = db.execute("SELECT max(at) FROM latest").get
        self.count: int = (self.through and self._notes.get("parts", int)) or 0
        self._counts: Cache[str, tuple[int, int]] = Cache(_KEPT_COUNTS)

    def keys(self, match: str, low: int, high: int, limit: int) -> str:
        """The last keys from `low` to below `high` that an FTS5 query matches, with commas."""
        sql = """SELECT group_concat(rowid) FROM (SELECT rowid FROM wording WHERE wording MATCH ?
                 AND rowid >= ? AND rowid < ? ORDER BY rowid DESC LIMIT ?)"""
        return self._db.execute(sql, (match, low, high, limit)).get or ""

    @property
    def end(self) -> int:
        """Above every key."""
        return (self.through + 1) << SEQ_SHIFT

    def frequency(self, word: str) -> int:
        """In about how many parts it occurs. Counting a common word takes milliseconds."""
        count, through = self._counts.get(word) or (0, 0)
        if self.through - through > _DRIFT * count:
            count = self._db.execute("SELECT doc FROM word WHERE term = ?", (word,)).get or 0
            self._counts.put(word, (count, self.through))
        return count

    def first_since(self, at_ms: int) -> int:
        """No part with a lower key is of that time or later."""
        sql = "SELECT key FROM latest WHERE at >= ? ORDER BY at LIMIT 1"
        return self._db.execute(sql, (at_ms,)).get or self.end

    def around(self, keys: list[int], reach: int) -> list[Part]:
        """These parts, and those up to `reach` places before and after them."""
        sql = """SELECT * FROM part WHERE key IN (SELECT value FROM carray(?1) UNION ALL
                 SELECT b.key FROM carray(?1) CROSS JOIN part a ON a.key = value CROSS JOIN part b
                 ON b.place > 0 AND b.place BETWEEN a.place - ?2 AND a.place + ?2)"""
        return list(map(Part._make, rows(self._db, sql, integers(keys), reach))) if keys else []

    def take_vectors(self, old: "Passages") -> Work[None]:
        """From the views of the same log before a purge, as far as they go."""
        self._notes.put("model", Notes(old.db).get("model", str) or "")
        last = 0
        while keys := column(self._db, "SELECT key FROM part WHERE key > ? LIMIT ?", last, _STEP):
            for last in keys:
                # The sources may have other numbers now.
                low = last >> PART_SHIFT << PART_SHIFT
                sql = "SELECT bytes FROM vector WHERE key >= ? AND key < ?"
                if (vector := old.db.execute(sql, (low, low + (1 << PART_SHIFT))).get) is None:
                    return
                self._db.execute("INSERT INTO vector VALUES (?, ?)", (last, vector))
            yield

    def _step(self) -> None:
        lines = self._index.lines_after(self.through, _STEP)
        del lines[bisect_left(list(accumulate(map(len, lines))), _STEP_BYTES) + 1 :]
        parts: list[Part] = []
        places: dict[int, int] = {}
        for seq, record in enumerate(map(decode, lines), self.through + 1):
            if record and (words := record.words()):
                parts += self._read(seq, record, texts_of(record, words), places)
        sql = "INSERT INTO wording(rowid, words) VALUES (?, ?)"
        self._db.executemany(sql, [(it.key, it.words) for it in parts])
        parts = [it for it in parts if part_of(it.key) != WHOLE]
        self._db.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", parts)
        if parts:
            self.count += len(parts)
            self._notes.put("parts", self.count)
            at_ms = max(it.at_ms for it in parts)
            if self._latest_ms is None or at_ms > self._latest_ms:
                self._latest_ms = at_ms
                self._db.execute("INSERT INTO latest VALUES (?, ?)", (at_ms, parts[0].key))
        self.through += len(lines)

    def _read(
        self, seq: int, record: Record, texts: dict[int, str], places: dict[int, int]
    ) -> Iterator[Part]:
        assert record.at
        at_ms, head = milliseconds(record.at), seq << SEQ_SHIFT
        head |= self._number(record.source) << SOURCE_SHIFT
        marks = mark("source", record.source)
        if topic := getattr(record, "topic", None):
            marks += " " + mark("topic", topic)
        read = {number: wording.read_with_heading(it) for number, it in texts.items()}
        if len(read) > 1:
            read[WHOLE] = " ".join(read.values())
        for number, words in read.items():
            place = 0
            if (
                isinstance(record, Memory)
                and not number
                and (record.run or wording.HEADING in words)
            ):
                place = self._place(record, places)
            # The least of the words' hashes is likely the same for a near-copy.
            gist = min([crc32(it.encode()) for it in wording.gist(words)], default=0) & MAX_GIST
            yield Part(head | number << PART_SHIFT | gist, place, at_ms, f" {words} {marks} ")

    def _number(self, source: str) -> int:
        if source not in self._numbers and len(self.authors) <= MAX_SOURCE:
            self._numbers[source] = len(self.authors)
            self._db.execute("INSERT INTO author VALUES (?, ?)", (len(self.authors), source))
            self.authors.append(source)
        return self._numbers.get(source, 0)

    def _place(self, memory: Memory, places: dict[int, int]) -> int:
        """Without a run, the turns of one topic, or of none, are taken to follow each other."""
        first = (crc32(f"{memory.run}\0{memory.run or memory.topic}".encode()) >> 1 | 1) << 32
        if first not in places:
            sql = "SELECT max(place) FROM part WHERE place > 0 AND place BETWEEN ? AND ?"
            places[first] = self._db.execute(sql, (first, first + (1 << 32) - 1)).get or first
        places[first] += 1
        return places[first]


def part_of(key: int) -> int:
    return key >> PART_SHIFT & WHOLE


def mark(field: str, name: str) -> str:
    """A word that no text has, by which a source's or a topic's parts are found."""
    return "§" + blake2b(f"{field} {name}".encode(), digest_size=6).hexdigest()


def texts_of(record: Record, words: tuple[str, ...] = ()) -> dict[int, str]:
    """A record's parts, by number. `words` saves reading its own again."""
    own = " ".join(words or record.words())
    texts = dict(zip(range(NOTE), cut(own), strict=False))
    if record.note:
        context = own[:_CONTEXT_CHARACTERS]
        notes = zip(range(NOTE, WHOLE), cut(record.note), strict=False)
        texts |= {number: f"{text} {context}" for number, text in notes}
    return texts


def cut(text: str) -> Iterator[str]:
    """In parts that end between words, unless the text has no spaces."""
    start = 0
    while start < len(text):
        end = start + PART_CHARACTERS
        if end < len(text):
            end = text.rfind(" ", end - PART_CHARACTERS // 4, end) + 1 or end
        yield text[start:end]
        start = end


def quoted(words: list[str], joint: str) -> str:
    """An FTS5 query. A word holds no quotation mark."""
    return "(" + f" {joint} ".join(f'"{word}"' for word in words) + ")"
