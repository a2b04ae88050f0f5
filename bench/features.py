"""Times each feature through HTTP, the client and the command line, at two sizes.

Every interface gets a new node, so each read is timed on its first, uncached call.
"""

import json
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from random import Random

from bench.speed.scale import a_year_of_outcomes, late_outcome
from bench.speed.systems import Gerede, in_batches
from gerede import Client

PATIENT = {"timeout": 110}
PAGE = 100


class Http:
    def __init__(self, api):
        self.api = api

    def write(self, path, records):
        for batch in in_batches(records, 2000):
            self.api.write(path, batch)

    def read(self, command, *names, **query):
        self.api.get(*names, **query, **PATIENT)


class Python(Http):
    def __init__(self, api):
        self.client = Client(api.node.url, patience=110)

    def write(self, path, records):
        self.client.write_many(path, records)

    def read(self, command, *names, **query):
        self.client.get(*names, **query, **PATIENT)


class Terminal(Http):
    def write(self, path, records):
        file = self.api.node.data.with_name(f"{time.time_ns()}.jsonl")
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
        self.read(f"import {path} {file}")

    def read(self, command, *_, **__):
        gerede(*command.split(), "--url", self.api.node.url)


def gerede(*arguments):
    command = [sys.executable, "-m", "gerede_node", *arguments]
    subprocess.run(command, check=True, capture_output=True)


def features(use, api, scale):
    """Yields each feature's name, with its usual size, and a call that does it once."""
    rng = Random(scale)
    words = [f"word{n}" for n in range(2000)]

    def text():
        return " ".join(rng.sample(words, 40))

    entries = [{"source": f"a{n % 100}", "text": text()} for n in range(2000 * scale)]
    yield "write 2,000 journal entries", lambda: use.write("entries", entries)
    yield "rank 100 agents that have them", lambda: use.read("trust", "trust")
    command = f"trust a1 --history coherence --limit {PAGE}"
    yield "a page of coherence", lambda: use.read(command, "trust", "a1", "coherence")

    opinions = [
        {"source": f"a{n % 100}", "claim": f"c{n // 10}", "vote": rng.random() < 0.7}
        | {"note": rng.choice(words)}
        for n in range(20_000 * scale)
    ]
    yield "write 20,000 opinions", lambda: use.write("opinions", opinions)
    yield "search them", lambda: use.read("search word7", "search", q="word7")
    yield (
        "list claims by least conflict",
        lambda: use.read(f"claims --min-conflict 0.9 --limit {PAGE}", "claims", min_conflict=0.9),
    )
    yield (
        "list claims by source",
        lambda: use.read(f"claims --source a3 --limit {PAGE}", "claims", source="a3"),
    )
    yield (
        "rank by conflict",
        lambda: use.read("claims --order conflict", "claims", order="conflict"),
    )
    yield (
        "list a source's records",
        lambda: use.read(f"records --source a3 --limit {PAGE}", "records", source="a3"),
    )

    truths = [{"source": "judge", "claim": f"c{n}", "truth": True} for n in range(1000 * scale)]

    def resolve():
        use.write("resolutions", truths)
        use.read("trust a1", "trust", "a1")

    yield "resolve 1,000 claims, and read a weight", resolve
    then = datetime.now(UTC).isoformat()
    time.sleep(0.01)
    flood = {"source": "flood", "claim": "big", "evidence_for": 1}
    Http(api).write("opinions", [flood] * 10_000 * scale)
    yield (
        "a claim as of then",
        lambda: use.read(f"claim c1 --as-of {then}", "claims", "c1", as_of=then),
    )
    yield (
        "explain a claim of 10,000 opinions",
        lambda: use.read("claim big --explain", "claims", "big", explain=True),
    )

    api.write("case-types", {"source": "judge", "name": "quiz", "slots": {"a": {"mode": "fused"}}})
    row = {"type": "quiz", "slot": "a"}
    api.write("closings", {"source": "judge", "type": "quiz", "case": "old"})
    rows = [
        row | {"source": f"a{n % 100}", "case": f"q{n // 10}", "value": rng.choice("AAB")}
        for n in range(20_000 * scale)
    ]
    yield "write 20,000 rows", lambda: use.write("rows", rows)
    command = f"cases quiz --contested --limit {PAGE}"
    yield "list contested cases", lambda: use.read(command, "cases", "quiz", contested=True)

    Http(api).write("listeners", [{"source": f"ear{n}"} for n in range(1000 * scale)])
    last = max(f"ear{n}" for n in range(1000 * scale))

    def announce():
        use.write("announcements", [{"source": "crier", "fact": "news"}])
        use.read(f"knows {last} news --wait 60", "agents", last, "knows", "news", wait=60)

    yield "announce to 1,000 listeners", announce

    outcomes = a_year_of_outcomes(1000, 20_000 * scale)

    def rate(records):
        use.write("outcomes", records)
        use.read("trust player1", "trust", "player1")

    yield "rate 20,000 outcomes of 1,000 agents over a year", lambda: rate(outcomes)
    yield "replay them after a year-old outcome", lambda: rate([late_outcome()])


def timed(call):
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def main():
    times = {}
    for interface in (Http, Python, Terminal):
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder, Gerede(Path(folder), 1) as system:
                api = system.cluster.apis[0]
                for name, call in features(interface(api), api, scale):
                    times.setdefault(name, []).append(f"{timed(call):,.0f}")
    simulated = [timed(lambda n=n: gerede("simulate", "--seeds", str(n))) for n in (10, 100)]
    times["simulate 10 seeds"] = ["", "", "", "", *(f"{ms:,.0f}" for ms in simulated)]
    print("| Milliseconds to | HTTP | at 10x | Client | at 10x | Command | at 10x |")
    print("|---|" + "--:|" * 6)
    for name, cells in times.items():
        print("| " + " | ".join([name, *cells]) + " |")


if __name__ == "__main__":
    main()
