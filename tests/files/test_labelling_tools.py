"""Files as labelling tools, arenas and databases write them."""

import json
import sys

import pytest

from tests.files.workbooks import workbook

SLOTS = {"label": {"mode": "fused"}, "owner": {}, "grade": {"values": ["Not sure", "Yes"]}}
ROWS = "import rows - --set type=t --set slot=label"


@pytest.fixture(scope="module")
def node(shared_api):
    shared_api.write("case-types", {"source": "me", "name": "t", "slots": SLOTS})
    return shared_api


def said(node, case):
    return [(it["source"], it["value"]) for it in node.items("cases", "t", case, "rows")]


@pytest.mark.parametrize(
    ("case", "option", "file"),
    [
        ("g1", "", "case,source,value\ng1,ann,cat\ng1,bob,\ng1,eve, "),
        ("g2", "--gap NA --gap -", "case,source,value\ng2,ann,cat\ng2,bob,NA\ng2,eve,-"),
        ("g3", "--recode value:skip=", "case,source,value\ng3,ann,cat\ng3,bob,Skip\ng3,eve"),
        (
            "g4",
            "--set case=g4",
            '[{"source":"ann","value":"cat"},{"source":"bob"},{"source":"eve","value":""}]',
        ),
        ("g5", "--wide source", "case,ann,bob,eve\ng5,cat,,"),
        (
            "g6",
            "--wide source --ignore Text",
            '{"case":"g6","text":"x","ann":"cat","bob":null,"eve":""}',
        ),
        ("g7", "--wide source", ",case,ann,bob,eve\n0,g7,cat"),
        ("g8", "--wide source", workbook(a=[["case", "ann", "bob", "eve"], ["g8", "cat"]])),
    ],
    ids=lambda it: it if len(it) == 2 else "",
)
def test_gaps_are_skipped_and_counted(node, gerede, case, option, file):
    assert "empty values that are skipped: 2 (" in gerede(node, f"{ROWS} {option}", file).stderr
    assert said(node, case) == [("ann", "cat")]


def test_what_looks_like_a_gap_is_kept_and_pointed_out(node, gerede):
    assert "give --gap 'NA'" in gerede(node, ROWS, "case,source,value\nna,ann,NA").stderr
    assert said(node, "na") == [("ann", "NA")]


def test_null_and_empty_text_are_values_of_a_latest_slot(node, gerede):
    words = "import rows - --set type=t --set slot=owner --set case=n --set source=a"
    gerede(node, words, '{"value":""}\n{"value":null}')
    assert said(node, "n") == [("a", ""), ("a", None)]


def test_a_wide_table_may_have_a_column_for_each_slot(node, gerede):
    words = "import rows - --set type=t --wide slot"
    gerede(node, words, "case,source,owner,grade\nw,ann,bob,NOT-SURE.")
    slots = node.get("cases", "t", "w")["slots"]
    assert (slots["owner"]["value"], slots["grade"]["value"]) == ("bob", "Not sure")


def test_a_batch_with_short_rows_and_named_zones(node, gerede):
    file = (
        '"HITId","WorkerId","SubmitTime","Answer.label","Approve","Reject"\n'
        '"h","A","Fri Nov 01 08:00:00 PDT 2024","oak"\n"h","B","Mon Nov 04 08:00:00 PST 2024","elm"'
    )
    columns = "case=HITId", "source=WorkerId", "value=Answer.label", "at=SubmitTime"
    told = gerede(node, " --map ".join([ROWS, *columns]), file).stderr
    assert "shorter than the header, whose last cells count as empty: 2" in told
    rows = [(it["value"], it["at"]) for it in node.items("cases", "t", "h", "rows")]
    assert rows == [("oak", "2024-11-01T15:00:00Z"), ("elm", "2024-11-04T16:00:00Z")]


def test_words_are_recoded_in_any_spelling(node, gerede):
    winners = "left", "Right", "LEFT", "tie", "void"
    file = json.dumps([{"agent": "x", "opponent": "y", "score": it} for it in winners])
    codes = "score:left=1", "score:right=0", "score:tie=0.5", "score:void="
    gerede(node, " --recode ".join(["import outcomes - --set source=arena", *codes]), file)
    assert [it["score"] for it in node.items("records", source="arena")] == [1, 0, 1, 0.5]


@pytest.mark.parametrize("kind", ["rows", "records --set kind=row"])
def test_the_newest_row_wins_wherever_it_stands(node, gerede, kind):
    case, (path, *option) = kind.split()[0], kind.split(" ", 1)
    words = f"import {path} - --set type=t --set slot=owner --set case={case} --set source=a "
    file = "value,at\nnew,2025-01-01\nold,2023-01-01\nnewer,2025-01-01\nmiddle,2024-01-01"
    gerede(node, words + "".join(option), file)
    assert [value for _, value in said(node, case)] == ["old", "middle", "new", "newer"]


@pytest.mark.parametrize(
    ("case", "cells", "values"),
    [
        ("q1", ['"Emma" by Austen', 'a 12" disc', '"open'], None),
        ("q2", ['"open', "plain", 'six feet 2"'], None),
        ("q3", ['"a ""b"""', '"two\nlines\tand a tab"'], ['a "b"', "two\nlines\tand a tab"]),
    ],
)
def test_quotes_in_tsv_are_text_unless_a_spreadsheet_put_them_there(
    node, gerede, case, cells, values
):
    file = "case\tsource\tvalue\n" + "".join(f"{case}\tann\t{it}\n" for it in cells)
    gerede(node, ROWS, file)
    assert [value for _, value in said(node, case)] == (values or cells)


def test_a_workbook_names_the_extra_that_it_needs(node, gerede, monkeypatch):
    file = workbook(a=[["case"]])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert "gerede[excel]" in gerede(node, ROWS, file, 1).stderr


def test_records_are_found_by_the_start_of_their_key(node):
    def keys():
        return [it["key"] for it in node.items("records", source="k", key_prefix="job-1")]

    opinion = {"source": "k", "claim": "c", "vote": True}
    assert keys() == []
    node.write("opinions", [opinion | {"key": it} for it in ("job-1é", "job-2", "job-1")])
    node.write("opinions", opinion | {"source": "other", "key": "job-1"})
    assert keys() == ["job-1é", "job-1"]
