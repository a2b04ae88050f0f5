"""Coverage-guided fuzzing of all that a peer or a user can send.

    pip install atheris
    python bench/fuzz.py gossip -max_total_time=600
    python bench/fuzz.py records -max_total_time=600

Other arguments go to libFuzzer. A finding is saved as a file; give its name to replay it.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random

import atheris

from gerede.gossip.catalog import Catalog
from gerede.gossip.exchange import Exchange

with atheris.instrument_imports(include=["gerede"]):
    from gerede.errors import ProtocolError, RequestError
    from gerede.gossip import messages
    from gerede.gossip.effects import Now, Send
    from gerede.gossip.messages import LENGTHS, Decoder, Frame, Member
    from gerede.gossip.replica import Replica, Settings
    from gerede.questions import answers, history
    from gerede.records import blocks, requests
    from gerede.records.kinds import Opinion
    from gerede.work import finish
    from tests.support.stores import Desk

import msgpack

NOW_MS = 1_800_000_000_000
PEER = Member("peer", 0, False, "peer:1", "http://peer")
HELLO = messages.Hello(messages.VERSION, "fuzz", PEER, 1)
CASE = {"type": "t", "case": "c"}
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
    {"kind": "case_type", "name": "t", "slots": {"f": {"mode": "fused"}, "l": {}}},
    {"kind": "row", **CASE, "slot": "f", "value": "v", "belief": 0.9},
    {"kind": "row", **CASE, "slot": "l", "value": {"k": [1.5, None]}},
    {"kind": "resolution", **CASE, "slot": "f", "truth": "v", "also": ["w"], "source": "judge"},
    {"kind": "closing", **CASE, "closed": True},
    {"kind": "listener", "agent": "b", "catch_up": True, "min_weight": 0.1},
    {"kind": "announcement", "fact": "f", "body": [1]},
    {"kind": "absorption", "fact": "f", "agent": "c"},
    {"kind": "mute", "agent": "c", "muted": True},
    {"kind": "revocation", "agent": "c"},
]
EXTREMES = [
    *(None, True, "", "a", "b", "\0", "e\u0301", "x" * 512, [], {}, [[]], [0, 2 * 10**15]),
    *(-1, 0, 1, 2, 100, 3000, 2e6, 10**10, 2**48, 2**62, 2**63, 5e-324, 1e-9, 1 - 1e-16, 1e308),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0" * 26, "7" + "Z" * 25),
]


@contextmanager
def empty_store() -> Iterator[Desk]:
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
        closing(Desk(Path(folder))) as store,
    ):
        yield store


def leaves(value: object) -> list[tuple[list | dict, object]]:
    """Every place in a tree of lists and objects."""
    if not isinstance(value, list | dict):
        return []
    keys = list(value) if isinstance(value, dict) else range(len(value))
    return [place for key in keys for place in [(value, key), *leaves(value[key])]]


def graft(tree: object, rng: Random) -> object:
    """Puts an extreme value, or a value from elsewhere in the tree, in one place."""
    places = leaves(tree)
    (parent, key), (donor, at) = rng.choice(places), rng.choice(places)
    scalar = not isinstance(donor[at], list | dict)
    parent[key] = donor[at] if scalar and rng.random() < 0.4 else rng.choice(EXTREMES)
    return tree


class Gossip:
    """An input is a stream of frames. Those that decode go on to a replica."""

    def __init__(self) -> None:
        held = [blocks.seal(NOW_MS + 7**n % 10**9, [b"x"], Random(n)) for n in range(200)]
        # libFuzzer exits without unwinding, so the files go now. They stay open for reading.
        with tempfile.TemporaryDirectory() as folder:
            (desk := Desk(Path(folder))).commit(held)
            self._store = desk.store

    def seeds(self) -> list[bytes]:
        split = messages.Split(0, [NOW_MS, 10**9], b"12345678" * 2)
        listed = messages.Listed(messages.key_of_space("blue"), 1, 0, "blue")
        carried = (blocks.seal(NOW_MS, [b"{}", b"x"], Random(0)),)
        frames = [
            Frame(HELLO),
            Frame(messages.Ping(NOW_MS, b"digest", b"names")),
            Frame(messages.Members([PEER, Member("n1", 1, True, "n1:1", "http://n1")])),
            Frame(messages.Ask(1, split)),
            Frame(messages.Ask(2, messages.Have(0, 2 * NOW_MS, b"12345678"))),
            Frame(messages.Tell(1, [split], 5)),
            Frame(messages.Tell(2, [], None), carried),
            Frame(messages.Push(["peer"], True), carried),
            Frame(messages.Stored([b"name"])),
            Frame(messages.Survey(Catalog([]).survey())),
            Frame(messages.Holdings([messages.Holding(listed, 7)])),
        ]
        encoded = list(map(messages.encode, frames))
        return [*encoded, b"".join(encoded)]

    def mutate(self, data: bytes, rng: Random) -> bytes:
        end = LENGTHS.size + int.from_bytes(data[:4])
        header, rest = data[LENGTHS.size : end], data[end:]
        if rng.random() < 0.5:
            header = msgpack.packb(graft(msgpack.unpackb(header), rng))
        else:
            header = atheris.Mutate(header, len(header) + 64)
        return len(header).to_bytes(4) + data[4:8] + header + rest

    def check(self, data: bytes) -> None:
        try:
            frames = Decoder().feed(data)
        except ProtocolError:
            return
        halves, cut = Decoder(), len(data) // 2
        assert halves.feed(data[:cut]) + halves.feed(data[cut:]) == frames
        settings, now = Settings("fuzz", "n1", "n1:1", "http://n1"), Now(1.0, NOW_MS)
        replica = Replica(settings, self._store.short_digest, [], Catalog([]), Random(0))
        exchange = Exchange(replica, "", lambda: self._store.log, now)
        replica.linked(0, None, now)
        for frame in [Frame(HELLO), *frames]:
            assert Decoder().feed(messages.encode(frame)) == [frame]
            effects = replica.receive(0, frame, now) + replica.tick(now)
            for effect in effects + exchange.pull(0, now) + exchange.receive(0, frame, now):
                # Nothing that a peer says may make a node say what its other peers would refuse.
                if isinstance(effect, Send):
                    assert Decoder().feed(messages.encode(effect.frame)) == [effect.frame]


class Records:
    """An input is a JSON array. It is posted as a request, and its lines arrive as a block."""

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
                list(history.export(store.views.index))

    def _post(self, store: Desk, records: list) -> None:
        draft = store.draft()
        with suppress(RequestError):
            finish(draft.admit(records))
            assert all(map(blocks.decode, map(blocks.encode, draft.records))), "peers cannot read"
            store.commit(draft.seal())
            store.deliver()


def main() -> None:
    target = {"gossip": Gossip, "records": Records}[sys.argv.pop(1)]()

    def mutate(data: bytes, max_size: int, seed: int) -> bytes:
        # Random bytes seldom get past a parser, so half of the changes keep the structure.
        if seed % 2:
            with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError):
                return target.mutate(data, Random(seed))[:max_size]
        return atheris.Mutate(data, max_size)

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(target.seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        replay = any(not word.startswith("-") for word in sys.argv[1:])
        options = ["-timeout=30", "-rss_limit_mb=1024", "-max_len=8192", "-print_final_stats=1"]
        arguments = [sys.argv[0], *options, *sys.argv[1:], *([] if replay else [corpus])]
        atheris.Setup(arguments, target.check, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
