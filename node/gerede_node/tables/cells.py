"""Reading a cell as the type of its field or slot.

A reader takes text, or any value from a line of JSON. Where the cell could mean two things, or
nothing, it raises a ValueError that says how to mend it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from itertools import product
from typing import Any

import msgspec
from msgspec import Raw, inspect

from gerede.model.slots import misfit
from gerede.records.blocks import encode
from gerede.records.kinds import Slot
from gerede.records.values import canonical

Reader = Callable[[Any], Any]

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,3})?) ?(%?)", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{8}($|T)")
_UNIX_TIME = re.compile(r"(1\d{9})(?:(\d{3})|(\.\d+))?")
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_HOURS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DATE_PARTS = re.compile(r"(\w+)[-/., ]+(\w+)[-/., ]+(\w+),?(.*)")


def boolean(cell: Any) -> bool:
    if (value := _BOOLEANS.get(str(cell).strip().lower())) is None:
        raise ValueError(f"{_show(cell)} is not true or false, yes or no, 1 or 0")
    return value


def number(cell: Any) -> int | float:
    if type(cell) in (int, float):
        value = Decimal(cell)
    elif not isinstance(cell, str) or not (parts := _NUMBER.fullmatch(cell := cell.strip())):
        raise ValueError(f"{_show(cell)} is not a number")
    elif _MAYBE_THOUSANDS.fullmatch(cell):
        spellings = cell.replace(",", ""), cell.replace(",", ".")
        raise ValueError(f"{cell!r} is ambiguous; write {' or '.join(spellings)}")
    else:
        value = Decimal(parts[1].replace(",", "."))
        value = value / 100 if parts[2] else value
    if value.adjusted() > 307:
        raise ValueError(f"{_show(cell)} is too large a number")
    return int(value) if value == int(value) and abs(value) < 1 << 64 else float(value)


def text(cell: Any) -> Any:
    """A number may serve as a name. Anything else that is not text is left to be refused."""
    return str(cell) if type(cell) is int else cell


def structure(cell: Any) -> Any:
    try:
        return msgspec.json.decode(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this field takes a list or an object, as JSON ({error})") from None


@dataclass(frozen=True)
class Calendar:
    """Reads times. `zone` is that of a time that names none; `format` is as for strptime."""

    zone: tzinfo = UTC
    format: str | None = None

    def __call__(self, cell: Any) -> datetime:
        time = _time(str(cell).strip(), self.format)
        if time.tzinfo is None:
            time = time.replace(tzinfo=self.zone)
            if time.utcoffset() != time.replace(fold=1).utcoffset():
                raise ValueError(f"the clocks change at {_show(cell)}; give its offset from UTC")
        try:
            return time.astimezone(UTC)
        except OverflowError:
            raise ValueError(f"{_show(cell)} is not within the years 1 to 9999") from None


@lru_cache(4096)
def _time(cell: str, format: str | None) -> datetime:
    if format:
        return datetime.strptime(cell, format)
    if unix := _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(unix[1]) + float(unix[3] or f".{unix[2] or 0}"), UTC)
    if _ISO_DATE.match(cell):
        with suppress(ValueError):
            return datetime.fromisoformat(cell.upper().replace(" UTC", "Z"))
    readings = set()
    if parts := _DATE_PARTS.fullmatch(cell):
        hours = [it for it in _HOURS if it.count(":") == cell.count(":")]
        for day, hour in product(_DAYS, hours):
            with suppress(ValueError):
                readings.add(datetime.strptime(parts.expand(r"\1 \2 \3\4"), day + hour))
    if len(readings) == 1:
        return readings.pop()
    if readings:
        either = " or ".join(f"{it:%-d %B}" for it in sorted(readings))
        raise ValueError(f"{cell!r} may be {either}; give --date-format, such as '%d/%m/%Y'")
    raise ValueError(f"{_show(cell)} is not a date; write it as 2026-01-31, or give --date-format")


def for_field(type: inspect.Type, calendar: Calendar) -> Reader:
    match type:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, _)):
            return for_field(inner, calendar)
        case inspect.BoolType():
            return boolean
        case inspect.IntType() | inspect.FloatType():
            return number
        case inspect.DateTimeType():
            return calendar
        case inspect.StrType():
            return text
        case inspect.RawType():
            return lambda cell: cell
    return structure


def for_slot(slot: Slot) -> Reader:
    """A slot that says nothing of its values takes a cell as it is: `007` stays text."""
    readers: list[Reader] = []
    if slot.values:
        words = [it for it in map(msgspec.json.decode, slot.values) if isinstance(it, str)]
        by_case = {word.casefold(): word for word in words}
        readers = [text, number, boolean, structure]
        if len(by_case) == len(words):
            readers.append(lambda cell: by_case.get(str(cell).casefold(), cell))
    elif slot.type:
        readers = [{"string": text, "number": number, "boolean": boolean}[slot.type]]

    def read(cell: Any) -> Any:
        if cell is None or not readers:
            cause = misfit(slot, Raw(b"null")) if cell is None else None
            if cause:
                raise ValueError(cause)
            return cell
        for reader in (lambda cell: cell, *readers):
            try:
                value = reader(cell)
            except ValueError:
                if not slot.values:
                    raise
                continue
            if not (cause := misfit(slot, canonical(Raw(encode(value)), "value"))):
                return value
        raise ValueError(f"{cause}, not {_show(cell)}")

    # The few values of such a slot come again and again.
    remembered = lru_cache(1024)(read)
    return lambda cell: remembered(cell) if readers and isinstance(cell, str) else read(cell)


def _show(cell: Any) -> str:
    return f"{cell!r:.60}"
