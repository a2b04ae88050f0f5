"""Times each page of the console on one large node, at rest and under write load.

    python bench/console.py [--records 1000000] [--rate 2000] [--data DIR]

A page's time runs from the start of a full page load until every part of it shows its data.
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from random import Random
from threading import Event, Thread
from typing import Any

from playwright.sync_api import Page, sync_playwright

from gerede import Client
from gerede_node.local import LocalCluster

AGENTS, CLAIMS, CASES, FACTS, HOURS = 1000, 50_000, 15_000, 20, 168
VISITS = 3
BATCH = 20
WORDS = ["disk", "cache", "queue", "deploy", "index", "timeout", "replica", "schema", "token"]
PAGES = {
    "cluster": "cluster",
    "agents": "agents",
    "agent": "agents/agent-{n}",
    "claims": "claims",
    "claim": "claims/claim-{n}",
    "cases": "cases",
    "case": "cases/incident/case-{n}",
    "case, as of": "cases/incident/case-{n}?as_of={as_of}",
    "knowledge": "facts",
    "fact": "facts/fact-{n}",
    "search": "search?q=claim+{n}",
}
# Null until the page is whole; then when that was, its slowest request, and whether any failed.
DONE = """() => {
    if (!document.querySelector("h1") || document.querySelector("[aria-busy]")) return null;
    const calls = performance.getEntriesByType("resource").filter(it => it.name.includes("/v1/"));
    const { name, duration } = calls.sort((a, b) => b.duration - a.duration)[0];
    const failed = Boolean(document.querySelector(".problem"));
    return { ms: performance.now(), failed, call: name.split("/v1")[1], call_ms: duration };
}"""


def founding() -> Iterator[dict[str, Any]]:
    slots = {"cause": {"mode": "fused"}, "status": {}, "tags": {"mode": "many"}}
    yield {"kind": "case_type", "source": "judge", "name": "incident", "slots": slots}
    for agent in range(AGENTS):
        yield {"kind": "listener", "source": f"agent-{agent}"}
    for fact in range(FACTS):
        yield {"kind": "announcement", "source": "judge", "fact": f"fact-{fact}"}


def traffic(rng: Random, hours: float) -> Iterator[dict[str, Any]]:
    """Half opinions, a quarter outcomes from the last `hours`, and the rest rows and entries."""
    while True:
        agent, draw = f"agent-{rng.randrange(AGENTS)}", rng.random()
        if draw < 0.5:
            claim, vote = f"claim-{rng.randrange(CLAIMS)}", rng.random() < 0.75
            yield {"kind": "opinion", "source": agent, "claim": claim, "vote": vote}
        elif draw < 0.75:
            at = datetime.now(UTC) - timedelta(hours=rng.uniform(0, hours))
            score = int(rng.random() < 0.7)
            yield {"kind": "outcome", "source": "judge", "agent": agent, "score": score, "at": at}
        elif draw < 0.9:
            case = {"type": "incident", "case": f"case-{rng.randrange(CASES)}"}
            slot = rng.choice(["cause", "status", "tags"])
            yield {"kind": "row", "source": agent, **case, "slot": slot, "value": rng.choice(WORDS)}
        else:
            yield {"kind": "entry", "source": agent, "text": " ".join(rng.choices(WORDS, k=12))}


def fill(client: Client, records: int) -> None:
    began = time.monotonic()
    if not client.get("status")["records"]:
        client.write_many("records", founding())
        client.write_many("records", islice(traffic(Random(1), HOURS), records))
    loaded = time.monotonic()
    # Views that trail the log catch up once, when the node is idle or first asked.
    client.get("trust", limit=1, timeout=300)
    client.get("claims", order="conflict", limit=1, timeout=300)
    client.get("search", q="none", timeout=300)
    print(
        f"{client.get('status')['records']:,} records, loaded in {loaded - began:.0f} s;"
        f" ratings, conflicts and search caught up in {time.monotonic() - loaded:.0f} s more"
    )


@contextmanager
def writing(url: str, rate: int) -> Iterator[None]:
    stop, records = Event(), traffic(Random(), 0)
    began, written = time.monotonic(), 0

    def write() -> None:
        nonlocal written
        with Client(url) as client:
            while not stop.wait(began + written / rate - time.monotonic()):
                # A writer that has fallen behind sends more at once, as many writers would.
                due = int((time.monotonic() - began) * rate) - written
                size = min(max(BATCH, due), 50 * BATCH)
                written += len(client.write("records", list(islice(records, size))))

    thread = Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    print(f"wrote {written / (time.monotonic() - began):,.0f} records/s meanwhile")


def visit(page: Page, url: str) -> dict[str, Any]:
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    while not (result := page.evaluate(DONE)):
        time.sleep(0.02)
    return dict(result)


def time_pages(page: Page, url: str, client: Client, first: int) -> None:
    """Each visit is to another subject and, with `as_of`, another moment: none is cached."""
    print(f"{'page':12} {'median':>8} {'worst':>8}   slowest request")
    for title, place in PAGES.items():
        results = []
        for n in range(first, first + VISITS):
            rows = client.get("cases", "incident", f"case-{n}", "rows")["items"]
            as_of = rows[len(rows) // 2]["at"] if rows else ""
            results.append(visit(page, f"{url}/#/{place.format(n=n, as_of=as_of)}"))
        median, worst = statistics.median(it["ms"] for it in results), max(results, key=_ms)
        failed = " FAILED" if any(it["failed"] for it in results) else ""
        slowest = f"{worst['call_ms']:.0f} ms {worst['call']:.50}{failed}"
        print(f"{title:12} {median:5.0f} ms {worst['ms']:5.0f} ms   {slowest}", flush=True)
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def _ms(result: dict[str, Any]) -> float:
    return float(result["ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=2000, help="records written a second")
    parser.add_argument("--data", type=Path, help="keep the node here, to load it only once")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(options.data or Path(scratch), 1) as cluster,
        Client(url := cluster.nodes[0].url, timeout=300, patience=300) as client,
        sync_playwright() as playwright,
    ):
        fill(client, options.records)
        chromium = shutil.which("chromium")
        page = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu"]
        ).new_page()
        print("\nAt rest")
        time_pages(page, url, client, 0)
        print("\nUnder write load")
        with writing(url, options.rate):
            time_pages(page, url, client, VISITS)


if __name__ == "__main__":
    main()
