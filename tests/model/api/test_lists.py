"""Every list: its order, its filters and its cursors."""

import pytest

from tests.support.nodes import path
from tests.support.records import outcomes, row, vote

CLAIMS = ["a", "a/b", "ab", "b", "z", "é", "世"]


@pytest.fixture(scope="module")
def node(shared_api):
    write, slots = shared_api.write, {"cause": {"mode": "fused"}}
    write("opinions", [vote("ann", claim) for claim in reversed(CLAIMS)])
    write("opinions", [vote("bob", "z", False), vote("cy", "z"), vote("bob", "ab", False)])
    write("resolutions", [{"source": "referee", "claim": it, "truth": True} for it in ("b", "é")])
    write("outcomes", [it for ago in range(5) for it in outcomes("dee", 9, 10, ago)])
    write("entries", [{"source": "eve", "text": "once more"}] * 5)
    write(
        "case-types", [{"source": "admin", "name": it, "slots": slots} for it in ("t2", "t", "u")]
    )
    write("rows", [row("cy", "t", case, "cause", "x") for case in "4321"])
    write("rows", [row(by, "t", case, "cause", by) for by, case in ("b2", "b3", "c3", "d3")])
    write("rows", row("ann", "t2", "0", "cause", "x"))
    write("closings", [{"source": "admin", "type": "t", "case": case} for case in "13"])
    write("announcements", [{"source": "ann", "fact": fact} for fact in ("g", "f2", "f1", "f2")])
    [gone] = write("opinions", vote("ghost", "gone"))
    write("retractions", {"source": "admin", "target": gone})
    return shared_api


LISTS = [
    ("claims", {}, "claim", CLAIMS),
    ("claims", {"prefix": "a"}, "claim", ["a", "a/b", "ab"]),
    ("claims", {"prefix": "e\u0301"}, "claim", ["é"]),
    ("claims", {"source": "bob"}, "claim", ["ab", "z"]),
    ("claims", {"source": "bob", "prefix": "z"}, "claim", ["z"]),
    ("claims", {"source": "ghost"}, "claim", []),
    ("claims", {"source": "ann", "resolved": "true"}, "claim", ["b", "é"]),
    ("claims", {"resolved": "true"}, "claim", ["b", "é"]),
    ("claims", {"resolved": "false"}, "claim", ["a", "a/b", "ab", "z", "世"]),
    ("claims", {"min_conflict": 0.01}, "claim", ["ab", "z"]),
    ("claims", {"min_conflict": 0.99}, "claim", []),
    ("claims", {"order": "conflict"}, "claim", ["ab", "z"]),
    ("claims", {"contains": "B"}, "claim", ["a/b", "ab", "b"]),
    ("claims", {"contains": "É"}, "claim", ["é"]),
    ("claims", {"contains": "."}, "claim", []),
    ("trust", {"contains": "E", "order": "name"}, "agent", ["dee", "eve", "referee"]),
    ("trust", {"contains": "EE", "order": "name", "reverse": "true"}, "agent", ["referee", "dee"]),
    ("trust", {"contains": "e", "order": "alarms"}, "agent", ["eve", "dee", "referee"]),
    ("trust", {"contains": "e", "reverse": "true"}, "agent", ["referee", "eve", "dee"]),
    ("trust", {"agent": "b"}, "agent", ["b"]),
    ("trust", {"agent": "ghost"}, "agent", []),
    ("trust", {"alarm": "looping"}, "agent", ["eve"]),
    ("trust", {"alarm": "death_spiral"}, "agent", []),
    ("trust/dee/derivations", {}, "period", [485_772 - ago for ago in range(5)]),
    ("trust/eve/coherence", {}, "repeated", [True] * 4 + [False]),
    ("case-types", {}, "name", ["t", "t2", "u"]),
    ("cases/t", {}, "case", ["1", "2", "3", "4"]),
    ("cases/t", {"closed": "true"}, "case", ["1", "3"]),
    ("cases/t", {"closed": "false"}, "case", ["2", "4"]),
    ("cases/t", {"contested": "false"}, "case", ["1", "4"]),
    ("cases/t", {"contested": "true", "closed": "false"}, "case", ["2"]),
    ("cases/t", {"contains": "3"}, "case", ["3"]),
    ("cases/t", {"contains": "T"}, "case", []),
    ("cases/u", {}, "case", []),
    ("cases/t/3/rows", {}, "source", ["cy", "b", "c", "d"]),
    ("cases/t/3/history", {}, "ignored", [None] * 5),
    ("facts", {"contains": "F"}, "fact", ["f1", "f2"]),
    ("facts", {}, "fact", ["f1", "f2", "g"]),
    ("facts", {"prefix": "f"}, "fact", ["f1", "f2"]),
    ("agents/ann/lineage", {}, "fact", ["f1", "f2", "g"]),
    ("records", {"kind": "case_type"}, "name", ["t2", "t", "u"]),
    ("records", {"type": "t"}, "kind", ["case_type"]),
    ("records", {"type": "t", "case": "1"}, "kind", ["row", "closing"]),
    ("records", {"fact": "f2"}, "fact", ["f2", "f2"]),
    ("records", {"kind": "entry", "agent": "eve"}, "source", ["eve"] * 5),
    ("records", {"kind": "outcome", "agent": "eve"}, "source", []),
    ("records", {"source": "bob"}, "claim", ["z", "ab"]),
    ("records", {"source": "ghost"}, "claim", ["gone"]),
    ("records", {"source": "ann", "kind": "announcement"}, "fact", ["g", "f2", "f1", "f2"]),
    ("records", {"claim": "z", "order": "newest"}, "source", ["cy", "bob", "ann"]),
]


@pytest.mark.parametrize(("list", "query", "field", "expected"), LISTS)
def test_a_list_is_the_same_at_any_page_size(node, list, query, field, expected):
    for limit in (1, 2, 1000):
        items = node.items(*list.split("/"), limit=limit, **query)
        assert [item[field] for item in items] == expected
    whole = node.get(*list.split("/"), limit=len(expected) or 1, **query)
    assert (whole["items"], whole["next"]) == (items, None)


def test_agents_come_by_weight_and_then_by_name(node):
    items = node.items("trust", limit=2)
    assert [it["agent"] for it in items] == [
        *("dee", "ann"),
        *("admin", "b", "bob", "c", "cy", "d", "eve", "referee"),
    ]
    assert items == [node.get("trust", it["agent"]) for it in items]


@pytest.mark.parametrize("list", sorted({it[0] for it in LISTS}))
@pytest.mark.parametrize("query", [{"cursor": "?"}, {"limit": 0}, {"limit": 1001}, {"typo": 1}])
def test_a_bad_query_is_refused_by_name(node, list, query):
    response = node.request("GET", path(*list.split("/")), **query)
    assert response.status == 422 and next(iter(query)) in response.detail


def test_long_lists_are_cut_and_say_so(api):
    names = [f"{n:04}" for n in range(1001)]
    api.write("opinions", [vote(name, "crowded") for name in names])
    api.write("absorptions", [{"source": name, "fact": "f"} for name in names])
    claim, fact = api.get("claims", "crowded", explain="true"), api.get("facts", "f")
    assert (claim["sources"], len(claim["accounts"]), claim["truncated"]) == (1001, 1000, True)
    assert (fact["known_by"], fact["truncated"]) == (names[:1000], True)

    page = api.get("trust")
    assert len(page["items"]) == 100
    api.write("opinions", vote("0", "crowded"))
    assert api.get("trust", cursor=page["next"])["items"][0]["agent"] == names[100]
