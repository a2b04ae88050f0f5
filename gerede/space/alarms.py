"""The alarms that stand now, for event streams and metrics."""

from collections.abc import Callable
from contextlib import suppress

from gerede.errors import Overloaded
from gerede.gossip.effects import Now
from gerede.index.versions import Tracked
from gerede.space.store import Store
from gerede.views.views import Views
from gerede.work import Bell, Task, Wait, Work, sleep

# A survey visits every agent, so it may take no more than this share of the node's time.
_SHARE = 0.1


class Alarms:
    def __init__(self, store: Store, clock: Callable[[], Now]) -> None:
        self._store = store
        self._clock = clock
        self._survey: Tracked[dict[str, list[str]]] | None = None
        self._wanted, self._surveyed = Bell(), Bell()

    def raised(self, patience_s: float) -> Task[dict[str, list[str]]]:
        """By agent. If a survey takes longer than `patience_s`, as of the one before it."""
        if self._survey is None or self._survey.is_outdated:
            self._wanted.ring()
            yield Wait(self._surveyed, patience_s)
        return self._survey.value if self._survey else {}

    def run(self) -> Task[None]:
        while True:
            yield Wait(self._wanted)
            start_s = self._clock().monotonic_s
            with suppress(Overloaded):
                self._survey = yield from self._store.attempt(
                    lambda views: views.versions.track(_gather(views))
                )
            self._surveyed.ring()
            yield sleep((self._clock().monotonic_s - start_s) * (1 / _SHARE - 1))
            self._wanted, self._surveyed = Bell(), Bell()


def _gather(views: Views) -> Work[dict[str, list[str]]]:
    raised = {}
    for agent in (yield from views.agents()):
        if alarms := (yield from views.trust.answer(agent)).alarms:
            raised[agent] = alarms
        yield
    return raised
