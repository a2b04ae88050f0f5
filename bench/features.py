"""Times each feature through HTTP, the client, `gerede.open` and commands, at two sizes.

Every interface gets a new store, so each read is timed on its first, uncached call.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random

import gerede
from bench.speed.scale import a_year_of_outcomes, late_outcome
from bench.speed.systems import Gerede, fill
from tests.runs.test_traces import attributes, span
from tests.support.nodes import path

PATIENT = {"timeout": 110}
PAGE = "--limit 100"


class Http(ExitStack):
    """Each method takes the command that does the same, if there is one."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.api = self.enter_context(Gerede(folder, 1)).cluster.apis[0]

    def fill(self, path, records):
        fill(self.api, path, records, 2000)

    def write(self, path, records):
        self.fill(path, records)

    def read(self, command, *names, **query):
        self.api.bytes(*names, **query, **PATIENT)

    def post(self, command, name, body, **query):
        assert self.api.request("POST", path(name), body, **query).status in (200, 201)

    def download(self, command, name):
        self.api.bytes(name)


class Client(Http):
    def __init__(self, folder):
        super().__init__(folder)
        self.client = self.enter_context(gerede.Client(self.api.node.url, patience=110))

    def write(self, path, records):
        self.client.write_many(path, records)

    def read(self, command, *names, **query):
        self.client.get(*names, **query, **PATIENT)

    def post(self, command, name, body, **query):
        self.client.request("POST", name, body=body, **query)

    def download(self, command, name):
        deque(self.client.download(name), 0)


class Embedded(Client):
    def __init__(self, folder):
        ExitStack.__init__(self)
        self.client = self.enter_context(gerede.open(folder))

    fill = Client.write


class Command(Http):
    def write(self, path, records):
        file = self.folder / f"{time.time_ns()}.jsonl"
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
        self.read(f"import {path} {file}")

    def read(self, command, *_, **__):
        words = [sys.executable, "-m", "gerede_node", *command.split(), "--url", self.api.node.url]
        subprocess.run(words, cwd=self.folder, check=True, capture_output=True)

    def post(self, command, *arguments, **query):
        return self.read(command) if command else super().post(command, *arguments, **query)

    download = read


def claims(use, n, rng):
    """Yields each feature's name, and a call that does it once."""
    opinions = [
        {"source": f"a{i % 100}", "claim": f"c{i // 10}", "vote": rng.random() < 0.7}
        | {"note": f"word{rng.randrange(2000)}"}
        for i in range(10 * n)
    ]
    yield "write 10n opinions", partial(use.write, "opinions", opinions)
    yield "search them", partial(use.read, "search word7", "search", q="word7")
    command = f"claims --source a3 {PAGE}"
    yield "list a source's claims", partial(use.read, command, "claims", source="a3")
    command = "claims --order conflict"
    yield "rank claims by conflict", partial(use.read, command, "claims", order="conflict")
    truths = [{"source": "judge", "claim": f"c{i}", "truth": True} for i in range(n // 2)]
    yield "resolve n/2, and read a weight", partial(_rate, use, "resolutions", truths, "a1")
    then = datetime.now(UTC).isoformat()
    time.sleep(0.01)
    use.fill("opinions", [{"source": "flood", "claim": "big", "evidence_for": 1}] * 10 * n)
    command = f"claim c1 --as-of {then}"
    yield "a claim as of then", partial(use.read, command, "claims", "c1", as_of=then)
    command = "claim big --explain"
    yield "explain one of 10n opinions", partial(use.read, command, "claims", "big", explain=True)


def ratings(use, n, rng):
    outcomes = a_year_of_outcomes(100, 2 * n)
    yield "rate a year of 2n outcomes", partial(_rate, use, "outcomes", outcomes, "player1")
    late = [late_outcome()]
    yield "replay it after a late one", partial(_rate, use, "outcomes", late, "player1")


def _rate(use, path, records, agent):
    use.write(path, records)
    use.read(f"trust {agent}", "trust", agent)


def cases(use, n, rng):
    slots = {"a": {"mode": "fused"}, "size": {"mode": "estimate"}}
    use.fill("case-types", [{"source": "judge", "name": "quiz", "slots": slots}])
    places = [{"type": "quiz", "case": f"q{i}", "slot": "a"} for i in range(n)]
    answers = ["disk full", "Disk full.", "disk full", "no space left", "dns"]
    rows = [
        it | {"source": f"a{by}", "value": rng.choice(answers)}
        for it in places
        for by in rng.sample(range(30), 5)
    ]
    rows += [it | {"slot": "size", "value": rng.gauss(100, 9)} for it in rows[: 2 * n]]
    yield "write 7n rows", partial(use.write, "rows", rows)
    command = f"cases quiz --contested {PAGE}"
    yield "list contested cases", partial(use.read, command, "cases", "quiz", contested=True)
    truths = [it | {"source": "judge", "truth": "disk full"} for it in places[::4]]
    yield "settle n/4, and read a weight", partial(_rate, use, "resolutions", truths, "a1")
    alias = {"source": "judge", "type": "quiz", "slot": "a"}
    aliases = [alias | {"value": "no space left", "same_as": "disk full"}]
    yield "add an alias, and read a weight", partial(_rate, use, "aliases", aliases, "a1")
    yield "learn", partial(use.post, "learn", "learn", {}, **PATIENT)
    yield "review", partial(use.read, f"review quiz {PAGE}", "review", type="quiz")
    yield "evaluate", partial(use.read, "evaluate quiz", "case-types", "quiz", "evaluation")


def facts(use, n, rng):
    listeners = [f"ear{i}" for i in range(n)]
    use.fill("listeners", [{"source": it} for it in listeners])

    def announce():
        use.write("announcements", [{"source": "crier", "fact": "news"}])
        last = max(listeners)
        use.read(f"knows {last} news --wait 60", "agents", last, "knows", "news", wait=60)

    yield "announce to n listeners", announce
    yield "who knows it", partial(use.read, "fact news", "facts", "news")


def memories(use, n, rng):
    texts = [{"source": f"a{i % 100}", "text": _text(rng, 15)} for i in range(3 * n)]
    yield "remember 3n texts", partial(use.write, "memories", texts)
    for name in ("recall, and build the index", "recall again"):
        question = _text(rng, 4)
        yield name, partial(use.read, f"recall {question.replace(' ', ',')}", "recall", q=question)


def runs(use, n, rng):
    entries = [{"source": f"a{i % 10}", "text": _text(rng, 40)} for i in range(n)]
    yield "journal n texts", partial(use.write, "entries", entries)
    yield "rank their 10 agents", partial(use.read, "trust", "trust")
    steps = [
        {"source": f"b{i % 10}", "run": f"r{i % 100}", "tool": "read", "args": {"path": f"{i}.py"}}
        | {"result": _text(rng, 20)}
        for i in range(3 * n)
    ]
    yield "journal 3n tool calls", partial(use.write, "entries", steps)
    yield "list their 100 runs", partial(use.read, f"runs {PAGE}", "runs")
    names = "agents", "b1", "runs", "r1", "steps"
    yield "a page of one's steps", partial(use.read, f"runs b1 r1 {PAGE}", *names)
    spans = [span(f"trace{i % 100}", i + 1) for i in range(n // 2)]
    resource = {"attributes": attributes({"service.name": "traced"})}
    traces = {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}
    yield "take n/2 spans (no command)", partial(use.post, None, "traces", traces)


def upkeep(use, n, rng):
    said = [{"source": f"a{i % 100}", "claim": f"c{i // 10}", "vote": True} for i in range(10 * n)]
    use.fill("opinions", said)
    yield "export 10n records", partial(use.download, "export", "export")
    yield "back them up", partial(use.download, "backup copy.db", "backup")
    yield "verify them", partial(use.read, "verify", "answers", "digest")
    erasure, command = {"source": "admin", "agent": "a1"}, "erase --agent a1 --yes"
    yield "erase one agent", partial(use.post, command, "erasures", erasure, **PATIENT)
    yield "make a space", partial(use.post, "spaces create red", "spaces", {"name": "red"})


def _text(rng, words):
    return " ".join(f"word{int(5000 ** rng.random())}" for _ in range(words))


def timed(call):
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def main():
    groups = {it.__name__: it for it in (claims, ratings, cases, facts, memories, runs, upkeep)}
    interfaces = {it.__name__: it for it in (Http, Client, Embedded, Command)}
    parser = argparse.ArgumentParser("python -m bench.features", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--through", nargs="+", choices=interfaces, default=interfaces)
    parser.add_argument("-n", type=int, default=1000, help="the smaller size")
    options = parser.parse_args()
    print(f"| Milliseconds to | {' | '.join(f'{it} | 10x' for it in options.through)} |")
    print("|---|" + "--:|--:|" * len(options.through))
    for group in options.only:
        times = {}
        for interface in options.through:
            for n in (options.n, 10 * options.n):
                with tempfile.TemporaryDirectory() as it, interfaces[interface](Path(it)) as use:
                    for name, call in groups[group](use, n, Random(n)):
                        times.setdefault(name, []).append(f"{timed(call):,.0f}")
        for name, cells in times.items():
            print("| " + " | ".join([name, *cells]) + " |", flush=True)


if __name__ == "__main__":
    main()
