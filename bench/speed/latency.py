"""Latencies: from an announcement to its waiter, and of small reads beside long work."""

import asyncio
import http.client
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from statistics import quantiles

import aiohttp

_SAMPLES = 1000
# Four connections to each node, which together read every 5 ms.
_PROBES = 4
_PROBE_INTERVAL_S = 0.02


def p99_ms(seconds):
    return 1000 * quantiles(seconds, n=100)[-1]


async def _until_heard(send, hear):
    """The times from sending a message to its being heard by a waiter that is already there."""
    times = []
    for _ in range(_SAMPLES):
        name = f"{time.time_ns():020}"
        waiter = asyncio.create_task(hear(name))
        await asyncio.sleep(0.003)
        start = time.perf_counter()
        sender = asyncio.create_task(send(name))
        await waiter
        times.append(time.perf_counter() - start)
        await sender
    return p99_ms(times)


async def announcement(gerede):
    here, there = (api.node.url for api in gerede.cluster.apis[:2])
    async with aiohttp.ClientSession(raise_for_status=True) as http:

        async def post(url, body):
            async with http.post(url, json=body) as response:
                await response.read()

        async def hear(fact):
            async with http.get(f"{there}/v1/agents/timer/knows/{fact}?wait=30") as response:
                assert (await response.json())["knows"]

        record = {"source": "crier", "group": "timed"}
        await post(f"{there}/v1/listeners?copies=3", record | {"source": "timer"})
        return await _until_heard(
            lambda fact: post(f"{here}/v1/announcements", record | {"fact": fact}), hear
        )


async def watch(etcd):
    """etcd at its best: the write goes to the leader, and one watch serves all the samples."""
    leader = etcd.leader
    here, there = (etcd.client(n % 3) for n in (leader, leader + 1))
    async with here, there:
        events = aiter(await there.watch(b"news"))

        async def hear(value):
            assert (await anext(events)).kv.value == value.encode()

        return await _until_heard(lambda value: here.put(b"news", value.encode()), hear)


@contextmanager
def probing(*nodes):
    """Reads small claims at a steady pace. The list that it yields has the latencies at the end.

    Each is counted from when the read was due, so one stall delays all the reads behind it. The
    readers have a process to themselves, or they would wait for whatever makes the load.
    """
    context, latencies = multiprocessing.get_context("fork"), []
    done, results = context.Event(), context.SimpleQueue()
    process = context.Process(target=_probe_all, args=(nodes, done, results))
    process.start()
    try:
        yield latencies
    finally:
        done.set()
        latencies += results.get()
        process.join()


def _probe_all(nodes, done, results):
    latencies = []

    def probe(node, turn):
        connection = http.client.HTTPConnection(*node.api)
        due = time.perf_counter() + _PROBE_INTERVAL_S * turn / _PROBES
        while not done.is_set():
            time.sleep(max(0, due - time.perf_counter()))
            try:
                connection.request("GET", f"/v1/claims/probe{len(latencies)}")
                response = connection.getresponse()
                ok = response.read() and response.status == 200
            except (OSError, http.client.HTTPException):
                ok = False
            latencies.append(time.perf_counter() - due if ok else float("inf"))
            due += _PROBE_INTERVAL_S

    with ThreadPoolExecutor(len(nodes) * _PROBES) as pool:
        for node, turn in product(nodes, range(_PROBES)):
            pool.submit(probe, node, turn)
    results.put(latencies)
