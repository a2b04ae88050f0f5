"""The rows of a CSV or TSV file, whichever way it was saved."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from gerede.records.requests import MAX_REQUEST_BYTES
from gerede_node.tables.rows import HEAD_LINES, BadFile, Reading, Row, tidy, under_header

_SEPARATORS = ",\t;|"
_QUOTED = re.compile(r' *"((?:[^"]|"")*+)"\s*')


def read(head: list[str], rest: Iterator[str], reading: Reading) -> Iterator[Row]:
    csv.field_size_limit(MAX_REQUEST_BYTES)
    separator, above = _find_header(head, reading)
    reading.habits.has_semicolons = separator == ";"
    if any(line.strip(f"{separator} \r\n") for line in head[:above]):
        reading.notify(f"the header is on line {above + 1}; what stands above it is skipped")
    split = _split(chain(head[above:], rest), separator, above)
    rows = ((f"line {line}", cells) for line, cells in split)
    return under_header(rows, reading, f"; a cell that holds {separator!r} needs quotes")


def _split(lines: Iterable[str], separator: str, above: int) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    line = above + 1
    try:
        for row, length in _tabbed(iter(lines)) if separator == "\t" else _parsed(lines, separator):
            if any(cells := tidy(row)):
                yield line, cells
            line += length
    except csv.Error as error:
        cause = f"the quotes in this row do not pair up ({error})"
        raise BadFile.at(f"line {line}", cause) from None


def _parsed(lines: Iterable[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and how many lines it takes."""
    reader, before = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 0
    for row in reader:
        yield row, reader.line_num - before
        before = reader.line_num


def _tabbed(lines: Iterator[str]) -> Iterator[tuple[list[str], int]]:
    """Spreadsheets quote TSV as they do CSV. Other programs never quote, so a `"` is just text.

    A file is taken for the first sort until it shows itself to be the second.
    """
    taken: list[str] = []

    def take(line: str) -> str:
        taken.append(line)
        return line

    tabs = 0
    with suppress(csv.Error):
        for row, length in _parsed(map(take, lines), "\t"):
            # These are whole rows, which two stray quotes would make into one cell.
            if tabs and length > 1 and all(it.count("\t") >= tabs for it in taken if it.strip()):
                break
            tabs = tabs or len(row) - 1
            taken.clear()
            yield row, length
    for line in chain(taken, lines):
        yield [_unquoted(cell) for cell in line.split("\t")], 1


def _unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell


def _find_header(head: list[str], reading: Reading) -> tuple[str, int]:
    """The separator, and the number of lines above the header."""
    candidates = []
    for above in (index for index, line in enumerate(head) if line.strip()):
        for separator in _SEPARATORS:
            with suppress(BadFile, StopIteration):
                line, cells = next(_split(head[above:], separator, above))
                candidates.append((reading.rank(cells, line), separator, line - 1))
    if not candidates:
        raise BadFile(f"there is no header in the first {HEAD_LINES} lines")
    return max(candidates, key=lambda candidate: candidate[0])[1:]
