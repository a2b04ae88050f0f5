"""Cross-validation of fused slots, through the API and the command."""

import json
import subprocess
import sys
from random import Random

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


def test_no_case_is_judged_by_weights_that_it_taught(shared_api):
    # Each source answers once. Its own case would break the tie, which otherwise goes to "no".
    answers = [{f"{n}a": "right", f"{n}b": "no"} for n in range(30)]
    found = quiz(shared_api, "leak", answers)
    assert found["by_weight"] == 0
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


def test_the_command_sets_the_fit_beside_simpler_ways(shared_api):
    slots = FUSED | {"status": {"values": ["open", 1]}, "unused": {"mode": "fused"}}
    found = quiz(shared_api, "herd", herd(200), slots)
    assert found["by_weight"] == found["majority_vote"] < 0.7 < 0.85 < found["accuracy"]
    assert sum(it["answers"] for it in found["calibration"]) == 200
    assert found["calibration_error"] < 0.1
    shown = command(shared_api, "herd").stdout
    assert f"Gerede {found['accuracy']:.3f}" in " ".join(shown.split())
    assert "unused: nothing" in shown and "status" not in shown
    printed = json.loads(command(shared_api, "herd", "--json").stdout)
    assert printed["slots"] == {"answer": found, "unused": None}


def test_an_unknown_type_is_refused(shared_api):
    assert shared_api.request("GET", path("case-types", "nothing", "evaluation")).status == 404
    refused = command(shared_api, "nothing")
    assert refused.returncode != 0 and "no case type 'nothing'" in refused.stderr
