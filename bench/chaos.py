"""Three real nodes under load and faults, and a check of what their clients saw.

    sudo python -m bench.chaos --kills 200

Each node has its own network namespace and its own small disk. Between kills, nodes are frozen,
cut off by a packet filter and starved of space. At the end all is healed, and the history of
requests is compared with what the nodes hold.
"""

import argparse
import json
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from itertools import count
from pathlib import Path
from random import Random

from tests.support.loads import CASE_TYPE, assert_whole, row, vote
from tests.support.machines import Disk, HostedCluster
from tests.support.namespaces import Network
from tests.support.nodes import Api

CLIENTS_PER_NODE = 2
CASES = 5


@dataclass
class Write:
    """One array of records. All carry `tag` as their note."""

    tag: str
    size: int
    # None if no reply came, so that it may or may not have been stored.
    status: int | None = None
    ids: list[str] = field(default_factory=list)
    # For an overwrite, the id of the row that its client had just read.
    read: str | None = None


def check(history: list[Write], records: list[dict]) -> list[str]:
    """All the ways in which the records contradict the history."""
    stored = defaultdict(list)
    for record in records:
        stored[record["note"]].append(record["id"])
    held = {record["id"] for record in records}
    faults = []
    for write in history:
        ids = stored.pop(write.tag, [])
        if write.status == 201 and sorted(ids) != write.ids:
            faults.append(f"lost: {write.tag} was acknowledged as {write.ids}, and is {ids}")
        elif len(ids) not in (0, write.size):
            faults.append(f"torn: {write.tag} has {len(ids)} records of {write.size}")
        elif ids and write.status not in (201, None):
            faults.append(f"stored: {write.tag} was refused with {write.status}")
        if write.status not in (201, 503, 507, None):
            faults.append(f"failed: {write.tag} got {write.status}")
        if write.read and write.read not in held:
            faults.append(f"vanished: {write.read} was read before {write.tag}")
        if write.read and ids and ids[0] <= write.read:
            faults.append(f"outranked: {write.tag} does not win over {write.read}")
    return faults + [f"invented: nobody wrote {tag}" for tag in stored]


def client(api: Api, name: str, rng: Random, history: list[Write], stop: threading.Event) -> None:
    for number in count():
        if stop.wait(0.01):
            return
        tag = f"{name}-{number}"
        with suppress(OSError, HTTPException):
            if rng.random() < 0.3:
                case = f"c{rng.randrange(CASES)}"
                seen = api.request("GET", f"/v1/cases/t/{case}").json().get("slots", {}).get("s")
                records = [row(tag, case=case, kind="row", note=tag)]
            else:
                seen, records = None, [evidence(rng, tag) for _ in range(rng.randint(1, 20))]
            history.append(write := Write(tag, len(records), read=seen and seen["id"]))
            response = api.post("records", records)
            write.status, write.ids = response.status, response.json().get("ids", [])


def evidence(rng: Random, tag: str) -> dict:
    one, other = (f"a{n}" for n in rng.sample(range(10), 2))
    if rng.random() < 0.2:
        outcome = {"agent": one, "opponent": other, "score": rng.randint(0, 1)}
        return {"kind": "outcome", "source": "judge", "note": tag, **outcome}
    claim, side = f"c{rng.randrange(200)}", rng.random() < 0.6
    return vote(claim, kind="opinion", source=one, vote=side, note=tag)


class Nemesis:
    """In each round, one lasting fault and one kill."""

    def __init__(self, cluster: HostedCluster, network: Network, disks: list[Disk], rng: Random):
        self.done = Counter[str]()
        self._cluster = cluster
        self._network = network
        self._disks = disks
        self._rng = rng

    def strike(self) -> None:
        faults = (self._partition, self._freeze, self._fill)
        victim, bystander = self._rng.sample(range(3), 2)
        with ExitStack() as repairs:
            faults[self.done["kills"] % len(faults)](bystander, repairs)
            # A link times out after 4 s, so now and then a fault outlasts that.
            time.sleep(5.0 if self.done["kills"] % 10 == 9 else self._rng.uniform(0.2, 0.8))
            node = self._cluster.nodes[victim]
            assert node.stop(signal.SIGKILL) == -signal.SIGKILL, node.log.read_text()
            self.done["kills"] += 1
            node.start()
        for node in self._cluster.nodes:
            assert node.is_running, (node.process and node.process.returncode, node.log.read_text())

    def _partition(self, number: int, repairs: ExitStack) -> None:
        names = [node.name for node in self._cluster.nodes]
        alone = names.pop(number)
        # From both of the others, or from one, which leaves the third as a bridge.
        self._network.partition([alone], self._rng.sample(names, self._rng.randint(1, 2)))
        repairs.callback(self._network.heal)
        self.done["partitions"] += 1

    def _freeze(self, number: int, repairs: ExitStack) -> None:
        process = self._cluster.nodes[number].process
        process.send_signal(signal.SIGSTOP)
        repairs.callback(process.send_signal, signal.SIGCONT)
        self.done["freezes"] += 1

    def _fill(self, number: int, repairs: ExitStack) -> None:
        self._disks[number].fill()
        repairs.callback(self._disks[number].free)
        self.done["full disks"] += 1


def run(directory: Path, kills: int, seed: int) -> tuple[dict, list[str]]:
    """Returns a summary of what happened, and what went wrong."""
    rng, history, stop = Random(seed), list[Write](), threading.Event()
    with ExitStack() as stack:
        names = ["n1", "n2", "n3"]
        disks = [stack.enter_context(Disk(directory / it, 48 + 2 * kills)) for it in names]
        network = stack.enter_context(Network(*names))
        cluster = stack.enter_context(HostedCluster(directory, [network[it] for it in names]))
        cluster.apis[0].write("case-types", CASE_TYPE)
        cluster.converge()
        nemesis = Nemesis(cluster, network, disks, rng)
        with ThreadPoolExecutor(3 * CLIENTS_PER_NODE) as pool:
            clients = [
                pool.submit(client, api, f"w{number}", Random(rng.random()), history, stop)
                for number, api in enumerate(cluster.apis * CLIENTS_PER_NODE)
            ]
            try:
                for _ in range(kills):
                    nemesis.strike()
            finally:
                stop.set()
        for finished in clients:
            finished.result()
        assert_whole(cluster)
        exported = map(json.loads, cluster.apis[0].bytes("export").splitlines())
        records = [record for record in exported if record["kind"] not in ("case_type", "fit")]
    replies = Counter(str(write.status or "no reply") for write in history)
    return {**nemesis.done, "writes": replies, "records": len(records)}, check(history, records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        summary, faults = run(Path(directory), options.kills, options.seed)
    print(json.dumps(summary), *faults, f"{len(faults)} violations", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
