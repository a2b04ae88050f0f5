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
        self._queue: asyncio.Queue[Known] = asyncio.Queue(2 * _BATCH)
        self._filled = asyncio.Event()

    async def open(self, is_late: bool) -> None:
        """Listens from now on. If no node is there yet, it will catch up once one is."""
        if not is_late:
            await self._client.listen(self._group)
        self._task = asyncio.create_task(self._collect(is_late))

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def take(self, wait_s: float) -> list[Known]:
        if self._task.done():
            self._task.result()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._filled.wait(), wait_s)
        await asyncio.sleep(_GATHER_S)
        taken = [self._queue.get_nowait() for _ in range(min(_BATCH, self._queue.qsize()))]
        if self._queue.empty():
            self._filled.clear()
        return taken

    @property
    def has_more(self) -> bool:
        return not self._queue.empty()

    async def _collect(self, is_late: bool) -> None:
        if is_late:
            await self._client.listen(self._group, catch_up=True)
        name = self._client.source or (await self._client.whoami()).name
        async with aclosing(self._client.inbox()) as inbox:
            async for known in inbox:
                if known.source != name:
                    await self._queue.put(known)
                    self._filled.set()
