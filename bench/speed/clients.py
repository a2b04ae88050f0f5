"""Writes a second from one Python program with many concurrent callers."""

import asyncio
import os
import time

from bench.speed.load import CONNECTIONS
from gerede import AsyncClient


async def _rate(system, write, seconds):
    before, start = system.records(), time.monotonic()

    async def call():
        written = 0
        while time.monotonic() < start + seconds:
            await write(os.urandom(8).hex())
            written += 1
        return written

    written = sum(await asyncio.gather(*(call() for _ in range(CONNECTIONS))))
    system.converge()
    elapsed_s = time.monotonic() - start
    assert system.records() - before >= written
    return written / elapsed_s


async def gerede(system, seconds):
    async with AsyncClient(system.cluster.nodes[0].url, source="agent") as client:
        return await _rate(system, lambda name: client.say(name, True), seconds)


async def etcd(system, seconds):
    async with system.client(system.leader) as client:
        return await _rate(system, lambda name: client.put(name.encode(), os.urandom(24)), seconds)
