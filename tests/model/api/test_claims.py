"""Opinions, accounts, discounting and conflict, as a node answers them."""

from itertools import permutations

import pytest
from pytest import approx

from tests.support.records import masses, outcomes, start, vote, written_at


def says(source, claim, belief, disbelief, **more):
    return {"source": source, "claim": claim, "belief": belief, "disbelief": disbelief, **more}


def counts(source, claim, pro, contra, **more):
    seen = {"evidence_for": pro, "evidence_against": contra}
    return {"source": source, "claim": claim, **seen, **more}


def of_evidence(pro, contra):
    return approx((pro / (pro + contra + 2), contra / (pro + contra + 2), 2 / (pro + contra + 2)))


def fuse(api, opinions, **query):
    api.write("opinions", opinions)
    return api.get("claims", opinions[0]["claim"], **query)


def test_three_sources_fuse_to_the_same_bits_in_any_order(shared_api):
    said = [("a", 0.6, 0.2), ("b", 0.1, 0.7), ("c", 0.3, 0.3)]
    answers = [
        fuse(shared_api, [says(source, f"order-{n}", b, d) for source, b, d in order])
        | {"claim": ""}
        for n, order in enumerate(permutations(said))
    ]
    assert all(answer == answers[0] for answer in answers)
    assert masses(answers[0]["fused"]) == (17 / 42, 21 / 42, 4 / 42)


def test_a_claim_that_nobody_mentioned_is_pure_uncertainty(shared_api):
    blank = {"belief": 0, "disbelief": 0, "uncertainty": 1, "base_rate": 0.5, "probability": 0.5}
    assert shared_api.get("claims", "unheard") == {
        "claim": "unheard",
        "probability": 0.5,
        "basis": "weights",
        "learnt_from": 0,
        "opinions": 0,
        "sources": 0,
        "conflict": 0,
        "truth": None,
        "fused": blank,
        "trusted": blank,
    }


def test_a_newcomers_vote_counts_half(shared_api):
    answer = fuse(shared_api, [vote("a", "one-vote")])
    assert masses(answer["fused"]) == approx((0.9, 0, 0.1))
    assert masses(answer["trusted"]) == approx((0.45, 0, 0.55))
    assert answer["trusted"]["probability"] == approx(0.725)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"belief": 0.6}, (0.6, 0, 0.4)),
        ({"belief": 0.6, "uncertainty": 0.1}, (0.6, 0.3, 0.1)),
        ({"belief": 0}, (0, 0, 1)),
        ({"belief": 0.75, "disbelief": 0.25}, (0.75 - 0.75e-6, 0.25 - 0.25e-6, 1e-6)),
        ({"evidence_for": 6, "evidence_against": 2}, (0.6, 0.2, 0.2)),
        ({"vote": False}, (0, 0.9, 0.1)),
    ],
)
def test_each_way_to_state_an_opinion(shared_api, given, expected):
    answer = fuse(shared_api, [{"source": "a", "claim": str(given), **given}])
    assert masses(answer["fused"]) == approx(expected)


def test_two_certain_rivals_fuse_to_one_half(shared_api):
    answer = fuse(shared_api, [says("a", "rivals", 1, 0), says("b", "rivals", 0, 1)])
    assert answer["fused"]["probability"] == answer["trusted"]["probability"] == approx(0.5)
    assert answer["conflict"] == 1


def test_the_base_rate_is_weighted_by_evidence(shared_api):
    opinions = [counts("a", "rate", 6, 0, base_rate=0.2), counts("b", "rate", 0, 2, base_rate=0.6)]
    answer = fuse(shared_api, opinions)
    assert answer["fused"]["base_rate"] == approx(0.3)
    assert answer["fused"]["probability"] == approx(0.6 + 0.3 * 0.2)
    # Each one's trusted evidence times its uncertainty, beside the prior's 2.
    a, b = 6 / 5 * 0.25, 2 / 3 * 0.5
    assert answer["trusted"]["base_rate"] == approx((0.2 * a + 0.6 * b + 0.5 * 2) / (a + b + 2))


@pytest.mark.parametrize("evidence", [0.001, 2, 2e6])
def test_a_base_rate_gives_a_distrusted_source_no_more_say(shared_api, evidence):
    shared_api.write("outcomes", outcomes(name := f"liar {evidence}", 0, 100))
    weight = shared_api.get("trust", name)["weight"]
    answer = fuse(shared_api, [counts(name, name, evidence, 0, base_rate=1)], explain="true")
    assert 0.5 < answer["trusted"]["probability"] <= 0.5 + weight / 2 < 0.51
    assert answer["accounts"][0]["discounted"] == answer["trusted"]


def test_without_evidence_the_base_rate_is_the_plain_mean_or_a_half(shared_api):
    opinions = [says("a", "idle", 0, 0, base_rate=0.1), says("b", "idle", 0, 0, base_rate=0.3)]
    answer = fuse(shared_api, opinions)
    assert (answer["fused"]["base_rate"], answer["trusted"]["base_rate"]) == approx((0.2, 0.5))


def test_an_account_is_the_latest_statement_plus_the_counts_since(shared_api):
    for opinion, evidence in [
        (counts("a", "account", 3, 1), (3, 1)),
        (counts("a", "account", 3, 1), (6, 2)),
        (vote("a", "account"), (18, 0)),
        (vote("a", "account"), (18, 0)),
        (counts("a", "account", 0, 5), (18, 5)),
        (says("a", "account", 0.1, 0.7), (1, 7)),
    ]:
        answer = fuse(shared_api, [opinion])
        assert masses(answer["fused"]) == of_evidence(*evidence)
    assert (answer["opinions"], answer["sources"]) == (6, 1)


def test_a_statement_that_arrives_late_cuts_the_counts_before_it(shared_api):
    def arrive(hours, opinion, evidence):
        record = written_at(hours, "opinion", opinion | {"evidence": [n * 10**9 for n in evidence]})
        shared_api.write("records", record)
        return masses(shared_api.get("claims", "cut")["fused"])

    arrive(1, counts("a", "cut", 4, 0), (4, 0))
    assert arrive(3, counts("a", "cut", 2, 0), (2, 0)) == of_evidence(6, 0)
    assert arrive(2, vote("a", "cut", False), (0, 18)) == of_evidence(2, 18)


def test_a_retry_counts_once(shared_api):
    retried = counts("a", "retried", 3, 1, key="k")
    assert shared_api.write("opinions", retried) == shared_api.write("opinions", retried)
    assert masses(shared_api.get("claims", "retried")["fused"]) == of_evidence(3, 1)


def test_a_loud_source_cannot_outvote_five_quiet_ones(shared_api):
    shouts = [counts("loud", "shouted", 2e6, 0)] * 1000
    answer = fuse(shared_api, shouts + [vote(source, "shouted", False) for source in "abcde"])
    assert answer["fused"]["probability"] > 0.99
    assert masses(answer["trusted"]) == of_evidence(2, 5 * 18 / 11)


@pytest.mark.parametrize(
    ("evidence", "conflict"),
    [
        ([(4, 4), (1, 1)], 0),
        ([(9, 1), (3, 2)], 0),
        ([(9, 1), (1, 9)], 1),
        ([(18, 0), (18, 0), (18, 0), (0, 18)], 0.5),
        ([(6, 2), (0, 2), (5, 5)], 1),
        ([(18, 0), (0, 2)], 2 * (2 / 3) / (18 / 11 + 2 / 3)),
    ],
)
def test_conflict_sets_the_net_leanings_against_each_other(shared_api, evidence, conflict):
    opinions = [counts(f"s{n}", str(evidence), *it) for n, it in enumerate(evidence)]
    assert fuse(shared_api, opinions)["conflict"] == approx(conflict)


def test_explain_shows_each_account_at_todays_weight(shared_api):
    opinions = [vote("sage", "why", False), vote("sage", "why"), counts("sage", "why", 2, 0)]
    ids = shared_api.write("opinions", [*opinions, says("a", "why", 0.1, 0.7)])
    before = shared_api.get("claims", "why")
    shared_api.write("profiles", start("sage", 1900, 50))
    weight = shared_api.get("trust", "sage")["weight"]
    answer = shared_api.get("claims", "why", explain="true")
    other, sage = answer["accounts"]
    assert (sage["source"], sage["weight"], sage["ids"]) == ("sage", weight, ids[1:3])
    assert masses(sage["opinion"]) == of_evidence(20, 0)
    assert sage["discounted"]["belief"] == approx(weight * 20 / 22)
    assert masses(other["discounted"]) == approx((0.05, 0.35, 0.6))
    pro, contra = (
        sum(2 * it["discounted"][mass] / it["discounted"]["uncertainty"] for it in (sage, other))
        for mass in ("belief", "disbelief")
    )
    assert masses(answer["trusted"]) == of_evidence(pro, contra)
    assert answer["fused"] == before["fused"]
    assert "accounts" not in before


def test_a_vote_keeps_the_evidence_that_it_had_when_it_was_cast(api):
    api.write("opinions", vote("a", "old"))
    api.write("policies", {"source": "admin", "vote_belief": 0.6})
    assert fuse(api, [vote("a", "new")])["fused"]["belief"] == approx(0.6)
    assert api.get("claims", "old")["fused"]["belief"] == approx(0.9)
