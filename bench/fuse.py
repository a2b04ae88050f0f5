"""Times `gerede fuse` on one set, and compares its answers with those of a real node.

    uv run python -m bench.fuse FOLDER [--truths N]

FOLDER has answers.csv (item, worker, label) and truth.csv (item, truth).
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.sets import PATIENCE_S, connect, lone_node


def gerede(*words: object) -> bytes:
    command = [sys.executable, "-m", "gerede_node", *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def from_node(answers: Path, truth: Path | None) -> dict[str, dict]:
    with lone_node() as node, connect(node) as client:
        client.define("quiz", {"answer": "fused"})
        place = "--set=type=quiz", "--set=slot=answer", "--map=case=item", f"--url={node.url}"
        gerede("import", "rows", answers, *place, "--map", "source=worker", "--map", "value=label")
        if truth:
            # One time puts all the outcomes in one rating period, even at the turn of one.
            signed = "--set", "source=referee", "--set", "at=2026-01-01"
            gerede("import", "resolutions", truth, *place, *signed)
        client.learn()
        cases = client.items("cases", "quiz", timeout=min(PATIENCE_S, 300))
        return {it["case"]: it["slots"]["answer"] for it in cases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--truths", type=int, help="how many of them are known [all]")
    arguments = parser.parse_args()
    answers = arguments.folder / "answers.csv"
    header, *lines = (arguments.folder / "truth.csv").read_text().splitlines(keepends=True)
    known = lines[: arguments.truths]
    with TemporaryDirectory() as directory:
        truth = Path(directory, "truth.csv") if known else None
        options = ["--json", "--report", Path(directory, "report.html")]
        if truth:
            truth.write_text(header + "".join(known))
            options += ["--truth", truth]
        start = time.monotonic()
        found = json.loads(gerede("fuse", answers, *options))
        seconds = time.monotonic() - start
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(f"{len(known):,} truths: {seconds:.1f} s, {peak / 1024:.0f} MB")
        fused = {it["item"]: it for it in found["answers"]}
        if unknown := list(csv.reader(lines[len(known) :])):
            right = sum(fused[item]["answer"] == it for item, it in unknown if item in fused)
            print(f"right on the other truths: {right / len(unknown):.1%}")
        slots = from_node(answers, truth)
    same = sum(
        (it["answer"], it["probability"], it["favourite"])
        == (slot["value"], slot["probability"], slot["candidates"][0]["value"])
        for it, slot in ((fused[case], slot) for case, slot in slots.items())
    )
    print(f"the same as a node's, to the bit: {same:,} of {len(fused):,}")
    sys.exit(same != len(fused))


if __name__ == "__main__":
    main()
