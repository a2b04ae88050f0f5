"""Case files: the modes of a slot, definitions and closings."""

from itertools import count

import pytest
from pytest import approx

from tests.support.records import row, truth, written_at

SLOTS = {"status": {}, "state": {}, "tags": {"mode": "many"}, "cause": {"mode": "fused"}}
# What a newcomer's vote leaves after discounting.
VOTE = 18 / 11
hours = count()


class Case:
    """One case, of a type of its own."""

    def __init__(self, api, type):
        self.api, self.type = api, type
        self.define(**SLOTS)

    def define(self, **slots):
        self.api.write("case-types", {"source": "admin", "name": self.type, "slots": slots})

    def row(self, source, slot, value, **more):
        return row(source, self.type, "1", slot, value, **more)

    def say(self, source, slot, value, **more):
        return self.api.write("rows", self.row(source, slot, value, **more))[0]

    def closing(self, closed=True):
        return {"source": "admin", "type": self.type, "case": "1", "closed": closed}

    def read(self):
        return self.api.get("cases", self.type, "1")

    def __getitem__(self, slot):
        return self.read()["slots"][slot]

    def beliefs(self):
        return {it["value"]: it["belief"] for it in self["cause"]["candidates"]}


@pytest.fixture
def case(shared_api, request):
    return Case(shared_api, request.node.name)


def test_a_case_that_nobody_mentioned_has_empty_slots(case):
    blank = {"case": "1", "closed": False, "rows": 0, "late": [], "slots": dict.fromkeys(SLOTS)}
    assert case.read() == {"type": case.type, **blank}
    assert case.api.request("GET", "/v1/cases/no-such-type/1").status == 404


def test_a_latest_slot_takes_the_greatest_id_and_leaves_its_neighbours(case):
    case.say("a", "state", "kept")
    case.say("a", "status", "open")
    id = case.say("b", "status", "done", at="2001-01-01T00:00:00Z")
    case.api.write("records", written_at(next(hours), "row", case.row("c", "status", "older")))
    assert case["status"] == {"value": "done", "source": "b", "id": id}
    case.say("a", "status", None)
    assert (case["status"], case["state"]["value"], case.read()["rows"]) == (None, "kept", 5)


def test_a_many_slot_keeps_distinct_values_in_the_order_of_their_first_ids(case):
    for source, value in [("a", "z"), ("b", 1.0), ("a", 1), ("b", "z"), ("a", True), ("a", "1")]:
        case.say(source, "tags", value)
    case.say("a", "tags", {"y": [2.0], "x": 1})
    case.say("b", "tags", {"x": 1.0, "y": [2]})
    assert b'{"values":["z",1,true,"1",{"x":1,"y":[2]}]}' in case.api.bytes("cases", case.type, "1")


def test_a_fused_slot_adds_the_latest_stance_of_each_source(case):
    for source, value in [
        ("scout", "dns"),
        ("scout", "disk"),
        ("probe", "disk"),
        ("intern", "dns"),
    ]:
        case.say(source, "cause", value)
    whole = 2 + 3 * VOTE
    # Free text is taken for a choice among ten values, which share the uncertainty.
    disk, dns = (
        {"belief": approx(n * VOTE / whole), "probability": approx((n * VOTE + 0.2) / whole)}
        for n in (2, 1)
    )
    assert case["cause"] == {
        "value": "disk",
        "basis": "weights",
        "learnt_from": 0,
        **disk,
        "uncertainty": approx(2 / whole),
        "contested": True,
        "truth": None,
        "candidates": [
            {"value": "disk", **disk, "sources": ["probe", "scout"]},
            {"value": "dns", **dns, "sources": ["intern"]},
        ],
    }
    case.say("intern", "cause", "dns", belief=0.89)
    assert not case["cause"]["contested"]
    case.say("intern", "cause", None)
    assert list(case.beliefs()) == ["disk"]


@pytest.mark.parametrize("belief", [0, 0.3, 0.9, 1])
def test_a_lone_stance_is_its_belief_times_its_weight(case, belief):
    case.say("a", "cause", "x", belief=belief)
    assert case["cause"]["belief"] == approx(belief / 2, abs=1e-6)


def test_a_tie_goes_to_the_lowest_canonical_bytes(case):
    for source, value in enumerate([9, "é", 10, "\U0001f600", "\uffff", "Z"]):
        case.say(f"s{source}", "cause", value)
    assert list(case.beliefs()) == ["Z", "é", "\uffff", "\U0001f600", 10, 9]
    assert case["cause"]["value"] == "Z"


def test_once_resolved_a_slots_value_is_the_truth(case):
    case.say("mistaken", "cause", "dns")
    case.api.write("resolutions", truth(case.type, "1", "cause", "disk"))
    assert (case["cause"]["value"], case["cause"]["truth"]) == ("disk", "disk")
    assert list(case.beliefs()) == ["dns"]


def test_rows_that_do_not_fit_the_latest_definition_drop_out_but_stay(case):
    for slot, value in [("status", "open"), ("status", "odd"), ("tags", 1), ("tags", "db")]:
        case.say("a", slot, value)
    case.say("a", "cause", "disk")
    before = case.read()
    case.define(status={"values": ["open", "done"]}, tags={"mode": "many", "type": "string"})
    assert (case["status"]["value"], case["tags"]) == ("open", {"values": ["db"]})
    assert list(case.read()["slots"]) == ["status", "tags"]
    assert len(case.api.items("cases", case.type, "1", "rows")) == 5
    assert case.api.post("rows", case.row("a", "status", "odd")).status == 422
    case.define(**SLOTS)
    assert case.read() == before


def test_a_muted_sources_rows_drop_out(case):
    for slot in ("status", "tags", "cause"):
        case.say("a", slot, "fair")
    before = case.read()["slots"]
    for slot in SLOTS:
        case.say("spammer", slot, "foul")
    assert case["status"]["value"] == "foul"
    case.api.write("mutes", {"source": "admin", "agent": "spammer"})
    assert case.read()["slots"] == before


def test_a_closed_case_refuses_rows_until_it_is_reopened(case):
    case.api.write("closings", case.closing())
    assert case.read()["closed"]
    assert case.api.post("rows", case.row("a", "status", "x")).status == 409
    case.api.write("closings", case.closing(False))
    case.say("a", "status", "x")
    assert (case.read()["closed"], case["status"]["value"]) == (False, "x")


def test_a_row_is_late_after_the_first_closing_since_the_last_reopening(case):
    story = [
        ("closing", case.closing()),
        ("row", case.row("a", "tags", "reprieved")),
        ("closing", case.closing(False)),
        ("row", case.row("a", "tags", "in time")),
        ("closing", case.closing()),
        ("row", case.row("a", "tags", "late")),
        ("closing", case.closing()),
    ]
    records = [written_at(next(hours), *it) for it in story]
    for record in reversed(records):
        case.api.write("records", record)
        case.read()
    assert case.read()["late"] == [records[5]["id"]]
    assert case["tags"] == {"values": ["reprieved", "in time"]}
    rows = case.api.items("cases", case.type, "1", "rows", limit=1)
    assert [it["late"] for it in rows] == [False, False, True]
    case.api.write("closings", case.closing(False))
    assert (case.read()["late"], case["tags"]["values"][-1]) == ([], "late")
