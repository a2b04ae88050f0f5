"""One node's side of the gossip protocol: its links, its peers and its list of spaces.

Every method takes an event and returns the effects to carry out. The blocks of each space are the
business of that space's `Exchange`.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random

from gerede.gossip.catalog import Catalog
from gerede.gossip.clocks import TOLERANCE_MS, Clocks
from gerede.gossip.effects import (
    Effect,
    Enlist,
    Hand,
    LinkId,
    Now,
    PullFrom,
    Remember,
    Report,
    Send,
)
from gerede.gossip.membership import Membership
from gerede.gossip.mesh import PING_INTERVAL_S, Link, Mesh
from gerede.gossip.messages import (
    MAX_HOLDINGS,
    VERSION,
    Frame,
    Hello,
    Holding,
    Holdings,
    Member,
    Members,
    Message,
    Ping,
    Survey,
)
from gerede.replies import Peer

# How often the driver calls `tick`.
TICK_S = 0.1
ROUND_INTERVAL_S = 0.5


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


class Replica:
    def __init__(
        self,
        settings: Settings,
        digest: Callable[[], bytes],
        remembered: Iterable[Member],
        catalog: Catalog,
        rng: Random,
    ) -> None:
        """`digest` is that of the default space, whose id is empty."""
        self.settings = settings
        me = Member(settings.name, 0, False, settings.address, settings.api)
        self.membership = Membership(me, remembered)
        self.catalog = catalog
        self.clocks = Clocks()
        self.rounds_finished = 0
        # For questions. A space that is opened again must not take an old answer for a new one.
        self.numbers = count(1)
        self.started_s: float | None = None
        # By peer: the last time of which we know that the default space had all that it had then.
        self.caught_up_s: dict[str, float] = {}
        self._instance = rng.getrandbits(62)
        self.mesh = Mesh(self.membership, settings.seeds, self._instance, rng)
        self._digest = digest
        self._rng = rng
        self._next_round_s = 0.0
        self._clashes: list[str] = []

    @property
    def is_alone(self) -> bool:
        """Whether it knows of no other node."""
        return not ({*self.settings.seeds} - {self.settings.address} or self.membership.peers())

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
            case Ping() as ping:
                return self._pinged(link, ping, now)
            case Members(members):
                return self._meet(members, now)
            case Survey(sums):
                return self._surveyed(link, sums)
            case Holdings(holdings):
                return self._compare(link, holdings)
            case Hello():
                return []
        return [Hand(id, frame)]

    def tick(self, now: Now) -> list[Effect]:
        self.started_s = now.monotonic_s if self.started_s is None else self.started_s
        effects = self.mesh.tend(now.monotonic_s)
        effects += self._meet((), now)
        effects += self._ping(now)
        if (clashes := self.mesh.clashes()) != self._clashes:
            self._clashes = clashes
            effects += [Report("name_clash", {"name": name}, "warning") for name in clashes]
        if now.monotonic_s >= self._next_round_s:
            self._next_round_s = now.monotonic_s + ROUND_INTERVAL_S * self._rng.uniform(0.5, 1.3)
            if peers := self.mesh.peers():
                effects.append(PullFrom(self._rng.choice(peers).id, ""))
        return effects

    def tell(self, holding: Holding) -> list[Effect]:
        """Spreads a change to the list of spaces at once. A survey would find it too."""
        links = tuple(link.id for link in self.mesh.peers())
        return [Send(links, Frame(Holdings([holding])))] if links else []

    def block(self, names: Collection[str]) -> list[Effect]:
        """Cuts this node off from the named ones, in both directions, and from no others."""
        self.mesh.blocked = frozenset(names)
        cut = (link for link in self.mesh.links.values() if link.name in self.mesh.blocked)
        return self.mesh.close(cut, "blocked by a fault")

    def remove(self, name: str, now: Now) -> list[Effect]:
        """Strikes a dead node off every node's list."""
        removed = self.membership.remove(name, now.monotonic_s)
        return [Remember(self.membership.all())] if removed else []

    def vouched_ms(self, now: Now) -> int | None:
        """A time that no one wrong clock has put ahead. None if no peer is there to confirm it."""
        if self.is_alone:
            return now.wall_ms
        return self.clocks.vouched_ms({link.name for link in self.mesh.peers()}, now)

    def peers(self, space: str = "") -> list[Peer]:
        links = {link.name: link for link in self.mesh.peers()}
        reachable, digest = self.mesh.reachable(), self._digest()

        def is_in_sync(link: Link) -> bool:
            return (
                bool(link.digest) and space not in link.differing
                if space
                else link.digest == digest
            )

        return [
            Peer(
                node=member.name,
                address=member.address,
                api=member.api,
                state="alive" if member.name in reachable else "unreachable",
                in_sync=(link := links.get(member.name)) is not None and is_in_sync(link),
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
        return [*effects, *self._ping(now), PullFrom(link.id, "")]

    def _meet(self, members: Iterable[Member], now: Now) -> list[Effect]:
        changed = self.membership.merge(members, now.monotonic_s)
        return [Remember(self.membership.all())] if changed else []

    def _ping(self, now: Now) -> list[Effect]:
        members, spaces = self.membership.fingerprint(), self.catalog.digest()
        ping, due = Ping(now.wall_ms, self._digest(), members, spaces), []
        for link in self.mesh.links.values():
            news = not link.sent or (link.sent.digest, link.sent.spaces) != (ping.digest, spaces)
            if link.hello and (news or now.monotonic_s >= link.next_ping_s):
                link.sent, link.next_ping_s = ping, now.monotonic_s + PING_INTERVAL_S
                due.append(link.id)
        return [Send(tuple(due), Frame(ping))] if due else []

    def _pinged(self, link: Link, ping: Ping, now: Now) -> list[Effect]:
        effects: list[Effect] = []
        skew_ms = ping.wall_ms - now.wall_ms
        if abs(skew_ms) > TOLERANCE_MS >= abs(link.clock_skew_ms or 0):
            effects.append(Report("clock_skew", {"peer": link.name, "ms": skew_ms}, "warning"))
        link.digest, link.clock_skew_ms = ping.digest, skew_ms
        self.clocks.heard(link.name, ping.wall_ms, now)
        if ping.digest == self._digest():
            self.caught_up_s[link.name] = now.monotonic_s
        if ping.members != self.membership.fingerprint() and now.monotonic_s >= link.next_members_s:
            link.next_members_s = now.monotonic_s + PING_INTERVAL_S / 2
            effects.append(_send(link.id, Members(self.membership.all())))
        if ping.spaces == self.catalog.digest():
            link.differing.clear()
        elif now.monotonic_s >= link.next_survey_s:
            link.next_survey_s = now.monotonic_s + ROUND_INTERVAL_S
            # A space that is level by now is in no reply, so each survey starts afresh.
            link.is_surveyed = True
            effects.append(_send(link.id, Survey(self.catalog.survey())))
        return effects

    def _surveyed(self, link: Link, sums: bytes) -> list[Effect]:
        buckets = self.catalog.differing(sums)
        # If they do not all fit, others get their turn next time.
        self._rng.shuffle(buckets)
        holdings = [it for bucket in buckets for it in bucket][:MAX_HOLDINGS]
        return [_send(link.id, Holdings(holdings))]

    def _compare(self, link: Link, holdings: list[Holding]) -> list[Effect]:
        effects: list[Effect] = []
        if news := self.catalog.news(it.listed for it in holdings):
            effects.append(Enlist(news))
        if link.is_surveyed:
            link.differing.clear()
            link.is_surveyed = False
        for it in holdings:
            own = self.catalog.get(it.listed.key)
            if it.listed.name and it.blocks != (own.blocks if own else 0):
                link.differing.add(it.listed.id)
                effects += [PullFrom(link.id, it.listed.id)] if it.blocks else []
        return effects


def _send(link: LinkId, message: Message) -> Send:
    return Send((link,), Frame(message))
