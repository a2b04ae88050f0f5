"""How one file spells its numbers and times. What could mean two things is never guessed."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from itertools import product
from typing import Any

_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,3})?) ?(%?)", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GAP = re.compile(r"(?<=\d)[ '\u202f](?=\d{3}(?!\d))")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{8}($|T)")
# From 2001 to 2033, in seconds or milliseconds.
_UNIX_TIME = re.compile(r"(1\d{9})(?:(\d{3})|(\.\d+))?")
_DATE_PARTS = re.compile(r"(\w+)[-/., ]+(\w+)[-/., ]+(\w+),?(.*)")
_DAY_FIRST, _MONTH_FIRST = "%d %m %Y", "%m %d %Y"
_DAYS = (_DAY_FIRST, _MONTH_FIRST, "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_HOURS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def show(cell: Any) -> str:
    return f"{cell!r:.60}"


@dataclass
class Habits:
    # Of a time that names none.
    zone: tzinfo = UTC
    # As for strptime.
    date_format: str | None = None
    decimal_mark: str | None = None
    # Semicolons part the cells where commas mark decimals, and there points mark thousands.
    has_semicolons: bool = False
    # Of day first and month first, the order that an earlier date has ruled out.
    _ruled_out: str | None = None

    def number(self, cell: Any) -> int | float:
        text = str(cell).strip().replace("\N{MINUS SIGN}", "-")
        value = Decimal(cell) if type(cell) in (int, float) else self._decimal(text)
        if value.adjusted() > 307:
            raise ValueError(f"{show(cell)} is too large a number")
        return int(value) if value == int(value) and abs(value) < 1 << 64 else float(value)

    def time(self, cell: Any) -> datetime:
        text = str(cell).strip()
        time = datetime.strptime(text, self.date_format) if self.date_format else self._time(text)
        if time.tzinfo is None:
            time = time.replace(tzinfo=self.zone)
            if time.utcoffset() != time.replace(fold=1).utcoffset():
                raise ValueError(f"the clocks change at {show(cell)}; give its offset from UTC")
        try:
            return time.astimezone(UTC)
        except OverflowError:
            raise ValueError(f"{show(cell)} is not within the years 1 to 9999") from None

    def _decimal(self, cell: str) -> Decimal:
        text = _GAP.sub("", cell)
        if self.decimal_mark:
            group = "." if self.decimal_mark == "," else ","
            text = re.sub(rf"(?<=\d)(?<!^0)[{group}](?=\d{{3}}(?!\d))", "", text)
            text = "" if group in text else text
        elif (parts := _THOUSANDS.fullmatch(cell)) and (parts[1] == "," or self.has_semicolons):
            raise ValueError(f"{cell!r} may be thousands or a decimal; give --decimal-mark . or ,")
        if not (parts := _NUMBER.fullmatch(text)):
            hint = "; check --decimal-mark" if re.fullmatch(r"[-+.,0-9]+[0-9]", cell) else ""
            raise ValueError(f"{show(cell)} is not a number{hint}")
        value = Decimal(parts[1].replace(",", "."))
        return value / 100 if parts[2] else value

    def _time(self, cell: str) -> datetime:
        if _ISO_DATE.match(cell):
            with suppress(ValueError):
                return datetime.fromisoformat(cell.upper().replace(" UTC", "Z"))
        if unix := _UNIX_TIME.fullmatch(cell):
            return datetime.fromtimestamp(int(unix[1]) + float(unix[3] or f".{unix[2] or 0}"), UTC)
        readings = {day: time for day, time in _readings(cell) if day != self._ruled_out}
        match sorted(set(readings.values())):
            case [time]:
                if len(others := {_DAY_FIRST, _MONTH_FIRST} - readings.keys()) == 1:
                    self._ruled_out = others.pop()
                return time
            case [first, second]:
                cause = f"may be {first:%-d %B} or {second:%-d %B}"
            case _:
                cause = "has day and month the other way round" if _readings(cell) else "is no date"
        raise ValueError(
            f"{show(cell)} {cause}; write it as 2026-01-31, or give --date-format, such as %d/%m/%Y"
        )


@lru_cache(4096)
def _readings(cell: str) -> list[tuple[str, datetime]]:
    """Each way to spell a day that fits the cell, and the time that it gives."""
    readings = []
    if len(cell) < 40 and (parts := _DATE_PARTS.fullmatch(cell)):
        hours = [it for it in _HOURS if it.count(":") == cell.count(":")]
        for day, hour in product(_DAYS, hours):
            with suppress(ValueError):
                readings.append((day, datetime.strptime(parts.expand(r"\1 \2 \3\4"), day + hour)))
    return readings
