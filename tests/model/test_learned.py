import subprocess
import sys
from math import exp, log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gerede.exact import GRAIN
from gerede.model.learned import (
    UNIT,
    Description,
    Fit,
    Head,
    Voice,
    by_weight,
    calibration,
    calibration_error,
    read,
    shares,
    side,
)
from gerede.model.opinions import discount, masses, support

VOTE = support(0.9)
# At its weight of 0.8, it multiplies the odds of what it says by e².
PLAIN = Voice(
    weight=8000,
    say=UNIT,
    scores={"true": [0, 2 * UNIT], "false": [2 * UNIT, 0]},
    skill=2 * UNIT,
    timid=VOTE,
    bold=VOTE,
    description=Description(0, 0, 0, 0, 0, [], [], [], 0),
)
VOICES = {
    "a": PLAIN,
    "b": replace(PLAIN, topics={"law": -UNIT // 2}),
    "leaning": replace(PLAIN, timid=support(0.5), lean=3000, usual=2 * UNIT),
    "twin1": replace(PLAIN, family=1),
    "twin2": replace(PLAIN, family=1),
}
CLAIMS = Fit(Head(True, 100, 50, ["false", "true"], [0, 0], None, 2, UNIT // 4, 0, []), VOICES)
TEXT = Fit(
    Head(False, 100, 50, [], [], UNIT, 10, UNIT // 4, 0, []),
    {name: replace(voice, scores={}) for name, voice in VOICES.items()},
)

questions = st.dictionaries(
    st.sampled_from([*VOICES, "stranger", "other"]),
    st.tuples(st.sampled_from(["true", "false"]), st.integers(0, 2 * 10**15), st.floats(0, 1)),
    min_size=1,
).map(lambda said: [(source, *word) for source, word in said.items()])


def log_odds(*words, **options):
    found = read(CLAIMS, words, **options).probabilities
    return pytest.approx(log(found["true"] / found["false"]), abs=1e-3)


def says(source, value="true", weight=0.8, evidence=VOTE):
    return source, value, evidence, weight


def test_scores_add_up_less_the_echo():
    assert log_odds(says("a")) == 2
    assert log_odds(says("a"), says("b")) == 4 / 1.25
    assert log_odds(says("a"), says("b", "false"), topic="law") == 1 / 1.25
    assert log_odds(says("a"), base_rate=0.2) == 2 + log(0.25)


def test_twins_share_one_voice():
    assert log_odds(says("twin1"), says("twin2")) == 2
    assert log_odds(says("twin1"), says("twin2", weight=0.0)) == 2


def test_say_falls_with_weight_and_does_not_rise_with_it():
    assert [log_odds(says("a", weight=it)) for it in (0.95, 0.8, 0.4, 0.0)] == [2, 2, 0.5, 0]
    assert log_odds(says("a"), says("b", "false", weight=0.0), says("new", weight=0.0)) == 2


def test_belief_counts_only_as_far_as_it_has_been_seen():
    assert log_odds(says("a", evidence=support(1.0))) == 2
    assert log_odds(says("a", evidence=0)) == 0
    assert log_odds(says("leaning", evidence=support(0.5))) == 2 * (1 + 0.3 * (log(3) - 2))


@pytest.mark.parametrize("base_rate", [0.1, 0.5, 0.8])
@pytest.mark.parametrize("weight", [0.05, 0.5, 0.95])
def test_a_lone_stranger_gets_its_trusted_probability(weight, base_rate):
    biased = Fit(replace(CLAIMS.head, priors=[0, 3 * UNIT], lapse=1000), VOICES)
    found = read(biased, [says("new", weight=weight)], base_rate=base_rate).probabilities["true"]
    trusted = masses(18 * discount(18, weight), 0, base_rate).probability
    assert found == pytest.approx(trusted, abs=1e-4)


def test_a_lapse_is_spread_over_all_candidates():
    wary = Fit(replace(TEXT.head, lapse=1000), TEXT.voices)
    plain = read(TEXT, [says("a", "disk")]).none
    assert read(wary, [says("a", "disk")]).none == pytest.approx(0.9 * plain + 0.05)


def test_free_text_leaves_room_for_none_of_these():
    reading = read(TEXT, [says("a", "disk")])
    assert reading.probabilities == {"disk": pytest.approx(exp(2) / (exp(2) + exp(1)))}
    assert read(TEXT, [says("a", "y"), says("b", "x")]).favourite == "x"


@given(st.sampled_from([CLAIMS, TEXT]), questions, st.randoms(use_true_random=False))
def test_any_order_gives_the_same_bits(fit, words, rng):
    shuffled = rng.sample(words, len(words))
    reading = read(fit, words, "law")
    assert repr(read(fit, shuffled, "law")) == repr(reading)
    assert repr(shares(fit, shuffled, "true")) == repr(shares(fit, words, "true"))
    assert sum(reading.probabilities.values()) + reading.none == pytest.approx(1)


@given(questions)
def test_the_sources_shares_lean_the_way_that_a_claim_does(words):
    moves = shares(CLAIMS, words, "true")
    assert round(sum(map(abs, moves.values())), 6) in (0, 1)
    if abs(sum(moves.values())) > 1e-6:
        assert (read(CLAIMS, words).probabilities["true"] > 0.5) == (sum(moves.values()) > 0)


def test_an_account_takes_the_side_that_its_odds_favour():
    assert side(VOTE, 0) == ("true", VOTE)
    assert side(GRAIN, 5 * GRAIN) == ("false", 2 * GRAIN)
    assert side(VOTE, VOTE)[1] == 0


def test_without_a_fit_a_slot_goes_by_trusted_evidence():
    assert by_weight([says("new", weight=0.5)], 2).probabilities["true"] == pytest.approx(0.725)
    assert by_weight([says("a", "x", 0.9), says("b", "y"), says("c", "z")], None).favourite == "x"


def test_calibration_error_is_the_mean_gap_over_bins():
    bins = calibration([(1.0, True), (0.9, False), (0.25, True), (0.25, False)])
    assert [it.answers for it in bins] == [0, 0, 2, 0, 0, 0, 0, 0, 0, 2]
    assert calibration_error(bins) == pytest.approx((0.9 + 0.5) / 4)


def test_reading_and_posing_problems_need_no_numpy():
    script = "import sys, gerede.model.learned, gerede.learning.problem; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "gerede.model.learned" in loaded and "numpy" not in loaded
