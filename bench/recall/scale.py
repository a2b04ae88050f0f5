"""Times recall among many memories, through a real node.

    uv run python -m bench.recall.scale FOLDER COUNT [--model NAME]

Each memory is a speaker and two sentences drawn from the conversations in FOLDER, so its words are
as common as theirs. Fifty sources write them, in runs of 500. Each question is asked once.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import quantiles
from time import perf_counter

from bench.recall import conversations
from bench.recall.node import await_vectors
from bench.sets import connect, lone_node
from tests.support.machines import memory_mib


def memories(turns: list[str], count: int) -> Iterator[dict[str, str]]:
    rng, parts = Random(1), [it.partition(": ") for it in turns]
    sentences = [it for *_, text in parts for it in re.split(r"(?<=[.!?]) ", text)]
    for number in range(count):
        text = f"{rng.choice(parts)[0]}: {' '.join(rng.choices(sentences, k=2))}"
        yield {"source": f"agent-{number % 50}", "run": f"run-{number // 500}", "text": text}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    every = conversations.read(arguments.folder)
    turns = [text for it in every for text in it.turns.values()]
    options = ["--model", arguments.model] if arguments.model else []
    with lone_node(options=options) as node, connect(node) as client:
        start = perf_counter()
        client.write_many("memories", memories(turns, arguments.count))
        print(f"Stored after {perf_counter() - start:.0f} s")
        await_vectors(client)
        print(f"Findable after {perf_counter() - start:.0f} s")
        times = []
        for question, _ in (each for it in every for each in it.questions):
            start = perf_counter()
            client.recall(question)
            times.append(1000 * (perf_counter() - start))
        cuts = quantiles(times, n=100)
        print(f"Recall: p50 {cuts[49]:.1f} ms, p95 {cuts[94]:.1f} ms, p99 {cuts[98]:.1f} ms")
        print(f"The node's peak memory: {memory_mib(node):.0f} MiB")


if __name__ == "__main__":
    main()
