import os
import random
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from gerede import Client
from gerede_node.local import until
from tests.support.needs import needs

ROOT = Path(__file__).parents[2]


def free_port():
    """With the next free too, and the two that lie 100 above. Below those that Linux hands out."""
    for port in random.Random(os.getpid()).sample(range(20000, 30000), 100):
        with suppress(OSError), ExitStack() as stack:
            for offset in 0, 1, 100, 101:
                stack.enter_context(socket.create_server(("127.0.0.1", port + offset)))
            return port
    raise AssertionError("no free ports")


@contextmanager
def running(tmp_path, *words):
    """Runs a command, and checks that it leaves no process and no temporary file behind."""
    (temporary := tmp_path / "tmp").mkdir(exist_ok=True)
    with subprocess.Popen(
        [sys.executable, "-m", "gerede_node", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"TMPDIR": str(temporary)},
        process_group=0,
    ) as process:
        try:
            yield process
            process.wait(60)
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
            assert not list(temporary.iterdir())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def read_until(process, text):
    output = ""
    while text not in output:
        line = process.stdout.readline()
        assert line, output
        output += line
    return output


def test_dev_keeps_its_data_outlives_a_node_and_stops_cleanly(tmp_path):
    port = free_port()
    words = "dev", "--nodes", 2, "--port", port, "--data", tmp_path / "data"
    with Client(f"127.0.0.1:{port}", source="scout") as client:
        with running(tmp_path, *words) as dev:
            pid = re.search(r"n2 +\S+ +(\d+)", read_until(dev, "Ctrl-C"))[1]
            assert client.status().peers[0].state == "alive"
            os.kill(int(pid), signal.SIGKILL)
            read_until(dev, "n2 has stopped")
            client.say("up", True)
            again = read_until(dev, "--name n2").splitlines()[-1]
            with subprocess.Popen(shlex.split(again), stderr=subprocess.DEVNULL) as n2:
                try:
                    with Client(f"127.0.0.1:{port + 1}", patience=60) as other:
                        until(lambda: other.claim("up").sources, "n2 to catch up")
                finally:
                    n2.terminate()
            dev.terminate()
        assert dev.returncode == 0
        with running(tmp_path, *words) as dev:
            read_until(dev, "Ctrl-C")
            assert client.claim("up").sources == 1
            # As a terminal does it.
            os.killpg(dev.pid, signal.SIGINT)
        assert dev.returncode == 0


def test_dev_stops_cleanly_while_the_sample_is_at_work(tmp_path):
    port = free_port()
    with running(tmp_path, "dev", "--nodes", 2, "--port", port, "--sample") as dev:
        read_until(dev, "Ctrl-C")
        with Client(f"127.0.0.1:{port}") as client:
            until(lambda: client.status().records, "the sample")
        dev.terminate()
        assert dev.stdout.read() == ""
    assert dev.returncode == 0


def test_dev_names_a_port_that_is_taken(tmp_path):
    port = free_port()
    with (
        socket.create_server(("127.0.0.1", port + 1)),
        running(tmp_path, "dev", "--nodes", 2, "--port", port) as dev,
    ):
        [line] = dev.stdout.readlines()
    assert "n2 did not start" in line and str(port + 1) in line
    assert dev.returncode == 1


def test_an_interrupted_demo_leaves_nothing_behind(tmp_path):
    with running(tmp_path, "demo", "--pause", 60) as demo:
        read_until(demo, "1. ")
        demo.terminate()


@needs("uv")
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
    run("uv", "venv", "--python", sys.executable, "venv")
    run("uv", "pip", "install", "--python", "venv", *tmp_path.glob("*.whl"))
    gerede = tmp_path / "venv/bin/gerede"
    assert "completion" in run(gerede, "--help")
    story = run(gerede, "demo")
    split, healed = (
        set(re.findall(r"\b[0-9a-f]{16}\b", step)) for step in re.split(r"\n\d\. ", story)[3:6:2]
    )
    assert (len(split), len(healed)) == (2, 1)
    assert "same records, same answers" in story
    without_extra = subprocess.run([gerede, "mcp", "--as", "a"], capture_output=True, text=True)
    assert "gerede[mcp]" in without_extra.stderr
