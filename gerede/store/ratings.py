"""Keeps the rating periods in step with the records, on demand.

Taking in a record costs next to nothing here. The work is done by `settle`, which a reader runs
before it looks at a rating. Its progress lives in the database and each step is whole, so any
number of readers share the work, and any of them may give up.
"""

from collections.abc import Callable, Collection, Iterable

import apsw
import msgspec
from msgspec import Struct

from gerede.exact import GRAIN, grains
from gerede.records.ids import NEVER, milliseconds
from gerede.records.kinds import (
    CaseType,
    Closing,
    Opinion,
    Outcome,
    PolicyChange,
    Profile,
    Record,
    Resolution,
    Row,
)
from gerede.records.subjects import AGENT, CASE, CASE_TYPE, case_of, case_subject, end_of, name_of
from gerede.store.files import Files
from gerede.store.index import KIND_TERMS, Change, Index
from gerede.store.periods import NOBODY, Game, Periods
from gerede.store.scoring import score
from gerede.store.sqlite import Notes, column, rows, texts
from gerede.store.standing import Lens
from gerede.store.work import Work

_FOLLOWED = (Outcome, Resolution, Profile)
_SCORED = (Opinion, Row, Closing, Resolution)
_REPLAY_STEP = 64

_SCHEMA = """
CREATE TABLE IF NOT EXISTS stale(mark INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS scored(subject TEXT PRIMARY KEY, until TEXT, shape TEXT, games BLOB);
"""


class _Progress(Struct):
    period_seconds: int = 0
    tau: float = 0.0
    # By term: the seq up to which each followed kind has been taken in.
    through: dict[str, int] = {}
    # No record with a greater id can change a side that was scored.
    scored_until: str = ""


class Ratings:
    def __init__(
        self,
        db: apsw.Connection,
        index: Index,
        files: Files,
        lens: Lens,
        moved: Callable[[str | None], None],
    ) -> None:
        self._db = db
        self._index = index
        self._files = files
        self._lens = lens
        db.execute(_SCHEMA)
        self._notes = Notes(db)
        self._progress: _Progress = self._notes.get("ratings", _Progress) or _Progress()
        self.periods = Periods(db, moved)
        self._news = True
        self.settled = False
        # A view of the past is made for a question or two, so it starts out rating only the
        # agents of the first. None stands for everyone.
        self._scope: set[str] | None = None if lens == Lens() else set()

    @property
    def basis(self) -> tuple[int, float]:
        """The `period_seconds` and `tau` in use. A policy read before a pause may differ."""
        return self._progress.period_seconds, self._progress.tau

    def apply(self, change: Change) -> bool:
        """True if ratings may have changed."""
        news = not change.kinds.isdisjoint((*_FOLLOWED, PolicyChange))
        for seq, record, was_live, is_live in change.flips:
            if isinstance(record, Outcome):
                if seq <= self._progress.through.get(KIND_TERMS[Outcome], 0):
                    games = self._games(record)
                    self._count(games * is_live, games * was_live)
            elif isinstance(record, (*_SCORED, Profile)):
                news |= self._mark(record.subjects())
        if not change.kinds.isdisjoint((Closing, CaseType)):
            for record in (*change.records, *(flip.record for flip in change.flips)):
                news |= self._mark(self._reshaped_by(record))
        if change.lowest_id < self._progress.scored_until:
            news |= self._mark(self._with_late_sides(change))
        if news:
            self._news, self.settled = True, False
        return news

    def settle(self, agents: Collection[str] | None = None) -> Work[None]:
        """Makes the ratings of these agents, or of all, right until the caller next yields."""
        if self._scope is not None and (agents is None or not self._scope.issuperset(agents)):
            self._widen(None if agents is None or self._scope else set(agents))
        steps = 0
        while not self.settled:
            if self._news:
                yield from self._take_in()
            elif (period := self.periods.first_due()) is None:
                self.settled = True
            # A few steps usually finish the job, and cost less than asking whom they reach.
            elif (steps := steps + 1) == 4 and not self._reaches(period, agents):
                return
            else:
                self.periods.replay(period, self._progress.tau, _REPLAY_STEP)
                # A pause after the last step would let each new write undo a whole pool's work.
                if self.periods.first_due() is not None:
                    yield

    def _widen(self, scope: set[str] | None) -> None:
        self._scope = scope
        self._restart(*self.basis)

    def _restart(self, period_seconds: int, tau: float) -> None:
        self.periods.clear()
        self._db.execute("DELETE FROM stale; DELETE FROM scored")
        self._progress = _Progress(period_seconds, tau)
        self._news, self.settled = True, False

    def _count(self, added: list[Game], removed: list[Game]) -> None:
        scope = self._scope
        if scope is not None and any(it.opponent and it.agent in scope for it in added):
            self._widen(None)
        else:
            self.periods.count(added, removed, scope)

    def _reaches(self, period: int, agents: Collection[str] | None) -> bool:
        return agents is None or any(self.periods.plays_from(it, period) for it in agents)

    def _take_in(self) -> Work[None]:
        policy = yield from self._files.policy()
        if (policy.period_seconds, policy.tau) != self.basis:
            self._restart(policy.period_seconds, policy.tau)
        progress = self._progress
        caught_up = [self._follow(kind) for kind in _FOLLOWED]
        self._notes.put("ratings", self._progress)
        if not all(caught_up) or progress is not self._progress:
            yield
            return
        stale = rows(self._db, "SELECT mark, subject FROM stale LIMIT 32")
        self._news = bool(stale)
        for mark, subject in stale:
            if self._is_marked(mark):
                yield from self._refresh(mark, subject)
                yield

    def _follow(self, kind: type[Record]) -> bool:
        term = KIND_TERMS[kind]
        through = self._progress.through
        page = self._index.select(term, through.get(term, 0), self._lens)
        if kind is Outcome:
            self._count([game for record in page.records for game in self._games(record)], [])
        else:
            self._mark({record.subjects()[0] for record in page.records})
        through[term] = page.through
        return page.through == self._index.head

    def _refresh(self, mark: int, subject: str) -> Work[None]:
        # A subject that is marked again while this waits has a new mark, and is done again.
        if subject[0] == AGENT:
            dossier = yield from self._files.dossier(name_of(subject))
            if self._is_marked(mark):
                self.periods.set_start(name_of(subject), dossier.start)
        elif subject[0] == CASE_TYPE:
            shape = (yield from self._files.definition(name_of(subject))).shape
            if self._is_marked(mark):
                # Agents define their types at every start, and mostly as they were.
                sql = "SELECT subject FROM scored WHERE subject BETWEEN ? AND ? AND shape != ?"
                self._mark(column(self._db, sql, *_cases_of(name_of(subject)), shape))
        else:
            shape = ""
            if subject[0] == CASE:
                shape = (yield from self._files.definition(case_of(subject)[0])).shape
            scored = yield from score(self._index, self._files, self._lens, subject)
            if self._is_marked(mark):
                games = [
                    Game(source, NOBODY, self._period(verdict.at_ms), *earned)
                    for verdict, scores in scored
                    for source, earned in scores.items()
                ]
                until = max((verdict.first_id for verdict, _ in scored), default="")
                self._rescore(subject, until, shape, games)
        self._db.execute("DELETE FROM stale WHERE mark = ?", (mark,))

    def _rescore(self, subject: str, until: str, shape: str, games: list[Game]) -> None:
        old = self._db.execute("DELETE FROM scored WHERE subject = ? RETURNING games", (subject,))
        self._count(games, msgspec.json.decode(old.get or b"[]", type=list[Game]))
        # A case is kept even with no verdict, as a new definition may revive a resolution.
        if until or subject[0] == CASE:
            row = subject, until, shape, msgspec.json.encode(games)
            self._db.execute("INSERT INTO scored VALUES (?, ?, ?, ?)", row)
            self._progress.scored_until = max(self._progress.scored_until, until)
            self._notes.put("ratings", self._progress)

    def _reshaped_by(self, record: Record) -> list[str]:
        """What to look at again, as a closing or a type may change who is scored."""
        sql = "SELECT subject FROM stale WHERE subject BETWEEN ?1 AND ?2"
        if isinstance(record, CaseType):
            return [*column(self._db, sql, *_cases_of(record.name)), *record.subjects()]
        if isinstance(record, Closing):
            sql += " UNION SELECT subject FROM scored WHERE subject = ?1"
            return column(self._db, sql, *record.subjects() * 2)
        return []

    def _with_late_sides(self, change: Change) -> list[str]:
        lowest: dict[str, str] = {}
        live = zip(change.records, change.subjects, strict=True)
        for record, subjects in (*live, *((it, it.subjects()) for it in change.void)):
            if isinstance(record, _SCORED):
                lowest[subjects[0]] = min(lowest.get(subjects[0], NEVER), record.id)
        if not lowest:
            return []
        sql = "SELECT subject, until FROM scored WHERE subject IN carray(?)"
        scored = rows(self._db, sql, texts(lowest))
        return [subject for subject, until in scored if lowest[subject] < until]

    def _mark(self, subjects: Iterable[str]) -> bool:
        if subjects := sorted(subjects):
            sql = "REPLACE INTO stale(subject) SELECT value FROM carray(?)"
            self._db.execute(sql, (texts(subjects),))
        return bool(subjects)

    def _is_marked(self, mark: int) -> bool:
        return bool(self._db.execute("SELECT 1 FROM stale WHERE mark = ?", (mark,)).get)

    def _games(self, outcome: Record) -> list[Game]:
        assert isinstance(outcome, Outcome) and outcome.at
        period, earned = self._period(milliseconds(outcome.at)), grains(outcome.score)
        games = [Game(outcome.agent, outcome.opponent or NOBODY, period, earned)]
        if outcome.opponent:
            games.append(Game(outcome.opponent, outcome.agent, period, GRAIN - earned))
        return games

    def _period(self, time_ms: int) -> int:
        return time_ms // (1000 * self._progress.period_seconds)


def _cases_of(type: str) -> tuple[str, str]:
    """The bounds of the subjects of a type's cases."""
    return case_subject(type, ""), end_of(case_subject(type, ""))
