"""A backup is whole or absent, and a node that has lost its past regains it."""

import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gerede_node.local import until
from tests.support.loads import assert_whole, bulky, vote
from tests.support.machines import Disk, memory_mib, metric
from tests.support.needs import needs_mounts


def back_up(url, file):
    command = [sys.executable, "-m", "gerede_node", "backup", file, "--url", url, "--json"]
    inherited = {name: it for name, it in os.environ.items() if not name.startswith("GEREDE_")}
    return subprocess.run(command, capture_output=True, text=True, env=inherited, umask=0)


def restore(node, file=None):
    """Without a file, wipes the node."""
    node.stop()
    shutil.rmtree(node.data)
    node.data.mkdir()
    if file:
        shutil.copy(file, node.data / "records.db")
    node.start()


def test_a_backup_made_during_writes_restores_to_a_prefix_of_them(start_cluster, tmp_path):
    cluster, file = start_cluster(1), tmp_path / "backup.db"
    [api] = cluster.apis
    ids = api.write("opinions", bulky(20))
    file.write_text("yesterday's")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(back_up, api.node.url, file)
        while not running.done():
            ids += api.write("opinions", [vote()] * 10)
    saved = json.loads(running.result().stdout)["lines"]
    assert saved >= 20
    assert saved % 10 == 0
    assert list(tmp_path.iterdir()) == [file]
    assert file.stat().st_mode & 0o777 == 0o600

    restore(api.node, file)
    assert [record["id"] for record in api.items("records", limit=1000)] == ids[:saved]
    api.write("opinions", vote())
    assert_whole(cluster)

    refused = back_up(api.node.url, api.node.data / "records.db")
    assert (refused.returncode, "in use" in refused.stderr) == (1, True)


@pytest.fixture(scope="module")
def sound_copy(shared_api):
    shared_api.write("opinions", [vote(f"claim-{n}") for n in range(500)])
    return shared_api.bytes("backup")


@pytest.mark.parametrize(
    ("damage", "missing", "complaint"),
    [
        (lambda copy: copy[:-4096], 4096, "mid-reply"),
        (lambda copy: copy[:-4096], 0, "damaged"),
        (lambda copy: copy.replace(b"claim-250", b"claim-25O"), 0, "damaged in lines 1 to 500"),
        (lambda copy: b"", 0, "damaged"),
        (lambda copy: b"<html>Please log in</html>", 0, "damaged"),
    ],
    ids=["cut off", "short", "one byte", "empty", "a web page"],
)
def test_a_damaged_download_leaves_the_last_backup(
    sound_copy, tmp_path, damage, missing, complaint
):
    body, file = damage(sound_copy), tmp_path / "backup.db"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", len(body) + missing)
            self.end_headers()
            self.wfile.write(body)

    file.write_text("yesterday's")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        done = back_up(f"http://127.0.0.1:{server.server_port}", file)
    assert done.returncode != 0
    assert complaint in done.stderr
    assert [it.read_text() for it in tmp_path.iterdir()] == ["yesterday's"]


@needs_mounts
def test_a_backup_to_a_full_disk_leaves_the_last_one(shared_api, tmp_path):
    with Disk(tmp_path / "disk", 1) as disk:
        (file := disk.path / "backup.db").write_text("yesterday's")
        disk.fill()
        done = back_up(shared_api.node.url, file)
        disk.free()
        assert (done.returncode, "No space left" in done.stderr) == (1, True)
        assert [it.read_text() for it in disk.path.iterdir()] == ["yesterday's"]


def test_a_restored_or_wiped_node_regains_all_and_then_falls_quiet(start_cluster, tmp_path):
    cluster, file = start_cluster(2), tmp_path / "backup.db"
    api, other = cluster.apis
    ids = api.write("opinions", vote("before"))
    file.write_bytes(api.bytes("backup"))
    ids += api.write("opinions", bulky(4)) + other.write("opinions", vote("elsewhere"))
    cluster.converge()
    for source in (file, None):
        cursor = api.get("agents", "a", "lineage", wait=0)["next"]
        other.faults(block=["n1"])
        restore(api.node, source)
        ids += api.write("opinions", vote("after"))
        other.faults()
        assert_whole(cluster)
        assert {record["id"] for record in api.items("records")} == set(ids)
        # The log is as long as it was, but no longer the one that the cursor was a place in.
        assert api.request("GET", "/v1/events", cursor=cursor).status == 410

    def traffic():
        return sum(metric(it, 'gossip_bytes_total{direction="sent"}') for it in cluster.apis)

    before, rounds = traffic(), metric(api, "gossip_rounds_total")
    until(lambda: metric(api, "gossip_rounds_total") >= rounds + 3, "three more rounds")
    assert traffic() - before < 10_000


def test_a_catch_up_is_not_held_in_memory(start_cluster):
    cluster = start_cluster(1)
    [donor] = cluster.apis
    for _ in range(40):
        donor.write("opinions", bulky(10))
    donor_mib = memory_mib(donor.node)
    cluster.add().start()
    # Both answer a request for their status all the while.
    cluster.converge()
    # 100 MB have moved.
    assert memory_mib(donor.node) - donor_mib < 30
    assert memory_mib(cluster.nodes[1]) - donor_mib < 30
