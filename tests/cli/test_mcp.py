import json
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from gerede_node.local import until
from tests.security.callers import token
from tests.support.nodes import Api

COMMAND = ["-m", "gerede_node", "mcp"]


def session(node, *words):
    arguments = [*COMMAND, "--url", node.url, *words]
    return Client(StdioServerParameters(command=sys.executable, args=arguments))


@asynccontextmanager
async def over_http(node, token=None, query="", **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http:
        transport = streamable_http_client(f"{node.url}/mcp{query}", http_client=http)
        async with Client(transport, **options) as client:
            yield client


async def call(agent, tool, /, **arguments):
    result = await agent.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def refusal(agent, tool, /, **arguments):
    result = await agent.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_an_agent_works_with_its_team(api):
    slots = {"cause": {"mode": "fused"}, "status": {"values": ["open"]}, "tags": {"mode": "many"}}
    api.write("case-types", {"source": "lead", "name": "incident", "slots": slots})
    row = {"source": "probe", "type": "incident", "case": "1", "note": "seen"}
    for slot, value in ("cause", "disk full"), ("status", "open"), ("tags", "db"):
        api.write("rows", {**row, "slot": slot, "value": value})
    api.write("opinions", {"source": "probe", "claim": "up", "vote": False, "note": "x" * 9000})
    probe = {"source": "probe", "weight": 0.5}

    async with session(api.node, "--as", "scout") as agent:
        # It listens before any tool has been called.
        api.write("announcements", {"source": "probe", "fact": "built", "body": {"image": 42}})
        tools = (await agent.list_tools()).tools
        assert len(tools) == 12
        for tool in tools:
            properties = tool.input_schema["properties"]
            assert tool.description
            assert tool.annotations.read_only_hint or "source" not in properties
            for it in properties.values():
                assert it["type"] in ("string", "number", "integer", "boolean")
                assert it.keys() <= {"type", "description", "minimum", "maximum"}

        await call(agent, "announce", fact="looked", body="all quiet")
        news = await call(agent, "inbox", wait=3600)
        assert news["facts"][0].pop("at").startswith("20")
        assert news == {"facts": [{**probe, "fact": "built", "body": {"image": 42}}], "more": False}
        assert (await call(agent, "inbox"))["facts"] == []
        assert api.get("facts", "looked")["known_by"] == ["scout"]

        await agent.call_tool("say", {"claim": "forged", "holds": True, "source": "probe"})
        assert len(api.items("claims", source="probe")) == 1
        claim = await call(agent, "say", claim="up", holds=True, note="pinged")
        theirs, own = claim["opinions"]
        assert own == {
            "source": "scout",
            "weight": 0.5,
            "share": 0.5,
            "probability": 0.95,
            "note": "pinged",
        }
        assert theirs["note"].endswith("(7000 more characters)")
        assert claim == await call(agent, "claim", claim="up")

        assert list((await call(agent, "case"))["types"]) == ["incident"]
        assert await call(agent, "case", type="incident") == {"open": ["1"]}
        place = {"type": "incident", "case": "1"}
        slots = (await call(agent, "case", **place))["slots"]
        for slot in slots.values():
            assert slot["candidates"][0]["sources"] == [{**probe, "note": "seen"}]
        slot = await call(agent, "set_slot", **place, slot="cause", value="disks full")
        assert slot["similar"] == "disk full"
        slot = await call(agent, "set_slot", **place, slot="cause", value="Disk-full")
        assert "similar" not in slot
        assert [len(it["sources"]) for it in slot["candidates"]] == [2]
        slot = await call(agent, "set_slot", **place, slot="tags", value="42")
        assert [it["value"] for it in slot["candidates"]] == ["db", "42"]
        assert "value" in await refusal(agent, "set_slot", **place, slot="status", value="lost")

        assert (await call(agent, "trust", agent="probe"))[0]["weight"] == 0.5
        assert [it["name"] for it in await call(agent, "search", words="pinged")] == ["up"]

        step = {
            "run": "r",
            "tool": "ping",
            "args": '{"host": "db"}',
            "error": "timeout",
            "text": "",
        }
        *before, last = [await call(agent, "journal", **step) for _ in range(3)]
        assert before == [{"alarms": []}] * 2 and last["alarms"] == ["looping"]
        assert last["advice"].startswith("You are in a loop: steps 1, 2, 3 call ping")


async def test_a_node_that_is_down_is_an_error_for_now_and_no_news_is_lost(api):
    api.write("announcements", [{"source": "builder", "fact": f"built-{n}"} for n in range(50)])
    api.node.stop()
    async with session(api.node, "--as", "scout") as agent:
        assert "no node answers" in await refusal(agent, "inbox")
        api.node.start()
        facts = []
        while len(facts) < 50:
            facts += [it["fact"] for it in (await call(agent, "inbox", wait=20))["facts"]]
        assert facts == [f"built-{n}" for n in range(50)]


@pytest.mark.parametrize("connect", [lambda node, it: session(node, "--token", it), over_http])
async def test_a_team_remembers_disputes_and_restarts_and_a_newcomer_recalls(
    start_cluster, connect
):
    cluster = start_cluster(1, options=["--auth", "required"])
    [node], question = cluster.nodes, "What caused the checkout outage?"
    wrong, right = "A DNS change caused the checkout outage", "The checkout outage: a full disk"

    def agent(name):
        return connect(node, token(cluster, name, "agent"))

    async with agent("scout") as scout, agent("probe") as probe:
        guess = await call(scout, "remember", text=wrong)
        assert [it["source"] for it in guess["opinions"]] == ["scout"]
        [found] = (await call(probe, "recall", question=question))["items"]
        await call(probe, "say", claim=found["name"], holds=False, note="DNS was not touched")
        await call(probe, "remember", text=right)
        again = await call(scout, "remember", text="Checkout had an outage, from a full disk")
        assert [it["text"] for it in again["similar"]] == [right]
        assert (await call(scout, "say", claim=right, holds=True))["sources"] == 2
        await call(probe, "announce", fact="cleaned", body="Logs were rotated")
        assert [it["fact"] for it in (await call(scout, "inbox", wait=20))["facts"]] == ["cleaned"]
        await call(probe, "announce", fact="closed")
    node.stop()
    node.start()
    async with agent("scout") as scout, agent("newcomer") as newcomer:
        assert [it["fact"] for it in (await call(scout, "inbox", wait=20))["facts"]] == ["closed"]
        found = (await call(newcomer, "recall", question=question))["items"]
        assert (found[0]["text"], found[0]["sources"]) == (right, ["probe", "scout"])
        [disputed] = [it for it in found if it["text"] == wrong]
        assert disputed["dissent"] == [
            {"source": "probe", "weight": 0.5, "text": "DNS was not touched"}
        ]
        assert await call(newcomer, "fact") == ["cleaned", "closed"]
        assert (await call(newcomer, "fact", fact="cleaned"))["body"] == "Logs were rotated"


async def test_a_token_holds_an_agent_to_its_name_and_role(start_cluster):
    cluster = start_cluster(1, options=["--auth", "required"])
    [node], scout = cluster.nodes, token(cluster, "scout", "agent")
    command = [sys.executable, *COMMAND, "--url", node.url, "--token", scout, "--as", "probe"]
    done = subprocess.run(command, capture_output=True, text=True, input="")  # noqa: ASYNC221
    assert done.stderr == "Error: the token is for 'scout', not for 'probe'\n"
    assert Api(node, scout).request("POST", "/mcp", {}, source="probe").status == 403
    async with over_http(node, token(cluster, "guest", "reader"), mode="legacy") as guest:
        assert await call(guest, "recall", question="anything") == {"items": [], "more": False}
        assert "role agent" in await refusal(guest, "remember", text="I was here")


async def test_arguments_are_read_as_a_model_means_them(api):
    slots = {"count": {"type": "number"}, "tags": {"type": "set"}, "text": {}}
    api.write("case-types", {"source": "lead", "name": "t", "slots": slots})
    async with over_http(api.node) as nameless:
        assert "?source=NAME" in await refusal(nameless, "remember", text="x")
    async with over_http(api.node, query="?source=scout") as agent:
        said = await call(
            agent, "say", claim="up", holds="true", confidence="", note=None, topic=""
        )
        assert said["opinions"][0]["probability"] == 0.95
        mistyped = await refusal(agent, "say", claim="down", holds=True, confidense=0.1)
        assert "Did you mean `confidence`?" in mistyped and len(api.items("claims")) == 1
        assert "`holds` is missing" in await refusal(agent, "say", claim="down")
        assert "`confidence`" in await refusal(agent, "remember", text="x", confidence=7)
        given = [("count", "3", 3), ("tags", '["a"]', ["a"]), ("text", "[1]", "[1]")]
        for slot, value, stored in [*given, ("text", "null", "null"), ("text", {"a": 1}, {"a": 1})]:
            await call(agent, "set_slot", type="t", case=7, slot=slot, value=value, confidence=None)
            assert api.get("cases", "t", "7")["slots"][slot]["value"] == stored
        assert (await call(agent, "set_slot", type="t", case=7, slot="count", value=""))[
            "candidates"
        ] == []


async def test_search_puts_an_expert_first_and_a_resolved_claim_has_one_answer(api):
    api.write("outcomes", [{"source": "judge", "agent": "expert", "score": 1}] * 20)
    api.write("opinions", {"source": "expert", "claim": "outage-from-full-disk", "vote": True})
    junk = [{"source": f"bot-{n}", "claim": f"a-outage-{n}", "vote": True} for n in range(30)]
    api.write("opinions", junk)
    async with over_http(api.node, query="?source=scout") as agent:
        hits, remark = (await agent.call_tool("search", {"words": "outage"})).content
        assert json.loads(hits.text)[0] == {"kind": "claim", "name": "outage-from-full-disk"}
        assert "There are more" in remark.text
        api.write("resolutions", {"source": "judge", "claim": "a-outage-1", "truth": False})
        claim = await call(agent, "claim", claim="a-outage-1")
        assert (claim["probability"], claim["truth"]) == (0, False)


async def test_a_node_that_is_cut_off_says_so(start_cluster):
    cluster = start_cluster(2)
    cluster.mesh()
    api = cluster.apis[0]
    async with over_http(api.node, query="?source=scout") as agent:
        assert len((await agent.call_tool("trust", {})).content) == 1
        cluster.nodes[1].stop()
        until(lambda: api.get("status")["peers"][0]["state"] != "alive", "the loss to be seen")
        for tool, given in (("recall", {"question": "x"}), ("remember", {"text": "x"})):
            assert "cut off from n2" in (await agent.call_tool(tool, given)).content[1].text


async def test_the_tools_keep_to_the_space_of_their_token(start_cluster):
    cluster = start_cluster(1, options=["--auth", "required"])
    [node], root = cluster.nodes, Api(cluster.nodes[0], token(cluster, "root", "admin"))
    root.post("spaces", {"name": "red"})
    red = token(cluster, "scout", space="red")
    async with over_http(node, red) as inside, over_http(node, token(cluster, "scout")) as outside:
        await call(inside, "remember", text="The disk is full")
        assert (await call(outside, "recall", question="disk"))["items"] == []
    async with session(node, "--token", red) as inside:
        assert len((await call(inside, "recall", question="disk"))["items"]) == 1
    assert len(root.within("red").items("records", kind="memory")) == 1
