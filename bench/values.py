"""Measures free text and measured numbers through a real node, on default settings.

    uv run python -m bench.values FOLDER

FOLDER has text/ (nq_answers.csv, nq_truth.jsonl, nq_judged.csv) and numbers/ (for each set a
folder with answers.csv and truth.csv). A fifth of the items, chosen by a hash, are resolved.
"""

import argparse
import json
from pathlib import Path
from statistics import mean, median, multimode

from bench.sets import SLOT, fresh_node, is_known, load, read_rows, slots


def text(folder: Path) -> None:
    truths = {}
    for line in (folder / "nq_truth.jsonl").read_text("utf-8").splitlines():
        fields = json.loads(line)
        truths[fields["item"]] = {"truth": fields["truth"], "also": fields["also"][:100]}
    known = {item: truth for item, truth in truths.items() if is_known(item)}
    with fresh_node() as client:
        load(client, {"mode": "fused"}, read_rows(folder / "nq_answers.csv"), known)
        ranking = [it for it in client.ranking() if it.rating.outcomes]
        print("Weights:", ", ".join(f"{it.agent} {it.weight:.3f}" for it in ranking))

    judged = read_rows(folder / "nq_judged.csv")
    with fresh_node() as client:
        answers = [[item, str(number), answer] for number, (item, answer, _) in enumerate(judged)]
        load(client, {"mode": "fused"}, answers, {item: truths[item] for item, *_ in judged})
        credited = {
            int(source)
            for item in {item for item, *_ in judged}
            for source in client.slot_scores(SLOT["type"], item, SLOT["slot"]).right
        }
    for label, name in (("True", "acceptable"), ("False", "other")):
        own = [number for number, row in enumerate(judged) if row[2] == label]
        print(f"Credited, of {len(own)} {name} answers: {mean(it in credited for it in own):.1%}")


def numbers(folder: Path) -> None:
    answers = [[item, by, float(value)] for item, by, value in read_rows(folder / "answers.csv")]
    truths = {item: float(truth) for item, truth in read_rows(folder / "truth.csv")}
    known = {item: {"truth": truth} for item, truth in truths.items() if is_known(item)}
    hidden = {item: truth for item, truth in truths.items() if item not in known}
    wild = [[item, by, 10_000] for item in truths for by in ("wild1", "wild2")]
    print(f"\n| {folder.name} | Commonest | Median | Mean | Gerede | Interval says | Holds |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, rows in (("as it is", answers), ("with two sources at 10,000", answers + wild)):
        values: dict[str, list[float]] = {item: [] for item in hidden}
        for item, _, value in rows:
            values.get(item, []).append(value)
        errors = [
            mean(abs(settle(values[item]) - truth) for item, truth in hidden.items())
            for settle in (lambda it: min(multimode(it)), median, mean)
        ]
        with fresh_node() as client:
            load(client, {"mode": "estimate"}, rows, known)
            found = slots(client)
        errors.append(mean(abs(found[item]["value"] - truth) for item, truth in hidden.items()))
        held = mean(found[it]["low"] <= truth <= found[it]["high"] for it, truth in hidden.items())
        level = mean(found[item]["level"] for item in hidden)
        print(f"| {name} |", *(f"{it:.2f} |" for it in errors), f"{level:.0%} | {held:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    text(folder / "text")
    for truths in sorted(folder.glob("numbers/*/truth.csv")):
        numbers(truths.parent)


if __name__ == "__main__":
    main()
