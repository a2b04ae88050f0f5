"""One reconciliation round between two logs, with what it costs on the wire."""

from dataclasses import dataclass

from gerede.gossip.messages import Ask, Decoder, Frame, encode
from gerede.gossip.reconcile import Pull, answer
from gerede.log.file import Identity
from gerede.log.log import Log


@dataclass
class Cost:
    round_trips: int = 0
    bytes: int = 0
    blocks: int = 0

    def carry(self, frame):
        self.bytes += len(data := encode(frame))
        [received] = Decoder().feed(data)
        return received


def log_at(path):
    return Log(path) if path.exists() else Log.new(path, Identity("test", b"12345678"))


def pull(puller, peer):
    cost, round, told = Cost(), Pull(puller), None
    while probe := round.next_probe(told):
        cost.round_trips += 1
        ask = cost.carry(Frame(Ask(cost.round_trips, probe))).message
        reply = cost.carry(answer(peer, ask))
        told = reply.message
        puller.append(reply.blocks)
        cost.blocks += len(reply.blocks)
    return cost
