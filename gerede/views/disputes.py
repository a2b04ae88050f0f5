"""The claims on which sources lean both ways, ranked by how evenly.

A claim's conflict moves with every weight, so no index can hold it. This one holds the conflict
that the claim would have among newcomers, which only its own records change.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import get_args

from gerede.index.index import KIND_TERMS, PAGE_RECORDS, Change
from gerede.model.claims import Claim
from gerede.records.kinds import Record, Statement
from gerede.records.subjects import CLAIM, end_of, name_of
from gerede.sqlite import rows
from gerede.views.followers import Follower
from gerede.work import Work

_NEWCOMER_WEIGHT = 0.5
# Sweeping past a record in the index costs about this much less than reading it.
_SWEEP_ADVANTAGE = 16


class Disputes(Follower):
    name, version = "disputes", 1
    schema = """
    CREATE TABLE IF NOT EXISTS dispute(claim TEXT PRIMARY KEY, accord REAL) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS dispute_by_accord ON dispute(accord, claim);
    """
    # During a sweep of the index: the last term seen, and the seq that the sweep covers.
    _sweep: tuple[str, int] | None = None

    def apply(self, change: Change) -> None:
        self._mark(_claims(flip.record for flip in change.flips))

    def ranked(self, prefix: str) -> Iterator[str]:
        """The subjects that start with `prefix`, the most evenly split first."""
        sql = """SELECT accord, claim FROM dispute WHERE (accord, claim) > (?, ?)
                 AND claim BETWEEN ? AND ? ORDER BY accord, claim LIMIT ?"""
        last = -1.0, ""
        while page := rows(self._db, sql, *last, prefix, end_of(prefix), PAGE_RECORDS):
            yield from (claim for _, claim in page)
            last = page[-1]

    def _step(self) -> None:
        """Through the new opinions or, if there are very many, through the index."""
        head = self._index.head
        if not self._sweep and head - self.through > max(PAGE_RECORDS, head // _SWEEP_ADVANTAGE):
            self._index.file()
            self._sweep = "", head
        if self._sweep:
            after, covered = self._sweep
            claims, last = self._index.shared_terms(CLAIM, after, self.through)
            self._mark(claims)
            self._sweep, self.through = ((last, covered), self.through) if last else (None, covered)
        else:
            terms = (KIND_TERMS[kind] for kind in get_args(Statement))
            pages = [self._index.select(it, self.through, self._folds.lens) for it in terms]
            self._mark(_claims(record for page in pages for record in page.records))
            self.through = min(page.through for page in pages)

    def _refresh(self, subject: str) -> Work[Callable[[], object]]:
        if len(self._index.seqs(subject, 0, PAGE_RECORDS)) < 2:
            return lambda: None
        fold = yield from self._folds.of(Claim, name_of(subject))
        if conflict := fold.answer("", dict.fromkeys(fold.accounts, _NEWCOMER_WEIGHT)).conflict:
            row = subject, 1 - conflict
            return partial(self._db.execute, "REPLACE INTO dispute VALUES (?, ?)", row)
        return partial(self._db.execute, "DELETE FROM dispute WHERE claim = ?", (subject,))


def _claims(records: Iterable[Record]) -> set[str]:
    return {it for record in records for it in record.subjects() if it[0] == CLAIM}
