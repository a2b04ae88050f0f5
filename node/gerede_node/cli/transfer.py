"""`gerede import` and `gerede export`."""

import codecs
import io
import re
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, BinaryIO

import click

from gerede.errors import GeredeError
from gerede.records.kinds import KINDS_BY_PATH
from gerede_node.cli.options import client_options, option
from gerede_node.cli.output import print_json, safe, spell

if TYPE_CHECKING:
    from click._termui_impl import ProgressBar

    from gerede import Client
    from gerede_node.tables.batch import Batch

_NOBODY_SCORED = (
    "these resolutions score nobody. Only sources that spoke before a claim or case was first"
    " resolved are scored: check that the names match, and import the answers before the truth"
)
# The longest that a node may be asked to work on one page of answers.
_PAGE_TIMEOUT_S = 300


def _pairs(_: click.Context, parameter: click.Parameter, given: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        field, _equals, value = pair.partition("=")
        if not field or not value or field in pairs:
            raise click.BadParameter(f"give each field once, as {parameter.metavar}, not {pair!r}")
        pairs[field] = value
    return pairs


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


@click.command("import")
@click.argument("kind", type=click.Choice([*KINDS_BY_PATH, "records"]), metavar="KIND")
@click.argument("file", type=click.File("rb"))
@option("--map", "columns", metavar="FIELD=COLUMN", multiple=True, callback=_pairs,
        help="Take a field from a column of another name.")  # fmt: skip
@option("--set", "constants", metavar="FIELD=VALUE", multiple=True, callback=_pairs,
        help="Give a field one value in every record.")  # fmt: skip
@option("--dry-run", is_flag=True, help="Check every row, and write nothing.")
@option("--batch", "name", metavar="NAME", help="Name a growing file, to add only its new rows.")
@option("--date-format", type=_date_format, metavar="FORMAT", help="Such as %d/%m/%Y.")
@option("--decimal-mark", type=click.Choice(".,"), help="The other one then marks thousands.")
@option("--timezone", type=_zone, metavar="ZONE", default="UTC", help="For times without one.")
@option("--encoding", type=_encoding, metavar="NAME", default="utf-8", help="Such as cp1252.")
@client_options
def import_(
    client: "Client",
    as_json: bool,
    kind: str,
    file: BinaryIO,
    columns: dict[str, str],
    constants: dict[str, str],
    dry_run: bool,
    name: str | None,
    date_format: str | None,
    decimal_mark: str | None,
    timezone: tzinfo,
    encoding: str,
) -> None:
    """Write the rows of a CSV, TSV or JSON Lines file as records.

    KIND is a write path, such as opinions, outcomes, rows or resolutions; or records, for an
    export. FILE may be - for standard input. A column fills the field of its own name. Every row
    is checked before any is written, and the same import run again adds nothing.

    \b
    Examples:
      gerede import opinions votes.csv --map source=worker --map vote=label
      gerede import rows answers.tsv --set type=quiz --set slot=answer
      gerede import records all.jsonl
    """
    from gerede_node.tables import rows
    from gerede_node.tables.batch import Batch
    from gerede_node.tables.habits import Habits
    from gerede_node.tables.mapping import Mapper

    if both := columns.keys() & constants.keys():
        raise click.UsageError(f"{min(both)!r} is in both --map and --set")
    notices: list[str] = []
    habits = Habits(timezone, date_format, decimal_mark)
    mapper = Mapper(client, kind, columns, constants, habits, notices.append)
    size = _size(file)
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        with tempfile.TemporaryFile() as spool:
            batch = Batch(client, kind, spool, name)
            with _bar("Checking", size) as bar:
                for row in rows.read(
                    text, getattr(file, "name", ""), mapper.wanted, habits, notices.append
                ):
                    batch.add(row.line, mapper.record(row))
                    if size and batch.size % 4096 == 0:
                        bar.update(file.tell() - bar.pos)
                bar.update(size - bar.pos)
            if not batch.size:
                raise rows.BadFile("the file has no rows")
            mapper.finish()
            for notice in notices:
                click.echo(f"Note: {safe(notice)}", err=True)
            _conclude(batch, kind, dry_run, as_json)
    except OSError as error:
        raise GeredeError(f"cannot read the file, or keep it in TMPDIR: {error}") from None


def _conclude(batch: "Batch", kind: str, dry_run: bool, as_json: bool) -> None:
    if dry_run:
        batch.check()
    else:
        with _bar("Writing ", batch.size) as bar:
            for count in batch.write():
                bar.update(count)
    if batch.scores_nobody():
        click.echo(f"Warning: {_NOBODY_SCORED}.", err=True)
    if as_json:
        print_json({"records": batch.size, "repeated": batch.repeated, "dry_run": dry_run})
    elif dry_run:
        click.echo(f"Checked {kind}: {batch.size:,}. Nothing was written.")
    else:
        again = f", of which {batch.repeated:,} were there already" if batch.repeated else ""
        click.echo(f"Imported {kind}: {batch.size:,}{again}.")


def _size(file: BinaryIO) -> int:
    """0 for a pipe."""
    if not file.seekable():
        return 0
    start, size = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(start)
    return size


def _bar(label: str, length: int) -> "ProgressBar[int]":
    hidden = not (length and sys.stderr.isatty())
    return click.progressbar(length=length, label=label, file=sys.stderr, hidden=hidden)


@click.command()
@click.argument("what", type=click.Choice(["records", "trust", "claims", "cases"]), required=False)
@click.argument("case_type", metavar="[TYPE]", required=False)
@option("--csv", "as_csv", is_flag=True, help="Print answers as CSV, not as JSON Lines.")
@option("--as-of", metavar="TIME", help="Leave out what was written after this RFC 3339 time.")
@client_options
def export(
    client: "Client",
    as_json: bool,
    what: str | None,
    case_type: str | None,
    as_csv: bool,
    as_of: str | None,
) -> None:
    """Print every record, or a table of answers.

    Records come as JSON Lines, which `gerede import records` reads back unchanged.

    \b
    Examples:
      gerede export > all.jsonl
      gerede export trust --csv > ranking.csv
      gerede export cases quiz --csv > best.csv
    """
    from gerede_node.tables import answers

    if (what == "cases") != (case_type is not None):
        raise click.UsageError("a TYPE goes with `cases`, as in: gerede export cases quiz")
    if as_csv and (as_json or what in (None, "records")):
        raise click.UsageError("--csv goes with `trust`, `claims` or `cases`, and not with --json")
    if what is None or what == "records":
        return _print(client.download("export", as_of=as_of))
    names = [what, case_type] if case_type else [what]
    items = client.items(*names, as_of=as_of, timeout=_PAGE_TIMEOUT_S)
    lines: Iterable[str] = map(spell, items)
    if as_csv:
        columns = answers.TRUST if what == "trust" else answers.CLAIMS
        if case_type:
            columns = answers.case_columns(
                client.get("case-types", case_type, as_of=as_of)["slots"]
            )
        lines = answers.lines(columns, items)
    return _print(f"{line}\n".encode() for line in lines)


def _print(pieces: Iterable[bytes]) -> None:
    if sys.stdout.isatty():
        texts = codecs.iterdecode(pieces, "utf-8", "replace")
        pieces = ("\n".join(map(safe, text.split("\n"))).encode() for text in texts)
    try:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise GeredeError(f"cannot write the export: {error.strerror}") from None
