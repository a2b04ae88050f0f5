"""One HTTP exchange, as the client's logic sees it, and the blocking way to make it.

The logic is written once, as coroutines. Over `BlockingTransport` they never suspend, so `Client`
can run them without an event loop. Any failure to talk to a node is an `OSError`.
"""

import http.client
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ssl import SSLContext
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

# A node that takes longer than this to accept a connection is passed over for the next.
CONNECT_TIMEOUT_S = 3.0
_CHUNK_BYTES = 256 << 10


class Request(NamedTuple):
    url: str
    method: str
    target: str
    headers: dict[str, str]
    body: bytes | None
    # The longest silence to put up with.
    timeout_s: float


class Reply(Protocol):
    status: int
    retry_after: str | None

    async def read(self) -> bytes:
        """The next piece of the body, or nothing at its end."""

    def close(self) -> None: ...


class Transport(Protocol):
    async def send(self, request: Request) -> Reply: ...

    async def sleep(self, seconds: float) -> None: ...

    async def close(self) -> None: ...


class BlockingTransport:
    """Keeps connections open between requests. Threads may share it."""

    def __init__(self, tls: SSLContext | None) -> None:
        self._tls = tls
        # By process too, as a forked child must not read its parent's replies.
        self._idle: dict[tuple[int, str], list[http.client.HTTPConnection]] = defaultdict(list)

    async def send(self, request: Request) -> Reply:
        # There may be no idle connection, or the node may have closed it. All requests can be
        # repeated.
        with suppress(IndexError, ConnectionError):
            return self._send(self._idle[os.getpid(), request.url].pop(), request)
        return self._send(self._connection(request.url), request)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def close(self) -> None:
        for idle in list(self._idle.values()):
            while idle:
                idle.pop().close()

    def _connection(self, url: str) -> http.client.HTTPConnection:
        scheme, address, *_ = urlsplit(url)
        if scheme == "http":
            return http.client.HTTPConnection(address, timeout=CONNECT_TIMEOUT_S)
        return http.client.HTTPSConnection(address, timeout=CONNECT_TIMEOUT_S, context=self._tls)

    def _send(self, connection: http.client.HTTPConnection, request: Request) -> Reply:
        with _closing_on_failure(connection):
            if connection.sock is None:
                connection.connect()
            connection.sock.settimeout(request.timeout_s)
            target = urlsplit(request.url).path + request.target
            connection.request(request.method, target, request.body, request.headers)
            return _BlockingReply(connection, self._idle[os.getpid(), request.url])


class _BlockingReply:
    def __init__(
        self, connection: http.client.HTTPConnection, idle: list[http.client.HTTPConnection]
    ) -> None:
        self._connection, self._idle = connection, idle
        self._response = connection.getresponse()
        self._ended = False
        self.status = self._response.status
        self.retry_after = self._response.getheader("Retry-After")

    async def read(self) -> bytes:
        with _closing_on_failure(self._connection):
            piece = self._response.read1(_CHUNK_BYTES)
            if not piece and self._response.length:
                raise ConnectionError("the reply was cut short")
        self._ended = not piece
        return piece

    def close(self) -> None:
        self._response.close()
        if self._ended:
            self._idle.append(self._connection)
        else:
            self._connection.close()


@contextmanager
def _closing_on_failure(connection: http.client.HTTPConnection) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        connection.close()
        if isinstance(error, http.client.HTTPException):
            raise ConnectionError("the reply was cut short, or is not HTTP") from error
        raise
