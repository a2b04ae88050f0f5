"""Which nodes a replica is linked to.

A small cluster is a full mesh. In a large one each node keeps a bounded number of links, and keeps
trading its oldest for one to a random member. That turnover is what joins the two sides of a healed
partition, however well connected each has become by itself.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random

from gerede.gossip.effects import Close, Dial, Effect, LinkId, Report
from gerede.gossip.membership import Membership
from gerede.gossip.messages import Hello, Ping

WANTED_PEERS = 6
MAX_PEERS = 10
PING_INTERVAL_S = 1.0
# TCP's own retries back off for minutes. A fresh link is much quicker to see that a path is back.
SILENCE_S = 4.0

_REDIAL_S = 0.5
_TURNOVER_S = 2.0
# A seed may be a name for many nodes, so one that led to a known node is still tried at times.
_KNOWN_SEED_REDIAL_S = 30.0


@dataclass(slots=True)
class Link:
    id: LinkId
    dialled: str | None
    opened_s: float
    heard_s: float
    hello: Hello | None = None
    sent: Ping | None = None
    next_ping_s: float = 0.0
    next_members_s: float = 0.0
    # What its last ping said.
    digest: bytes = b""
    clock_skew_ms: int | None = None
    # The ids of the named spaces in which it was last found to hold other blocks.
    differing: set[str] = field(default_factory=set)
    next_survey_s: float = 0.0
    is_surveyed: bool = False

    @property
    def name(self) -> str:
        return self.hello.member.name if self.hello else ""


class Mesh:
    def __init__(
        self, membership: Membership, seeds: Sequence[str], instance: int, rng: Random
    ) -> None:
        self.links: dict[LinkId, Link] = {}
        self.blocked: frozenset[str] = frozenset()
        self._membership = membership
        self._seeds = seeds
        self._instance = instance
        self._rng = rng
        self._dialling: set[str] = set()
        self._dialled_s: dict[str, float] = {}
        self._failures: dict[str, str] = {}
        self._found_at: dict[str, str] = {}
        self._next_turnover_s = 0.0

    def peers(self) -> list[Link]:
        """One link to each running peer: the one heard from last."""
        best: dict[int, Link] = {}
        for link in self.links.values():
            if link.hello:
                rival = best.get(link.hello.instance)
                if rival is None or link.heard_s >= rival.heard_s:
                    best[link.hello.instance] = link
        return list(best.values())

    def reachable(self) -> set[str]:
        """The linked peers and, once there are enough of those, all whose last dial went well."""
        names = {link.name for link in self.peers()}
        if len(names) >= WANTED_PEERS:
            others = self._membership.peers()
            names |= {it.name for it in others if it.address not in self._failures} - self.blocked
        return names

    def clashes(self) -> list[str]:
        """Names under which two nodes are running."""
        seen: dict[str, Link] = {}
        clashing = set()
        for link in self.peers():
            rival = seen.setdefault(link.name, link)
            # After a restart the old link lingers, but nothing more is heard on it.
            if link.name == self._membership.me.name or (rival is not link and _both(rival, link)):
                clashing.add(link.name)
        return sorted(clashing)

    def opened(self, id: LinkId, dialled: str | None, now_s: float) -> None:
        assert id not in self.links
        self.links[id] = Link(id, dialled, now_s, now_s)

    def identified(self, link: Link, name: str) -> None:
        if link.dialled:
            self._dialling.discard(link.dialled)
            self._failures.pop(link.dialled, None)
            self._found_at[link.dialled] = name

    def dial_failed(self, address: str, reason: str) -> list[Effect]:
        self._dialling.discard(address)
        if self._failures.get(address) == reason:
            return []
        self._failures[address] = reason
        return [Report("dial_failed", {"address": address, "reason": reason})]

    def lost(self, id: LinkId, reason: str) -> list[Effect]:
        link = self.links.pop(id, None)
        if link and link.hello:
            return [Report("link_closed", {"peer": link.name, "reason": reason})]
        if link and link.dialled in self._dialling:
            return self.dial_failed(link.dialled, reason)
        return []

    def close(self, links: Iterable[Link], reason: str) -> list[Effect]:
        effects: list[Effect] = []
        for link in list(links):
            effects += [Close(link.id, reason), *self.lost(link.id, reason)]
        return effects

    def tend(self, now_s: float) -> list[Effect]:
        silent = (link for link in self.links.values() if now_s - link.heard_s > SILENCE_S)
        effects = self.close(silent, f"nothing heard for {SILENCE_S:g} s")
        effects += self.close(self._spare(), "a second link to one peer")
        peers = sorted(self.peers(), key=lambda link: link.opened_s)
        effects += self.close(peers[:-MAX_PEERS], "making room for another peer")
        return effects + self._dial(peers, now_s)

    def _spare(self) -> list[Link]:
        # Only one end chooses, or two nodes that dial each other could each close a different link.
        first: dict[int, Link] = {}
        spare = []
        for link in self.links.values():
            if link.hello and self._instance < link.hello.instance:
                older = first.setdefault(link.hello.instance, link)
                if older is not link and _both(older, link):
                    spare.append(link)
        return spare

    def _dial(self, peers: list[Link], now_s: float) -> list[Effect]:
        wanted = WANTED_PEERS - len(peers) - len(self._dialling)
        if wanted <= 0 and now_s < self._next_turnover_s:
            return []
        self._next_turnover_s = now_s + _TURNOVER_S
        candidates = self._candidates({link.name for link in peers}, now_s)
        chosen = self._rng.sample(candidates, min(max(wanted, 1), len(candidates)))
        assert self._dialling.isdisjoint(chosen)
        self._dialling.update(chosen)
        self._dialled_s.update(dict.fromkeys(chosen, now_s))
        return [Dial(address) for address in chosen]

    def _candidates(self, linked: set[str], now_s: float) -> list[str]:
        members, me = self._membership.peers(), self._membership.me
        settled = linked | self.blocked
        pauses = {member.address: _REDIAL_S for member in members if member.name not in settled}
        known = {member.address for member in (*members, me)}
        for seed in self._seeds:
            if seed not in known:
                found = self._found_at.get(seed)
                served = found in settled or (found == me.name and linked)
                pauses[seed] = _KNOWN_SEED_REDIAL_S if served else _REDIAL_S
        return [
            address
            for address, pause in pauses.items()
            if address not in self._dialling
            and now_s >= self._dialled_s.get(address, -pause) + pause
        ]


def _both(one: Link, other: Link) -> bool:
    """Whether each link has been heard from well after the other was opened."""
    return min(one.heard_s, other.heard_s) > max(one.opened_s, other.opened_s) + PING_INTERVAL_S / 2
