"""Measures fused slots on real answers from crowds and language models, through a real node.

    uv run --with crowd-kit python bench/crowd.py FOLDER [SET...]

FOLDER has a folder for each set, with answers.csv (item, worker, label) and truth.csv (item,
truth). A fifth of the items, chosen by a hash, are resolved. Every method may learn from those, and
is scored on the rest.
"""

import argparse
import csv
import time
from collections import Counter
from hashlib import sha256
from pathlib import Path
from statistics import mean, multimode
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from crowdkit.aggregation import DawidSkene

from gerede import Client
from gerede_node.local import LocalCluster

METHODS = ("Majority vote", "Best source", "Dawid-Skene", "Gerede", "After `evaluate --apply`")
# The sets that language models answered. The mean is over the others.
MODEL_SETS = {"llmbar", "mmlu_pro"}
SLOT = {"type": "task", "slot": "label"}
PATIENCE_S = 300


class Crowd(NamedTuple):
    # As (item, worker, label), in the order of the file.
    answers: list[list[str]]
    gold: dict[str, str]
    held_out: dict[str, str]

    @classmethod
    def read(cls, folder: Path) -> "Crowd":
        crowd = cls(read_rows(folder / "answers.csv"), {}, {})
        for item, truth in read_rows(folder / "truth.csv"):
            (crowd.gold if sha256(item.encode()).digest()[0] < 52 else crowd.held_out)[item] = truth
        return crowd

    def stances(self) -> dict[tuple[str, str], str]:
        """By item and worker. Every method counts a worker's last answer, as a slot does."""
        return {(item, worker): label for item, worker, label in self.answers}

    def accuracy(self, labels: dict[str, str]) -> float:
        return mean(labels.get(item) == truth for item, truth in self.held_out.items())


def read_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def majority_vote(crowd: Crowd) -> float:
    """A tie earns what drawing lots would."""
    votes: dict[str, list[str]] = {item: [] for item in crowd.held_out}
    for (item, _), label in crowd.stances().items():
        votes.get(item, []).append(label)
    earned = 0.0
    for item, truth in crowd.held_out.items():
        if truth in (leaders := multimode(votes[item])):
            earned += 1 / len(leaders)
    return earned / len(votes)


def best_source(crowd: Crowd) -> float:
    """Chosen with hindsight. An item that it did not answer counts as wrong."""
    stances = crowd.stances().items()
    right = Counter(worker for (item, worker), it in stances if crowd.held_out.get(item) == it)
    return max(right.values()) / len(crowd.held_out)


def dawid_skene(crowd: Crowd) -> float:
    rows = [(*key, label) for key, label in crowd.stances().items()]
    table = pd.DataFrame(rows, columns=["task", "worker", "label"])
    model = DawidSkene(n_iter=100).fit(table, true_labels=pd.Series(crowd.gold))
    return crowd.accuracy(model.labels_.to_dict())


def define(client: Client, sharpness: float) -> None:
    slots = {SLOT["slot"]: {"mode": "fused", "sharpness": sharpness}}
    client.write("case-types", {"name": SLOT["type"], "slots": slots})


def fused_accuracy(client: Client, crowd: Crowd) -> float:
    cases = client.items("cases", SLOT["type"], timeout=PATIENCE_S)
    return crowd.accuracy({case["case"]: case["slots"][SLOT["slot"]]["value"] for case in cases})


def gerede(crowd: Crowd) -> tuple[float, float, str]:
    """Accuracy as it comes and with the recommended sharpness, and a note on the evaluation."""
    with (
        TemporaryDirectory() as directory,
        LocalCluster(Path(directory), 1) as cluster,
        Client(cluster.nodes[0].url, source="referee") as client,
    ):
        define(client, 1)
        rows = ({"case": item, "source": by, "value": it} for item, by, it in crowd.answers)
        client.write_many("rows", (SLOT | row for row in rows))
        # One time for all, so that the result does not depend on whether an hour strikes.
        resolved = SLOT | {"at": "2026-01-01T00:00:00Z"}
        truths = ({"case": item, "truth": truth} for item, truth in crowd.gold.items())
        client.write_many("resolutions", (resolved | truth for truth in truths))
        plain = fused_accuracy(client, crowd)

        started = time.perf_counter()
        slots = client.get("case-types", SLOT["type"], "evaluation", timeout=PATIENCE_S)["slots"]
        took_s, found = time.perf_counter() - started, slots[SLOT["slot"]]
        define(client, sharpness := found["recommended_sharpness"])
        note = f"{sharpness:g} | {found['accuracy']:.1%} | {took_s:.2f}"
        return plain, plain if sharpness == 1 else fused_accuracy(client, crowd), note


def print_row(name: str, items: object, accuracies: list[float], note: str = "| |") -> None:
    print(f"| {name} | {items} |", *(f"{it:.1%} |" for it in accuracies), note, "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help="by default, all")
    arguments = parser.parse_args()
    names = arguments.sets or sorted(it.parent.name for it in arguments.folder.glob("*/truth.csv"))
    if not names:
        parser.error(f"no folder in {arguments.folder} has a truth.csv")
    columns = ("Set", "Items", *METHODS, "Sharpness", "Estimate", "Seconds to evaluate")
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    human = []
    for name in names:
        crowd = Crowd.read(arguments.folder / name)
        *fused, note = gerede(crowd)
        accuracies = [majority_vote(crowd), best_source(crowd), dawid_skene(crowd), *fused]
        print_row(name, f"{len(crowd.held_out):,}", accuracies, note)
        if name not in MODEL_SETS:
            human.append(accuracies)
    if human:
        print_row(f"mean of {len(human)} human sets", "", [*map(mean, zip(*human, strict=True))])


if __name__ == "__main__":
    main()
