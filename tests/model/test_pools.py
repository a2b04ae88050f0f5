"""Rating together the agents that met in a period, on uneven and on absurd schedules."""

import math
from itertools import pairwise
from random import Random

import pytest

from gerede.model import pools
from gerede.model.pools import Entrant, rate_pool
from gerede.model.ratings import NEWCOMER, REFERENCE, SCALE, Games, Rating
from tests.model.test_ratings import TAU, assert_sound
from tests.support.pools import rated_together


def pool_of(results, priors=None):
    """From the games and wins of each pair. The name "" is the reference's."""
    priors = {"": REFERENCE, **(priors or {})}
    pool = {}
    for (one, other), (played, wins) in results.items():
        for name, rival, score in ((one, other, wins), (other, one, played - wins)):
            entrant = pool.setdefault(name, Entrant(priors.get(name, NEWCOMER), {}))
            entrant.games[rival] = Games(priors.get(rival, NEWCOMER), played, score)
    pool.pop("", None)
    return pool


def ladder(wins, played=100):
    return pool_of({(f"{n:05}", f"{n + 1:05}"): (played, it) for n, it in enumerate(wins)})


def wild_pool(rng):
    names = [f"agent {n}" for n in range(rng.randint(2, 12))]
    priors = {it: Rating.shown_as(rng.uniform(0, 3000), rng.uniform(1, 350), 0.06) for it in names}
    results = {}
    for n, name in enumerate(names):
        for rival in rng.sample(["", *names[:n]], min(n + 1, 2)):
            played = rng.choice([1, 2, 10, 200, 1_000_000])
            results[name, rival] = played, rng.choice([0, played, rng.randint(0, played)])
    return pool_of(results, priors)


@pytest.mark.parametrize("wins", [[81, 70, 81], [95, 55, 95], [90, 55] * 3 + [90], [60, 99, 60]])
def test_each_winner_on_a_ladder_ranks_above_its_loser(wins):
    rated = rated_together(ladder(wins), TAU)
    assert all(rated[one].mu > rated[other].mu for one, other in pairwise(sorted(rated)))


def test_an_arena_that_matches_like_with_like_finds_the_true_ratings():
    rng, skills = Random(1), {f"model {n:02}": (n - 14.5) / 7 for n in range(30)}
    names, results = list(skills), {}
    for n, one in enumerate(names):
        for other in names[n + 1 : n + 4]:
            played = rng.choice([300, 1000, 10_000])
            results[one, other] = played, played / (1 + math.exp(skills[other] - skills[one]))
    rated = rated_together(pool_of(results), TAU)
    assert sorted(rated, key=lambda name: rated[name].mu) == names
    assert max(abs(rated[name].mu - skills[name]) for name in names) * SCALE < 10


def test_games_against_the_reference_anchor_the_whole_pool():
    rated = rated_together(pool_of({("a", ""): (1000, 900), ("a", "b"): (1000, 500)}), TAU)
    assert [it.projected().probability for it in rated.values()] == pytest.approx([0.9] * 2, 0.01)


def test_any_pool_ends_soundly_and_well_within_its_bound(monkeypatch):
    rng, steps = Random(1), []
    monkeypatch.setattr(pools, "_slope", lambda *it, f=pools._slope: steps.append(1) or f(*it))
    for _ in range(300):
        steps.clear()
        for rating in rated_together(wild_pool(rng), TAU).values():
            assert_sound(rating)
        assert len(steps) < pools._MAX_STEPS, "the solver was cut off before it converged"


@pytest.mark.parametrize("seed", range(10))
def test_a_pool_is_a_set(seed):
    pool = wild_pool(Random(seed))
    backwards = {
        name: Entrant(prior, dict(reversed(games.items())))
        for name, (prior, games) in reversed(pool.items())
    }
    assert rated_together(backwards, TAU) == rated_together(pool, TAU)


def test_the_work_grows_in_step_with_the_pool():
    rng = Random(1)
    small, large = (ladder([rng.randrange(101) for _ in range(size)]) for size in (200, 2000))
    assert sum(rate_pool(large, TAU)) < 15 * sum(rate_pool(small, TAU))
