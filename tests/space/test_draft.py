"""The checks and stamps that depend on what a node holds."""

import json

import pytest
from ulid import ULID

from gerede.errors import Conflict, Invalid
from gerede.questions import answers
from gerede.records.requests import parse
from gerede.work import finish

DAY_MS = 86_400_000
TYPE = {"kind": "case_type", "source": "s", "name": "t", "slots": {"status": {}}}
CLOSING = {"kind": "closing", "source": "s", "type": "t", "case": "c"}


def row(value, case="c", **more):
    fields = {"kind": "row", "source": "s", "type": "t", "case": case, "slot": "status"}
    return fields | {"value": value} | more


def status(desk, case="c"):
    return json.loads(bytes(desk.ask(answers.case, "t", case).slots["status"].value))


@pytest.mark.parametrize("skew_ms", [3_600_000, 365 * DAY_MS])
def test_a_write_after_a_read_wins_whatever_the_clocks_say(open_desk, skew_ms):
    ahead, behind = open_desk(), open_desk()
    ahead.now_ms += skew_ms
    ahead.write(TYPE, row("first"))
    behind.copy_from(ahead)
    behind.write(row("second"), row("third"))
    ahead.copy_from(behind)
    assert status(ahead) == status(behind) == "third"


def test_an_id_far_ahead_does_not_drag_the_clock(open_desk):
    ahead, healthy = open_desk(), open_desk()
    ahead.now_ms += 365 * DAY_MS
    ahead.write(TYPE, row("first"))
    healthy.copy_from(ahead)
    _, other = healthy.write(row("second"), row("fresh", case="other"))
    assert ULID.from_str(other).milliseconds < healthy.now_ms


@pytest.mark.parametrize("step_ms", [60_000, 2 * DAY_MS])
def test_ids_rise_across_a_restart_with_the_clock_stepped_back(desk, step_ms):
    ids = desk.write(TYPE, *map(row, range(50)))
    desk.restart()
    desk.now_ms -= step_ms
    ids += desk.write(row("last"))
    assert ids == sorted(set(ids))
    assert status(desk) == "last"


def test_a_refused_request_leaves_no_trace_in_its_group_commit(desk):
    draft = desk.draft()

    def admit(*records):
        return finish(draft.admit(parse(json.dumps(records).encode()))).ids

    with pytest.raises(Conflict, match="record 3, field `case`"):
        admit(TYPE, row("a", key="k"), CLOSING, row("b"))
    with pytest.raises(Invalid, match="no case type"):
        admit(row("a"))
    first = admit(TYPE, row("other", key="k"))
    assert admit(row("other", key="k")) == first[1:]
    desk.commit(draft.seal())
    assert desk.store.index.totals.records == 2


def test_a_retry_gets_the_first_id_even_once_the_case_is_closed(desk):
    _, first, _ = desk.write(TYPE, row("a", key="k"), CLOSING)
    desk.restart()
    assert desk.write(row("a", key="k")) == [first]
    with pytest.raises(Invalid, match="field `key`"):
        desk.write(row("b", key="k"))


def test_a_policy_holds_for_the_records_after_it_in_one_request(desk):
    vote = {"kind": "opinion", "source": "s", "vote": True}
    policy = {"kind": "policy", "source": "s", "vote_belief": 0.5}
    desk.write(vote | {"claim": "before"}, policy, vote | {"claim": "after"})
    beliefs = [desk.ask(answers.claim, name).fused.belief for name in ("before", "after")]
    assert beliefs == [0.9, 0.5]


def test_the_hash_behind_a_key_says_nothing_of_a_prompt(open_desk):
    stored = set()
    for name in ("Luna", "Sol"):
        desk, prompt = open_desk(), f"Your name is {name}."
        desk.write({"kind": "profile", "source": "s", "agent": "a", "key": "k", "prompt": prompt})
        stored.add(json.loads(desk.store.log.lines([1])[0])["sent"])
    assert len(stored) == 1


@pytest.mark.parametrize("lead_days", [0.5, 2, 400])
@pytest.mark.parametrize("about", [{"claim": "c"}, {"type": "t", "case": "c", "slot": "a"}])
def test_a_loss_stays_though_the_resolvers_clock_is_ahead(open_desk, lead_days, about):
    dodger, judge = open_desk(), open_desk()
    dodger.write(
        {"kind": "case_type", "source": "s", "name": "t", "slots": {"a": {"mode": "fused"}}}
    )
    side = {"kind": "opinion", "vote": True} if "claim" in about else {"kind": "row", "value": 1}
    [id] = dodger.write({"source": "s", **side, **about})
    judge.copy_from(dodger)
    judge.now_ms += int(lead_days * 86_400_000)
    judge.write({"kind": "resolution", "source": "judge", "truth": False, **about})
    dodger.copy_from(judge)
    dodger.write({"kind": "retraction", "source": "s", "target": id})
    assert finish(dodger.views.trust.answer("s")).rating.outcomes == 1
