"""Printing. Users' text stays text: it cannot move the cursor, end a line or reorder one."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import click

# Control characters, line separators, bidirectional controls and lone surrogates.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def safe(text: str) -> str:
    """`text` with JSON's escapes for the characters that a terminal would act on."""
    return _UNSAFE.sub(lambda found: "\\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def spell(value: Any) -> str:
    """Any value as one line of JSON."""
    import msgspec

    return safe(msgspec.json.encode(value).decode())


def print_json(value: Any) -> None:
    click.echo(spell(value))


def cell(value: Any) -> str:
    match value:
        case None | []:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}"
        case list():
            return ", ".join(map(cell, value))
    return safe(str(value))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[Any]], indent: str = "", err: bool = False
) -> None:
    """Aligned columns, with numbers to the right. Cells are made safe here."""
    from rich.cells import cell_len

    rows = list(rows)
    lines = [list(map(safe, headers)), *([cell(value) for value in row] for row in rows)]
    for index in range(len(headers)):
        width = max(cell_len(line[index]) for line in lines)
        is_numeric = any(type(row[index]) in (int, float) for row in rows)
        for line in lines:
            padding = " " * (width - cell_len(line[index]))
            line[index] = padding + line[index] if is_numeric else line[index] + padding
    head, *body = (indent + "  ".join(line).rstrip() for line in lines)
    click.echo("\n".join([click.style(head, dim=True), *body]), err=err)


def print_fields(*pairs: tuple[str, Any]) -> None:
    """Labelled values, one a line."""
    width = max(len(label) for label, _ in pairs)
    for label, value in pairs:
        click.echo(f"{click.style(label.ljust(width), dim=True)}  {cell(value)}")


def plain(value: Any) -> str:
    """A JSON value as a person would write it: text goes without quotes."""
    return value if isinstance(value, str) else "-" if value is None else spell(value)
