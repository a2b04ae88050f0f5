"""The transport of `AsyncClient`. It stands apart because aiohttp is slow to import."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ssl import SSLContext

import aiohttp
from yarl import URL

from gerede.client.transport import CONNECT_TIMEOUT_S, Reply, Request


class AsyncTransport:
    def __init__(self, tls: SSLContext | None) -> None:
        self._tls = tls
        self._session: aiohttp.ClientSession | None = None

    async def send(self, request: Request) -> Reply:
        if self._session is None:
            # With a limit on connections, long polls would make other requests queue.
            connector = aiohttp.TCPConnector(ssl=self._tls or True, limit=0)
            self._session = aiohttp.ClientSession(connector=connector)
        silence = aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT_S, sock_read=request.timeout_s)
        with _as_os_error():
            response = await self._session.request(
                request.method,
                URL(request.url + request.target, encoded=True),
                headers=request.headers,
                data=request.body,
                timeout=silence,
                allow_redirects=False,
            )
        return _AsyncReply(response)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()


class _AsyncReply:
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response
        self.status = response.status
        self.retry_after = response.headers.get("Retry-After")

    async def read(self) -> bytes:
        with _as_os_error():
            return await self._response.content.readany()

    def close(self) -> None:
        self._response.release()


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientError as error:
        raise ConnectionError(str(error)) from error


class TaskSignal:
    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self, timeout_s: float | None = None) -> None:
        if self._event.is_set():
            # Tasks that are ready to run get their turn, and so may join.
            await asyncio.sleep(0)
        elif timeout_s is None:
            await self._event.wait()
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout_s):
                    await self._event.wait()
