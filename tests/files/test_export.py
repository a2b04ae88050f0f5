import csv
import io
import json

import pytest

from gerede.records.requests import MAX_RECORD_BYTES
from tests.files.story import teach, tell


@pytest.fixture(scope="module")
def node(shared_api):
    tell(shared_api)
    # As large as a write may be, and so larger once it has its stamps.
    largest = {"source": "judge", "agent": "eve", "note": ""}
    largest["note"] = "x" * (MAX_RECORD_BYTES - len(json.dumps(largest)))
    shared_api.write("mutes", largest)
    return shared_api


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout_bytes.decode("utf-8-sig"), newline="")))


def test_an_export_restores_the_same_records_and_answers(node, api, gerede):
    export = gerede(node, "export").stdout_bytes
    for _ in range(2):
        assert gerede(api, "import records -", export).stderr == ""
        assert api.get("status")["digest"] == node.get("status")["digest"]
        assert api.get("answers", "digest") == node.get("answers", "digest")


def test_an_export_brings_its_fits_along(start_cluster, api, gerede):
    [taught] = start_cluster(1).apis
    tell(taught)
    teach(taught)
    gerede(api, "import records -", gerede(taught, "export").stdout_bytes)
    assert api.post("learn", {}).json()["ids"] == []
    assert api.get("answers", "digest") == taught.get("answers", "digest")
    [ann, *_] = map(json.loads, gerede(api, "sources quiz --json").stdout.splitlines())
    assert (ann["source"], ann["resolved"]) == ("ann", 26)
    assert "truths" in gerede(api, "learn").stdout and "é/1" in gerede(api, "review").stdout


def test_answers_come_as_json_lines_or_as_csv(node, gerede):
    for what, name in (("trust", "agent"), ("claims", "claim")):
        answers = node.items(what)
        if what == "trust":
            tried = [it for it in answers if it["rating"]["outcomes"]]
            untried = [it | {"rank": None} for it in answers if it not in tried]
            assert untried[0]["weight"] > tried[-1]["weight"]
            answers = [it | {"rank": rank} for rank, it in enumerate(tried, 1)] + untried
        assert [*map(json.loads, gerede(node, f"export {what}").stdout.splitlines())] == answers
        rows = table(gerede(node, f"export {what} --csv"))
        assert [(row[name], float(row["probability"])) for row in rows] == [
            (answer[name], answer.get("opinion", answer)["probability"]) for answer in answers
        ]


def test_a_case_is_a_row_with_a_column_for_each_slot(node, gerede):
    first, second = table(gerede(node, "export cases quiz --csv"))
    columns = ("case", "closed", "answer", "answer.truth", "state", "tags", "slot.case")
    assert [first[it] for it in columns] == ["q1", "true", "A", "A", "open", '["db"]', "-4"]
    # Bob started higher and was surer, which three outcomes do not undo.
    assert first["answer.favourite"] == '{"b":[1.5,null]}'
    assert [second[it] for it in columns] == ["q2", "false", "", "", "", "", ""]


def test_as_of_leaves_out_later_records(node, gerede):
    for what in ("", "claims"):
        assert gerede(node, f"export {what} --as-of 2020-01-01T00:00:00Z").stdout == ""


def test_a_spreadsheet_shows_text_as_it_is(api, gerede):
    shown = {
        **{it: f"'{it}" for it in ("=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\r=1")},
        "a;=1": "a;'=1",
        **{it: it for it in ("-1.5", "a-b", 'say "hi",\nthen=go')},
    }
    api.write("case-types", {"source": "me", "name": "t", "slots": {"=slot": {}}})
    row = {"source": "me", "type": "t", "slot": "=slot"}
    api.write("rows", [row | {"case": f"={n:02}", "value": it} for n, it in enumerate(shown)])
    rows = table(gerede(api, "export cases t --csv"))
    assert [row["'=slot"] for row in rows] == list(shown.values())
    assert rows[0]["case"] == "'=00"
    assert gerede(api, "export cases t --csv").stdout_bytes.startswith(b"case,")
    api.write("rows", row | {"case": "last", "value": "Zürich"})
    assert gerede(api, "export cases t --csv").stdout_bytes.startswith(b"\xef\xbb\xbfcase,")


@pytest.mark.parametrize("words", ["export --csv", "export cases", "export trust quiz"])
def test_wrong_usage_prints_no_table(node, gerede, words):
    assert gerede(node, words, status=2).stdout == ""
