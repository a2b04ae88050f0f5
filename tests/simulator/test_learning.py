"""When nodes fit by themselves, and when they do not."""

import json

import pytest

from gerede.simulator import steps
from tests.support.quizzes import QUIZ, TEAM, answers, place, resolved, row

# Longer than any wait or rest of a learner in these stories.
AGES_S = 90


def write(world, node, records):
    request = world.write(node, records)
    assert world.scheduler.run_until(lambda: request.ids, 5)
    return request.ids


def ask(world, target, node="n1"):
    return json.loads(world.running[node].ask(target))


def makers(world, node="n1"):
    return [it["source"] for it in ask(world, "records?kind=fit", node)["items"]]


def wait_for_fits(world, count, node="n1"):
    assert world.scheduler.run_until(lambda: len(makers(world, node)) >= count, AGES_S)
    return ask(world, "fits", node)["items"][0]


@pytest.fixture
def world(start_world):
    world = start_world(2)
    write(world, "n2", [QUIZ, *resolved(range(100))])
    assert wait_for_fits(world, 1)["truths"] == 100
    world.settle()
    return world


def test_one_node_fits_once_the_data_has_grown_by_a_tenth_and_an_idle_cluster_never(world):
    write(world, "n2", resolved(range(100, 105)))
    steps.Stop("n1").play(world)
    steps.Start("n1").play(world)
    world.scheduler.run(AGES_S)
    assert makers(world) == ["n1"]
    write(world, "n2", resolved(range(105, 111)))
    assert wait_for_fits(world, 2)["truths"] == 111


def test_both_sides_of_a_partition_fit_and_one_more_fit_takes_in_everything(world):
    steps.Partition([["n1"]]).play(world)
    # What each side lacks in the end is less than a tenth.
    shared = resolved(range(100, 120))
    write(world, "n1", shared)
    write(world, "n2", [*resolved([200]), *answers(range(300, 312))])
    assert [wait_for_fits(world, 2, it)["node"] for it in ("n1", "n2")] == ["n1", "n2"]
    world.heal()
    assert wait_for_fits(world, 4)["truths"] == 121
    world.scheduler.run(AGES_S)
    assert len(makers(world)) == 4 and len(world.beliefs("cases/quiz/300")) == 1


@pytest.mark.parametrize("kind", ["retraction", "alias"])
def test_an_amendment_makes_a_fit_due(world, kind):
    [first] = ask(world, "records?kind=resolution&limit=1")["items"]
    fields = {"retraction": {"target": first["id"]}, "alias": place(1) | {"value": 1, "same_as": 2}}
    write(world, "n2", {"kind": kind, "source": "judge", **fields[kind]})
    assert wait_for_fits(world, 2)["truths"] == 100 - (kind == "retraction")


def test_a_trusted_source_that_turns_loses_its_say_within_twenty_resolutions(world):
    write(world, "n1", [*resolved(range(100, 400)), row("expert", "x", "a"), row("fair", "x", "b")])
    wait_for_fits(world, 2)
    assert ask(world, "cases/quiz/x")["slots"]["pick"]["value"] == "a"
    for case in range(400, 420):
        write(world, "n1", resolved([case], TEAM | {"expert": 0}))
        world.scheduler.run(5)
    world.scheduler.run(AGES_S)
    assert ask(world, "cases/quiz/x")["slots"]["pick"]["value"] == "b"


def test_a_slow_import_ends_with_the_same_digest_and_no_new_fit(world, start_world):
    write(world, "n1", resolved([100]))
    world.settle()
    exported = list(map(json.loads, world.running["n1"].ask("export").splitlines()))
    other = start_world(2, seed=2)
    other.scheduler.run(world.scheduler.now_s + 60)
    for at in range(0, len(exported), 60):
        write(other, "n2", exported[at : at + 60])
        other.scheduler.run(6)
    other.scheduler.run(AGES_S)
    assert (
        other.running["n1"].space().status().digest == world.running["n1"].space().status().digest
    )
    assert ask(other, "answers/digest") == ask(world, "answers/digest")
