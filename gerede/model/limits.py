"""The bounds on a reply: of each list in items, and of them all in bytes."""

from collections.abc import Callable, Iterable, Sized
from itertools import islice
from typing import Any, TypeVar

from gerede.records.blocks import encode

T = TypeVar("T")

MAX_LISTED = 1000
MAX_REPLY_BYTES = 8 << 20


def shortened(*lists: Sized) -> bool:
    """The `truncated` field of an answer that shows `MAX_LISTED` items of each list."""
    return max(map(len, lists)) > MAX_LISTED


def size_of(item: object) -> int:
    return len(encode(item))


class Room:
    """What is left of a reply's bytes. Once it is full, each further list holds one item."""

    __slots__ = ("_left",)

    def __init__(self) -> None:
        self._left = MAX_REPLY_BYTES

    @property
    def is_full(self) -> bool:
        return self._left <= 0

    def take(self, size: int) -> None:
        self._left -= size

    def listed(self, items: Iterable[T], size: Callable[[Any], int] = size_of) -> list[T]:
        """The first few. Items beyond them are never made."""
        shown = []
        for item in islice(items, MAX_LISTED):
            shown.append(item)
            self._left -= size(item)
            if self._left <= 0:
                break
        return shown
