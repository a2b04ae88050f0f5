"""Bits flip all over both files of one node of three."""

import json
import re
import shutil
from random import Random

import pytest

from gerede.simulator import steps
from gerede.simulator.process import Repairing
from gerede.simulator.run import empty_world, populate
from gerede.space import LOG_FILE, VIEWS_FILE

TYPE = {"kind": "case_type", "source": "ops", "name": "pay", "slots": {"sum": {"mode": "fused"}}}
QUESTIONS = ["claims/c1", "cases/pay/1", "trust/s1", "answers/digest", "search?q=c2"]
# What SQLite puts before a row is part of it.
CELL_HEADER = 8


def records(rng, count):
    for _ in range(count):
        source, number = f"s{rng.randrange(4)}", rng.randrange(5)
        place = {"type": "pay", "case": str(number), "slot": "sum"}
        yield rng.choice(
            [
                {"kind": "opinion", "source": source, "claim": f"c{number}", "vote": number < 3},
                {"kind": "row", "source": source, **place, "value": rng.choice([9500, 1500])},
                {"kind": "outcome", "source": "judge", "agent": source, "score": rng.random()},
            ]
        )


def fill(world, node, requests):
    for _ in range(requests):
        request = world.write(node, list(records(world.rng, world.rng.choice([1, 1, 5]))))
        assert world.scheduler.run_until(lambda request=request: request.ids, 5)


def lines(world, node):
    return set(world.running[node].ask("export").splitlines())


def answers(world, node):
    return [world.running[node].ask(question) for question in QUESTIONS]


def flip(rng, path):
    """Half of the flips are anywhere at all, and half where a byte is in use."""
    content = bytearray(path.read_bytes())
    used = [match.start() for match in re.finditer(b"[^\0]", content)]
    at = rng.choice(rng.choice([used, range(len(content))]))
    content[at] ^= 1 << rng.randrange(8)
    path.write_bytes(content)
    return at


def scrubbed(world, node):
    space = world.running[node].space()
    assert world.scheduler.run_until(lambda: space.status().upkeep.scrubs, 60)


def patiently(world, read):
    for _ in range(3):
        try:
            return read(world, "n1")
        except Repairing:
            assert world.scheduler.run_until(lambda: not world.running["n1"].is_busy, 60)
    raise AssertionError("it keeps finding damage")


@pytest.mark.parametrize("batch", range(10))
def test_500_flips_spread_nothing_wrong_and_cost_only_the_record_that_they_hit(tmp_path, batch):
    with empty_world(batch) as world:
        populate(world, 3)
        world.write("n1", TYPE)
        fill(world, "n1", 30)
        world.settle()
        shared = lines(world, "n2")
        steps.Partition([["n1"]]).play(world)
        fill(world, "n1", 15)
        whole, right = lines(world, "n1"), answers(world, "n1")
        digest = world.running["n1"].space().status().digest
        disks = {node: world.stop(node, orderly=True).disks[""] for node in list(world.running)}
        for node, machine in world.machines.items():
            shutil.copytree(machine.directory, tmp_path / node)
        world.heal()
        log, lossless = (tmp_path / "n1" / LOG_FILE).read_bytes(), 0

        for trial in range(50 * batch, 50 * batch + 50):
            rng = Random(trial)
            for node, machine in world.machines.items():
                world.stop(node)
                shutil.rmtree(machine.directory)
                shutil.copytree(tmp_path / node, machine.directory)
                machine.disks[""] = disks[node].copy()
            rotten = world.machines["n1"]
            name = LOG_FILE if trial % 5 < 3 else VIEWS_FILE
            at = flip(rng, rotten.directory / name)
            rotten.was_flipped = True
            rotten.disks[""].flips += name == LOG_FILE
            hit = {
                line
                for line in whole
                if name == LOG_FILE
                and line in log[max(0, at - len(line) + 1) :][: 2 * len(line) + CELL_HEADER - 1]
            }
            for node in world.machines:
                world.start(node)
            scrubbed(world, "n1")
            seen = patiently(world, answers)
            world.settle()

            held = patiently(world, lines)
            assert whole - (hit - shared) <= held <= whole, trial
            assert lines(world, "n2") == lines(world, "n3") == held, trial
            assert patiently(world, answers) == answers(world, "n2") == answers(world, "n3"), trial
            status = world.running["n1"].space().status()
            lost = sorted(json.loads(line)["id"] for line in whole - held)
            assert [id for damage in status.damaged for id in damage.ids] == lost, trial
            assert len(list(rotten.directory.glob("damaged/*"))) == bool(lost), trial
            if not lost:
                assert (status.digest, answers(world, "n1")) == (digest, right), trial
                lossless += 1
            assert hit or seen == right, trial
        assert 25 < lossless < 50
