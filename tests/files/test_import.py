import csv
import json
import os
import pty
import subprocess
import sys
from datetime import date
from hashlib import blake2b

import pytest

from gerede_node.local import until
from tests.files.terminals import drained
from tests.files.workbooks import workbook
from tests.support.nodes import Api

CLEAN = (
    'claim,source,vote,at,note\ndb,Zoë,true,2024-01-31,"saw it, twice"\ndns,bob,false,2024-02-13,\n'
)
SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace('"saw it; twice"', "saw it, twice"),
    "tabs": CLEAN.replace(",", "\t").replace("it\t", "it,"),
    "spaces": CLEAN.replace(",", ", ").replace(",  ", ", ").replace("bob", "bob\xa0"),
    "letter case": CLEAN.replace("claim,source", "Claim,SOURCE ").replace("true", "TRUE"),
    "dates": CLEAN.replace("2024-01-31", "31.01.2024").replace("2024-02-13", "13 Feb 2024"),
    "title": 'Votes, "final\nSource,the survey\n\n' + CLEAN,
    "excel hint": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("\ndns", "\n\n  \n,,,,\ndns") + ",,,,\n\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "joined": CLEAN.replace("dns", "\ufeffclaim,source,vote,at,note\ndns"),
    "decomposed": CLEAN.replace("ë", "e\u0308"),
    "short row": CLEAN.removesuffix(",\n"),
    "serial dates": CLEAN.replace("2024-01-31", "45322").replace("2024-02-13", "45335"),
    "spelt otherwise": CLEAN.replace("true", "Yes.").replace("false", "\uff2e\uff2f"),
    "json array": json.dumps([*csv.DictReader(CLEAN.splitlines())], indent=1).replace('""', "null"),
    "workbook": workbook(
        notes=[["Votes of the survey"]],
        votes=[
            ["Votes"],
            [],
            [None, "claim", "source", "vote", "at", "note"],
            [None, "db", "Zoë", True, date(2024, 1, 31), "saw it, twice"],
            [None, "dns", "bob", 0.0, "13.02.2024"],
        ],
    ),
    "json lines": (
        '{"Claim":"db","source":"Zoë","vote":"yes","at":"2024-01-31","note":"saw it, twice"}\r\n\n'
        '{"vote":false,"claim":"dns","source":"bob","at":"2024-02-13T01:00:00+01:00","note":null}'
    ),
}
SLOTS = {
    "answer": {"mode": "fused"},
    "size": {"type": "number"},
    "done": {"type": "boolean"},
    "grade": {"values": ["A", "B", 3, True]},
}


@pytest.fixture(scope="module")
def node(shared_api):
    shared_api.write("case-types", {"source": "me", "name": "quiz", "slots": SLOTS})
    return shared_api


def held(api):
    return api.get("status")["records"]


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_gives_the_same_records_however_it_was_saved(node, gerede, saved):
    gerede(node, "import opinions -", CLEAN)
    before = held(node)
    assert "2, of which 2 were there" in gerede(node, "import opinions -", saved).stdout
    assert held(node) == before
    [record] = node.items("records", claim="db")
    given = [record[field] for field in ("source", "vote", "at", "note")]
    assert given == ["Zoë", True, "2024-01-31T00:00:00Z", "saw it, twice"]


def test_another_encoding_must_be_named(node, gerede):
    file = "claim,source,vote\ncafé,ann,1\n".encode("cp1252")
    assert "--encoding" in gerede(node, "import opinions -", file, 1).stderr
    result = gerede(node, "import opinions - --encoding cp1252", file)
    assert result.stdout == "Imported opinions: 1.\n"
    assert node.get("claims", "café")["opinions"] == 1


def test_cells_are_typed_by_their_slot(node, gerede):
    file = "id,slot,x,other\n" + "".join(
        f"{case},{slot},{cell},9\n"
        for case, cells in {"t1": "007 007 Yes b", "t2": "true 2.50 0 3.0"}.items()
        for slot, cell in zip(SLOTS, cells.split(), strict=True)
    )
    words = "import rows - --map case=id --map value=X --set type=quiz --set source=ann"
    assert "dropped, as mapped to no field: 'other'" in gerede(node, words, file).stderr
    values = [
        [slot["value"] for slot in node.get("cases", "quiz", case)["slots"].values()]
        for case in ("t1", "t2")
    ]
    assert json.dumps(values) == '[["007", 7, true, "B"], ["true", 2.5, false, 3]]'


GOOD_ROWS = "case,slot,value,source,belief\n" + "c,answer,x,ann,\n" * 5000
BAD = [
    ("rows", GOOD_ROWS + "c,size,big,ann,", "line 5002, column 'value': 'big' is not a number"),
    ("rows", GOOD_ROWS + "c,grade,F,ann,", "line 5002, column 'value': this slot takes only"),
    ("rows", GOOD_ROWS + "c,colour,x,ann,", "line 5002, column 'slot': type 'quiz' has no slot"),
    ("rows", GOOD_ROWS + "c,size,1,ann,0.5", "line 5002, column 'slot': 'size' is not fused"),
    ("rows", "case,slot,value,source\nc,answer,,ann", "every row's `value` is empty"),
    ("rows", "case,slot,ann,bob\nc,answer,x,y", "or --wide source"),
    ("rows", "case,slot,value,source\nc,size,NA,ann", "give --gap 'NA'"),
    ("outcomes", "agent,score,source\na,won,b", "give --recode 'score:won=NEW'"),
    ("opinions --wide source", "claim,ann,Ann\na,1,0", "this column twice: 'ann'"),
    ("opinions --wide source", "claim,ann,bob\na,1,maybe", "line 2, column 'bob': 'maybe'"),
    ("opinions --wide source --ignore x", "claim,ann\na,1", "'x', which --ignore names"),
    ("opinions --sheet b", workbook(a=[["claim"]]), "no sheet 'b', only 'a'"),
    ("opinions", workbook(a=[["claim", "source", "vote"], [], ["a", "b", 7]]), "row 3, column"),
    ("opinions", workbook(a=[["claim"]])[:200], "no sound .xlsx workbook"),
    ("opinions", b"\xd0\xcf\x11\xe0\xa1", "old .xls workbook"),
    ("opinions", '[{"claim":"a","source":"b","vote":1},\n]', "line 2: JSON is malformed"),
    ("rows", GOOD_ROWS + "c,answer,x,,", "line 5002, column 'source': it is empty"),
    ("rows", GOOD_ROWS + "c,answer,x,ann,2", "line 5002, column 'belief': expected `float` <= 1"),
    ("rows", GOOD_ROWS + "c,answer,x,y,ann,1", "line 5002: the header has 5 cells and this row 6"),
    ("rows", GOOD_ROWS + 'c,answer,"x,ann,\nc', "line 5002: the quotes"),
    ("rows", GOOD_ROWS + f"c,answer,{'x' * 300_000},ann,", "line 5002: "),
    ("opinions", 'claim,source,vote,note\na,b,1,"x\ny"\na,b,2,', "line 4, column 'vote'"),
    ("opinions", "claim,source,vote,at\na,b,1,2999-01-01", "column 'at': 2999-01-01 is more"),
    ("opinions", "claim,vote\na,1", "`source` is missing; give --map source=COLUMN"),
    ("opinions", "claim,source,vote,Vote\na,b,1,0", "the header has this column twice"),
    ("opinions --map vote=v", "claim,source,w\na,b,1", "--map names 'v', but the columns are"),
    ("opinions --map note=n", "claim,source,vote\na,b,1", "no line has 'n'"),
    ("opinions --map votes=v", CLEAN, "no field 'votes'"),
    ("opinions --set vote=maybe", CLEAN, "--set vote: 'maybe' is not true or false"),
    ("opinions", '[\n  {"claim": "a"}\n]', "object 1: `vote` is missing"),
    ("opinions", '{"claim":"a","source":"b","belief":NaN}', "at 'NaN}'"),
    ("opinions", '{"claim":"a","source":"b","vote":' + "[" * 5000, "line 1: "),
    ("opinions", "", "no rows"),
    ("opinions", "claim,source,vote,key\na,b,1,k\na,b,1,k\na,b,0,k", "line 2 has this key"),
    ("retractions", f"source,target\na,{'0' * 26}", "line 2, column 'target'"),
    ("records", "id,kind,source,agent\n1,mute,a,", "line 2: it cannot be written as JSON"),
    ("records", '{"claim":"a"}', "needs a `kind`"),
    ("records", "id,kind,source,agent\n1,mute,a,b", "column 'id'"),
]


@pytest.mark.parametrize(("words", "file", "message"), BAD, ids=[it[2] for it in BAD])
def test_a_bad_row_is_named_and_nothing_is_written(node, gerede, words, file, message):
    before = held(node)
    words += " --set type=quiz" if words == "rows" else ""
    assert message in gerede(node, f"import {words} -", file, 1).stderr
    assert held(node) == before


@pytest.mark.parametrize(
    "option",
    ["--date-format %d%d", "--date-format %d.%m", "--timezone Mars", "--encoding hex", "--map at"],
)
def test_a_bad_option_is_wrong_usage(node, gerede, option):
    assert option.split()[0] in gerede(node, f"import opinions - {option}", CLEAN, 2).stderr


def test_a_dry_run_writes_nothing(node, gerede):
    before = held(node)
    result = gerede(node, "import opinions - --dry-run --json", "claim,source,vote\ndry,a,1")
    assert json.loads(result.stdout) == {"records": 1, "repeated": 0, "dry_run": True}
    assert held(node) == before


def test_equal_rows_are_distinct_and_the_last_wins(node, gerede):
    file = "value\n" + "1\n2\n" * 3000 + "1\n"
    for _ in range(2):
        gerede(
            node,
            "import rows - --set type=quiz --set case=flip --set slot=size --set source=a",
            file,
        )
        case = node.get("cases", "quiz", "flip")
        assert (case["rows"], case["slots"]["size"]["value"]) == (6001, 1)


def test_a_grown_file_adds_only_its_new_rows(node, gerede):
    def outcomes(scores, skipped=0):
        words = "import outcomes - --set source=judge --set agent=grown"
        told = gerede(node, words, "\n".join(["score", *scores])).stderr
        assert f"whose {skipped} records are skipped" in told if skipped else not told
        return node.get("trust", "grown")["rating"]["outcomes"]

    assert [outcomes("11"), outcomes("110", 2), outcomes("11011", 3)] == [2, 3, 5]
    assert [outcomes(it) for it in ("11", "110", "11011")] == [5, 5, 5]
    # This one holds the whole of the second import, and the last only starts like them all.
    assert [outcomes("1100", 3), outcomes("10")] == [6, 8]


def test_a_named_batch_numbers_its_rows(node, gerede):
    words = "import outcomes - --set source=judge --set agent=q --batch "
    for name, file, outcomes in (("log", "1", 1), ("log", "1\n0", 2), ("again", "1\n0", 4)):
        gerede(node, words + name, f"score\n{file}")
        assert node.get("trust", "q")["rating"]["outcomes"] == outcomes
    assert "line 3, `key`" in gerede(node, words + "log", "score\n1\n1\n", 4).stderr


def test_an_import_by_the_first_release_is_not_repeated(node, gerede):
    record = {"kind": "outcome", "source": "judge", "agent": "old", "score": 1.0}
    name = blake2b(json.dumps(record, separators=",:").encode(), digest_size=10).hexdigest()
    node.write("outcomes", record | {"key": f"{name}-000000000"})
    result = gerede(node, "import outcomes -", "source,agent,score\njudge,old,1")
    assert "1, of which 1 were there already" in result.stdout


def test_a_closed_case_stops_a_new_import_but_not_a_rerun(node, gerede):
    words = "import rows - --set type=quiz --set slot=answer --set source=ann"
    file = "case,value\n" + "open,x\n" * 5000 + "shut,x\n"
    gerede(node, words, file)
    node.write("closings", {"source": "me", "type": "quiz", "case": "shut"})
    before = held(node)
    gerede(node, words, file)
    assert "line 5002: its case is closed" in gerede(node, words, file.replace("x", "y"), 1).stderr
    assert held(node) == before


def test_records_may_use_a_type_that_the_file_defines(node, gerede):
    lines = [
        {"kind": "case_type", "name": "fresh", "slots": {"n": {"type": "number"}}},
        {"kind": "row", "type": "fresh", "case": 1, "slot": "n", "value": "4"},
    ]
    gerede(node, "import records - --set source=me", "\n".join(map(json.dumps, lines)))
    assert node.get("cases", "fresh", "1")["slots"]["n"]["value"] == 4


@pytest.mark.parametrize(
    ("kind", "stance", "subject"),
    [
        ("opinions", "vote", "--map claim=it"),
        ("rows", "value", "--map case=it --set type=quiz --set slot=answer"),
    ],
)
def test_resolutions_that_score_nobody_are_told(node, gerede, kind, stance, subject):
    def warns(name, option=""):
        words = f"import resolutions - {subject} --set source=judge {option}"
        return "score nobody" in gerede(node, words, f"it,truth\n{name},yes").stderr

    assert warns("early")
    gerede(node, f"import {kind} - {subject}", f"it,source,{stance}\nearly,a,yes\nlate,a,yes")
    assert warns("early")
    assert warns("misspelt", "--dry-run")
    assert not warns("late", "--dry-run")
    assert not warns("late")


def test_a_token_signs_the_rows_and_bounds_their_source(start_cluster, gerede):
    cluster = start_cluster(1)
    command = [sys.executable, "-m", "gerede_node", "token", "ann", "--role", "agent"]
    token = subprocess.check_output([*command, "--secret-file", cluster.secret_file], text=True)
    api = Api(cluster.nodes[0], token.strip())
    refusal = gerede(api, "import opinions -", "claim,source,vote\na,ann,1\na,bob,1", 1).stderr
    assert "line 3, column 'source': this token writes only as 'ann'" in refusal
    gerede(api, "import opinions -", "claim,vote\na,1")
    assert [record["source"] for record in api.items("records")] == ["ann"]


def test_an_interrupted_import_resumes_on_another_node(start_cluster, gerede, tmp_path):
    cluster, rows = start_cluster(2), 40_000
    first, second = cluster.apis
    file = tmp_path / "counts.csv"
    file.write_text("claim,source,evidence_for\n" + "c,ann,1\n" * rows)
    command = [sys.executable, "-m", "gerede_node", "import", "opinions", file]
    with subprocess.Popen([*command, "--url", first.node.url]) as process:
        until(lambda: held(first), "the first rows")
        process.kill()
    gerede(second, f"import opinions {file}")
    cluster.converge()
    assert first.get("claims", "c")["opinions"] == rows


def test_a_terminal_gets_a_progress_bar(node, tmp_path):
    file = tmp_path / "votes.csv"
    file.write_text(CLEAN, "utf-8")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "gerede_node", "import", "opinions", file]
    subprocess.run([*command, "--url", node.node.url], stderr=terminal, check=True)
    os.close(terminal)
    assert b"100%" in drained(screen).partition(b"Writing")[2]


def test_a_map_that_is_the_wrong_way_round_is_pointed_out(gerede, shared_api):
    file = "claim,worker,vote\ndb,ann,yes\n"
    result = gerede(shared_api, "import opinions - --map worker=source", file, status=1)
    assert "--map source=worker" in result.output
