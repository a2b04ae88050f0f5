"""Virtual time: it jumps from one event to the next."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any

_POLL_S = 0.01


class Scheduler:
    def __init__(self) -> None:
        self.now_s = 0.0
        self._events: list[tuple[float, int, Callable[..., object], tuple[Any, ...]]] = []
        # Events of one instant happen in the order in which they were planned.
        self._numbers = count()

    def at(self, time_s: float, action: Callable[..., object], *arguments: Any) -> None:
        heappush(self._events, (time_s, next(self._numbers), action, arguments))

    def after(self, delay_s: float, action: Callable[..., object], *arguments: Any) -> None:
        self.at(self.now_s + delay_s, action, *arguments)

    def run(self, duration_s: float) -> None:
        end_s, events = self.now_s + duration_s, self._events
        while events and events[0][0] <= end_s:
            self.now_s, _, action, arguments = heappop(events)
            action(*arguments)
        self.now_s = end_s

    def run_until(self, condition: Callable[[], object], limit_s: float) -> bool:
        """False if the time ran out first."""
        end_s = self.now_s + limit_s
        while not condition():
            if self.now_s >= end_s:
                return False
            self.run(_POLL_S)
        return True
