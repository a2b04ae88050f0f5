import pytest
from msgspec.structs import replace

from gerede.learning.evaluation import evaluate
from gerede.learning.fitting import fit
from tests.support.crowds import World, copies, team


def test_nothing_resolved_is_nothing_to_evaluate():
    assert evaluate(World.of(team(0.8, 0.8, 0.8), 100).problem) is None


def test_it_foretells_the_accuracy_on_unresolved_questions():
    world = World.of(team(0.6, 0.9, 0.8, 0.8) | copies("s0", 5), 900, 300)
    found = evaluate(world.problem)
    assert found.cases == sum(it.answers for it in found.calibration) == 300
    assert found.accuracy == pytest.approx(world.accuracy(fit(world.problem)), abs=0.05)
    assert found.accuracy > found.by_weight + 0.05
    assert found.calibration_error < 0.06


def test_a_held_out_truth_does_not_leak_through_the_weights():
    # Each source answers once, so its weight gives that truth away and nothing else does.
    problem = World.of(team(0.5, 0.5), 200, 200).problem
    questions, standings = [], {}
    for it in problem.questions:
        rows = [(by + it.name, value, evidence) for by, value, evidence in it.rows]
        standings |= {by: (0.6 if value in it.truths else 0.4, 1) for by, value, _ in rows}
        questions.append(replace(it, rows=rows))
    found = evaluate(replace(problem, questions=questions, standings=standings))
    assert max(found.accuracy, found.by_weight) < 0.6
