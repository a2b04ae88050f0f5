"""Records that arrive at awkward moments, and small writes that must not cost the history."""

import json

import pytest

from gerede.index import index
from gerede.model.claims import Claim
from gerede.model.knowledge import Fact
from gerede.questions import answers, history, lists
from gerede.questions.queries import ClaimsQuery, Paged
from gerede.records.ids import spell_time
from gerede.views import folds
from gerede.work import finish
from tests.support.loads import bulky


def record(kind, source="s", **fields):
    return {"kind": kind, "source": source, **fields}


def test_an_agent_named_only_by_a_record_that_arrives_retracted_is_not_listed(open_desk):
    here, there = open_desk(), open_desk()
    [typo] = here.write(record("outcome", agent="typo", score=1))
    here.write(record("retraction", target=typo))
    finish(there.views.agents())
    there.copy_from(here)
    assert finish(there.views.agents()) == finish(here.views.agents()) == ["s"]


@pytest.mark.parametrize("pause", range(12))
def test_a_retraction_at_any_pause_of_the_ranking_of_disputes(desk, monkeypatch, pause):
    monkeypatch.setattr(index, "PAGE_BYTES", 400)
    desk.write(record("opinion", "b", claim="c", vote=False))
    _, changed = desk.write(*(record("opinion", claim="c", vote=it) for it in (True, False)))
    desk.write(*[record("opinion", "b", claim="c", vote=False)] * 8)
    ranking = desk.views.disputes.catch_up()
    for _ in range(pause):
        next(ranking, None)
    desk.write(record("retraction", target=changed))
    finish(ranking)
    assert len(desk.ask(lists.claims, ClaimsQuery(order="conflict", limit=100)).items) == 1


@pytest.mark.parametrize("pause", range(2, 6))
def test_no_delivery_rests_on_the_record_with_which_its_agent_left(desk, pause):
    [joined] = desk.write(record("listener", "ear"))
    desk.write(*(record("announcement", fact=fact) for fact in "abc"))
    owed, left = desk.store.courier.owed(), record("listener", "ear", listening=False)

    def leaving():
        for _ in range(pause):
            yield next(owed)
        desk.write(left)
        return (yield from owed)

    assert {delivery.listener for delivery in finish(leaving())[0]} == {joined}


def test_an_agent_that_has_left_is_owed_nothing(desk):
    desk.write(record("listener", "ear"), record("announcement", fact="a"))
    desk.write(record("listener", "ear", listening=False))
    assert finish(desk.store.courier.owed()) == []


def test_an_old_delivery_without_its_announcement_does_not_block_an_inbox(desk):
    orphan = record("delivery", "ear", fact="lost", group="g", id="0" * 26, at=spell_time(0))
    desk.receive(json.dumps(orphan | {"announcement": "1" * 26, "listener": "2" * 26}).encode())
    desk.write(record("absorption", "ear", fact="later"))
    items = desk.ask(history.inbox, Paged(), "ear", desk.now_ms).items
    assert [item.fact for item in items] == ["later"]


def test_a_fact_does_not_hold_its_bodies(desk):
    desk.write(*(record("announcement", fact="f", body=[n, "x" * 50_000]) for n in range(20)))
    assert json.loads(bytes(desk.ask(answers.fact, "f").body))[0] == 19
    assert len(repr(finish(desk.views.folds.of(Fact, "f")))) < 10_000


def test_a_long_fold_outlives_other_reads(desk, monkeypatch):
    monkeypatch.setattr(folds, "_CACHE_BYTES", 2000)
    desk.restart()
    desk.write(*[record("opinion", claim="big", evidence_for=1)] * 9000)
    for step, _ in enumerate(desk.views.folds.of(Claim, "big")):
        for other in range(4):
            finish(desk.views.folds.of(Claim, f"{step} {other}"))
    assert list(desk.views.folds.of(Claim, "big")) == []


def test_a_new_definition_rescores_nothing_and_what_was_earned_stays(desk):
    def define(mode):
        desk.write(record("case_type", name="t", slots={"a": {"mode": mode}}))
        return len(list(desk.views.trust.ratings.settle()))

    define("fused")
    for case in map(str, range(50)):
        place = {"type": "t", "case": case, "slot": "a"}
        desk.write(record("row", **place, value=1), record("resolution", "j", **place, truth=1))
    assert finish(desk.views.trust.answer("s")).rating.outcomes == 50
    assert max(define("fused"), define("latest")) < 5
    assert finish(desk.views.trust.answer("s")).rating.outcomes == 50


def test_taking_back_an_announcement_does_not_have_the_group_gone_through_again(desk):
    _, first, *_ = desk.write(
        record("listener", "ear"), *(record("announcement", fact=f"f{n}") for n in range(50))
    )
    desk.deliver()
    desk.write(record("retraction", target=first))
    assert len(list(desk.store.courier.owed())) < 5


def test_an_outcome_at_the_end_of_time_has_a_derivation(desk):
    outcome = record("outcome", agent="a", score=1, id="0" * 26, at="9999-12-31T23:59:59-23:00")
    desk.write(outcome)
    assert desk.ask(lists.derivations, Paged(), "a").items[0].start.year == 9999


def test_a_side_is_scored_though_it_arrives_late_and_already_withdrawn(open_desk):
    dodger, judge = open_desk(), open_desk()
    [side] = dodger.write(record("opinion", claim="c", vote=False))
    judge.now_ms += 100
    judge.write(record("resolution", "judge", claim="c", truth=True))
    dodger.now_ms += 200
    dodger.write(record("retraction", target=side))
    assert finish(judge.views.trust.answer("s")).rating.outcomes == 0
    judge.copy_from(dodger)
    assert finish(judge.views.trust.answer("s")).rating.outcomes == 1


def test_large_notes_are_indexed_one_to_a_step(open_desk):
    (desk := open_desk()).write(*({"kind": "opinion"} | it for it in bulky(6, 60_000)))
    passages = desk.views.passages
    assert [passages.through for _ in passages.catch_up()] == [1, 2, 3, 4, 5]
