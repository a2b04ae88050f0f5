"""The spellings of a time, other than ISO 8601."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

DAY_FIRST, MONTH_FIRST = "%d %m %Y", "%m %d %Y"

# From 2001 to 2033, in seconds or milliseconds.
_UNIX_TIME = re.compile(r"(1\d{9})(?:(\d{3})|(\.\d+))?")
# A spreadsheet's count of days, from 1927 on. Smaller numbers are likelier to be years.
_SERIAL = re.compile(r"[1-9]\d{4}(?:[.,]\d+)?", re.ASCII)
_SERIAL_START = datetime(1899, 12, 30)

_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", re.IGNORECASE)
_CLOCK = re.compile(
    r"""(?<![\d:]) (?P<hour>\d\d?) : (?P<minute>\d\d) (?: : (?P<second>\d\d (?:\.\d+)?) )?
    (?: \s* (?P<half>[ap])m\b )?
    (?: \s* (?:GMT|UTC)? (?P<offset>[-+]\d\d:?\d\d) (?:\ \(.*\))?
      | \s* (?P<zone>[a-z]{1,5})\b )?""",
    re.VERBOSE | re.IGNORECASE,
)
_DATE_PARTS = re.compile(r"(\w+)[-/., ]+(\w+)[-/., ]+(\w+)")
_DAYS = (DAY_FIRST, MONTH_FIRST, "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
# The names that RFC 5322 fixes. Others, such as IST, mean different things in different places.
_ZONE_HOURS = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6}
_ZONE_HOURS |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}


def counted(cell: str) -> datetime | None:
    """The time that a bare number stands for."""
    if unix := _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(unix[1]) + float(unix[3] or f".{unix[2] or 0}"), UTC)
    if _SERIAL.fullmatch(cell):
        return _SERIAL_START + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))
    return None


def readings(cell: str, home: tzinfo) -> dict[str, datetime]:
    """By each way to spell a day that fits the cell, the time that it gives."""
    if len(cell) > 100:
        return {}
    cell = _WEEKDAY.sub("", cell)
    if not (clock := _CLOCK.search(cell)):
        return dict(_days(cell))
    hour, seconds = int(clock["hour"]), float(clock["second"] or 0)
    if hour > (12 if clock["half"] else 23) or int(clock["minute"]) > 59 or seconds >= 60:
        return {}
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] in "pP")
    since = timedelta(hours=hour, minutes=int(clock["minute"]), seconds=seconds)
    days = _days((cell[: clock.start()] + cell[clock.end() :]).strip(" ,"))
    return {way: _zoned(day + since, clock["offset"], clock["zone"], home) for way, day in days}


@lru_cache(4096)
def _days(text: str) -> list[tuple[str, datetime]]:
    days = []
    if parts := _DATE_PARTS.fullmatch(text):
        for way in _DAYS:
            with suppress(ValueError):
                days.append((way, datetime.strptime(" ".join(parts.groups()), way)))
    return days


def _zoned(time: datetime, offset: str | None, name: str | None, home: tzinfo) -> datetime:
    if offset:
        return time.replace(tzinfo=datetime.strptime(offset, "%z").tzinfo)
    if not name:
        return time
    for fold in (0, 1):
        if (local := time.replace(tzinfo=home, fold=fold)).tzname() == name.upper():
            return local
    if (hours := _ZONE_HOURS.get(name.upper())) is None:
        raise ValueError(f"for times in {name}, give their --timezone, such as Europe/Berlin")
    return time.replace(tzinfo=timezone(timedelta(hours=hours)))
