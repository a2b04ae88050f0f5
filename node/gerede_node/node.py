"""A running node: its store, its writer, its peers, and the work that nobody asks for."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from random import SystemRandom
from time import monotonic

from gerede.errors import DiskFull, Overloaded
from gerede.records.kinds import Record
from gerede.store.index import Change
from gerede.store.store import Store
from gerede_node.alarms import Alarms
from gerede_node.clock import Clock
from gerede_node.config import Config
from gerede_node.metrics import Metrics
from gerede_node.peers.network import Network
from gerede_node.slices import Slicer
from gerede_node.watchers import Watchers
from gerede_node.writer import Writer

_CHORE_INTERVAL_S = 0.25
_SAVE_INTERVAL_S = 2.0
_SAVE_CHECK_S = 0.1
# With fewer requests and commits than this in one interval, the node has time on its hands.
_IDLE_EVENTS = 8


class Node:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.clock = Clock()
        self.metrics = Metrics()
        self.slicer = Slicer()
        self.watchers = Watchers()
        self.store = Store(config.data, config.name, config.cluster, SystemRandom())
        self.writer = Writer(self.store, self.clock, self.metrics, self._changed)
        self.alarms = Alarms(self.store, self.slicer)
        self.network = Network(config, self.store, self.writer, self.clock, self.metrics)
        # Called with each change, before its writes are acknowledged.
        self.observers: list[Callable[[Change], None]] = [self.watchers.apply]
        self.events = 0
        self._owing = asyncio.Event()

    def close(self) -> None:
        self.alarms.close()
        self.writer.save_views()
        self.store.close()

    async def deliver(self) -> None:
        """Writes the deliveries that fall due to the agents who listen here."""
        while True:
            while self.store.courier.has_work:
                try:
                    deliveries: list[Record] = await self.slicer.run(self.store.courier.owed())
                    await (self.writer.write(deliveries) if deliveries else asyncio.sleep(0))
                except (DiskFull, Overloaded):
                    await asyncio.sleep(1.0)
            self._owing.clear()
            await self._owing.wait()

    async def do_chores(self) -> None:
        events = 0
        while True:
            is_idle, events = self.events - events < _IDLE_EVENTS, self.events
            rest_s = _CHORE_INTERVAL_S
            with suppress(Overloaded):
                if self.store.views.has_chores:
                    await self.slicer.run(self.store.views.chores())
                if is_idle and self.store.is_behind:
                    rest_s = 0.01
                    await self.slicer.run(self.store.catch_up(), _CHORE_INTERVAL_S)
            await asyncio.sleep(rest_s)

    async def keep_views_saved(self) -> None:
        """Reads and chores change the views too, so this cannot be left to the writer."""
        saved_s = monotonic()
        while True:
            await asyncio.sleep(_SAVE_CHECK_S)
            if self.store.should_save or monotonic() - saved_s > _SAVE_INTERVAL_S:
                self.writer.save_views()
                saved_s = monotonic()

    def _changed(self, change: Change) -> None:
        self.events += 1
        for observer in self.observers:
            observer(change)
        if self.store.courier.has_work:
            self._owing.set()
