"""Retractions and `as_of`: every answer is as if some records had not been written."""

from datetime import timedelta

import pytest

from gerede_node.local import until
from tests.support.nodes import path
from tests.support.records import NEWEST, now, outcomes, row, start, truth, vote, written_at

SLOTS = {"status": {}, "tags": {"mode": "many"}, "cause": {"mode": "fused"}}
SETTING = [
    ("policies", {"source": "admin", "window": 2}),
    ("case-types", {"source": "admin", "name": "bug", "slots": SLOTS}),
    ("opinions", [vote("a", "c"), vote("b", "c", False)]),
    ("rows", [row(by, "bug", "1", slot, by) for by in "ab" for slot in SLOTS]),
    ("outcomes", outcomes("a", 3, 4, ago=5, opponent="b")),
    ("entries", {"source": "a", "text": "first"}),
    ("announcements", {"source": "a", "fact": "f", "body": 1}),
]
WRITES = {
    "opinions": vote("a", "c", False),
    "outcomes": outcomes("b", 1)[0],
    "resolutions": {"source": "referee", "claim": "c", "truth": True},
    "records": {"kind": "resolution", **truth("bug", "1", "cause", "b")},
    "profiles": start("a", 1900, 50),
    "entries": {"source": "a", "text": "second", "entropy": 0},
    "case-types": {"source": "admin", "name": "bug", "slots": {"status": {"mode": "many"}}},
    "rows": row("newcomer", "bug", "1", "cause", "z"),
    "closings": {"source": "admin", "type": "bug", "case": "1"},
    "listeners": {"source": "b", "catch_up": True},
    "announcements": {"source": "b", "fact": "f", "body": 2},
    "absorptions": {"source": "b", "fact": "f"},
    "mutes": {"source": "admin", "agent": "a"},
    "policies": {"source": "admin", "period_seconds": 60, "max_weight": 0.3},
}
QUESTIONS = [
    *("claims", "claims/c?explain=true", "policy", "case-types", "cases/bug", "cases/bug/1"),
    *("trust", "trust/a", "trust/a/derivations", "trust/b/derivations", "trust/a/coherence"),
    *("facts", "facts/f", "agents/b/knows/f", "agents/b/lineage", "answers/digest"),
]


@pytest.fixture(scope="module")
def node(shared_api):
    for kind, body in SETTING:
        shared_api.write(kind, body)
    return shared_api


def answers(api, as_of=None):
    found = {}
    for question in QUESTIONS:
        query = f"{'&' if '?' in question else '?'}as_of={as_of}" if as_of else ""
        response = api.request("GET", f"/v1/{question}{query}")
        assert response.status == 200, response.body
        found[question] = response.json()
    return found


def retract(api, id):
    return api.write("retractions", {"source": "admin", "target": id})[0]


@pytest.mark.parametrize("kind", WRITES)
def test_a_retraction_undoes_any_record_and_as_of_sees_both_sides(node, kind):
    before, then = answers(node), now()
    [id] = node.write(kind, WRITES[kind])
    until(lambda: not node.get("facts", "f")["awaiting"], "deliveries")
    during, meanwhile = answers(node), now()
    assert during["answers/digest"] != before["answers/digest"]
    retraction = retract(node, id)
    assert answers(node) == before
    assert (answers(node, then), answers(node, meanwhile)) == (before, during)
    assert node.get("records", retraction)["target"] == node.get("records", id)["id"]


def test_a_retracted_row_stays_in_the_history(node):
    [id] = node.write("rows", row("a", "bug", "1", "status", "oops"))
    retract(node, id)
    last = node.items("cases", "bug", "1", "rows")[-1]
    assert (last["id"], last["retracted"]) == (id, True)


@pytest.mark.parametrize("target", [0, 1])
def test_retracting_any_retry_retracts_them_all(node, target):
    seen = {"source": "a", "claim": f"retried {target}", "key": f"key {target}"}
    seen |= {"evidence_for": 2, "evidence": [2 * 10**9, 0]}
    retries = [written_at(10 * target + hours, "opinion", seen) for hours in (1, 2)]
    node.write("records", retries)
    assert node.get("claims", seen["claim"])["opinions"] == 1
    retract(node, retries[target]["id"])
    assert node.get("claims", seen["claim"])["opinions"] == 0


def test_a_retraction_may_arrive_first_and_cannot_be_retracted(node):
    opinion = written_at(20, "opinion", vote("a", "overtaken"))
    retraction = {"source": "a", "target": opinion["id"]}
    assert node.post("retractions", retraction).status == 409
    [id] = node.write("records", written_at(21, "retraction", retraction))
    node.write("records", opinion)
    assert node.get("claims", "overtaken")["opinions"] == 0
    retract(node, id)
    assert node.get("claims", "overtaken")["opinions"] == 0


def test_as_of_goes_by_ids_to_the_millisecond(api):
    def opinions(time):
        return api.get("claims", "c", as_of=time.isoformat())["opinions"]

    api.write("opinions", vote("backdated", "c", at="2001-01-01T00:00:00Z"))
    assert opinions(NEWEST) == 0
    api.write("records", written_at(0, "opinion", vote("a", "c")))
    assert (opinions(NEWEST - timedelta(milliseconds=1)), opinions(NEWEST)) == (0, 1)
    assert (opinions(NEWEST.replace(year=1)), opinions(NEWEST.replace(year=9999))) == (0, 2)
    api.write("case-types", {"source": "admin", "name": "bug", "slots": SLOTS})
    assert api.request("GET", path("cases", "bug", "1"), as_of=NEWEST.isoformat()).status == 404
