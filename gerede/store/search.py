"""Finding claims, cases and facts by the words in their names, notes, values and bodies.

The word index trails the log and is brought up to date by a search, or when the node is idle, so
a write never pays for it.
"""

from collections.abc import Iterator
from typing import Any, Literal

import apsw
import msgspec
from msgspec import UNSET, Struct, UnsetType

from gerede.errors import Invalid
from gerede.records.blocks import decode
from gerede.records.kinds import Absorption, Announcement, Closing, Opinion, Record, Resolution, Row
from gerede.records.subjects import CASE, CLAIM, case_of, name_of
from gerede.store.index import PAGE_BYTES, PAGE_RECORDS, Index
from gerede.store.sqlite import Notes, column, texts
from gerede.store.standing import Lens
from gerede.store.work import Work

MAX_WORDS = 16
_AS_QUERY = apsw.FTS5_TOKENIZE_QUERY


class Hit(Struct):
    kind: Literal["claim", "case", "fact"]
    name: str
    type: str | UnsetType = UNSET

    @classmethod
    def of(cls, subject: str) -> "Hit":
        if subject[0] == CASE:
            type, name = case_of(subject)
            return cls("case", name, type)
        return cls("claim" if subject[0] == CLAIM else "fact", name_of(subject))


class Search:
    def __init__(self, db: apsw.Connection, index: Index) -> None:
        self._db = db
        self._index = index
        db.execute("""CREATE VIRTUAL TABLE IF NOT EXISTS wording USING fts5(words, content='',
            detail=none, columnsize=0, tokenize='unicode61 remove_diacritics 2')""")
        self._tokenizer = db.fts5_tokenizer("unicode61", ["remove_diacritics", "2"])
        self._notes = Notes(db)
        self._through: int = self._notes.get("searchable", int) or 0

    @property
    def is_behind(self) -> bool:
        return self._through < self._index.head

    def catch_up(self) -> Work[None]:
        while self.is_behind:
            lines = self._index.log.lines(self._through, PAGE_RECORDS, PAGE_BYTES)
            words = [" ".join(_words(decode(line))) for line in lines]
            sql = "INSERT INTO wording(rowid, words) SELECT rowid + ?, value FROM carray(?)"
            self._db.execute(sql, (self._through, texts(words)))
            self._through += len(lines)
            self._notes.put("searchable", self._through)
            if self.is_behind:
                yield

    def subjects(self, query: str, lens: Lens, after: str, limit: int) -> Work[list[str]]:
        """The first subjects, in order, with a live record that holds every word of the query."""
        words = [token[-1] for token in self._tokenizer(query.encode(), _AS_QUERY, None)]
        if not 0 < len(words) <= MAX_WORDS:
            raise Invalid(f"`q` needs 1 to {MAX_WORDS} words")
        match = " ".join(f'"{word}"' for word in words)
        yield from self.catch_up()
        found: list[str] = []
        through = 0
        sql = "SELECT rowid FROM wording WHERE wording MATCH ? AND rowid > ? LIMIT ?"
        while seqs := column(self._db, sql, match, through, PAGE_RECORDS):
            page = self._index.read(seqs, lens)
            subjects = {record.subjects()[0] for record in page.records}
            found = sorted({*found, *(it for it in subjects if it > after)})[:limit]
            through = page.through
            yield
        return found


def _words(record: Record | None) -> Iterator[str]:
    match record:
        case Opinion():
            yield record.claim
        case Row():
            yield from (record.case, *_leaves(msgspec.json.decode(record.value)))
        case Closing():
            yield record.case
        case Resolution(claim=str(claim)):
            yield claim
        case Resolution(case=str(case)):
            yield from (case, *_leaves(msgspec.json.decode(record.truth)))
        case Announcement():
            yield from (record.fact, *_leaves(msgspec.json.decode(record.body)))
        case Absorption():
            yield record.fact
        case _:
            return
    if record.note:
        yield record.note.replace("\0", " ")


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None:
        # An array of texts ends each one at a NUL.
        yield str(value).replace("\0", " ")
