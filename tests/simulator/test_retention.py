"""Journal entries expire on time whatever one clock says, and give their disk space back."""

import json

import pytest

from gerede.simulator import steps
from gerede.simulator.run import empty_world, populate

KEPT_S = 16
POLICY = {"kind": "policy", "source": "admin", "journal_days": KEPT_S / 86_400}


def entries(world, node):
    return len(json.loads(world.running[node].ask("records?kind=entry&limit=1000"))["items"])


def journal(world, node, count=1, text="step"):
    entry = {"kind": "entry", "source": "scout", "text": text}
    steps.Write([entry] * count, node).play(world)


@pytest.mark.parametrize("wrong", ["n1", "n2"])
@pytest.mark.parametrize("skew", ["10y", "23h", "30s", "-30s", "-1h", "-3y"])
@pytest.mark.parametrize("is_cut_off", [False, True])
def test_no_single_wrong_clock_expires_anything_early(wrong, skew, is_cut_off):
    with empty_world(1) as world:
        populate(world, 3)
        steps.Write(POLICY, "n3").play(world)
        world.scheduler.run(KEPT_S)
        steps.Partition([[wrong]] * is_cut_off).play(world)
        steps.Clock(skew, wrong).play(world)
        for node in world.running:
            journal(world, node)
        world.scheduler.run(6)
        world.heal()
        world.scheduler.run(KEPT_S - 7.5)
        assert [entries(world, it) for it in world.running] == [3, 3, 3]
        world.scheduler.run(KEPT_S)
        # Ids follow a clock that is ahead, so such entries stay for longer.
        if skew.startswith("-"):
            assert [entries(world, it) for it in world.running] == [0, 0, 0]
        world.conclude()


def test_nothing_expires_by_default_and_only_entries_ever_do():
    with empty_world(1) as world:
        populate(world, 2)
        journal(world, "n1")
        steps.Write({"kind": "memory", "source": "scout", "text": "kept"}, "n1").play(world)
        for node in world.running:
            steps.Clock("10y", node).play(world)
        world.scheduler.run(5)
        assert entries(world, "n2") == 1
        steps.Write(POLICY, "n1").play(world)
        world.scheduler.run(5)
        assert entries(world, "n2") == 0
        assert b"kept" in world.running["n2"].ask("recall?q=kept")
        world.conclude()


def test_under_steady_journalling_the_log_levels_off():
    with empty_world(1) as world:
        populate(world, 1)
        steps.Write(POLICY | {"journal_days": 4 / 86_400}, "n1").play(world)
        sizes = []
        for _ in range(24):
            journal(world, "n1", 50, "x" * 2000)
            world.scheduler.run(1)
            world.settle()
            sizes.append(len(world.running["n1"].ask("backup")))
        expired = 12 * 50
        assert max(sizes[18:]) - max(sizes[6:12]) < 100 * expired
        assert max(sizes) < 8 * 50 * 4096
