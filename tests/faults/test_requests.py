"""A bad request is refused with its cause and stores nothing, and no legal one is too costly."""

import json
import os
from datetime import UTC, datetime, timedelta
from itertools import islice, product
from string import ascii_lowercase

import pytest

from tests.support.loads import CASE_TYPE, row, vote
from tests.support.machines import MIB, cap_memory, logged, unread
from tests.support.nodes import Cluster

RECORD_BYTES = 256 << 10
SLOTS = {"s": {}, "fused": {"mode": "fused"}, "state": {"values": ["on"]}, "n": {"type": "number"}}
BASES = {
    "opinions": {"source": "a", "claim": "c"},
    "outcomes": {"source": "judge", "agent": "a", "score": 1},
    "resolutions": {"source": "judge", "truth": True},
    "profiles": {"source": "judge", "agent": "a"},
    "entries": {"source": "a", "text": "words"},
    "case-types": CASE_TYPE | {"name": "other"},
    "rows": row(1),
    "announcements": {"source": "a", "fact": "f"},
    "retractions": {"source": "a"},
    "policies": {"source": "admin"},
}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """One node under a memory cap."""
    with Cluster(tmp_path_factory.mktemp("capped"), 1) as cluster:
        [api] = cluster.apis
        cap_memory(api.node, 512)
        api.write("case-types", CASE_TYPE | {"slots": SLOTS})
        api.write("closings", {"source": "judge", "type": "t", "case": "closed"})
        yield api
        assert not logged(api.node, "request_failed")


def spell(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def refusal(api, kind, body, **options):
    before = api.get("status")["digest"]
    response = api.post(kind, body, **options)
    assert api.get("status")["digest"] == before
    assert len(response.body) < 2000
    return response.status, response.detail


def refuse_second(api, kind, fields):
    """Sends a sound record and then this one. The answer must name the second."""
    tag = {"entries": "entry", "case-types": "case_type", "policies": "policy"}.get(kind, kind[:-1])
    records = [vote(kind="opinion"), {"kind": tag} | BASES[kind] | fields]
    status, detail = refusal(api, "records", records)
    assert detail.startswith("record 1")
    return status, detail


@pytest.mark.parametrize(
    ("kind", "fields", "status", "field"),
    [
        ("opinions", {}, 422, "vote"),
        ("opinions", {"vote": "yes"}, 422, "vote"),
        ("opinions", {"vote": True, "belief": 0.5}, 422, "belief"),
        ("opinions", {"belief": 0.7, "disbelief": 0.7}, 422, "disbelief"),
        ("opinions", {"vote": True, "claim": None}, 422, "claim"),
        ("opinions", {"vote": True, "source": ""}, 422, "source"),
        ("opinions", {"vote": True, "beleif": 1}, 422, "beleif"),
        ("opinions", {"vote": True, "kind": "rumour"}, 422, "kind"),
        ("opinions", {"vote": True, "at": "yesterday"}, 422, "at"),
        ("opinions", {"vote": True, "at": "2026-01-01T00:00:00"}, 422, "at"),
        ("opinions", {"vote": True, "evidence": [1, 1]}, 422, "evidence"),
        ("outcomes", {"agent": "judge"}, 422, "source"),
        ("outcomes", {"opponent": "a"}, 422, "opponent"),
        ("resolutions", {"claim": "c", "truth": "maybe"}, 422, "truth"),
        ("resolutions", {"type": "t", "case": "c", "slot": "s"}, 422, "slot"),
        ("profiles", {"prompt": "Go.", "directives": 1}, 422, "prompt"),
        ("profiles", {"start": {"rating": 1500}}, 422, "deviation"),
        ("entries", {"text": ["words"]}, 422, "text"),
        ("case-types", {"slots": {}}, 422, "slots"),
        ("case-types", {"slots": {"s": {"mode": "newest"}}}, 422, "mode"),
        ("rows", {"type": "unknown"}, 422, "type"),
        ("rows", {"slot": "unknown"}, 422, "slot"),
        ("rows", {"slot": "state", "value": "off"}, 422, "value"),
        ("rows", {"slot": "n", "value": "1"}, 422, "value"),
        ("rows", {"belief": 0.5}, 422, "belief"),
        ("rows", {"case": "closed"}, 409, "case"),
        ("announcements", {"body": 1 << 64}, 422, "body"),
        ("retractions", {"target": "nonsense"}, 422, "target"),
        ("retractions", {"target": "0" * 26}, 409, "target"),
    ],
)
def test_a_refusal_names_the_record_and_the_field(api, kind, fields, status, field):
    found, detail = refuse_second(api, kind, fields)
    assert found == status
    assert f"{field}`" in detail


@pytest.mark.parametrize(
    ("body", "status"),
    [
        *[(it, 400) for it in (b"", b"{", b'{"source":"a"', b"\xff\xfe{\0}\0", b"'a'")],
        (spell(vote()) + b"x", 400),
        *[(it, 422) for it in (b"null", b"7", b'"text"', b"[[]]", b"[null]", b"{}")],
    ],
)
def test_a_body_that_is_no_record_is_refused(api, body, status):
    assert refusal(api, "opinions", body)[0] == status


def test_a_body_of_another_type_is_refused(api):
    headers = {"Content-Type": "text/plain"}
    assert refusal(api, "opinions", vote(), headers=headers)[0] == 415


def start(**fields):
    return {"start": {"rating": 1500, "deviation": 100} | fields}


def nested(depth):
    return [nested(depth - 1)] if depth else 0


@pytest.mark.parametrize(
    ("kind", "field", "make", "at", "past"),
    [
        ("outcomes", "score", None, (0, 1), (-1e-9, 1 + 1e-9)),
        ("profiles", "complexity", None, (0, 1), (-1e-9, 1 + 1e-9)),
        ("profiles", "rating", start, (0, 3000), (-1e-9, 3000.001)),
        ("profiles", "deviation", start, (1, 350), (0.999, 350.001)),
        ("profiles", "volatility", start, (0.001, 0.5), (0.00099, 0.50001)),
        ("opinions", "evidence_for", None, (0, 2e6), (-1e-9, 2e6 + 0.001)),
        ("opinions", "evidence_against", None, (0, 2e6), (-1e-9, 2e6 + 0.001)),
        ("policies", "tau", None, (0.1, 2), (0.0999, 2.0001)),
        ("policies", "window", None, (100, 2), (1, 101)),
        ("outcomes", "at", None, ("0001-01-01T00:00:00Z",), ("0000-12-31T23:59:59Z",)),
        ("announcements", "fact", None, ("x", "x" * 512), ("", "x" * 513)),
        ("announcements", "fact", None, ("\xe9" * 256,), ("\xe9" * 256 + "x",)),
        ("announcements", "body", None, (nested(32),), (nested(33),)),
    ],
)
def test_a_value_at_its_limit_is_taken_and_one_past_it_is_not(api, kind, field, make, at, past):
    for value in at:
        api.write(kind, BASES[kind] | (make or dict)(**{field: value}))
        api.get("trust", "a")
    for value in past:
        status, detail = refuse_second(api, kind, (make or dict)(**{field: value}))
        assert (status, f"{field}`" in detail) == (422, True)


def test_a_time_may_be_a_day_ahead(api):
    def ahead(**span):
        return {
            "vote": True,
            "at": (datetime.now(UTC).replace(microsecond=0) + timedelta(**span)).isoformat(),
        }

    api.write("opinions", BASES["opinions"] | ahead(days=1))
    assert refuse_second(api, "opinions", ahead(days=1, minutes=1))[0] == 422


def padded(size):
    return vote(note="x" * (size - len(spell(vote(note="")))))


def test_a_record_may_be_256_kib(api):
    for wrap in (lambda it: it, lambda it: [vote(), it]):
        api.write("opinions", spell(wrap(padded(RECORD_BYTES))))
        status, detail = refusal(api, "opinions", spell(wrap(padded(RECORD_BYTES + 1))))
        assert (status, "256 KiB" in detail) == (413, True)
    assert detail.startswith("record 1")


def test_an_array_may_hold_10000_records(api):
    assert len(set(api.write("opinions", [vote()] * 10_000))) == 10_000
    status, detail = refusal(api, "opinions", [vote()] * 10_001)
    assert (status, "10,000" in detail) == (413, True)


def test_a_request_may_be_16_mib(api):
    body = spell([padded(RECORD_BYTES - 2)] * 64).ljust(16 * MIB)
    assert len(api.write("opinions", body)) == 64
    # One byte more is refused before any of it is sent.
    with unread(api.node, "/v1/opinions", "POST", length=16 * MIB + 1) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_request_without_a_length_has_the_same_limit(api):
    body = spell(vote()).ljust(16 * MIB + 1)
    chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    assert refusal(api, "opinions", chunked, headers={"Transfer-Encoding": "chunked"})[0] == 413


@pytest.mark.parametrize(
    ("target", "name", "at"), [("/v1/facts/said", "wait", 300), ("/v1/claims", "limit", 1000)]
)
def test_a_query_has_its_limits(api, target, name, at):
    api.write("announcements", {"source": "a", "fact": "said"})
    assert api.request("GET", target, **{name: at}).status == 200
    response = api.request("GET", target, **{name: at + 1})
    assert (response.status, f"`{name}`" in response.detail) == (422, True)


def test_a_list_inside_a_reply_stops_at_1000_and_says_so(api):
    for first, last, truncated in ((0, 1000, False), (1000, 1001, True)):
        knowers = [{"source": f"a{n}", "fact": "known"} for n in range(first, last)]
        api.write("absorptions", knowers)
        answer = api.get("facts", "known")
        assert (len(answer["known_by"]), bool(answer.get("truncated"))) == (1000, truncated)


def repeated(item, size):
    return b"[" + b",".join([item] * (size // (len(item) + 1) - 1)) + b"]"


@pytest.mark.parametrize("item", [b"{}", b"0", b"[]", spell(vote())])
def test_16_mib_of_tiny_items_is_refused_within_the_cap(api, item):
    assert refusal(api, "opinions", repeated(item, 16 * MIB))[0] == 413


def words(size):
    distinct = map("".join, product(ascii_lowercase, repeat=4))
    return " ".join(islice(distinct, size // 5))


SIZE = RECORD_BYTES - 200
# 63 fill a request, and take a minute in all.
COPIES = int(os.environ.get("COSTLY_COPIES", 4))
# The path, a record of nearly the greatest size, and a read that has to fold it.
COSTLY = {
    "wide value": lambda: ("rows", row([[]] * (SIZE // 3)), ("cases", "t", "c")),
    "deep values": lambda: ("rows", row([nested(31)] * (SIZE // 64)), ("cases", "t", "c")),
    "many keys": lambda: (
        "announcements",
        BASES["announcements"] | {"body": dict.fromkeys(words(SIZE * 5 // 9).split(), 0)},
        ("facts", "f"),
    ),
    "distinct words": lambda: ("entries", {"source": "w", "text": words(SIZE)}, ("trust", "w")),
    "one word": lambda: ("entries", {"source": "x", "text": "x" * SIZE}, ("trust", "x")),
    "short lines": lambda: (
        "entries",
        {"source": "l", "text": "a\n" * (SIZE // 3)},
        ("trust", "l"),
    ),
    "many clauses": lambda: (
        "profiles",
        BASES["profiles"] | {"prompt": "Do, " * (SIZE // 4)},
        ("trust", "a"),
    ),
    "one clause": lambda: ("profiles", BASES["profiles"] | {"prompt": " " * SIZE}, ("trust", "a")),
}


@pytest.mark.parametrize("shape", COSTLY)
def test_a_costly_shape_within_the_limits_fits_the_cap(api, shape):
    kind, record, question = COSTLY[shape]()
    assert len(api.write(kind, spell([record] * COPIES))) == COPIES
    api.get(*question, timeout=100)


def slots_of_values():
    values = iter(range(10_000, 100_000))
    return {"slots": {f"s{n}": {"values": list(islice(values, 1000))} for n in range(40)}}


RESOLVED = {"type": "t", "case": "listed", "slot": "fused"}
# Each part becomes an object of its own, some thirty times the size of its text.
MANY_PARTS = {
    "spellings": ("resolutions", lambda: RESOLVED | {"also": list(range(100))}),
    "too many spellings": ("resolutions", lambda: RESOLVED | {"also": [0] * (SIZE // 2)}),
    "slots": ("case-types", lambda: {"slots": {str(n): {} for n in range(1000)}}),
    "allowed values": ("case-types", slots_of_values),
}


@pytest.mark.parametrize("shape", MANY_PARTS)
def test_a_request_full_of_small_parts_is_taken_or_refused_within_the_cap(api, shape):
    kind, fields = MANY_PARTS[shape]
    record = spell(BASES[kind] | fields())
    body = repeated(record, min(16 * MIB, 10_000 * len(record)))
    assert api.post(kind, body).status in (201, 413, 422)
    api.write("opinions", vote())
