"""`gerede import` and `gerede export`."""

from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from gerede.errors import GeredeError
from gerede.records.kinds import KINDS_BY_PATH
from gerede_node.cli import files
from gerede_node.cli.options import client_options, option
from gerede_node.cli.output import print_json, spell

if TYPE_CHECKING:
    from gerede import Client
    from gerede_node.tables.batch import Batch
    from gerede_node.tables.habits import Habits

_NOBODY_SCORED = (
    "these resolutions score nobody. Only sources that spoke before a claim or case was first"
    " resolved are scored: check that the names match, and import the answers before the truth"
)
# The longest that a node may be asked to work on one page of answers.
_PAGE_TIMEOUT_S = 300


@click.command("import")
@click.argument("kind", type=click.Choice([*KINDS_BY_PATH, "records"]), metavar="KIND")
@click.argument("file", type=click.File("rb"))
@option("--map", "columns", metavar="FIELD=COLUMN", multiple=True, callback=files.pairs,
        help="Take a field from a column of another name.")  # fmt: skip
@option("--set", "constants", metavar="FIELD=VALUE", multiple=True, callback=files.pairs,
        help="Give a field one value in every record.")  # fmt: skip
@option("--wide", metavar="FIELD", help="The other columns' headings fill this field, as source.")
@option("--dry-run", is_flag=True, help="Check every row, and write nothing.")
@option("--batch", "name", metavar="NAME", help="Name the import; a new name repeats it.")
@files.reads_files
@client_options
def import_(
    client: "Client",
    as_json: bool,
    kind: str,
    file: BinaryIO,
    columns: dict[str, str],
    constants: dict[str, str],
    wide: str | None,
    dry_run: bool,
    name: str | None,
    codes: dict[str, dict[str, str]],
    ignored: tuple[str, ...],
    habits: "Habits",
) -> None:
    """Write the rows of a CSV, TSV, JSON or Excel file as records.

    KIND is a write path, such as opinions, outcomes, rows or resolutions; or records, for an
    export. FILE may be - for standard input. A column fills the field of its own name. Every row
    is checked before any is written, and a file that is imported again, grown or not, adds only
    its new rows.

    \b
    Examples:
      gerede import opinions votes.csv --map source=worker --map vote=label
      gerede import rows answers.tsv --set type=quiz --set slot=answer
      gerede import rows wide.xlsx --set type=quiz --set slot=answer --wide source
      gerede import outcomes games.jsonl --recode score:won=1 --recode score:lost=0
      gerede import records all.jsonl
    """
    import apsw

    from gerede_node.tables import formats
    from gerede_node.tables.batch import Batch, destination
    from gerede_node.tables.layout import Layout
    from gerede_node.tables.mapping import Mapper
    from gerede_node.tables.rows import Reading

    if both := columns.keys() & constants.keys():
        raise click.UsageError(f"{min(both)!r} is in both --map and --set")
    notices: list[str] = []
    layout = Layout(columns, constants, codes, wide, ignored, null_clears=not wide)
    mapper = Mapper(kind, layout, destination(client), habits, notices.append)
    rows = formats.read(file, Reading(habits, mapper.columns.is_wanted, notices.append))
    try:
        with closing(Batch(client, kind)) as batch:
            for place, record in files.tracked("Checking", file, mapper.records(rows)):
                batch.add(place, record)
            batch.seal(name, notices.append)
            files.tell(notices)
            _conclude(batch, kind, dry_run, as_json)
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
        raise GeredeError(f"cannot keep the records in TMPDIR: {error}") from None


def _conclude(batch: "Batch", kind: str, dry_run: bool, as_json: bool) -> None:
    if dry_run:
        batch.check()
    else:
        with files.bar("Writing", batch.size) as bar:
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
        return files.print_bytes(client.download("export", as_of=as_of))
    names = [what, case_type] if case_type else [what]
    items: Iterable[Any] = client.items(*names, as_of=as_of, timeout=_PAGE_TIMEOUT_S)
    if what == "trust":
        items = answers.ranked(items)
    if not as_csv:
        return files.print_lines(map(spell, items))
    columns = answers.TRUST if what == "trust" else answers.CLAIMS
    if case_type:
        columns = answers.case_columns(client.get("case-types", case_type, as_of=as_of)["slots"])
    return files.print_csv(answers.lines(columns, items))
