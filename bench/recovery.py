"""What a catch-up, a backup and a restore of many records cost in memory and time.

python -m bench.recovery --records 1000000
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path
from time import monotonic

from gerede_node.local import until
from tests.support.loads import vote
from tests.support.machines import memory_mib
from tests.support.nodes import Api, Cluster

BATCH = 10_000


def catch_up(cluster: Cluster) -> None:
    start, slowest = monotonic(), 0.0
    cluster.add().start()

    def digest(api: Api) -> str:
        nonlocal slowest
        asked = monotonic()
        status = api.get("status")
        slowest = max(slowest, monotonic() - asked)
        return status["digest"]

    until(lambda: len(set(map(digest, cluster.apis))) == 1, "the catch-up", 3600)
    donor, joiner = map(memory_mib, cluster.nodes)
    print(f"catch-up: {monotonic() - start:.1f} s; slowest status reply {slowest * 1000:.0f} ms")
    print(f"  peak of the donor {donor:.0f} MiB, of the new node {joiner:.0f} MiB")
    cluster.nodes[1].stop()


def back_up_and_restore(api: Api, file: Path) -> None:
    node, digest, start = api.node, api.get("status")["digest"], monotonic()
    subprocess.run([*node.command, "backup", file, "--url", node.url], check=True)
    print(f"backup: {monotonic() - start:.1f} s")
    node.stop()
    shutil.rmtree(node.data)
    node.data.mkdir()
    file.rename(node.data / "records.db")
    start = monotonic()
    node.launch()
    until(lambda: "node_started" in node.log.read_text(), "the restore", 3600)
    print(f"restore: {monotonic() - start:.1f} s, peak {memory_mib(node):.0f} MiB")
    assert api.get("status")["digest"] == digest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--records", type=int, default=1_000_000)
    records = parser.parse_args().records
    with tempfile.TemporaryDirectory() as directory, Cluster(Path(directory), 1) as cluster:
        [api] = cluster.apis
        for first in range(0, records, BATCH):
            numbers = range(first, min(first + BATCH, records))
            api.write("opinions", [vote(f"c{n // 10}", source=f"a{n % 100}") for n in numbers])
        # So that its peak is that of serving the catch-up.
        api.node.stop()
        api.node.start()
        catch_up(cluster)
        back_up_and_restore(api, Path(directory, "backup.db"))


if __name__ == "__main__":
    main()
