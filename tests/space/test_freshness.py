"""Each story fails if some guard of freshness is missing, and each guard has such a story."""

import ast
import inspect
import json
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from random import Random
from textwrap import dedent
from unittest.mock import Mock

import pytest

import gerede
from bench import planted_bugs
from gerede.errors import Damaged, DiskFull
from gerede.gossip.effects import Now
from gerede.index import index
from gerede.index.versions import Kept
from gerede.model.agents import Dossier, Restraints
from gerede.model.claims import Claim
from gerede.questions import answers, history, learning, lists, runs
from gerede.questions.queries import ClaimsQuery, Paged, ReviewQuery
from gerede.records.ids import last_id_at
from gerede.records.roles import OWNER
from gerede.records.values import veil
from gerede.space import ROUTES, Host, Router, Space
from gerede.space.store import Store
from gerede.views import folds
from gerede.views.courier import Courier
from gerede.views.folds import Folds
from gerede.views.views import Views
from gerede.work import done, finish
from tests.support.mutants import mutant, rewritten
from tests.support.stores import NOW_MS

STORIES = []
PLACE = {"type": "t", "case": "c", "slot": "a"}


def story(function):
    STORIES.append(function)
    return function


def record(kind, source="s", **fields):
    return {"kind": kind, "source": source, **fields}


def vote(source="s", vote=True, **more):
    return record("opinion", source, claim="c", vote=vote, **more)


def retract(desk, id):
    desk.write(record("retraction", "admin", target=id))


def tracked(desk, question, *arguments):
    """Asked twice, as the first time may itself settle ratings."""

    def ask():
        return (yield from question(desk.views, *arguments))

    finish(ask())
    result = finish(desk.views.versions.track(ask()))
    assert not result.is_outdated
    return result


def weight(desk, agent="s"):
    return finish(desk.views.trust.weights([agent]))[agent]


def outcomes(desk, agent="s"):
    return finish(desk.views.trust.answer(agent)).rating.outcomes


def at_each_pause(open_desk, begin):
    """`begin` makes work, something that interrupts it, and a check. All pauses are tried."""
    for pause in range(1, 30):
        work, interrupt, check = begin(open_desk())
        for _ in range(pause):
            if next(work, True):
                assert pause > 2
                return
        interrupt()
        finish(work)
        check()
    raise AssertionError("the work is too long to try each pause")


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(index, "PAGE_BYTES", 500)


@story
def a_reply_is_outdated_by_each_kind_that_bears_on_it(open_desk):
    case, fact = (answers.case, "t", "c"), (answers.fact, "f")
    for question, news in (
        (case, record("case_type", name="t", slots={"a": {}})),
        (case, record("mute", agent="s")),
        (case, record("outcome", "judge", agent="s", score=1)),
        (case, record("policy", max_weight=0.1)),
        (case, record("entry", text="a step")),
        (fact, record("listener", "ear")),
    ):
        desk = open_desk()
        desk.write(record("case_type", name="t", slots={"a": {"mode": "fused"}}))
        desk.write(record("row", **PLACE, value=1), record("announcement", fact="f"))
        reply = tracked(desk, *question)
        desk.write(vote("another"))
        assert not reply.is_outdated
        desk.write(news)
        assert reply.is_outdated


@story
def a_fold_that_was_already_in_the_cache_counts_as_read(open_desk):
    for news in (record("case_type", name="t", slots={"b": {}}), record("mute", agent="s")):
        desk = open_desk()
        desk.write(record("case_type", name="t", slots={"a": {}}), record("row", **PLACE, value=1))
        finish(desk.views.folds.of(Dossier, "s"))
        finish(desk.views.folds.of(Restraints, veil("s")))
        reply = tracked(desk, answers.case, "t", "c")
        desk.write(news)
        assert reply.is_outdated


@story
def a_reply_holds_again_once_an_outcome_has_proved_to_be_about_others(open_desk):
    desk = open_desk()
    desk.write(vote())
    reply, holds = tracked(desk, answers.claim, "c"), desk.views.versions.holds
    for agent in ("other", "other", "s"):
        desk.write(record("outcome", "judge", agent=agent, score=1))
        assert not holds(reply)
        finish(desk.views.trust.ratings.settle())
        assert holds(reply) == (agent == "other")


@story
def a_review_takes_in_a_new_claim(open_desk):
    desk = open_desk()
    assert not finish(learning.review(desk.views, ReviewQuery())).items
    desk.write(vote())
    assert finish(learning.review(desk.views, ReviewQuery())).items


@story
def a_weight_follows_its_rating_and_everyones(open_desk):
    desk = open_desk()
    before = weight(desk)
    desk.write(record("outcome", "judge", agent="s", score=1))
    desk.write(record("profile", "judge", agent="s", directives=9))
    first = weight(desk)
    desk.write(record("outcome", "judge", agent="s", score=1))
    assert before < first < weight(desk)
    rated = finish(desk.views.versions.track(desk.views.trust.ratings.current("s")))
    desk.views.trust.ratings.periods.clear()
    assert rated.is_outdated


@story
def an_interval_follows_the_misses_of_other_cases(open_desk):
    desk = open_desk()
    desk.write(record("case_type", name="t", slots={"a": {"mode": "estimate"}}))
    desk.write(record("row", **PLACE, value=100))
    assert not desk.ask(answers.case, "t", "c").slots["a"].calibrated
    for case in map(str, range(12)):
        other = PLACE | {"case": case}
        desk.write(record("row", "b", **other, value=100), record("resolution", **other, truth=150))
    assert desk.ask(answers.case, "t", "c").slots["a"].high >= 150


@story
def feeds_and_waits_are_woken(open_desk):
    desk = open_desk()
    results = [
        tracked(desk, lambda views: done(history.arrivals(views.index, 0))),
        tracked(desk, lambda views: done(views.index.holds(["0" * 26]))),
        tracked(desk, lambda views: done(views.index.select("c63", 0, views.lens))),
        tracked(desk, lambda views: done(desk.store.as_of(last_id_at(NOW_MS)))),
    ]
    desk.write(vote())
    assert all(result.is_outdated for result in results)


@story
def an_inbox_is_woken_by_the_announcement_that_its_delivery_overtook(open_desk):
    home, third = open_desk(), open_desk()
    home.write(record("listener", "ear"), record("announcement", "s", fact="f"))
    home.deliver()
    listener, announcement, delivery = home.store.index.lines([1, 2, 3])
    third.receive(listener, delivery)
    inbox = tracked(third, lists.unread, Paged(), "ear")
    third.receive(announcement)
    assert inbox.is_outdated


@story
def the_list_of_agents_follows_arrivals_and_retractions(open_desk):
    desk = open_desk()
    listed = tracked(desk, Views.agents)
    [id] = desk.write(vote())
    assert listed.is_outdated and desk.ask(Views.agents) == ["s"]
    retract(desk, id)
    assert desk.ask(Views.agents) == ["admin"]


@story
def a_fold_and_its_memo_go_with_a_retraction(open_desk):
    desk = open_desk()
    id, _ = desk.write(vote(note="x" * folds._MEMO_BYTES), vote("b"))
    assert desk.ask(answers.claim, "c").opinions == 2
    retract(desk, id)
    assert desk.ask(answers.claim, "c").opinions == 1


@story
def a_timeline_goes_with_a_retraction(open_desk):
    desk = open_desk()
    id, _ = desk.write(*[record("entry", run="r", tool="t")] * 2)
    assert desk.ask(runs.run, "s", "r").steps == 2
    retract(desk, id)
    assert desk.ask(runs.run, "s", "r").steps == 1


@story
def a_view_of_the_past_goes_with_a_late_record(open_desk):
    here, there = open_desk(), open_desk()
    there.write(vote("late"))
    here.write(vote())
    here.write(vote("later"))

    def then():
        return finish(answers.claim(here.store.as_of(last_id_at(NOW_MS)), "c")).opinions

    assert then() == 1
    here.copy_from(there)
    assert then() == 2


@story
def a_fold_that_a_retraction_overtook_is_not_kept(open_desk):
    def begin(desk):
        first, *_ = desk.write(*[vote()] * 12)

        def check():
            assert desk.ask(answers.claim, "c").opinions == 11

        return desk.views.folds.of(Claim, "c"), lambda: retract(desk, first), check

    at_each_pause(open_desk, begin)


@story
def a_fold_that_another_reader_finished_is_fetched_again(open_desk):
    desk = open_desk()
    desk.write(*[vote()] * 12)
    next(slow := desk.views.folds.of(Claim, "c"))
    desk.ask(answers.claim, "c")
    desk.views.folds._runs.pop("c63")
    desk.write(vote())
    assert finish(slow).opinions == 13


@story
def a_score_that_a_retraction_overtook_is_not_stored(open_desk):
    def begin(desk):
        first, *_ = desk.write(vote(), *[vote("b")] * 8)
        desk.write(record("resolution", "judge", claim="c", truth=True), vote("c"))

        def check():
            assert outcomes(desk) == 0

        return desk.views.trust.ratings.settle(), lambda: retract(desk, first), check

    at_each_pause(open_desk, begin)


@story
def a_score_that_a_second_ruling_overtook_is_not_stored(open_desk):
    def begin(desk):
        desk.write(vote(), *[vote("b")] * 8)
        desk.write(record("resolution", "judge", claim="c", truth=True), vote("c"))

        def rule_again():
            desk.write(record("resolution", "judge", claim="c", truth=False))
            desk.views.trust.ratings._step()

        def check():
            assert weight(desk) < 0.5

        return desk.views.trust.ratings.settle(), rule_again, check

    at_each_pause(open_desk, begin)


@story
def a_dispute_follows_a_retraction(open_desk):
    desk = open_desk()
    _, changed = desk.write(vote(vote=False), vote())
    desk.write(vote("b"))
    query = ClaimsQuery(order="conflict")
    assert desk.ask(lists.claims, query).items == []
    retract(desk, changed)
    assert len(desk.ask(lists.claims, query).items) == 1


@story
def a_retracted_delivery_is_owed_again_at_any_pause(open_desk):
    def begin(desk):
        desk.write(record("listener", "ear"), record("announcement", fact="f"))
        desk.deliver()
        [delivery] = desk.store.index.lines([3])
        desk.write(*(record("announcement", "ear", fact=fact) for fact in "abc"))

        def check():
            desk.deliver()
            assert desk.ask(answers.knows, "ear", "f").knows

        return desk.store.courier.owed(), lambda: retract(desk, json.loads(delivery)["id"]), check

    at_each_pause(open_desk, begin)


@story
def what_is_withheld_goes_out_once_its_source_is_unmuted_at_any_pause(open_desk):
    def begin(desk):
        desk.write(record("mute", "admin", agent="s"), record("listener", "ear"))
        desk.write(*(record("announcement", fact=fact) for fact in "abc"))

        def check():
            desk.deliver()
            assert desk.ask(answers.knows, "ear", "a").knows

        unmute = record("mute", "admin", agent="s", muted=False)
        return desk.store.courier.owed(), lambda: desk.write(unmute), check

    at_each_pause(open_desk, begin)
    work, unmute, check = begin(open_desk())
    finish(work)
    unmute()
    check()


@story
def views_that_are_replaced_wake_whoever_waits_on_them(open_desk):
    desk = open_desk()
    before = tracked(desk, answers.claim, "c")
    desk.store.suspect(Damaged("so they say"), desk.views)
    finish(desk.store.repair())
    assert before.is_outdated

    before = tracked(desk, answers.claim, "c")
    desk.store._db.pragma("max_page_count", 1)
    with suppress(DiskFull):
        desk.store.index.file = lambda: desk.store._db.execute("CREATE TABLE room AS SELECT 1")
        desk.store.save()
    assert before.is_outdated


@story
def a_space_ends_its_waits_and_keeps_no_reply_through_damage(open_desk):
    (desk := open_desk()).close()
    space = Host(desk.path, None, Mock(), lambda: Now(0.0, NOW_MS), Random(0)).default
    try:
        waiting = space.serve(Router(ROUTES).call("GET", "/v1/facts/f?wait=60"))
        wait = next(filter(None, waiting))
        space.end_waits()
        assert wait.bell.rung
        finish(space.serve(Router(ROUTES).call("GET", "/v1/claims/c")))
        assert space.kept("/v1/claims/c", OWNER)
        space._store.suspect(Damaged("so they say"), space._store.views)
        assert not space.kept("/v1/claims/c", OWNER)
    finally:
        space.close()


@pytest.mark.parametrize("tell", STORIES, ids=lambda story: story.__name__)
def test_a_story_holds(open_desk, tell):
    tell(open_desk)


def methods():
    root = Path(gerede.__file__).parent
    for path in sorted(root.rglob("*.py")):
        if "ersions" in path.read_text():
            module = import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
            classes = [it for it in vars(module).values() if inspect.isclass(it)]
            for owner in (module, *(it for it in classes if it.__module__ == module.__name__)):
                written = (it for it in vars(owner).values() if inspect.isfunction(it))
                # From Python 3.14, a class has a function that gives its annotations.
                written = (it for it in written if it.__name__ != "__annotate__")
                yield from (it for it in written if it.__code__.co_filename == str(path))


def uses_of_versions():
    """Each note, touch and check in the source, removed. A new one needs a story at once."""
    for method in methods():
        source = dedent(inspect.getsource(method))
        for number, node in enumerate(ast.walk(ast.parse(source))):
            match node:
                case ast.Call(ast.Attribute(attr="note" | "touch" | "touch_all" | "holds" as name)):
                    if "ersions" not in ast.unparse(node.func):
                        continue
                    value = name == "holds"
                case ast.Attribute(attr="is_past", ctx=ast.Load()):
                    value = False
                case _:
                    continue
            tree = ast.parse(source)
            same = list(ast.walk(tree))[number]
            same.__class__, same.value = ast.Constant, value
            label = f"{method.__qualname__}: {ast.unparse(node)}"
            yield pytest.param(rewritten(method, ast.unparse(tree)), id=label)


OTHER_GUARDS = [
    (Folds.apply, "self._runs.pop(subject)", "pass"),
    (Folds.apply, "WHERE subject = ?", "WHERE subject = ? AND 0"),
    (Folds.at, "if run.through == _CURRENT:", "if False:"),
    (Views.apply, "dict.fromkeys(doubted, self.index.head)", "{}"),
    (Views.apply, "follower.apply(change)", "pass"),
    (Courier.apply, " if name not in agents", ""),
    (Courier.apply, "if not holds(visit)", "if False"),
    (Store._apply, "self._past.pop(id)", "pass"),
    (Space.kept, "not self._store.trouble and ", ""),
    (Kept.get, "self._versions.reuse(result)", "result"),
]


@pytest.mark.parametrize(
    "removal",
    [
        *uses_of_versions(),
        *(pytest.param(mutant(*it), id=f"{it[0].__qualname__}: {it[1]}") for it in OTHER_GUARDS),
        *(pytest.param(bug(), id=bug.__name__) for bug in planted_bugs.STALE),
    ],
)
def test_no_guard_can_be_removed(open_desk, removal):
    with removal, pytest.raises(AssertionError):
        for tell in STORIES:
            tell(open_desk)
