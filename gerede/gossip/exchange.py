"""How one space's blocks spread over the node's links.

Push makes a write spread at once, and may lose anything. Reconciliation alone makes nodes converge:
it trusts nothing that it remembers about a peer, so a wiped, restored or cloned node needs no
special handling.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from gerede.errors import Damaged
from gerede.gossip.effects import Copied, Effect, LinkId, Now, Persist, Report, Send
from gerede.gossip.messages import Ask, Frame, Have, Message, Push, Split, Stored, Tell
from gerede.gossip.reconcile import Pull, Stock, answer, ask
from gerede.gossip.replica import ROUND_INTERVAL_S, TICK_S, Replica
from gerede.records.blocks import Block

ROUND_DEADLINE_S = 5.0

_REPEAT_S = 1.0
_IN_FLIGHT_MS = 1000
# A node that has heard from no peer this long after its start takes itself to be cut off.
_START_PATIENCE_S = 2.0


@dataclass(slots=True)
class _Round:
    pull: Pull
    began_s: float
    # The open question, or None while its answer is being stored.
    ask: Ask | None = None
    told: Tell | None = None
    asked_s: float = 0.0
    repeated_s: float = 0.0
    round_trips: int = 0
    blocks: int = 0


class Exchange:
    def __init__(self, replica: Replica, space: str, held: Callable[[], Stock], now: Now) -> None:
        self.replica = replica
        self._held = held
        # By peer: the last time of which we know that we have all that it had then.
        self.caught_up_s = {} if space else replica.caught_up_s
        self._space = space
        self._mesh = replica.mesh
        self._rounds: dict[LinkId, _Round] = {}
        self._pushed_s = float("-inf")
        # When part of a backlog last came, unless its round has finished.
        self._backlog_s = float("-inf")
        # If a peer is known to differ, it starts as a node does.
        is_behind = any(space in link.differing for link in self._mesh.peers())
        self._started_s = now.monotonic_s if is_behind else None

    @property
    def is_pulling(self) -> bool:
        return bool(self._rounds)

    def receive(self, link: LinkId, frame: Frame, now: Now) -> list[Effect]:
        if link not in self._mesh.links:
            return []
        match frame.message:
            case Push() as push:
                self._pushed_s = now.monotonic_s
                return [Persist(frame.blocks, link, push)]
            case Stored(names):
                return [Copied(name, self._mesh.links[link].name) for name in names]
            case Ask() as asked:
                try:
                    return [self._send(link, *answer(self._held(), asked))]
                except Damaged:
                    return []
            case Tell() as tell:
                return self._told(link, tell, frame.blocks, now)
        return []

    def wrote(self, block: Block, confirm: bool = False) -> list[Effect]:
        """This node has committed a block. With `confirm`, peers answer once they have too.

        Any push may be lost, so a caller that waits for `Copied` calls this again at intervals.
        """
        if not (self.replica.settings.push or confirm):
            return []
        return self._push((block,), (), confirm)

    def persisted(self, persist: Persist, fresh: Sequence[Block], now: Now) -> list[Effect]:
        """The blocks are on disk; `fresh` are those that were not there before."""
        assert len(fresh) <= len(persist.blocks)
        if isinstance(persist.cause, Tell):
            round = self._rounds.get(persist.link)
            if round is None or round.ask is not None:
                return []
            round.blocks += len(fresh)
            return self._go_on(persist.link, round, now)
        effects = self._push(fresh, persist.cause.covered, False)
        if persist.cause.confirm:
            effects.append(self._send(persist.link, Stored([it.name for it in persist.blocks])))
        return effects

    def persist_failed(self, persist: Persist) -> None:
        """Nothing was marked as seen, so a later round finds the same blocks again."""
        if isinstance(persist.cause, Tell):
            self._rounds.pop(persist.link, None)

    def pull(self, link: LinkId, now: Now) -> list[Effect]:
        """Begins a round, unless one is under way: two would fetch a backlog twice."""
        # A round that has stalled holds nobody up.
        for round in self._rounds.values():
            if round.ask is None or now.monotonic_s - round.asked_s < ROUND_INTERVAL_S / 2:
                return []
        if link in self._rounds:
            return []
        skip = None
        if now.monotonic_s - self._pushed_s < TICK_S:
            # Under a stream of pushes, the newest blocks are missing only because they are on
            # their way. The skipped range moves with the clock, so nothing stays in it.
            skip = now.wall_ms - _IN_FLIGHT_MS, now.wall_ms + _IN_FLIGHT_MS
        round = self._rounds[link] = _Round(Pull(self._held(), skip), now.monotonic_s)
        return self._go_on(link, round, now)

    def tick(self, now: Now) -> list[Effect]:
        effects: list[Effect] = []
        for link, round in list(self._rounds.items()):
            if link not in self._mesh.links:
                del self._rounds[link]
            elif round.ask and now.monotonic_s - round.asked_s > ROUND_DEADLINE_S:
                del self._rounds[link]
                peer = self._mesh.links[link].name
                effects.append(Report("round_timed_out", {"peer": peer}, "warning"))
            elif round.ask and now.monotonic_s - round.repeated_s > _REPEAT_S:
                round.repeated_s = now.monotonic_s
                effects.append(self._send(link, round.ask))
        return effects

    def is_catching_up(self, now: Now) -> bool:
        """Whether this node may hold only part of a history, and can expect the rest soon."""
        if now.monotonic_s - self._backlog_s <= ROUND_DEADLINE_S:
            return True
        if self.caught_up_s or self.replica.is_alone:
            return False
        started_s = self.replica.started_s if self._started_s is None else self._started_s
        return started_s is None or now.monotonic_s - started_s < _START_PATIENCE_S

    def _send(self, link: LinkId, message: Message, blocks: Sequence[Block] = ()) -> Send:
        return Send((link,), Frame(message, tuple(blocks), self._space))

    def _push(
        self, blocks: Sequence[Block], covered: Collection[str], confirm: bool
    ) -> list[Effect]:
        peers = self._mesh.peers()
        targets = tuple(link.id for link in peers if link.name not in covered)
        # Only reconciliation can tell whether a peer has the erasure behind a blank.
        if not targets or not (whole := tuple(it for it in blocks if not it.is_redacted)):
            return []
        push = Push([self.replica.settings.name, *(link.name for link in peers)], confirm)
        return [Send(targets, Frame(push, whole, self._space))]

    def _told(self, link: LinkId, tell: Tell, blocks: tuple[Block, ...], now: Now) -> list[Effect]:
        is_new_peer = self._mesh.links[link].name not in self.caught_up_s
        if tell.withheld or (blocks and (tell.resume is not None or is_new_peer)):
            self._backlog_s = now.monotonic_s
        round = self._rounds.get(link)
        if round is None or round.ask is None or round.ask.number != tell.number:
            # Too late for its round, but on a slow link such blocks are the only progress.
            return [Persist(blocks, -1, tell)] if blocks else []
        if tell.withheld:
            del self._rounds[link]
            return []
        round.ask, round.told = None, tell
        return [Persist(blocks, link, tell)] if blocks else self._go_on(link, round, now)

    def _go_on(self, link: LinkId, round: _Round, now: Now) -> list[Effect]:
        assert round.ask is None
        try:
            if probe := round.pull.next_probe(round.told):
                return self._ask(link, round, probe, now)
        except Damaged:
            del self._rounds[link]
            return []
        del self._rounds[link]
        self.replica.rounds_finished += 1
        if round.began_s <= self._backlog_s and not any(it.blocks for it in self._rounds.values()):
            self._backlog_s = float("-inf")
        if link not in self._mesh.links:
            return []
        peer = self._mesh.links[link].name
        self.caught_up_s[peer] = round.began_s
        if not round.blocks:
            return []
        fields = {"peer": peer, "blocks": round.blocks, "round_trips": round.round_trips}
        return [Report("round_finished", fields)]

    def _ask(self, link: LinkId, round: _Round, probe: Split | Have, now: Now) -> list[Effect]:
        round.ask = ask(self._held(), next(self.replica.numbers), probe)
        round.asked_s = round.repeated_s = now.monotonic_s
        round.round_trips += 1
        return [self._send(link, round.ask)]
