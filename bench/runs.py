"""Times runs: a node's steps a second, what the middleware adds to a step, and large inputs.

python -m bench.runs [rate] [middleware] [large]
"""

import json
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.features import gerede
from bench.speed.load import wrk
from bench.speed.systems import cpu_seconds
from gerede import Client
from tests.support.nodes import Cluster

TURNS = 30
LARGE = 100_000


@contextmanager
def node():
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder), 1) as cluster:
        yield cluster.apis[0]


def rate():
    """100 connections. Each request has steps of one run, and its reply has that run's alarms."""
    for workload, size in (("step", 1), ("steps", 10)):
        rates, costs = [], []
        for _ in range(3):
            with node() as api:
                before_s = cpu_seconds(api.node.process.pid)
                result = wrk(f"gerede_{workload}", [api.node.api.port], 5, connections=100)
                steps = result["requests"] * size
                assert api.get("status")["records"] >= steps
                rates.append(steps / result["seconds"])
                costs.append((cpu_seconds(api.node.process.pid) - before_s) / steps * 1e6)
        print(
            f"{size:2} a request: {median(rates):,.0f} steps/s, {median(costs):.0f} µs of CPU each"
        )


def middleware():
    from gerede.langchain import GeredeMiddleware
    from tests.support.agents import langgraph_agent

    script = [("read_file", {"path": f"{n}.py"}) for n in range(TURNS)]
    with node() as api, Client(api.node.url) as client:
        watcher = GeredeMiddleware("coder", client=client)
        agents = langgraph_agent(script)[0], langgraph_agent(script, watcher)[0]
        times = [], []
        for _ in range(40):
            for agent, taken in zip(agents, times, strict=True):
                start = time.perf_counter()
                agent.invoke({"messages": "Go on."})
                taken.append((time.perf_counter() - start) / TURNS * 1e3)
        assert sum(run.steps for run in client.runs("coder")) == 40 * TURNS
    bare, watched = map(median, times)
    print(
        f"a step takes {bare:.2f} ms, and {watched:.2f} with the middleware: {watched - bare:+.2f}"
    )


def timed(title, work):
    start = time.perf_counter()
    work()
    print(f"  {title:44} {(time.perf_counter() - start) * 1e3:8.0f} ms")


def large():
    for size in (LARGE // 10, LARGE):
        print(f"{size:,}")
        with node() as api, Client(api.node.url, source="a", patience=60) as client:
            time_sizes(api, client, size)


def time_sizes(api, client, size):
    def call(number, run):
        return {"run": run, "tool": "read", "args": {"path": number}, "result": "text"}

    def span(number):
        tool = {"gen_ai.tool.name": "read", "gen_ai.tool.call.arguments": f'{{"path": {number}}}'}
        return {
            "traceId": "1" * 32,
            "spanId": f"{number + 1:016x}",
            "startTimeUnixNano": str(10**18 + 1000 * number),
            "attributes": [{"key": key, "value": {"stringValue": it}} for key, it in tool.items()],
        }

    def send_spans():
        for body in bodies:
            assert api.post("traces", body).json() == {}

    url = "--url", api.node.url
    steps = (call(n, "long") for n in range(size))
    timed("write a run of that many steps", lambda: client.write_many("entries", steps))
    timed("journal one more", lambda: client.journal(**call(-1, "long")))
    timed("read the run, first", lambda: api.get("agents", "a", "runs", "long", timeout=60))
    client.journal(**call(-2, "long"))
    timed("read it after one more step", lambda: client.run("a", "long"))
    timed("read its last 100 steps", lambda: list(client.steps("a", "long", first=size - 97)))
    timed("gerede runs AGENT RUN", lambda: gerede("runs", "a", "long", *url))
    runs = (call(n, f"r{n}") | {"source": "b"} for n in range(size))
    timed("write that many runs", lambda: client.write_many("entries", runs))
    timed("list the latest 100", lambda: api.get("agents", "b", "runs", timeout=60))
    timed("the agent's trust", lambda: client.trust("b"))
    timed("a page of its coherence", lambda: list(client.coherence("b", limit=100)))
    timed("gerede runs", lambda: gerede("runs", *url))
    timed("list them all", lambda: list(client.runs("b")))
    batches = (list(map(span, range(n, n + 500))) for n in reversed(range(0, size, 500)))
    bodies = [
        json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": it}]}]}).encode() for it in batches
    ]
    timed("send that many spans, last first", send_spans)
    timed("read their run", lambda: client.run("unknown_service", "1" * 32))


if __name__ == "__main__":
    print("load average {:.1f}".format(*os.getloadavg()))
    for part in (rate, middleware, large):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
