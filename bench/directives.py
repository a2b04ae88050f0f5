"""Measures the directive parser on real role prompts, and its time on awkward ones.

    python bench/directives.py FOLDER

FOLDER holds prompts.csv from f/awesome-chatgpt-prompts at commit 2ecbfc6. directive_labels.csv
has model-labelled counts for two rows in five, numbered from 1. The patterns were written
without those rows; to keep them a fair sample, do not fit the patterns to their misses.
"""

import argparse
import csv
import time
from collections import Counter
from pathlib import Path

from msgspec.structs import asdict

from gerede.model.directives import Clauses, count_clauses

LABELS = Path(__file__).with_name("directive_labels.csv")
# Openings that never close, and closings with nothing in them.
AWKWARD = ("if challenged ", "failure to ", "your ", "never ", "never x, ", "“", ".", "\n", "a")


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def report_all(found: list[Clauses]) -> None:
    prompts = Counter(clauses.directives for clauses in found)
    print(f"{len(found)} prompts, by their number of directives: {dict(sorted(prompts.items()))}")


def report_sample(found: list[Clauses]) -> None:
    """Compares counts prompt by prompt, so a miss and a false find in one prompt can cancel."""
    sample = {
        int(row.pop("row")): Clauses(**{sort: int(count) for sort, count in row.items()})
        for row in read_rows(LABELS)
    }
    print(f"{'':12} labelled  found  missed  false")
    for sort in Clauses.__struct_fields__:
        pairs = [(asdict(c)[sort], asdict(found[row - 1])[sort]) for row, c in sample.items()]
        labelled, reported = map(sum, zip(*pairs, strict=True))
        agreed = sum(map(min, pairs))
        print(f"{sort:12} {labelled:8} {agreed:6} {labelled - agreed:7} {reported - agreed:6}")
    wrong = [row for row, c in sample.items() if c.directives != found[row - 1].directives]
    print(f"directive count right in {len(sample) - len(wrong)} of {len(sample)}; wrong in {wrong}")


def seconds(prompt: str) -> float:
    start = time.process_time()
    count_clauses(prompt)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the directive parser on real prompts.")
    parser.add_argument("folder", type=Path)
    prompts = [row["prompt"] for row in read_rows(parser.parse_args().folder / "prompts.csv")]
    found = [count_clauses(prompt) for prompt in prompts]
    report_all(found)
    report_sample(found)
    print(f"a real prompt takes {sum(map(seconds, prompts)) / len(prompts) * 1e3:.2f} ms")
    for size in (2**14, 2**16, 2**18):
        slowest = max(seconds(unit * (size // len(unit))) for unit in AWKWARD)
        print(f"the slowest awkward prompt of {size:6} characters takes {slowest * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
