"""Answers as CSV, one to a row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any

from gerede.records.blocks import encode

# By heading, the way to a cell's value through an answer.
Columns = dict[str, tuple[str | int, ...]]

TRUST: Columns = {
    "agent": ("agent",),
    "weight": ("weight",),
    "probability": ("opinion", "probability"),
    **{name: ("rating", name) for name in ("rating", "deviation", "volatility", "outcomes")},
    "coherence": ("coherence", "score"),
    "muted": ("muted",),
    "alarms": ("alarms",),
    "rank": ("rank",),
}
CLAIMS: Columns = {
    "claim": ("claim",),
    "probability": ("probability",),
    **{name: ("trusted", name) for name in ("belief", "disbelief", "uncertainty")},
    "fused_probability": ("fused", "probability"),
    **{name: (name,) for name in ("conflict", "sources", "opinions", "truth", "basis")},
}

# A spreadsheet that parts cells at semicolons or tabs starts a new one there, quotes or not.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t]))(?=[\s"]*[-+=@\uff0d\uff0b\uff1d\uff20])|^(?=[\t\r])""")
_NUMERAL = re.compile(r"[-+]?\d+(\.\d+)?", re.ASCII)


def ranked(agents: Iterable[Any]) -> Iterator[Any]:
    """Those without an outcome come last and get no `rank`: their weight is only the prior."""
    untried, ranks = [], count(1)
    for agent in agents:
        if agent["rating"]["outcomes"]:
            yield agent | {"rank": next(ranks)}
        else:
            untried.append(agent | {"rank": None})
    yield from untried


def case_columns(slots: Mapping[str, Any]) -> Columns:
    columns: Columns = {"case": ("case",), "closed": ("closed",), "rows": ("rows",)}
    for name, slot in slots.items():
        own: Columns = {name: ("values" if slot["mode"] == "many" else "value",)}
        if slot["mode"] == "fused":
            own |= {f"{name}.{it}": (it,) for it in ("belief", "uncertainty", "contested", "truth")}
            own[f"{name}.favourite"] = ("candidates", 0, "value")
            own[f"{name}.probability"] = ("probability",)
        elif slot["mode"] == "estimate":
            own |= {f"{name}.{it}": (it,) for it in ("low", "high", "truth")}
        for heading, way in own.items():
            while heading in columns:
                heading = f"slot.{heading}"
            columns[heading] = ("slots", name, *way)
    return columns


def lines(columns: Columns, answers: Iterable[Any]) -> Iterator[str]:
    """The header and the rows, without their line ends."""
    yield _line(columns)
    for answer in answers:
        yield _line(_follow(answer, way) for way in columns.values())


def _follow(value: Any, way: tuple[str | int, ...]) -> Any:
    for step in way:
        value = value[step] if value else None
    return value


def _line(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, values))
    return line.getvalue().removesuffix("\r\n")


def _cell(value: Any) -> str:
    if value is None or value == []:
        return ""
    text = value if isinstance(value, str) else encode(value).decode()
    is_number = isinstance(value, int | float) or _NUMERAL.fullmatch(text)
    return text if is_number else _FORMULA.sub("'", text)
