"""A full disk stops writes, visibly, and nothing else. Freeing space is the only repair."""

import shutil
import signal

import pytest

from gerede.errors import DiskFull
from gerede.space.solver import solve_apart
from gerede.work import finish
from gerede_node.local import until
from tests.support.loads import assert_whole, bulky, vote
from tests.support.machines import Disk, files_with, logged
from tests.support.needs import needs_mounts

pytestmark = needs_mounts


@pytest.fixture
def disk(tmp_path):
    with Disk(tmp_path / "disk", 32) as disk:
        yield disk


@pytest.fixture
def cluster(start_cluster, disk):
    """One node, with its data on the small disk and its log output elsewhere."""
    cluster = start_cluster(0)
    cluster.add().data.symlink_to(disk.path)
    cluster.start()
    return cluster


def write_until_refused(api):
    """Returns the ids that were acknowledged. A file can have room left inside it."""
    ids = []
    while (response := api.post("opinions", [vote("many")] * 500)).status == 201:
        ids += response.json()["ids"]
    assert (response.status, "disk" in response.detail) == (507, True)
    return ids


def assert_reads_work(api, ids):
    assert api.get("status")["records"] == len(ids)
    assert api.get("claims", "c")["opinions"] == 1
    assert api.get("claims", limit=1)["items"][0]["claim"] == "c"
    assert api.get("records", ids[-1])["id"] == ids[-1]


def assert_recovers(cluster, ids):
    [api] = cluster.apis
    ids = ids + api.write("opinions", vote("after"))
    api.node.stop(signal.SIGKILL)
    api.node.start()
    assert [record["id"] for record in api.items("records", limit=1000)] == ids
    assert_whole(cluster)


def test_writes_fail_reads_go_on_and_writing_resumes(cluster, disk):
    [api] = cluster.apis
    ids = api.write("opinions", vote())
    for _ in range(2):
        disk.fill()
        ids += write_until_refused(api)
        assert_reads_work(api, ids)
        assert api.request("GET", "/v1/backup").status == 507
        disk.free()
        ids += api.write("opinions", vote("meanwhile"))
    assert logged(api.node, "write_failed")
    assert_recovers(cluster, ids)


def test_a_full_disk_under_the_views_alone(start_cluster, disk):
    cluster = start_cluster(1)
    [api] = cluster.apis
    ids = api.write("opinions", vote())
    api.node.stop()
    views = api.node.data / "views.db"
    views.symlink_to(shutil.move(views, disk.path))
    api.node.start()
    disk.fill()
    ids += write_until_refused(api)
    assert_reads_work(api, ids)
    disk.free()
    assert_recovers(cluster, ids)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_node_restarts_on_a_full_disk(cluster, disk, how):
    [api] = cluster.apis
    ids = api.write("opinions", vote())
    disk.fill()
    ids += write_until_refused(api)
    assert api.node.stop(how) in (0, -signal.SIGKILL)
    api.node.start()
    assert_reads_work(api, ids)
    disk.free()
    assert_recovers(cluster, ids)


def test_views_that_cannot_be_saved_are_still_rebuilt_at_start(cluster, disk):
    [api] = cluster.apis
    ids = api.write("opinions", [vote(), *[vote("many")] * 9999])
    api.node.stop()
    (disk.path / "views.db").unlink()
    (spare := disk.path / "spare").write_bytes(bytes(128 << 10))
    disk.fill()
    spare.unlink()
    api.node.start()
    assert_reads_work(api, ids)
    disk.free()
    assert_recovers(cluster, ids)


def test_a_node_with_no_room_to_start_says_so(cluster, disk):
    [api] = cluster.apis
    ids = api.write("opinions", vote())
    api.node.stop()
    disk.fill()
    api.node.launch()
    assert api.node.process.wait(60) == 1
    output = api.node.log.read_text()
    assert "disk" in output
    assert "Traceback" not in output
    disk.free()
    api.node.start()
    assert_recovers(cluster, ids)


def test_a_full_node_confirms_no_copy_and_catches_up_later(cluster, disk):
    cluster.add().start()
    cluster.mesh()
    full, healthy = cluster.apis
    disk.fill()
    response = healthy.post("opinions", bulky(4), copies=2, timeout=0.5)
    assert (response.status, response.json()["copies"]) == (202, 1)
    until(lambda: logged(full.node, "write_failed"), "the failure to be logged")
    assert full.get("status")["records"] == 0
    disk.free()
    assert_whole(cluster)
    assert full.get("status")["records"] == 4


def test_an_erasure_without_room_says_so_and_finishes_once_there_is_some(cluster, disk):
    [api] = cluster.apis
    api.write("opinions", [*bulky(8, 100_000), vote("leak", note="swordfish")])
    disk.fill()
    with (disk.path / "filler").open("r+b") as filler:
        filler.truncate(filler.seek(0, 2) - 400_000)
    reply = api.post("erasures", {"source": "ops", "claim": "leak"}, timeout=0.5)
    assert (reply.status, api.get("status")["erasing"]) == (202, reply.json()["ids"])
    assert api.get("claims", "bulky-1")["opinions"] == 1
    disk.free()
    assert api.get("claims", "leak", after=reply.json()["ids"][0], timeout=60)["opinions"] == 0
    assert files_with(disk.path, "swordfish") == set()


@pytest.mark.parametrize("size", [100, 1 << 20])
def test_a_fit_on_a_full_disk_is_refused_and_does_not_end_the_node(tmp_path, size):
    with Disk(tmp_path / "disk", 2) as disk:
        disk.fill()
        with pytest.raises(DiskFull):
            finish(solve_apart(disk.path, "fit", bytes(size)))
