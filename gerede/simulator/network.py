"""Connections that carry real frames, and lose, delay, repeat and reorder them.

That is worse than TCP, on purpose: the protocol must not depend on more than the daemon's own
queues and injected faults leave of TCP's promises.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Annotated, Protocol

from msgspec import Meta, Struct

from gerede.gossip.effects import LinkId
from gerede.gossip.messages import Ask, Decoder, Frame, Hello, Ping, Tell, encode
from gerede.records.values import Fraction
from gerede.simulator.scheduler import Scheduler

_DIAL_TIMEOUT_S = 2.0
# Long enough to be overtaken by a repeat of the same question.
_MAX_DETOUR_S = 1.5


class Weather(Struct, forbid_unknown_fields=True, frozen=True):
    """What happens to each frame. It takes from half to one and a half times `delay_ms`."""

    loss: Fraction = 0.0
    duplication: Fraction = 0.0
    reordering: Fraction = 0.0
    delay_ms: Annotated[float, Meta(ge=0.01, le=60_000)] = 1.0


@dataclass(frozen=True)
class Cut:
    """Hosts reach each other if they share a side. Those on no side form one of their own."""

    sides: tuple[frozenset[str], ...] = ()
    # What the first side sends still arrives.
    one_way: bool = False
    # It comes and goes, for this long each.
    flap_s: float | None = None
    since_s: float = 0.0

    def parts(self, hosts: Collection[str]) -> bool:
        return any(self.stops(one, other, self.since_s) for one in hosts for other in hosts)

    def stops(self, sender: str, receiver: str, now_s: float) -> bool:
        if not self.sides or (self.flap_s and (now_s - self.since_s) // self.flap_s % 2):
            return False
        if self.one_way and sender in self.sides[0]:
            return False
        touched = [side for side in self.sides if sender in side or receiver in side]
        return bool(touched) and not any(sender in side and receiver in side for side in touched)


class Host(Protocol):
    address: str

    def linked(self, link: LinkId, dialled: str | None) -> None: ...

    def dial_failed(self, address: str, reason: str) -> None: ...

    def received(self, link: LinkId, frame: Frame) -> None: ...

    def unlinked(self, link: LinkId, reason: str) -> None: ...


@dataclass(slots=True)
class _End:
    host: Host
    far_link: LinkId
    far_address: str
    decoder: Decoder = field(default_factory=Decoder)
    last_arrival_s: float = 0.0


class Network:
    def __init__(self, scheduler: Scheduler, rng: Random) -> None:
        self.weather = Weather()
        self.cut = Cut()
        self.messages = self.bytes = self.connections = 0
        # When a frame last said more than that all is well.
        self.busy_s = 0.0
        self._scheduler = scheduler
        self._rng = rng
        self._hosts: dict[str, Host] = {}
        self._ends: dict[LinkId, _End] = {}
        self._ids = count()

    def attach(self, host: Host) -> None:
        self._hosts[host.address] = host

    def detach(self, host: Host, orderly: bool) -> None:
        """After a power cut, peers hear nothing until the host is back and resets their links."""
        del self._hosts[host.address]
        for link in [link for link, end in self._ends.items() if end.host is host]:
            if orderly:
                self.close(link)
            else:
                del self._ends[link]

    def dial(self, host: Host, address: str) -> None:
        self._scheduler.after(min(self._delay_s(), _DIAL_TIMEOUT_S), self._connect, host, address)

    def send(self, links: tuple[LinkId, ...], frame: Frame) -> None:
        data, weather, chance = encode(frame), self.weather, self._rng.random
        if not _is_idle(frame):
            self.busy_s = self._scheduler.now_s
        for link in links:
            if (end := self._ends.get(link)) is None:
                continue
            self.messages += 1
            self.bytes += len(data)
            if self._stops(end.host.address, end.far_address) or chance() < weather.loss:
                continue
            for _ in range(1 + (chance() < weather.duplication)):
                self._scheduler.at(self._arrival_s(end), self._arrive, link, end, data)

    def close(self, link: LinkId) -> None:
        if end := self._ends.pop(link, None):
            self._reset(end.far_link, end.host.address, end.far_address)

    def _connect(self, host: Host, address: str) -> None:
        if self._hosts.get(host.address) is not host:
            return
        far = self._hosts.get(address)
        if not far or self._stops(host.address, address) or self._stops(address, host.address):
            # Both a refusal and a timeout must be survived.
            wait_s = self._rng.choice((0.0, _DIAL_TIMEOUT_S))
            self._scheduler.after(wait_s, host.dial_failed, address, "no answer")
            return
        self.connections += 1
        near_link, far_link = next(self._ids), next(self._ids)
        self._ends[near_link] = _End(host, far_link, address)
        self._ends[far_link] = _End(far, near_link, host.address)
        far.linked(far_link, None)
        host.linked(near_link, address)

    def _arrive(self, link: LinkId, sender: _End, data: bytes) -> None:
        if end := self._ends.get(sender.far_link):
            for frame in end.decoder.feed(data):
                end.host.received(sender.far_link, frame)
        elif sender.far_address in self._hosts:
            self._reset(link, sender.far_address, sender.host.address)

    def _reset(self, link: LinkId, sender: str, receiver: str) -> None:
        def arrive() -> None:
            if end := self._ends.pop(link, None):
                end.host.unlinked(link, "closed by the peer")

        if not self._stops(sender, receiver):
            self._scheduler.after(self._delay_s(), arrive)

    def _arrival_s(self, end: _End) -> float:
        arrival_s = self._scheduler.now_s + self._delay_s()
        if self._rng.random() < self.weather.reordering:
            return arrival_s + self._rng.uniform(0, _MAX_DETOUR_S)
        end.last_arrival_s = max(end.last_arrival_s, arrival_s)
        return end.last_arrival_s

    def _delay_s(self) -> float:
        return self.weather.delay_ms * (0.5 + self._rng.random()) / 1000

    def _stops(self, sender: str, receiver: str) -> bool:
        return self.cut.stops(sender, receiver, self._scheduler.now_s)


def _is_idle(frame: Frame) -> bool:
    if isinstance(frame.message, Tell):
        return not (frame.message.splits or frame.blocks)
    return isinstance(frame.message, Hello | Ping | Ask)
