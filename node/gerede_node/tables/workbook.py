"""The rows of an Excel workbook, as the text that its cells would have in a CSV file."""

import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any

from gerede_node.tables.rows import (
    HEAD_LINES,
    BadFile,
    Cells,
    Reading,
    Row,
    folded,
    listed,
    tidy,
    under_header,
)


def read(file: IO[bytes], name: str | None, reading: Reading) -> Iterator[Row]:
    """Without a sheet's `name`, it takes the first of those with the likeliest header."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise BadFile("an Excel workbook needs an extra: pip install 'gerede[excel]'") from None
    # They are about what would be lost if the workbook were saved.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
    except Exception as error:
        raise _damaged(error) from None
    if name is None:
        chosen = [it for it in sheets if it.sheet_state == "visible"]
    elif not (chosen := [it for it in sheets if folded(it.title) == folded(name)]):
        raise BadFile(f"there is no sheet {name!r}, only {listed([it.title for it in sheets])}")
    tables = {it.title: table for it in chosen if (table := _table(it, reading))}
    if not tables:
        return iter(())
    most = max(known for known, _, _ in tables.values())
    title, *rivals = (title for title, (known, _, _) in tables.items() if known == most)
    _, skipped, rows = tables[title]
    if rivals:
        reading.notify(f"read the sheet {title!r}, and not {listed(rivals)}; --sheet names another")
    if skipped:
        reading.notify(f"the header is in {skipped}; what stands above it is skipped")
    return under_header(rows, reading)


def _table(sheet: Any, reading: Reading) -> tuple[int, str | None, Iterator[Cells]] | None:
    """How many wanted names its header has, its place if it is not first, and the rows from it."""
    rows = _rows(sheet, reading.habits.decimal_mark or ".")
    if not (head := list(islice(rows, HEAD_LINES))):
        return None
    ranks = [reading.rank(list(filter(None, it)), above) for above, (_, it) in enumerate(head)]
    above = ranks.index(max(ranks))
    header = head[above][1]
    # A row of a sheet has no end, so it is never short.
    padded = ((at, it + [""] * (len(header) - len(it))) for at, it in chain(head[above:], rows))
    return ranks[above][0], head[above][0] if above else None, padded


def _rows(sheet: Any, decimal_mark: str) -> Iterator[Cells]:
    # The size that a sheet claims is often wrong.
    sheet.reset_dimensions()
    try:
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if any(cells := tidy(_text(it, decimal_mark) for it in values)):
                yield f"row {number}", cells
    except Exception as error:
        raise _damaged(error) from None


def _text(value: object, decimal_mark: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            # Excel shows 15 digits, which hides the noise of its arithmetic.
            return f"{value:.15g}".replace(".", decimal_mark)
        case datetime():
            return str(value.date() if value.time() == time() else value)
    return str(value)


def _damaged(error: Exception) -> BadFile:
    """openpyxl passes on whatever its zip and XML readers raise."""
    return BadFile(f"the file is a zip archive, but no sound .xlsx workbook ({error!s:.200})")
