"""Measures what a fit costs a real node: time, memory, and the speed of reads. Linux only.

    uv run python -m bench.fit_cost FOLDER [PART...]

The parts are fits and reads. FOLDER is as for bench.crowd. These nodes start no fit by themselves:
otherwise `learn()` might find its work begun, and no node would stay without a fit.
"""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from statistics import median, quantiles
from urllib.parse import quote

from bench.sets import (
    PATIENCE_S,
    SLOT,
    Crowd,
    connect,
    load_crowd,
    lone_node,
    print_head,
    print_row,
    run_parts,
)
from bench.speed.systems import cpu_seconds, memory_mb
from gerede import Client
from gerede_node.local import LocalNode

ONLY_WHEN_ASKED = """
import runpy, gerede.space.learner as learner
assert learner._LOOK_S
learner._LOOK_S = 1e6
runpy.run_module("gerede_node", run_name="__main__")
"""
TIMES = 10
READ_EVERY_S = 0.01
# These reads load the fit and the ratings, and are not counted.
WARM_UP = 200
ROUNDS = 3


def idle_node() -> AbstractContextManager[LocalNode]:
    return lone_node(command=(sys.executable, "-c", ONLY_WHEN_ASKED))


@contextmanager
def reader(node: LocalNode) -> Iterator[Callable[[str], None]]:
    with closing(HTTPConnection(*node.api, timeout=PATIENCE_S)) as connection:

        def get(path: str) -> None:
            connection.request("GET", f"/v1/{path}")
            reply = connection.getresponse()
            body = reply.read()
            assert reply.status == 200, body

        yield get


def as_cases(client: Client, crowd: Crowd) -> list[str]:
    """Writes a set, and returns the paths of its unresolved items."""
    load_crowd(client, crowd)
    return [f"cases/{SLOT['type']}/{quote(item, safe='')}" for item in crowd.hidden()]


def as_claims(client: Client, crowd: Crowd) -> list[str]:
    yes = crowd.answers[0][2]
    votes = ({"claim": it, "source": by, "vote": value == yes} for it, by, value in crowd.answers)
    client.write_many("opinions", votes)
    truths = ({"claim": it, "truth": crowd.is_right(it, yes)} for it in crowd.known())
    client.write_many("resolutions", truths)
    return [f"claims/{quote(item, safe='')}" for item in crowd.hidden()]


def as_lone_claims(client: Client, crowd: Crowd) -> list[str]:
    as_claims(client, crowd)
    sources = [source for _, source, _ in crowd.answers]
    votes = ({"claim": f"lone{n}", "source": by, "vote": True} for n, by in enumerate(sources))
    client.write_many("opinions", votes)
    return [f"claims/lone{n}" for n in range(len(sources))]


def more_rows(crowd: Crowd) -> Crowd:
    copies = range(TIMES)
    return Crowd(
        [[f"{item}.{n}", by, value] for n in copies for item, by, value in crowd.answers],
        {f"{item}.{n}": truth for n in copies for item, truth in crowd.truths.items()},
        {f"{item}.{n}": topic for n in copies for item, topic in crowd.topics.items()},
        crowd.split,
    )


def more_sources(crowd: Crowd) -> Crowd:
    """Half of each new source's answers are its model's, and the rest are any model's."""
    rng, answers = Random(0), []
    for item, said in crowd.stances().items():
        values = list(said.values())
        answers += (
            [item, f"{by}.{n}", value if rng.random() < 0.5 else rng.choice(values)]
            for by, value in said.items()
            for n in range(TIMES)
        )
    return replace(crowd, answers=answers)


def megabytes(pid: int | str, field: str) -> float:
    """Zero if the process has ended."""
    # A zombie's status has no such field.
    with suppress(OSError, IndexError):
        return memory_mb(pid, field)
    return 0.0


def watch_fit(name: str, crowd: Crowd) -> None:
    with idle_node() as node, connect(node) as client, ThreadPoolExecutor(1) as pool:
        as_cases(client, crowd)
        client.write("opinions", {"claim": "small", "vote": True})
        # The first read waits until all those resolutions are scored, with a fit or without.
        started = time.perf_counter()
        client.get("claims", "small", timeout=PATIENCE_S)
        first = f"{time.perf_counter() - started:.1f}"
        pid, waits, own, child = node.process.pid, [], 0.0, 0.0
        before, children = megabytes(pid, "VmRSS"), Path(f"/proc/{pid}/task/{pid}/children")
        idle_s = cpu_seconds(pid, children=True)
        due = started = time.perf_counter()
        learning = pool.submit(lambda: (client.learn(), time.perf_counter()))
        with reader(node) as get:
            while not learning.done():
                # A read is timed from when it was due, so a stall counts for all that it holds up.
                time.sleep(max(0.0, (due := due + READ_EVERY_S) - time.perf_counter()))
                get(f"claims/small?timeout={PATIENCE_S}")
                waits.append(1000 * (time.perf_counter() - due))
                own = max(own, megabytes(pid, "VmRSS"))
                child = max(
                    [child, *(megabytes(it, "VmHWM") for it in children.read_text().split())]
                )
        [fit], ended = learning.result()
        times = (f"{it:.1f}" for it in (ended - started, cpu_seconds(pid, children=True) - idle_s))
    counts = (f"{it:,}" for it in (len(crowd.answers), fit.sources, fit.questions))
    sizes = (f"{it:.0f}" for it in (before, own, child))
    delays = (f"{it:.1f}" for it in (quantiles(waits, n=100)[-1], max(waits)))
    print_row(name, *counts, first, *times, *sizes, *delays)


def fits(folder: Path, split: int) -> None:
    times = ("First read, s", "`learn()`, s", "CPU, s")
    sizes = ("Node before, MB", "Node's peak, MB", "Child's peak, MB")
    delays = ("Read p99, ms", "Slowest read, ms")
    print_head("Data", "Rows", "Sources", "Questions fitted", *times, *sizes, *delays)
    crowd = Crowd.read(folder, "mmlu_pro", split)
    watch_fit("`mmlu_pro`", crowd)
    watch_fit("Ten times the questions", more_rows(crowd))
    watch_fit("Ten times the sources", more_sources(crowd))


def cold_rate(node: LocalNode, paths: list[str]) -> float:
    """Reads for each second of the node's CPU time, so that a slow client hides nothing."""
    node.stop()
    node.start()
    with reader(node) as get:
        for path in paths[:WARM_UP]:
            get(path)
        before = cpu_seconds(node.process.pid, children=True)
        for path in paths[WARM_UP:]:
            get(path)
        return (len(paths) - WARM_UP) / (cpu_seconds(node.process.pid, children=True) - before)


def reads(folder: Path, split: int) -> None:
    print_head("Cold reads a second", "Sources each", "Without a fit", "With one", "Ratio")
    for what, name, write in (
        ("Claims", "product", as_lone_claims),
        ("Claims", "product", as_claims),
        ("Cases", "product", as_cases),
        ("Cases", "mmlu_pro", as_cases),
    ):
        crowd = Crowd.read(folder, name, split)
        with idle_node() as plain, idle_node() as fitted:
            with connect(plain) as client:
                paths = write(client, crowd)
            with connect(fitted) as client:
                write(client, crowd)
                assert client.learn()
            rates = [(cold_rate(plain, paths), cold_rate(fitted, paths)) for _ in range(ROUNDS)]
            with connect(plain) as client:
                assert not list(client.fits())
        without, with_one = map(median, zip(*rates, strict=True))
        each = 1 if write is as_lone_claims else len(crowd.answers) / len(crowd.truths)
        figures = f"{each:.0f}", f"{without:,.0f}", f"{with_one:,.0f}", f"{with_one / without:.2f}"
        print_row(f"{what}, `{name}`", *figures)


if __name__ == "__main__":
    run_parts(__doc__, fits, reads)
