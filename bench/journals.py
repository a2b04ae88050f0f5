"""Measures the coherence alarms on real agents' journals.

    python bench/journals.py FOLDER [--sweep]

FOLDER holds repair_study.jsonl and tau_airline.jsonl, one step a line, with the fields `agent`,
`action`, `text` and, in the first, `repetition`. Runs are split in two by a hash of their name:
thresholds are chosen on the tuning half, and the held-out half is the result.
"""

import argparse
import json
import random
import time
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any
from unittest.mock import patch

from gerede.model import repetition
from gerede.model.coherence import assess, measure_richness
from gerede.model.policy import Policy
from gerede.records.kinds import Entry

Run = list[dict[str, Any]]
POLICY = Policy()


def read_halves(path: Path) -> dict[str, list[Run]]:
    runs: dict[str, Run] = {}
    for line in path.read_bytes().splitlines():
        step = json.loads(line)
        runs.setdefault(step["agent"], []).append(step)
    halves: dict[str, list[Run]] = {"tuning": [], "held out": [], "all": list(runs.values())}
    for name, run in runs.items():
        halves["held out" if sha256(name.encode()).digest()[0] % 2 else "tuning"].append(run)
    return halves


def journal(run: Run, labels: bool) -> list[Entry]:
    """A run as a node would store it."""
    texts = [step["text"] for step in run]
    return [
        Entry(
            text=step["text"],
            action=step["action"] if labels else None,
            richness=measure_richness(texts[max(0, end - POLICY.window) : end], POLICY.decay),
        )
        for end, step in enumerate(run, 1)
    ]


def judge(runs: Sequence[Run], labels: bool = True) -> Iterator[tuple[int, list[str]]]:
    """For each full window, its number of labelled repetitions and its alarms."""
    for run in runs:
        entries = journal(run, labels)
        for end in range(POLICY.window, len(run) + 1):
            span = slice(end - POLICY.window, end)
            _, alarms = assess(entries[span], end, 0, None, POLICY)
            yield sum(step.get("repetition", 0) for step in run[span]), alarms


def rate(alarm: str, windows: Sequence[list[str]]) -> str:
    raised = sum(alarm in alarms for alarms in windows)
    return f"{raised:4}/{len(windows):<4} {raised / max(1, len(windows)):6.1%}"


def report_repairs(title: str, runs: Sequence[Run], alarm: str) -> None:
    windows = list(judge(runs))
    caught = rate(alarm, [alarms for count, alarms in windows if count >= 4])
    false = rate(alarm, [alarms for count, alarms in windows if count == 0])
    print(f"  {title:9} {alarm:13} four or more repetitions {caught}   none {false}")


def report_support(title: str, runs: Sequence[Run], labels: bool) -> None:
    windows = [alarms for _, alarms in judge(runs, labels)]
    rates = "   ".join(
        f"{alarm} {rate(alarm, windows)}"
        for alarm in ("collapsed", "looping", "low_richness", "erratic")
    )
    print(f"  {title:9} {'labels' if labels else 'text only':9} {rates}")


def report_speed(title: str, entries: Sequence[Entry], size: int) -> None:
    """The time for each window as it slides, reading one new text a step as on a node."""
    policy = Policy(window=size)
    ends = range(size, len(entries) + 1)
    start = time.process_time()
    for end in ends:
        assess(entries[end - size : end], end, 0, None, policy)
    print(f"  {title:15} window {size:3} {(time.process_time() - start) / len(ends) * 1e3:6.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the coherence alarms on real journals.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sweep", action="store_true", help="try thresholds on the tuning half")
    arguments = parser.parse_args()
    repairs = read_halves(arguments.folder / "repair_study.jsonl")
    support = read_halves(arguments.folder / "tau_airline.jsonl")

    if arguments.sweep:
        for overlap in (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.9):
            with patch.object(repetition, "STUTTER_OVERLAP", overlap):
                report_repairs(f"{overlap:.2f}", repairs["tuning"], "looping")
                report_support("", support["tuning"], labels=True)
        return

    print("repair_study")
    for half, runs in repairs.items():
        report_repairs(half, runs, "looping")
    report_repairs("all", repairs["all"], "low_richness")
    print("tau_airline")
    for half, runs in support.items():
        report_support(half, runs, labels=True)
    report_support("all", support["all"], labels=False)

    print("processor time for one assessment")
    steps = [Entry(text=step["text"]) for run in repairs["all"] for step in run]
    prose = " ".join(entry.text for entry in steps)
    starts = random.Random(0).sample(range(len(prose) - 2**18), 300)
    huge = [Entry(text=prose[start : start + 2**18]) for start in starts]
    for size in (10, 100):
        report_speed("repair_study", steps, size)
        report_speed("256 KiB entries", huge, size)


if __name__ == "__main__":
    main()
