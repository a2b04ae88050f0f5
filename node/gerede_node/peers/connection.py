"""One TLS connection to a peer, with a bounded queue of frames to send."""

import asyncio
from collections import deque
from typing import Protocol, cast

import structlog

from gerede.errors import ProtocolError
from gerede.gossip.messages import Decoder, Frame

MAX_QUEUED_BYTES = 8 << 20
# TLS takes a write of any size without pushing back, so it is given small ones.
_CHUNK_BYTES = 64 << 10

log = structlog.get_logger()


class Owner(Protocol):
    def opened(self, connection: "Connection", transport: asyncio.Transport) -> None: ...

    def received(self, connection: "Connection", size: int, frames: list[Frame]) -> None: ...

    def lost(self, connection: "Connection", reason: str) -> None: ...


class Connection(asyncio.Protocol):
    def __init__(self, owner: Owner, id: int, dialled: str | None) -> None:
        self.id = id
        self.dialled = dialled
        self._owner = owner
        self._decoder = Decoder()
        self._transport: asyncio.Transport | None = None
        self._queue: deque[memoryview] = deque()
        self._queued_bytes = 0
        self._paused = False

    def send(self, frame: bytes) -> bool:
        """False if the frame was dropped: a slow peer loses frames, and never stalls a writer."""
        if self._transport is None or self._queued_bytes > MAX_QUEUED_BYTES:
            return False
        self._queue.append(memoryview(frame))
        self._queued_bytes += len(frame)
        self._flush()
        return True

    def abort(self) -> None:
        # An orderly close would wait for a peer that may never answer.
        transport, self._transport = self._transport, None
        if transport:
            transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._owner.opened(self, self._transport)

    def data_received(self, data: bytes) -> None:
        try:
            frames = self._decoder.feed(data)
        except ProtocolError as error:
            # TLS has let the peer in, so no stranger can flood the log.
            log.warning("protocol_error", reason=str(error))
            self.abort()
            self._owner.lost(self, str(error))
        else:
            self._owner.received(self, len(data), frames)

    def connection_lost(self, error: Exception | None) -> None:
        self._transport = None
        self._queue.clear()
        self._owner.lost(self, str(error or "closed by the peer"))

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        self._flush()

    def _flush(self) -> None:
        queue, transport = self._queue, self._transport
        while queue and not self._paused and transport and not transport.is_closing():
            chunk = queue.popleft()
            if len(chunk) > _CHUNK_BYTES:
                queue.appendleft(chunk[_CHUNK_BYTES:])
                chunk = chunk[:_CHUNK_BYTES]
            self._queued_bytes -= len(chunk)
            transport.write(chunk)
