"""A queue in which parties take turns, however much each has waiting."""

from collections import deque
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Rota(Generic[T]):
    """A party is a path, such as a space and a caller in it. Turns are shared at each level."""

    __slots__ = ("_count", "_items", "_parties")

    def __init__(self) -> None:
        self._count = 0
        self._items: deque[T] = deque()
        # The one whose turn it is comes first.
        self._parties: dict[Hashable, Rota[T]] = {}

    def __len__(self) -> int:
        return self._count

    @property
    def first(self) -> T:
        return self._items[0] if self._items else next(iter(self._parties.values())).first

    def of(self, name: Hashable, *within: Hashable) -> "Rota[T] | None":
        """What one party has waiting, if anything."""
        rota = self._parties.get(name)
        return rota.of(*within) if rota and within else rota

    def add(self, item: T, *party: Hashable) -> None:
        self._count += 1
        if not party:
            self._items.append(item)
        elif rota := self._parties.get(party[0]):
            rota.add(item, *party[1:])
        else:
            self._parties.setdefault(party[0], Rota()).add(item, *party[1:])

    def pop(self) -> T:
        self._count -= 1
        if self._items:
            return self._items.popleft()
        rota = self._parties.pop(name := next(iter(self._parties)))
        if len(rota) > 1:
            self._parties[name] = rota
        return rota.pop()

    def drain(self) -> Iterator[T]:
        while self._count:
            yield self.pop()
