import csv
import json
import os
import pty
import subprocess
import sys
from itertools import zip_longest
from random import Random

import pytest
from click.testing import CliRunner

import gerede
from gerede_node.cli import main
from tests.files.terminals import drained
from tests.files.workbooks import workbook

LONG = "item,worker,label\n1,ann,cat\n1,bob,cat\n1,eve,dog\n"
LONG += "2,ann,dog\n2,bob,dog\n3,bob,cat\n3,eve,cat\n"
WIDE = [
    ["id", "ann", "bob", "eve"],
    [1, "cat", "cat", "dog"],
    [2, "dog", "dog"],
    [3, None, "cat", "cat"],
]


@pytest.fixture
def fuse(tmp_path, monkeypatch):
    """Runs the command on the text of its files."""
    monkeypatch.chdir(tmp_path)

    def run(answers, words="", truth=None, status=0):
        (tmp_path / "answers").write_bytes(
            answers.encode() if isinstance(answers, str) else answers
        )
        if truth:
            (tmp_path / "truth").write_text(truth)
            words += " --truth truth"
        result = CliRunner().invoke(
            main, ["fuse", "answers", *words.split()], catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    return run


def table(rows):
    return "\n".join(",".join("" if it is None else str(it) for it in row) for row in rows)


@pytest.mark.parametrize(("mode", "known"), [("fused", 30), ("fused", 0), ("estimate", 30)])
def test_it_gives_a_node_s_answers_to_the_bit(fuse, tmp_path, mode, known):
    rng, rows, truths = Random(1), [], []
    for item in map(str, range(80)):
        truths.append({"case": item, "truth": (truth := rng.randrange(4))})
        for source, skill in {"ann": 0.9, "bob": 0.7, "eve": 0.5, "truth": 0.6}.items():
            value = truth if rng.random() < skill else rng.randrange(4)
            row = {"case": item, "source": source, "value": value, "topic": "ab"[truth % 2]}
            rows += [row | {"belief": rng.choice([0.6, 0.9])}] * (rng.random() < 0.9)
    rng.shuffle(rows)
    truths, place = truths[:known], {"type": "t", "slot": "s"}
    words = "--json" + " --numbers" * (mode == "estimate")
    found = json.loads(fuse(json.dumps(rows), words, truths and json.dumps(truths)).stdout)
    with gerede.open(tmp_path / "space", source="judge") as client:
        client.define("t", {"s": mode})
        client.write("rows", [place | it for it in rows])
        client.write_many(
            "resolutions", [place | it | {"at": "2024-01-01T00:00:00Z"} for it in truths]
        )
        assert len(client.learn()) == (mode == "fused")
        slots = {it["case"]: it["slots"]["s"] for it in client.items("cases", "t")}
        weights = {it.agent: it.weight for it in client.ranking() if it.agent != "judge"}
        accuracies = {it.source: it.accuracy for it in client.sources("t")}
    fields = ("probability", "basis", "contested") if mode == "fused" else ("low", "high")
    assert {it["item"]: [it["answer"], *map(it.get, fields)] for it in found["answers"]} == {
        case: [it["value"], *map(it.get, fields)] for case, it in slots.items()
    }
    assert {it["source"]: it["weight"] for it in found["sources"]} == weights
    assert accuracies.items() <= {it["source"]: it["accuracy"] for it in found["sources"]}.items()


SAVED = {
    "other names": (LONG.replace("item,worker,label", "Task ID,annotator_id,Answer.label"), ""),
    "a row number too": (table([n or "id", it] for n, it in enumerate(LONG.split())), ""),
    "below a title": ("Labels;\n\n" + LONG.replace(",", ";"), ""),
    "spelt otherwise": (
        LONG.replace("1,eve,dog", "1,eve,DOG").replace("3,eve,cat", "3,eve,cat."),
        "",
    ),
    "with a gap": (LONG + "3,ann,\n", ""),
    "mapped": (
        LONG.replace("item,worker,label", "a,b,c"),
        "--map item=a --map source=B --map label=c",
    ),
    "recoded": (LONG.replace("dog", "2"), "--recode label:2=dog"),
    "wide": (table(WIDE), ""),
    "wide, from R": (table(WIDE).replace(",,", ",NA,"), "--gap NA"),
    "wide, in Excel": (workbook(labels=WIDE), ""),
    "wide, in JSON": (json.dumps([dict(zip(WIDE[0], it, strict=False)) for it in WIDE[1:]]), ""),
    "wide, from pandas": (
        "\n".join(json.dumps(dict(zip_longest(WIDE[0], [id / 1, *it]))) for id, *it in WIDE[1:]),
        "",
    ),
    "wide, with notes": (table([*it[:1], f"x{n}", *it[1:]] for n, it in enumerate(WIDE)), ""),
    "wide, with text": (table([f"x{n}", *it] for n, it in enumerate(WIDE)), "--ignore x0"),
}


@pytest.mark.parametrize(("file", "words"), SAVED.values(), ids=SAVED)
def test_a_table_gives_the_same_answers_in_any_shape(fuse, file, words):
    clean = fuse(LONG).stdout
    assert [it["answer"] for it in csv.DictReader(clean.splitlines())] == ["cat", "dog", "cat"]
    assert fuse(file, words).stdout == clean


def test_truths_may_have_a_file_or_a_column(fuse):
    apart = fuse(LONG, truth="Item,label\n1,Dog\n9,cat\n2,")
    assert "1,Dog,1.0,resolution" in apart.stdout
    assert "their item has no answer: 1 (line 3, '9')" in apart.stderr
    long = LONG.replace("label", "label,gold").replace("1,ann,cat", "1,ann,cat,Dog")
    wide = table(WIDE).replace("eve", "eve,ground truth").replace("cat,dog", "cat,dog,Dog")
    assert fuse(long).stdout == fuse(wide).stdout == apart.stdout


@pytest.mark.parametrize(
    ("file", "words", "truth", "message"),
    [
        (LONG.replace("item", "photo"), "", None, "give --map item=COLUMN"),
        (LONG.replace("worker,label", "who,what"), "", None, "give --map source=COLUMN"),
        (
            "item,who,what\n1,ann,cat\n2,bob,dog",
            "",
            None,
            "'who', 'what' have no answers in common",
        ),
        ("id,photo,worker,label\n1,p,a,x\n2,p,b,x", "", None, "may be one of 'photo'"),
        ("item,model,judge,label\n1,a,b,c", "", None, "may be any of 'model', 'judge'"),
        (LONG, "--map label=x", None, "--map names 'x', but the columns are"),
        (LONG, "", "item,truth\n1.0,cat", "truth: none of its items has an answer"),
        (LONG, "", "item,truth\n1,cat\n1,dog", "line 3: '1' has another truth at line 2"),
        (LONG, "--numbers", None, "answers: line 2, column 'label': 'cat' is not a number"),
        ("item,worker,label\n", "", None, "no rows"),
    ],
)
def test_what_is_in_doubt_is_named_and_nothing_is_written(
    fuse, tmp_path, file, words, truth, message
):
    assert message in fuse(file, f"{words} -o best.csv", truth, 1).stderr
    assert not (tmp_path / "best.csv").exists()


@pytest.mark.parametrize("item", ["2.0", "\uff12"])
def test_a_number_that_makes_another_name_is_pointed_out(fuse, item):
    assert f"{item!r} is not '2'" in fuse(LONG.replace("2,bob", f"{item},bob")).stderr


def test_truths_in_other_words_are_pointed_out(fuse):
    assert "no truth is among the labels" in fuse(LONG, truth="item,truth\n1,0").stderr
    recoded = fuse(LONG, "--recode truth:0=cat", "item,truth\n1,0")
    assert "1,cat,1.0" in recoded.stdout and "among the labels" not in recoded.stderr


def test_an_input_is_never_overwritten(fuse, tmp_path):
    assert "would be overwritten" in fuse(LONG, "--report ./answers", status=2).stderr
    assert (tmp_path / "answers").read_text() == LONG


def test_text_stays_text_in_the_page_the_terminal_and_the_spreadsheets(fuse, tmp_path):
    file = LONG.replace("ann", "<b>Zoë</b>").replace("cat", "=1+1\x1b[2J<i>")
    shown = fuse(file, "-o best.csv --sources who.csv --report page.html").output
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;Zoë" in page and "&lt;i&gt;" in page and "\x1b" not in page + shown
    assert "1,'=1+1" in (tmp_path / "best.csv").read_text()
    assert (tmp_path / "who.csv").read_bytes().startswith(b"\xef\xbb\xbfsource,")


def test_a_terminal_is_asked_and_gets_a_progress_bar(fuse, tmp_path):
    clean = fuse(LONG).stdout
    (tmp_path / "answers").write_text(LONG.replace("worker", "who"))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"1\n")
    command = [sys.executable, "-m", "gerede_node", "fuse", "answers"]
    printed = subprocess.check_output(command, stdin=terminal, stderr=terminal, text=True)
    os.close(terminal)
    shown = drained(keyboard)
    assert printed == clean
    assert b"Which column is the source" in shown and b"100%" in shown.partition(b"Fusing")[2]
