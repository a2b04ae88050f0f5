"""What is particular to `gerede.open`. The client's other tests run on it too."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import gerede
from gerede.errors import GeredeError, SetupError, TooLarge


def python(program, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_node_serves_the_directory_later_and_delivers_to_those_who_listened(start_cluster):
    cluster = start_cluster(0)
    node = cluster.add()
    with gerede.open(node.data, source="scout") as client:
        client.say("up", True)
        client.listen()
        reply = client.request("GET", "claims", "up")
    node.start()
    [api] = cluster.apis
    assert api.bytes("claims", "up") == reply
    api.write("announcements", {"source": "builder", "fact": "built"})
    assert api.get("agents", "scout", "knows", "built", wait=60)["knows"]
    with pytest.raises(SetupError, match="another node is running in"):
        gerede.open(node.data)
    node.stop()
    with gerede.open(node.data) as client:
        assert client.fact("built").known_by == ["builder", "scout"]


def test_another_cluster_takes_its_records_only_by_an_import(start_cluster, tmp_path):
    cluster = start_cluster(1, options=["--cluster", "red"])
    stray = cluster.add()
    with gerede.open(stray.data, source="scout") as client:
        client.say("up", True)
        exported, digest = b"".join(client.download("export")), client.status().digest
    with pytest.raises(SetupError, match="belongs to cluster gerede, not to red"):
        stray.start()
    cluster.apis[0].write("records", json.loads(exported))
    assert cluster.apis[0].get("status")["digest"] == digest
    cluster.nodes[0].stop()
    with gerede.open(cluster.nodes[0].data) as client:
        assert client.status().cluster == "red"


def test_a_second_opener_is_refused_until_the_first_is_closed_or_dropped(tmp_path):
    first = gerede.open(tmp_path, source="scout")
    with pytest.raises(SetupError, match="a program has it open"):
        gerede.open(tmp_path)
    first.close()
    gerede.open(tmp_path, source="probe").say("up", True)
    assert first.claim("up").opinions == 1
    first.close()


def test_a_path_that_is_no_directory_is_named(tmp_path):
    (path := tmp_path / "notes.txt").touch()
    with pytest.raises(SetupError, match=r"notes\.txt"):
        gerede.open(path)


def test_it_changes_nothing_in_its_process_and_leaves_private_files(tmp_path):
    program = """if True:
        import gc, logging, os, random, resource, signal, sys, threading
        import apsw, gerede

        def state():
            os.umask(mask := os.umask(0))
            return (
                mask, gc.get_threshold(), gc.get_freeze_count(), random.getstate(), os.getcwd(),
                dict(os.environ), list(logging.root.handlers), sys.getswitchinterval(),
                resource.getrlimit(resource.RLIMIT_NOFILE), apsw.vfs_names()[0],
                [signal.getsignal(it) for it in (signal.SIGINT, signal.SIGTERM)],
            )

        before = state()
        with gerede.open(sys.argv[1], source="scout") as client:
            client.say("up", True)
            assert client.claim("up").opinions == 1 and state() == before
        assert threading.active_count() == 1
        print(sorted({"aiohttp", "asyncio", "click", "numpy"} & sys.modules.keys()))
    """
    assert python(program, tmp_path / "space") == "[]\n"
    assert {it.stat().st_mode & 0o077 for it in tmp_path.glob("space/**/*")} == {0}


@pytest.mark.parametrize("end", ["pass", "os._exit(0)"])
def test_a_program_that_ends_without_closing_loses_nothing(tmp_path, end):
    write = "client = gerede.open(sys.argv[1]); client.say('up', True, source='s')"
    python(f"import gerede, os, sys; {write}; {end}", tmp_path)
    with gerede.open(tmp_path) as client:
        assert client.claim("up").opinions == 1


def test_the_environment_does_not_lead_it_to_a_node(tmp_path, monkeypatch):
    monkeypatch.setenv("GEREDE_URL", "not a url")
    monkeypatch.setenv("GEREDE_TOKEN", "é")
    with gerede.open(tmp_path) as client:
        assert client.whoami().role == "admin"


def test_a_forked_child_is_refused_and_harms_nothing(tmp_path):
    program = """if True:
        import os, sys, warnings, gerede
        warnings.simplefilter("ignore")
        client = gerede.open(sys.argv[1], source="scout")
        client.say("up", True)
        if not os.fork():
            try:
                client.claim("up")
            except gerede.errors.SetupError as error:
                print(error)
            sys.exit()
        os.wait()
        client.say("up", True, source="probe")
        os._exit(0)
    """
    assert "is open in the parent of this process" in python(program, tmp_path)
    with gerede.open(tmp_path) as client:
        assert client.claim("up").opinions == 2


def test_closing_ends_a_wait_on_another_thread(tmp_path):
    client, threads = gerede.open(tmp_path, source="scout"), threading.active_count()
    with ThreadPoolExecutor(1) as pool:
        events = client.events(cursor=client.cursor())
        client.say("up", True)
        next(events)
        waiting = pool.submit(next, events)
        client.close()
        with pytest.raises(GeredeError, match="closed"):
            waiting.result()
    assert threading.active_count() < threads


def test_it_has_the_limits_of_a_node(tmp_path):
    with gerede.open(tmp_path, source="s") as client, pytest.raises(TooLarge, match="16 MiB"):
        client.write("opinions", [{"claim": "c", "vote": True, "note": "." * 200_000}] * 90)
