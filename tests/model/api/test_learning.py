"""Learned fusion, as a program sees it."""

import json
import subprocess
import sys
from base64 import b64encode
from datetime import UTC, datetime
from random import Random

import pytest
from pytest import approx

import gerede
from gerede.errors import Invalid, NotFound
from gerede.learning import posing
from gerede.model import fits
from tests.support.quizzes import QUIZ, TEAM, answers, pick, resolved, row, truth_of, truths


@pytest.fixture
def space(tmp_path):
    with gerede.open(tmp_path / "space", source="judge") as client:
        client.write("records", QUIZ)
        yield client


def taught(space, records):
    space.write_many("records", records)
    return space.learn()


def slot(space, case, **query):
    return space.case("quiz", str(case), **query)["pick"]


def accuracy(space, cases):
    return sum(slot(space, it).value == truth_of(it) for it in cases) / len(cases)


def copies(cases, original, count):
    skill = TEAM[original]
    return [row(f"copy {n}", it, pick(original, it, skill)) for it in cases for n in range(count)]


def duel(space, case, **values):
    space.write("records", [row(by, case, value) for by, value in values.items()])
    return slot(space, case)


def test_a_small_team_gets_the_answers_by_weight(space):
    space.write("records", resolved(range(10)) + answers([10]))
    before = slot(space, 10)
    assert space.learn() == [] and slot(space, 10) == before
    assert (before.basis, before.learnt_from) == ("weights", 0)
    assert before.belief < before.probability == before.candidates[0].probability < 1


def test_copies_of_a_poor_source_lose_the_vote_and_are_named(space):
    space.write_many("records", answers(range(300)) + copies(range(300), "poor", 10))
    space.write_many("records", truths(range(100)))
    before, then = accuracy(space, range(100, 300)), datetime.now(UTC)
    [fit] = space.learn()
    assert (fit.type, fit.slot, fit.truths, fit.sources) == ("quiz", "pick", 100, 13)
    assert before < 0.85 and accuracy(space, range(100, 300)) > 0.92
    assert (slot(space, 100).basis, slot(space, 100).learnt_from) == ("truths", 100)
    assert slot(space, 100, as_of=then).basis == "weights"
    known = {it.source: it for it in space.sources("quiz")}
    assert "copy 3" in known["poor"].twins and known["expert"].twins == []
    assert known["expert"].low < 0.95 < known["expert"].high
    assert known["expert"].worth > 0.1 > known["copy 3"].worth
    assert {it.agent for it in space.ranking()} == {*known, "judge", "ops"}


def test_learning_twice_writes_once(space):
    assert taught(space, resolved(range(30))) == space.learn()
    assert len(list(space.records(kind="fit"))) == 1


def test_shares_explain_the_favourite_and_a_truth_settles_it(space):
    taught(space, resolved(range(100)))
    duel(space, "new", expert="a", poor="b")
    found = slot(space, "new", explain=True)
    shares = {it.source: it.share for it in found.accounts}
    assert found.value == "a" and not found.contested
    assert shares["expert"] > 0.5 > 0 >= shares["poor"]
    assert sum(map(abs, shares.values())) == approx(1)
    space.resolve_slot("quiz", "new", "pick", "b")
    found = slot(space, "new")
    assert (found.value, found.probability, found.basis) == ("b", 1, "resolution")
    assert [(it.value, it.probability) for it in found.candidates] == [("a", 0), ("b", 1)]


def test_a_usual_mistake_can_make_a_value_that_nobody_gave_the_favourite(space):
    swap = {"a": "B", "b": "A", "c": "C"}
    rows = [row("muddled", it, swap[truth_of(it)]) for it in range(150)]
    taught(space, answers(range(150), {"fair": 0.7}) + rows + truths(range(150)))
    found = duel(space, "new", muddled="A")
    assert (found.value.lower(), found.candidates[0].sources) == ("b", [])
    [muddled] = (it for it in space.sources("quiz") if it.source == "muddled")
    mistakes = {(it.truth.lower(), it.said.lower()) for it in muddled.mistakes}
    assert mistakes == {("a", "b"), ("b", "a")}


def test_copying_a_truth_after_its_resolution_earns_nothing(space):
    hindsight = [row("parrot", it, truth_of(it)) for it in range(100)]
    taught(space, resolved(range(100)) + hindsight)
    assert "parrot" not in {it.source for it in space.sources("quiz")}
    assert duel(space, "1st", parrot="a").probability == duel(space, "2nd", other="a").probability


def test_a_judge_is_not_taught_to_be_right_by_its_own_alias(space):
    rows = [row("sly", it, "?") for it in range(40)]
    same = [row("sly", it, "?") | {"kind": "alias", "same_as": truth_of(it)} for it in range(40)]
    taught(space, rows + resolved(range(40)) + same)
    assert [it.resolved for it in space.sources("quiz") if it.source == "sly"] in ([], [0])


@pytest.mark.parametrize("fall", ["collapse", "outcomes", "mute"])
def test_no_refit_gives_a_fallen_source_its_say_back(space, fall):
    taught(space, resolved(range(100)))
    assert duel(space, "new", expert="a", fair="b").value == "a"
    if fall == "collapse":
        space.write("entries", [{"agent": "expert", "text": "again", "entropy": 0}] * 10)
    elif fall == "outcomes":
        space.write("outcomes", [{"agent": "expert", "score": 0}] * 300)
    else:
        space.mute("expert")
    assert slot(space, "new").value == "b"
    space.learn()
    assert slot(space, "new").value == "b"


def test_the_topic_of_a_question_picks_its_expert(space):
    law, sql = {"lawyer": 0.95, "coder": 0.4}, {"lawyer": 0.4, "coder": 0.95}
    taught(
        space, resolved(range(100), law, topic="law") + resolved(range(100, 200), sql, topic="sql")
    )
    for topic, winner in (("law", "a"), ("sql", "b")):
        space.set_slot("quiz", topic, "pick", "a", source="lawyer", topic=topic)
        # Naming its own best topic does not change the question's.
        space.set_slot("quiz", topic, "pick", "b", source="coder", topic="sql")
        assert (slot(space, topic).value, slot(space, topic).topic) == (winner, topic)
    best = {it.source: it.best_topics[0].topic for it in space.sources("quiz")}
    assert best == {"lawyer": "law", "coder": "sql"}
    weights = [space.trust("lawyer", topic=it).weight for it in ("law", None, "art", "sql")]
    assert weights == sorted(weights, reverse=True) and weights[2] == 0.5
    space.score("lawyer", 0, opponent="coder", topic="art")
    assert (
        space.trust("lawyer", topic="art").weight < 0.5 < space.trust("coder", topic="art").weight
    )


def test_claims_are_learnt_and_a_lone_stranger_stays_in_doubt(space):
    rng, records = Random(1), []
    for n in range(120):
        truth, claim = rng.random() < 0.5, {"claim": f"c{n}"}
        for by, skill in TEAM.items():
            vote = truth == (rng.random() < skill)
            records.append({"kind": "opinion", "source": by, "vote": vote} | claim)
        records.append({"kind": "resolution", "truth": truth} | claim)
    records += [
        {"kind": "opinion", "source": "fan", "claim": f"m{n}", "vote": True} for n in range(500)
    ]
    [fit] = taught(space, records)
    assert (fit.type, fit.questions) == (None, 120)
    for by, vote in (("expert", True), ("fair", False), ("poor", False)):
        space.say("new", vote, source=by)
    claim = space.claim("new", explain=True)
    assert claim.probability > max(0.75, claim.trusted.probability) and claim.basis == "truths"
    assert max(claim.accounts, key=lambda it: it.share).source == "expert"
    assert space.claim("m7").probability == approx(0.725, abs=0.01)
    assert (space.claim("unheard").probability, space.claim("unheard").basis) == (0.5, "weights")
    assert space.claim("c0").probability == space.claim("c0").truth
    assert [it.source for it in space.sources()] == sorted(TEAM)
    assert space.evaluate_claims().accuracy > 0.85


def test_review_leads_to_the_errors_and_follows_the_records(space):
    taught(space, answers(range(600), {"a": 0.8, "b": 0.8, "c": 0.7}) + truths(range(100)))
    space.say("split", True, source="a")
    space.say("split", False, source="b")
    space.close_case("quiz", "599")
    queue = list(space.review("quiz"))
    assert sorted(int(it.name) for it in queue) == list(range(100, 599))
    errors = [it.value != truth_of(it.name) for it in queue]
    assert sum(errors[:50]) > 2.5 * sum(errors) / 10
    pages = space.get("review", type="quiz", limit=2)
    assert (
        space.get("review", type="quiz", limit=1, cursor=pages["next"])["items"][0]["name"]
        == queue[2].name
    )
    assert [it.name for it in space.review() if it.kind == "claim"] == ["split"]
    space.resolve_slot("quiz", queue[0].name, "pick", "a")
    assert queue[0].name not in [it.name for it in space.review("quiz")]
    with pytest.raises(NotFound):
        next(space.review("nothing"))


def test_a_fit_is_only_for_the_definition_that_it_was_made_under(space):
    taught(space, resolved(range(60)) + answers(["new"]))
    space.define("quiz", {"pick": {"mode": "fused", "values": ["a", "b", "c"]}})
    assert slot(space, "new").basis == "weights" and list(space.fits()) == []
    assert [it.truths for it in space.learn()] == [60]
    assert sum(
        it.probability for it in duel(space, "x", expert="a", fair="b", poor="c").candidates
    ) == approx(1)


def test_a_fit_goes_when_its_truths_are_taken_back(space):
    space.write("records", answers(range(25), {"expert": 0.9}) + answers(["new"]))
    ids = space.write("records", truths(range(25)))
    assert space.learn() and slot(space, "new").basis == "truths"
    space.write("retractions", [{"target": it} for it in ids])
    assert space.learn() == [] and slot(space, "new").basis == "weights"


def test_a_fit_in_parts_counts_only_when_whole(space, tmp_path, monkeypatch):
    monkeypatch.setattr(fits, "_PIECE_BYTES", 200)
    taught(space, resolved(range(60)) + answers(["new"]))
    *most, last = map(json.loads, b"".join(space.download("export")).splitlines())
    assert last["parts"] > 2
    with gerede.open(tmp_path / "other") as other:
        other.write("records", most[::-1])
        assert slot(other, "new").basis == "weights"
        other.write("records", last)
        assert other.digest() == space.digest() == other.digest(rebuild=True)
        assert other.learn() == space.learn()


@pytest.mark.parametrize("piece", [b"", b"no model", b"x\x9c\x03\x00\x00\x00\x00\x01"])
def test_only_a_node_writes_a_fit_and_an_imported_one_cannot_break_a_read(space, piece):
    forged = {"kind": "fit", "hash": "h", "part": 0, "parts": 1, "piece": b64encode(piece).decode()}
    with pytest.raises(Invalid, match="only a node writes a fit"):
        space.write("records", forged)
    space.say("up", True)
    stamps = {"id": "01ARZ3NDEKTSV4RRFFQ69G5FAV", "source": "n9", "at": "2020-01-01T00:00:00Z"}
    space.write("records", forged | stamps)
    assert space.claim("up").probability == approx(0.725)


def test_a_long_history_is_sampled(space, monkeypatch):
    monkeypatch.setattr(posing, "MAX_ROWS", 600)
    monkeypatch.setattr(posing, "_MAX_RESOLVED_ROWS", 300)
    [fit] = taught(space, answers(range(2000)) + truths(range(500)))
    assert fit.truths == 100 and 150 < fit.questions <= 200


def test_sharpness_is_refused_with_its_cause(space):
    with pytest.raises(Invalid, match="leave out `sharpness`"):
        space.define("old", {"pick": {"mode": "fused", "sharpness": 2}})


def test_a_program_neither_imports_numpy_nor_is_run_again(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('the working directory was searched')")
    (tmp_path / "src").mkdir()
    (script := tmp_path / "src" / "main.py").write_text(
        "import sys, gerede\n"
        "print('started')\n"
        "with gerede.open('space') as space:\n"
        f"    space.write('records', {[QUIZ, *resolved(range(30))]})\n"
        "    print(len(space.learn()), 'numpy' in sys.modules)\n"
    )
    ran = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("started\n1 False\n", "")
