"""What every format of file comes down to: rows of cells under the names of their columns."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import UNSET

from gerede.errors import GeredeError
from gerede_node.tables.habits import Habits, show

# The header is sought this far down, below any title or notes.
HEAD_LINES = 50
_MAX_NAMES_TOLD = 20

# A place in a file, such as "line 3", and the cells there.
Cells = tuple[str, list[str]]


class BadFile(GeredeError):
    """A file cannot be read as it is."""

    @classmethod
    def at(cls, place: str, cause: str, column: str | None = None) -> "BadFile":
        return cls(f"{place}{f', column {column!r:.60}' if column else ''}: {cause}")


class Row(NamedTuple):
    place: str
    # By column. An empty cell of a table is UNSET.
    cells: dict[str, Any]


@dataclass
class Reading:
    """One pass over a file."""

    habits: Habits
    # Whether a column of this name would be of use, which tells the header from a title.
    is_wanted: Callable[[str], bool]
    notify: Callable[[str], None]

    def rank(self, cells: list[str], above: int) -> tuple[int, int, int]:
        """The header is the first row that ranks highest."""
        known = sum(map(self.is_wanted, {*cells}))
        # Where no name is known, the first row is the one to tell the user about.
        return known, len(cells) if known else -above, len(cells)


class Tally:
    """Counts the places where something happens, to tell of them once."""

    def __init__(self) -> None:
        self.count, self.first = 0, ""

    def add(self, place: str) -> None:
        self.count, self.first = self.count + 1, self.first or place

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        return f"{self.count:,} ({'the first at ' * (self.count > 1)}{self.first})"


def folded(column: str) -> str:
    """Columns match whatever their letter case, and whether `_`, `-` or a space parts words."""
    words = unicodedata.normalize("NFC", column).casefold().replace("_", " ").replace("-", " ")
    return "_".join(words.split())


def listed(names: Collection[str]) -> str:
    told = ", ".join(map(show, list(names)[:_MAX_NAMES_TOLD]))
    return told + ", …" * (len(names) > _MAX_NAMES_TOLD)


def is_unnamed(column: str) -> bool:
    """A column without a heading goes by its number."""
    return column.startswith("#") and column[1:].isdigit()


def tidy(cells: Iterable[str]) -> list[str]:
    return [it.strip() if it.isascii() else _tidy(it) for it in cells]


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).removeprefix("\ufeff").replace("\xa0", " ").strip()


def under_header(rows: Iterator[Cells], reading: Reading, hint: str = "") -> Iterator[Row]:
    """The first of the rows names the cells of the others. `hint` explains a cell too many."""
    _, header = next(rows)
    while not header[-1]:
        header.pop()
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        name = name or f"#{number}"
        # A repeated heading keeps its column, and is refused only if that is of use.
        while name in names:
            name += " "
        names[name] = None
    width, short = len(header), Tally()
    for place, cells in rows:
        if len(cells) < width:
            short.add(place)
            cells += [""] * (width - len(cells))
        elif any(cells[width:]):
            cause = f"the header has {width} cells and this row {len(cells)}, {show(cells)}"
            raise BadFile.at(place, cause + hint)
        # Files that were joined end to end repeat their header.
        if cells[:width] != header:
            yield Row(place, {name: it or UNSET for name, it in zip(names, cells, strict=False)})
    if short:
        reading.notify(f"rows shorter than the header, whose last cells count as empty: {short}")
