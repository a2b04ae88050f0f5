"""Bounds on what callers may hold open, so that one cannot starve the rest."""

from collections import Counter
from dataclasses import dataclass

from gerede.errors import Overloaded, TooManyOpen
from gerede.records.requests import MAX_REQUEST_BYTES
from gerede.records.roles import Caller

MAX_WAITS = 10_000
MAX_WAITS_EACH = 64


class Quota:
    def __init__(self, what: str, total: int, each: int, node: "Quota | None") -> None:
        """A space's is part of the `node`'s, which has room for two such."""
        self.used = 0
        self._node = node
        self._what = what
        self.total = total if node else 2 * total
        self._each = each
        self._held: Counter[str] = Counter()

    def hold(self, caller: Caller, amount: int = 1) -> "_Held":
        """Takes some now, and gives it back at the end of a `with`."""
        name = caller.name
        # Without tokens there is no telling callers apart.
        if name is not None and self._held[name] + amount > self._each:
            raise TooManyOpen(f"one caller may have {self._each:,} {self._what} at a time")
        for quota, whose in ((self, "space" if self._node else "node"), (self._node, "node")):
            if quota and quota.used + amount > quota.total:
                raise Overloaded(f"this {whose} has its limit of {quota.total:,} {self._what}")
        self.add(name, amount)
        return _Held(self, name, amount)

    def add(self, name: str | None, amount: int) -> None:
        self.used += amount
        if self._node:
            self._node.used += amount
        if name is not None:
            self._held[name] += amount
            if not self._held[name]:
                del self._held[name]


@dataclass(slots=True)
class _Held:
    """Each write with `copies` makes one, so it is spared `contextmanager`'s generator."""

    quota: Quota
    name: str | None
    amount: int

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.quota.add(self.name, -self.amount)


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
