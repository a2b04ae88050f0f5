"""The alarms that stand now, for event streams and metrics."""

import asyncio
from time import monotonic

from gerede.store.store import Store
from gerede.store.views import Views
from gerede.store.work import Work
from gerede_node.slices import Slicer

# A survey visits every agent, so it may take no more than this share of the node's time.
_SHARE = 0.1


class Alarms:
    def __init__(self, store: Store, slicer: Slicer) -> None:
        self._store = store
        self._slicer = slicer
        self._standing: dict[str, list[str]] = {}
        self._surveyed: tuple[Views, int] | None = None
        self._rested_s = 0.0
        self._task: asyncio.Task[None] | None = None

    async def standing(self, patience_s: float) -> dict[str, list[str]]:
        """By agent. If a survey takes longer than `patience_s`, as of the one before it."""
        views = self._store.views
        due = self._surveyed != (views, views.epoch) and monotonic() >= self._rested_s
        if due and not self._task:
            self._task = asyncio.create_task(self._survey(views))
        if task := self._task:
            await asyncio.wait([task], timeout=patience_s)
            if task.done():
                self._task = None
                task.result()
        return self._standing

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _survey(self, views: Views) -> None:
        start, epoch = monotonic(), views.epoch
        self._standing = await self._slicer.run(_gather(views))
        self._surveyed = views, epoch
        self._rested_s = start + (monotonic() - start) / _SHARE


def _gather(views: Views) -> Work[dict[str, list[str]]]:
    standing = {}
    for agent in (yield from views.agents()):
        if alarms := (yield from views.trust.answer(agent)).alarms:
            standing[agent] = alarms
        yield
    return standing
