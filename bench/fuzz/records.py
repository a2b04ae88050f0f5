"""An input is a JSON array. It is posted as a request, and its lines arrive as a block."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random

from bench.fuzz.trees import graft
from gerede.errors import RequestError
from gerede.questions import answers, history
from gerede.records import blocks, requests
from gerede.records.kinds import Opinion
from gerede.work import finish
from tests.support.stores import NOW_MS, Desk

CASE = {"type": "t", "case": "c"}
SLOTS = {"e": {"mode": "estimate", "tolerance": 1}, "m": {"mode": "many", "type": "set"}}
# One of each kind that a request may hold, in an order that a node accepts.
STORY = [
    {"kind": "policy", "period_seconds": 60, "tau": 0.5, "window": 3, "decay": 0.9},
    {"kind": "opinion", "claim": "c", "vote": True, "key": "k", "note": "n", "base_rate": 0.5},
    {"kind": "opinion", "claim": "c", "belief": 0.5, "disbelief": 0.2, "source": "b"},
    {"kind": "opinion", "claim": "c", "evidence_for": 3, "evidence_against": 1},
    {"kind": "resolution", "claim": "c", "truth": True, "source": "judge"},
    {"kind": "outcome", "agent": "b", "opponent": "c", "score": 1, "at": "2026-01-01T00:00:00Z"},
    {"kind": "profile", "agent": "b", "prompt": "Be brief.", "complexity": 0.5},
    {"kind": "profile", "agent": "c", "start": {"rating": 1, "deviation": 1, "volatility": 0.5}},
    {"kind": "entry", "text": "I think so.", "action": "x", "entropy": 0.5, "distance": 1},
    {"kind": "case_type", "name": "t", "slots": {"f": {"mode": "fused"}, "l": {}} | SLOTS},
    {"kind": "row", **CASE, "slot": "f", "value": "v", "belief": 0.9},
    {"kind": "row", **CASE, "slot": "l", "value": {"k": [1.5, None]}},
    {"kind": "row", **CASE, "slot": "e", "value": 12.5},
    {"kind": "row", **CASE, "slot": "m", "value": ["x", "Y"]},
    {"kind": "resolution", **CASE, "slot": "f", "truth": "v", "also": ["w"], "source": "judge"},
    {"kind": "closing", **CASE, "closed": True},
    {"kind": "listener", "agent": "b", "catch_up": True, "min_weight": 0.1},
    {"kind": "announcement", "fact": "f", "body": [1]},
    {"kind": "absorption", "fact": "f", "agent": "c"},
    {"kind": "memory", "text": "Ada: the disk is full. 磁盘已满", "topic": "ops", "run": "r"},
    {"kind": "entry", "run": "r", "tool": "get", "args": {"id": 7}, "result": "2027-01-31 ok"},
    {"kind": "entry", "run": "r", "tool": "get", "args": {}, "error": "request_id=4f2a: no"},
    {"kind": "alias", "type": "t", "slot": "f", "value": "V.", "same_as": "w", "source": "judge"},
    {"kind": "mute", "agent": "c", "muted": True},
    {"kind": "revocation", "agent": "c"},
]


@contextmanager
def empty_store() -> Iterator[Desk]:
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
        closing(Desk(Path(folder))) as store,
    ):
        yield store


class Target:
    def seeds(self) -> list[bytes]:
        posted = self.spell([{"source": "a"} | record for record in STORY])
        with empty_store() as store:
            self._post(store, requests.parse(posted))
            stored = list(map(json.loads, store.views.index.lines_after(0)))
        stamps = {"id": "7" + "0" * 25, "source": "a", "at": "2026-01-01T00:00:00Z"}
        stored.append({"kind": "retraction", "target": stored[1]["id"], **stamps})
        return [posted, self.spell(stored)]

    def spell(self, records: object) -> bytes:
        return b"[" + b"\n,".join(json.dumps(it).encode() for it in records) + b"]"

    def mutate(self, data: bytes, rng: Random) -> bytes:
        records = json.loads(data)
        if rng.random() < 0.2:
            return self.spell(rng.choices(records, k=rng.randint(1, len(records))))
        return self.spell(graft(records, rng))

    def check(self, data: bytes) -> None:
        lines, records = data[1:-1].split(b"\n,"), []
        with suppress(RequestError):
            records = requests.parse(data)
        if records or any(map(blocks.decode, lines)):
            with empty_store() as store:
                self._post(store, records)
                store.commit([blocks.seal(NOW_MS, lines, Random(0))])
                self._post(
                    store, requests.parse(b'{"source":"a","claim":"c","vote":true}', Opinion)
                )
                rebuilt = finish(store.views.rebuilt())
                assert finish(answers.digest(store.views)) == finish(answers.digest(rebuilt))
                finish(store.views.catch_up())
                list(history.export(store.views.index))

    def _post(self, store: Desk, records: list) -> None:
        draft = store.draft()
        with suppress(RequestError):
            finish(draft.admit(records))
            assert all(map(blocks.decode, map(blocks.encode, draft.records))), "peers cannot read"
            store.commit(draft.seal())
            store.deliver()
