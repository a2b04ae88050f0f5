import subprocess
import sys

import pytest

import gerede
from gerede.errors import SetupError
from tests.support.models import MODEL

OUTAGE = "The storage volume ran out of space"


def test_a_model_finds_by_meaning_and_its_vectors_are_disposable(tmp_path, model_folder):
    with gerede.open(tmp_path, source="ana") as memory:
        memory.write("memories", [{"text": it} for it in (OUTAGE, "Lunch is at noon")])
        memory.retract(memory.remember("The drive had no room left"))
        assert not memory.recall("Was a disk full?")
    for is_lost in (False, False, True):
        if is_lost:
            (tmp_path / "views.db").unlink()
        with gerede.open(tmp_path, source="ana", model=model_folder) as memory:
            found = memory.recall("Was a disk full?")
            assert ([it.text for it in found], found.pending) == ([OUTAGE], 0)
            assert not memory.recall("Was a disk full?", source="bo")
            assert not memory.recall("zebra stripes")


def test_a_node_finds_by_words_what_its_model_has_yet_to_read(start_cluster, model_folder):
    [api] = start_cluster(1, options=["--model", MODEL]).apis
    backlog = [{"source": "ana", "text": f"Step {n} went well. " * 30} for n in range(1500)]
    api.write("memories", [*backlog, {"source": "ana", "text": OUTAGE}])
    found = api.get("recall", q="storage", timeout=100)
    assert found["pending"] > 0 and found["items"][0]["text"] == OUTAGE
    assert api.node.stop() == 0


def test_a_model_suggests_aliases_and_merges_nothing(tmp_path, model_folder):
    with gerede.open(tmp_path, source="ana", model=model_folder) as memory:
        memory.define("incident", {"cause": "fused"})
        values = ["the disk is full", "the disk is full", "disk filled up", "DNS is broken", 7]
        for source, value in zip("abcde", values, strict=True):
            memory.set_slot("incident", "1", "cause", value, source=source)
        [it] = memory.suggestions("incident", "1")
        assert (it.slot, it.value, it.same_as) == ("cause", "disk filled up", "the disk is full")
        assert len(memory.case("incident", "1")["cause"].candidates) == 4
        memory.alias("incident", it.slot, it.value, it.same_as)
        assert memory.suggestions("incident", "1") == []


def test_a_missing_model_is_an_error_at_the_start(tmp_path):
    with pytest.raises(SetupError, match=r"cannot load the model.*it needs tokenizer\.json"):
        gerede.open(tmp_path / "data", model=tmp_path)
    command = [sys.executable, "-m", "gerede_node", "node", "--model", "./absent"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "Error: cannot load the model './absent': there is no such folder\n"
    assert list(tmp_path.iterdir()) == []
