"""Resolutions: who is scored, on which side, by which truth and when."""

import pytest
from pytest import approx

from tests.support.records import hours_ago, outcomes, row, truth, vote, written_at


@pytest.fixture(scope="module")
def node(shared_api):
    slots = {"cause": {"mode": "fused"}, "fix": {"mode": "fused"}}
    shared_api.write("case-types", {"source": "admin", "name": "bug", "slots": slots})
    return shared_api


def resolve(api, claim, truth=True, **more):
    return api.write("resolutions", {"source": "referee", "claim": claim, "truth": truth, **more})


def retract(api, source, id):
    api.write("retractions", {"source": source, "target": id})


def earned(api, agent):
    """The agent's score and its number of outcomes."""
    periods = api.items("trust", agent, "derivations")
    return sum(it["score"] for it in periods), sum(it["outcomes"] for it in periods)


@pytest.mark.parametrize(
    ("pro", "contra", "expected"),
    [
        (18, 0, (1, 1)),
        (2e6, 0, (1, 1)),
        (0, 18, (0, 1)),
        (2, 0, (0.5 / 0.9, 1)),
        (0.5, 0, (0.2 / 0.9, 1)),
        (0, 1e-9, (0, 1)),
        (15, 5, (1, 1)),
        (12, 8, (0.7, 1)),
        (8, 12, (0.3, 1)),
        (10, 10, (0.5, 1)),
        (1, 1, (0.25 / 0.9, 1)),
        (0, 0, (0, 0)),
    ],
)
def test_a_side_earns_by_its_strength_and_its_lean(node, pro, contra, expected):
    name = f"{pro} to {contra}"
    counts = {"evidence_for": pro, "evidence_against": contra}
    node.write("opinions", {"source": name, "claim": name, **counts})
    resolve(node, name)
    assert earned(node, name) == approx(expected)


def weight_after(api, kind, belief, right, count=50):
    """Of a newcomer that took `count` sides of this belief."""
    agent = f"{count} {kind} {belief} {right}"
    names = [f"{agent} {n}" for n in range(count)]
    if kind == "rows":
        api.write(kind, [row(agent, "bug", it, "cause", True, belief=belief) for it in names])
        api.write("resolutions", [truth("bug", it, "cause", right) for it in names])
    else:
        api.write(kind, [{"source": agent, "claim": it, "belief": belief} for it in names])
        api.write(
            "resolutions", [{"source": "referee", "claim": it, "truth": right} for it in names]
        )
    trust = api.get("trust", agent)
    assert trust["rating"]["outcomes"] == count
    return trust["weight"]


@pytest.mark.parametrize("kind", ["rows", "opinions"])
def test_a_hedged_side_loses_and_wins_only_what_it_stakes(node, kind):
    beliefs = (0.001, 0.1, 0.49, 0.9)
    lost = [0.5 - weight_after(node, kind, belief, False) for belief in beliefs]
    won = [weight_after(node, kind, belief, True) - 0.5 for belief in beliefs]
    assert 0 < lost[0] < 0.001 and lost[0] < lost[1] < lost[2] < lost[3] and lost[2] > 0.4
    assert won == approx([min(it, 0.45) for it in lost])
    assert weight_after(node, kind, 0.09, True) == approx(weight_after(node, kind, 0.9, True, 5))


def test_a_resolution_is_an_outcome_against_the_reference_at_its_time(node):
    node.write("opinions", [vote("judged", "timed")] * 3)
    resolve(node, "timed", at=hours_ago(7))
    node.write("outcomes", outcomes("by hand", 1, ago=7))
    periods = [node.items("trust", agent, "derivations") for agent in ("judged", "by hand")]
    assert periods[0] == periods[1] != []


def test_the_first_resolution_picks_the_sources_and_the_latest_the_truth(node):
    node.write("opinions", [vote("early", "revised"), vote("first judge", "revised")])
    node.write("opinions", vote("second judge", "revised", False))
    [first] = resolve(node, "revised", source="first judge", at=hours_ago(9))
    node.write("opinions", vote("late", "revised"))
    agents = ("early", "first judge", "second judge", "late")
    assert [earned(node, it) for it in agents] == [(1, 1), (0, 0), (0, 1), (0, 0)]
    assert node.get("claims", "revised")["truth"] is True

    [second] = resolve(node, "revised", False, source="second judge", at=hours_ago(2))
    assert [earned(node, it) for it in agents] == [(0, 1), (0, 0), (1, 1), (0, 0)]
    assert node.items("trust", "early", "derivations")[0]["start"] == "2025-06-01T03:00:00Z"
    assert node.get("claims", "revised")["truth"] is False

    retract(node, "admin", first)
    assert [earned(node, it) for it in agents] == [(0, 1), (0, 1), (0, 0), (0, 1)]
    retract(node, "admin", second)
    assert [earned(node, it) for it in agents] == [(0, 0)] * 4
    assert node.get("claims", "revised")["truth"] is None


def test_a_source_cannot_dodge_a_loss(node):
    agents = ("convert", "recanter", "forgiven", "prudent")
    ids = node.write("opinions", [vote(agent, "dodged", False) for agent in agents])
    retract(node, "prudent", ids[3])
    resolve(node, "dodged")
    node.write("opinions", vote("convert", "dodged"))
    retract(node, "recanter", ids[1])
    retract(node, "admin", ids[2])
    assert [earned(node, it) for it in agents] == [(0, 1), (0, 1), (0, 0), (0, 0)]
    assert node.get("claims", "dodged")["sources"] == 1


def test_a_side_taken_in_time_is_scored_however_late_it_arrives(node):
    resolve(node, "partitioned")
    assert earned(node, "far away") == (0, 0)
    opinion = vote("far away", "partitioned", evidence=[18 * 10**9, 0])
    node.write("records", written_at(1, "opinion", opinion))
    assert earned(node, "far away") == (1, 1)


def test_a_resolved_slot_scores_each_sources_stance(node):
    said = [
        ("right", "dns", {}),
        ("right", "disk", {}),
        ("spells", "SSD", {}),
        ("wrong", "dns", {"belief": 0.5}),
        ("unsure", "dns", {"belief": 0.49}),
        ("withdrew", "dns", {}),
        ("withdrew", None, {}),
        ("referee", "disk", {}),
    ]
    ids = node.write("rows", [row(by, "bug", "1", "cause", it, **more) for by, it, more in said])
    node.write("resolutions", truth("bug", "1", "cause", "disk", also=["SSD"]))
    node.write("rows", row("wrong", "bug", "1", "cause", "disk"))
    retract(node, "wrong", ids[3])
    assert {source: earned(node, source) for source, _, _ in said} == {
        "right": (1, 1),
        "spells": (1, 1),
        "wrong": (0, 1),
        "unsure": (0, 1),
        "withdrew": (0, 0),
        "referee": (0, 0),
    }


def test_each_slot_of_a_case_is_scored_as_of_its_own_resolution(node):
    node.write("rows", [row("both", "bug", "2", slot, "x") for slot in ("cause", "fix")])
    node.write("resolutions", truth("bug", "2", "cause", "y"))
    node.write("rows", [row("both", "bug", "2", slot, "y") for slot in ("cause", "fix")])
    node.write("resolutions", truth("bug", "2", "fix", "y"))
    assert earned(node, "both") == (1, 2)


def test_a_late_row_is_not_scored_while_its_case_stays_closed(node):
    closing = {"source": "admin", "type": "bug", "case": "3"}
    late = row("straggler", "bug", "3", "cause", "x", evidence=18 * 10**9)
    node.write("records", [written_at(2, "closing", closing), written_at(3, "row", late)])
    node.write("resolutions", truth("bug", "3", "cause", "x"))
    assert earned(node, "straggler") == (0, 0)
    node.write("closings", closing | {"closed": False})
    assert earned(node, "straggler") == (1, 1)


def test_one_proven_source_outweighs_two_that_were_wrong(node):
    for n in range(11):
        said = [vote("proven", f"q{n}"), vote("w1", f"q{n}", False), vote("w2", f"q{n}", False)]
        node.write("opinions", said)
    assert node.get("claims", "q10")["trusted"]["probability"] < 0.5
    for n in range(10):
        resolve(node, f"q{n}")
    assert node.get("claims", "q10")["trusted"]["probability"] > 0.8
