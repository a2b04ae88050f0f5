"""Glicko-2 and its guards, on histories far from what it was designed for."""

import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from gerede.model import ratings
from gerede.model.pools import Entrant
from gerede.model.ratings import (
    NEWCOMER,
    REFERENCE,
    SCALE,
    Games,
    Rating,
    Surprise,
    next_volatility,
    rate,
    surprise,
)
from tests.support.pools import rated_together

TAU = 0.5
standings = st.builds(Rating.shown_as, st.floats(0, 3000), st.floats(1, 350), st.floats(0.001, 0.5))


def wild_period(rng):
    """Upsets, sweeps and huge volumes against anyone at all."""
    games = []
    for _ in range(rng.randint(1, 3)):
        played = rng.choice([1, 2, 10, 200, 100_000])
        opponent = Rating.shown_as(rng.uniform(0, 3000), rng.uniform(1, 350), 0.06)
        score = rng.choice([0, played, rng.randint(0, played)])
        games.append(Games(rng.choice([REFERENCE, opponent]), played, score))
    return games


def duel(one, other, played, wins):
    pool = {
        "one": Entrant(one, {"other": Games(other, played, wins)}),
        "other": Entrant(other, {"one": Games(one, played, played - wins)}),
    }
    return tuple((rated_together(pool, TAU)).values())


def assert_sound(rating):
    assert math.isfinite(rating.mu)
    assert 0 < rating.phi <= NEWCOMER.phi
    assert 0 < rating.sigma <= 0.5


def test_the_volatility_step_alone():
    prior, seen = Rating(0, 1.6120769827, 1.0902101512), Surprise(25.9907448299, 19.0702605257)
    assert next_volatility(prior, seen, TAU) == pytest.approx(1.122876, abs=1e-6)


def test_every_update_ends_soundly_and_well_within_its_bound(monkeypatch):
    rng, calls = Random(1), []
    monkeypatch.setattr(ratings, "exp", lambda x, exp=ratings.exp: calls.append(x) or exp(x))
    for _ in range(2000):
        rating = Rating.shown_as(rng.uniform(0, 3000), rng.uniform(1, 350), rng.uniform(0.001, 0.5))
        tau = rng.choice([0.1, TAU, 2])
        for _ in range(4):
            calls.clear()
            rating = rate(rating, wild_period(rng), tau)
            assert_sound(rating)
            assert len(calls) < ratings._MAX_STEPS, "the solver was cut off before it converged"


@pytest.mark.parametrize("gap", [3000, 30_000, 3_000_000])
@pytest.mark.parametrize("score", [0, 0.5, 1])
def test_a_game_across_a_huge_gap_is_finite(gap, score):
    strong, weak = Rating.shown_as(gap, 1, 0.06), Rating.shown_as(0, 1, 0.06)
    for rating in (*duel(strong, weak, 1, score), *duel(weak, strong, 1, score)):
        assert_sound(rating)
        assert all(0 <= part <= 1 for part in astuple(rating.projected()))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("per_period", [100, 300, 1000, 300_000])
def test_300_000_coin_flips_between_equals_leave_them_near_1500(per_period, seed):
    rng, one, other = Random(seed), NEWCOMER, NEWCOMER
    for _ in range(300_000 // per_period):
        wins = rng.getrandbits(per_period).bit_count()
        one, other = duel(one, other, per_period, wins)
        for rating in (one, other):
            assert_sound(rating)
            assert abs(rating.mu) * SCALE < 250 and rating.sigma < 0.1


@given(standings, st.sampled_from([1, 5, 40, 200, 5000]), st.floats(0, 1))
def test_a_rating_is_textbook_or_else_25_points_from_the_mode(prior, played, share):
    games = [Games(REFERENCE, played, round(share * played))]
    found, seen = rate(prior, games, TAU), surprise(prior, games)
    variance = prior.phi**2 + found.sigma**2
    textbook = prior.mu + seen.delta / seen.variance / (1 / variance + 1 / seen.variance)
    low, high = -50.0, 50.0
    for _ in range(60):
        mode = (low + high) / 2
        rising = games[0].score - played / (1 + math.exp(-mode)) > (mode - prior.mu) / variance
        low, high = (mode, high) if rising else (low, mode)
    leashed = min(max(textbook, mode - 25 / SCALE), mode + 25 / SCALE)
    assert found.mu == pytest.approx(leashed, abs=1e-6)


def test_rivals_that_meet_often_settle_at_their_true_gap():
    one = other = NEWCOMER
    for _ in range(20):
        one, other = duel(one, other, 200, 160)
    assert one.mu - other.mu == pytest.approx(math.log(160 / 40), abs=0.02)


def test_more_games_against_one_opponent_never_say_less():
    variances = [surprise(NEWCOMER, [Games(NEWCOMER, n, n / 2)]).variance for n in range(1, 500)]
    assert variances == sorted(variances, reverse=True)


def test_a_further_failure_never_raises_a_periods_rating():
    rng = Random(2)
    for _ in range(200):
        prior = Rating.shown_as(rng.uniform(900, 2400), rng.uniform(20, 350), 0.06)
        wins, fewest = rng.choice([0, 1, 5, 50, 500]), rng.choice([1, 1, 20, 200])
        rival = Rating.shown_as(rng.uniform(900, 2400), rng.uniform(20, 350), 0.06)
        opponent = rng.choice([REFERENCE, rival])
        after = [
            rate(prior, [Games(opponent, wins + failures, wins)], TAU).mu
            for failures in range(fewest, fewest + 30)
        ]
        assert after == sorted(after, reverse=True), (prior, opponent, wins, fewest)


@given(st.randoms())
def test_a_period_is_a_set(rng):
    games = wild_period(rng) + wild_period(rng)
    assert rate(NEWCOMER, games, TAU) == rate(NEWCOMER, rng.sample(games, len(games)), TAU)


@given(standings, st.integers(0, 10**12))
def test_idleness_widens_only_the_deviation_and_only_up_to_350(rating, periods):
    widened = min(math.sqrt(rating.phi**2 + periods * rating.sigma**2) * SCALE, 350)
    shown = rating.shown()
    assert rating.idled(periods).shown() == pytest.approx((shown[0], widened, shown[2]))


@given(st.floats(-1e5, 1e5), st.floats(0, 350))
def test_every_rating_projects_to_a_valid_opinion_with_its_probability(rating, deviation):
    opinion = Rating.shown_as(rating, deviation, 0.06).projected()
    assert all(0 <= part <= 1 for part in astuple(opinion))
    assert opinion.belief + opinion.disbelief + opinion.uncertainty == pytest.approx(1)
    assert opinion.belief + opinion.uncertainty / 2 == pytest.approx(opinion.probability)
    assert opinion.probability == pytest.approx(1 / (1 + math.exp((1500 - rating) / SCALE)))
