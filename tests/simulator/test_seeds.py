import os
import re
import subprocess
import sys

import pytest

from bench import planted_bugs
from gerede.gossip import reconcile
from gerede.index import index
from gerede.log import spans
from gerede.records.kinds import KIND_NAMES
from gerede.simulator import workload
from gerede.simulator.run import simulate
from gerede.space import store, writer
from gerede.views import courier, facts, folds, ratings

QUICK_SEEDS = range(1, 51)
FAULTS = (
    *("loses [1-9]", "repeats [1-9]", "reorders [1-9]", "takes 400 ms"),
    *("partition", "still heard", "on and off", r"(n\d) \| \1"),
    *("crashes$", "after the stage", "after the commit", "after the publish", "stops"),
    *("empty disk", "from its backup", "a copy of", "disk is full"),
    *("flips in .* log", "flips in .* views"),
    *("off by -?[0-9]+y", "joins", "leaves"),
    *("make the space", "delete the space", "log of blue"),
)


@pytest.mark.timeout(600)
def test_the_quick_seeds_pass_and_meet_every_fault():
    reports = [simulate(seed) for seed in QUICK_SEEDS]
    assert {it.seed: it.failure for it in reports if it.failure} == {}
    events = "\n".join(moment.event for report in reports for moment in report.timeline)
    assert [fault for fault in FAULTS if not re.search(fault, events, re.MULTILINE)] == []


def test_a_node_may_confirm_a_block_that_its_salvage_made():
    assert simulate(1659).failure is None


def test_the_workload_stores_every_kind_of_record(start_world):
    kinds = set()
    for seed in QUICK_SEEDS:
        if kinds == set(KIND_NAMES):
            break
        workload.play(world := start_world(seed=seed))
        disks = [disk for it in world.machines.values() for disk in it.disks.values()]
        kinds |= {type(it) for disk in disks for it in disk.records.values()}
    assert kinds == set(KIND_NAMES)


@pytest.mark.parametrize("seed", range(101, 116))
def test_a_seed_passes_with_tiny_buffers(seed, monkeypatch):
    """A short story then reaches the paths of a long one: pages, evictions and resumed replies."""
    monkeypatch.setattr(folds, "_MEMO_BYTES", 1)
    monkeypatch.setattr(folds, "_CACHE_BYTES", 2000)
    monkeypatch.setattr(index.Index.select, "__defaults__", (3, ""))
    monkeypatch.setattr(spans, "_MAX_SPAN_BLOCKS", 4)
    monkeypatch.setattr(store, "_TAIL_RECORDS", 5)
    monkeypatch.setattr(courier, "MAX_BATCH", 2)
    monkeypatch.setattr(courier, "_ROUND_RECORDS", 2)
    monkeypatch.setattr(courier, "_SEATS_PER_STEP", 1)
    monkeypatch.setattr(facts, "_FEW_AGENTS", 1)
    monkeypatch.setattr(folds, "_FED_BYTES", 300)
    monkeypatch.setattr(ratings, "_LARGE_RECORDS", 3)
    monkeypatch.setattr(writer, "_DECODED_BYTES_PER_STEP", 500)
    monkeypatch.setattr(reconcile, "REPLY_BYTES", 500)
    assert simulate(seed).failure is None


@pytest.mark.parametrize(
    ("bug", "invariant", "likely"),
    [
        (planted_bugs.count_a_duplicate, "counted_once", 1),
        (planted_bugs.acknowledge_early, "nothing_lost", 2),
        (planted_bugs.skip_a_range, "converges", 1),
        (planted_bugs.trust_the_clock, "later_write_wins", 13),
        (planted_bugs.deliver_anywhere, "no_early_knowledge", 13),
        (planted_bugs.erase_a_mute, "nothing_lost", 1),
        (planted_bugs.keep_a_deleted_space, "stays_erased", 4),
    ],
)
def test_a_planted_bug_is_caught(bug, invariant, likely):
    """The likely seed only saves time."""
    assert invariant in (broken for _, broken in planted_bugs.catches(bug, [likely, *QUICK_SEEDS]))


def test_a_seed_gives_the_same_run_under_any_hash_seed():
    program = "from gerede.simulator.run import simulate\nfor n in range(6): print(simulate(n))"
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | hashing)
        for hashing in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    )
    assert first == second
    assert len(set(re.findall(rb"digest='(\w+)'", first))) == 6
