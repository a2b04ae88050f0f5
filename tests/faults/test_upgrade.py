"""From the release that wrote log format 1, run as it was committed."""

import json
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from threading import Event

import apsw
import pytest

import gerede
from gerede.errors import SetupError
from gerede_node.local import until
from tests.faults.test_format import FORMAT_1, plant
from tests.security.callers import TOKENS_ON
from tests.support.loads import assert_whole, vote
from tests.support.machines import Disk
from tests.support.needs import needs, needs_mounts
from tests.support.nodes import Api

RELEASE = "ff480ed"
CASE = {"type": "incident", "case": "4711"}
EVERY_KIND = [
    {"kind": "policy", "tau": 0.4},
    {"kind": "case_type", "name": "incident", "slots": {"cause": {"mode": "fused"}}},
    {"kind": "profile", "agent": "scout", "prompt": "Never lie."},
    {"kind": "opinion", "source": "scout", "claim": "db", "vote": True, "key": "k"},
    {"kind": "outcome", "agent": "scout", "score": 1},
    {"kind": "entry", "source": "scout", "text": "looking"},
    {"kind": "row", "source": "scout", **CASE, "slot": "cause", "value": "disk"},
    {"kind": "resolution", "claim": "db", "truth": True},
    {"kind": "closing", **CASE},
    {"kind": "listener", "source": "scout"},
    {"kind": "announcement", "fact": "built"},
    {"kind": "absorption", "source": "probe", "fact": "built"},
    {"kind": "mute", "agent": "eve"},
    {"kind": "revocation", "agent": "eve"},
]
# Kills the process just before its n-th call that changes which files there are, or syncs one.
DYING = """
import os, signal, sys, gerede
left = int(sys.argv[2])
def count(frame, event, call):
    global left
    if event == "c_call" and call.__name__ in ("replace", "rename", "unlink", "fsync", "rmdir"):
        if call.__module__ == "posix" and not (left := left - 1):
            os.kill(os.getpid(), signal.SIGKILL)
import gerede.embedded, threading
threading.setprofile(count)
sys.setprofile(count)
with gerede.open(sys.argv[1], source="admin") as memory:
    memory.erase(claim="db-is-down")
"""


@pytest.fixture
def released(tmp_path):
    """The command line of the release."""
    root = Path(gerede.__file__).parents[1]
    archive = subprocess.check_output(["git", "archive", RELEASE, "gerede", "node"], cwd=root)
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)
    paths = f"PYTHONPATH={tmp_path}:{tmp_path / 'node'}"
    return ["env", paths, sys.executable, "-P", "-m", "gerede_node"]


def lines(api):
    return set(api.bytes("export").splitlines())


@needs("git")
def test_a_cluster_is_upgraded_one_node_at_a_time_under_a_writer(start_cluster, released):
    cluster = start_cluster(0, options=TOKENS_ON)
    for _ in range(3):
        current, cluster.nodes[-1].command = cluster.add().command, released

    def old_token(name, role):
        words = ["token", name, "--role", role, "--secret-file", cluster.secret_file]
        return subprocess.check_output([*released, *words], text=True).strip()

    cluster.token, scout, eve = map(
        old_token, ("root", "scout", "eve"), ("admin", "agent", "agent")
    )
    cluster.start()
    cluster.mesh()
    api = cluster.apis[0]
    assert api.request("GET", "/v1/spaces").status == 404
    api.write("records", EVERY_KIND)
    api.write("retractions", {"target": api.write("opinions", vote())[0]})
    assert api.get("agents", "scout", "knows", "built", wait=60)["knows"]
    exported, backup = lines(api), api.bytes("backup")
    # All that the release has.
    assert len({json.loads(it)["kind"] for it in exported}) == 16
    acknowledged, done = [], Event()

    def write():
        while not done.wait(0.01):
            for node in cluster.nodes:
                with suppress(OSError):
                    reply = Api(node, scout).post("opinions", {"claim": "busy", "vote": True})
                    acknowledged.extend(reply.json()["ids"] if reply.status == 201 else ())

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            for node in cluster.nodes:
                time.sleep(0.3)
                node.stop()
                node.command = current
                node.start()
            cluster.mesh()
        finally:
            done.set()
        writer.result()
    assert_whole(cluster)
    assert len(acknowledged) > 50
    for each in cluster.apis:
        assert exported <= (held := lines(each))
        assert set(acknowledged) <= {json.loads(it)["id"] for it in held}
        assert Api(each.node, eve).request("GET", "/v1/claims").status == 401
    assert api.post("spaces", {"name": "red"}).status == 201
    assert Api(api.node, scout, "red").request("GET", "/v1/claims").status == 403
    api.within("red").write("records", list(map(json.loads, exported)))
    assert lines(api.within("red")) == exported

    (node := start_cluster(0).add()).data.mkdir()
    (node.data / "records.db").write_bytes(backup)
    with gerede.open(node.data) as restored:
        assert set(b"".join(restored.download("export")).splitlines()) == exported


def export(directory):
    with gerede.open(directory) as memory:
        return set(b"".join(memory.download("export")).splitlines())


def test_a_migration_and_an_erasure_survive_a_kill_at_each_step(start_cluster, tmp_path):
    plant(node := start_cluster(0).add(), FORMAT_1)
    whole = export(shutil.copytree(node.data, tmp_path / "whole"))
    going = {it for it in whole if b'"db-is-down"' in it}
    for step in range(1, 100):
        directory = shutil.copytree(node.data, tmp_path / str(step))
        status = subprocess.run([sys.executable, "-c", DYING, directory, str(step)]).returncode
        with gerede.open(directory) as memory:
            until(lambda: not memory.status().erasing, "the erasure")
        held = export(directory)
        is_erased = any(b'"erasure"' in it for it in held)
        assert held & whole == (whole - going if is_erased else whole), step
        assert {it.name for it in directory.iterdir()} == {"records.db", "views.db"}, step
        if status != -signal.SIGKILL:
            break
    assert (status, is_erased, step > 8) == (0, True, True)


def test_a_migration_checks_the_old_hashes(start_cluster):
    cluster = start_cluster(0)
    log = plant(node := cluster.add(), FORMAT_1)
    log.write_bytes(log.read_bytes().replace(b"it timed out", b"it timed OUT"))
    node.start()
    assert b"timed OUT" not in cluster.apis[0].bytes("export")
    assert cluster.apis[0].get("status")["damaged"]


@needs_mounts
def test_a_migration_on_a_full_disk_changes_nothing_and_works_once_there_is_room(
    start_cluster, tmp_path
):
    cluster = start_cluster(0)
    with Disk(tmp_path / "disk", 4) as disk:
        (node := cluster.add()).data = disk.path / "data"
        log, failures = plant(node, FORMAT_1), 0
        disk.fill()
        for _ in range(100):
            try:
                gerede.open(node.data).close()
                break
            except SetupError:
                failures += 1
            with closing(
                apsw.Connection(
                    f"file:{log}?immutable=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
                )
            ) as db:
                assert db.execute("SELECT count(*) FROM record").get >= 23
            with (disk.path / "filler").open("r+b") as filler:
                filler.truncate(filler.seek(0, 2) - 16_384)
        assert 3 < failures < 100
        (disk.path / "filler").unlink()
        assert len(export(node.data)) == 23
