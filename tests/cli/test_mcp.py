import json
import subprocess
import sys

from mcp import Client, StdioServerParameters

COMMAND = ["-m", "gerede_node", "mcp"]


def session(node, *words):
    arguments = [*COMMAND, "--url", node.url, *words]
    return Client(StdioServerParameters(command=sys.executable, args=arguments))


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
        assert len(tools) == 8
        for tool in tools:
            assert tool.description and "source" not in tool.input_schema["properties"]

        await call(agent, "announce", fact="looked", body="all quiet")
        news = await call(agent, "inbox", wait=3600)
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


async def test_a_token_names_the_agent(start_cluster, terminal):
    cluster = start_cluster(1, options=["--auth", "required"])
    [node] = cluster.nodes
    token = terminal(node.url)("token scout --secret-file", str(cluster.secret_file)).strip()
    async with session(node, "--token", token) as agent:
        assert (await call(agent, "say", claim="up", holds=True))["opinions"][0][
            "source"
        ] == "scout"
    command = [sys.executable, *COMMAND, "--url", node.url, "--token", token, "--as", "probe"]
    done = subprocess.run(command, capture_output=True, text=True, input="")  # noqa: ASYNC221
    assert done.stderr == "Error: the token is for 'scout', not for 'probe'\n"
