"""Fits on real nodes: through a partition, and cut short."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from gerede_node.local import until
from tests.support.quizzes import QUIZ, answers, resolved, truths


def fitters(api):
    found = subprocess.run(
        ["pgrep", "-P", str(api.node.process.pid)], capture_output=True, text=True
    )
    return list(map(int, found.stdout.split()))


def truths_in_force(api):
    return [it["truths"] for it in api.items("fits")]


def test_both_sides_of_a_partition_fit_and_heal_to_the_same_bytes(start_cluster):
    cluster = start_cluster(2)
    one, other = cluster.apis
    cluster.mesh()
    one.write("records", [QUIZ, *answers(["open"])], copies=2, timeout=60)
    cluster.partition(["n1"], ["n2"])
    for api, cases in ((one, range(30)), (other, range(30, 70))):
        api.write("records", resolved(cases))
        assert api.post("learn", {}).json()["fits"][0]["truths"] == len(cases)
    assert one.bytes("cases", "quiz", "open") != other.bytes("cases", "quiz", "open")
    cluster.heal()
    until(lambda: truths_in_force(one) == truths_in_force(other) == [70], "one more fit", 120)
    assert one.bytes("cases", "quiz", "open") == other.bytes("cases", "quiz", "open")
    assert one.get("answers", "digest") == other.get("answers", "digest", rebuild=True)


def test_a_kill_during_a_fit_loses_nothing_and_the_fit_is_made_later(api):
    ids = api.write("records", [QUIZ, *answers(range(1000)), *truths(range(200))])
    until(lambda: fitters(api), "a fit to begin")
    api.node.stop(signal.SIGKILL)
    api.node.start()
    until(lambda: truths_in_force(api) == [200], "the fit", 120)
    assert [it["id"] for it in api.items("records", limit=1000) if it["kind"] != "fit"] == ids


def test_a_fitter_that_dies_gives_an_error_and_leaves_the_node_whole(api):
    api.write("records", [QUIZ, *resolved(range(30))])
    with ThreadPoolExecutor() as pool:
        learning = pool.submit(api.post, "learn", {})

        def kill_fitters():
            for pid in fitters(api):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return learning.done()

        until(kill_fitters, "the request to fail")
    assert (learning.result().status, "status -9" in learning.result().detail) == (500, True)
    assert api.post("learn", {}).json()["fits"][0]["truths"] == 30


def test_a_node_that_stops_takes_its_fitter_along(api):
    api.write("records", [QUIZ, *resolved(range(1000))])
    [pid] = until(lambda: fitters(api), "a fit to begin")
    os.kill(pid, signal.SIGSTOP)
    assert api.node.stop() == 0
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
