"""How much one token's name may ask of this node over time."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

from gerede.cache import Cache
from gerede.errors import TooManyOpen
from gerede.records.roles import Caller
from gerede_node.config import Config

_KEPT_CALLERS = 20_000


@dataclass(slots=True)
class _Spent:
    """The times by which all that a caller has used will have come back."""

    requests_s: float = 0.0
    bytes_s: float = 0.0


class Rates:
    """A whole period's allowance may go at once, and it comes back evenly."""

    def __init__(self, config: Config, clock: Callable[[], float]) -> None:
        self._config = config
        self._clock = clock
        self._request_s = 60 / config.requests_per_minute
        self._byte_s = 3600 / (config.mib_per_hour << 20)
        self._spent: Cache[tuple[str | None, str], _Spent] = Cache(_KEPT_CALLERS)

    def take_request(self, caller: Caller) -> None:
        if spent := self._of(caller):
            now_s = self._clock()
            back_s = max(spent.requests_s, now_s) + self._request_s
            if (early_s := back_s - now_s - 60) > 0:
                raise _refusal(f"{self._config.requests_per_minute:,} requests a minute", early_s)
            spent.requests_s = back_s

    def take_bytes(self, caller: Caller, size: int) -> None:
        """The last body may overdraw, so that none is too large ever to pass."""
        if spent := self._of(caller):
            now_s = self._clock()
            if (early_s := spent.bytes_s - now_s - 3600) > 0:
                raise _refusal(f"{self._config.mib_per_hour:,} MiB of writes an hour", early_s)
            spent.bytes_s = max(spent.bytes_s, now_s) + size * self._byte_s

    def _of(self, caller: Caller) -> _Spent | None:
        # Without tokens there is no telling callers apart.
        if caller.name is None:
            return None
        if (spent := self._spent.get(key := (caller.space, caller.name))) is None:
            self._spent.put(key, spent := _Spent())
        return spent


def _refusal(limit: str, early_s: float) -> TooManyOpen:
    error = TooManyOpen(f"one caller may send {limit}; try again in {ceil(early_s)} s")
    error.retry_after_s = ceil(early_s)
    return error
