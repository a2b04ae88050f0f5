"""Whether an agent keeps repeating itself."""

from collections.abc import Sequence
from functools import lru_cache

from gerede.records.kinds import Entry


@lru_cache(maxsize=256)
def _shingles(text: str) -> frozenset[bytes]:
    data = text.encode().lower()
    return frozenset(data[i : i + 8] for i in range(max(1, len(data) - 7)))


def groups(window: Sequence[Entry]) -> list[int]:
    """For each entry, the position of the first entry in its group of near-duplicates."""
    sets = [_shingles(entry.text[:2000]) for entry in window]
    found: list[int] = []
    for i, a in enumerate(sets):
        alike = (found[j] for j, b in enumerate(sets[:i]) if 2 * len(a & b) >= len(a | b))
        found.append(next(alike, i))
    return found


def repeats(window: Sequence[Entry]) -> list[bool]:
    """Which entries repeat an earlier one."""
    return [group != i for i, group in enumerate(groups(window))]


def looping(window: Sequence[Entry]) -> bool:
    return len(window) >= 3 and 2 * sum(repeats(window)) >= len(window)
