"""A log of format 1 opens whole, with the same bits on every machine. No other file is touched."""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import apsw
import pytest

from gerede.errors import SetupError
from tests.cluster.test_partitions import WITHOUT_FMA
from tests.support.loads import assert_whole, vote

FORMAT_1 = Path(__file__).with_name("format1.sql").read_text()


def plant(node, sql):
    node.data.mkdir()
    with closing(apsw.Connection(str(log := node.data / "records.db"))) as db:
        db.execute(sql)
    return log


def test_a_log_of_format_1_opens_whole_with_known_answers(start_cluster):
    cluster = start_cluster(0)
    plant(cluster.add(), FORMAT_1)
    cluster.add()
    cluster.start()
    assert_whole(cluster)
    # The second node has it all from the first one's blocks and fingerprints.
    for api in cluster.apis:
        status, claim = api.get("status"), api.get("claims", "db-is-down")
        assert (status["records"], status["unread"]) == (23, 1)
        assert status["digest"] == "7afed8753ceae309b8bf4d4712f8ca12"
        assert (claim["opinions"], claim["fused"]["belief"]) == (2, 19 / 28)
        assert api.get("claims", "dns-is-down")["truth"] is False
        assert api.get("trust", "intern")["muted"]
        assert api.get("trust", "scout")["rating"] == {
            "rating": 1597.1809135343808,
            "deviation": 154.608857916769,
            "volatility": 0.060000547536095385,
            "outcomes": 4,
        }
        case = api.get("cases", "incident", "4711")
        assert case["closed"]
        assert [case["slots"][it]["value"] for it in ("status", "cause")] == ["open", "disk"]
        fact = api.get("facts", "built")
        assert (fact["body"], fact["known_by"]) == ({"build": 42}, ["builder", "deployer", "probe"])
        api.write("opinions", vote("db-is-down", key="first", note="it timed out"))
        assert api.get("status")["records"] == 23


@pytest.mark.parametrize(
    ("sql", "complaint"),
    [
        (FORMAT_1 + "PRAGMA user_version = 3", "has format 3; this version of Gerede reads"),
        (FORMAT_1.replace('"gerede"', '"other"'), "belongs to cluster other, not to gerede"),
        ("CREATE TABLE recipe(name)", "is not a Gerede log"),
    ],
    ids=["newer format", "other cluster", "other program"],
)
def test_a_log_that_is_not_for_this_node_is_refused_and_left_alone(start_cluster, sql, complaint):
    node = start_cluster(0).add()
    log = plant(node, sql)
    before = log.read_bytes()
    with pytest.raises(SetupError, match=f"records.db {complaint}"):
        node.start()
    assert log.read_bytes() == before


def test_scores_have_the_same_bits_in_any_order_on_any_python_and_cpu(start_cluster):
    """Set OTHER_PYTHON to an interpreter of another version that has Gerede installed."""
    [here], other, rng = start_cluster(1).apis, start_cluster(0), Random(1)
    odd = other.add()
    odd.command = [os.environ.get("OTHER_PYTHON", sys.executable), "-m", "gerede_node"]
    odd.environment |= WITHOUT_FMA
    odd.start()
    agents, words = [f"a{n}" for n in range(10)], ["disk", "dns", "is", "not", "full", "again"]
    records = []
    for number in range(400):
        one, two = rng.sample(agents, 2)
        at = f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T12:00:00Z"
        claim, text = f"c{number % 40}", " ".join(rng.choices(words, k=8))
        records += [
            {"kind": "outcome", "source": "judge", "agent": one, "opponent": two}
            | {"score": rng.random(), "at": at},
            {"kind": "opinion", "source": one, "claim": claim, "belief": rng.random()},
            {"kind": "entry", "source": two, "text": text, "distance": rng.random()},
        ]
    here.write("records", records)
    exported = list(map(json.loads, here.bytes("export").splitlines()))
    rng.shuffle(exported)
    [there] = other.apis
    for start in range(0, len(exported), 100):
        there.write("records", exported[start : start + 100])
        there.get("trust")
    for question in (["trust"], ["claims"], ["answers", "digest"]):
        assert here.bytes(*question) == there.bytes(*question)
