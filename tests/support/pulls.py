"""One reconciliation round between two logs, with what it costs on the wire."""

from dataclasses import dataclass

from gerede.gossip.messages import Ask, Decoder, Frame, encode
from gerede.gossip.reconcile import Pull, answer


@dataclass
class Cost:
    round_trips: int = 0
    bytes: int = 0
    blocks: int = 0

    def carry(self, frame):
        self.bytes += len(data := encode(frame))
        [received] = Decoder().feed(data)
        return received


def put(log, blocks):
    staged = log.stage(blocks, None, None)
    log.commit()
    log.advance(staged)


def pull(puller, peer):
    cost, round = Cost(), Pull(puller)
    while probe := round.next_probe():
        cost.round_trips += 1
        ask = cost.carry(Frame(Ask(cost.round_trips, probe))).message
        reply = cost.carry(answer(peer, ask))
        round.learn(reply.message)
        put(puller, reply.blocks)
        cost.blocks += len(reply.blocks)
    return cost
