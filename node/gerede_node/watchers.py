"""Waking the requests that wait for records."""

import asyncio
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress

from gerede.store.index import Change

ANYTHING = "*"


class Watch:
    def __init__(self) -> None:
        self.stirred = asyncio.Event()

    async def wait(self, timeout_s: float) -> None:
        """Returns once something has happened since the last call, or when the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self.stirred.wait()
        self.stirred.clear()


class Watchers:
    def __init__(self) -> None:
        self._watches: dict[Hashable, set[Watch]] = {}
        # Once set, nobody should wait any more.
        self.closing = False

    @contextmanager
    def watching(self, *topics: Hashable) -> Iterator[Watch]:
        """A topic is a subject, a kind of record or `ANYTHING`. Watch first, then look."""
        watch = Watch()
        for topic in topics:
            self._watches.setdefault(topic, set()).add(watch)
        try:
            yield watch
        finally:
            for topic in set(topics):
                self._watches[topic].discard(watch)
                if not self._watches[topic]:
                    del self._watches[topic]

    def apply(self, change: Change) -> None:
        if self._watches:
            topics = self._watches.keys()
            self._stir(*topics & change.touched, *topics & {ANYTHING, *change.kinds})

    def close(self) -> None:
        self.closing = True
        self._stir(*self._watches)

    def _stir(self, *topics: Hashable) -> None:
        for topic in topics:
            for watch in self._watches[topic]:
                watch.stirred.set()
