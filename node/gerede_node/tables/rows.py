"""The rows of a CSV, TSV or JSON Lines file, whichever way it was saved."""

import csv
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

import msgspec
from msgspec import UNSET

from gerede.errors import GeredeError
from gerede.records.requests import MAX_REQUEST_BYTES
from gerede_node.tables.habits import Habits, show

Notify = Callable[[str], None]

# The header is sought this far down, below any title or notes.
_HEAD_LINES = 50
_SEPARATORS = ",\t;|"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


class BadFile(GeredeError):
    """A file cannot be imported as it is."""

    @classmethod
    def at(cls, line: int, cause: str, column: str | None = None) -> "BadFile":
        return cls(f"line {line}{f', column {column!r:.60}' if column else ''}: {cause}")


class Row(NamedTuple):
    line: int
    # By column. An empty cell of a table is UNSET.
    cells: dict[str, Any]


def folded(column: str) -> str:
    """Columns match whatever their letter case, and whether `_`, `-` or a space parts words."""
    words = unicodedata.normalize("NFC", column).casefold().replace("_", " ").replace("-", " ")
    return "_".join(words.split())


def read(
    text: TextIO, name: str, wanted: Collection[str], habits: Habits, notify: Notify
) -> Iterator[Row]:
    """`wanted` are the folded names of columns that would be of use. They tell the header."""
    lines = _lines(text)
    head = list(islice(lines, _HEAD_LINES))
    start = "".join(head).lstrip()
    if start.startswith("{") or name.lower().endswith(_JSON_SUFFIXES):
        return _objects(chain(head, lines))
    if start.startswith("[") and start[1:].lstrip().startswith("{"):
        return _objects(head)
    return _table(head, lines, wanted, habits, notify) if start else iter(())


def _lines(text: TextIO) -> Iterator[str]:
    try:
        for number, line in enumerate(iter(partial(text.readline, MAX_REQUEST_BYTES), ""), 1):
            if len(line) == MAX_REQUEST_BYTES:
                raise BadFile.at(number, "it is longer than 16 MiB")
            yield line
    except UnicodeError as error:
        raise BadFile(
            f"the file is not text in this encoding ({error}); save it as CSV in UTF-8, or give"
            " --encoding, such as cp1252 or utf-16"
        ) from None


def _objects(lines: Iterable[str]) -> Iterator[Row]:
    decode = msgspec.json.Decoder(dict[str, Any]).decode
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            yield Row(number, decode(line))
        except (ValueError, RecursionError) as error:
            raise BadFile.at(number, _not_an_object(line, str(error))) from None


def _not_an_object(line: str, cause: str) -> str:
    if line.lstrip().startswith("["):
        return "this is a JSON array; make it one object a line, as `jq -c '.[]'` does"
    if place := re.search(r" \(byte (\d+)\)$", cause):
        rest = line.encode()[int(place[1]) :].decode(errors="ignore")
        cause = f"{cause[: place.start()]} at {show(rest.rstrip())}"
    return f"each line must be one JSON object. {cause}"


def _table(
    head: list[str], rest: Iterator[str], wanted: Collection[str], habits: Habits, notify: Notify
) -> Iterator[Row]:
    csv.field_size_limit(MAX_REQUEST_BYTES)
    separator, above = _find_header(head, wanted)
    habits.has_semicolons = separator == ";"
    if any(line.strip(f"{separator} \r\n") for line in head[:above]):
        notify(f"the header is on line {above + 1}; what stands above it is skipped")
    rows = _split(chain(head[above:], rest), separator, above)
    line, header = next(rows)
    while not header[-1]:
        header.pop()
    names = [folded(column) for column in header]
    for column, name in zip(header, names, strict=True):
        if name in wanted and names.count(name) > 1:
            raise BadFile.at(line, "the header has this column twice", column)
    width = len(header)
    for line, cells in rows:
        if len(cells) != width and (len(cells) < width or any(cells[width:])):
            cause = f"the header has {width} cells and this row {len(cells)}"
            hint = f"; a cell that holds {separator!r} needs quotes" if len(cells) > width else ""
            raise BadFile.at(line, f"{cause}, {show(separator.join(cells))}{hint}")
        # Files that were joined end to end repeat their header.
        if cells[:width] != header:
            yield Row(line, {name: it or UNSET for name, it in zip(header, cells, strict=False)})


def _split(lines: Iterable[str], separator: str, above: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for row in reader:
            cells = [it.strip() if it.isascii() else _tidy(it) for it in row]
            if any(cells):
                yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise BadFile.at(line, f"the quotes in this row do not pair up ({error})") from None


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).removeprefix("\ufeff").replace("\xa0", " ").strip()


def _find_header(head: list[str], wanted: Collection[str]) -> tuple[str, int]:
    """The separator, and the lines above the header: the first row with the most wanted names."""
    candidates = []
    for above in (index for index, line in enumerate(head) if line.strip()):
        for separator in _SEPARATORS:
            with suppress(BadFile, StopIteration):
                line, cells = next(_split(head[above:], separator, above))
                known = len({*map(folded, cells)}.intersection(wanted))
                # Where no name is known, the first row is the one to tell the user about.
                rank = (known, len(cells) if known else -line, len(cells))
                candidates.append((rank, separator, line - 1))
    if not candidates:
        raise BadFile(f"there is no header in the first {_HEAD_LINES} lines")
    return max(candidates, key=lambda candidate: candidate[0])[1:]
