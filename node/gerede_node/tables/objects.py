"""The rows of a JSON file: one object a line, or an array of them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from gerede_node.tables.habits import show
from gerede_node.tables.rows import BadFile, Row

# An array is held in memory, as text.
MAX_ARRAY_CHARACTERS = 256 << 20

_decode = msgspec.json.Decoder(dict[str, Any]).decode
_BYTE = re.compile(r" \(byte (\d+)\)$")


def read_lines(lines: Iterable[str]) -> Iterator[Row]:
    rule = "each line must be one JSON object, or the whole file one array of them"
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            yield _row(f"line {number}", line.encode(), rule)


def read_array(text: str) -> Iterator[Row]:
    if len(text) > MAX_ARRAY_CHARACTERS:
        raise BadFile("a JSON array may take 256 MiB; make it one object a line, with `jq -c .[]`")
    whole = text.encode()
    try:
        items = msgspec.json.decode(whole, type=list[msgspec.Raw])
    except (ValueError, RecursionError) as error:
        byte = _BYTE.search(str(error))
        line = len(whole[: int(byte[1]) + 1 if byte else None].splitlines())
        raise BadFile.at(f"line {line}", _fault(whole, error)) from None
    for number, item in enumerate(items, 1):
        yield _row(f"object {number}", bytes(item), "each item of the array must be an object")


def _row(place: str, text: bytes, rule: str) -> Row:
    try:
        return Row(place, _decode(text))
    except (ValueError, RecursionError) as error:
        raise BadFile.at(place, f"{rule}. {_fault(text, error)}") from None


def _fault(text: bytes, error: Exception) -> str:
    """With the text at fault in place of its offset."""
    if not (byte := _BYTE.search(cause := str(error))):
        return cause
    rest = text[int(byte[1]) :][:80].decode(errors="ignore").partition("\n")[0]
    return f"{cause[: byte.start()]} at {show(rest.rstrip())}"
