"""Nodes on the oldest and the newest Python say the same, byte for byte."""

import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from tests.files.story import tell
from tests.support.loads import assert_whole
from tests.support.needs import needs, require

ROOT = Path(__file__).parent.parent
OTHER_PYTHON = "python3.14" if sys.version_info < (3, 14) else "python3.11"

pytestmark = needs("uv", OTHER_PYTHON)


@pytest.fixture(scope="module")
def other_python(tmp_path_factory):
    """Its interpreter, with this checkout installed."""
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run(["uv", "venv", "--python", require(OTHER_PYTHON), venv], check=True)
    subprocess.run(["uv", "pip", "install", "--python", venv, "--editable", ROOT], check=True)
    return venv / "bin" / "python"


@pytest.fixture
def mixed(start_cluster, other_python):
    """Two nodes, one on each Python."""
    cluster = start_cluster(1)
    other = cluster.add()
    other.command = [other_python, "-m", "gerede_node"]
    other.start()
    cluster.mesh()
    return cluster


def test_they_describe_one_api(mixed):
    ours, theirs = (api.request("GET", "/openapi.json") for api in mixed.apis)
    for document in ours, theirs:
        assert "RecordListing" in set(document.json()["components"]["schemas"])
    assert ours.json() == theirs.json()
    assert ours.body == theirs.body


def test_they_give_the_same_bits(mixed):
    rng, agents = Random(1), [f"a{n}" for n in range(12)]
    tell(mixed.apis[1])
    for api in mixed.apis:
        opinions = [
            {"source": agent, "claim": f"c{n}", "belief": rng.random() / 2}
            | {"disbelief": rng.random() / 2}
            for agent in agents
            for n in range(20)
        ]
        outcomes = [
            {"source": "referee", "agent": one, "opponent": other, "score": rng.random()}
            | {"at": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T12:00:00Z"}
            for one, other in (rng.sample(agents, 2) for _ in range(200))
        ]
        api.write("opinions", opinions)
        api.write("outcomes", outcomes)
    assert_whole(mixed)
    for listing in "claims", "trust":
        ours, theirs = (api.bytes(listing) for api in mixed.apis)
        assert ours == theirs
        assert len(mixed.apis[0].items(listing)) >= len(agents)
