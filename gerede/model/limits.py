"""The bound on lists inside an answer."""

from collections.abc import Sized

from msgspec import UNSET, UnsetType

MAX_LISTED = 1000


def shortened(*lists: Sized) -> bool | UnsetType:
    """The `truncated` field of an answer that shows `MAX_LISTED` items of each list."""
    return True if max(map(len, lists)) > MAX_LISTED else UNSET
