"""What is a loop and what is work, in steps of calls and in steps of text."""

import json
import math
from itertools import count
from random import Random
from uuid import UUID

import pytest
from pytest import approx

import gerede
from tests.model.test_coherence import WORK
from tests.model.test_repetition import prose

FILES = ["cart", "tax", "users", "mail", "auth", "search", "admin", "orders", "stock", "views"]
MOODS = ["so", "very", "still", "quite", "all", "too", "ever", "oddly", "truly", "now"]
PHRASE = [f"The garden is {mood} quiet tonight." for mood in MOODS]
_agents = count()


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    with gerede.open(tmp_path_factory.mktemp("loops")) as client:
        yield client


@pytest.fixture
def agent(space):
    """The client, as an agent that is new."""
    space.source = f"agent-{next(_agents)}"
    return space


def uuid(n):
    return str(UUID(int=Random(n).getrandbits(128)))


def call(args, result="same", tool="search", **more):
    return {"tool": tool, "args": args, "result": result, **more}


def play(agent, steps, run="r"):
    """What each step is told."""
    steps = [{"text": it} if isinstance(it, str) else it for it in steps]
    return [agent.journal(run=run, **step) for step in steps]


def first_alarm(agent, steps, run="r"):
    told = play(agent, steps, run)
    return next((n for n, step in enumerate(told, 1) if "looping" in step.alarms), None)


def assert_left_alone(agent, steps, run="r"):
    assert [step.alarms for step in play(agent, steps, run)] == [[]] * len(steps)
    trust = agent.trust(agent.source)
    assert (trust.weight, trust.alarms) == (0.5, [])


HEALTHY = {
    "files": [call({"path": it}, "x = 1", "read_file") for it in FILES],
    "files, with one thought": [call({"path": it}, text="Reading the next.") for it in FILES],
    "files, after one thought": [s for it in FILES for s in ("Reading the next.", call(it))],
    "deletions": [call({"id": uuid(n)}, "ok", "delete") for n in range(30)],
    "approvals": [call({"request_id": uuid(n)}, "ok", "approve") for n in range(10)],
    "telephone calls": [call({"call_id": n, "now": True}, "ok", "hang_up") for n in range(10)],
    "pages": [call({"page": n}, [], "list") for n in range(12)],
    "a cursor": [call({}, {"items": [], "next": n}, "list") for n in range(12)],
    "a queue": [call({}, {"id": uuid(n)}, "pop") for n in range(12)],
    "a poll": [call("job", f"12:00:{n:02} {n}% done") for n in range(12)],
    "a countdown": [call("job", f"ready in {60 - n}s") for n in range(12)],
    "a poll, and sleep": [s for n in range(9) for s in (call("job", n), call(5, "ok", "sleep"))],
    "a poll, at times still": [call("job", n // 3) for n in range(12)],
    "a marked poll": [s for _ in range(9) for s in (call("job", poll=True), call(5, "ok", "nap"))],
    "edit and test": [s for n in range(9) for s in (call(n, "ok", "edit"), call({}, "passed"))],
    "fewer failures": [
        s for n in range(6) for s in (call(n, "ok", "edit"), call({}, f"Error: {9 - n} failed"))
    ],
    "a flaky call": [
        s
        for n in range(5)
        for s in (call("x", "Error: busy"), call("x", "Error: busy"), call("x", n))
    ],
    "different calls that fail": [call(it, "Error: not found") for it in FILES],
    "unknown arguments": [{"tool": "search", "result": "Error: no"}] * 10,
    "thinking": [call({"thought": it}, "", "think") for it in WORK],
    "long results that differ late": [call({}, f"{'x' * 9000}{n}{'x' * 9000}") for n in range(5)],
    "files, as text": [f'read_file({{"path": "src/shop/models/{it}.py"}})' for it in FILES],
    "files, as JSON": [json.dumps({"tool": "read_file", "args": {"path": it}}) for it in FILES],
    "files, as words": [f"read_file path={it}" for it in FILES],
    "headers": [f"Add the header to {it}.py" for it in FILES],
    "headers, at length": [f"{WORK[0]} {WORK[1]} Add the header to {it}.py" for it in FILES],
    "headers, by name": [f"Add the header to {it.title()}Service" for it in FILES],
    "headers, written out": [f'write(path="{it}", text="{prose(0, 80)}")' for it in FILES],
    "pages, as text": [f"list_orders(page={n}) -> 50 orders" for n in range(12)],
    "pages, as prose": [f"Fetched page {n} of the orders" for n in range(12)],
    "a poll, as text": [f"get_status(job=7)\nrows copied: {n}" for n in range(12)],
    "a poll, as prose": [f"The export is {5 * n}% done" for n in range(12)],
}


@pytest.mark.parametrize("name", HEALTHY)
def test_work_raises_no_alarm_and_costs_no_weight(agent, name):
    assert_left_alone(agent, HEALTHY[name])


NOISE = {
    "nothing": lambda n: call("q"),
    "thoughts": lambda n: call("q", text=prose(n)),
    "reasoning": lambda n: call({"q": 1, "reasoning": prose(n)}),
    "call ids": lambda n: call({"q": 1, "call_id": f"call_{uuid(n)}", "tool_call_id": n}),
    "spaces and order": lambda n: call(['{"a":1,"b":2}', '{"b": 2, "a": 1}'][n % 2]),
    "no result": lambda n: {"tool": "search", "args": {}},
    "a time": lambda n: call("q", f"[2027-01-31T09:{n:02}:00.{n}Z] nothing at 9:0{n}:00"),
    "seconds": lambda n: call("q", {"found": 0, "timestamp": 1_800_000_000 + n, "took_ms": n}),
    "a request id": lambda n: call("q", {"found": 0, "meta": {"requestId": uuid(n)}}),
    "a quoted request id": lambda n: call("q", [json.dumps({"x-request-id": uuid(n)})]),
    "a bare request id": lambda n: call("q", f"nothing (req_{uuid(n)[:8]}1)"),
    "a duration": lambda n: call("q", f"no tests ran in 0.{n}3s"),
    "an address": lambda n: call("q", f"<Page object at 0x7f00000{n}>"),
    "a long result": lambda n: call("q", f"{'x ' * 200_000} 10:00:0{n} {'y' * 9000}"),
    "changing errors": lambda n: call("q", error=prose(n)),
}


@pytest.mark.parametrize("name", NOISE)
def test_one_call_is_caught_at_its_fourth_time_whatever_else_is_new(agent, name):
    *before, last = play(agent, map(NOISE[name], range(4)))
    assert [it.alarms for it in before] == [[], [], []] and last.alarms == ["looping"]
    assert (last.loop.steps, last.loop.tools) == ([1, 2, 3, 4], ["search"])


@pytest.mark.parametrize("period", [2, 3, 6, 7, 8, 20])
def test_a_cycle_is_caught_in_its_third_round_through_any_reasoning(agent, period):
    steps = [step for n in range(3 * period) for step in (prose(n), call(n % period))]
    *before, last = play(agent, steps)
    assert not any(it.alarms for it in before)
    assert (last.loop.shape, last.loop.steps) == ("cycle", list(range(2, 6 * period + 1, 2)))


def test_a_think_tool_hides_no_loop(agent):
    steps = [s for n in range(4) for s in (call({"thought": prose(n)}, "", "think"), call("q"))]
    assert first_alarm(agent, steps) == 8


def test_wandering_among_the_same_calls_is_a_loop(agent):
    assert first_alarm(agent, map(call, Random(1).choices(range(6), k=40))) <= 30


@pytest.mark.parametrize(
    "failure",
    [
        lambda n: {"result": f"Error: no seats (reference {uuid(n)}) after {n} seconds"},
        lambda n: {"result": "Traceback (most recent call last):\nKeyError: 'a'"},
        lambda n: {"result": {"ok": False, "attempt": n}},
        lambda n: {"result": '{"error": {"code": 7}}'},
        lambda n: {"error": "timeout"},
        lambda n: {"error": KeyError("a")},
    ],
)
def test_a_failing_call_is_caught_at_its_third_time_whatever_comes_between(agent, failure):
    rounds = ([call(n), prose(n), {"tool": "book", "args": {}, **failure(n)}] for n in range(3))
    *before, last = play(agent, [step for steps in rounds for step in steps])
    assert not any(it.alarms for it in before)
    assert str(last.loop) == "steps 3, 6, 9 call book with the same arguments, and fail"


def test_new_thoughts_before_one_call_loop_only_if_its_result_stands_still(agent):
    assert first_alarm(agent, [call("q", n, text=prose(n)) for n in range(20)], "moving") is None
    assert first_alarm(agent, [call("q", text=prose(n)) for n in range(20)], "still") == 4
    assert first_alarm(agent, [f'{prose(n)}\nsearch("q")' for n in range(20)], "text") == 3


@pytest.mark.parametrize("period", [6, 7, 8, 20])
def test_a_long_cycle_of_words_is_caught_also_with_no_run(agent, period):
    told = play(agent, [prose(n % period) for n in range(4 * period)], None)
    assert [bool(it.alarms) for it in told] == [n >= 3 * period - 1 for n in range(4 * period)]
    assert agent.trust(agent.source).alarms == ["looping"]


@pytest.mark.parametrize("gap", ["", " "])
@pytest.mark.parametrize(
    "text",
    [
        '{"id":~"$",~"name":~"search",~"arguments":~{"q":~"x"}}',
        '{"tool":~"search",~"q":~"x",~"request_id":~"$"}',
        'search(q="x",~nonce=$)',
        'search("x")~[$]',
    ],
)
def test_a_written_call_is_caught_whatever_its_ids_and_spaces(agent, text, gap):
    steps = [text.replace("~", gap).replace("$", uuid(n)) for n in range(10)]
    assert first_alarm(agent, steps) <= 4


def test_alarms_belong_to_runs(agent):
    for n in range(4):
        greeting = agent.journal("Hello! How can I help?", run=f"chat-{n}")
        stuck, fine = agent.journal(run="stuck", **call("q")), agent.journal(run="ok", **call(n))
        assert (greeting.alarms, fine.alarms, bool(stuck.alarms)) == ([], [], n == 3)
    assert agent.journal(run="next", **call("q")).alarms == []
    assert [it.run for it in agent.runs(agent.source, alarm="looping")] == ["stuck"]


@pytest.mark.parametrize("stuck", [[call("q")] * 11, PHRASE], ids=["calls", "one phrase"])
def test_a_stuck_run_costs_weight_which_the_next_run_wins_back(agent, stuck):
    play(agent, stuck, "stuck")
    low = agent.trust(agent.source)
    assert low.weight == approx(0.5 * math.exp(-1.5 * 0.62))
    assert low.alarms == ["collapsed"] * (stuck is PHRASE) + ["looping"]
    trusts = []
    for n in range(10):
        assert agent.journal(run="next", **call(n)).alarms == []
        trusts.append(agent.trust(agent.source))
    regained = [low.weight + (0.5 - low.weight) * n / 10 for n in range(1, 11)]
    assert [it.weight for it in trusts] == approx(regained)
    assert (trusts[-1].weight, trusts[-1].alarms) == (0.5, [])
    history = [(it.coherence, it.alarms) for it in agent.coherence(agent.source, limit=11)]
    assert history[::-1] == [(it.coherence, it.alarms) for it in (low, *trusts)]


def test_a_run_remembers_the_loops_that_it_has_left(agent):
    steps = [call(0), *[call("q")] * 5, call(1), *[call("z", tool="ls")] * 4]
    told = play(agent, steps)
    assert [n for n, it in enumerate(told, 1) if it.alarms] == [5, 6, 11]
    assert agent.run(agent.source, "r").standing == ["looping"]
    agent.journal(run="r", **call(2))
    run = agent.run(agent.source, "r")
    assert (run.steps, run.alarms, run.standing) == (12, ["looping"], [])
    assert [(it.steps, it.tools) for it in run.loops] == [
        ([2, 3, 4, 5, 6], ["search"]),
        ([8, 9, 10, 11], ["ls"]),
    ]
    shown = [(it.number, it.repeats, it.in_loop) for it in agent.steps(agent.source, "r", first=6)]
    assert shown[:4] == [(6, 5, True), (7, None, False), (8, None, True), (9, 8, True)]
    agent.retract(told[-1])
    assert len(agent.run(agent.source, "r").loops) == 1
