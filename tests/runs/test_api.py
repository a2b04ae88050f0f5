"""Runs through HTTP, the asynchronous client and the commands."""

import json
from datetime import date

import pytest
from click.testing import CliRunner

from gerede import AsyncClient, Client
from gerede.errors import NotFound
from gerede_node.cli import main


def call(agent, run, args, **more):
    return {"source": agent, "run": run, "tool": "get", "args": args, "result": "none", **more}


def test_a_reply_tells_the_alarms_of_the_one_run_that_it_wrote_to(shared_api):
    reply = shared_api.post("entries", [call("a", "r", {})] * 4).json()
    assert reply["alarms"] == ["looping"]
    assert reply["loop"] == {"shape": "cycle", "steps": [1, 2, 3, 4], "tools": ["get"]}
    assert shared_api.post("entries", call("a", "other", {})).json()["alarms"] == []
    assert [*shared_api.post("entries", [call("a", it, {}) for it in "rs"]).json()] == ["ids"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"run": "r"}, "give `text`, or a `tool`"),
        ({"text": "x", "args": None}, "`args` goes with a `tool`"),
        ({"text": "x", "poll": True}, "`poll` goes with a `tool`"),
        ({"tool": "t", "entropy": 0.5}, "`entropy` and `distance` measure prose"),
        ({"tool": "t", "run": "a\nb"}, "field `run`: a name is"),
        ({"tool": "t", "result": json.loads("[" * 40 + "]" * 40)}, "nested more than 32 deep"),
    ],
)
def test_a_bad_step_is_refused_with_its_cause(shared_api, fields, cause):
    response = shared_api.post("entries", [call("bad", "r", {}), {"source": "bad", **fields}])
    assert response.status == 422 and cause in response.detail
    assert shared_api.items("agents", "bad", "runs") == []


def test_a_large_result_is_kept_short_and_still_compared_whole(shared_api):
    results = [f"start {'é' * 20_000}{middle}{'é' * 20_000} end" for middle in "aab"]
    shared_api.write("entries", [call("big", "r", {}, result=it) for it in results])
    steps = shared_api.items("agents", "big", "runs", "r", "steps")
    assert [it["repeats"] for it in steps] == [None, 1, None]
    assert steps[0]["result"].startswith("start é") and steps[0]["result"].endswith("é end")
    assert all(len(json.dumps(it["result"], ensure_ascii=False).encode()) < 2048 for it in steps)


def test_runs_and_steps_come_in_pages_and_in_order(shared_api):
    shared_api.write("entries", [call("many", f"r{n % 7}", n) for n in range(300)])
    runs = shared_api.items("agents", "many", "runs", limit=2)
    assert [it["run"] for it in runs] == [f"r{n % 7}" for n in range(299, 292, -1)]
    assert [it for it in shared_api.items("runs", limit=3) if it["agent"] == "many"] == runs
    shared_api.write("entries", call("many", "r0", "first", at="2020-01-01T00:00:00Z"))
    steps = shared_api.items("agents", "many", "runs", "r0", "steps", limit=10)
    assert [it["args"] for it in steps] == ["first", *range(0, 300, 7)]
    assert [it["number"] for it in steps] == list(range(1, 45))


def test_a_run_does_not_step_back_with_its_nodes_clock(shared_api):
    shared_api.write("entries", call("skewed", "r", 1))
    shared_api.faults(clock_skew_ms=-3_600_000)
    shared_api.write("entries", call("skewed", "r", 2))
    shared_api.faults()
    assert [it["args"] for it in shared_api.items("agents", "skewed", "runs", "r", "steps")] == [
        1,
        2,
    ]


async def test_the_client_sends_any_value_and_without_content_none(shared_api):
    async with AsyncClient(shared_api.node.url, source="async") as client:
        odd = {"day": date(2027, 1, 31), "big": 2**100, "keys": {1: object}, "lone": "\ud800"}
        for result in (odd, None):
            await client.journal(run="open", tool="t", args={"n": 1}, result=result)
        first, second = [it async for it in client.steps("async", "open")]
        assert str(2**100) in first.result and (second.args, second.result) == ({"n": 1}, None)
        secret = {"run": "shut", "tool": "t", "args": "sesame", "error": KeyError("sesame")}
        last = await client.journal_many([secret] * 3, content=False)
        assert last.loop.shape == "failure" and (await client.record(last))["error"] == "KeyError"
        assert b"sesame" not in shared_api.bytes("export")
        with pytest.raises(NotFound, match="has no run 'none'"):
            await client.run("async", "none")


def test_the_commands_journal_a_loop_and_show_it_as_text(shared_api):
    def gerede(*words):
        result = CliRunner().invoke(main, [*words, "--url", shared_api.node.url])
        assert result.exit_code == 0, result.output
        return result

    with Client(shared_api.node.url, source="cli") as client:
        client.journal_many({"run": "r", "tool": "ls", "args": n} for n in range(70))
    step = ["--run", "r", "--tool", "ping", "--args", '{"a": 1}', "--result", "\x1b[2Jdown"]
    told = [gerede("journal", *step, "--as", "cli") for _ in range(4)]
    assert [it.stderr for it in told[:3]] == [""] * 3 and len(told[3].stdout.strip()) == 26
    assert told[3].stderr.startswith("alarm: looping (steps 71, 72, 73, 74 call ping")
    assert gerede("runs", "cli").stdout.splitlines()[1].split()[-2:] == ["looping", "ping"]
    shown = gerede("runs", "cli", "r").stdout
    assert [it.split()[0] for it in shown.splitlines() if " * " in it] == ["71", "72", "73", "74"]
    assert "\\u001b[2Jdown" in shown and "\x1b[2J" not in shown
    run, first = map(
        json.loads, gerede("runs", "cli", "r", "--json", "--limit", "1").stdout.split()
    )
    assert (run["alarms"], first["number"]) == (["looping"], 1)
