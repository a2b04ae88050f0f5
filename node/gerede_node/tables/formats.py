"""Telling a file's format, and reading its rows by that."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO, cast

from msgspec import UNSET

from gerede.records.requests import MAX_REQUEST_BYTES
from gerede_node.tables import delimited, objects, workbook
from gerede_node.tables.rows import HEAD_LINES, BadFile, Reading, Row

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read(file: BinaryIO, reading: Reading) -> Iterator[Row]:
    rows, gaps = _read(file, reading), {it.strip().casefold() for it in reading.habits.gaps}
    if not gaps:
        return rows

    def unless_gap(cell: Any) -> Any:
        return UNSET if str(cell).casefold() in gaps else cell

    return (Row(at, {name: unless_gap(it) for name, it in cells.items()}) for at, cells in rows)


def _read(file: BinaryIO, reading: Reading) -> Iterator[Row]:
    stream = io.BufferedReader(cast(io.RawIOBase, file))
    try:
        opening = stream.peek(len(_ZIP))
        if opening.startswith(_OLD_EXCEL):
            raise BadFile("this is an old .xls workbook, or has a password; save it as plain .xlsx")
        if opening.startswith(_ZIP):
            archive = stream if stream.seekable() else io.BytesIO(stream.read())
            yield from workbook.read(archive, reading.habits.sheet, reading)
        else:
            text = io.TextIOWrapper(stream, reading.habits.encoding, newline="")
            yield from _read_text(text, str(getattr(file, "name", "")), reading)
    except UnicodeError as error:
        raise BadFile(
            f"the file is not text in this encoding ({error}); save it as CSV in UTF-8, or give"
            " --encoding, such as cp1252 or utf-16"
        ) from None
    except OSError as error:
        raise BadFile(f"cannot read the file: {error}") from None


def _read_text(text: io.TextIOBase, name: str, reading: Reading) -> Iterator[Row]:
    lines = iter(partial(text.readline, MAX_REQUEST_BYTES), "")
    head = []
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        if len(line) == MAX_REQUEST_BYTES:
            break
    start, is_json = "".join(head).lstrip(), name.lower().endswith(_JSON_SUFFIXES)
    if start.startswith("[") and (is_json or start[1:].lstrip().startswith(("{", "]"))):
        return objects.read_array("".join([*head, text.read(objects.MAX_ARRAY_CHARACTERS)]))
    lines = _bounded(chain(head, lines))
    if is_json or start.startswith("{"):
        return objects.read_lines(lines)
    return delimited.read(list(islice(lines, HEAD_LINES)), lines, reading) if start else iter(())


def _bounded(lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) == MAX_REQUEST_BYTES:
            raise BadFile.at(f"line {number}", "it is longer than 16 MiB")
        yield line
