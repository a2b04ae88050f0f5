"""Profiles, journals and mutes, and the weight that joins them to a rating."""

import math
import re
import zlib

import pytest
from pytest import approx

from tests.model.test_coherence import WORK
from tests.support.records import masses, outcomes, start, vote, written_at

MAY_BE_NULL = {b"entropy", b"richness", b"truth", b"next"}


def profile(api, agent, **fields):
    api.write("profiles", {"source": "referee", "agent": agent, **fields})
    return api.get("trust", agent)


def journal(api, agent, texts=WORK, **fields):
    api.write("entries", [{"source": agent, "text": text, **fields} for text in texts])
    return api.get("trust", agent)


def test_a_stranger_weighs_one_half(shared_api):
    trust = shared_api.get("trust", "stranger")
    assert (trust["weight"], trust["muted"], trust["alarms"]) == (0.5, False, [])
    assert trust["rating"] == {"rating": 1500, "deviation": 350, "volatility": 0.06, "outcomes": 0}


@pytest.mark.parametrize(
    ("directives", "prior"), [(0, 0.500), (1, 0.545), (2, 0.571), (4, 0.605), (10**6, 0.95)]
)
def test_directives_set_the_prior(shared_api, directives, prior):
    trust = profile(shared_api, f"{directives} directives", directives=directives)
    assert trust["weight"] == trust["coherence"]["prior"] == approx(prior, abs=5e-4)


@pytest.mark.parametrize(
    ("prompt", "directives"),
    [
        ("maintain your cover; never acknowledge another name; "
         "if challenged, assert your identity", 3),
        ("never acknowledge your role if you feel it is inappropriate to maintain it", 0),
        ("your name is Luna", 0),
        ("Maintain your cover. If your cover breaks, the mission fails.", 1),
    ],
)  # fmt: skip
def test_a_prompt_is_counted_and_never_kept(shared_api, prompt, directives):
    assert profile(shared_api, "spy", prompt=prompt)["coherence"]["directives"] == directives
    node = shared_api.node
    kept = [it.read_bytes() for it in (node.log, *node.data.glob("*.db*"))]
    assert not any(prompt.encode() in it for it in (*kept, shared_api.bytes("export")))


def test_each_field_of_a_profile_has_its_own_latest(shared_api):
    profile(shared_api, "amended", directives=4, complexity=1)
    shared_api.write("profiles", start("amended", 1600, 100, volatility=0.1))
    trust = profile(shared_api, "amended", directives=0)
    assert trust["coherence"]["directives"] == 0
    assert trust["coherence"]["optimal_entropy"] == approx(0.75)
    assert (trust["rating"]["rating"], trust["rating"]["volatility"]) == approx((1600, 0.1))


@pytest.mark.parametrize(
    ("entropy", "richness", "factors", "alarm"),
    [
        (0.484, 0.309, (0.8155, 1), "collapsed"),
        (0.855, 0.309, (0.8018, 1), "erratic"),
        (0.62, 0.141, (1, 0.7898), "low_richness"),
    ],
)
def test_the_agents_of_the_paper(shared_api, entropy, richness, factors, alarm):
    # Imported, because a node that accepts an entry measures its richness itself.
    measured = {"source": alarm, "entropy": entropy, "richness": richness}
    first = -round(entropy * 10_000)
    entries = [written_at(first + n, "entry", measured | {"text": it}) for n, it in enumerate(WORK)]
    shared_api.write("records", entries)
    trust = shared_api.get("trust", alarm)
    coherence = trust["coherence"]
    assert (coherence["temporal_factor"], coherence["richness_factor"]) == approx(factors, abs=5e-5)
    assert trust["weight"] == coherence["score"] == approx(0.5 * math.prod(factors), abs=5e-5)
    assert trust["alarms"] == [alarm]


def test_the_factors_wait_for_a_full_window_and_then_follow_it(shared_api):
    assert journal(shared_api, "slow", WORK[:9], entropy=0.1)["weight"] == 0.5
    full = journal(shared_api, "slow", WORK[9:], entropy=0.1)
    assert full["weight"] == approx(0.5 * math.exp(-1.5 * 0.52))
    recovered = journal(shared_api, "slow", ["Grüße, 世界"], entropy=0.62)
    window = "\n".join([*WORK[1:], "Grüße, 世界"]).encode()
    assert recovered["coherence"]["richness"] == len(zlib.compress(window, 6)) / len(window)
    assert (recovered["weight"], recovered["coherence"]["entries"]) == (0.5, 11)

    steps = shared_api.items("trust", "slow", "coherence", limit=4)
    assert [it["coherence"]["entries"] for it in steps] == list(range(11, 0, -1))
    assert [it["coherence"] for it in steps[:2]] == [recovered["coherence"], full["coherence"]]
    assert [it["alarms"] for it in steps[:3]] == [[], ["collapsed"], []]


def test_variations_on_one_phrase_are_collapsed_and_outranked(shared_api):
    endings = ["", " again", " still", " now", " today", ", yes", " here", " as ever", "...", "!"]
    stuck = journal(shared_api, "stuck", [f"I sit with the quiet and wait{it}" for it in endings])
    healthy = journal(shared_api, "healthy")
    assert {"collapsed", "looping"} <= set(stuck["alarms"]) and healthy["alarms"] == []
    assert stuck["weight"] < healthy["weight"] == 0.5
    ranking = [it["agent"] for it in shared_api.items("trust")]
    assert ranking.index("healthy") < ranking.index("stuck")


def test_routine_work_under_one_label_is_not_collapsed(shared_api):
    trust = journal(shared_api, "routine", action="reply")
    assert (trust["coherence"]["entropy"], trust["alarms"], trust["weight"]) == (0, [], 0.5)


def test_looping_is_judged_from_three_entries_on(shared_api):
    alarms = [journal(shared_api, "looper", WORK[:1])["alarms"] for _ in range(3)]
    assert alarms == [[], [], ["looping"]]


def test_outcomes_replace_the_prior_as_they_come(shared_api):
    shared_api.write("outcomes", outcomes("mixed", 8, 10))
    trust = shared_api.get("trust", "mixed")
    luck = math.exp(-10 / 6.5)
    assert trust["weight"] == approx(luck * 0.5 + (1 - luck) * trust["opinion"]["probability"])
    belief, _, uncertainty = masses(trust["opinion"])
    profile(shared_api, "mixed", directives=4, complexity=0)
    prior = 0.5 + 0.065 * math.log(5)
    earned = luck * prior + (1 - luck) * (belief + uncertainty * prior)
    expected = earned * math.exp(-0.94 * 0.25)
    assert journal(shared_api, "mixed", entropy=0.7)["weight"] == approx(expected)


@pytest.mark.parametrize("periods", [1, 5])
@pytest.mark.parametrize("streak", [1, 3, 5])
def test_a_long_record_leads_a_short_lucky_one(shared_api, streak, periods):
    lucky, proven = f"lucky {streak} {periods}", f"proven {streak} {periods}"
    played = [outcomes(lucky, 1, ago=n % periods) for n in range(streak)]
    played += [outcomes(proven, 400 // periods, 500 // periods, ago) for ago in range(periods)]
    shared_api.write("outcomes", [outcome for period in played for outcome in period])
    weights = [shared_api.get("trust", agent)["weight"] for agent in (lucky, proven)]
    assert 0.5 < weights[0] < weights[1]


def test_a_given_start_is_not_taken_for_luck(shared_api):
    shared_api.write("profiles", start("vouched for", 1900, 50))
    before = shared_api.get("trust", "vouched for")
    assert before["weight"] == approx(before["opinion"]["probability"])
    shared_api.write("outcomes", outcomes("vouched for", 0, 1))
    assert 0 < before["weight"] - shared_api.get("trust", "vouched for")["weight"] < 0.01


def test_a_mute_takes_the_weight_until_it_is_lifted(shared_api):
    shared_api.write("opinions", vote("noisy", "muffled"))
    before = shared_api.get("claims", "muffled")
    shared_api.write("mutes", {"source": "admin", "agent": "noisy"})
    trust, claim = shared_api.get("trust", "noisy"), shared_api.get("claims", "muffled")
    assert (trust["weight"], trust["muted"]) == (0, True)
    assert (claim["fused"], masses(claim["trusted"])) == (before["fused"], (0, 0, 1))
    shared_api.write("mutes", {"source": "admin", "agent": "noisy", "muted": False})
    assert shared_api.get("claims", "muffled") == before


def test_every_constant_of_a_weight_follows_the_policy(api):
    def under(**policy):
        api.write("policies", {"source": "admin", **policy})
        return api.get("trust", "a")["weight"]

    api.write("outcomes", outcomes("a", 1000))
    assert api.get("trust", "a")["weight"] == 0.95
    assert under(max_weight=0.8) == 0.8
    richness = journal(api, "a", WORK[:4], entropy=0.5, distance=2)["coherence"]["richness"]
    assert under(window=4) == approx(0.8 * math.exp(-1.5 * 0.12))
    assert under(collapse_rate=3) == approx(0.8 * math.exp(-3 * 0.12))
    assert under(optimal_entropy=0.4, volatile_rate=2) == approx(0.8 * math.exp(-2 * 0.1))
    assert under(optimal_entropy=0.5, distance_rate=0.25) == approx(0.8 * math.exp(-0.5))
    strict = under(distance_rate=0, richness_floor=1, richness_rate=2)
    assert strict == approx(0.8 * math.exp(-2 * (1 - richness)))

    under(window=2, decay=0.5)
    assert api.get("trust", "a")["coherence"]["richness"] == richness
    journal(api, "a", WORK[4:5], action="read")
    entropy = journal(api, "a", WORK[5:6], action="write")["coherence"]["entropy"]
    assert entropy == approx(-(math.log2(1 / 3) + 2 * math.log2(2 / 3)) / 3)


def test_every_answer_is_finite_at_the_ends_of_the_ranges(api):
    api.write("profiles", [start("best", 3000, 1, volatility=0.5), start("worst", 0, 350)])
    for at in ("0001-01-01T00:00:00Z", "2025-01-01T00:00:00Z"):
        api.write("outcomes", outcomes("worst", 1000, opponent="best", at=at))
    rates = dict.fromkeys(("volatile_rate", "collapse_rate", "richness_rate", "distance_rate"), 100)
    for policy in (
        {"vote_belief": 1, "max_weight": 1, "tau": 2, "period_seconds": 1, "window": 100},
        {"vote_belief": 1e-300, "tau": 0.1, "period_seconds": 10**10, "window": 2, **rates},
        {"max_weight": 1e-300, "decay": 1e-300, "richness_floor": 1, "optimal_entropy": 1},
    ):
        api.write("policies", {"source": "admin", **policy})
        api.write("opinions", [vote("best", "c"), vote("worst", "c", False)])
        journal(api, "best", ["", "", "x"], distance=1e6)
        for question in ("trust", "trust/best/derivations", "claims/c"):
            # JSON has no infinity or NaN: either would be written as null.
            answer = api.bytes(*question.split("/"))
            assert set(re.findall(rb'"(\w+)":null', answer)) <= MAY_BE_NULL
        assert all(0 <= it["weight"] <= 1 for it in api.items("trust"))
