"""Concurrent writes, sent as one request.

The first to come *leads*: it waits for the request before it to end, and sends all that has joined
meanwhile. A write that is alone waits for nothing.
"""

import os
import threading
from collections.abc import Awaitable, Callable, Hashable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Protocol

from gerede.errors import Conflict, Forbidden, GeredeError, Invalid, Malformed, TooLarge

BATCH_RECORDS = 2000
BATCH_BYTES = 2 << 20
# A request that takes longer than this no longer holds up the next.
_WAIT_S = 0.02
# One record may be the cause of these, and then nothing was stored.
_OF_ONE_WRITE = (Conflict, Forbidden, Invalid, Malformed, TooLarge)

Accepted = dict[str, Any]


class Signal(Protocol):
    def set(self) -> None: ...

    async def wait(self, timeout_s: float | None = None) -> None: ...


class ThreadSignal:
    def __init__(self) -> None:
        self._event = threading.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self, timeout_s: float | None = None) -> None:
        self._event.wait(timeout_s)


@dataclass(slots=True)
class _Batch:
    ended: Signal
    lines: list[bytes] = field(default_factory=list)
    size: int = 0
    about: set[str] = field(default_factory=set)
    # With neither, its leader gave up, and each write is sent by itself.
    accepted: Accepted | None = None
    error: GeredeError | None = None


@dataclass(slots=True)
class _Lane:
    # Of the latest batch.
    ended: Signal
    open: _Batch | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Gathering:
    def __init__(self, signal: Callable[[], Signal]) -> None:
        self._signal = signal
        # By process too, as a forked child has none of its parent's leaders.
        self._lanes: dict[tuple[int, Hashable], _Lane] = {}

    async def write(
        self,
        alike: Hashable,
        lines: list[bytes],
        send: Callable[[list[bytes]], Awaitable[Accepted]],
        about: str | None,
    ) -> Accepted:
        """The reply, with the ids of these lines. They must be safe to send twice.

        Two writes `about` one thing go apart, or the first would be told what the second did.
        """
        lane, size, before = self._lane(alike), sum(map(len, lines)), None
        with lane.lock:
            batch = lane.open
            if batch is None or about in batch.about or not _has_room(batch, len(lines), size):
                batch = lane.open = _Batch(self._signal())
                before, lane.ended = lane.ended, batch.ended
            start = len(batch.lines)
            batch.lines += lines
            batch.size += size
            if about is not None:
                batch.about.add(about)
        await (_lead(lane, batch, before, send) if before else batch.ended.wait())
        if accepted := batch.accepted:
            own = accepted["each"][start] if "each" in accepted else {}
            return accepted | own | {"ids": accepted["ids"][start : start + len(lines)]}
        is_alone = len(batch.lines) == len(lines)
        if batch.error and (is_alone or not isinstance(batch.error, _OF_ONE_WRITE)):
            raise batch.error if before else copy(batch.error)
        return await send(lines)

    def _lane(self, alike: Hashable) -> _Lane:
        if (lane := self._lanes.get(key := (os.getpid(), alike))) is None:
            (ended := self._signal()).set()
            lane = self._lanes.setdefault(key, _Lane(ended))
        return lane


def _has_room(batch: _Batch, records: int, size: int) -> bool:
    return len(batch.lines) + records <= BATCH_RECORDS and batch.size + size <= BATCH_BYTES


async def _lead(
    lane: _Lane, batch: _Batch, before: Signal, send: Callable[[list[bytes]], Awaitable[Accepted]]
) -> None:
    try:
        try:
            await before.wait(_WAIT_S)
        finally:
            with lane.lock:
                lane.open = None if lane.open is batch else lane.open
        batch.accepted = await send(batch.lines)
    except GeredeError as error:
        batch.error = error
    finally:
        batch.ended.set()
