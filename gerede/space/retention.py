"""Writes the expiries that the policy `journal_days` calls for."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import inf

from msgspec.structs import replace

from gerede.errors import RequestError
from gerede.gossip.clocks import TOLERANCE_MS
from gerede.gossip.effects import Now
from gerede.gossip.replica import Replica
from gerede.index.index import KIND_TERMS
from gerede.index.register import Lens
from gerede.records.erasure import Erasures
from gerede.records.ids import last_id_at, moment
from gerede.records.kinds import Entry, Expiry
from gerede.space.store import Store
from gerede.space.writer import Writer
from gerede.views.views import Views
from gerede.work import Task, Work, sleep

_DAY_MS = 86_400_000
_LOOK_S = 1.0
# Each expiry has every node copy its log, so there are only so many in the life of an entry.
_STEPS = 8


class Retention:
    def __init__(
        self, store: Store, writer: Writer, replica: Replica, clock: Callable[[], Now]
    ) -> None:
        self._store = store
        self._writer = writer
        self._replica = replica
        self._clock = clock
        # How often there may be something to expire.
        self.step_s = inf
        # The last cutoff at which there was nothing to.
        self._vain_ms = 0

    def run(self) -> Task[None]:
        while True:
            # The first by name usually gets there first, and the others then find nothing to do.
            ahead = sum(name < self._store.node for name in self._replica.mesh.reachable())
            yield sleep(_LOOK_S * (1 + ahead / 3))
            with suppress(RequestError):
                yield from self._expire()

    def _expire(self) -> Task[None]:
        store = self._store
        days = (yield from store.attempt(lambda views: views.folds.policy())).journal_days
        step_ms = min(max(days * _DAY_MS / _STEPS, 1000 * _LOOK_S), _DAY_MS)
        self.step_s = step_ms / 1000 if days else inf
        now = self._clock()
        vouched_ms = self._replica.vouched_ms(now)
        if not days or vouched_ms is None or abs(vouched_ms - now.wall_ms) > TOLERANCE_MS:
            return
        cutoff_ms = int(min(vouched_ms, now.wall_ms) - days * _DAY_MS)
        is_early = 0 <= cutoff_ms - self._vain_ms < step_ms
        if is_early or cutoff_ms < store.erasures.cutoff_ms + step_ms or store.unpurged:
            return
        expiry = Expiry(source=store.node, before=moment(cutoff_ms))
        if (yield from store.attempt(partial(_takes_any, expiry))):
            yield from self._writer.write([expiry])
        else:
            self._vain_ms = cutoff_ms


def _takes_any(expiry: Expiry, views: Views) -> Work[bool]:
    alone, after = Erasures(), 0
    alone.add(replace(expiry, id=last_id_at(0)))
    while after < views.index.head:
        page = views.index.select(KIND_TERMS[Entry], after, Lens().raw())
        if any(map(alone.covers, page.records)):
            return True
        after = page.through
        yield
    return False
