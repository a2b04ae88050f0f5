"""What idle spaces, an erasure and retention cost, on real nodes: python -m bench.spaces [PART]"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from gerede_node.local import until
from tests.support.loads import vote
from tests.support.machines import MIB, memory_mib, metric
from tests.support.nodes import Cluster

_QUIET_S = 15


def _idle_cost(cluster, state):
    def sent():
        return metric(cluster.apis[0], 'gossip_bytes_total{direction="sent"}')

    before = sent()
    time.sleep(_QUIET_S)
    rate = (sent() - before) / _QUIET_S
    memory = max(memory_mib(it, "VmRSS") for it in cluster.nodes)
    descriptors = max(len([*Path(f"/proc/{it.process.pid}/fd").iterdir()]) for it in cluster.nodes)
    print(f"{state}: {memory:.0f} MiB, {descriptors} descriptors, {rate:.0f} bytes a second")


def _size(node, pattern="*"):
    """Less what a purge is writing at this moment."""
    return sum(it.stat().st_size for it in node.data.glob(pattern) if it.is_file())


def idle(folder, count=1000):
    with Cluster(folder, 3) as cluster:
        cluster.mesh()
        api = cluster.apis[0]
        api.write("opinions", vote(), copies=3)
        _idle_cost(cluster, "no spaces")
        start = time.monotonic()
        for name in (f"s{n}" for n in range(count)):
            api.post("spaces", {"name": name})
            api.within(name).write("opinions", [vote(f"c{n}") for n in range(10)])
        print(f"made and written to in {time.monotonic() - start:.0f} s")
        for node in cluster.nodes:
            until(lambda: len([*node.data.glob("spaces/*/records.db")]) == count, "copies", 600)  # noqa: B023
        print(f"on every node after {time.monotonic() - start:.0f} s")
        time.sleep(70)
        _idle_cost(cluster, f"{count:,} idle spaces")
        cluster.nodes[0].stop()
        start = time.monotonic()
        cluster.nodes[0].start()
        print(f"a restart takes {time.monotonic() - start:.1f} s")
        start = time.monotonic()
        assert len(api.within("s7").items("records")) == 10
        print(f"a first read takes {1000 * (time.monotonic() - start):.0f} ms")


def erasure(folder, count=200_000):
    rng = Random(1)
    with Cluster(folder, 1) as cluster, ThreadPoolExecutor() as pool:
        [api], took = cluster.apis, []
        for _ in range(count // 10_000):
            claims = (f"c{rng.randrange(count // 10)}" for _ in range(10_000))
            api.write("opinions", [vote(it, source=f"a{rng.randrange(100)}") for it in claims])
        start = time.monotonic()
        erasing = pool.submit(api.write, "erasures", {"source": "a", "agent": "a1"}, timeout=300)
        while not erasing.done():
            began = time.monotonic()
            api.write("opinions", vote())
            took.append(1000 * (time.monotonic() - began))
            time.sleep(0.02)
        erasing.result()
        print(f"an erasure among {count:,} opinions takes {time.monotonic() - start:.1f} s")
        print(
            f"writes meanwhile: median {sorted(took)[len(took) // 2]:.0f}, most {max(took):.0f} ms"
        )
        api.node.stop()
        for name in ("records.db", "views.db"):
            print(f"{name}: {_size(api.node, name) / count:.0f} bytes an opinion")


def retention(folder, kept_s=10, rate=500):
    rng = Random(1)
    with Cluster(folder, 1) as cluster:
        [api], start = cluster.apis, time.monotonic()
        api.write("policies", {"source": "a", "journal_days": kept_s / 86_400})
        for second in range(1, 10 * kept_s + 1):
            for step in range(rate // 10):
                call = {"source": "a", "run": f"{second}.{step}", "tool": "read"}
                api.write("entries", [call | {"result": rng.randbytes(200).hex()}] * 10)
            time.sleep(max(0, start + second - time.monotonic()))
            if second % kept_s == 0:
                held, size = api.get("status")["records"], _size(api.node) / MIB
                log = len(api.bytes("backup"))
                print(
                    f"{second * rate:,} written, {held:,} held: {size:.1f} MiB, log {log:,} bytes"
                )


def main():
    parts = {it.__name__: it for it in (idle, erasure, retention)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        with TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
