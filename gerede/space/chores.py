"""The work that nobody asks for."""

from collections.abc import Callable
from contextlib import suppress

import apsw

from gerede.errors import Damaged, DiskFull, Overloaded
from gerede.gossip.effects import Now
from gerede.gossip.exchange import Exchange
from gerede.log.scrub import scrub
from gerede.space.store import Store
from gerede.space.writer import Writer
from gerede.work import Bell, Task, Wait, sleep

_CHORE_INTERVAL_S = 0.25
_SAVE_INTERVAL_S = 2.0
_SAVE_CHECK_S = 0.1
_CATCH_UP_CHECK_S = 0.02
# With fewer events than this in one interval, a space has time on its hands.
_IDLE_EVENTS = 8
# A scrub takes a fiftieth of a busy node's time while it runs, and a thousandth in the long run.
_SCRUB_PAUSE_S = 0.05
_SCRUB_REST = 1000
_LEAST_SCRUB_REST_S = 10.0
_MOST_SCRUB_REST_S = 6 * 3600.0


class Chores:
    def __init__(self, store: Store, writer: Writer, clock: Callable[[], Now]) -> None:
        self._store = store
        self._writer = writer
        self._clock = clock
        self._is_idle = True
        self._owing = Bell()
        store.on_change = self._changed

    def deliver(self, exchange: Exchange) -> Task[None]:
        """Writes the deliveries that fall due to the agents who listen here."""
        store = self._store
        while True:
            while store.courier.has_work:
                # Half a history may hold a listener and an announcement, and not yet the mute.
                if exchange.is_catching_up(self._clock()):
                    yield sleep(_CATCH_UP_CHECK_S)
                    continue
                try:
                    batches = yield from store.attempt(lambda _: store.courier.owed())
                    for batch in batches:
                        if not exchange.is_catching_up(self._clock()):
                            yield from self._writer.write(batch)
                    if not batches:
                        yield sleep(0.0)
                except (DiskFull, Overloaded):
                    yield sleep(1.0)
            self._owing = Bell()
            yield Wait(self._owing)

    @property
    def is_delivering(self) -> bool:
        return self._store.courier.has_work or self._owing.rung

    def tidy(self) -> Task[None]:
        """Does ahead of time what a read would otherwise have to wait for."""
        store, events = self._store, 0
        while True:
            self._is_idle, events = store.events - events < _IDLE_EVENTS, store.events
            rest_s = _CHORE_INTERVAL_S
            with suppress(Overloaded):
                yield from store.attempt(lambda views: views.chores())
                # A purge makes all this anew.
                if self._is_idle and not store.unpurged:
                    until_s = self._clock().monotonic_s + _CHORE_INTERVAL_S
                    for step in store.attempt(lambda views: views.catch_up()):
                        is_wanted = store.events - events >= _IDLE_EVENTS
                        if is_wanted or self._clock().monotonic_s > until_s:
                            # Few requests may still be large ones, so any earns a full rest.
                            rest_s = 0.01 if store.events == events else 2 * rest_s
                            break
                        yield step
            yield sleep(rest_s)

    def keep_views_saved(self) -> Task[None]:
        """Reads and chores change the views too, so this cannot be left to the writer."""
        saved_s = self._clock().monotonic_s
        while True:
            yield sleep(_SAVE_CHECK_S)
            is_time = self._clock().monotonic_s - saved_s > _SAVE_INTERVAL_S
            if self._store.should_save or (is_time and self._store.can_save):
                self._writer.save_views()
                saved_s = self._clock().monotonic_s

    def scrub(self) -> Task[None]:
        """Reads the whole log again and again, so that damage is found while peers can mend it."""
        while True:
            worked_s = 0.0
            # A full disk or a lock may keep a second connection out. It is no sign of damage.
            with suppress(Overloaded, OSError, apsw.Error):
                worked_s = yield from self._store.attempt(lambda _: self._scrub())
                self._store.directory.upkeep.scrubs += 1
            yield sleep(min(max(_SCRUB_REST * worked_s, _LEAST_SCRUB_REST_S), _MOST_SCRUB_REST_S))

    def _scrub(self) -> Task[float]:
        log, worked_s = self._store.log, 0.0
        resumed_s = self._clock().monotonic_s
        for step in scrub(self._store.directory.log_path, log.identity):
            worked_s += self._clock().monotonic_s - resumed_s
            yield step if step or self._is_idle else sleep(_SCRUB_PAUSE_S)
            if log.is_closed:
                raise Damaged("the log has been replaced")
            resumed_s = self._clock().monotonic_s
        return worked_s

    def _changed(self) -> None:
        self._store.events += 1
        if self._store.courier.has_work:
            self._owing.ring()
