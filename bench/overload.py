"""What a node does with ten times the load that it can take.

    python -m bench.overload

For each kind of request, a few connections first find the node's capacity. Then requests are sent
at ten times that rate whether or not replies come, and a latency counts from when its request was
due. Then the capacity is measured again.
"""

import argparse
import asyncio
import json
import resource
import tempfile
from collections import defaultdict
from pathlib import Path
from time import monotonic

import uvloop

from gerede_node.local import LocalNode
from tests.support.loads import vote
from tests.support.machines import memory_mib
from tests.support.nodes import Cluster

FACTOR = 10
MAX_CONNECTIONS = 8000
PATIENCE_S = 30
SENTENCE = "The probe saw error {} on the replica, so I will look at the disk next."
# Each costs the node far more than it costs to send, or one core could not offer tenfold.
LOADS = {
    "arrays": ("POST /v1/opinions", [vote(f"c{n}") for n in range(500)]),
    "entries": (
        "POST /v1/entries",
        [{"source": f"a{n % 5}", "text": SENTENCE.format(n) * 4} for n in range(200)],
    ),
    "reads": ("GET /v1/claims?limit=200", None),
}


class Sender:
    """Sends one request again and again, on as many connections as that takes."""

    def __init__(self, node: LocalNode, line: str, records: object) -> None:
        body = json.dumps(records).encode() if records else b""
        head = f"{line} HTTP/1.1\r\nHost: {node.api}\r\nContent-Type: application/json\r\n"
        self._request = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body
        self._address = node.api
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._slots = asyncio.Semaphore(MAX_CONNECTIONS)
        self.accepted = 0

    async def send(self) -> str:
        """Returns the status."""
        try:
            async with asyncio.timeout(PATIENCE_S), self._slots:
                pair = self._idle.pop() if self._idle else await self._connect()
                pair[1].write(self._request)
                head = await pair[0].readuntil(b"\r\n\r\n")
                await pair[0].readexactly(int(head.partition(b"Content-Length:")[2].split()[0]))
        except (OSError, EOFError):
            return "no reply"
        self._idle.append(pair)
        status = head.split()[1].decode()
        assert status != "503" or b"Retry-After" in head
        self.accepted += status == "201"
        return status

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return await asyncio.open_connection(*self._address)

    async def capacity(self, seconds: float) -> float:
        start, served = monotonic(), 0

        async def repeat() -> None:
            nonlocal served
            while monotonic() - start < seconds:
                status = await self.send()
                served += status.startswith("2")

        await asyncio.gather(*(repeat() for _ in range(8)))
        return served / (monotonic() - start)

    async def flood(self, rate: float, seconds: float) -> dict[str, list[float]]:
        """The latencies, by status."""
        start, latencies = monotonic(), defaultdict(list)

        async def timed(due: float) -> None:
            status = await self.send()
            latencies[status].append(monotonic() - due)

        async with asyncio.TaskGroup() as tasks:
            for number in range(int(rate * seconds)):
                if (due := start + number / rate) > monotonic() + 0.001:
                    await asyncio.sleep(due - monotonic())
                tasks.create_task(timed(due))
        return latencies


async def measure(cluster: Cluster, name: str, seconds: float) -> None:
    [api], (line, records) = cluster.apis, LOADS[name]
    held = len(api.write("opinions", [vote(f"c{n % 200}", source=f"a{n}") for n in range(2000)]))
    sender = Sender(api.node, line, records)
    before = await sender.capacity(3)
    print(f"{name}: takes {before:,.0f}/s in {memory_mib(api.node):.0f} MiB")
    for status, times in sorted((await sender.flood(FACTOR * before, seconds)).items()):
        median, tail = (sorted(times)[int(len(times) * it)] * 1000 for it in (0.5, 0.99))
        print(
            f"  {status}: {len(times) / seconds:,.0f}/s, p50 {median:,.0f} ms, p99 {tail:,.0f} ms"
        )
    print(f"  peak {memory_mib(api.node):.0f} MiB, then takes {await sender.capacity(3):,.0f}/s")
    stored, promised = api.get("status")["records"] - held, sender.accepted * len(records or ())
    assert stored == promised, f"{stored:,} records are stored, and {promised:,} were acknowledged"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--load", choices=LOADS, action="append")
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for name in options.load or LOADS:
        with tempfile.TemporaryDirectory() as directory, Cluster(Path(directory), 1) as cluster:
            uvloop.run(measure(cluster, name, options.seconds))


if __name__ == "__main__":
    main()
