"""A cache that is bounded by the size of its content."""

from collections import OrderedDict
from collections.abc import Iterator, Set
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_LARGEST_PART = 4
_STAYING_ONE_IN = 16


class Cache(Generic[K, V]):
    """Drops what was used least recently.

    No item counts for more than a quarter of it, so one that outgrows the cache still has others
    beside it, and is not made again after each of them.
    """

    def __init__(self, capacity: int, is_swept: bool = False) -> None:
        """If it `is_swept` from end to end, a full one keeps most of what it has.

        Otherwise one key too many would have each item dropped just before it is asked for.
        """
        self._is_swept = is_swept
        self._newcomers = 0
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
        is_new, size = key not in self._items, min(size, self._capacity // _LARGEST_PART or 1)
        self._items[key] = value
        self._items.move_to_end(key)
        self._used += size - self._sizes.get(key, 0)
        self._sizes[key] = size
        is_full = self._used > self._capacity
        self.resize(self._capacity)
        if self._is_swept and is_new and is_full:
            self._newcomers += 1
            # It is the next to go, unless it is asked for first.
            self._items.move_to_end(key, last=self._newcomers % _STAYING_ONE_IN == 0)

    def resize(self, capacity: int) -> None:
        self._capacity = capacity
        while self._used > self._capacity and len(self._items) > 1:
            self._used -= self._sizes.pop(self._items.popitem(last=False)[0])

    def pop(self, key: K) -> None:
        if key in self._sizes:
            del self._items[key]
            self._used -= self._sizes.pop(key)
