"""An input is a stream of frames. Those that decode go on to a replica."""

import tempfile
from pathlib import Path
from random import Random

import atheris
import msgpack

from bench.fuzz.trees import graft
from gerede.errors import ProtocolError
from gerede.gossip import messages
from gerede.gossip.catalog import Catalog
from gerede.gossip.effects import Now, Send
from gerede.gossip.exchange import Exchange
from gerede.gossip.messages import LENGTHS, Decoder, Frame, Member
from gerede.gossip.replica import Replica, Settings
from gerede.records import blocks
from tests.support.stores import NOW_MS, Desk

PEER = Member("peer", 0, False, "peer:1", "http://peer")
HELLO = messages.Hello(messages.VERSION, "fuzz", PEER, 1)


class Target:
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
