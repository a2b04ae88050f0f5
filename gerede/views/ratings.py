"""Keeps the rating periods in step with the records, on demand.

Taking in a record costs next to nothing here. The work is done by `settle`, which a reader runs
before it looks at a rating.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial

import apsw
import msgspec

from gerede.exact import GRAIN, grains
from gerede.index.index import Change, Index
from gerede.index.register import Lens
from gerede.model.agents import Dossier
from gerede.model.cases import CaseFile, Definition
from gerede.model.estimates import Calibration, misses
from gerede.model.ratings import Rated
from gerede.records.ids import NEVER, milliseconds
from gerede.records.kinds import (
    CaseType,
    Outcome,
    Record,
)
from gerede.records.subjects import (
    CASE_TYPE,
    POLICY,
    RATED,
    case_of,
    case_subject,
    end_of,
    name_of,
)
from gerede.sqlite import column, rows, texts
from gerede.views import margins
from gerede.views.folds import Folds
from gerede.views.followers import Follower
from gerede.views.margins import Margins, SlotMiss, slot_key
from gerede.views.periods import NOBODY, Game, Periods
from gerede.views.scoring import Scored, score
from gerede.work import Work

_REPLAY_STEP = 64
# Keys: of whatever may move some rating, and of what has moved them all.
_NEWS, _EVERYONE = "?news", "?everyone"

_decode_counted = msgspec.json.Decoder(tuple[list[Game], list[SlotMiss]]).decode


class Ratings(Follower):
    name, version = "ratings", 3
    # `until` bounds the ids of the sides that were scored, and `ruled` those of definitions.
    schema = f"""CREATE TABLE IF NOT EXISTS
        scored(subject TEXT PRIMARY KEY, until TEXT, ruled TEXT, counted BLOB);
        CREATE INDEX IF NOT EXISTS scored_by_until ON scored(until); {margins.SCHEMA}"""

    def __init__(self, db: apsw.Connection, index: Index, folds: Folds) -> None:
        super().__init__(db, index, folds)
        self._versions = folds.versions
        self.periods = Periods(db, lambda agent: self._versions.touch({_key_of(agent)}))
        self._margins = Margins(db, self._versions)
        # The `period_seconds` and `tau` in use. A policy read before a pause may differ.
        basis = self._notes.get("basis", tuple[int, float]) if self.through else None
        self.basis: tuple[int, float] = basis or (0, 0.0)
        # No record with a greater id can change a side that was scored.
        self._scored_until = db.execute("SELECT max(until) FROM scored").get or ""
        self._news = True
        # A view of the past is made for a question or two, so it starts out rating only the
        # agents of the first. None stands for everyone.
        self._scope: set[str] | None = None if folds.lens == Lens() else set()

    @property
    def settled(self) -> bool:
        return _NEWS in self._versions.worked_off

    def apply(self, change: Change) -> None:
        news = RATED in change.touched or POLICY in change.touched
        for seq, record, was_live, is_live in change.flips:
            if not isinstance(record, Outcome):
                news |= record.is_rated and self._mark(self._reached_by([record]))
            elif seq <= self.through:
                games = self._games(record)
                self._count(games * is_live, games * was_live)
        if change.flips or change.lowest_id < self._scored_until:
            news |= self._mark(self._with_other_sides(change))
        if news:
            self._unsettle()
            self._versions.touch({_NEWS})

    def settle(self, agents: Collection[str] | None = None) -> Work[None]:
        """Makes the ratings of these agents, or of all, right until the caller next yields."""
        # Whose rating a new outcome moves is known only once someone has replayed it.
        self._versions.note(_NEWS)
        if not self.settled or self._scope is not None:
            yield from self._versions.apart(self._settle(agents))

    def current(self, agent: str) -> Work[Rated]:
        """What is made of it may be kept, and used again after any `settle` of this agent."""
        yield from self._versions.apart(self._settle((agent,)))
        self._versions.note(_key_of(agent))
        self._versions.note(_EVERYONE)
        return self.periods.current(agent)

    def calibration(self, type: str, slot: str) -> Work[Calibration]:
        yield from self.settle(())
        return (yield from self._margins.calibration(type, slot))

    def _settle(self, agents: Collection[str] | None) -> Work[None]:
        if self._scope is not None and (agents is None or not self._scope.issuperset(agents)):
            self._widen(None if agents is None or self._scope else set(agents))
        steps = 0
        while not self.settled:
            if self._news:
                yield from self._take_in()
            elif (period := self.periods.first_due()) is None:
                self._versions.worked_off.add(_NEWS)
            # A few steps usually finish the job, and cost less than asking whom they reach.
            elif (steps := steps + 1) == 4 and not self._reaches(period, agents):
                return
            else:
                self.periods.replay(period, self.basis[1], _REPLAY_STEP)
                # A pause after the last step would let each new write undo a whole pool's work.
                if self.periods.first_due() is not None:
                    yield

    def _widen(self, scope: set[str] | None) -> None:
        self._scope = scope
        self._restart(self.basis)

    def _restart(self, basis: tuple[int, float]) -> None:
        self.periods.clear()
        self._margins.clear()
        self._db.execute("DELETE FROM scored")
        self._rewind()
        self._notes.put("basis", basis)
        self.basis = basis
        self._unsettle()

    def _unsettle(self) -> None:
        self._news = True
        self._versions.worked_off.discard(_NEWS)

    def _count(self, added: list[Game], removed: list[Game]) -> None:
        scope = self._scope
        if scope is not None and any(it.opponent and it.agent in scope for it in added):
            self._widen(None)
        else:
            self.periods.count(added, removed, scope)

    def _reaches(self, period: int, agents: Collection[str] | None) -> bool:
        return agents is None or any(self.periods.plays_from(it, period) for it in agents)

    def _take_in(self) -> Work[None]:
        policy = yield from self._folds.policy()
        if (basis := (policy.period_seconds, policy.tau)) != self.basis:
            self._restart(basis)
        self._news = self.is_behind
        yield from self.catch_up()

    def _step(self) -> None:
        page = self._index.select(RATED, self.through, self._folds.lens)
        self.through = page.through
        self._mark(self._reached_by(it for it in page.records if not isinstance(it, Outcome)))
        outcomes = (record for record in page.records if isinstance(record, Outcome))
        self._count([game for outcome in outcomes for game in self._games(outcome)], [])

    def _reached_by(self, records: Iterable[Record]) -> set[str]:
        """The subjects whose scores these may change."""
        subjects, types = set(), dict[str, str]()
        for record in records:
            if (subject := record.subjects()[0])[0] != CASE_TYPE:
                subjects.add(subject)
            else:
                # An alias reaches every case, and a definition only what was resolved after it.
                since = record.id if isinstance(record, CaseType) else ""
                types[subject] = min(types.get(subject, NEVER), since)
        sql = "SELECT subject FROM scored WHERE subject BETWEEN ? AND ? AND ruled > ?"
        for subject, since in types.items():
            cases = case_subject(name_of(subject), "")
            subjects.update(column(self._db, sql, cases, end_of(cases), since))
        return subjects

    def _refresh(self, subject: str) -> Work[Callable[[], object]]:
        fold = yield from self._folds.at(subject)
        if isinstance(fold, Dossier):
            return partial(self.periods.set_start, name_of(subject), fold.start)
        scored = yield from score(self._index, self._folds, subject)
        ruled = ""
        if isinstance(fold, CaseFile):
            definition = yield from self._folds.of(Definition, case_of(subject)[0])
            ruled = max(
                (definition.settled_by(name, it.latest_id) for name, it in fold.verdicts.items()),
                default="",
            )
        return partial(self._rescore, subject, ruled, scored)

    def _rescore(self, subject: str, ruled: str, scored: list[Scored]) -> None:
        games = [
            Game(source, NOBODY, self._period(it.verdict.at_ms), *earned)
            for it in scored
            for source, earned in it.scores.items()
        ]
        missed = [
            (slot_key(case_of(subject)[0], slot), miss)
            for verdict, _, slot, sides in scored
            if slot and sides and sides.slot.mode == "estimate"
            for miss in misses(sides.judged(), verdict.truth)
        ]
        old = self._db.execute("DELETE FROM scored WHERE subject = ? RETURNING counted", (subject,))
        old_games, old_misses = _decode_counted(old.get or b"[[],[]]")
        self._count(games, old_games)
        self._margins.count(missed, old_misses)
        until = max((it.verdict.first_id for it in scored), default="")
        if until or ruled:
            row = subject, until, ruled, msgspec.json.encode((games, missed))
            self._db.execute("INSERT INTO scored VALUES (?, ?, ?, ?)", row)
            self._scored_until = max(self._scored_until, until)

    def _with_other_sides(self, change: Change) -> list[str]:
        """The scored subjects with a new or flipped record from before their verdict."""
        lowest: dict[str, str] = {}
        for record in (*change.records, *change.void, *(flip.record for flip in change.flips)):
            for subject in record.subjects()[:1]:
                lowest[subject] = min(lowest.get(subject, NEVER), record.id)
        if not lowest:
            return []
        sql = "SELECT subject, until FROM scored WHERE subject IN carray(?)"
        scored = rows(self._db, sql, texts(lowest))
        return [subject for subject, until in scored if lowest[subject] < until]

    def _games(self, outcome: Outcome) -> list[Game]:
        assert outcome.at
        period, earned = self._period(milliseconds(outcome.at)), grains(outcome.score)
        games = [Game(outcome.agent, outcome.opponent or NOBODY, period, earned)]
        if outcome.opponent:
            games.append(Game(outcome.opponent, outcome.agent, period, GRAIN - earned))
        return games

    def _period(self, time_ms: int) -> int:
        return time_ms // (1000 * self.basis[0])


def _key_of(agent: str | None) -> str:
    return _EVERYONE if agent is None else "=" + agent
