"""One node's side of the gossip protocol.

Every method takes an event and returns the effects to carry out. Push makes a write spread at
once, and may lose anything. Reconciliation alone makes nodes converge: it trusts nothing that it
remembers about a peer, so a wiped, restored or cloned node needs no special handling.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from random import Random

from gerede.errors import Damaged
from gerede.gossip.effects import Copied, Effect, LinkId, Now, Persist, Remember, Report, Send
from gerede.gossip.membership import Membership
from gerede.gossip.mesh import PING_INTERVAL_S, Link, Mesh
from gerede.gossip.messages import (
    VERSION,
    Ask,
    Frame,
    Have,
    Hello,
    Member,
    Members,
    Message,
    Ping,
    Push,
    Split,
    Stored,
    Tell,
)
from gerede.gossip.reconcile import Holdings, Pull, answer
from gerede.records.blocks import Block
from gerede.replies import Peer

# How often the driver calls `tick`.
TICK_S = 0.1
ROUND_INTERVAL_S = 0.5
ROUND_DEADLINE_S = 5.0

_REPEAT_S = 1.0
_IN_FLIGHT_MS = 1000
# A node that has heard from no peer this long after its start takes itself to be cut off.
_START_PATIENCE_S = 2.0
_NOTABLE_SKEW_MS = 60_000


@dataclass(frozen=True)
class Settings:
    cluster: str
    name: str
    # Where peers and clients find the node. Without the first, it does not gossip.
    address: str = ""
    api: str = ""
    seeds: Sequence[str] = ()
    push: bool = True

    @property
    def gossips(self) -> bool:
        return bool(self.address)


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


class Replica:
    def __init__(
        self,
        settings: Settings,
        held: Holdings,
        digest: Callable[[], bytes],
        remembered: Iterable[Member],
        rng: Random,
    ) -> None:
        self.settings = settings
        me = Member(settings.name, 0, False, settings.address, settings.api)
        self.membership = Membership(me, remembered)
        self.rounds_finished = 0
        # By peer: the last time of which we know that we have all that it had then.
        self.caught_up_s: dict[str, float] = {}
        self._instance = rng.getrandbits(62)
        self.mesh = Mesh(self.membership, settings.seeds, self._instance, rng)
        self.held = held
        self._digest = digest
        self._rng = rng
        self._rounds: dict[LinkId, _Round] = {}
        self._asks = 0
        self._next_round_s = 0.0
        self._pushed_s = float("-inf")
        self._clashes: list[str] = []
        self._started_s: float | None = None
        # When part of a backlog last came, unless its round has finished.
        self._backlog_s = float("-inf")

    def linked(self, link: LinkId, dialled: str | None, now: Now) -> list[Effect]:
        """An authenticated connection is open. `dialled` is the address, if we dialled it."""
        self.mesh.opened(link, dialled, now.monotonic_s)
        return [self._hello(link)] if dialled else []

    def dial_failed(self, address: str, reason: str) -> list[Effect]:
        return self.mesh.dial_failed(address, reason)

    def unlinked(self, link: LinkId, reason: str) -> list[Effect]:
        return self.mesh.lost(link, reason)

    def heard(self, link: LinkId, now: Now) -> None:
        """Part of a frame has come in: a link that carries a long one is not silent."""
        if link in self.mesh.links:
            self.mesh.links[link].heard_s = now.monotonic_s

    def receive(self, id: LinkId, frame: Frame, now: Now) -> list[Effect]:
        link = self.mesh.links.get(id)
        if link is None:
            return []
        if link.hello is None:
            # Until a greeting gets through, the link is left to time out.
            return self._greet(link, frame.message, now) if type(frame.message) is Hello else []
        link.heard_s = now.monotonic_s
        match frame.message:
            case Push() as push:
                self._pushed_s = now.monotonic_s
                return [Persist(frame.blocks, id, push)]
            case Stored(hashes):
                return [Copied(hash, link.name) for hash in hashes]
            case Ask() as ask:
                try:
                    return [Send((id,), answer(self.held, ask))]
                except Damaged:
                    return []
            case Tell() as tell:
                return self._told(id, tell, frame.blocks, now)
            case Ping() as ping:
                return self._pinged(link, ping, now)
            case Members(members):
                return self._meet(members, now)
            case Hello():
                return []

    def wrote(self, block: Block, confirm: bool = False) -> list[Effect]:
        """This node has committed a block. With `confirm`, peers answer once they have too.

        Any push may be lost, so a caller that waits for `Copied` calls this again at intervals.
        """
        if not (self.settings.push or confirm):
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
        effects = self._push(tuple(fresh), persist.cause.covered, False) if fresh else []
        if persist.cause.confirm:
            effects.append(_send(persist.link, Stored([block.hash for block in persist.blocks])))
        return effects

    def persist_failed(self, persist: Persist) -> None:
        """Nothing was marked as seen, so a later round finds the same blocks again."""
        if isinstance(persist.cause, Tell):
            self._rounds.pop(persist.link, None)

    def tick(self, now: Now) -> list[Effect]:
        self._started_s = now.monotonic_s if self._started_s is None else self._started_s
        effects = self.mesh.tend(now.monotonic_s)
        effects += self._meet((), now)
        effects += self._ping(now)
        effects += self._chase_rounds(now)
        if (clashes := self.mesh.clashes()) != self._clashes:
            self._clashes = clashes
            effects += [Report("name_clash", {"name": name}, "warning") for name in clashes]
        if now.monotonic_s >= self._next_round_s:
            self._next_round_s = now.monotonic_s + ROUND_INTERVAL_S * self._rng.uniform(0.5, 1.3)
            if idle := [link for link in self.mesh.peers() if link.id not in self._rounds]:
                effects += self._begin_round(self._rng.choice(idle).id, now)
        return effects

    def block(self, names: Collection[str]) -> list[Effect]:
        """Cuts this node off from the named ones, in both directions, and from no others."""
        self.mesh.blocked = frozenset(names)
        cut = (link for link in self.mesh.links.values() if link.name in self.mesh.blocked)
        return self.mesh.close(cut, "blocked by a fault")

    def remove(self, name: str, now: Now) -> list[Effect]:
        """Strikes a dead node off every node's list."""
        removed = self.membership.remove(name, now.monotonic_s)
        return [Remember(self.membership.all())] if removed else []

    def is_catching_up(self, now: Now) -> bool:
        """Whether this node may hold only part of a history, and can expect the rest soon."""
        if now.monotonic_s - self._backlog_s <= ROUND_DEADLINE_S:
            return True
        if self.caught_up_s or not (self.settings.seeds or self.membership.peers()):
            return False
        return self._started_s is None or now.monotonic_s - self._started_s < _START_PATIENCE_S

    def peers(self) -> list[Peer]:
        links = {link.name: link for link in self.mesh.peers()}
        reachable, digest = self.mesh.reachable(), self._digest()
        return [
            Peer(
                node=member.name,
                address=member.address,
                api=member.api,
                state="alive" if member.name in reachable else "unreachable",
                in_sync=(link := links.get(member.name)) is not None and link.digest == digest,
                clock_skew_ms=link.clock_skew_ms if link else None,
            )
            for member in self.membership.peers()
        ]

    def _hello(self, link: LinkId) -> Send:
        return _send(
            link, Hello(VERSION, self.settings.cluster, self.membership.me, self._instance)
        )

    def _greet(self, link: Link, hello: Hello, now: Now) -> list[Effect]:
        name = hello.member.name
        if hello.cluster != self.settings.cluster:
            return self.mesh.close([link], f"the peer belongs to cluster {hello.cluster}")
        if name in self.mesh.blocked:
            return self.mesh.close([link], "blocked by a fault")
        self.mesh.identified(link, name)
        effects: list[Effect] = [] if link.dialled else [self._hello(link.id)]
        if hello.instance == self._instance:
            # The dialling end closes it, having learnt that this address is our own.
            return effects + self.mesh.close([link] if link.dialled else [], "our own address")
        link.hello, link.heard_s = hello, now.monotonic_s
        effects.append(Report("link_opened", {"peer": name}))
        effects += self._meet([hello.member], now)
        return effects + self._ping(now) + self._begin_round(link.id, now)

    def _meet(self, members: Iterable[Member], now: Now) -> list[Effect]:
        changed = self.membership.merge(members, now.monotonic_s)
        return [Remember(self.membership.all())] if changed else []

    def _ping(self, now: Now) -> list[Effect]:
        ping = Ping(now.wall_ms, self._digest(), self.membership.fingerprint())
        due = []
        for link in self.mesh.links.values():
            news = not link.sent or link.sent.digest != ping.digest
            if link.hello and (news or now.monotonic_s >= link.next_ping_s):
                link.sent, link.next_ping_s = ping, now.monotonic_s + PING_INTERVAL_S
                due.append(link.id)
        return [Send(tuple(due), Frame(ping))] if due else []

    def _pinged(self, link: Link, ping: Ping, now: Now) -> list[Effect]:
        effects: list[Effect] = []
        skew_ms = ping.wall_ms - now.wall_ms
        if abs(skew_ms) > _NOTABLE_SKEW_MS >= abs(link.clock_skew_ms or 0):
            effects.append(Report("clock_skew", {"peer": link.name, "ms": skew_ms}, "warning"))
        link.digest, link.clock_skew_ms = ping.digest, skew_ms
        if ping.digest == self._digest():
            self.caught_up_s[link.name] = now.monotonic_s
        if ping.members != self.membership.fingerprint() and now.monotonic_s >= link.next_members_s:
            link.next_members_s = now.monotonic_s + PING_INTERVAL_S / 2
            effects.append(_send(link.id, Members(self.membership.all())))
        return effects

    def _push(
        self, blocks: tuple[Block, ...], covered: Collection[str], confirm: bool
    ) -> list[Effect]:
        peers = self.mesh.peers()
        targets = tuple(link.id for link in peers if link.name not in covered)
        if not targets:
            return []
        push = Push([self.settings.name, *(link.name for link in peers)], confirm)
        return [Send(targets, Frame(push, blocks))]

    def _begin_round(self, link: LinkId, now: Now) -> list[Effect]:
        # Pulling from two peers at once would fetch a backlog twice. A round that has stalled
        # holds nobody up.
        for round in self._rounds.values():
            if round.ask is None or now.monotonic_s - round.asked_s < ROUND_INTERVAL_S / 2:
                return []
        skip = None
        if now.monotonic_s - self._pushed_s < TICK_S:
            # Under a stream of pushes, the newest blocks are missing only because they are on
            # their way. The skipped range moves with the clock, so nothing stays in it.
            skip = now.wall_ms - _IN_FLIGHT_MS, now.wall_ms + _IN_FLIGHT_MS
        round = self._rounds[link] = _Round(Pull(self.held, skip), now.monotonic_s)
        return self._go_on(link, round, now)

    def _ask(self, link: LinkId, round: _Round, probe: Split | Have, now: Now) -> list[Effect]:
        self._asks += 1
        round.ask = Ask(self._asks, probe)
        round.asked_s = round.repeated_s = now.monotonic_s
        round.round_trips += 1
        return [_send(link, round.ask)]

    def _told(self, link: LinkId, tell: Tell, blocks: tuple[Block, ...], now: Now) -> list[Effect]:
        if blocks and (
            tell.resume is not None or self.mesh.links[link].name not in self.caught_up_s
        ):
            self._backlog_s = now.monotonic_s
        round = self._rounds.get(link)
        if round is None or round.ask is None or round.ask.number != tell.number:
            # Too late for its round, but on a slow link such blocks are the only progress.
            return [Persist(blocks, -1, tell)] if blocks else []
        round.ask, round.told = None, tell
        return [Persist(blocks, link, tell)] if blocks else self._go_on(link, round, now)

    def _go_on(self, link: LinkId, round: _Round, now: Now) -> list[Effect]:
        assert round.ask is None
        try:
            probe = round.pull.next_probe(round.told)
        except Damaged:
            del self._rounds[link]
            return []
        if probe:
            return self._ask(link, round, probe, now)
        del self._rounds[link]
        self.rounds_finished += 1
        if round.began_s <= self._backlog_s and not any(it.blocks for it in self._rounds.values()):
            self._backlog_s = float("-inf")
        if link not in self.mesh.links:
            return []
        peer = self.mesh.links[link].name
        self.caught_up_s[peer] = round.began_s
        if not round.blocks:
            return []
        fields = {"peer": peer, "blocks": round.blocks, "round_trips": round.round_trips}
        return [Report("round_finished", fields)]

    def _chase_rounds(self, now: Now) -> list[Effect]:
        effects: list[Effect] = []
        for link, round in list(self._rounds.items()):
            if link not in self.mesh.links:
                del self._rounds[link]
            elif round.ask and now.monotonic_s - round.asked_s > ROUND_DEADLINE_S:
                del self._rounds[link]
                peer = self.mesh.links[link].name
                effects.append(Report("round_timed_out", {"peer": peer}, "warning"))
            elif round.ask and now.monotonic_s - round.repeated_s > _REPEAT_S:
                round.repeated_s = now.monotonic_s
                effects.append(_send(link, round.ask))
        return effects


def _send(link: LinkId, message: Message) -> Send:
    return Send((link,), Frame(message))
