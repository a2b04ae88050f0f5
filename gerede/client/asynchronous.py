"""`AsyncClient`: all of the client's methods, for asyncio."""

from ssl import SSLContext
from typing import Self

from gerede.client.cluster import Cluster
from gerede.client.gathering import Signal
from gerede.client.memory import Memories
from gerede.client.runs import Runs
from gerede.client.transport import Transport


class AsyncClient(Runs, Memories, Cluster):
    """A client of one or more nodes. Tasks may share it; close it with `async with`."""

    def _transport(self, tls: SSLContext | None) -> Transport:
        from gerede.client.aio import AsyncTransport

        return AsyncTransport(tls)

    @staticmethod
    def _signal() -> Signal:
        from gerede.client.aio import TaskSignal

        return TaskSignal()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
