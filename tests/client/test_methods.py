import inspect
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import msgspec
import pytest

from gerede import AsyncClient, Client
from gerede.errors import Conflict, Invalid, NotFound, SetupError, TooFewCopies, Unreachable
from tests.security.test_https import certify
from tests.support.needs import needs


def assert_holds_all_of(typed, sent):
    """Nothing that the node sends is dropped or changed on its way into the client's types."""
    if isinstance(sent, dict):
        for field, value in sent.items():
            if not isinstance(typed, dict):
                typed = {
                    it.encode_name: getattr(typed, it.name) for it in msgspec.structs.fields(typed)
                }
            assert_holds_all_of(typed[field], value)
    elif isinstance(sent, list):
        for pair in zip(typed, sent, strict=True):
            assert_holds_all_of(*pair)
    else:
        assert msgspec.to_builtins(typed) == sent


def test_both_clients_have_the_same_methods():
    names = [name for name in dir(AsyncClient) if not name.startswith("_")]
    assert names == [name for name in dir(Client) if not name.startswith("_")]
    assert inspect.signature(Client.say) == inspect.signature(AsyncClient.say)


def test_every_kind_of_record_is_written_and_every_answer_is_typed(open_client):
    client = open_client("api", "scout")
    client.listen(agent="deployer", min_weight=0.1)
    client.set_policy({"max_weight": 0.9})
    client.say("up", True, note="pinged")
    client.say("up", belief=0.1, disbelief=0.7, source="probe")
    client.retract(client.say("up", evidence_for=1, evidence_against=2, source="intern"))
    client.resolve("up", True, source="judge")
    client.score("probe", 1, opponent="intern", at=datetime(2026, 1, 1, tzinfo=UTC))
    client.profile("scout", prompt="Never lie.", start={"rating": 1600, "deviation": 100})
    client.journal("looked around", action="look")
    client.define("incident", {"status": "latest", "tags": "many", "cause": {"mode": "fused"}})
    for slot, value in ("status", {"a": [1]}), ("tags", "db"), ("cause", "disk"):
        client.set_slot("incident", "1", slot, value)
    client.resolve_slot("incident", "1", "cause", "disk", also=["disks"], source="judge")
    client.alias("incident", "cause", "no space", "disk", source="judge")
    client.close_case("incident", "1")
    client.announce("built", {"image": 42})
    client.absorb("weather")
    client.mute("intern")
    client.revoke("intern")
    assert client.knows("deployer", "built", announcer="scout", wait=30).source == "scout"
    assert len({record["kind"] for record in client.records()}) == 17

    pairs = [
        (client.claim("up", explain=True), client.get("claims", "up", explain=True)),
        (client.scores("up"), client.get("claims", "up", "scores")),
        (
            client.slot_scores("incident", "1", "cause"),
            client.get("cases", "incident", "1", "scores", slot="cause"),
        ),
        (client.trust("scout"), client.get("trust", "scout")),
        (client.case("incident", "1"), client.get("cases", "incident", "1")),
        (client.case_type("incident"), client.get("case-types", "incident")),
        (client.fact("built", explain=True), client.get("facts", "built", explain="true")),
        (client.knows("x", "built"), client.get("agents", "x", "knows", "built")),
        (client.evaluate("incident"), client.get("case-types", "incident", "evaluation")),
        (client.policy(), client.get("policy")),
        (client.status(), client.get("status")),
        (client.whoami(), client.get("whoami")),
        (client.digest(rebuild=True), client.get("answers", "digest")["digest"]),
        (list(client.claims()), list(client.items("claims"))),
        (list(client.ranking()), list(client.items("trust"))),
        (list(client.derivations("probe")), list(client.items("trust", "probe", "derivations"))),
        (list(client.coherence("scout")), list(client.items("trust", "scout", "coherence"))),
        (list(client.case_types()), list(client.items("case-types"))),
        (list(client.cases("incident", closed=True)), list(client.items("cases", "incident"))),
        (
            list(client.case_history("incident", "1")),
            list(client.items("cases", "incident", "1", "history")),
        ),
        (list(client.rows("incident", "1")), list(client.items("cases", "incident", "1", "rows"))),
        (list(client.facts()), list(client.items("facts"))),
        (list(client.lineage("deployer")), list(client.items("agents", "deployer", "lineage"))),
        (list(client.search("disk")), list(client.items("search", q="disk"))),
    ]
    for typed, sent in pairs:
        assert sent
        assert_holds_all_of(typed, sent)
    assert client.claim("up").sources == 2
    assert client.claim("up", as_of=datetime(2020, 1, 1, tzinfo=UTC)).sources == 0


@pytest.mark.parametrize("claim", ["a/b", "%2F", "a+b c?d#e", "{x}", "../..", "事实"])
def test_a_name_survives_the_url(client, claim):
    client.say(claim, True)
    assert client.source in [it.source for it in client.claim(claim, explain=True).accounts]
    assert claim in [it.claim for it in client.claims(prefix=claim)]


def test_a_refusal_carries_the_nodes_cause(client, name):
    with pytest.raises(Invalid, match="field `belief`"):
        client.say(name, belief=2)
    with pytest.raises(Invalid, match=r"not \. or \.\."):
        client.claim("..")
    with pytest.raises(NotFound):
        client.case(name, "1")
    client.define(name, {"status": "latest"})
    client.close_case(name, "1")
    with pytest.raises(Conflict, match="closed"):
        client.set_slot(name, "1", "status", "open")


def test_none_clears_a_slot_and_what_json_cannot_hold_does_not(client, name):
    client.define(name, {"load": "latest"})
    client.set_slot(name, "1", "load", 0.5)
    for value in float("nan"), [float("inf")], object(), "\ud800":
        with pytest.raises(Invalid, match="JSON"):
            client.set_slot(name, "1", "load", value)
    assert client.case(name, "1")["load"].value == 0.5
    client.set_slot(name, "1", "load", None)
    assert client.case(name, "1")["load"].value is None


def test_a_large_iterable_is_batched_and_a_long_list_is_paged(client, name):
    claims = [f"{name}/{number:05}" for number in range(10_001)]
    assert client.write_many("opinions", ({"claim": it, "vote": True} for it in claims)) == 10_001
    assert [it["claim"] for it in client.records(source=name)] == claims
    assert [it.claim for it in client.claims(prefix=name, limit=1003)] == claims[:1003]


def test_batches_keep_within_the_size_of_a_request(client, name):
    records = ({"claim": name, "vote": True, "note": "." * 250_000} for _ in range(70))
    assert client.write_many("opinions", records) == 70


def test_a_write_is_whole_and_a_refused_batch_says_how_far_it_got(client, name):
    good, bad = {"claim": name, "evidence_for": 1}, {"claim": name}
    with pytest.raises(Invalid, match="record 1"):
        client.write("opinions", [good, bad])
    with pytest.raises(Invalid, match="first 2000 records were stored"):
        client.write_many("opinions", [good] * 2001 + [bad])
    assert client.claim(name).opinions == 2000


def test_too_few_copies_is_an_error_that_names_the_write(client, name):
    client.copies = 2
    with pytest.raises(TooFewCopies, match="1 of 2") as raised:
        client.say(name, True)
    assert client.record(raised.value.ids[0])["claim"] == name


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://", "127.0.0.1:port", " , ", "http://["])
def test_a_bad_url_is_named_at_once(url):
    with pytest.raises(SetupError, match="URL"):
        Client(url)


def test_threads_share_a_client(client, name):
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: client.say(name, evidence_for=1), range(80)))
        assert len(ids) == client.claim(name).opinions == 80


def test_a_forked_child_does_not_read_its_parents_replies(shared_api):
    program = f"""if True:
        import os, gerede
        client = gerede.Client({shared_api.node.url!r}, timeout=60)
        client.status()
        child = os.fork()
        assert all(client.claim(str(child)).claim == str(child) for _ in range(200))
        assert not child or os.wait()[1] == 0
    """
    subprocess.run([sys.executable, "-c", program], check=True)


@needs("openssl")
def test_a_certificate_is_checked_against_the_given_roots(connect, start_cluster, tmp_path):
    certificate, key = certify(tmp_path / "node")
    [node] = start_cluster(1, options=["--tls-cert", certificate, "--tls-key", key]).nodes
    with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
        connect(f"https://{node.api}", patience=0).status()
    roots = ssl.create_default_context(cafile=certificate)
    assert connect(f"https://{node.api}", tls=roots).status().node == "n1"


async def test_the_blocking_client_works_inside_an_event_loop(shared_api, name):
    with Client(shared_api.node.url, source=name) as client:
        client.say(name, True)
        assert [it.claim for it in client.claims(source=name)] == [name]


def test_a_type_checker_sees_the_blocking_clients_signatures(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "from gerede import Client\n"
        "fine: float = next(Client(source='a').claims()).trusted.belief\n"
        "Client().say('up', belief='high')\n"
    )
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, program]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    [error] = [line for line in lines if "program.py" in line]
    assert 'program.py:3: error: Argument "belief"' in error


@pytest.mark.parametrize("claim", [4711, None, b"db"])
def test_a_name_that_is_no_string_is_refused(client, claim):
    with pytest.raises(Invalid, match="a name is a string"):
        client.claim(claim)
