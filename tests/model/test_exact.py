import math
from decimal import Context, Decimal
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gerede.exact import GRAIN, exp, from_quire, grains, ln, power, sigmoid, to_quire, total
from gerede.records.values import MAX_EVIDENCE

EXACT = Context(prec=50)
SAMPLES = 4000


def ulps(found, exact):
    return abs(Decimal(found) - exact) / Decimal(math.ulp(float(exact)))


@pytest.mark.parametrize(("low", "high"), [(-1e-9, 1e-9), (-1, 1), (-40, 40), (-745, 709)])
def test_exp_is_within_two_units_in_the_last_place(low, high):
    rng = Random(1)
    samples = [low, high, *(rng.uniform(low, high) for _ in range(SAMPLES))]
    assert max(ulps(exp(x), EXACT.exp(Decimal(x))) for x in samples) <= 2


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: 1 + rng.uniform(-1e-9, 1e-9),
        lambda rng: rng.uniform(0.5, 2),
        lambda rng: math.sqrt(0.5) + rng.uniform(-1e-3, 1e-3),
        lambda rng: math.ldexp(rng.uniform(0.5, 1), rng.randint(-1073, 1023)),
    ],
    ids=["next to 1", "around 1", "where the range is cut", "any magnitude"],
)
def test_ln_is_within_two_units_in_the_last_place(draw):
    rng = Random(2)
    samples = [draw(rng) for _ in range(SAMPLES)]
    assert max(ulps(ln(x), EXACT.ln(Decimal(x))) for x in samples) <= 2


def test_exp_saturates_at_both_ends():
    assert exp(-746) == exp(-math.inf) == 0
    assert exp(710) == exp(math.inf) == exp(709) < math.inf
    assert (sigmoid(math.inf), sigmoid(0)) == (1, 0.5)
    assert 0 <= sigmoid(-math.inf) < 1e-300


def test_neutral_arguments_give_exact_results():
    assert (exp(0), ln(1)) == (1, 0)
    assert (power(0, 0), power(0.3, 0), power(0, 2), power(1, 3)) == (1, 1, 0, 1)


@given(st.floats(1e-9, 1), st.floats(0, 4))
def test_power_agrees_with_decimal(base, exponent):
    exact = float(EXACT.power(Decimal(base), Decimal(exponent)))
    assert math.isclose(power(base, exponent), exact, rel_tol=1e-13)


@given(st.floats(2**-43, 1e15), st.sampled_from([1, -1]))
def test_the_quire_keeps_every_bit_of_a_term(size, sign):
    assert from_quire(to_quire(sign * size)) == sign * size


@given(st.lists(st.floats(1e-9, 1e12) | st.floats(-1e12, -1e-9)), st.randoms())
def test_a_total_is_the_exact_sum_rounded_once_in_any_order(values, rng):
    exact = float(sum(map(Fraction, values)))
    rng.shuffle(values)
    assert total(values) == exact


@given(st.integers(0, int(MAX_EVIDENCE) * GRAIN))
def test_a_decimal_of_nine_places_becomes_its_own_grains(count):
    assert grains(float(Decimal(count) / GRAIN)) == count < 2**53
