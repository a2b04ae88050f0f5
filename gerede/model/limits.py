"""The bound on lists inside an answer."""

from collections.abc import Sized

MAX_LISTED = 1000


def shortened(*lists: Sized) -> bool:
    """The `truncated` field of an answer that shows `MAX_LISTED` items of each list."""
    return max(map(len, lists)) > MAX_LISTED
