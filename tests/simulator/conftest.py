import os
import tempfile
from contextlib import ExitStack

import pytest

from gerede.simulator.run import empty_world, populate


@pytest.fixture(autouse=True)
def _keep_files_in_memory(monkeypatch):
    """Simulated disks are synced like real ones, which only costs time here."""
    if os.access("/dev/shm", os.W_OK):
        monkeypatch.setattr(tempfile, "tempdir", "/dev/shm")
        monkeypatch.setenv("TMPDIR", "/dev/shm")


@pytest.fixture
def start_world():
    """Starts simulated clusters. After the test, each must pass the final checks."""
    with ExitStack() as stack:
        worlds = []

        def start(nodes=3, seed=1, push=True):
            worlds.append(world := stack.enter_context(empty_world(seed, push)))
            if nodes:
                populate(world, nodes)
            return world

        yield start
        for world in worlds:
            world.conclude()
