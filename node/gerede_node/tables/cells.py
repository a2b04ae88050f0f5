"""Reading a cell as the type of its field or slot.

A reader takes text, or any value from a line of JSON. Where the cell could mean two things, or
nothing, it raises a ValueError that says how to mend it.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET, Raw, inspect

from gerede.model.likeness import Members, key
from gerede.model.slots import misfit
from gerede.records.blocks import encode
from gerede.records.kinds import Slot
from gerede.records.values import canonical, spelling
from gerede_node.tables.habits import Habits, show

Reader = Callable[[Any], Any]


def likeness(cell: Any) -> str:
    """The same for all spellings of a value, by the rule that a fused slot has for them."""
    return key(_spelt(cell))


def _spelt(cell: Any) -> str:
    return spelling(canonical(Raw(encode(cell)), "value"))


_BOOLEANS = {likeness(it): True for it in (True, "true", "t", "yes", "y", 1)}
_BOOLEANS |= {likeness(it): False for it in (False, "false", "f", "no", "n", 0)}


def as_it_is(cell: Any) -> Any:
    return cell


def boolean(cell: Any) -> bool:
    if (value := _BOOLEANS.get(likeness(cell))) is None:
        raise ValueError(f"{show(cell)} is not true or false, yes or no, 1 or 0")
    return value


def text(cell: Any) -> Any:
    """A whole number may serve as a name. Anything else that is not text is left to be refused."""
    is_whole = type(cell) is int or (type(cell) is float and cell.is_integer() and abs(cell) < 1e15)
    return str(int(cell)) if is_whole else cell


def structure(cell: Any) -> Any:
    try:
        return msgspec.json.decode(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this field takes a list or an object, as JSON ({error})") from None


def remembering(read: Reader) -> Reader:
    """Most cells are a few words that come again and again."""
    remembered = lru_cache(1024)(read)
    return lambda cell: remembered(cell) if isinstance(cell, str) and len(cell) < 64 else read(cell)


def recoding(codes: Mapping[str, str]) -> Reader:
    """Gives a cell's replacement, if it has one. An empty one is a gap."""
    by_likeness = {likeness(old): new or UNSET for old, new in codes.items()}

    def read(cell: Any) -> Any:
        if cell is UNSET:
            return cell
        return by_likeness.get(likeness(cell if isinstance(cell, str) else _spelt(cell)), cell)

    return remembering(read)


def for_field(type: inspect.Type, habits: Habits) -> Reader:
    match type:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, _)):
            return for_field(inner, habits)
        case inspect.BoolType():
            return remembering(boolean)
        case inspect.IntType() | inspect.FloatType():
            return habits.number
        case inspect.DateTimeType():
            return habits.time
        case inspect.StrType():
            return text
        case inspect.RawType():
            return as_it_is
    return structure


def for_slot(slot: Slot, habits: Habits) -> Reader:
    """A slot that says nothing of its values takes a cell as it is: `007` stays text."""
    by_type = {"string": text, "number": habits.number, "boolean": boolean, "set": structure}
    type = "number" if slot.mode == "estimate" else slot.type
    reader = _listed(slot, habits) if slot.values else by_type.get(type or "", as_it_is)

    def read(cell: Any) -> Any:
        value = None if cell is None else reader(cell)
        if cause := _misfit(slot, value):
            raise ValueError(f"{cause}, not {show(cell)}" if value is not None else cause)
        return value

    return remembering(read)


def _listed(slot: Slot, habits: Habits) -> Reader:
    """Finds the one of a slot's values that a cell spells."""
    members = Members(map(spelling, slot.values or ()))

    def member(cell: Any) -> Any:
        return (found := members.find(_spelt(cell))) and msgspec.json.decode(found)

    def read(cell: Any) -> Any:
        for reader in (as_it_is, member, habits.number, boolean, structure):
            with suppress(ValueError):
                if (value := reader(cell)) is not None and not _misfit(slot, value):
                    return value
        return cell

    return read


def _misfit(slot: Slot, value: Any) -> str | None:
    return misfit(slot, canonical(Raw(encode(value)), "value"))
