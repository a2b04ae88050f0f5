"""Runs folds over the selector, and remembers their states.

A state in the cache is fed each new record as it arrives, unless very many come at once. A
large subject also has a stored *memo* to start from. Nothing is ever subtracted: when a record's
standing changes, its subjects' states are dropped and folded again.
"""

from dataclasses import dataclass
from typing import TypeVar, cast

import apsw
import msgspec

from gerede.cache import Cache
from gerede.index.index import Change, Index
from gerede.index.register import Lens
from gerede.index.versions import Version, Versions, revised
from gerede.model import agents, cases, claims, fits, knowledge, runs  # noqa: F401
from gerede.model.fold import Fold
from gerede.model.policy import Policy, PolicyHistory
from gerede.records.kinds import Record
from gerede.records.subjects import POLICY
from gerede.records.subjects import subject as subject_of
from gerede.work import Work

F = TypeVar("F", bound=Fold)

# Folding this much takes about as long as reading a memo and writing it back.
_MEMO_BYTES = 32 << 10
# Of records; the states made from them take about three times as much.
_CACHE_BYTES = 16 << 20
_ENTRY_BYTES = 400
# SQLite refuses a value of a gigabyte.
_MAX_MEMO_BYTES = 256 << 20
_FED_BYTES = 512 << 10
_CURRENT = -1

FAMILIES = {
    it.family: it for fold in Fold.__subclasses__() for it in fold.__subclasses__() or [fold]
}


@dataclass(slots=True)
class _Run:
    fold: Fold
    # The seq that it has reached, or _CURRENT once it has caught up.
    through: int = 0
    memo_bytes: int = 0
    # Of records fed since the memo was made.
    new_bytes: int = 0
    # Of the subject's earlier records, once the run has had to pause.
    basis: Version | None = None

    def check(self) -> None:
        if again := self.fold.second_pass():
            self.fold, self.through = again, 0
        else:
            self.through = _CURRENT


class Folds:
    def __init__(self, db: apsw.Connection, index: Index, lens: Lens, versions: Versions) -> None:
        self._db = db
        self._index = index
        self.lens = lens
        self.versions = versions
        self._runs: Cache[str, _Run] = Cache(_CACHE_BYTES)
        db.execute("""CREATE TABLE IF NOT EXISTS memo(
            subject TEXT PRIMARY KEY, variant TEXT, through INTEGER, state BLOB)""")

    def resize(self, share: float) -> None:
        self._runs.resize(int(share * _CACHE_BYTES))

    def policy(self) -> Work[Policy]:
        return cast(PolicyHistory, (yield from self.at(POLICY))).in_force

    def of(self, fold: type[F], *names: str) -> Work[F]:
        """A subject's fold. It changes as records arrive, so do not iterate it over a yield."""
        return cast("Work[F]", self.at(subject_of(fold.family, *names)))

    def at(self, subject: str) -> Work[Fold]:
        """The same, for any subject whose family is among the `FAMILIES`."""
        kind, start = FAMILIES[subject[0]], None
        if shaper := kind.shaped_by(subject):
            start = kind.blank((yield from self.at(shaper)))
        self.versions.note(subject)
        # Readers of one subject share its run, so a long fold is done once however many wait.
        run = self._runs.get(subject)
        if run is None or (start and run.fold.variant != start.variant):
            run = self._begin(subject, start or kind.blank(None))
        while run.through != _CURRENT:
            page = self._index.select(subject, run.through, self.lens)
            run.fold.feed(page.records)
            run.through = page.through
            run.new_bytes += page.size
            if page.through == self._index.head:
                run.check()
            if run.through != _CURRENT:
                run.basis = run.basis or self.versions.of(revised(subject))
                # Using it keeps it in the cache, where others find it.
                self._runs.get(subject)
                yield
                if run.through == _CURRENT:
                    # Another reader has finished it, and it may have left the cache since.
                    return (yield from self.at(subject))
            elif not (run.basis and run.basis.is_past):
                self._keep(subject, run)
        return run.fold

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
            if not run or run.through != _CURRENT:
                continue
            if record_bytes * len(records) > _FED_BYTES:
                # Its next reader takes these a page at a time.
                run.through = change.after
            else:
                run.fold.feed(records)
                run.new_bytes += record_bytes * len(records)
                run.check()
                if run.through == _CURRENT:
                    self._keep(subject, run)
        return lost

    def _begin(self, subject: str, start: Fold) -> _Run:
        sql = "SELECT through, state FROM memo WHERE subject = ? AND variant = ?"
        if memo := self._db.execute(sql, (subject, start.variant)).get:
            run = _Run(msgspec.json.decode(memo[1], type=type(start)), memo[0], len(memo[1]))
        else:
            run = _Run(start)
        self._runs.put(subject, run, _ENTRY_BYTES)
        return run

    def _keep(self, subject: str, run: _Run) -> None:
        # Waiting for as many new bytes as the memo has keeps the cost of all rewrites linear.
        if run.new_bytes >= max(_MEMO_BYTES, run.memo_bytes):
            state = msgspec.json.encode(run.fold)
            row = subject, run.fold.variant, self._index.head, state
            if len(state) <= _MAX_MEMO_BYTES:
                self._db.execute("REPLACE INTO memo VALUES (?, ?, ?, ?)", row)
            run.memo_bytes, run.new_bytes = len(state), 0
        self._runs.put(subject, run, _ENTRY_BYTES + run.memo_bytes + run.new_bytes)
