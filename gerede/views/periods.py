"""Ratings, the one view that spans subjects: a tally and a rating for each agent and period.

A changed tally makes its period *due*. Replaying that, if it moves the rating, makes the agent's
next period due, for the agent and for those it meets there. So a late outcome costs only the
periods that it reaches.

Tallies are whole numbers, so taking an outcome back out of one is exact.
"""

from collections.abc import Callable, Iterable, Iterator, Set
from typing import NamedTuple

import apsw

from gerede.exact import GRAIN
from gerede.model.ratings import NEWCOMER, REFERENCE, SPIKE_POOL, Games, Rating, rate, spike
from gerede.sqlite import column, rows

# Beyond any period: times run from year 1 to year 9999.
FIRST, LAST = -(1 << 50), 1 << 50
# Stands for the reference as an opponent. No name is empty.
NOBODY = ""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS tally(agent TEXT, period INTEGER, opponent TEXT, played INTEGER,
    score INTEGER, PRIMARY KEY (agent, period, opponent)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rating(agent TEXT, period INTEGER, outcomes INTEGER,
    mu REAL, phi REAL, sigma REAL, PRIMARY KEY (agent, period)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS start(agent TEXT PRIMARY KEY, mu REAL, phi REAL, sigma REAL);
CREATE TABLE IF NOT EXISTS due(period INTEGER, agent TEXT, PRIMARY KEY (period, agent))
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS volume(period INTEGER PRIMARY KEY, played INTEGER);
"""


class Game(NamedTuple):
    """One side of an outcome. The score is in grains."""

    agent: str
    opponent: str
    period: int
    score: int


class Rated(NamedTuple):
    rating: Rating
    outcomes: int


class Period(NamedTuple):
    number: int
    prior: Rating
    games: list[Games]
    posterior: Rating


class Periods:
    def __init__(self, db: apsw.Connection, moved: Callable[[str | None], None]) -> None:
        """`moved` is told of each agent whose rating changes; None stands for all."""
        self._db = db
        self._moved = moved
        db.execute(_SCHEMA)
        self._newest = self._find_newest()

    def clear(self) -> None:
        self._db.execute(
            "DELETE FROM tally; DELETE FROM rating; DELETE FROM start;"
            "DELETE FROM due; DELETE FROM volume"
        )
        self._newest = FIRST
        self._moved(None)

    def count(self, added: Iterable[Game], removed: Iterable[Game], only: Set[str] | None) -> None:
        """With `only`, other agents' games serve just to tell which period is the newest."""
        changes: dict[tuple[str, int, str], tuple[int, int]] = {}
        volumes: dict[int, int] = {}
        for sign, games in ((1, added), (-1, removed)):
            for agent, opponent, period, score in games:
                volumes[period] = volumes.get(period, 0) + sign
                if only is None or agent in only:
                    played, total = changes.get((agent, period, opponent), (0, 0))
                    changes[agent, period, opponent] = played + sign, total + sign * score
        if not volumes:
            return
        tallies = [(*key, *change) for key, change in changes.items() if change != (0, 0)]
        self._db.executemany(
            """INSERT INTO tally VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
               SET played = played + excluded.played, score = score + excluded.score""",
            tallies,
        )
        self._db.executemany(
            """INSERT INTO volume VALUES (?, ?)
               ON CONFLICT DO UPDATE SET played = played + excluded.played""",
            volumes.items(),
        )
        due = {(period, agent) for agent, period, *_ in tallies}
        self._db.executemany("INSERT OR IGNORE INTO due VALUES (?, ?)", due)
        if (newest := self._find_newest()) != self._newest:
            self._newest = newest
            self._moved(None)

    def set_start(self, agent: str, start: Rating) -> None:
        if start != self._start(agent):
            self._db.execute("REPLACE INTO start VALUES (?, ?, ?, ?)", (agent, *start))
            self._moved(agent)
            self._spread(agent, FIRST)

    def first_due(self) -> int | None:
        period: int | None = self._db.execute("SELECT min(period) FROM due").get
        return period

    def plays_from(self, agent: str, period: int) -> bool:
        """False if no replay from this period on can change the agent's rating."""
        sql = "SELECT 1 FROM tally WHERE agent = ? AND period >= ? LIMIT 1"
        return bool(self._db.execute(sql, (agent, period)).get)

    def replay(self, period: int, tau: float, budget: int) -> None:
        """Rates due agents of the first due period, until about `budget` tallies are used."""
        priors: dict[str, Rated] = {}
        sql = "SELECT agent FROM due WHERE period = ? LIMIT ?"
        for agent in column(self._db, sql, period, budget):
            games = self._games(agent, period, priors)
            if games:
                prior, outcomes = priors.get(agent) or self._before(agent, period)
                outcomes += sum(game.played for game in games)
                self._db.execute(
                    """INSERT INTO rating VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
                       SET (outcomes, mu, phi, sigma) = (?3, ?4, ?5, ?6)
                       WHERE (outcomes, mu, phi, sigma) != (?3, ?4, ?5, ?6)""",
                    (agent, period, outcomes, *rate(prior, games, tau)),
                )
            else:
                key = agent, period
                self._db.execute("DELETE FROM tally WHERE agent = ? AND period = ?", key)
                self._db.execute("DELETE FROM rating WHERE agent = ? AND period = ?", key)
            self._moved(agent)
            # An emptied period passes on whatever made it due, even if it was never rated.
            if self._db.changes() or not games:
                self._spread(agent, period)
            self._db.execute("DELETE FROM due WHERE period = ? AND agent = ?", (period, agent))
            if (budget := budget - len(games)) <= 0:
                return

    def current(self, agent: str) -> Rated:
        """Idle periods count up to the newest in which anyone has an outcome, not up to now."""
        return self._before(agent, self._newest + 1)

    def history(self, agent: str, before: int = LAST) -> Iterator[Period]:
        """The agent's rated periods, newest first."""
        while row := self._last_row(agent, before):
            before, _, *posterior = row
            prior = self._before(agent, before).rating
            yield Period(before, prior, self._games(agent, before, {}), Rating(*posterior))

    def spike(self, agent: str, period: Period, tau: float) -> int:
        pool, prior = list(period.games), period.prior
        earlier = self.history(agent, period.number)
        while sum(game.played for game in pool) < SPIKE_POOL and (more := next(earlier, None)):
            pool, prior = pool + more.games, more.prior
        return spike(prior, pool, tau)

    def _games(self, agent: str, period: int, priors: dict[str, Rated]) -> list[Games]:
        sql = "SELECT opponent, played, score FROM tally WHERE agent = ? AND period = ? AND played"
        games = []
        for opponent, played, score in rows(self._db, sql, agent, period):
            if opponent != NOBODY and opponent not in priors:
                priors[opponent] = self._before(opponent, period)
            rating = REFERENCE if opponent == NOBODY else priors[opponent].rating
            games.append(Games(rating, played, score / GRAIN))
        return games

    def _before(self, agent: str, period: int) -> Rated:
        if row := self._last_row(agent, period):
            last, outcomes, mu, phi, sigma = row
            return Rated(Rating(mu, phi, sigma).idled(period - last - 1), outcomes)
        return Rated(self._start(agent), 0)

    def _last_row(self, agent: str, before: int) -> tuple[int, int, float, float, float] | None:
        sql = """SELECT period, outcomes, mu, phi, sigma FROM rating
                 WHERE agent = ? AND period < ? ORDER BY period DESC LIMIT 1"""
        row: tuple[int, int, float, float, float] | None = self._db.execute(
            sql, (agent, before)
        ).get
        return row

    def _start(self, agent: str) -> Rating:
        row = self._db.execute("SELECT mu, phi, sigma FROM start WHERE agent = ?", (agent,)).get
        return Rating(*row) if row else NEWCOMER

    def _spread(self, agent: str, after: int) -> None:
        sql = "SELECT min(period) FROM tally WHERE agent = ? AND period > ? AND played"
        if (period := self._db.execute(sql, (agent, after)).get) is not None:
            self._db.execute(
                """INSERT OR IGNORE INTO due SELECT ?2, ?1 UNION ALL SELECT ?2, opponent FROM tally
                   WHERE agent = ?1 AND period = ?2 AND opponent != '' AND played""",
                (agent, period),
            )

    def _find_newest(self) -> int:
        newest = self._db.execute("SELECT max(period) FROM volume WHERE played").get
        return FIRST if newest is None else int(newest)
