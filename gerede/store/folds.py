"""Runs folds over the selector, and remembers their states.

A state in the cache is fed each new record as it arrives, so it is always current. A large
subject also has a stored *memo* to start from. Nothing is ever subtracted: when a record's standing
changes, its subjects' states are dropped and folded again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

import apsw
import msgspec

from gerede.model.fold import Fold
from gerede.records.kinds import Record
from gerede.store.cache import Cache
from gerede.store.index import Change, Index
from gerede.store.standing import Lens
from gerede.store.work import Work

F = TypeVar("F", bound=Fold)

# Folding this much takes about as long as reading a memo and writing it back.
_MEMO_BYTES = 32 << 10
# Of records; the states made from them take about three times as much.
_CACHE_BYTES = 16 << 20
_ENTRY_BYTES = 200
# SQLite refuses a value of a gigabyte.
_MAX_MEMO_BYTES = 256 << 20
_CURRENT = -1


@dataclass(slots=True)
class _Run:
    fold: Fold
    # The seq that it has reached, or _CURRENT once it has caught up.
    through: int = 0
    memo_bytes: int = 0
    # Of records fed since the memo was made.
    new_bytes: int = 0

    def check(self) -> None:
        if again := self.fold.second_pass():
            self.fold, self.through = again, 0
        else:
            self.through = _CURRENT


class Folds:
    def __init__(self, db: apsw.Connection, index: Index, lens: Lens) -> None:
        self._db = db
        self._index = index
        self._lens = lens
        self._runs: Cache[str, _Run] = Cache(_CACHE_BYTES)
        db.execute("""CREATE TABLE IF NOT EXISTS memo(
            subject TEXT PRIMARY KEY, variant TEXT, through INTEGER, state BLOB)""")

    def get(self, subject: str, start: Callable[[], F], variant: str = "") -> Work[F]:
        """The subject's fold. It changes as records arrive, so do not iterate it over a yield."""
        run = self._runs.get(subject)
        if run is None or run.fold.variant != variant:
            run = self._begin(subject, start())
        # Readers of one subject share its run, so a long fold is done once however many wait.
        while run.through != _CURRENT:
            page = self._index.select(subject, run.through, self._lens)
            run.fold.feed(page.records)
            run.through = page.through
            run.new_bytes += page.size
            if page.through == self._index.head:
                run.check()
            if run.through != _CURRENT:
                # Using it keeps it in the cache, where others find it and its end is kept.
                self._runs.get(subject)
                yield
            elif self._runs.get(subject) is run:
                self._remember(subject, run)
                self._runs.put(subject, run, _ENTRY_BYTES + run.memo_bytes + run.new_bytes)
        return cast(F, run.fold)

    def apply(self, change: Change) -> list[str]:
        """Keeps the states current. Returns the subjects that have lost their memos."""
        lost = []
        for subject in {subject for flip in change.flips for subject in flip.record.subjects()}:
            self._runs.pop(subject)
            self._db.execute("DELETE FROM memo WHERE subject = ?", (subject,))
            if self._db.changes():
                lost.append(subject)
        news: dict[str, list[Record]] = {it: [] for it in self._runs.among(change.touched)}
        if not news or not change.records:
            return lost
        for record, subjects in zip(change.records, change.subjects, strict=True):
            for subject in subjects:
                if subject in news:
                    news[subject].append(record)
        record_bytes = change.size // len(change.records)
        for subject, records in news.items():
            run = self._runs.peek(subject)
            if run and run.through == _CURRENT:
                run.fold.feed(records)
                run.new_bytes += record_bytes * len(records)
                run.check()
                if run.through == _CURRENT:
                    self._remember(subject, run)
                    self._runs.resize(subject, _ENTRY_BYTES + run.memo_bytes + run.new_bytes)
        return lost

    def _begin(self, subject: str, start: Fold) -> _Run:
        sql = "SELECT through, state FROM memo WHERE subject = ? AND variant = ?"
        if memo := self._db.execute(sql, (subject, start.variant)).get:
            run = _Run(msgspec.json.decode(memo[1], type=type(start)), memo[0], len(memo[1]))
        else:
            run = _Run(start)
        self._runs.put(subject, run, _ENTRY_BYTES)
        return run

    def _remember(self, subject: str, run: _Run) -> None:
        # Waiting for as many new bytes as the memo has keeps the cost of all rewrites linear.
        if run.new_bytes >= max(_MEMO_BYTES, run.memo_bytes):
            state = msgspec.json.encode(run.fold)
            row = subject, run.fold.variant, self._index.head, state
            if len(state) <= _MAX_MEMO_BYTES:
                self._db.execute("REPLACE INTO memo VALUES (?, ?, ?, ?)", row)
            run.memo_bytes, run.new_bytes = len(state), 0
