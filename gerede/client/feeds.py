"""Waiting for news: a fact, an agent's inbox, and the stream of events."""

from collections.abc import Sequence
from contextlib import aclosing, suppress
from functools import cached_property
from math import inf
from time import monotonic
from typing import Any, NamedTuple, Unpack

import msgspec

from gerede.client.answers import Event, Known, Knows
from gerede.client.reads import Items, Reads
from gerede.client.session import Call, decode
from gerede.client.writes import Common, Writes
from gerede.errors import CursorGone, Invalid, Unreachable

DEFAULT_GROUP = "das_man"
_POLL_S = 30.0
# A poll that fails over goes on at a node where the agent does not listen yet, so it is short.
_ROVING_POLL_S = 2.0
_RECONNECT_S = 0.1


class _Seat(NamedTuple):
    url: str
    catch_up: bool
    min_weight: float | None


class Feeds(Reads, Writes):
    @cached_property
    def _seats(self) -> dict[str, _Seat]:
        """By group: where and how this client's own agent listens."""
        return {}

    async def listen(
        self,
        group: str = DEFAULT_GROUP,
        *,
        listening: bool = True,
        catch_up: bool = False,
        min_weight: float | None = None,
        agent: str | None = None,
        **common: Unpack[Common],
    ) -> str:
        """Has an agent listen to a group from now on, or with `catch_up` from its beginning."""
        terms = {"listening": listening, "catch_up": catch_up, "min_weight": min_weight}
        id = await self._put("listeners", common, group=group, agent=agent, **terms)
        if (agent or common.get("source")) in (None, self.source):
            self._seats.pop(group, None)
            if listening:
                self._seats[group] = _Seat(self.url, catch_up, min_weight)
        return id

    async def wait_for(
        self,
        fact: str,
        *,
        announcer: str | None = None,
        group: str = DEFAULT_GROUP,
        timeout: float | None = None,  # noqa: ASYNC109
    ) -> Knows:
        """Returns once this client's agent knows a fact, or raises TimeoutError.

        Unless it knows already, the agent listens to `group` and catches up with it, so the fact
        may have been announced at any time. A `min_weight` that it has set still holds.
        """
        agent, deadline_s = await self._agent(), _deadline_s(timeout)
        if known := await self.knows(agent, fact, announcer=announcer):
            return known
        if group not in self._seats or not self._seats[group].catch_up:
            await self.listen(group, catch_up=True, min_weight=await self._min_weight(agent, group))
        while True:
            wait_s = await self._prepare_poll(deadline_s)
            if known := await self.knows(agent, fact, announcer=announcer, wait=wait_s):
                return known
            if monotonic() >= deadline_s:
                raise TimeoutError(f"{agent} does not know {fact}: {known.reason}")

    async def inbox(self, *, timeout: float | None = None) -> Items[Known]:  # noqa: ASYNC109
        """What this client's agent knows, and then each fact as it arrives, for `timeout` seconds.

        To be told anything, the agent must `listen`.
        """
        names, deadline_s = ("agents", await self._agent(), "lineage"), _deadline_s(timeout)
        cursor, seen = None, set()
        while True:
            try:
                page = await self.get(
                    *names, cursor=cursor, wait=await self._prepare_poll(deadline_s)
                )
            except CursorGone:
                # Another node has the same facts in another order.
                cursor = None
                continue
            cursor = page["next"]
            for known in msgspec.convert(page["items"], list[Known]):
                if known.since not in seen:
                    seen.add(known.since)
                    yield known
            if not page["items"] and monotonic() >= deadline_s:
                return

    async def unread(self, *, wait: float = 0.0, limit: int = 100) -> list[Known]:
        """What has been delivered to this client's agent and not marked as read, oldest first.

        If there is nothing, it waits for up to `wait` seconds.
        """
        names, deadline_s = ("agents", await self._agent(), "inbox"), _deadline_s(wait)
        while True:
            page = await self.get(*names, limit=limit, wait=await self._prepare_poll(deadline_s))
            if page["items"] or monotonic() >= deadline_s:
                return msgspec.convert(page["items"], list[Known])

    async def cursor(self) -> str:
        """The present place in the node's events, from which `events` can start later."""
        async with aclosing(self._frames(None, {})) as frames:
            async for frame in frames:
                return frame.cursor
        raise Unreachable(f"lost {self.url} in mid-reply")

    async def events(
        self,
        *,
        cursor: str | None = None,
        kinds: Sequence[str] = (),
        source: str | None = None,
        agent: str | None = None,
        claim: str | None = None,
        type: str | None = None,
        case: str | None = None,
        fact: str | None = None,
    ) -> Items[Event]:
        """Records as they reach the node, and alarms as they change, from now or from `cursor`.

        A stream that is cut resumes where it was. A cursor belongs to one node, so if that node
        stays away this raises; the cursor "start" gives all that another holds.
        """
        kind = kinds if isinstance(kinds, str) else ",".join(kinds)
        filters = {"kind": kind or None, "source": source, "agent": agent, "claim": claim}
        filters |= {"type": type, "case": case, "fact": fact}
        alarms: dict[str, list[str]] = {}
        while True:
            async with aclosing(self._frames(cursor, filters)) as frames:
                async for event in frames:
                    cursor = event.cursor
                    if _is_news(event, alarms):
                        yield event
            await self._session.transport.sleep(_RECONNECT_S)
            # A new stream tells of the alarms that stand, but not of those that ended meanwhile.
            for name in [name for name, raised in alarms.items() if raised]:
                change = {"agent": name, "alarms": (await self.trust(name)).alarms}
                if _is_news(event := Event("alarm", change, cursor or ""), alarms):
                    yield event

    async def _frames(self, cursor: str | None, filters: dict[str, Any]) -> Items[Event]:
        """The whole events of one connection, until it ends in any way."""
        reply = await self._session.open(Call("GET", ["events"], {**filters, "cursor": cursor}))
        try:
            rest = b""
            with suppress(OSError):
                while piece := await reply.read():
                    *frames, rest = (rest + piece).split(b"\n\n")
                    for frame in frames:
                        fields = dict(line.partition(b": ")[::2] for line in frame.split(b"\n"))
                        cursor = fields.get(b"id", b"").decode() or cursor
                        yield Event(
                            fields[b"event"].decode(), decode(fields[b"data"]), cursor or ""
                        )
        finally:
            reply.close()

    async def _agent(self) -> str:
        if name := self.source or (await self.whoami()).name:
            return name
        raise Invalid("this takes an agent: give the client a `source` or a token")

    async def _min_weight(self, agent: str, group: str) -> float | None:
        listeners = self.records(kind="listener", source=agent, order="newest", live=True)
        async with aclosing(listeners) as records:
            async for it in records:
                if (it.get("agent", agent), it.get("group", DEFAULT_GROUP)) == (agent, group):
                    return it.get("min_weight")
        return None

    async def _prepare_poll(self, deadline_s: float) -> float:
        """Has the agent listen at the node now in use, and returns how long to poll there."""
        for group, seat in list(self._seats.items()):
            if seat.url != self.url:
                await self.listen(group, catch_up=seat.catch_up, min_weight=seat.min_weight)
        longest_s = _ROVING_POLL_S if len(self._session.urls) > 1 else _POLL_S
        return round(min(max(deadline_s - monotonic(), 0.0), longest_s), 3)


def _deadline_s(timeout_s: float | None) -> float:
    return inf if timeout_s is None else monotonic() + timeout_s


def _is_news(event: Event, alarms: dict[str, list[str]]) -> bool:
    if event.type != "alarm":
        return event.type != "ready"
    agent = event.data["agent"]
    before, alarms[agent] = alarms.get(agent, []), event.data["alarms"]
    return before != alarms[agent]
