"""Small reads beside one heavy caller, until all that it has set off has ended.

Each caller is a generator: it prepares a new node up to its `yield`, and is timed from there.
"""

import argparse
import json
import resource
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from bench.speed.latency import p99_ms, probing
from bench.speed.load import wrk
from bench.speed.systems import Gerede, fill, memory_mb
from tests.security.callers import token
from tests.support.nodes import Api, path

PATIENT = {"timeout": 100}


def listen(api, count):
    fill(api, "listeners", [{"source": f"ear{n}"} for n in range(count)])


def resolve(api, count):
    said = [
        {"source": f"s{n % 5}", "claim": f"c{n // 5}", "vote": n % 3 > 0} for n in range(5 * count)
    ]
    fill(api, "opinions", said)
    return [{"source": "judge", "claim": f"c{n}", "truth": True} for n in range(count)]


def hot_fact(api):
    """one fact, announced 3,000 times to 50 listeners"""
    listen(api, 50)
    yield
    fill(api, "announcements", [{"source": "ci", "fact": "f", "body": n} for n in range(3000)], 500)
    api.get("facts", "f", **PATIENT)


def late_listener(api):
    """a listener that catches up with 2,000 announcements to 50 others"""
    listen(api, 50)
    fill(api, "announcements", [{"source": "ci", "fact": f"f{n}"} for n in range(2000)])
    yield
    api.write("listeners", {"source": "late", "catch_up": True})


def many_listeners(api):
    """an announcement to 10,000 listeners, and who knows it"""
    listen(api, 10_000)
    yield
    api.write("announcements", {"source": "ci", "fact": "f"})
    assert api.get("agents", "ear9999", "knows", "f", wait=60)["knows"]
    api.get("facts", "f", **PATIENT)


def polls(api):
    """announcements beside 5,000 open polls"""
    with ExitStack() as stack:
        for n in range(5000):
            poll = stack.enter_context(socket.create_connection(api.node.api))
            poll.send(b"GET /v1/agents/a%d/inbox?wait=99 HTTP/1.1\r\nHost: localhost\r\n\r\n" % n)
            if n % 100 == 0:
                api.get("policy")
        yield
        for n in range(100):
            api.write("announcements", {"source": "ci", "fact": f"f{n}"})
            time.sleep(0.02)


def retractions(api):
    """four retractions a second on a claim of 100,000 opinions"""
    ids = fill(api, "opinions", [{"source": "s", "claim": "big", "evidence_for": 1}] * 100_000)
    yield
    for id in ids[:12]:
        api.write("retractions", {"source": "s", "target": id})
        time.sleep(0.25)


def pile(api):
    """100,000 retractions of one record"""
    [id] = api.write("opinions", {"source": "s", "claim": "c", "vote": True})
    yield
    fill(api, "retractions", [{"source": "s", "target": id}] * 100_000, 10_000)


def big_case(api):
    """writing 1,200 rows of 250 KB to one slot, and four reads of it at once"""
    api.write("case-types", {"source": "s", "name": "t", "slots": {"log": {"mode": "many"}}})
    row = {"source": "s", "type": "t", "case": "c", "slot": "log"}
    yield
    fill(api, "rows", [row | {"value": f"{n} " + "." * 250_000} for n in range(1200)], 30)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: api.bytes("cases", "t", "c", **PATIENT), range(4)))


def resolutions(api):
    """resolving 10,000 claims, and then changing `tau`"""
    truths = resolve(api, 10_000)
    yield
    for kind, records in (("resolutions", truths), ("policies", [{"source": "s", "tau": 0.3}])):
        fill(api, kind, records)
        api.get("trust", "s0", **PATIENT)


def past(api):
    """400 reads at once, each `as_of` another time, after 10,000 resolutions"""
    fill(api, "resolutions", resolve(api, 10_000))
    times = [datetime.now(UTC) + timedelta(milliseconds=n) for n in range(1, 401)]
    time.sleep(0.5)
    api.write("opinions", {"source": "s0", "claim": "newer", "vote": True})
    yield

    def read(at):
        return api.request("GET", path("claims", "c1"), as_of=at.isoformat(), **PATIENT).status

    with ThreadPoolExecutor(400) as pool:
        assert {200} <= set(pool.map(read, times)) <= {200, 503}


def many_agents(api):
    """ranking 55,000 agents, three times"""
    said = [{"source": f"s{n}", "claim": f"c{n}", "vote": True} for n in range(55_000)]
    fill(api, "opinions", said)
    yield
    for _ in range(3):
        api.get("trust", limit=1, **PATIENT)


def nested(api):
    """14 MiB of values nested 25 deep"""
    api.write("case-types", {"source": "s", "name": "t", "slots": {"s": {}}})
    row, deep = {"source": "s", "type": "t", "slot": "s"}, json.loads("[" * 25 + "]" * 25)
    rows = [row | {"case": f"c{n}", "value": [n, *[deep] * 4600]} for n in range(62)]
    body = json.dumps(rows).encode()
    yield
    api.write("rows", body)


def long_entries(api):
    """60 journal entries of 250 KB"""
    rng = Random(1)
    words = [rng.randbytes(3).hex() for _ in range(3000)]
    entries = [{"source": "s", "text": " ".join(rng.choices(words, k=35_000))} for _ in range(60)]
    yield
    api.write("entries", entries)


def flood(api):
    """writing without pause on 64 connections"""
    yield
    wrk("gerede_write", [api.node.api.port], 3, api.token)


CALLERS = [hot_fact, late_listener, many_listeners, polls, retractions, pile, big_case]
CALLERS += [resolutions, past, many_agents, nested, long_entries, flood]


def measure(caller):
    with tempfile.TemporaryDirectory() as folder, Gerede(Path(folder), 1) as system:
        [node] = system.cluster.nodes
        steps = caller(Api(node, token(system.cluster, "heavy", "admin")))
        next(steps)
        system.rest()
        with probing(node) as latencies:
            next(steps, None)
            system.rest()
        return p99_ms(latencies), 1000 * max(latencies), memory_mb(node.process.pid, "VmHWM")


def main():
    callers = {it.__name__: it for it in CALLERS}
    parser = argparse.ArgumentParser("python -m bench.neighbours", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=callers, default=callers)
    names = parser.parse_args().only
    resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    print("| Beside | p99, ms | Worst, ms | The node's peak, MiB |\n|---|--:|--:|--:|")
    for name in names:
        cells = [callers[name].__doc__, *(f"{it:.0f}" for it in measure(callers[name]))]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
