"""One reconciliation round between two logs, with what it costs on the wire."""

from dataclasses import dataclass
from hashlib import blake2b

from gerede.gossip.messages import Decoder, Frame, encode
from gerede.gossip.reconcile import Pull, answer, ask
from gerede.log.file import Identity
from gerede.log.log import Log
from gerede.records.blocks import NAME_BYTES, Block


@dataclass
class Cost:
    round_trips: int = 0
    bytes: int = 0
    blocks: int = 0

    def carry(self, frame):
        self.bytes += len(data := encode(frame))
        [received] = Decoder().feed(data)
        return received


def block_of(time_ms, payload):
    """Named by its content, so that tests need no source of names."""
    return Block(time_ms, payload, blake2b(payload, digest_size=NAME_BYTES).digest())


def log_at(path):
    return Log(path) if path.exists() else Log.new(path, Identity("test", b"12345678"))


def pull(puller, peer):
    cost, round, told = Cost(), Pull(puller), None
    while probe := round.next_probe(told):
        cost.round_trips += 1
        asked = cost.carry(Frame(ask(puller, cost.round_trips, probe))).message
        tell, blocks = answer(peer, asked)
        reply = cost.carry(Frame(tell, tuple(blocks)))
        told = reply.message
        puller.append(reply.blocks)
        cost.blocks += len(reply.blocks)
    return cost
