"""A short chaos run, and proof that its checker can fail."""

import pytest

from bench.chaos import Write, check, run
from tests.support.needs import needs_namespaces


@needs_namespaces
def test_kills_freezes_partitions_and_full_disks_lose_nothing(tmp_path):
    summary, faults = run(tmp_path, kills=3, seed=1)
    assert faults == []
    assert summary["writes"]["201"] > 0


@pytest.mark.parametrize(
    ("write", "held", "finding"),
    [
        (Write("w", 2, 201, ["B", "C"]), "BC", None),
        (Write("w", 2), "BC", None),
        (Write("w", 2), "", None),
        (Write("w", 2, 201, ["B", "C"]), "", "lost"),
        (Write("w", 2), "B", "torn"),
        (Write("w", 1), "BC", "torn"),
        (Write("w", 1, 507), "B", "stored"),
        (Write("w", 1, 500), "", "failed"),
        (Write("w", 1, 201, ["B"], read="A"), "B", "vanished"),
        (Write("w", 1, 201, ["B"], read="B"), "B", "outranked"),
        (Write("other", 1), "B", "invented"),
    ],
)
def test_the_checker_finds_each_kind_of_violation(write, held, finding):
    faults = check([write], [{"id": id, "note": "w"} for id in held])
    assert [fault.partition(":")[0] for fault in faults] == ([finding] if finding else [])
