"""What a node accepts reads back unchanged on every node, and changes only what it is about."""

import json

import pytest

from tests.support.loads import CASE_TYPE, row, vote
from tests.support.nodes import Cluster


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("pair"), 2) as cluster:
        cluster.mesh()
        cluster.apis[0].write("case-types", CASE_TYPE, copies=2, timeout=60)
        yield cluster


def spread(pair, kind, body):
    return pair.apis[0].write(kind, body, copies=2, timeout=60)


def post_value(pair, text, case):
    body = json.dumps(row("VALUE", case=case)).encode().replace(b'"VALUE"', text)
    return pair.apis[0].post("rows", body, copies=2, timeout=60)


@pytest.mark.parametrize(
    "text",
    [
        *(b"18446744073709551616", b"9223372036854775808", b"-9223372036854775809", b"9" * 5000),
        *(b"NaN", b"Infinity", b"1e999", b"[-1e999]"),
        *(rb'"\ud800"', rb'{"\udfff":1}', b'"\xed\xa0\x80"', b'"\xff"', b'"\0"', b'"\n"'),
        *(b"[" * 33 + b"]" * 33, b"[" * 100_000 + b"]" * 100_000),
    ],
    ids=lambda text: repr(text[:24]),
)
def test_a_value_that_could_not_be_replicated_is_refused(pair, text):
    before = pair.apis[0].get("status")["digest"]
    assert post_value(pair, text, "refused").status in (400, 422)
    assert pair.apis[0].get("status")["digest"] == before


@pytest.mark.parametrize(
    "text",
    [
        *(b"9223372036854775807", b"-9223372036854775808", b"1.8446744073709552e19", b"5e-324"),
        *(rb'"\u0000"', rb'"a\nb\r\u2028"', rb'"\ud83d\ude00\uffff"', rb'"e\u0301"', rb'{"":""}'),
        *(b"[1,\n2,\r\n3]", b"[" * 32 + b"]" * 32),
    ],
    ids=lambda text: repr(text[:24]),
)
def test_an_awkward_value_reads_back_unchanged_on_every_node(pair, text):
    assert post_value(pair, text, "awkward").status == 201
    for api in pair.apis:
        assert api.get("cases", "t", "awkward")["slots"]["s"]["value"] == json.loads(text)
        assert api.get("status")["unread"] == 0


def test_a_name_round_trips_through_a_url_or_is_refused_when_written(pair):
    names = ["a/b", "a%2Fb", "%2F", "%FF", "%25FF", "a+b", "a b", "{}", "{a}", "a?b#c", "/", "..."]
    names += ["../x", "%2E%2E", "a;b=c", "a\\b", " ", "rows", "\N{GRINNING FACE}" * 128]
    spread(pair, "opinions", [vote(name, source=name) for name in names])
    spread(pair, "rows", [row(name, case=name) for name in names])
    other = pair.apis[1]
    for name in names:
        claim = other.get("claims", name, explain="true")
        assert (claim["claim"], [it["source"] for it in claim["accounts"]]) == (name, [name])
        assert other.get("cases", "t", name)["slots"]["s"]["value"] == name
        assert other.get("trust", name)["agent"] == name
        assert [it["claim"] for it in other.items("records", claim=name)] == [name]
    for name in (".", "..", "", "a\0", "a\n"):
        assert other.post("opinions", vote(name)).status == 422


def test_evidence_with_one_key_counts_once_even_if_retried_across_a_partition(pair):
    evidence = {"source": "a", "claim": "retried", "evidence_for": 8, "evidence_against": 2}
    one, other = pair.apis
    spread(pair, "opinions", evidence | {"claim": "once"})
    pair.partition(["n1"], ["n2"])
    [first] = one.write("opinions", evidence | {"key": "k"})
    assert one.write("opinions", evidence | {"key": "k"}) == [first]
    [second] = other.write("opinions", evidence | {"key": "k"})
    pair.heal()
    pair.converge()
    for api in pair.apis:
        assert api.get("claims", "retried") == api.get("claims", "once") | {"claim": "retried"}
        assert api.write("opinions", evidence | {"key": "k"}) == [min(first, second)]
        assert all(api.get("records", id)["key"] == "k" for id in (first, second))
        assert api.post("opinions", evidence | {"key": "k", "evidence_for": 9}).status == 422


def test_a_contradiction_erases_nothing(pair):
    ids = spread(pair, "opinions", vote("flips"))
    ids += spread(pair, "opinions", vote("flips", vote=False))
    spread(pair, "opinions", vote("only-no", vote=False))
    for api in pair.apis:
        assert [api.get("records", id)["vote"] for id in ids] == [True, False]
        # A source's latest vote is its account.
        assert api.get("claims", "flips")["fused"] == api.get("claims", "only-no")["fused"]


def test_an_overwrite_changes_only_its_own_slot(pair):
    names = ["a", "A", "ab", "a b", "a/b", "b"]
    slots = {name: {} for name in names}
    spread(pair, "case-types", [CASE_TYPE | {"name": name, "slots": slots} for name in names])
    places = [(type, case, slot) for type in names for case in names for slot in names]
    spread(pair, "rows", [row("old", type=t, case=c, slot=s) for t, c, s in places])

    def changed(api):
        cases = {(t, c): api.get("cases", t, c)["slots"] for t in names for c in names}
        return [(t, c, s) for t, c, s in places if cases[t, c][s]["value"] != "old"]

    assert [changed(api) for api in pair.apis] == [[], []]
    spread(pair, "rows", row("new", type="a", case="ab", slot="b"))
    assert [changed(api) for api in pair.apis] == [[("a", "ab", "b")]] * 2
