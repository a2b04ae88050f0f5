import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from bench.planted_bugs import count_a_duplicate
from gerede.errors import ScenarioError
from gerede.simulator.network import Cut
from gerede.simulator.run import simulate
from gerede.simulator.scenario import load, parse
from gerede_node.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
VOTE = 'on = "n1"\nwrite = { kind = "opinion", source = "a", claim = "c", vote = true }'


def story(*steps):
    return parse("".join(f"[[step]]\n{step}\n" for step in steps), "s.toml")


def command(*arguments):
    return CliRunner().invoke(main, ["simulate", *map(str, arguments)])


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_an_example_holds_under_several_seeds(path):
    assert [simulate(seed, load(path)).failure for seed in range(5)] == [None] * 5


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("wiat = 1", "it has wiat, and needs one of write, read"),
        ("wait = 1\nheal = true", "`wait` and `heal` each need their own"),
        ('wait = "1 fortnight"', "is not a number with one of ms, s"),
        ('wait = "2h"', "from 0 to 3,600 seconds"),
        ("wait = -1", "from 0 to 3,600 seconds"),
        ("wait = inf", "infinite"),
        ("heal = false", "can only be true"),
        ('crash = "n9"', "there is no node 'n9'"),
        ('crash = "n1"\nafter = "lunch"', "`after`: invalid enum value 'lunch'"),
        ('start = "n1"', "n1 is running already"),
        ('join = "n1"', "there is a node 'n1' already"),
        ('restore = "n1"', "n1 has no backup"),
        ('partition = [["n1,n2"]]', "a node's name has only"),
        ('partition = [["n1", "n2", "n3"]]', "parts no two nodes"),
        ("network = { loss = 30 }", "`network.loss`: expected `float` <= 1"),
        ("network = { los = 0.3 }", "unknown field `los`"),
        ('on = "n1"\nclock = "-60y"', "`clock` must be from"),
        ('read = "claim/c"', "is none of status, claims"),
        ('read = "claims/c?as_of=now"', "takes no query"),
        ('read = "claims/c"\nexpects = { opinions = 1 }', "unknown field `expects`"),
        (VOTE.replace("vote =", "vot ="), "unknown field `vot`"),
        (VOTE.replace('kind = "opinion", ', ""), "missing required field `kind`"),
        (VOTE.removeprefix('on = "n1"\n'), "missing required field `on`"),
        ('on = "n1"\nwrite = { kind = "retraction", target = "oops" }', "no earlier write has"),
    ],
)
def test_a_mistake_is_reported_with_its_place(step, cause):
    with pytest.raises(ScenarioError, match=rf"^s\.toml, line 3, step 2: .*{re.escape(cause)}"):
        simulate(1, story("wait = 0", step))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "missing required field `step`"),
        (b"node = 3\n[[step]]\nwait = 1", "unknown field `node`"),
        (b"[[step]]\nwait = 1s", "line 2, column 9"),
        (b"\n# caf\xe9", "line 2: not UTF-8"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"#" * (2**20 + 1), "at most 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_exits_with_2(tmp_path, content, cause):
    (path := tmp_path / "s.toml").write_bytes(content)
    result = command(path)
    assert result.exit_code == 2
    assert str(path) in result.stderr and cause in result.stderr


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    original = EXAMPLES / "partition.toml"
    (path := tmp_path / "s.toml").write_text(original.read_text(), "utf-8-sig", newline="\r\n")
    assert command(path).output == command(original).output


@pytest.mark.parametrize(
    ("expect", "cause"),
    [
        ("opinions = 2", "`opinions` is 1, not 2"),
        ("opinions = true", "`opinions` is 1, not true"),
        ("opinons = 1", "the answer has no `opinons`"),
        ("fused.belief = 0.901", "`fused.belief` is 0.9, not 0.901"),
        ("accounts = []", "`accounts` is [{"),
        ("truth = false", "`truth` is null, not false"),
    ],
)
def test_an_expectation_can_fail(expect, cause):
    read = f'on = "n1"\nread = "/v1/claims/c"\nexpect.{expect}'
    failure = simulate(1, story(VOTE, read)).failure
    assert failure.invariant == "expectation"
    assert failure.detail.startswith(f"s.toml, line 4, step 2: claims/c on n1: {cause}")


def test_nan_stands_for_null():
    assert simulate(1, story('read = "claims/c"\nexpect.truth = nan')).failure is None


def test_a_write_must_fail_exactly_if_that_is_expected():
    full = 'on = "n1"\nfail_commits = 1'
    assert simulate(1, story(full, f'{VOTE}\nfails = "full"')).failure is None
    assert "the disk is full" in simulate(1, story(full, VOTE)).failure.detail
    assert "should have failed" in simulate(1, story(f'{VOTE}\nfails = "full"')).failure.detail


def test_nodes_cannot_settle_across_a_partition():
    failure = simulate(1, story('partition = [["n1"]]', VOTE, "settle = true")).failure
    assert failure.invariant == "converges"


def test_a_cut_can_be_bridged_one_way_or_flapping():
    def stopped(cut, now_s=0):
        return {a + b for a in "abc" for b in "abc" if cut.stops(a, b, now_s)}

    assert stopped(Cut(({"a"},))) == {"ab", "ac", "ba", "ca"}
    assert stopped(Cut(({"a", "b"}, {"b", "c"}))) == {"ac", "ca"}
    assert stopped(Cut(({"a"},), one_way=True)) == {"ba", "ca"}
    assert [len(stopped(Cut(({"a"},), flap_s=2), now_s)) for now_s in (1, 3, 5)] == [4, 0, 4]


def test_the_timeline_shows_what_each_side_believed():
    report = json.loads(command(EXAMPLES / "partition.toml", "--json").output)
    sides = [
        [belief["nodes"] for belief in moment["beliefs"]]
        for moment in report["timeline"]
        if moment["event"] == "claims/db-is-down"
    ]
    assert sides == [[["n1"], ["n2", "n3"]], [["n1", "n2", "n3"]]]
    assert all(report["convergence"][it] > 0 for it in ("seconds", "rounds", "messages", "bytes"))
    assert (report["records"], report["failure"]) == (2, None)


def test_a_scenario_cannot_write_to_the_terminal(tmp_path):
    (path := tmp_path / "s.toml").write_text('about = "\\u001b[2J"\n[[step]]\nwait = 0')
    assert command(path).output.startswith("\\u001b[2J (seed 1)")


def test_a_failure_names_the_command_that_replays_it():
    path = EXAMPLES / "retry.toml"
    assert command(path, "--seeds", 2).output == "2 of 2 seeds passed.\n"
    with count_a_duplicate():
        many = command(path, "--seed", 5, "--seeds", 2)
        again = command(path, "--seed", 6)
    assert many.exit_code == again.exit_code == 1
    assert again.output.endswith(f"to replay    gerede simulate {path} --seed 6\n")
    assert many.output.splitlines()[2:] == [*again.output.splitlines()[-2:], "0 of 2 seeds passed."]
