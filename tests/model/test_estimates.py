"""Estimates: their value, their interval and their scores."""

import random
from collections import Counter, defaultdict
from math import isfinite
from statistics import fmean
from sys import float_info

import pytest

from gerede.exact import GRAIN
from gerede.model.estimates import Calibration, calibrate, estimate, misses, scores
from gerede.model.opinions import support
from gerede.model.slots import CLEARED, Stance

SEVEN = [41.8, 41.9, 42, 42.1, 42.3, 100, 100]
NO_HISTORY = Calibration()


def stances(values, beliefs=None):
    beliefs = beliefs or [0.9] * len(values)
    rows = enumerate(zip(values, beliefs, strict=True))
    return {f"s{n}": Stance("", str(value), support(belief)) for n, (value, belief) in rows}


def answer(values, weights=None, beliefs=None, tolerance=None, calibration=NO_HISTORY):
    given = stances(values, beliefs)
    by_source = dict(zip(given, weights or [0.5] * len(values), strict=True))
    return estimate(given, by_source, tolerance, calibration)


def earned(values, truth, tolerance=None):
    return [it / GRAIN for it in scores(stances(values), str(truth), tolerance).values()]


def cases(count, seed, deviations, shared=0.0, decades=0.0):
    rng = random.Random(seed)
    for _ in range(count):
        scale, truth = 10 ** rng.uniform(0, decades), rng.uniform(50, 150)
        bias = rng.gauss(0, shared)
        yield [scale * rng.gauss(truth + bias, it) for it in deviations], scale * truth


def learn(resolved):
    games, tally = defaultdict(list), Counter()
    for values, truth in resolved:
        tally.update(misses(stances(values), str(truth)))
        for source, score in enumerate(earned(values, truth)):
            games[source].append(score)
    return {
        "weights": [min(0.95, fmean(it)) for it in games.values()],
        "calibration": calibrate(tally),
    }


@pytest.mark.parametrize("scale", [1, -1, 1e-300, 1e300])
def test_two_outliers_are_left_out_and_punished_at_any_scale(scale):
    values = [it * scale for it in SEVEN]
    found = answer(values)
    assert found.value / scale == pytest.approx(42.02)
    assert found.low < 42.05 * scale < found.high < found.low + abs(scale)
    assert found.outliers == ["s5", "s6"] and not found.calibrated
    assert earned(values, 42.05 * scale) == pytest.approx([1] * 5 + [0] * 2, abs=1e-3)


def test_few_or_identical_values():
    lone = answer([40])
    assert (lone.low, lone.value, lone.high) == (36, 40, 44)
    assert answer([40], tolerance=0.5).high == 40.5
    assert answer([0.1] * 3).value == 0.1
    assert answer([42, 42, 42, 100]).value == 42
    pair = answer([10, 20])
    assert pair.low < 10 and pair.value == 15 and pair.high > 20


def test_weight_and_belief_pull_the_value():
    assert 10 < answer([10, 20], weights=[0.8, 0.5]).value < 12
    assert 18 < answer([10, 20], beliefs=[0.3, 0.9]).value < 20
    assert answer([10, 11, 900, 900, 900], weights=[0.9, 0.9, 0.1, 0.1, 0.1]).value == 10.5


def test_muted_withdrawn_and_unbelieved_rows_count_for_nothing():
    found = answer([1, 2, 3, CLEARED, 4], [0.5, 0.5, 0, 0.5, 0.5], [0.9, 0.9, 0.9, 0.9, 0])
    assert found == answer([1, 2])
    assert answer([1], weights=[0]) is None and answer([]) is None
    assert earned([CLEARED], 1) == [] and misses(stances([CLEARED]), "1") == []


def test_a_resolved_slot_answers_with_its_truth():
    found = estimate({}, {}, None, NO_HISTORY, "42.05")
    assert (found.low, found.value, found.high, bytes(found.truth)) == (*[42.05] * 3, b"42.05")


def test_a_tolerance_says_what_is_right():
    assert earned([10, 11, 9, 12, 20], 10, tolerance=1) == [1, 1, 1, 0.25, 0.01]
    assert earned([10, 10.1], 10, tolerance=0) == [1, 0]
    assert answer([10, 10, 13], tolerance=3).value == 11


def test_without_a_tolerance_company_does_not_excuse_a_blunder():
    assert earned([42], 42.05) == [1]
    assert max(earned([100], 42) + earned([100, 101, 102], 42)) < 0.01
    assert earned([42, 900, 5000, 7000], 42.05) == pytest.approx([1, 0, 0, 0], abs=0.01)
    assert earned([42, 42, 42, 42.01, 100], 42) == pytest.approx([1, 1, 1, 1, 0], abs=0.01)


@pytest.mark.parametrize(
    "world",
    [
        {"deviations": [3] * 7},
        {"deviations": [1, 1, 2, 2, 3], "shared": 6},
        {"deviations": [3] * 5, "decades": 12},
        {"deviations": [4], "decades": 12},
    ],
)
def test_the_interval_holds_the_truth_as_often_as_it_says(world):
    learnt = learn(cases(400, 1, **world))
    found = [(answer(values, **learnt), truth) for values, truth in cases(600, 2, **world)]
    assert all(it.calibrated and it.level == 0.9 for it, _ in found)
    assert 0.85 <= fmean(it.low <= truth <= it.high for it, truth in found) <= 0.95


def test_unequal_sources_beat_their_mean_with_an_interval_that_errs_wide():
    world = {"deviations": [1, 6, 6, 6, 6], "decades": 6}
    learnt, fresh = learn(cases(100, 1, **world)), list(cases(200, 2, **world))
    error = fmean(abs(answer(values, **learnt).value / truth - 1) for values, truth in fresh)
    assert error < 0.6 * fmean(abs(fmean(values) / truth - 1) for values, truth in fresh)
    found = [(answer(values, **learnt), truth) for values, truth in fresh]
    assert fmean(it.low <= truth <= it.high for it, truth in found) >= 0.9


def test_the_best_source_can_be_an_outlier_too():
    assert answer([420, 41, 42, 42, 43], weights=[0.95, 0.7, 0.7, 0.7, 0.7]).value == 42


def test_dissent_counts_where_the_majority_has_often_missed():
    calibration = learn([([0, 0, 0, 40, 60], 20)] * 9)["calibration"]
    assert answer([0, 0, 0, 40, 60]).value == 0
    assert answer([0, 0, 0, 0, 40, 60, 1e4], calibration=calibration).value == pytest.approx(
        100 / 6
    )


def test_large_cases_do_not_let_outliers_into_small_ones():
    calibration = learn(cases(100, 1, [2] * 7, decades=9))["calibration"]
    assert answer(SEVEN, calibration=calibration).outliers == ["s5", "s6"]


def test_calibration_takes_nine_cases_and_goes_when_they_do():
    tally = Counter(misses(stances([5]), "5") * 9)
    found = answer([7], calibration=calibrate(tally))
    assert found.calibrated and found.low == found.high == 7
    tally.subtract(misses(stances([5]), "5"))
    assert calibrate(tally) == NO_HISTORY


def test_any_input_gives_finite_numbers_and_the_same_bits_in_any_order():
    rng, tally = random.Random(3), Counter()
    sizes = [0.0, 5e-324, 1e-308, 0.1, 1.0, 3.0, 1e154, 1e308, float_info.max]
    for _ in range(1500):
        truth, *values = (rng.choice(sizes) * rng.choice([1, -1]) for _ in range(rng.randint(2, 7)))
        given = stances(values, [rng.choice([1e-9, 0.5, 0.9, 1]) for _ in values])
        weights = {source: rng.choice([1e-15, 0.01, 0.5, 0.95, 1]) for source in given}
        tolerance = rng.choice([None, None, *sizes])
        calibration = calibrate(tally) if rng.random() < 0.3 else NO_HISTORY
        shuffled = dict(rng.sample(sorted(given.items()), len(given)))
        found, again = (
            (
                estimate(it, weights, tolerance, calibration),
                sorted(scores(it, str(truth), tolerance).items()),
                misses(it, str(truth)),
            )
            for it in (given, shuffled)
        )
        assert repr(found[0].value) == repr(again[0].value) and found == again
        assert isfinite(found[0].low) and isfinite(found[0].high)
        assert found[0].low <= found[0].value <= found[0].high
        assert min(values) <= found[0].value <= max(values)
        assert all(0 <= score <= GRAIN for _, score in found[1])
        tally.update(found[2])
