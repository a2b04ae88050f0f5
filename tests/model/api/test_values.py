"""What a value means: its spellings, its aliases, and numbers that are only close."""

import json
import subprocess
import sys
from random import Random

import pytest

import gerede
from gerede.errors import Invalid


@pytest.fixture
def space(tmp_path):
    with gerede.open(tmp_path, source="judge") as client:
        yield client


def answer(space, definition="fused", case="1", **values):
    space.define("t", {"a": definition})
    for source, value in values.items():
        space.set_slot("t", case, "a", value, source=source)
    return space.case("t", case)["a"]


def outcomes(space, *agents):
    """Wins and games."""
    periods = [list(space.derivations(agent)) for agent in agents]
    return [(sum(it.score for it in own), sum(it.outcomes for it in own)) for own in periods]


def test_spellings_add_up_and_the_commonest_is_shown(space):
    slot = answer(space, a="disk full", b="Disk full.", c="Disk full.", d="DNS", e="DNS")
    assert (slot.value, slot.candidates[0].also) == ("Disk full.", ["disk full"])
    scores = space.resolve_slot("t", "1", "a", "the disk-full").scores
    assert (scores.right, scores.wrong, scores.unmatched) == (["a", "b", "c"], ["d", "e"], False)
    slot = space.case("t", "1")["a"]
    assert [it.right for it in slot.candidates] == [True, False]
    assert slot.belief == slot.candidates[0].belief


def test_a_number_matches_its_text(space):
    assert len(answer(space, a=42, b="42", c="42.0", d=42.0).candidates) == 1
    assert space.resolve_slot("t", "1", "a", 42).scores.wrong == []


def test_an_exact_slot_merges_nothing_and_a_set_ignores_order(space):
    assert len(answer(space, {"mode": "fused", "match": "exact"}, a="x", b="X").candidates) == 2
    slot = answer(space, {"mode": "fused", "type": "set"}, "2", a=["x", "y"], b=["Y", "x"], c=["x"])
    assert [it.sources for it in slot.candidates] == [["a", "b"], ["c"]]
    with pytest.raises(Invalid, match="only a set, as a list"):
        space.set_slot("t", "2", "a", "x")
    assert len(answer(space, {"mode": "many", "type": "set"}, "3", a=[1, 2], b=[2, 1]).values) == 1


def test_members_stay_apart_and_another_spelling_finds_its_member(space):
    definition = {"mode": "fused", "values": ["Polish", "polish", "Disk full"]}
    slot = answer(space, definition, a="Polish", b="polish", c="disk FULL")
    assert sorted(it.value for it in slot.candidates) == ["Disk full", "Polish", "polish"]
    with pytest.raises(Invalid, match="takes only"):
        space.set_slot("t", "1", "a", "POLISH")
    assert space.resolve_slot("t", "1", "a", "Polish").scores.right == ["a"]


@pytest.mark.parametrize("case", [None, "1"])
@pytest.mark.parametrize("resolved_first", [False, True])
def test_a_judge_makes_wordings_one_before_or_after_and_can_undo_it(space, case, resolved_first):
    wordings = {"a": "disk full", "b": "no space left", "c": "ENOSPC", "d": "out of disk"}
    for name in "12":
        assert answer(space, case=name, **wordings, e="DNS", f="dns").value == "DNS"
    if resolved_first:
        assert space.resolve_slot("t", "1", "a", "disk full").scores.right == ["a"]
        assert outcomes(space, "d") == [(0, 1)]
    # A chain, in which the last does not name the truth.
    ids = [
        space.alias("t", "a", value, same_as, case=case)
        for value, same_as in (
            ("No space left", "disk full"),
            ("enospc", "disk full"),
            ("out of disk", "ENOSPC"),
        )
    ]
    assert space.case("t", "1")["a"].candidates[0].sources == ["a", "b", "c", "d"]
    assert (space.case("t", "2")["a"].value == "DNS") == (case is not None)
    if not resolved_first:
        space.resolve_slot("t", "1", "a", "disk full")
    assert outcomes(space, "b", "d", "e") == [(1, 1), (1, 1), (0, 1)]
    space.retract(ids[1])
    assert outcomes(space, "b", "c", "d") == [(1, 1), (0, 1), (0, 1)]


@pytest.mark.parametrize("case", [None, "1"])
def test_no_judge_raises_its_own_score_by_an_alias(space, case):
    answer(space, sly="dns", other="dns", far="network")
    space.resolve_slot("t", "1", "a", "disk")
    space.alias("t", "a", "dns", "network", case=case)
    space.alias("t", "a", "network", "disk", case=case, source="sly")
    assert outcomes(space, "sly", "other", "far") == [(0, 1), (1, 1), (1, 1)]
    space.alias("t", "a", "network", "disk", case=case)
    assert outcomes(space, "sly") == [(1, 1)]


@pytest.mark.parametrize(
    ("slot", "value", "cause"),
    [
        ("b", "x", "not fused"),
        ("c", "x", "no slot"),
        ("a", None, "required field `value`"),
        ("a", 1, "only a string"),
    ],
)
def test_an_alias_that_could_mean_nothing_is_refused(space, slot, value, cause):
    space.define("t", {"a": {"mode": "fused", "type": "string"}, "b": "latest"})
    with pytest.raises(Invalid, match=cause):
        space.alias("t", slot, value, "y")


def test_a_truth_that_matches_no_candidate_is_pointed_out_also_beforehand(space):
    answer(space, a="disk", judge="dsik")
    supposed = space.get("cases", "t", "1", "scores", slot="a", truth='"dns"', source="judge")
    assert (supposed["wrong"], supposed["unmatched"]) == (["a"], True)
    assert space.slot_scores("t", "1", "a").truth is None and outcomes(space, "a") == [(0, 0)]
    resolved = space.resolve_slot("t", "1", "a", "dns")
    assert (resolved.scores.wrong, resolved.scores.unmatched) == (["a"], True)
    space.retract(resolved)
    with pytest.raises(Invalid, match="take JSON"):
        space.get("cases", "t", "1", "scores", slot="a", truth="dns")


def test_resolving_a_claim_shows_whom_it_scores(space):
    for source, vote in (("a", True), ("b", False), ("judge", True)):
        space.say("c", vote, source=source)
    assert space.get("claims", "c", "scores", truth="false")["right"] == ["b"]
    scores = space.resolve("c", True).scores
    assert (scores.right, scores.wrong, scores.resolver) == (["a"], ["b"], "judge")


@pytest.mark.parametrize(
    "later", [{"b": "fused"}, {"a": "latest"}, {"a": {"mode": "fused", "values": [1]}}]
)
def test_what_was_earned_stays_whatever_the_type_becomes(space, later):
    answer(space, a="x", b="y")
    space.resolve_slot("t", "1", "a", "X")
    space.define("t", later)
    assert outcomes(space, "a", "b") == [(1, 1), (0, 1)]
    assert space.digest() == space.digest(rebuild=True)


def test_resolving_again_scores_by_the_new_definition(space):
    answer(space, a="CO", b="Co")
    assert space.resolve_slot("t", "1", "a", "CO").scores.wrong == []
    space.define("t", {"a": {"mode": "fused", "match": "exact"}})
    assert space.resolve_slot("t", "1", "a", "CO").scores.wrong == ["b"]


def test_an_estimate_shrugs_off_outliers_and_scores_by_closeness(space):
    slot = answer(space, "estimate", a=41.8, b=41.9, c=42, d="42.1", e=42.3, f=100, g=100)
    assert 41.5 < slot.low < slot.value < slot.high < 42.5 and slot.outliers == ["f", "g"]
    scores = space.resolve_slot("t", "1", "a", 42.05).scores
    assert (scores.right, scores.wrong) == (list("abcde"), ["f", "g"])
    assert space.trust("a").weight > 0.5 > space.trust("f").weight
    with pytest.raises(Invalid, match="only a number"):
        space.set_slot("t", "1", "a", "about 42")


def test_estimates_learn_whom_to_follow_and_how_wide_to_be(space):
    rng, errors = Random(1), {"sharp": 1, "fair": 3, **{f"vague{n}": 10 for n in range(4)}}
    truths = {str(case): rng.uniform(0, 1000) for case in range(400)}
    space.define("t", {"a": "estimate"})
    space.write_many(
        "rows",
        (
            {
                "source": source,
                "type": "t",
                "case": case,
                "slot": "a",
                "value": rng.gauss(truth, error),
            }
            for case, truth in truths.items()
            for source, error in errors.items()
        ),
    )

    def results():
        slots = {it.case: it["a"] for it in space.cases("t") if int(it.case) >= 100}
        error = sum(abs(it.value - truths[case]) for case, it in slots.items()) / len(slots)
        return error, sum(it.low <= truths[case] <= it.high for case, it in slots.items()) / len(
            slots
        )

    before, _ = results()
    known = list(truths.items())[:100]
    space.write(
        "resolutions", [{"type": "t", "case": it, "slot": "a", "truth": at} for it, at in known]
    )
    error, held = results()
    assert error < 0.6 * before and held >= 0.85
    assert space.case("t", "399")["a"].calibrated
    assert space.digest() == space.digest(rebuild=True)


@pytest.mark.parametrize(
    "slot",
    [
        {"tolerance": 1},
        {"mode": "estimate", "tolerance": -1},
        {"mode": "estimate", "values": [1]},
        {"match": "loose"},
    ],
)
def test_a_definition_that_could_mean_nothing_is_refused(space, slot):
    with pytest.raises(Invalid, match="slots"):
        space.define("t", {"a": slot})


def test_the_commands_keep_the_id_apart_from_whom_it_scores(api):
    def run(*words):
        command = [sys.executable, "-m", "gerede_node", *words, "--url", api.node.url]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    run("define", "t", "a=fused", "n=estimate")
    for source, slot, value in (
        ("scout", "a", "no space"),
        ("probe", "a", "dns"),
        ("probe", "n", "1.50"),
    ):
        run("set", "t", "1", slot, value, "--as", source)
    settled = run("settle", "t", "1", "a", "disk full", "--as", "judge")
    assert len(settled.stdout.strip()) == 26
    assert "wrong: probe, scout\nThe truth matches no candidate" in settled.stderr
    run("alias", "t", "a", "no space", "Disk full", "--as", "judge")
    again = json.loads(run("settle", "t", "1", "a", "disk full", "--as", "judge", "--json").stdout)
    assert again["scores"]["right"] == ["scout"]
    assert "1.5 (1.35 to 1.65)" in run("case", "t", "1").stdout
