"""Ratings, periods, derivations and the death spiral, as a node answers them."""

import math
from datetime import UTC, datetime
from random import Random

import pytest
from pytest import approx

from tests.support.records import (
    HOUR,
    NEWEST,
    hours_ago,
    masses,
    outcomes,
    rating,
    start,
    written_at,
)

SCALE = 173.7178


@pytest.fixture(scope="module")
def node(shared_api):
    return shared_api


def rated(api, agent):
    return rating(api.get("trust", agent)["rating"])


def near(*expected):
    places = zip(expected, (1e-5, 1e-5, 1e-7), strict=True)
    return tuple(approx(value, abs=tolerance) for value, tolerance in places)


def weight(api, agent):
    return api.get("trust", agent)["weight"]


def spirals(api, agent):
    return "death_spiral" in api.get("trust", agent)["alarms"]


def test_glickmans_example_and_its_derivation(node):
    field = {"glickman": (1500, 200), "g1": (1400, 30), "g2": (1550, 100), "g3": (1700, 300)}
    node.write("profiles", [start(agent, *it) for agent, it in field.items()])
    for opponent, won in (("g1", 1), ("g2", 0), ("g3", 0)):
        node.write("outcomes", outcomes("glickman", won, 1, opponent=opponent))
    trust = node.get("trust", "glickman")
    assert rating(trust["rating"]) == near(1464.05067, 151.51652, 0.0599960)
    [period] = node.items("trust", "glickman", "derivations")
    assert rating(period["prior"]) == approx((1500, 200, 0.06))
    assert (period["outcomes"], period["score"], period["spike"]) == (3, 1, False)
    assert (period["variance"], period["delta"]) == approx((1.7785, -0.4834), abs=1e-3)
    assert rating(period["posterior"]) == rating(trust["rating"])
    assert (period["opinion"], period["start"]) == (trust["opinion"], "2025-06-01T12:00:00Z")


def test_an_outcome_with_an_opponent_rates_both(node):
    node.write("outcomes", outcomes("winner", 1, opponent="loser"))
    assert rated(node, "winner") == near(1662.31089, 290.31896, 0.0599997)
    assert rated(node, "loser") == near(3000 - 1662.31089, 290.31896, 0.0599997)


@pytest.mark.parametrize(
    ("wins", "games", "expected"),
    [(8, 10, (1689.77728, 104.82953, 0.0599980)), (990, 1000, (2254.85372, 48.39702, 0.0599998))],
)
def test_outcomes_against_the_reference(node, wins, games, expected):
    node.write("outcomes", outcomes(agent := f"{wins} of {games}", wins, games))
    assert rated(node, agent) == near(*expected)
    assert node.get("trust", agent)["rating"]["outcomes"] == games


@pytest.mark.parametrize(
    ("standing", "expected"),
    [
        ((1500, 350), (0, 0, 1)),
        ((1900, 50), (0.837662, 0.019481, 0.142857)),
        ((2100, 350), (0.938693, 0, 0.061307)),
    ],
)
def test_projection(node, standing, expected):
    node.write("profiles", start(str(standing), *standing))
    assert masses(node.get("trust", str(standing))["opinion"]) == approx(expected, abs=1e-6)


def test_a_source_that_turns_is_followed_down_without_swinging(node):
    history = [outcomes("turncoat", 190, 200, ago) for ago in range(23, 3, -1)]
    node.write("outcomes", [outcome for period in history for outcome in period])
    seen = [node.get("trust", "turncoat")]
    for ago in (3, 2, 1, 0):
        node.write("outcomes", outcomes("turncoat", 10, 200, ago))
        seen.append(node.get("trust", "turncoat"))
    chances = [it["opinion"]["probability"] for it in seen[:4]]
    assert chances == approx([0.950, 0.123, 0.072, 0.056], abs=5e-4)
    assert [it["alarms"] for it in seen] == [[], *[["death_spiral"]] * 3, []]
    assert seen[1]["rating"]["volatility"] == 0.5
    periods = node.items("trust", "turncoat", "derivations", limit=5)
    assert [it["spike"] for it in periods] == [age == 3 for age in range(24)]


def test_a_sudden_rise_is_a_spike_but_no_alarm(node):
    for ago in range(10, -1, -1):
        node.write("outcomes", outcomes("reformed", 10 if ago else 190, 200, ago))
    assert node.get("trust", "reformed", "derivations")["items"][0]["spike"]
    assert not spirals(node, "reformed")


def draw(rng, agent, chance, volume, ago):
    return outcomes(agent, sum(rng.random() < chance for _ in range(volume)), volume, ago)


@pytest.mark.parametrize("volume", [1, 2, 3, 5, 10, 30, 200, 1000])
def test_a_fall_raises_the_alarm_within_ten_outcomes_or_one_period(node, volume):
    rng, falling = Random(volume), math.ceil(10 / volume)
    for agent in (f"falls {volume} {n}" for n in range(4 if volume < 200 else 1)):
        steady = range(falling, falling + max(8, 200 // volume))
        node.write("outcomes", [it for ago in steady for it in draw(rng, agent, 0.95, volume, ago)])
        alarms = [spirals(node, agent)]
        for ago in reversed(range(falling)):
            node.write("outcomes", draw(rng, agent, 0.05, volume, ago))
            alarms.append(spirals(node, agent))
        assert not alarms[0] and any(alarms), agent


@pytest.mark.parametrize("volume", [1, 10, 200])
@pytest.mark.parametrize("chance", [0.05, 0.5, 0.8, 0.95])
def test_a_steady_source_never_spirals(node, chance, volume):
    rng, agent = Random(volume), f"steady {chance} {volume}"
    hours = range(150 if volume < 200 else 25)
    node.write("outcomes", [it for ago in hours for it in draw(rng, agent, chance, volume, ago)])
    periods = node.items("trust", agent, "derivations", limit=1000)
    assert len(periods) == len(hours)
    assert not [it for it in periods if it["spike"] and it["delta"] < 0]


@pytest.mark.parametrize(("idle", "drift"), [(0, 0), (1, 1), (100, 9), (100_000, 9)])
def test_a_rest_widens_the_next_prior_by_at_most_a_period_for_each_game(node, idle, drift):
    node.write("outcomes", outcomes(agent := f"idle {idle}", 8, 10, ago=idle + 1))
    assert rated(node, agent) == near(1689.77728, 104.82953, 0.0599980)
    node.write("outcomes", outcomes(agent, 8, 10))
    prior = rating(node.items("trust", agent, "derivations")[0]["prior"])
    widened = math.sqrt(104.82953**2 + drift * (0.059998 * SCALE) ** 2)
    assert prior == approx((1689.77728, widened, 0.059998), rel=1e-6)


def test_outcomes_from_a_clock_a_year_ahead_affect_nobody_else(api):
    api.write("outcomes", outcomes("bystander", 90, 100) + outcomes("named", 90, 100))
    api.write("outcomes", outcomes("rival", 4, 10, opponent="named"))
    others, named = [api.bytes("trust", it) for it in ("bystander", "rival")], weight(api, "named")
    missed = {"source": "referee", "agent": "named", "score": 0}
    ahead = (datetime.now(UTC) - NEWEST) // HOUR + 365 * 24
    api.write("records", [written_at(ahead + 24 * day, "outcome", missed) for day in range(3)])
    assert [api.bytes("trust", it) for it in ("bystander", "rival")] == others
    assert 0 < named - weight(api, "named") < 0.05


def test_an_uneven_schedule_ranks_by_whom_each_one_beat(node):
    for one, other, wins in (("a", "b", 81), ("b", "c", 70), ("c", "d", 81)):
        node.write("outcomes", outcomes(f"rung {one}", wins, 100, opponent=f"rung {other}"))
    ranking = [it["agent"] for it in node.items("trust") if it["agent"].startswith("rung")]
    assert ranking == [f"rung {it}" for it in "abcd"]


def test_a_late_outcome_redoes_the_periods_of_everyone_that_it_reaches(node):
    def chain(tag):
        a, b, c = (f"{tag} {name}" for name in "abc")
        return [
            outcomes(a, 5, ago=9),
            outcomes(a, 1, ago=5, opponent=b),
            outcomes(b, 1, opponent=c),
        ]

    for period in chain("prompt"):
        node.write("outcomes", period)
    late, *others = chain("late")
    for period in others:
        node.write("outcomes", period)
    assert rated(node, "late c") != rated(node, "prompt c")
    node.write("outcomes", late)
    assert [rated(node, f"late {it}") for it in "abc"] == [
        rated(node, f"prompt {it}") for it in "abc"
    ]


def test_periods_are_counted_from_the_epoch_and_follow_the_policy(api):
    def starts():
        return [(it["start"], it["outcomes"]) for it in api.items("trust", "a", "derivations")]

    times = ["1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z", "1970-01-01T02:59:59+02:00"]
    times += ["1970-01-01T01:00:00Z"]
    api.write("outcomes", [outcomes("a", 1, at=at)[0] for at in times])
    assert starts() == [(times[3], 1), (times[1], 2), ("1969-12-31T23:00:00Z", 1)]
    api.write("policies", {"source": "admin", "period_seconds": 86400})
    assert starts() == [(times[1], 3), ("1969-12-31T00:00:00Z", 1)]

    api.write("outcomes", outcomes("b", 95, 100, ago=24) + outcomes("b", 2, 10))
    calm = rated(api, "b")[2]
    api.write("policies", {"source": "admin", "tau": 1.2})
    assert rated(api, "b")[2] > calm
    assert api.get("policy")["period_seconds"] == 86400


def test_a_fractional_score_is_part_of_a_win(node):
    partly = {"source": "referee", "agent": "partly", "score": 0.8, "at": hours_ago(0)}
    node.write("outcomes", [partly] * 10)
    assert rated(node, "partly") == near(1689.77728, 104.82953, 0.0599980)
