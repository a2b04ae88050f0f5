"""The ratings as of an id, without scoring all of history again.

A view of the past is made for a question or two, so it starts out rating only the agents of the
first. It reads their own records if those are the fewer, and it borrows from the live ratings the
scores of each subject that has not changed since.
"""

from collections.abc import Collection, Iterable

import apsw

from gerede.index.index import PAGE_RECORDS, Index
from gerede.model.estimates import Calibration
from gerede.records.kinds import Row, Statement
from gerede.records.subjects import AGENT, PLAYER, RATED, SOURCE, subject
from gerede.sqlite import column, texts
from gerede.views.folds import Folds
from gerede.views.periods import Game
from gerede.views.ratings import Ratings, decode_counted
from gerede.work import Work

# Beyond so many records of their own, it reads what is rated however much that is.
_MOST_FOLLOWED = 64 * PAGE_RECORDS


class PastRatings(Ratings):
    def __init__(self, db: apsw.Connection, index: Index, folds: Folds, live: Ratings) -> None:
        super().__init__(db, index, folds)
        self._live = live
        # Those that are rated, who have met nobody. None stands for everyone.
        self._scope: set[str] | None = set()
        # If it reads their own records: the terms that are left, each with a cursor.
        self._trail: list[tuple[str, int]] = []
        # Margins come from everyone's estimates.
        self._needs_margins = False

    def settle(self, agents: Collection[str] | None = None) -> Work[None]:
        self._include(agents)
        return super().settle(agents)

    def calibration(self, type: str, slot: str) -> Work[Calibration]:
        if not self._needs_margins:
            self._needs_margins = True
            self._widen(self._scope)
        return super().calibration(type, slot)

    def _settle(self, agents: Collection[str] | None) -> Work[None]:
        self._include(agents)
        return super()._settle(agents)

    def _include(self, agents: Collection[str] | None) -> None:
        if self._scope is not None and (agents is None or not self._scope.issuperset(agents)):
            self._widen(None if agents is None or self._scope else set(agents))

    def _widen(self, scope: set[str] | None) -> None:
        self._scope = scope
        self._restart(self.basis)

    def _restart(self, basis: tuple[int, float]) -> None:
        super()._restart(basis)
        agents = sorted(self._scope or ())
        own = [subject(family, it) for it in agents for family in (SOURCE, PLAYER)]
        is_shorter = not self._needs_margins and self._are_fewer_than_the_rated(own)
        self._trail = [(it, 0) for it in own] if is_shorter else []
        self._mark(subject(AGENT, it) for it in agents)

    def _are_fewer_than_the_rated(self, terms: list[str]) -> bool:
        # A short look first, so that a few records cost the same however much is rated.
        for most in (PAGE_RECORDS, _MOST_FOLLOWED):
            left = rated = len(self._index.seqs(RATED, 0, most))
            for term in terms:
                left -= left and len(self._index.seqs(term, 0, left))
            if left or rated < most:
                break
        return left > 0

    def _step(self) -> None:
        if not self._trail:
            return super()._step()
        (term, after), lens = self._trail.pop(), self._folds.lens
        # A side that has been taken back may still be scored.
        page = self._index.select(term, after, lens.history() if term[0] == SOURCE else lens)
        if page.through < self._index.head:
            self._trail.append((term, page.through))
        elif not self._trail:
            self.through = page.through
        if term[0] == PLAYER:
            return self._take(page.records)
        self._mark({it.subjects()[0] for it in page.records if isinstance(it, Statement | Row)})
        return None

    def _mark(self, subjects: Iterable[str]) -> bool:
        left = set(subjects)
        is_alike = self._live.basis[0] == self.basis[0]
        if lent := self._live.counted_as_of(left if is_alike else (), self._folds.lens):
            left -= lent.keys()
            sql = "SELECT subject FROM scored WHERE subject IN carray(?)"
            for held in column(self._db, sql, texts(lent)):
                del lent[held]
            self._db.executemany("INSERT INTO scored VALUES (?, '', '', '', ?)", lent.items())
            counted = list(map(decode_counted, lent.values()))
            self._count([it for games, _ in counted for it in games], [])
            self._margins.count([it for _, misses in counted for it in misses], [])
        return super()._mark(left)

    def _count(self, added: list[Game], removed: list[Game]) -> None:
        if (scope := self._scope) is not None:
            added, removed = ([it for it in each if it.agent in scope] for each in (added, removed))
            if any(it.opponent for it in added):
                return self._widen(None)
        return super()._count(added, removed)
