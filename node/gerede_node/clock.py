"""The node's clocks."""

import time

from gerede.gossip.effects import Now


class Clock:
    # An injected fault.
    skew_ms = 0

    def wall_ms(self) -> int:
        return max(0, time.time_ns() // 1_000_000 + self.skew_ms)

    def now(self) -> Now:
        return Now(time.monotonic(), self.wall_ms())
