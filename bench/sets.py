"""Putting a set of answers through a real node, as one slot of one type."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from gerede import Client
from gerede_node.local import LocalCluster

SLOT = {"type": "task", "slot": "label"}
PATIENCE_S = 300
# A hash of an item's name below this makes it one of the fifth whose truths may be known.
FIFTH = 52


def is_known(item: str, below: int = FIFTH) -> bool:
    return sha256(item.encode()).digest()[0] < below


def read_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


@contextmanager
def fresh_node() -> Iterator[Client]:
    with (
        TemporaryDirectory() as directory,
        LocalCluster(Path(directory), 1) as cluster,
        Client(cluster.nodes[0].url, source="referee", timeout=PATIENCE_S) as client,
    ):
        yield client


def load(client: Client, slot: dict, answers: Iterable[list], truths: dict[str, dict]) -> None:
    """Answers are (item, source, value). Each item's truth is the fields of a resolution."""
    client.define(SLOT["type"], {SLOT["slot"]: slot})
    rows = ({"case": item, "source": by, "value": value} for item, by, value in answers)
    client.write_many("rows", (SLOT | row for row in rows))
    # One time for all, so that the result does not depend on whether an hour strikes.
    resolved = SLOT | {"at": "2026-01-01T00:00:00Z"}
    client.write_many("resolutions", (resolved | {"case": it} | truths[it] for it in truths))


def slots(client: Client) -> dict[str, dict]:
    cases = client.items("cases", SLOT["type"], timeout=PATIENCE_S)
    return {case["case"]: case["slots"][SLOT["slot"]] for case in cases}
