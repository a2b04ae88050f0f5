"""Listening on an agent's behalf, also between its calls."""

import asyncio
from contextlib import aclosing, suppress

from gerede import AsyncClient
from gerede.client.answers import Known

_BATCH = 20
# Facts that arrive this close together are handed over together.
_GATHER_S = 0.2


class Mailbox:
    """The client must have endless patience: only a refusal ends the listening."""

    def __init__(self, client: AsyncClient, group: str) -> None:
        self._client = client
        self._group = group
        self._unread: dict[str, Known] = {}
        self._room = asyncio.Semaphore(2 * _BATCH)
        self._filled = asyncio.Event()

    async def open(self, is_late: bool) -> None:
        """Listens from now on. If no node is there yet, it will catch up once one is."""
        if not is_late:
            await self._client.listen(self._group)
        self._task = asyncio.create_task(self._collect(is_late))

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def peek(self, wait_s: float) -> list[Known]:
        """The oldest unread facts, once there are any or the time is up."""
        if self._task.done():
            self._task.result()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._filled.wait(), wait_s)
        await asyncio.sleep(_GATHER_S)
        return list(self._unread.values())[:_BATCH]

    def drop(self, facts: list[Known]) -> bool:
        """Marks facts as read. True if there are more."""
        for known in facts:
            if self._unread.pop(known.since, None):
                self._room.release()
        if not self._unread:
            self._filled.clear()
        return bool(self._unread)

    async def _collect(self, is_late: bool) -> None:
        if is_late:
            await self._client.listen(self._group, catch_up=True)
        name = self._client.source or (await self._client.whoami()).name
        async with aclosing(self._client.inbox()) as inbox:
            async for known in inbox:
                if known.source != name:
                    await self._room.acquire()
                    self._unread[known.since] = known
                    self._filled.set()
