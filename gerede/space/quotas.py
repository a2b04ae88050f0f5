"""Bounds on what callers may hold open, so that one cannot starve the rest."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from gerede.errors import Overloaded, TooManyOpen
from gerede.records.requests import MAX_REQUEST_BYTES
from gerede.records.roles import OWNER, Caller

MAX_WAITS = 10_000
MAX_WAITS_EACH = 64


class Quota:
    def __init__(self, what: str, total: int, each: int, node: "Quota | None") -> None:
        """A space's is part of the `node`'s, which has room for two such."""
        self.used = 0
        self._node = node
        self._what = what
        self._total = total if node else 2 * total
        self._each = each
        self._held: Counter[str | None] = Counter()

    @contextmanager
    def hold(self, caller: Caller, amount: int = 1) -> Iterator[None]:
        name = caller.name
        # Without tokens there is no telling callers apart.
        if name is not None and self._held[name] + amount > self._each:
            raise TooManyOpen(f"one caller may have {self._each:,} {self._what} at a time")
        if self.used + amount > self._total:
            whose = "space" if self._node else "node"
            raise Overloaded(f"this {whose} has its limit of {self._total:,} {self._what}")
        self.used += amount
        self._held[name] += amount
        try:
            with self._node.hold(OWNER, amount) if self._node else nullcontext():
                yield
        finally:
            self.used -= amount
            self._held[name] -= amount
            if not self._held[name]:
                del self._held[name]


class Quotas:
    def __init__(self, node: "Quotas | None" = None) -> None:
        self.waits: Quota = Quota(
            "open waits and streams", MAX_WAITS, MAX_WAITS_EACH, node.waits if node else None
        )
        self.uploads: Quota = Quota(
            "bytes of writes",
            4 * MAX_REQUEST_BYTES,
            2 * MAX_REQUEST_BYTES,
            node.uploads if node else None,
        )
        self.surveys: Quota = Quota(
            "exports, backups, digests, reviews and fits", 8, 4, node.surveys if node else None
        )
