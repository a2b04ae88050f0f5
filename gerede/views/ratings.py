"""Keeps the rating periods in step with the records, on demand.

Taking in a record costs next to nothing here. The work is done by `settle`, which a reader runs
before it looks at a rating.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

import apsw
import msgspec

from gerede.exact import GRAIN, grains
from gerede.index.index import Change, Index
from gerede.index.register import LATEST, Flip, Lens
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
    AGENT,
    CASE_TYPE,
    POLICY,
    RATED,
    SOURCE,
    case_of,
    case_subject,
    end_of,
    name_of,
)
from gerede.records.subjects import subject as subject_of
from gerede.sqlite import column, rows, texts
from gerede.views import margins
from gerede.views.folds import Folds
from gerede.views.followers import Follower
from gerede.views.margins import Margins, SlotMiss, slot_key
from gerede.views.periods import NOBODY, Game, Periods
from gerede.views.scoring import Scored, score
from gerede.work import Work

_REPLAY_STEP = 64
# A subject with so many records is slow to score, so it is worth asking whom it reaches.
_LARGE_RECORDS = 1024
_FEW_AGENTS = 256
# Keys: of whatever may move some rating, and of what has moved them all.
_NEWS, _EVERYONE = "?news", "?everyone"

decode_counted = msgspec.json.Decoder(tuple[list[Game], list[SlotMiss]]).decode


class Ratings(Follower):
    name, version = "ratings", 4
    # `until` bounds the ids of the sides that were scored, and `ruled` those of definitions. As
    # of `since` or any later id, the subject counted the same.
    schema = f"""CREATE TABLE IF NOT EXISTS
        scored(subject TEXT PRIMARY KEY, until TEXT, ruled TEXT, since TEXT, counted BLOB);
        CREATE INDEX IF NOT EXISTS scored_by_until ON scored(until); {margins.SCHEMA}"""

    def __init__(self, db: apsw.Connection, index: Index, folds: Folds) -> None:
        super().__init__(db, index, folds)
        self._versions = versions = folds.versions
        # Not through `self`: a cycle would keep each view of the past until the collector came.
        self.periods = Periods(db, lambda agent: versions.touch({_key_of(agent)}))
        self._margins = Margins(db, self._versions)
        # The `period_seconds` and `tau` in use. A policy read before a pause may differ.
        basis = self._notes.get("basis", tuple[int, float]) if self.through else None
        self.basis: tuple[int, float] = basis or (0, 0.0)
        # No record with a greater id can change a side that was scored.
        self._scored_until = db.execute("SELECT max(until) FROM scored").get or ""
        self._news = True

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
        if rated := [it for it in change.void if it.is_rated and not isinstance(it, Outcome)]:
            # They count for nothing now, but may have in the past.
            news |= self._mark(self._reached_by(rated))
        if change.flips or change.lowest_id < self._scored_until:
            news |= self._mark(self._with_other_sides(change))
        if news:
            self._unsettle()
            self._versions.touch({_NEWS})

    def settle(self, agents: Collection[str] | None = None) -> Work[None]:
        """Makes the ratings of these agents, or of all, right until the caller next yields."""
        # Whose rating a new outcome moves is known only once someone has replayed it.
        self._versions.note(_NEWS)
        if not self.settled:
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

    def counted_as_of(self, subjects: Collection[str], lens: Lens) -> dict[str, bytes]:
        """Of those that count now as they did then: what `scored` holds."""
        unread = self._index.select(RATED, self.through, lens.history())
        if not subjects or unread.records or unread.through < self._index.head:
            return {}
        sql = """SELECT subject, counted FROM scored WHERE subject IN carray(?) AND since <= ?
            AND NOT EXISTS (SELECT 1 FROM marked WHERE follower = ? AND subject = scored.subject)"""
        return dict(rows(self._db, sql, texts(subjects), lens.written, self.name))

    def _settle(self, agents: Collection[str] | None) -> Work[None]:
        steps = 0
        while not self.settled:
            if self._news and (yield from self._take_in(agents)):
                continue
            if (period := self.periods.first_due()) is None:
                if self._news:
                    return
                self._versions.worked_off.add(_NEWS)
            # A few steps usually finish the job, and cost less than asking whom they reach.
            elif (steps := steps + 1) == 4 and not self._reaches(period, agents):
                return
            else:
                self.periods.replay(period, self.basis[1], _REPLAY_STEP)
                # A pause after the last step would let each new write undo a whole pool's work.
                if self.periods.first_due() is not None:
                    yield

    def _restart(self, basis: tuple[int, float]) -> None:
        self.periods.clear()
        self._margins.clear()
        self._db.execute("DELETE FROM scored")
        self._rewind()
        self._rebase(basis)

    def _rebase(self, basis: tuple[int, float]) -> None:
        self._notes.put("basis", basis)
        self.basis = basis
        self._unsettle()

    def _unsettle(self) -> None:
        self._news = True
        self._versions.worked_off.discard(_NEWS)

    def _count(self, added: list[Game], removed: list[Game]) -> None:
        self.periods.count(added, removed)

    def _reaches(self, period: int, agents: Collection[str] | None) -> bool:
        return agents is None or any(self.periods.plays_from(it, period) for it in agents)

    def _take_in(self, agents: Collection[str] | None) -> Work[bool]:
        """Whether there was anything that these agents' ratings had to wait for."""
        policy = yield from self._folds.policy()
        if (basis := (policy.period_seconds, policy.tau))[0] != self.basis[0]:
            self._restart(basis)
        elif basis != self.basis:
            self.periods.rate_again()
            self._rebase(basis)
        self._news, may_wait = self.is_behind(), partial(self._spares, agents)
        if not (self._news and self.is_behind(may_wait)):
            return False
        yield from self.catch_up(may_wait)
        return True

    def _spares(self, agents: Collection[str] | None, subject: str) -> bool:
        """Whether a subject is large, and its scores cannot move these agents."""
        seqs = self._index.seqs
        return (
            agents is not None
            and 0 < len(agents) <= _FEW_AGENTS
            and subject[0] != AGENT
            and len(seqs(subject, 0, _LARGE_RECORDS)) == _LARGE_RECORDS
            and not any(seqs(subject_of(SOURCE, it), 0, 1, subject) for it in agents)
            and not any(map(self.periods.has_met_others, agents))
        )

    def _step(self) -> None:
        page = self._index.select(RATED, self.through, self._folds.lens)
        self.through = page.through
        self._take(page.records)

    def _take(self, records: list[Record]) -> None:
        self._mark(self._reached_by(it for it in records if not isinstance(it, Outcome)))
        outcomes = (record for record in records if isinstance(record, Outcome))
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
        # Fetched again, as the first may have left the cache and missed what the scores have seen.
        ruled, inputs = "", {subject: (yield from self._folds.at(subject))}
        if isinstance(fold, CaseFile):
            definition = yield from self._folds.of(Definition, case_of(subject)[0])
            inputs[fold.shaped_by(subject)] = definition
            ruled = max(
                (definition.settled_by(name, it.latest_id) for name, it in fold.verdicts.items()),
                default="",
            )
        since = max(it.newest for it in inputs.values())
        if any(map(self._index.may_have_void, inputs)):
            since = self._index.register.greatest_id
        return partial(self._rescore, subject, ruled, since, scored)

    def _rescore(self, subject: str, ruled: str, since: str, scored: list[Scored]) -> None:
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
        old_games, old_misses = decode_counted(old.get or b"[[],[]]")
        self._count(games, old_games)
        self._margins.count(missed, old_misses)
        until = max((it.verdict.first_id for it in scored), default="")
        if until or ruled:
            row = subject, until, ruled, since, msgspec.json.encode((games, missed))
            self._db.execute("INSERT INTO scored VALUES (?, ?, ?, ?, ?)", row)
            self._scored_until = max(self._scored_until, until)

    def _with_other_sides(self, change: Change) -> list[str]:
        """The scored subjects with a new or flipped record from before their verdict."""
        lowest: dict[str, str] = {}
        for record in (*change.records, *change.void, *self._telling(change.flips)):
            for subject in record.subjects()[:1]:
                lowest[subject] = min(lowest.get(subject, NEVER), record.id)
        if not lowest:
            return []
        sql = "SELECT subject, until FROM scored WHERE subject IN carray(?)"
        scored = rows(self._db, sql, texts(lowest))
        return [subject for subject, until in scored if lowest[subject] < until]

    def _telling(self, flips: list[Flip]) -> Iterator[Record]:
        """All but the sides that their sources took back after the last verdict, which stand."""
        sql = "SELECT until FROM scored WHERE subject = ?"
        for seq, record, was_live, _ in flips:
            if was_live and record.subjects():
                until = self._db.execute(sql, record.subjects()[:1]).get or ""
                if not self._index.register.hidden([seq], Lens(LATEST, LATEST, until)):
                    continue
            yield record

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
