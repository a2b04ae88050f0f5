"""Which values a slot takes, and how it settles its rows. Values here are canonical JSON text."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Raw

from gerede.model.likeness import Members, key, number
from gerede.model.limits import Room
from gerede.records.kinds import Slot
from gerede.records.values import NULL, spelling
from gerede.replies import LatestAnswer, ManyAnswer

CLEARED = spelling(NULL)

# A canonical value's first byte tells its type.
_FIRST_BYTES = {"string": b'"', "number": b"-0123456789", "boolean": b"tf", "set": b"["}
# A longer key is kept as its hash.
_LONGEST_MEANING = 128
_LONGEST_MENTION = 1024
# No JSON value begins so.
_HASHED = "#"

# Fetches a row's value by its id. A fold that kept every long one would outgrow memory.
Values = Callable[[str], Raw]


class Stance(NamedTuple):
    """A source's latest row in a slot."""

    id: str
    value: str
    evidence: int
    # In a fused slot: what its value is counted as.
    meaning: str = ""


def misfit(slot: Slot, value: Raw) -> str | None:
    """Why `slot` does not take `value`, or None if it does."""
    if value == NULL:
        return "a slot of many values cannot be cleared" if slot.mode == "many" else None
    if slot.values is not None and value not in slot.values:
        if (member := meaning(slot, spelling(value))) is None:
            return "this slot takes only " + ", ".join(map(spelling, slot.values[:20]))
        value = Raw(member)
    if slot.type is not None and memoryview(value)[0] not in _FIRST_BYTES[slot.type]:
        return f"this slot takes only a {slot.type}" + ", as a list" * (slot.type == "set")
    if slot.mode == "estimate" and number(spelling(value)) is None:
        return "an estimate takes only a number"
    return None


def meaning(slot: Slot, value: str) -> str | None:
    """Two values match in a slot if this is the same. With `values`, it is a member, or None."""
    exact, unordered = slot.is_exact, slot.type == "set"
    if slot.values is not None:
        if Raw(value) in slot.values:
            return value
        return _members(tuple(map(spelling, slot.values)), exact, unordered).find(value)
    found = key(value, exact=exact, unordered=unordered)
    return found if len(found) <= _LONGEST_MEANING else blake2b(found.encode()).hexdigest()


@lru_cache(64)
def _members(values: tuple[str, ...], exact: bool, unordered: bool) -> Members:
    return Members(values, exact=exact, unordered=unordered)


def latest(stances: Mapping[str, Stance]) -> LatestAnswer | None:
    if not stances:
        return None
    source = max(stances, key=stances.__getitem__)
    id, value, *_ = stances[source]
    return None if value == CLEARED else LatestAnswer(Raw(value), source, id)


def mention(slot: Slot, value: str) -> str:
    """What a slot of many values keeps of one: itself or, if it is long, its hash."""
    shown = _shown(slot, value)
    return (
        shown if len(shown) <= _LONGEST_MENTION else _HASHED + blake2b(shown.encode()).hexdigest()
    )


def many(
    slot: Slot,
    mentions: Mapping[str, Mapping[str, str]],
    muted: Collection[str],
    value_of: Values,
    room: Room,
) -> ManyAnswer | None:
    firsts = sorted(
        (min(ids), value)
        for value, by_source in mentions.items()
        if (ids := [id for source, id in by_source.items() if source not in muted])
    )
    if not firsts:
        return None
    values = (_shown(slot, spelling(value_of(id))) if it[0] == _HASHED else it for id, it in firsts)
    shown = room.listed(map(Raw, values), len)
    return ManyAnswer(shown, len(shown) < len(firsts))


def _shown(slot: Slot, value: str) -> str:
    return key(value, exact=True, unordered=slot.type == "set")
