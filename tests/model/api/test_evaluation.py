"""Cross-validation of fused slots, through the API and the command."""

import json
import subprocess
import sys
from random import Random

import pytest
from pytest import approx

from gerede.model.evaluation import SharpnessResult, is_clear_gain
from tests.support.nodes import path
from tests.support.records import now, row, start, truth

FUSED = {"answer": {"mode": "fused"}}


def quiz(api, type, answers, slots=FUSED, **resolution):
    """Resolves one case to "right" for each mapping of sources to their answers."""
    api.write("case-types", {"source": "admin", "name": type, "slots": slots})
    cases = {str(n): said for n, said in enumerate(answers)}
    rows = [row(by, type, n, "answer", it) for n, said in cases.items() for by, it in said.items()]
    api.write("rows", rows)
    api.write("resolutions", [truth(type, n, "answer", "right", **resolution) for n in cases])
    return evaluation(api, type)


def evaluation(api, type, **query):
    return api.get("case-types", type, "evaluation", **query)["slots"]["answer"]


def herd(cases):
    """An expert, and twelve sources that copy one mediocre answer."""
    rng = Random(1)
    for _ in range(cases):
        copied, own = (("right" if rng.random() < chance else "wrong") for chance in (0.6, 0.92))
        yield {"expert": own} | {f"sheep {n}": copied for n in range(12)}


def command(api, *arguments):
    words = [sys.executable, "-m", "gerede_node", "evaluate", "--url", api.node.url, *arguments]
    return subprocess.run(words, capture_output=True, text=True)


def test_learnt_weights_beat_the_vote(shared_api):
    answers = [{"good": "right", "bad": "wrong", "worse": "wrong"}] * 30
    answers += [{"bad": "right", "worse": "right"}] * 10
    found = quiz(shared_api, "learnt", answers)
    assert (found["cases"], found["accuracy"], found["majority_vote"]) == (40, 1, 0.25)
    assert found["best_source"] == {"source": "good", "accuracy": 0.75, "answered": 30}
    assert (found["sharpness"], found["recommended_sharpness"]) == (1, 1)


def test_no_case_is_judged_by_weights_that_it_taught(shared_api):
    # Each source answers once. Its own case would break the tie, which otherwise goes to "no".
    answers = [{f"{n}a": "right", f"{n}b": "no"} for n in range(30)]
    found = quiz(shared_api, "leak", answers)
    assert [it["accuracy"] for it in found["by_sharpness"]] == [0] * 4
    candidates = shared_api.get("cases", "leak", "0")["slots"]["answer"]["candidates"]
    assert candidates[0]["value"] == "right"


def test_only_the_sides_taken_before_a_resolution_count(shared_api):
    before = quiz(shared_api, "sides", [{"loser": "wrong", "referee": "right"}] * 5)
    assert (before["accuracy"], before["best_source"]["source"]) == (0, "loser")
    hindsight = [row(by, "sides", "0", "answer", "right") for by in ("loser", "latecomer")]
    shared_api.write("rows", [*hindsight, row("loser", "sides", "open", "answer", "x")])
    shared_api.write("resolutions", truth("sides", "unanswered", "answer", "right"))
    assert evaluation(shared_api, "sides") == before


def test_other_spellings_count_as_right(shared_api):
    found = quiz(shared_api, "also", [{"terse": "r"}], also=["r"])
    assert found["accuracy"] == found["majority_vote"] == found["best_source"]["accuracy"] == 1


def test_profiles_mutes_and_as_of_apply(shared_api):
    assert quiz(shared_api, "known", [{"p": "right", "q": "no", "r": "no"}])["accuracy"] == 0
    shared_api.write("profiles", start("p", 2000, 50))
    trusted, then = evaluation(shared_api, "known"), now()
    assert (trusted["accuracy"], trusted["majority_vote"]) == (1, 0)
    shared_api.write("mutes", {"source": "admin", "agent": "p"})
    assert evaluation(shared_api, "known")["best_source"]["source"] == "q"
    assert evaluation(shared_api, "known", as_of=then) == trusted


def test_a_few_cases_do_not_move_the_sharpness(shared_api):
    found = quiz(shared_api, "few", herd(12))
    assert found["by_sharpness"][-1]["accuracy"] > found["accuracy"]
    assert found["recommended_sharpness"] == 1


@pytest.mark.parametrize(
    ("gained", "lost", "clear"),
    [(0, 0, False), (5, 0, False), (6, 0, True), (60, 40, False), (61, 39, True), (0, 50, False)],
)
def test_a_gain_is_clear_where_a_sign_test_says_so(gained, lost, clear):
    assert is_clear_gain(SharpnessResult(2, 0.5, gained, lost)) == clear


def test_the_command_applies_a_sharpness_that_clearly_helps(shared_api):
    slots = FUSED | {"status": {"values": ["open", 1]}, "unused": {"mode": "fused"}}
    found = quiz(shared_api, "herd", herd(200), slots)
    sharpness = found["recommended_sharpness"]
    assert sharpness > 1 and found["accuracy"] == found["majority_vote"] < 0.7
    definition = shared_api.get("case-types", "herd")

    advice = command(shared_api, "herd").stdout
    assert f"--apply to set the sharpness of answer to {sharpness:g}" in advice
    assert "unused: no case" in advice and "status" not in advice
    assert shared_api.get("case-types", "herd") == definition

    printed = json.loads(command(shared_api, "herd", "--apply", "--json").stdout)
    assert printed["slots"] == {"answer": found, "unused": None}
    definition["slots"]["answer"]["sharpness"] = sharpness
    assert shared_api.get("case-types", "herd")["slots"] == definition["slots"]
    after = evaluation(shared_api, "herd")
    assert after["accuracy"] == approx(after["best_source"]["accuracy"])
    assert after["sharpness"] == after["recommended_sharpness"] == sharpness


def test_a_sharpness_between_the_usual_ones_is_tried_too(shared_api):
    found = quiz(shared_api, "odd", herd(3), {"answer": {"mode": "fused", "sharpness": 2.5}})
    assert [it["sharpness"] for it in found["by_sharpness"]] == [1, 2, 2.5, 3, 4]


def test_an_unknown_type_is_refused(shared_api):
    assert shared_api.request("GET", path("case-types", "nothing", "evaluation")).status == 404
    refused = command(shared_api, "nothing")
    assert refused.returncode != 0 and "no case type 'nothing'" in refused.stderr
