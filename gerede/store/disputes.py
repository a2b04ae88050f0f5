"""The claims on which sources lean both ways, ranked by how evenly.

A claim's conflict moves with every weight, so no index can hold it. This one holds the conflict
that the claim would have among newcomers, which only its own records change. Like the word index
it trails the log, and is brought up to date by a reader or when the node is idle.
"""

from collections.abc import Iterator

import apsw

from gerede.records.kinds import Opinion, Record
from gerede.records.subjects import end_of, name_of
from gerede.store.files import Files
from gerede.store.index import KIND_TERMS, PAGE_RECORDS, Change, Index
from gerede.store.sqlite import Notes, rows, texts
from gerede.store.standing import Lens
from gerede.store.work import Work

_NEWCOMER_WEIGHT = 0.5

_SCHEMA = """
CREATE TABLE IF NOT EXISTS dispute(claim TEXT PRIMARY KEY, accord REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS dispute_by_accord ON dispute(accord, claim);
CREATE TABLE IF NOT EXISTS unranked(claim TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class Disputes:
    def __init__(self, db: apsw.Connection, index: Index, files: Files, lens: Lens) -> None:
        self._db = db
        self._index = index
        self._files = files
        self._lens = lens
        db.execute(_SCHEMA)
        self._notes = Notes(db)
        self._through: int = self._notes.get("disputes", int) or 0

    @property
    def is_behind(self) -> bool:
        return self._through < self._index.head or self._next_unranked("") is not None

    def apply(self, change: Change) -> None:
        if change.flips:
            self._mark([flip.record for flip in change.flips])

    def catch_up(self) -> Work[None]:
        """Takes in all that the index holds now; what arrives meanwhile is left for next time."""
        head = self._index.head
        while self._through < head:
            page = self._index.select(KIND_TERMS[Opinion], self._through, self._lens)
            self._mark(page.records)
            self._through = page.through
            self._notes.put("disputes", self._through)
            yield
        claim: str | None = ""
        while claim := self._next_unranked(claim or ""):
            if len(self._index.seqs(claim, 0, 2)) > 1:
                fold = yield from self._files.claim(name_of(claim))
                conflict = fold.answer("", dict.fromkeys(fold.accounts, _NEWCOMER_WEIGHT)).conflict
                if conflict:
                    self._db.execute("REPLACE INTO dispute VALUES (?, ?)", (claim, 1 - conflict))
                else:
                    self._db.execute("DELETE FROM dispute WHERE claim = ?", (claim,))
            self._db.execute("DELETE FROM unranked WHERE claim = ?", (claim,))
            yield

    def ranked(self, prefix: str) -> Iterator[str]:
        """The subjects that start with `prefix`, the most evenly split first."""
        sql = """SELECT accord, claim FROM dispute WHERE (accord, claim) > (?, ?)
                 AND claim BETWEEN ? AND ? ORDER BY accord, claim LIMIT ?"""
        last = -1.0, ""
        while page := rows(self._db, sql, *last, prefix, end_of(prefix), PAGE_RECORDS):
            yield from (claim for _, claim in page)
            last = page[-1]

    def _mark(self, records: list[Record]) -> None:
        if claims := {it.subjects()[0] for it in records if isinstance(it, Opinion)}:
            sql = "INSERT OR IGNORE INTO unranked SELECT value FROM carray(?)"
            self._db.execute(sql, (texts(claims),))

    def _next_unranked(self, after: str) -> str | None:
        sql = "SELECT min(claim) FROM unranked WHERE claim > ?"
        claim: str | None = self._db.execute(sql, (after,)).get
        return claim
