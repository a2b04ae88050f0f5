"""What the peers' clocks say, for whatever must not rest on one clock alone."""

from collections.abc import Iterable

from gerede.gossip.effects import Now

# Clocks that are this close agree.
TOLERANCE_MS = 60_000


class Clocks:
    def __init__(self) -> None:
        # By peer: its wall clock less our monotonic one, which no step of our own wall clock moves.
        self._offsets_ms: dict[str, int] = {}

    def heard(self, peer: str, wall_ms: int, now: Now) -> None:
        self._offsets_ms[peer] = wall_ms - int(1000 * now.monotonic_s)

    def vouched_ms(self, peers: Iterable[str], now: Now) -> int | None:
        """The latest time that two clocks have reached, of ours and these peers'."""
        times = sorted([now.wall_ms, *self._times_ms(peers, now)])
        return times[-2] if len(times) > 1 else None

    def least_ms(self, now: Now) -> int:
        """If our clock is the one that is wrong, it is at least this late, even in a partition."""
        return min(self._times_ms(self._offsets_ms, now), default=0)

    def _times_ms(self, peers: Iterable[str], now: Now) -> list[int]:
        elapsed_ms = int(1000 * now.monotonic_s)
        return [self._offsets_ms[it] + elapsed_ms for it in peers if it in self._offsets_ms]
