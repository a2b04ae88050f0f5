"""Replies are bounded in bytes, and large requests are taken a piece at a time."""

import json
from unittest.mock import Mock

import pytest

from gerede.errors import Invalid
from gerede.model import coherence, limits
from gerede.model.cases import CaseFile
from gerede.questions import answers, history, learning, lists, runs
from gerede.questions.queries import CasesQuery, ClaimsQuery, FactsQuery, Paged, ReviewQuery
from gerede.records.blocks import decode, encode
from gerede.records.requests import parse, parsing
from gerede.space import richness, writer
from gerede.work import finish

LONG = "." * 2000
ROOM = 10_000


def record(kind, source="s", **fields):
    return {"kind": kind, "source": source, **fields}


def row(source, case, slot, value):
    return record("row", source, type="t", case=case, slot=slot, value=value)


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    monkeypatch.setattr(limits, "MAX_REPLY_BYTES", ROOM)


def test_the_lists_in_a_case_share_one_bound_and_its_fold_keeps_no_long_value(desk):
    slots = {"logs": {"mode": "many"}, "more": {"mode": "many"}, "cause": {"mode": "fused"}}
    desk.write(record("case_type", name="t", slots=slots))
    desk.write(*(row(by, "c", it, f"{n}{LONG}") for n in range(30) for it in slots for by in "ab"))
    desk.write(*(row(f"s{n}", "c", "cause", f"{n}{LONG}") for n in range(30)))
    answer = desk.ask(answers.case, "t", "c", True)
    assert len(encode(answer)) < 2 * ROOM + 2000
    assert all(it.truncated for it in answer.slots.values())
    shown = [json.loads(bytes(it)) for it in answer.slots["logs"].values]
    assert shown == [f"{n}{LONG}" for n in range(5)]
    assert len(encode(finish(desk.views.folds.of(CaseFile, "t", "c")).mentions)) < 20_000


def test_a_page_of_large_items_ends_early_and_the_pages_miss_none(desk):
    desk.write(record("case_type", name="t", slots={"a": {"mode": "fused"}}))
    desk.write(record("listener", "ear"))
    for n in range(12):
        desk.write(
            row("s", f"c{n}", "a", LONG),
            record("announcement", fact=f"f{n}", body=LONG),
            record("entry", text=f"{n}{LONG}"),
            record("memory", text=f"{n}{LONG}"),
            record("memory", "doubter", text=f"{n}{LONG}", belief=0.5),
        )
    desk.deliver()
    for question, query, *names in (
        (lists.cases, CasesQuery, "t"),
        (lists.claims, ClaimsQuery),
        (lists.facts, FactsQuery),
        (lists.lineage, Paged, "ear"),
        (lists.unread, Paged, "ear"),
        (history.inbox, Paged, "ear", desk.now_ms),
        (runs.coherence, Paged, "s"),
        (learning.review, lambda **it: ReviewQuery(type="t", **it)),
    ):
        pages = [desk.ask(question, query(), *names)]
        while pages[-1].items and pages[-1].next:
            pages.append(desk.ask(question, query(cursor=pages[-1].next), *names))
        assert max(len(encode(it)) for it in pages) < 1.6 * ROOM, question
        items = [encode(it) for page in pages for it in page.items]
        assert len(items) == len(set(items)) == 12, question


def test_a_large_body_is_parsed_in_pieces_and_a_fault_keeps_its_place():
    rows = [row("s", str(n), "a", [[0]] * 8000) for n in range(10)]
    assert len(list(parsing(json.dumps(rows).encode(), None))) >= 4
    assert [it.case for it in parse(json.dumps(rows).encode())] == list("0123456789")
    rows[7]["belief"] = 2
    with pytest.raises(Invalid, match="record 7, field `belief`"):
        parse(json.dumps(rows).encode())


def test_entries_are_compressed_before_the_writer_has_them_and_to_the_same_end(
    open_desk, monkeypatch
):
    entries = [record("entry", run="ab"[n % 2], text=f"step {n * n}") for n in range(40)]
    entries[20] = record("entry", run="a", tool="ls")
    stamps = []
    for is_ahead in False, True:
        (desk := open_desk()).write(*entries[:5])
        records = parse(json.dumps(entries[5:]).encode())
        if is_ahead:
            finish(desk.store.richness.measure_ahead(records, desk.views))
            monkeypatch.setattr(richness, "measure_richness", Mock(side_effect=AssertionError))
        finish(desk.draft().admit(records))
        stamps.append([it.richness for it in records])
    assert stamps[0] == stamps[1] and len(set(stamps[0])) > 10


def test_a_long_window_is_compressed_by_excerpts(monkeypatch):
    monkeypatch.setattr(coherence.zlib, "compress", compress := Mock(wraps=coherence.zlib.compress))
    assert coherence.measure_richness(["idle " * 50_000] * 10, 1.0) < 0.1
    assert len(compress.call_args.args[0]) < 270_000


def test_a_peers_large_block_is_decoded_in_steps(desk):
    desk.write(*(record("announcement", fact="f", body="." * 200_000) for _ in range(6)))
    lines = [*desk.store.index.lines(range(1, 7)), b"-"]
    assert len(list(writer._decoded(lines, []))) == 3
    assert finish(writer._decoded(lines, [decode(lines[0])])) == list(map(decode, lines))
