"""Reading a cell as the type of its field or slot.

A reader takes text, or any value from a line of JSON. Where the cell could mean two things, or
nothing, it raises a ValueError that says how to mend it.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, inspect

from gerede.model.slots import misfit
from gerede.records.blocks import encode
from gerede.records.kinds import Slot
from gerede.records.values import canonical
from gerede_node.tables.habits import Habits, show

Reader = Callable[[Any], Any]

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)


def as_it_is(cell: Any) -> Any:
    return cell


def boolean(cell: Any) -> bool:
    if (value := _BOOLEANS.get(str(cell).strip().lower())) is None:
        raise ValueError(f"{show(cell)} is not true or false, yes or no, 1 or 0")
    return value


def text(cell: Any) -> Any:
    """A whole number may serve as a name. Anything else that is not text is left to be refused."""
    return str(cell) if type(cell) is int else cell


def structure(cell: Any) -> Any:
    try:
        return msgspec.json.decode(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this field takes a list or an object, as JSON ({error})") from None


def for_field(type: inspect.Type, habits: Habits) -> Reader:
    match type:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, _)):
            return for_field(inner, habits)
        case inspect.BoolType():
            return boolean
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

    remembered = lru_cache(1024)(read)
    return lambda cell: remembered(cell) if isinstance(cell, str) and len(cell) < 64 else read(cell)


def _listed(slot: Slot, habits: Habits) -> Reader:
    """Finds the one of a slot's values that a cell spells."""
    words = [it for it in map(msgspec.json.decode, slot.values or ()) if isinstance(it, str)]

    def any_case(cell: Any) -> str:
        [word] = [it for it in words if it.casefold() == str(cell).casefold()]
        return word

    def read(cell: Any) -> Any:
        for reader in (as_it_is, any_case, habits.number, boolean, structure):
            with suppress(ValueError):
                if (value := reader(cell)) is not None and not _misfit(slot, value):
                    return value
        return cell

    return read


def _misfit(slot: Slot, value: Any) -> str | None:
    return misfit(slot, canonical(Raw(encode(value)), "value"))
