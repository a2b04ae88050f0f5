"""A cache that is bounded by the size of its content."""

from collections import OrderedDict
from collections.abc import Iterator, Set
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Cache(Generic[K, V]):
    """Drops what was used least recently, but keeps its newest item however large that is."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._used = 0
        self._items: OrderedDict[K, V] = OrderedDict()
        self._sizes: dict[K, int] = {}

    def __iter__(self) -> Iterator[K]:
        return iter(self._items)

    def get(self, key: K) -> V | None:
        value = self._items.get(key)
        if value is not None:
            self._items.move_to_end(key)
        return value

    def peek(self, key: K) -> V | None:
        return self._items.get(key)

    def among(self, keys: Set[K]) -> set[K]:
        return self._sizes.keys() & keys

    def put(self, key: K, value: V, size: int = 1) -> None:
        self._items[key] = value
        self._items.move_to_end(key)
        self._used += size - self._sizes.get(key, 0)
        self._sizes[key] = size
        self.resize(self._capacity)

    def resize(self, capacity: int) -> None:
        self._capacity = capacity
        while self._used > self._capacity and len(self._items) > 1:
            self._used -= self._sizes.pop(self._items.popitem(last=False)[0])

    def pop(self, key: K) -> None:
        if key in self._sizes:
            del self._items[key]
            self._used -= self._sizes.pop(key)
