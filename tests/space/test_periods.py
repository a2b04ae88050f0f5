"""Ratings and weights over many periods, and replays that are cut short."""

from itertools import count, product

import pytest

from gerede.exact import GRAIN
from gerede.model.coherence import assess
from gerede.model.policy import Policy
from gerede.model.ratings import Rating
from gerede.model.trust import weight
from gerede.sqlite import scratch
from gerede.views.periods import NOBODY, Game, Periods
from tests.support.records import outcomes

POLICY = Policy()
DAY, YEAR = 24, 365 * 24


class League:
    def __init__(self):
        self._db, self.moved = scratch(), []
        self.restart()

    def restart(self):
        self.periods = Periods(self._db, self.moved.append)

    def play(self, *results):
        self.periods.count([game for it in results for game in it], [])

    def step(self, budget):
        if (period := self.periods.first_due()) is not None:
            self.periods.replay(period, POLICY.tau, budget)
        return period is not None

    def rated(self, agent):
        while self.step(64):
            pass
        return self.periods.current(agent)

    def weight(self, agent, directives=0):
        coherence, _ = assess([], 0, directives, None, POLICY)
        return weight(self.rated(agent), coherence, False, POLICY)


def games(agent, wins, played, period, opponent=NOBODY):
    own = [Game(agent, opponent, period, GRAIN * (n < wins)) for n in range(played)]
    return own + [Game(opponent, agent, period, GRAIN - it.score) for it in own if opponent]


@pytest.mark.parametrize("idle", [1, DAY, 30 * DAY, 10 * YEAR])
@pytest.mark.parametrize(("volume", "every"), [(1000, 1), (10, 1), (10, DAY), (1, 1), (1, DAY)])
def test_a_long_record_outlasts_a_rest_and_three_misses(volume, every, idle):
    league = League()
    for n in range(1000):
        league.play(games("a", n % 10 != 4, 1, last := n // volume * every))
    before = league.weight("a")
    league.play(games("other", 1, 1, last + idle))
    assert league.weight("a") == before > 0.88
    league.play(games("a", 0, 3, last + idle))
    assert 0.8 < league.weight("a") < before


@pytest.mark.parametrize("directives", [0, 10**6])
@pytest.mark.parametrize("every", [0, 1, YEAR])
def test_one_outcome_moves_a_newcomers_weight_by_under_a_tenth(every, directives):
    league = League()
    streaks = [(it,) * length + (1 - it,) * 3 for it in (0, 1) for length in range(6, 20)]
    for agent, scores in enumerate([*product((0, 1), repeat=6), *streaks]):
        for n, score in enumerate(scores):
            before = league.weight(str(agent), directives)
            league.play(games(str(agent), score, 1, n * every))
            assert abs(league.weight(str(agent), directives) - before) < 0.1, scores[: n + 1]


def test_a_new_period_moves_only_those_who_play_in_it():
    league = League()
    league.play(games("a", 8, 10, 0, "b"))
    league.rated("a")
    league.moved.clear()
    league.play(games("b", 1, 1, YEAR))
    league.rated("a")
    assert league.moved == ["b"]


@pytest.mark.parametrize(("first", "strength"), [(YEAR, GRAIN), (21, 1)])
def test_a_few_stray_outcomes_do_not_silence_the_alarm(first, strength):
    league = League()
    league.play(*(games("a", 95, 100, period) for period in range(20)), games("a", 5, 100, 20))
    league.play([Game("a", NOBODY, first + n, strength, strength) for n in range(5)])
    assert league.rated("a").outcomes == 2105 and league.periods.spirals_down("a", POLICY.tau)


def test_faint_sides_do_not_wear_a_bad_record_away():
    league = League()
    league.play(games("a", 10, 100, 0))
    before = league.rated("a")
    league.play([Game("a", NOBODY, DAY * n, 1000, 1000) for n in range(1, 500)])
    assert league.rated("a").rating == pytest.approx(before.rating, rel=1e-3)
    assert league.rated("a").outcomes == 599


LADDER = [games(one, 8, 10, 5, other) for one, other in ("ab", "bc", "cd")] + [games("d", 1, 2, 6)]
INTERRUPTIONS = {
    "restart": League.restart,
    "same period": lambda it: it.play(games("c", 3, 3, 5, "e")),
    "earlier period": lambda it: it.play(games("c", 3, 3, 4)),
    "split": lambda it: it.periods.count([], LADDER[1]),
    "start": lambda it: it.periods.set_start("d", Rating(1.0, 0.5)),
}


@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_a_pool_may_be_interrupted_at_any_step(interruption):
    def ratings(steps):
        league = League()
        league.play(*LADDER)
        unfinished = all(league.step(1) for _ in range(steps))
        INTERRUPTIONS[interruption](league)
        return unfinished, [league.rated(agent) for agent in "abcde"]

    _, expected = ratings(0)
    for steps in count(1):
        unfinished, found = ratings(steps)
        assert found == expected
        if not unfinished:
            break
    assert steps > 10


def test_a_write_at_every_pause_does_not_starve_a_read_of_a_large_pool(desk):
    def battle(n):
        return outcomes(f"m{n % 100}", 1, opponent=f"m{(n + 1) % 100}")[0] | {"kind": "outcome"}

    desk.write(*map(battle, range(100)))
    pauses = 0
    for pauses, _ in enumerate(desk.views.trust.weights(["m0"])):
        assert pauses < 50
        desk.write(battle(0))
    assert pauses > 1
