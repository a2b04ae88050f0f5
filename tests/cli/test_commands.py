import json
import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from gerede.client.transport import BlockingTransport
from gerede_node.cli import main

NAMES = main.list_commands(click.Context(main))


def rows(output):
    return [re.split(r"  +", line.strip()) for line in output.splitlines()]


IRREVERSIBLE = {"spaces": {"yes"}, "erase": {"yes", "agent", "claim", "type", "case", "fact"}}


@pytest.mark.parametrize("name", NAMES)
def test_a_command_has_examples_and_each_option_a_variable(gerede, name):
    assert "Examples:" in gerede(name, "--help")
    command = main.get_command(click.Context(main), name)
    assert command.name == name
    bare = {it.name for it in command.params if isinstance(it, click.Option) and not it.envvar}
    # A variable that is left set must not choose, or confirm, what goes for good.
    assert bare == IRREVERSIBLE.get(name, set())


def test_claims_and_trust(gerede, shared_api):
    gerede("say up yes --as scout --note pinged")
    id = gerede("say up --belief 0.1 --disbelief 0.7 --as probe").strip()
    assert ["probe", "0.500", "-0.344", "0.200", "0.100", "0.700", "0.200", id] in rows(
        gerede("claim up --explain")
    )
    assert gerede("claim up --json").encode() == shared_api.bytes("claims", "up") + b"\n"
    gerede("resolve up yes --as judge")
    assert rows(gerede("claims --resolved"))[1][-2:] == ["2", "yes"]
    assert rows(gerede("trust"))[1][0] == "scout"
    gerede("score scout 1 --as judge")
    assert rows(gerede("trust scout --history derivations"))[1][1] in ("1", "2")
    gerede("journal 'looked around' --action look --as scout")
    assert "looked around" in gerede("trust scout --history coherence")
    gerede("profile scout --directives 3 --start 1600 100")
    gerede("mute scout")
    assert {"weight": "0.000", "directives": "3"}.items() <= dict(
        rows(gerede("trust scout"))
    ).items()
    gerede("retract", id.lower())
    assert json.loads(gerede("claim up --json"))["sources"] == 1
    assert id in gerede("records --source probe") and id not in gerede(
        "records --live --kind opinion"
    )
    assert ["claim", "-", "up"] in rows(gerede("search pinged"))
    assert ["window", "12"] in rows(gerede("policy window=12"))


def test_remembering(gerede):
    told = json.loads(gerede("remember The backup runs at night --as ada --json"))
    assert f"Close to {told['claim']} (believed)" in gerede("remember 'Backups run each night\x1b'")
    gerede("say", told["claim"], "no", "--as", "probe", "--note", "At noon\nsharp")
    first, second, dissent = gerede("recall When do backups run?").splitlines()
    assert "night\\u001b" in first and dissent == '  against: probe, "At noon\\nsharp"'
    assert second.endswith(f'"The backup runs at night"  {told["claim"]}')
    for listing in ("claims", "search backup", "review", f"claim {told['claim']}"):
        assert "The backup runs at night" in gerede(listing)
    assert "Nothing bears on that" in gerede("recall zebra")


def test_an_inbox_shows_a_fact_once(gerede):
    gerede("listen --group mail --as reader")
    gerede("announce posted hello --group mail --as writer")
    assert gerede("inbox --as reader --wait 60") == "posted, from writer: hello\n"
    assert gerede("inbox --as reader") == ""


def test_cases(gerede):
    gerede("define incident status=latest tags=many cause=fused")
    for source, cause in ("a", "disk"), ("b", "disk"), ("c", "dns"):
        gerede(f"set incident 1 cause {cause} --as {source}")
    gerede("set incident 1 tags db")
    table = rows(gerede("case incident 1"))
    assert ["cause", "disk (contested)", "0.503", "a, b"] in table
    assert ["tags", "db", "-", "-"] in table and ["dns", "0.266", "c"] in table
    gerede("settle incident 1 cause dns --also DNS")
    gerede("close incident 1")
    assert "closed" in gerede("set incident 1 status done", code=4)
    assert "dns (resolved)" in gerede("cases incident --closed")
    gerede("reopen incident 1")
    assert len(gerede("case incident 1 --rows --json").splitlines()) == 4
    kinds = [it[1] for it in rows(gerede("case incident 1 --history"))[1:]]
    assert kinds == ["row"] * 4 + ["resolution", "closing", "closing"]
    assert "--limit 0" in gerede("case incident 1 --rows --limit 3")
    assert "cause=fused" in gerede("cases")


@pytest.mark.parametrize(
    ("slot", "text", "value"),
    [
        ("any", "42", 42),
        ("any", "-1.5", -1.5),
        ("any", "1.10", "1.10"),
        ("any", "007", "007"),
        ("any", '{"a": [true]}', {"a": [True]}),
        ("any", "[urgent] disk", "[urgent] disk"),
        ("text", "42", "42"),
        ("number", "1.10", 1.1),
        ("choice", "1", "1"),
    ],
)
def test_a_value_is_read_as_its_slot_suggests(gerede, shared_api, slot, text, value):
    slots = 'text={"type":"string"}', 'number={"type":"number"}', 'choice={"values":["1"]}'
    gerede("define typed any=latest", *slots)
    gerede("set typed 1", slot, text)
    assert shared_api.get("cases", "typed", "1")["slots"][slot]["value"] == value


def test_knowledge(gerede):
    assert "not_announced" in gerede("knows deployer built", code=1)
    assert "not_announced" in gerede("wait built --as deployer --timeout 0", code=1)
    gerede("listen --as deployer --stop")
    gerede("""announce built '{"image": 42}' --as builder""")
    assert gerede("wait built --as deployer") == "deployer knows built, from builder\n"
    gerede("knows deployer built --from builder")
    gerede("absorb built --as tester")
    assert ["known_by", "builder, deployer, tester"] in rows(gerede("fact built"))
    assert '{"image":42}' in gerede("lineage deployer")
    assert "tester" in gerede("facts --prefix bui")


def test_users_text_cannot_steer_the_terminal(gerede, shared_api):
    text, name = "\x1b]0;title\x07\x9b2J\r\n\u202e", "evil\u202e"
    gerede("define", name, f"{name}=latest")
    gerede("set", name, name, name, text, "--note", text, "--as", name)
    gerede("announce", name, text, "--as", name)
    gerede("journal", text, "--as", name)
    lines = "case {0} {0}", "case {0} {0} --rows", "cases {0}", "cases", "fact {0}", "lineage {0}"
    lines += "records", "knows {0} {0}", "trust {0} --history coherence"
    for line in (*lines, "watch --cursor start --source {0} --count 3"):
        for output in gerede(line.format(name)), gerede(line.format(name), "--json"):
            assert output.replace("\n", "").isprintable() and "\\u202e" in output
    assert json.loads(gerede("fact --json", name))["body"] == text


def test_a_token_names_the_source_until_it_is_revoked(terminal, start_cluster):
    cluster = start_cluster(1, options=["--auth", "required"])
    stranger = terminal(cluster.nodes[0].url, GEREDE_SECRET_FILE=str(cluster.secret_file))
    assert "needs a token" in stranger("status", code=4)
    scout, admin = (
        terminal(cluster.nodes[0].url, GEREDE_TOKEN=stranger("token", *words))
        for words in (["scout"], ["root", "--role", "admin"])
    )
    assert rows(scout("whoami")) == [["name", "scout"], ["role", "agent"], ["space", "default"]]
    assert ["source", "scout"] in rows(scout("records", scout("say up yes").strip()))
    assert "only as 'scout'" in scout("say up yes --as probe", code=4)
    admin("revoke scout")
    assert "revoked" in scout("claim up", code=4)


def test_mistakes_get_one_line_and_their_own_exit_code(gerede, terminal, start_cluster):
    assert "Did you mean 'claim'?" in gerede("cliam up", code=2)
    assert gerede("say up --belief 2", code=4).count("\n") == 1
    assert "not NAME=VALUE" in gerede("policy window", code=2)
    url = f"http://{start_cluster(0).free_address()}"
    for line in "status", "say up yes", "watch", "watch --cursor start", "claims", "verify":
        assert (
            terminal(url)(line, code=3) == f"Error: no node answers at {url} (Connection refused)\n"
        )


def test_no_command_imports_the_heavy_libraries_before_it_runs():
    command = [sys.executable, "-X", "importtime", "-m", "gerede_node", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "gerede.client.session" in imported
    assert not imported & {"aiohttp", "apsw", "asyncio", "cryptography", "mcp", "rich.console"}


def test_bash_completes_commands_and_options():
    script = """
        eval "$(gerede completion bash)"
        try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gerede_completion gerede; }
        try gerede part; try gerede claim --expl; echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    output = subprocess.check_output(["bash", "-c", script], env=os.environ | {"PATH": path})
    assert output.split() == [b"partition", b"--explain"]


def test_help_is_also_a_word(gerede):
    assert gerede("help") == gerede("--help")
    assert gerede("help say") == gerede("say --help")
    assert "Did you mean 'status'" in gerede("help stats", code=2)


def test_a_missing_or_mistaken_vote_is_explained_in_the_terminal_s_terms(gerede):
    assert "needs quotes" in gerede("say db is down", code=2)
    assert "'maybe' is not yes or no" in gerede("resolve db maybe", code=2)
    assert "--belief" in gerede("say db", code=2)


@pytest.mark.parametrize(
    ("option", "asked"), [("", 27), ("--timeout 100", 90), ("--timeout 10", 9)]
)
def test_a_list_may_be_given_more_time(gerede, monkeypatch, option, asked):
    targets, send = [], BlockingTransport.send

    def watch(self, request):
        targets.append(request.target)
        return send(self, request)

    monkeypatch.setattr(BlockingTransport, "send", watch)
    gerede(f"claims {option}")
    assert f"timeout={asked}.0" in targets[0]


@pytest.mark.parametrize("seconds", ["0", "-3", "nan", "inf", "soon"])
def test_a_timeout_is_some_seconds(gerede, seconds):
    assert "--timeout" in gerede("claims --timeout", seconds, code=2)


def test_a_ranking_says_when_it_is_partial(gerede, shared_api):
    split = [(f"split-{n}", vote) for n in range(2) for vote in (True, False)]
    shared_api.write("opinions", [{"source": f"{v}", "claim": it, "vote": v} for it, v in split])
    ranking = "claims --order conflict --prefix split- --ranked"
    assert ["--ranked takes more" in gerede(ranking, it) for it in "12"] == [True, False]
