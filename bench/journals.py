"""Measures the alarms on real agents' runs, beside the rules of OpenHands and gemini-cli.

    python bench/journals.py FOLDER [--sweep]

FOLDER holds repair_study.jsonl and tau_airline_tools.jsonl, one step a line. Runs are split in two
by a hash of their name: rules are chosen on the tuning half, and the held-out half is the result.
Every step is journalled through a real space.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import gerede
from gerede.model import repetition
from gerede.model.policy import Policy

Run = list[dict[str, Any]]
# A call and its result.
Calls = Sequence[tuple[str, str | None]]
WINDOW = Policy().window
FIELDS = ("text", "action", "tool", "args", "result")


def openhands(calls: Calls) -> bool:
    """The same call and result four times, or two of them alternating over six steps."""
    return is_cycle(calls, 1, 4) or is_cycle(calls, 2, 3)


def gemini_cli(calls: Calls) -> bool:
    """A cycle of up to five calls, five times."""
    return any(is_cycle([call for call, _ in calls], period, 5) for period in range(1, 6))


def is_cycle(steps: Sequence[Any], period: int, rounds: int) -> bool:
    return len(steps) >= period * rounds and steps[-period * rounds :] == steps[-period:] * rounds


RIVALS: dict[str, Callable[[Calls], bool]] = {"OpenHands": openhands, "gemini-cli": gemini_cli}


def read_halves(path: Path, name: str) -> dict[str, list[Run]]:
    runs: dict[str, Run] = {}
    for step in map(json.loads, path.read_bytes().splitlines()):
        runs.setdefault(step[name], []).append(step)
    halves: dict[str, list[Run]] = {"tuning": [], "held out": [], "all": list(runs.values())}
    for key, run in runs.items():
        halves["held out" if sha256(key.encode()).digest()[0] % 2 else "tuning"].append(run)
    return halves


def judge(runs: Sequence[Run]) -> None:
    """Notes on each step the alarms that it was told, and what was left of its agent's weight."""
    with TemporaryDirectory() as folder, gerede.open(folder) as client:
        for number, run in enumerate(runs):
            for step in run:
                given = {name: step[name] for name in FIELDS if name in step}
                step["alarms"] = client.journal(source=str(number), run="r", **given).alarms
                step["kept"] = client.trust(str(number)).weight / 0.5


def calls_of(run: Run) -> Calls:
    """The repair agents' call is their last line, and its result was not recorded."""
    return [
        (json.dumps([it["tool"], it["args"]], sort_keys=True), it["result"])
        if "tool" in it
        else (it["text"].strip().rpartition("\n")[2], None)
        for it in run
        if "tool" in it or "repetition" in it
    ]


def fired(rule: Callable[[Calls], bool], run: Run) -> list[bool]:
    calls = calls_of(run)
    return [rule(calls[: end + 1]) for end in range(len(calls))]


def windows(runs: Sequence[Run]) -> Iterator[tuple[int, dict[str, bool]]]:
    """Each window's labelled repetitions, and what was made of it.

    Gerede's alarm must stand at the window's end. A rival's counts anywhere in the window.
    """
    for run in runs:
        rivals = {name: fired(rule, run) for name, rule in RIVALS.items()}
        for end in range(WINDOW, len(run) + 1):
            span, last = slice(end - WINDOW, end), run[end - 1]
            found = {"looping": "looping" in last["alarms"]}
            found |= {name: any(steps[span]) for name, steps in rivals.items()}
            found["loses a tenth"] = last["kept"] < 0.9
            yield sum(step["repetition"] for step in run[span]), found


def rate(found: Sequence[bool]) -> str:
    return f"{sum(found):4}/{len(found):<4} {sum(found) / max(1, len(found)):6.1%}"


def report_repairs(title: str, runs: Sequence[Run]) -> None:
    judged = list(windows(runs))
    for name in judged[0][1]:
        caught = rate([found[name] for count, found in judged if count >= 4])
        false = rate([found[name] for count, found in judged if count == 0])
        print(f"  {title:9} {name:14} four or more repetitions {caught}   none {false}")


def fails_thrice(run: Run) -> bool:
    failures = Counter(call for call, result in calls_of(run) if str(result).startswith("Error"))
    return max(failures.values(), default=0) >= 3


def report_support(title: str, runs: Sequence[Run]) -> None:
    rules: dict[str, Callable[[Run], bool]] = {
        "looping": lambda run: any("looping" in step["alarms"] for step in run),
        "any alarm": lambda run: any(step["alarms"] for step in run),
        **{name: lambda run, rule=rule: any(fired(rule, run)) for name, rule in RIVALS.items()},
    }
    for name, rule in rules.items():
        stuck = rate([rule(run) for run in runs if fails_thrice(run)])
        fine = rate([rule(run) for run in runs if run[0]["succeeded"]])
        rest = rate([rule(it) for it in runs if not (fails_thrice(it) or it[0]["succeeded"])])
        print(f"  {title:9} {name:11} one call fails thrice {stuck}  succeeded {fine}  rest {rest}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the alarms on real agents' runs.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sweep", action="store_true", help="try thresholds on the tuning half")
    arguments = parser.parse_args()
    repairs = read_halves(arguments.folder / "repair_study.jsonl", "agent")
    support = read_halves(arguments.folder / "tau_airline_tools.jsonl", "run")

    if arguments.sweep:
        for overlap in (0.5, 0.6, 0.7, 0.8, 0.9):
            with patch.object(repetition, "STUTTER_OVERLAP", overlap):
                judge(repairs["tuning"])
            report_repairs(f"{overlap:.2f}", repairs["tuning"])
        judge(support["tuning"])
        report_support("tuning", support["tuning"])
        return

    for title, halves, report in (
        ("repair_study", repairs, report_repairs),
        ("tau_airline_tools", support, report_support),
    ):
        print(title)
        judge(halves["all"])
        for half, runs in halves.items():
            report(half, runs)


if __name__ == "__main__":
    main()
