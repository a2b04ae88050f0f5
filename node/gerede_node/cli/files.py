"""What the commands that read or print a file have in common."""

import codecs
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import wraps
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import click

from gerede.errors import GeredeError
from gerede_node.cli.options import Command, option
from gerede_node.cli.output import safe

if TYPE_CHECKING:
    from click._termui_impl import ProgressBar

T = TypeVar("T")

_ROWS_PER_UPDATE = 4096
_HELD_BYTES = 1 << 20


def pairs(_: click.Context, parameter: click.Parameter, given: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given:
        field, _equals, value = pair.partition("=")
        if not field or not value or field in found:
            raise click.BadParameter(f"give each field once, as {parameter.metavar}, not {pair!r}")
        found[field] = value
    return found


def _zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin") from None


def _date_format(format: str) -> str:
    day = datetime(2026, 12, 31, tzinfo=UTC)
    with suppress(ValueError, re.error):
        if datetime.strptime(day.strftime(format), format).year == day.year:
            return format
    raise ValueError(f"{format!r} is not a format with a year, such as %d/%m/%Y")


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise ValueError(error) from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _codes(
    _: click.Context, __: click.Parameter, given: Iterable[str]
) -> dict[str, dict[str, str]]:
    codes: dict[str, dict[str, str]] = {}
    for code in given:
        if not (parts := re.fullmatch(r"(\w+):(.+)=(.*)", code, re.DOTALL)):
            raise click.BadParameter(f"give FIELD:OLD=NEW, such as score:win=1, not {code!r}")
        field, old, new = parts.groups()
        if codes.setdefault(field, {}).setdefault(old, new) != new:
            raise click.BadParameter(f"{old!r} is given two meanings")
    return codes


def reads_files(command: Command) -> Command:
    """Adds the options about a file, and passes the command `habits`, `codes` and `ignored`."""

    @option("--recode", "codes", metavar="FIELD:OLD=NEW", multiple=True, callback=_codes,
            help="Read one value as another.")  # fmt: skip
    @option("--ignore", "ignored", metavar="COLUMN", multiple=True, help="Leave out a column.")
    @option("--gap", "gaps", metavar="TEXT", multiple=True, help="Stands for an empty cell, as NA.")
    @option("--sheet", metavar="NAME", help="Of a workbook.  [the one with the header]")
    @option("--date-format", type=_date_format, metavar="FORMAT", help="Such as %d/%m/%Y.")
    @option("--decimal-mark", type=click.Choice(".,"), help="The other one then marks thousands.")
    @option("--timezone", "zone", type=_zone, metavar="ZONE", default="UTC",
            help="For times without one.")  # fmt: skip
    @option("--encoding", type=_encoding, metavar="NAME", default="utf-8", help="Such as cp1252.")
    @wraps(command)
    def read(**arguments: Any) -> Any:
        from gerede_node.tables.habits import Habits

        names = "zone", "date_format", "decimal_mark", "encoding", "sheet", "gaps"
        habits = Habits(**{name: arguments.pop(name) for name in names})
        return command(habits=habits, **arguments)

    return read


def tell(notices: Iterable[str]) -> None:
    for notice in notices:
        click.echo(f"Note: {safe(notice)}", err=True)


def bar(label: str, length: int) -> "ProgressBar[int]":
    hidden = not (length and sys.stderr.isatty())
    return click.progressbar(length=length, label=f"{label:8}", file=sys.stderr, hidden=hidden)


def tracked(label: str, file: BinaryIO, items: Iterable[T]) -> Iterator[T]:
    """What is read from a file, with a bar for how far that has come."""
    size = _size(file)
    with bar(label, size) as shown:
        for count, item in enumerate(items):
            if size and count % _ROWS_PER_UPDATE == 0 and not file.closed:
                shown.update(file.tell() - shown.pos)
            yield item
        shown.update(size - shown.pos)


def _size(file: BinaryIO) -> int:
    """0 for a pipe."""
    if file.closed or not file.seekable():
        return 0
    start, size = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(start)
    return size


def print_lines(lines: Iterable[str]) -> None:
    print_bytes(f"{line}\n".encode() for line in lines)


def print_csv(lines: Iterable[str]) -> None:
    return print_lines(lines) if sys.stdout.isatty() else print_bytes(for_spreadsheets(lines))


def for_spreadsheets(lines: Iterable[str]) -> Iterator[bytes]:
    """Excel needs a byte-order mark for UTF-8. ASCII goes without: some programs trip on it."""
    with SpooledTemporaryFile(_HELD_BYTES) as held:
        is_ascii = True
        for line in lines:
            is_ascii &= line.isascii()
            held.write(f"{line}\n".encode())
        held.seek(0)
        yield b"" if is_ascii else codecs.BOM_UTF8
        yield from held


def print_bytes(pieces: Iterable[bytes]) -> None:
    if sys.stdout.isatty():
        texts = codecs.iterdecode(pieces, "utf-8", "replace")
        pieces = ("\n".join(map(safe, text.split("\n"))).encode() for text in texts)
    try:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise GeredeError(f"cannot write the output: {error.strerror}") from None
