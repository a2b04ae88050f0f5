"""Random sets of stored records, dense with all that can make one record depend on another."""

import json

from gerede.exact import GRAIN
from gerede.records.ids import mint, spell_time

AGENTS = ["ant", "bee", "cat", "dög"]
VALUES = [1, "1.0", 2, 2.5, "u", "U."]
START_MS = 1_700_000_000_000


def history(rng, size):
    """Lines as they are stored. Ids, keys and targets collide, and may name what comes later."""
    ids = [next(mint(START_MS + 1000 * n, "", rng)) for n in range(size)]
    records = []
    for id in ids:
        kind = rng.choices(list(_MAKERS), [weight for weight, _ in _MAKERS.values()])[0]
        record = {"kind": kind, "id": rng.choice(ids) if rng.random() < 0.04 else id}
        record |= {"source": rng.choice(AGENTS)}
        record |= {"at": spell_time(START_MS + 3_600_000 * rng.randrange(8))}
        record |= {"key": f"k{rng.randrange(4)}"} if rng.random() < 0.12 else {}
        records.append(record | _MAKERS[kind][1](rng, ids, records))
    return [json.dumps(record).encode() for record in records]


def _opinion(rng, *_):
    form = rng.choice([{"vote": True}, {"belief": 0.5}, {"evidence_for": 1}, {"evidence_for": 2}])
    evidence = [rng.choice([0, 1, GRAIN, 3 * GRAIN, 18 * GRAIN]) for _ in range(2)]
    return {"claim": rng.choice("pq"), "evidence": evidence, "base_rate": rng.random(), **form}


def _outcome(rng, *_):
    agent, opponent = rng.sample(AGENTS, 2)
    opponent = opponent if rng.random() < 0.7 else None
    return {"source": "judge", "agent": agent, "opponent": opponent, "score": rng.random()}


def _case(rng):
    return {"type": "t", "case": rng.choice("xy")}


def _resolution(rng, *_):
    if rng.random() < 0.5:
        return {"claim": rng.choice("pq"), "truth": rng.random() < 0.5}
    return _case(rng) | {"slot": rng.choice("abc"), "truth": rng.choice(VALUES)}


def _case_type(rng, *_):
    modes = ["fused", "fused", "fused", "estimate", "estimate", "latest", "many"]
    slots = {name: {"mode": rng.choice(modes)} for name in "abc"}
    slots["a"] |= {"type": "number"} if rng.random() < 0.3 else {}
    slots["b"] |= {"match": "exact"} if rng.random() < 0.3 else {}
    return {"name": "t", "slots": slots}


def _row(rng, *_):
    value, evidence = rng.choice([*VALUES, None]), rng.choice([1, 18]) * GRAIN
    return _case(rng) | {"slot": rng.choice("abc"), "value": value, "evidence": evidence}


def _alias(rng, *_):
    place = rng.choice([_case(rng), {"type": "t"}])
    return place | {"slot": rng.choice("abc"), "value": rng.choice(VALUES), "same_as": "u"}


def _delivery(rng, ids, earlier):
    def last(kind):
        return next((it for it in reversed(earlier) if it["kind"] == kind), {"id": ids[0]})

    announcement, listener = last("announcement"), last("listener")
    return {
        "source": listener.get("source", "ant"),
        "fact": announcement.get("fact", "f"),
        "group": "das_man",
        "announcement": announcement["id"],
        "listener": listener["id"],
    }


def _profile(rng, *_):
    start = {"rating": rng.uniform(1000, 2000), "deviation": 100}
    return {"agent": rng.choice(AGENTS), **rng.choice([{"start": start}, {"directives": 3}])}


def _entry(rng, *_):
    if rng.random() < 0.35:
        prose = {"text": rng.choice("ab") * 30, "richness": rng.random() / 2}
        return prose | rng.choice([{}, {}, {"run": "r", "agent": "ant"}])
    call = {"agent": "ant", "run": rng.choice("rrrs"), "tool": "t", "result_digest": "0"}
    return call | {"args_digest": rng.choice("112"), "error": rng.choice([None, None, "E"])}


def _policy(rng, *_):
    return rng.choice([{"period_seconds": 7200}, {"tau": 1.0}, {"window": 2}, {"window": 3}])


_MAKERS = {
    "opinion": (20, _opinion),
    "outcome": (12, _outcome),
    "resolution": (6, _resolution),
    "case_type": (3, _case_type),
    "row": (20, _row),
    "alias": (4, _alias),
    "closing": (3, lambda rng, *_: _case(rng) | {"closed": rng.random() < 0.6}),
    "profile": (3, _profile),
    "entry": (18, _entry),
    "listener": (3, lambda rng, *_: {"listening": rng.random() < 0.8, "min_weight": rng.random()}),
    "announcement": (4, lambda rng, *_: {"fact": rng.choice("fg"), "body": rng.randrange(9)}),
    "absorption": (1, lambda rng, *_: {"fact": rng.choice("fg")}),
    "delivery": (4, _delivery),
    "retraction": (12, lambda rng, ids, _: {"target": rng.choice(ids)}),
    "mute": (2, lambda rng, *_: {"agent": rng.choice(AGENTS), "muted": rng.random() < 0.5}),
    "policy": (2, _policy),
}
