"""Ratings, the one view that spans subjects: a tally and a rating for each agent and period.

A changed tally makes its period *due* for its agent. Replaying that rates the agent, with the whole
pool if it met others there. A rating that moves makes its agent's next period due. So a late
outcome costs only the periods that it reaches.

Tallies are whole numbers of grains, so taking an outcome back out of one is exact.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import apsw

from gerede.exact import GRAIN, total
from gerede.model.pools import Entrant, rate_pool
from gerede.model.ratings import (
    NEWCOMER,
    REFERENCE,
    SPIKE_GAMES,
    SPIKE_MEMORY,
    Games,
    Rated,
    Rating,
    rate,
    spike,
)
from gerede.sqlite import rows

# Beyond any period: times run from year 1 to year 9999.
FIRST, LAST = -(1 << 50), 1 << 50
# Stands for the reference as an opponent. No name is empty.
NOBODY = ""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS tally(agent TEXT, period INTEGER, opponent TEXT, outcomes INTEGER,
    played INTEGER, score INTEGER, PRIMARY KEY (agent, period, opponent)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rating(agent TEXT, period INTEGER, outcomes INTEGER, played INTEGER,
    mu REAL, phi REAL, sigma REAL, PRIMARY KEY (agent, period)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS start(agent TEXT PRIMARY KEY, mu REAL, phi REAL, sigma REAL);
CREATE TABLE IF NOT EXISTS due(period INTEGER, agent TEXT, PRIMARY KEY (period, agent))
    WITHOUT ROWID;
"""


class Game(NamedTuple):
    """One side of an outcome. In grains, it wins `score` of the `strength` at stake."""

    agent: str
    opponent: str
    period: int
    score: int
    strength: int = GRAIN


class Period(NamedTuple):
    number: int
    prior: Rating
    outcomes: int
    games: list[Games]
    posterior: Rating

    @property
    def played(self) -> float:
        return total(game.played for game in self.games)


class _Career(NamedTuple):
    """All of an agent's outcomes up to its `last` period. `played` is in grains."""

    rating: Rating
    # Before its first period, an agent has not been idle.
    last: int = LAST
    outcomes: int = 0
    played: int = 0


class _Replay(NamedTuple):
    """The rating of a pool, under way. It is kept only in memory, and can be begun again."""

    period: int
    # The agents whose tallies or priors it has read.
    read: dict[str, _Career]
    steps: Iterator[int]


class Periods:
    def __init__(self, db: apsw.Connection, moved: Callable[[str | None], None]) -> None:
        """`moved` is told of each agent whose rating changes; None stands for all."""
        self._db = db
        self._moved = moved
        self._replay: _Replay | None = None
        # Doubles the budget each time that a replay is overtaken, so writes cannot starve it.
        self._haste = 1
        db.execute(_SCHEMA)

    def clear(self) -> None:
        self._db.execute(
            "DELETE FROM tally; DELETE FROM rating; DELETE FROM start; DELETE FROM due"
        )
        self._replay = None
        self._moved(None)

    def rate_again(self) -> None:
        """For another `tau`. Each new rating makes its agent's next period due."""
        self._db.execute("""DELETE FROM rating; INSERT OR IGNORE INTO due
            SELECT min(period), agent FROM tally WHERE outcomes GROUP BY agent""")
        self._replay = None
        self._moved(None)

    def count(self, added: Iterable[Game], removed: Iterable[Game]) -> None:
        changes: dict[tuple[str, int, str], list[int]] = {}
        for sign, games in ((1, added), (-1, removed)):
            for agent, opponent, period, score, strength in games:
                change = changes.setdefault((agent, period, opponent), [0, 0, 0])
                change[0] += sign
                change[1] += sign * strength
                change[2] += sign * score
        tallies = {key: change for key, change in changes.items() if any(change)}
        if not tallies:
            return
        self._db.executemany(
            """INSERT INTO tally VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
               SET outcomes = outcomes + ?4, played = played + ?5, score = score + ?6""",
            [(*key, *change) for key, change in tallies.items()],
        )
        due = {(period, agent) for agent, period, _ in tallies}
        self._db.executemany("INSERT OR IGNORE INTO due VALUES (?, ?)", due)
        if (it := self._replay) and any(at == it.period and by in it.read for at, by in due):
            self._overtake()

    def set_start(self, agent: str, start: Rating) -> None:
        if start != self._start(agent):
            self._db.execute("REPLACE INTO start VALUES (?, ?, ?, ?)", (agent, *start))
            self._moved(agent)
            self._spread(agent, FIRST)
            if self._replay and agent in self._replay.read:
                self._overtake()

    def first_due(self) -> int | None:
        period: int | None = self._db.execute("SELECT min(period) FROM due").get
        return period

    def plays_from(self, agent: str, period: int) -> bool:
        """False if no replay from this period on can change the agent's rating."""
        sql = "SELECT 1 FROM tally WHERE agent = ? AND period >= ? LIMIT 1"
        return bool(self._db.execute(sql, (agent, period)).get)

    def has_met_others(self, agent: str) -> bool:
        sql = "SELECT 1 FROM tally WHERE agent = ? AND opponent != ? LIMIT 1"
        return bool(self._db.execute(sql, (agent, NOBODY)).get)

    def replay(self, period: int, tau: float, budget: int) -> None:
        """Rates due agents of the first due period, until about `budget` tallies are used."""
        if self._replay and self._replay.period != period:
            self._overtake()
        budget *= self._haste
        while budget > 0 and (replay := self._replay or self._begin(period, tau)):
            self._replay = replay
            for used in replay.steps:
                if (budget := budget - used) <= 0:
                    return
            self._replay, self._haste, budget = None, 1, budget - 1

    def current(self, agent: str) -> Rated:
        rating, _, outcomes, played = self._before(agent, LAST)
        return Rated(rating, self._start(agent), outcomes, played / GRAIN)

    def history(self, agent: str, before: int = LAST) -> Iterator[Period]:
        """The agent's rated periods, newest first."""
        while after := self._last(agent, before):
            before = after.last
            entrant, outcomes, _ = self._entrant(agent, before, {})
            yield Period(before, entrant.prior, outcomes, [*entrant.games.values()], after.rating)

    def spike(self, agent: str, period: Period, tau: float) -> int:
        joined = _enough(chain([period], self.history(agent, period.number)), 1)
        return spike(joined[-1].prior, [game for it in joined for game in it.games], tau)

    def spirals_down(self, agent: str, tau: float) -> bool:
        """A few stray outcomes, faint or dated far ahead, do not hide a fall."""
        latest = _enough(self.history(agent), SPIKE_MEMORY)
        return any(self.spike(agent, period, tau) < 0 for period in latest)

    def _begin(self, period: int, tau: float) -> _Replay | None:
        agent = self._db.execute("SELECT agent FROM due WHERE period = ? LIMIT 1", (period,)).get
        if agent is None:
            return None
        priors: dict[str, _Career] = {}
        return _Replay(period, priors, self._rate(agent, period, tau, priors))

    def _overtake(self) -> None:
        self._replay, self._haste = None, 2 * self._haste

    def _rate(
        self, first: str, period: int, tau: float, priors: dict[str, _Career]
    ) -> Iterator[int]:
        """Rates the pool of the agent `first`, and yields how many tallies each step has used."""
        pool: dict[str, Entrant] = {}
        counts: dict[str, tuple[int, int]] = {}
        members, found = [first], {first, NOBODY}
        for agent in members:
            pool[agent], outcomes, played = self._entrant(agent, period, priors)
            counts[agent] = priors[agent].outcomes + outcomes, priors[agent].played + played
            members += [it for it in pool[agent].games if it not in found]
            found.update(pool[agent].games)
            if len(members) > 1:
                yield len(pool[agent].games)
        prior, games = pool[first]
        if len(pool) > 1:
            ratings = yield from rate_pool(pool, tau)
        else:
            ratings = {first: rate(prior, [*games.values()], tau)} if games else {}
        # The first goes last: while it is due, a replay that was cut short is begun again.
        for agent in reversed(members):
            rating = ratings.get(agent)
            self._store(agent, period, _Career(rating, period, *counts[agent]) if rating else None)
            if agent != first:
                yield 1

    def _store(self, agent: str, period: int, career: _Career | None) -> None:
        key = agent, period
        if career:
            self._db.execute(
                """INSERT INTO rating VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
                   SET (outcomes, played, mu, phi, sigma) = (?3, ?4, ?5, ?6, ?7)
                   WHERE (outcomes, played, mu, phi, sigma) != (?3, ?4, ?5, ?6, ?7)""",
                (*key, career.outcomes, career.played, *career.rating),
            )
        else:
            self._db.execute("DELETE FROM tally WHERE agent = ? AND period = ?", key)
            self._db.execute("DELETE FROM rating WHERE agent = ? AND period = ?", key)
        # An emptied period passes on whatever made it due, even if it was never rated.
        if not career or self._db.changes():
            self._spread(agent, period)
        self._moved(agent)
        self._db.execute("DELETE FROM due WHERE agent = ? AND period = ?", key)

    def _entrant(
        self, agent: str, period: int, priors: dict[str, _Career]
    ) -> tuple[Entrant, int, int]:
        """With the period's number of outcomes, and their strength in grains."""
        sql = """SELECT opponent, outcomes, played, score FROM tally
                 WHERE agent = ? AND period = ? AND outcomes"""
        tallies = rows(self._db, sql, agent, period)
        for name in (agent, *(tally[0] for tally in tallies)):
            if name != NOBODY and name not in priors:
                priors[name] = self._before(name, period)
        games = {
            name: Games(priors[name].rating if name else REFERENCE, played / GRAIN, score / GRAIN)
            for name, _, played, score in tallies
        }
        outcomes, played = sum(it[1] for it in tallies), sum(it[2] for it in tallies)
        rating, last, *_ = priors[agent]
        return Entrant(rating.resumed(period - last - 1, played / GRAIN), games), outcomes, played

    def _before(self, agent: str, period: int) -> _Career:
        return self._last(agent, period) or _Career(self._start(agent))

    def _last(self, agent: str, before: int) -> _Career | None:
        sql = """SELECT period, outcomes, played, mu, phi, sigma FROM rating
                 WHERE agent = ? AND period < ? ORDER BY period DESC LIMIT 1"""
        if (row := self._db.execute(sql, (agent, before)).get) is None:
            return None
        period, outcomes, played, *rating = row
        return _Career(Rating(*rating), period, outcomes, played)

    def _start(self, agent: str) -> Rating:
        row = self._db.execute("SELECT mu, phi, sigma FROM start WHERE agent = ?", (agent,)).get
        return Rating(*row) if row else NEWCOMER

    def _spread(self, agent: str, after: int) -> None:
        self._db.execute(
            """INSERT OR IGNORE INTO due SELECT period, agent FROM tally
               WHERE agent = ? AND period > ? AND outcomes ORDER BY period LIMIT 1""",
            (agent, after),
        )


def _enough(periods: Iterator[Period], fewest: int) -> list[Period]:
    """The first of these periods that hold `SPIKE_GAMES` games, in no more periods than that."""
    taken: list[Period] = []
    for period in islice(periods, SPIKE_GAMES):
        taken.append(period)
        if len(taken) >= fewest and total(it.played for it in taken) >= SPIKE_GAMES:
            break
    return taken
