"""Concurrent writes share a request, and each keeps its own outcome."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gerede import AsyncClient, Client
from gerede.client import gathering
from gerede.errors import Invalid, TooFewCopies, Unauthenticated
from gerede_node.local import until


def watched(client, on_send=lambda: None):
    """Gives the number of records in each request that the client sends."""
    sizes, transport = [], client._session.transport
    send = transport.send

    async def counted(request):
        sizes.append(len(json.loads(request.body)))
        on_send()
        return await send(request)

    transport.send = counted
    return sizes


def claims_of(api, ids):
    return [api.get("records", id)["claim"] for id in ids]


@pytest.fixture
async def tasks(shared_api, name):
    async with AsyncClient(shared_api.node.url, source=name) as client:
        yield client


async def test_tasks_share_requests_of_bounded_size(tasks, shared_api, monkeypatch):
    monkeypatch.setattr(gathering, "BATCH_RECORDS", 8)
    sizes, claims = watched(tasks), [f"gathered-{n}" for n in range(20)]
    ids = await asyncio.gather(*(tasks.say(it, True) for it in claims))
    assert sizes == [8, 8, 4] and claims_of(shared_api, ids) == claims


async def test_a_refused_write_fails_alone_and_names_its_own_record(tasks, shared_api):
    good, bad = {"claim": "fine", "vote": True}, {"claim": "odd", "belief": 2}
    first, refused, last = await asyncio.gather(
        *(tasks.write("opinions", it) for it in ([good] * 3, [good, bad], [good])),
        return_exceptions=True,
    )
    assert isinstance(refused, Invalid) and str(refused).startswith("record 1, field `belief`")
    stored = shared_api.items("records", source=tasks.source)
    assert sorted(it["id"] for it in stored) == sorted(first + last) and len(stored) == 4


async def test_the_others_are_stored_once_though_their_leader_is_cancelled(tasks, shared_api):
    writes = [asyncio.create_task(tasks.say(f"led-{n}", evidence_for=1)) for n in range(3)]
    watched(tasks, writes[0].cancel)
    ids = await asyncio.gather(*writes[1:])
    assert writes[0].cancelled() and claims_of(shared_api, ids) == ["led-1", "led-2"]
    assert shared_api.get("claims", "led-1")["opinions"] == 1


@pytest.mark.parametrize("error", [Unauthenticated("no"), None])
async def test_what_befalls_the_request_is_told_to_each(tasks, error):
    async def answer(call):
        calls.append(call)
        if error:
            raise error
        return {"ids": ["a", "b"], "copies": 1}

    calls, tasks.copies, tasks._session.write = [], 2, answer
    errors = await asyncio.gather(*(tasks.say(it, True) for it in "ab"), return_exceptions=True)
    assert len(calls) == 1
    assert [type(it) for it in errors] == [Unauthenticated if error else TooFewCopies] * 2
    assert error or [it.ids for it in errors] == [["a"], ["b"]]


def test_threads_gather_while_a_request_is_under_way(shared_api, name, monkeypatch):
    monkeypatch.setattr(gathering, "_WAIT_S", 60)
    claims = [f"threaded-{n}" for n in range(8)]
    with Client(shared_api.node.url, source=name) as client, ThreadPoolExecutor(8) as pool:
        writes = []

        def start_the_others():
            if not writes:
                writes.extend(pool.submit(client.say, it, True) for it in claims)
                [lane] = client._gathering._lanes.values()
                until(lambda: lane.open and len(lane.open.lines) == 8, "the others to join")

        sizes = watched(client, start_the_others)
        client.say("ahead", True)
        assert claims_of(shared_api, [it.result() for it in writes]) == claims
        assert sizes == [1, 8]


async def test_steps_of_many_runs_share_a_request_and_each_hears_of_its_own(tasks):
    sizes = watched(tasks)
    for step in range(4):
        stuck, busy = await asyncio.gather(
            tasks.journal(run="stuck", tool="get", args={}, result="same"),
            tasks.journal(run="busy", tool="get", args={"page": step}, result="same"),
        )
    assert sizes == [2] * 4
    assert (stuck.alarms, stuck.loop.steps) == (["looping"], [1, 2, 3, 4])
    assert (busy.alarms, busy.loop) == ([], None)


async def test_resolutions_and_memories_share_requests_too(tasks, shared_api):
    claims = [f"{tasks.source}-{truth}" for truth in (True, False)]
    shared_api.write("opinions", [{"source": "sure", "claim": it, "vote": True} for it in claims])
    known = await tasks.remember("The gathered boiler in the cellar leaks")
    sizes = watched(tasks)
    right, wrong, close, far = await asyncio.gather(
        *map(tasks.resolve, claims, (True, False)),
        tasks.remember("The gathered boiler in the cellar leaks badly"),
        tasks.remember("Quinces ripen late"),
    )
    assert sizes == [2, 2]
    assert (right.scores.right, wrong.scores.wrong) == (["sure"], ["sure"])
    assert [it.name for it in close.similar] == [known.claim] and far.similar == []
    assert len({known.claim, close.claim, far.claim}) == 3


async def test_no_caller_is_told_what_another_did_to_the_same_run_or_claim(tasks, monkeypatch):
    monkeypatch.setattr(gathering, "_WAIT_S", 60)
    calls = ({"run": "r", "tool": "get", "args": {"q": q}, "result": q} for q in (1, 1, 1, 1, 2))
    steps = await asyncio.gather(*(tasks.journal(**it) for it in calls))
    assert [it.alarms for it in steps] == [[], [], [], ["looping"], []]
    resolved = await asyncio.gather(*(tasks.resolve(tasks.source, it) for it in (False, True)))
    assert [it.scores.truth for it in resolved] == [False, True]
