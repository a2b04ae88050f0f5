"""The claims on which sources lean both ways, ranked by how evenly.

A claim's conflict moves with every weight, so no index can hold it. This one holds the conflict
that the claim would have among newcomers, which only its own records change. Like the word index
it trails the log, and is brought up to date by a reader or when the node is idle.
"""

from collections.abc import Collection, Iterable, Iterator

import apsw
from msgspec import Struct

from gerede.records.kinds import Opinion, Record
from gerede.records.subjects import CLAIM, end_of, name_of
from gerede.store.files import Files
from gerede.store.index import KIND_TERMS, PAGE_RECORDS, Change, Index
from gerede.store.sqlite import Notes, rows, texts
from gerede.store.standing import Lens
from gerede.store.work import Work

_NEWCOMER_WEIGHT = 0.5
# Sweeping past a record in the index costs about this much less than reading it.
_SWEEP_ADVANTAGE = 16

_SCHEMA = """
CREATE TABLE IF NOT EXISTS dispute(claim TEXT PRIMARY KEY, accord REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS dispute_by_accord ON dispute(accord, claim);
CREATE TABLE IF NOT EXISTS unranked(claim TEXT PRIMARY KEY) WITHOUT ROWID;
"""


class _Progress(Struct):
    # The claims of all opinions up to this seq are ranked, or marked as unranked.
    through: int = 0
    # During a sweep of the index: the last term seen, and the seq that the sweep covers.
    sweep: tuple[str, int] | None = None


class Disputes:
    def __init__(self, db: apsw.Connection, index: Index, files: Files, lens: Lens) -> None:
        self._db = db
        self._index = index
        self._files = files
        self._lens = lens
        self._revision = 0
        db.execute(_SCHEMA)
        self._notes = Notes(db)
        self._progress: _Progress = self._notes.get("disputes", _Progress) or _Progress()

    @property
    def is_behind(self) -> bool:
        return self._progress.through < self._index.head or self._next_unranked("") is not None

    def apply(self, change: Change) -> None:
        if change.flips:
            self._revision += 1
            self._mark(_claims(flip.record for flip in change.flips))

    def catch_up(self) -> Work[None]:
        """Takes in all that the index holds now; what arrives meanwhile is left for next time."""
        head = self._index.head
        while self._progress.through < head:
            self._find_touched(self._progress)
            self._notes.put("disputes", self._progress)
            yield
        claim: str | None = ""
        while claim := self._next_unranked(claim or ""):
            if len(self._index.seqs(claim, 0, 2)) > 1:
                revision = -1
                # A retraction may outdate a long fold while it runs.
                while revision != self._revision:
                    revision = self._revision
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

    def _find_touched(self, progress: _Progress) -> None:
        """One step through the new opinions or, if there are very many, through the index."""
        head = self._index.head
        if progress.sweep is None and head - progress.through > max(
            PAGE_RECORDS, head // _SWEEP_ADVANTAGE
        ):
            self._index.file()
            progress.sweep = "", head
        if progress.sweep:
            after, covered = progress.sweep
            claims, last = self._index.shared_terms(CLAIM, after, progress.through)
            self._mark(claims)
            progress.sweep = (last, covered) if last else None
            progress.through = progress.through if last else covered
        else:
            page = self._index.select(KIND_TERMS[Opinion], progress.through, self._lens)
            self._mark(_claims(page.records))
            progress.through = page.through

    def _mark(self, claims: Collection[str]) -> None:
        if claims:
            sql = "INSERT OR IGNORE INTO unranked SELECT value FROM carray(?)"
            self._db.execute(sql, (texts(claims),))

    def _next_unranked(self, after: str) -> str | None:
        sql = "SELECT min(claim) FROM unranked WHERE claim > ?"
        claim: str | None = self._db.execute(sql, (after,)).get
        return claim


def _claims(records: Iterable[Record]) -> set[str]:
    return {record.subjects()[0] for record in records if isinstance(record, Opinion)}
