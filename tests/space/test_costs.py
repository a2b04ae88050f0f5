"""What a job costs, in records read and folds begun, must not depend on what is beside it."""

import gc
import json
import weakref
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from gerede.index import index
from gerede.index.register import Register
from gerede.model.knowledge import Fact
from gerede.questions import answers, history, lists, problems, ranking
from gerede.questions.queries import ClaimsQuery, Paged, TrustQuery
from gerede.records.blocks import encode
from gerede.records.ids import last_id_at
from gerede.views import courier, folds, ratings, trust
from gerede.views.trust import Trust
from gerede.views.views import Views
from gerede.work import finish


def record(kind, source="s", **fields):
    return {"kind": kind, "source": source, **fields}


def listeners(count):
    return [record("listener", f"ear{n}") for n in range(count)]


def resolved_claims(desk, count, sources="ab"):
    claims = [f"c{n:04}" for n in range(count)]
    desk.write(*(record("opinion", by, claim=it, vote=True) for it in claims for by in sources))
    desk.write(*(record("resolution", "judge", claim=it, truth=True) for it in claims))


@contextmanager
def calls(owner, method):
    """Gives the list of the arguments that a method is called with."""
    made, original = [], getattr(owner, method)

    def counted(self, *arguments):
        made.append(arguments)
        return original(self, *arguments)

    with patch.object(owner, method, counted):
        yield made


def lines_read(desk, work):
    with calls(type(desk.store.log), "lines") as made:
        work()
    return sum(len(seqs) for (seqs,) in made)


def test_a_status_costs_the_same_however_often_it_has_been_announced(desk, monkeypatch):
    monkeypatch.setattr(folds, "_CACHE_BYTES", 20_000)
    desk.restart()
    desk.write(*listeners(20))

    def announce(*bodies):
        desk.write(*(record("announcement", fact="status", body=it) for it in bodies))
        desk.deliver()
        return desk.ask(answers.fact, "status")

    announce(0)
    early = lines_read(desk, lambda: announce(1))
    announce(*range(2, 200))
    assert lines_read(desk, lambda: announce(200)) <= early
    assert len(encode(finish(desk.views.folds.of(Fact, "status")))) < 200 * 20 * 10
    # An old body that comes again is one that everyone has.
    for body, is_known in (130, True), (201, False):
        desk.write(record("announcement", fact="status", body=body))
        assert desk.ask(answers.fact, "status").everyone_knows == is_known


def test_a_fold_that_outgrows_the_cache_stays_beside_the_others(desk, monkeypatch):
    monkeypatch.setattr(folds, "_CACHE_BYTES", 20_000)
    desk.restart()
    desk.write(*(record("opinion", f"s{n}", claim="big", vote=True) for n in range(300)))
    with calls(folds.Folds, "_begin") as begun:
        for claim in ("big", "small") * 3:
            finish(desk.views.folds.of(answers.Claim, claim))
    assert len(begun) == 2


@pytest.mark.parametrize("news", ["catches up", "retracts"])
def test_one_listener_does_not_take_its_group_back_through_history(desk, monkeypatch, news):
    monkeypatch.setattr(courier, "_ROUND_RECORDS", 8)
    *_, last = desk.write(*listeners(10))
    desk.write(*(record("announcement", fact=f"f{n}") for n in range(200)))
    desk.deliver()
    if news == "retracts":
        desk.write(record("retraction", "ear9", target=last))
    else:
        desk.write(record("listener", "late", catch_up=True))
    desk.write(record("announcement", fact="new"))
    first = []
    assert lines_read(desk, lambda: first.extend(finish(desk.store.courier.owed())[0])) < 30
    assert {it.source for it in first if it.fact == "new"} >= {f"ear{n}" for n in range(9)}
    # Each announcement twice, and the newcomer's own deliveries: not everyone's.
    assert lines_read(desk, desk.deliver) < (800 if news == "catches up" else 30)
    assert desk.ask(answers.knows, "late", "f0").knows == (news == "catches up")


@pytest.mark.parametrize(("bound", "size"), [("MAX_BATCH", 10), ("_ROUND_RECORDS", 4)])
def test_a_large_group_is_gone_through_twice_for_an_announcement(desk, monkeypatch, bound, size):
    monkeypatch.setattr(courier, bound, size)
    desk.write(*listeners(100), record("announcement", fact="f"))
    with calls(courier.Courier, "_go_through") as visits:
        desk.deliver()
    assert len(visits) == 2 and desk.ask(answers.fact, "f").everyone_knows


def test_a_busy_group_does_not_keep_the_others_from_their_turns(desk, monkeypatch):
    monkeypatch.setattr(courier, "MAX_BATCH", 1)
    for group in "az":
        desk.write(record("listener", "ear", group=group))
        desk.write(*[record("announcement", fact="f", group=group)] * 3)
    assert [finish(desk.store.courier.owed())[0][0].group for _ in "az"] == ["a", "z"]


def test_an_inbox_reads_only_its_own_deliveries(desk):
    desk.write(*listeners(100), record("announcement", fact="f", body=1))
    desk.deliver()
    for _ in ("in the tail", "filed"):
        assert lines_read(desk, lambda: desk.ask(history.inbox, Paged(), "ear7", desk.now_ms)) < 10
        assert [it.fact for it in desk.ask(lists.unread, Paged(), "ear7").items] == ["f"]
        desk.store.save()


def test_an_announcement_wakes_only_the_inboxes_that_it_reaches(desk):
    desk.write(record("listener", "near"), record("listener", "far", group="other"))
    polls = {
        it: finish(desk.views.versions.track(lists.unread(desk.views, Paged(), it)))
        for it in ("near", "far")
    }
    desk.write(record("announcement", fact="f"))
    desk.deliver()
    assert [it for it, poll in polls.items() if poll.is_outdated] == ["near"]


def test_a_retraction_does_not_read_the_earlier_ones(desk):
    [target] = desk.write(record("opinion", claim="c", vote=True))
    desk.write(*[record("retraction", by, target=target) for by in ("s", "admin")] * 200)
    with calls(Register, "at") as read:
        desk.write(record("retraction", target=target))
    assert len(read) < 10


def test_a_retraction_has_only_its_own_agents_looked_for_again(desk):
    first, *_ = desk.write(*(record("opinion", f"s{n}", claim="c", vote=True) for n in range(50)))
    desk.ask(Views.agents)
    desk.write(record("retraction", "s1", target=first))
    with calls(Views, "_has_any") as looks:
        assert len(desk.ask(Views.agents)) == 49
    assert len(looks) < 10


def test_retractions_on_a_large_resolved_claim_hold_up_only_whom_they_can_move(desk, monkeypatch):
    monkeypatch.setattr(ratings, "_LARGE_RECORDS", 100)
    own, other, *_ = desk.write(*[record("opinion", claim="big", evidence_for=0.01)] * 300)
    desk.write(record("resolution", "judge", claim="big", truth=True))

    def weight(agent):
        return finish(desk.views.trust.weights([agent]))[agent]

    before = weight("s")
    desk.write(record("retraction", target=own))
    assert lines_read(desk, lambda: weight("s")) < 10 and weight("s") == before
    desk.write(record("retraction", "admin", target=other))
    desk.write(record("outcome", "judge", agent="bystander", score=1))
    assert lines_read(desk, lambda: weight("bystander")) < 10 and weight("bystander") > 0.5
    assert weight("s") < before


def test_a_few_agents_more_than_the_cache_holds_cost_a_few_weighings(desk, monkeypatch):
    monkeypatch.setattr(trust, "_MAX_CACHED_AGENTS", 100)
    desk.restart()
    desk.write(*(record("opinion", f"s{n}", claim="c", vote=True) for n in range(110)))
    desk.ask(ranking.agents, TrustQuery(limit=1))
    for _ in range(3):
        with calls(Trust, "_weigh") as weighed:
            desk.ask(ranking.agents, TrustQuery(limit=1))
        assert 10 <= len(weighed) < 20


def test_a_claim_in_the_past_scores_nothing_again_that_is_unchanged_or_of_others(desk):
    desk.write(record("opinion", "loner", claim="lone", vote=True))
    desk.write(record("resolution", "judge", claim="lone", truth=True))
    resolved_claims(desk, 200)
    expected = {it: desk.ask(answers.claim, it) for it in ("lone", "c0001")}
    then_ms = desk.now_ms
    desk.now_ms += 10
    desk.write(record("resolution", "judge", claim="c0007", truth=False))
    finish(desk.views.trust.ratings.settle())

    def ask(claim, ms):
        assert finish(answers.claim(desk.store.as_of(last_id_at(ms)), claim)) == expected[claim]

    assert lines_read(desk, lambda: ask("lone", then_ms)) < 10
    with calls(ratings.Ratings, "_rescore") as scored:
        ask("c0001", then_ms + 1)
    assert len(scored) == 1


def test_a_new_tau_reads_no_outcome_again(desk):
    resolved_claims(desk, 100)
    desk.write(record("outcome", "judge", agent="a", score=0, at="2020-01-01T00:00:00Z"))
    before = finish(desk.views.trust.answer("a"))
    desk.write(record("policy", tau=1.5))
    assert lines_read(desk, lambda: finish(desk.views.trust.answer("a"))) < 10
    rebuilt = finish(desk.views.rebuilt())
    assert before != finish(desk.views.trust.answer("a")) == finish(rebuilt.trust.answer("a"))


@pytest.mark.parametrize("wanted", [{"resolved": True}, {"source": "a"}])
def test_the_first_page_of_many_claims_reads_only_those(desk, wanted):
    desk.write(*(record("opinion", "x", claim=it, vote=True) for it in ("a", "c0000+")))
    resolved_claims(desk, 200)
    finish(desk.views.trust.ratings.settle())
    first = desk.ask(lists.claims, ClaimsQuery(limit=1, **wanted))
    query = ClaimsQuery(limit=1, cursor=first.next, **wanted)
    assert lines_read(desk, lambda: desk.ask(lists.claims, query)) < 10
    pages = first, desk.ask(lists.claims, query)
    assert [it.claim for page in pages for it in page.items] == ["c0000", "c0001"]


def test_a_fit_folds_each_question_once_however_small_the_cache(desk, monkeypatch):
    monkeypatch.setattr(folds, "_CACHE_BYTES", 5000)
    desk.restart()
    resolved_claims(desk, 100)
    finish(desk.views.trust.ratings.settle())
    [lesson] = desk.ask(problems.lessons)
    with calls(folds.Folds, "_begin") as begun:
        desk.ask(problems.pose, lesson)
    assert 80 < len(begun) < 120


def test_a_flood_on_one_subject_is_folded_by_its_reader_a_page_at_a_time(desk, monkeypatch):
    monkeypatch.setattr(folds, "_FED_BYTES", 1000)
    monkeypatch.setattr(index, "PAGE_BYTES", 1000)
    desk.write(record("opinion", claim="c", evidence_for=1))
    fold = finish(desk.views.folds.of(answers.Claim, "c"))
    desk.write(*[record("opinion", claim="c", evidence_for=1)] * 50)
    assert fold.opinions == 1 and len(list(desk.views.folds.of(answers.Claim, "c"))) > 5
    assert json.loads(encode(desk.ask(answers.claim, "c")))["opinions"] == 51


@pytest.mark.parametrize("order", ["name", "conflict"])
def test_a_list_judges_an_agent_once_though_it_journals_meanwhile(desk, order):
    claims = [f"c{n}" for n in range(20)]
    desk.write(*(record("opinion", by, claim=it, vote=by == "a") for it in claims for by in "ab"))
    with calls(Trust, "_assess") as judged:
        for _ in lists.claims(desk.views, ClaimsQuery(order=order)):
            desk.write(record("entry", "a", text="still here"))
    assert sorted(judged) == [("a",), ("b",)]


def test_one_agent_is_listed_without_a_look_at_the_others(desk):
    desk.write(*(record("opinion", f"s{n}", claim="c", vote=True) for n in range(100)))
    with calls(index.Index, "terms") as swept:
        found = [desk.ask(ranking.agents, TrustQuery(agent=it)).items for it in ("s7", "nobody")]
    assert ([[it.agent for it in items] for items in found], swept) == ([["s7"], []], [])


def test_a_view_of_the_past_is_freed_without_the_collector(desk):
    resolved_claims(desk, 10)
    past = desk.store.as_of(last_id_at(desk.now_ms - 2))
    finish(answers.claim(past, "c0001"))
    rated = weakref.ref(past.trust.ratings)
    gc.disable()
    try:
        del past
        for ms in range(10):
            desk.store.as_of(last_id_at(ms))
        assert rated() is None
    finally:
        gc.enable()
