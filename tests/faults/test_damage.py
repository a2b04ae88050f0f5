"""A disk that changes what was written to it, under real nodes."""

import fcntl
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import gerede
from gerede.errors import Damaged
from gerede.files import replace_durably
from gerede.log.file import Identity
from gerede.log.log import Log, copy_log
from gerede.log.scrub import check_frame, scrub
from gerede.sqlite import UNSOUND
from gerede.work import finish
from gerede_node.local import until
from tests.support.loads import vote
from tests.support.pulls import log_at

TYPE = {"source": "ops", "name": "payment", "slots": {"amount": {}}}
ROW = {"source": "clerk", "type": "payment", "case": "1", "slot": "amount", "value": 9500}


def spoil(node, old, new):
    path = node.data / "records.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with path.open("r+b") as file:
        file.seek(file.read().index(old))
        file.write(new)


def amount(api):
    return api.get("cases", "payment", "1")["slots"]["amount"]


def metric(api, name):
    lines = api.request("GET", "/metrics").body.decode().splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(name))


def verify(api):
    command = [sys.executable, "-m", "gerede_node", "verify", "--url", api.node.url, "--wait", "0"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_flipped_digit_reaches_no_reader_and_no_peer_and_is_fetched_again(start_cluster):
    cluster = start_cluster(2)
    rotten, healthy = cluster.apis
    rotten.write("case-types", TYPE)
    [id] = rotten.write("rows", ROW)
    cluster.converge()
    digest = rotten.get("status")["digest"]
    for node in cluster.nodes:
        node.stop()
    spoil(rotten.node, b'"value":9500', b'"value":1500')
    rotten.node.start()
    assert amount(rotten) is None
    cluster.add().start()
    cluster.converge()
    assert amount(cluster.apis[2]) is None

    [damage] = rotten.get("status")["damaged"]
    assert (damage["records"], damage["ids"]) == (1, [id])
    assert b'"value":1500' in (rotten.node.data / damage["file"]).read_bytes()
    assert metric(rotten, "gerede_damaged_records") == 1
    assert metric(rotten, 'gerede_repairs_total{file="log"}') == 1

    healthy.node.start()
    until(lambda: {api.get("status")["digest"] for api in cluster.apis} == {digest}, "the repair")
    assert [amount(api)["value"] for api in cluster.apis] == [9500] * 3
    assert rotten.get("status")["damaged"] == []
    assert not (rotten.node.data / damage["file"]).exists()
    assert verify(rotten).returncode == 0


def test_a_lone_node_names_what_it_lost_serves_the_rest_and_takes_it_back_from_an_export(api):
    lost, kept = api.write("opinions", [vote("c") | {"source": it} for it in ("scout", "probe")])
    exported = api.bytes("export").splitlines()
    api.node.stop()
    spoil(api.node, b'"source":"scout"', b'"source";"scout"')
    for _ in range(2):
        api.node.start()
        assert api.get("claims", "c")["opinions"] == 1
        assert api.get("records", kept)["source"] == "probe"
        assert [it["ids"] for it in api.get("status")["damaged"]] == [[lost]]
        report = verify(api)
        assert (
            report.returncode == 1 and f"lost 1 record to a damaged disk ({lost})" in report.stdout
        )
        api.node.stop()
    api.node.start()
    api.write("records", b"[%b]" % b",".join(exported))
    assert (api.get("claims", "c")["opinions"], api.get("status")["damaged"]) == (2, [])


def test_a_running_node_finds_damage_that_nobody_reads(api):
    api.write("opinions", [vote("quiet"), vote("other")])
    until(lambda: api.get("status")["upkeep"]["scrubs"], "the first scrub")
    spoil(api.node, b'"claim":"quiet"', b'"claim":"quieu"')
    until(lambda: api.get("status")["damaged"], "the next scrub")
    assert [it["claim"] for it in api.items("claims")] == ["other"]
    assert api.request("GET", "/readyz").status == 200


@pytest.mark.parametrize(
    "table", ["id", "filing_data", "sqlite_autoindex_memo_1", "rating", "sum", "note"]
)
def test_views_with_a_zeroed_page_are_made_again(api, table):
    api.write("opinions", [vote(f"c{n % 50}") for n in range(2000)])
    api.write("outcomes", {"source": "judge", "agent": vote()["source"], "score": 1})
    before = api.bytes("claims", "c1"), api.bytes("answers", "digest"), api.bytes("records")
    api.node.stop()
    path = api.node.data / "views.db"
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as db:
        [page] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    api.node.start()
    assert (
        api.bytes("claims", "c1"),
        api.bytes("answers", "digest"),
        api.bytes("records"),
    ) == before
    upkeep = api.get("status")["upkeep"]
    assert (upkeep["log_repairs"], upkeep["views_repairs"]) == (0, 1)


def test_a_backup_put_in_place_of_a_repaired_log_ends_the_report(api):
    api.write("opinions", vote("precious"))
    backup = api.bytes("backup")
    api.node.stop()
    spoil(api.node, b"precious", b"precioux")
    api.node.start()
    assert api.get("claims", "precious")["opinions"] == 0 and api.get("status")["damaged"]
    api.node.stop()
    (api.node.data / "records.db").write_bytes(backup)
    api.node.start()
    assert (api.get("claims", "precious")["opinions"], api.get("status")["damaged"]) == (1, [])


@pytest.mark.parametrize("syncs", ["synchronous", "fullfsync"])
def test_a_commit_is_synced_through_the_drives_cache(tmp_path, syncs):
    with closing(log_at(tmp_path / "records.db")) as log:
        assert log._writer.pragma(syncs) == {"synchronous": 2, "fullfsync": 1}[syncs]


def test_a_backup_is_synced_through_the_drives_cache_where_that_takes_a_call(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda file, what: asked.append((os.fstat(file).st_ino, what))
    )
    (draft := tmp_path / "draft").touch()
    replace_durably(draft, target := tmp_path / "backup")
    assert asked == [(target.stat().st_ino, 51), (tmp_path.stat().st_ino, 51)]


@pytest.mark.parametrize("bit", [0, 4])
def test_no_flip_in_the_logs_header_stops_writes_or_costs_a_record(tmp_path, bit):
    with gerede.open(tmp_path / "sound", source="ann") as space:
        space.write("opinions", {"claim": "before", "vote": True})
    for at in range(100):
        spoilt = shutil.copytree(tmp_path / "sound", tmp_path / str(at))
        content = bytearray((spoilt / "records.db").read_bytes())
        content[at] ^= 1 << bit
        (spoilt / "records.db").write_bytes(content)
        with gerede.open(spoilt, source="ann") as space:
            space.write("opinions", {"claim": "after", "vote": True})
            assert b"".join(space.download("export")).count(b"\n") == 2, at


@pytest.mark.parametrize("mark", [b"Grde", b"CREATE TABLE block("])
def test_a_log_without_views_is_known_again_whichever_of_its_marks_is_spoilt(tmp_path, mark):
    with gerede.open(tmp_path / "sound", source="ann") as space:
        space.write("opinions", {"claim": "before", "vote": True})
    sound = (tmp_path / "sound" / "records.db").read_bytes()
    for at in range(sound.index(mark), sound.index(mark) + len(mark)):
        content = bytearray(sound)
        content[at] ^= 1
        (folder := tmp_path / str(at)).mkdir()
        (folder / "records.db").write_bytes(content)
        with gerede.open(folder) as space:
            assert space.claim("before").opinions == 1, at


@pytest.mark.parametrize(
    ("sound", "spoilt"),
    [(b'cluster"gerede"', b'cluster"gerade"'), (b"CREATE TABLE block", b"CrEATE TABLE block")],
)
def test_a_backup_never_carries_a_spoilt_name_or_table(api, sound, spoilt):
    api.write("opinions", vote())
    spoil(api.node, sound, spoilt)
    backup = until(
        lambda: (it := api.request("GET", "/v1/backup")).status == 200 and it, "a backup"
    )
    assert sound in backup.body and spoilt not in backup.body


@pytest.mark.parametrize("bit", range(8))
def test_a_log_that_passes_its_check_has_a_copy_that_does(tmp_path, bit):
    sound, spoilt, copy = (tmp_path / name for name in ("sound", "spoilt", "copy"))
    whose = Identity("gerede", b"12345678")
    Log.new(sound, whose).close()
    content = sound.read_bytes()
    page_size = int.from_bytes(content[16:18])
    passed = 0
    for at in (it for it in range(100, page_size) if content[it]):
        spoilt.write_bytes(content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :])
        try:
            finish(scrub(spoilt, whose))
        except UNSOUND:
            continue
        copy_log(spoilt, copy)
        check_frame(copy, whose)
        copy.unlink()
        passed += 1
    # Those in comments.
    assert 0 < passed < 300


@pytest.mark.parametrize("bit", [0, 4])
def test_a_log_that_cannot_be_copied_counts_as_damaged(tmp_path, bit):
    Log.new(sound := tmp_path / "sound", Identity("gerede", b"12345678")).close()
    content, refused = sound.read_bytes(), 0
    for at in range(100):
        spoilt = tmp_path / f"spoilt-{at}"
        spoilt.write_bytes(content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :])
        try:
            copy_log(spoilt, tmp_path / f"copy-{at}")
        except Damaged:
            refused += 1
    assert 16 < refused < 100
