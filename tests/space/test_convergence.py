"""Answers are a function of the set of records, whatever happened on the way."""

import json
from itertools import groupby
from random import Random

import pytest

from gerede.index import index
from gerede.index.register import Lens
from gerede.questions import answers, lists, ranking, runs
from gerede.questions.queries import (
    ClaimsQuery,
    Paged,
    RecordsQuery,
    RunsQuery,
    StepsQuery,
    TrustQuery,
)
from gerede.questions.records import records as list_records
from gerede.records.blocks import encode
from gerede.sqlite import scratch
from gerede.views import folds, ratings
from gerede.views.views import Views
from gerede.work import finish
from tests.space.histories import AGENTS, history

SEEDS = range(40)


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    """Makes every subject a large one, with memos and many pauses."""
    monkeypatch.setattr(index, "PAGE_BYTES", 700)
    monkeypatch.setattr(folds, "_MEMO_BYTES", 500)
    monkeypatch.setattr(folds, "_CACHE_BYTES", 8000)
    monkeypatch.setattr(ratings, "_REPLAY_STEP", 1)
    monkeypatch.setattr(ratings, "_LARGE_RECORDS", 3)
    monkeypatch.setattr(folds, "_FED_BYTES", 300)


def everything(views):
    """The bytes of every answer and list."""
    page = Paged(limit=1000)
    questions = [answers.digest(views), ranking.agents(views, TrustQuery()), views.folds.policy()]
    questions += [answers.claim(views, claim, explain=True) for claim in "pq"]
    questions.append(lists.claims(views, ClaimsQuery(order="conflict")))
    for agent in AGENTS:
        questions += [answers.knows(views, agent, fact) for fact in "fg"]
        questions += [it(views, page, agent) for it in (lists.derivations, lists.lineage)]
        questions.append(runs.coherence(views, page, agent))
    questions.append(runs.runs(views, RunsQuery()))
    for it in finish(runs.runs(views, RunsQuery())).items:
        questions.append(runs.steps(views, StepsQuery(), it.agent, it.run))
    return [encode(finish(question)) for question in questions]


def feed_roughly(desk, lines, rng):
    """In any order and more than once, between restarts and half-finished reads."""
    lines = lines + rng.sample(lines, len(lines) // 5)
    rng.shuffle(lines)
    reads = []
    while lines:
        desk.receive(*(lines.pop() for _ in range(min(len(lines), rng.randint(1, 5)))))
        match rng.randrange(12):
            case 0:
                desk.store.save()
            case 1:
                desk.restart()
                reads = []
            case 2:
                desk.digest()
            case 3 | 4 | 5:
                reads.append(answers.digest(desk.views))
            case 7:
                reads.append(desk.views.disputes.catch_up())
            case 8:
                reads.append(runs.runs(desk.views, RunsQuery()))
            case 6:
                reads.append(desk.views.trust.weights([rng.choice(AGENTS)]))
        for read in reads:
            for _ in range(rng.randrange(8)):
                next(read, None)
    for read in reads:
        finish(read)


@pytest.mark.parametrize("seed", SEEDS)
def test_any_order_and_duplication_gives_the_same_bytes_as_a_rebuild(open_desk, seed):
    rng = Random(seed)
    lines = [*history(rng, 150), b"", b'{"kind":"rumour"}', b"\xff\x00"]
    calm, rough = open_desk(), open_desk()
    calm.receive(*lines)
    feed_roughly(rough, lines, rng)
    assert rough.store.index.digest == calm.store.index.digest
    assert (rough.store.index.totals.records, rough.store.index.totals.unread) == (153, 3)
    expected = everything(calm.views)
    assert everything(rough.views) == expected
    assert everything(finish(rough.views.rebuilt())) == expected
    listed = [finish(list_records(it.views, RecordsQuery(limit=1000))) for it in (calm, rough)]
    assert encode(listed[0]) == encode(listed[1])


@pytest.mark.parametrize("seed", SEEDS[:15])
def test_as_of_answers_as_if_later_records_were_not_there(open_desk, seed):
    rng = Random(seed)
    records = [json.loads(line) for line in history(rng, 120)]
    # A node refuses a retraction that comes before its target, so its id is the greater.
    records = [it for it in records if it.get("target", "") < it["id"]]
    # An agent that has met no opponent is rated by itself.
    records = [it for it in records if seed % 2 or not it.get("opponent")]
    lines = {json.dumps(it).encode(): it["id"] for it in records}
    whole, early = open_desk(), open_desk()
    last = rng.choice(sorted(lines.values())[40:-5])
    half = list(lines)[::2]
    whole.receive(*half)
    everything(whole.store.as_of(last))
    whole.receive(*list(lines)[1::2])
    early.receive(*(line for line, id in lines.items() if id <= last))
    if seed % 3:
        # The past borrows from the live ratings what they have settled.
        finish(whole.views.trust.ratings.settle())
    for agent in AGENTS:
        alone = Views(scratch(), whole.store.index, Lens.as_of(last), whole.views)
        assert finish(alone.trust.answer(agent)) == finish(early.views.trust.answer(agent))
    assert everything(whole.store.as_of(last)) == everything(early.views)


def live(lines):
    """The records that count, worked out the slow and obvious way."""
    by_id = sorted((json.loads(line)["id"], line) for line in lines)
    bodies = [json.loads(next(rivals)[1]) for _, rivals in groupby(by_id, lambda it: it[0])]
    retries = {}
    for record in bodies:
        write = (record["source"], record["key"]) if "key" in record else record["id"]
        retries.setdefault(write, []).append(record)
    targets = {first.get("target") for first, *_ in retries.values()}
    return [
        group[0]
        for group in retries.values()
        if group[0]["kind"] != "retraction" and not any(it["id"] in targets for it in group)
    ]


@pytest.mark.parametrize("seed", SEEDS[:15])
def test_void_records_are_as_if_never_written(open_desk, seed):
    rng = Random(seed)
    records = [json.loads(line) for line in history(rng, 150)]
    for record in records:
        # One's own retractions do not undo the side one took, which is tested by itself.
        record |= {"source": "ant-keeper"} if record["kind"] == "retraction" else {}
    lines = [json.dumps(record).encode() for record in records]
    kept = live(lines)
    assert 60 < len(kept) < 140
    full, clean = open_desk(), open_desk()
    feed_roughly(full, lines, rng)
    clean.receive(*(json.dumps(record).encode() for record in kept))
    for desk in (full, clean):
        desk.write({"kind": "absorption", "source": "ant-keeper", "fact": "same agents"})
    assert everything(full.views)[1:] == everything(clean.views)[1:]
