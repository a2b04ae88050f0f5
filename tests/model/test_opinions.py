"""Opinions and their fusion, against Jøsang's formulas in their textbook form."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from gerede.exact import GRAIN
from gerede.model.claims import Claim
from gerede.model.opinions import PRIOR_WEIGHT, discount, evidence, masses, measure, support
from gerede.records.kinds import Opinion
from gerede.records.values import MAX_EVIDENCE

fractions = st.floats(0, 1)
amounts = st.floats(0, MAX_EVIDENCE)


@st.composite
def triples(draw, least_uncertainty=0.0):
    uncertainty, lean = draw(st.floats(least_uncertainty, 1)), draw(fractions)
    return lean * (1 - uncertainty), (1 - lean) * (1 - uncertainty), uncertainty


def stated(triple):
    return dict(zip(("belief", "disbelief", "uncertainty"), triple, strict=True))


sayings = st.one_of(
    triples().map(stated),
    st.fixed_dictionaries({"vote": st.booleans()}),
    st.fixed_dictionaries({"evidence_for": amounts, "evidence_against": amounts}),
)
histories = st.lists(st.tuples(st.sampled_from("abc"), sayings, fractions), max_size=12)


def opinions(history):
    made = [
        Opinion(id=f"{n:026}", source=source, claim="c", base_rate=base_rate, **saying)
        for n, (source, saying, base_rate) in enumerate(history)
    ]
    for opinion in made:
        opinion.evidence = measure(opinion, support(0.9))
    return made


def answer(records, weights):
    fold = Claim()
    fold.feed(records)
    if again := fold.second_pass():
        again.feed(records)
        assert again.second_pass() is None
    return (again or fold).answer("c", weights)


@given(triples(1e-6))
def test_masses_and_evidence_are_the_same_thing(triple):
    pro, contra = evidence(*triple)
    assert astuple(masses(pro / GRAIN, contra / GRAIN, 0.5))[:3] == pytest.approx(triple, abs=1e-8)


@given(triples())
def test_any_masses_give_evidence_that_a_record_can_hold(triple):
    assert all(0 <= part <= MAX_EVIDENCE * GRAIN for part in evidence(*triple))


@given(triples(1e-3), triples(1e-3))
def test_fusion_is_cumulative_fusion(one, other):
    (b1, d1, u1), (b2, d2, u2) = one, other
    scale = u1 + u2 - u1 * u2
    expected = (b1 * u2 + b2 * u1) / scale, (d1 * u2 + d2 * u1) / scale, u1 * u2 / scale
    records = opinions([("a", stated(one), 0.5), ("b", stated(other), 0.5)])
    fused = answer(records, {"a": 1, "b": 1}).fused
    assert astuple(fused)[:3] == pytest.approx(expected, abs=1e-8)


@given(amounts, amounts, fractions)
def test_discounting_scales_belief_and_disbelief_by_the_weight(pro, contra, weight):
    given, share = masses(pro, contra, 0.5), discount(pro + contra, weight)
    kept = masses(share * pro, share * contra, 0.5)
    assert kept.belief == pytest.approx(weight * given.belief)
    assert kept.disbelief == pytest.approx(weight * given.disbelief)


@given(st.floats(0, 1e12), st.floats(0.001, 0.95))
def test_however_much_a_source_says_its_weight_bounds_it(amount, weight):
    assert amount * discount(amount, weight) <= PRIOR_WEIGHT * weight / (1 - weight)


@given(histories, st.fixed_dictionaries(dict.fromkeys("abc", fractions)), st.randoms())
def test_any_history_gives_valid_opinions_and_the_same_bits_in_any_order(history, weights, rng):
    records = opinions(history)
    found = answer(records, weights)
    for opinion in (found.fused, found.trusted):
        assert all(0 <= part <= 1 for part in astuple(opinion))
        assert sum(astuple(opinion)[:3]) == pytest.approx(1)
    assert 0 <= found.conflict <= 1
    rng.shuffle(records)
    assert answer(records, weights) == found


@given(sayings, fractions, fractions)
def test_a_lone_source_moves_a_claim_no_further_than_its_weight_and_stake(saying, rate, weight):
    found = answer(opinions([("a", saying, rate)]), {"a": weight})
    moved, staked = abs(found.trusted.probability - 0.5), 1 - found.fused.uncertainty
    assert moved <= weight * min(0.5, staked) + 1e-9


@given(histories, st.fixed_dictionaries(dict.fromkeys("abc", fractions)))
def test_no_source_moves_the_others_answer_by_more_than_its_weight(history, weights):
    without = answer(opinions(it for it in history if it[0] != "a"), weights).trusted
    moved = answer(opinions(history), weights).trusted.probability - without.probability
    assert abs(moved) <= weights["a"] + 1e-9


@pytest.mark.parametrize("weight", [0, 0.5, 1])
@pytest.mark.parametrize("triple", [(1, 0, 0), (0, 1, 0), (0.5, 0.5, 0), (0, 0, 1)])
def test_nothing_but_certainty_or_nothing_but_ignorance_stays_in_range(triple, weight):
    sources = [str(n) for n in range(100)]
    records = opinions((source, stated(triple), 0.5) for source in sources)
    found = answer(records, dict.fromkeys(sources, weight))
    assert astuple(found.fused)[:3] == pytest.approx(triple, abs=1e-6)
    assert all(0 <= part <= 1 for part in astuple(found.trusted))
