"""How one file spells its text, numbers and times. What could mean two things is never guessed."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any

from gerede_node.tables import times

_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,3})?) ?(%?)", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GAP = re.compile(r"(?<=\d)[ '\u202f](?=\d{3}(?!\d))")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d{8}($|T)")


def show(cell: Any) -> str:
    return f"{cell!r:.60}"


@dataclass
class Habits:
    # Of a time that names none.
    zone: tzinfo = UTC
    # As for strptime.
    date_format: str | None = None
    decimal_mark: str | None = None
    encoding: str = "utf-8-sig"
    # Of a workbook.
    sheet: str | None = None
    # What stands for an empty cell, such as NA.
    gaps: tuple[str, ...] = ()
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
        time = self._time(text)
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
        if self.date_format:
            try:
                return datetime.strptime(cell, self.date_format)
            except ValueError:
                # That is how a workbook's own dates come, beside any that were typed as text.
                if not _ISO_DATE.match(cell):
                    raise
        if _ISO_DATE.match(cell):
            with suppress(ValueError):
                return datetime.fromisoformat(cell.upper().replace(" UTC", "Z"))
        if counted := times.counted(cell):
            return counted
        every = times.readings(cell, self.zone)
        readings = {day: time for day, time in every.items() if day != self._ruled_out}
        match sorted(set(readings.values())):
            case [time]:
                if len(others := {times.DAY_FIRST, times.MONTH_FIRST} - readings.keys()) == 1:
                    self._ruled_out = others.pop()
                return time
            case [first, second]:
                cause = f"may be {first:%-d %B} or {second:%-d %B}"
            case _:
                cause = "has day and month the other way round" if every else "is no date"
        raise ValueError(
            f"{show(cell)} {cause}; write it as 2026-01-31, or give --date-format, such as %d/%m/%Y"
        )
