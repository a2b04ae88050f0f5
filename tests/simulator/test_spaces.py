"""Spaces that are closed while idle still get their turn."""

import json
from itertools import repeat

from gerede.errors import Damaged
from gerede.simulator import steps, workload
from gerede.space import spaces
from gerede.work import sleep


def is_closed(world):
    return not any(it.host.spaces.open for it in world.running.values())


def test_a_space_that_is_closed_before_it_could_fit_is_opened_for_that(start_world, monkeypatch):
    world = start_world(2)
    steps.CreateSpace("red", "n1").play(world)
    with monkeypatch.context() as crowded:
        crowded.setattr(spaces, "_IDLE_S", 0.3)
        quizzes = [it for n in range(25) for it in workload._quiz(world.rng, f"q{n}", True)]
        steps.Write(quizzes, "n1", "red").play(world)
        world.settle()
        assert world.scheduler.run_until(lambda: is_closed(world), 2)
    world.scheduler.run(60)
    assert is_closed(world)
    world.open("red")
    assert len(json.loads(world.running["n2"].ask("fits", "red"))["items"]) == 1


def test_entries_expire_in_a_space_that_nobody_uses(start_world):
    world = start_world(2)
    steps.CreateSpace("red", "n1").play(world)
    policy = {"kind": "policy", "source": "ops", "journal_days": 40 / 86_400}
    steps.Write([policy, {"kind": "entry", "source": "a", "text": "t"}], "n1", "red").play(world)
    assert world.scheduler.run_until(lambda: is_closed(world), 30)
    world.scheduler.run(45)
    world.open("red")
    assert json.loads(world.running["n2"].ask("records?kind=entry", "red"))["items"] == []


def test_a_write_that_waits_for_a_repair_is_refused_when_its_space_is_deleted(start_world):
    world = start_world(1)
    steps.CreateSpace("red", "n1").play(world)
    world.open("red")
    store = world.running["n1"].host.spaces.ready("red")._store
    store.directory.mend = lambda _: repeat(sleep(0.1))
    store.suspect(Damaged("a bit has flipped"), store.views)
    write = world.write("n1", [{"kind": "entry", "source": "a", "text": "t"}], space="red")
    world.scheduler.run(0.5)
    steps.DeleteSpace("red", "n1").play(world)
    world.settle()
    assert write.error == "this space is being closed"
