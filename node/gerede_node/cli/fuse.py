"""`gerede fuse`."""

import gc
import os
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from gerede.errors import GeredeError
from gerede_node.cli import files
from gerede_node.cli.options import json_option, option
from gerede_node.cli.output import print_json, print_table, safe

if TYPE_CHECKING:
    from gerede_node.fusing.results import Results
    from gerede_node.tables.habits import Habits

_TARGET = click.Path(dir_okay=False, writable=True, path_type=Path)
_SHOWN = 20


@click.command()
@click.argument("answers", type=click.File("rb"))
@option("--truth", type=click.File("rb"), metavar="FILE", help="The items whose truth is known.")
@option("--output", "-o", type=_TARGET, help="Write the answers as CSV.  [standard output]")
@option("--sources", type=_TARGET, help="Write what is known of each source, as CSV.")
@option("--report", type=_TARGET, help="Write one HTML page, with plots.")
@option("--map", "columns", metavar="ROLE=COLUMN", multiple=True, callback=files.pairs,
        help="For item, source, label, truth, belief, topic or at.")  # fmt: skip
@option("--wide", is_flag=True, help="Every other column is a source.  [told from the file]")
@option("--numbers", is_flag=True, help="The labels are estimates, and near ones agree.")
@files.reads_files
@json_option
def fuse(
    answers: BinaryIO,
    truth: BinaryIO | None,
    output: Path | None,
    sources: Path | None,
    report: Path | None,
    columns: dict[str, str],
    wide: bool,
    numbers: bool,
    codes: dict[str, dict[str, str]],
    ignored: tuple[str, ...],
    habits: "Habits",
    as_json: bool,
) -> None:
    """Find the best answers in a table of several sources' answers.

    ANSWERS is a CSV, TSV, JSON or Excel file with a row for each answer, or with a row for each
    item and a column for each source. This needs no node, and stores nothing.

    \b
    Examples:
      gerede fuse answers.csv > best.csv
      gerede fuse answers.xlsx --truth truth.csv --output best.csv --report report.html
      gerede fuse votes.csv --map item=photo --map source=who --map label=species
    """
    from gerede.learning.problem import ONE_THREAD

    os.environ.update(ONE_THREAD)
    from gerede.records.kinds import Slot
    from gerede_node.fusing.loading import Loader, name_of
    from gerede_node.fusing.report import page
    from gerede_node.fusing.results import Results
    from gerede_node.fusing.roles import FIELDS

    if unknown := {*columns, *codes} - FIELDS.keys():
        raise click.UsageError(f"{min(unknown)!r} is none of {', '.join(FIELDS)}")
    if wide and columns.keys() & {"source", "label"}:
        raise click.UsageError("with --wide, the headings are the sources and the cells the labels")
    _check_targets([answers, truth], [it for it in (output, sources, report) if it])
    # Millions of objects live to the end, and looking them over for cycles finds none.
    gc.set_threshold(200_000)
    slot, track = Slot(mode="estimate" if numbers else "fused"), partial(files.tracked, "Reading")
    loader = Loader(slot, columns, codes, ignored, habits, _ask, track)
    panel = loader.load(answers, truth, wide)
    files.tell(loader.notices)
    with files.bar("Fusing", panel.STEPS) as bar:
        results = Results.of(panel.settle(lambda: bar.update(1)))
    if output:
        _write(output, files.for_spreadsheets(_csv(results.answers)))
    if sources:
        _write(sources, files.for_spreadsheets(_csv(results.sources)))
    if report:
        _write(report, [page(results, name_of(answers)).encode()])
    if as_json:
        print_json(results._asdict())
    else:
        _print(results, is_saved=output is not None)


def _ask(role: str, doubt: str, columns: list[str]) -> str:
    from gerede_node.tables.rows import BadFile

    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        wide = ", or --wide if each source has a column" * (role in ("source", "label"))
        raise BadFile(f"{doubt}; give --map {role}=COLUMN{wide}")
    for number, column in enumerate(columns, 1):
        click.echo(f"{number:3}  {safe(column)}", err=True)
    choice = click.IntRange(1, len(columns))
    return columns[int(click.prompt(f"Which column is the {role}", type=choice, err=True)) - 1]


def _check_targets(inputs: list[BinaryIO | None], targets: list[Path]) -> None:
    taken = {Path(str(it.name)).resolve() for it in inputs if it and hasattr(it, "name")}
    for target in targets:
        if not target.parent.is_dir():
            raise click.UsageError(f"there is no folder {str(target.parent)!r}")
        if target.resolve() in taken:
            raise click.UsageError(f"{str(target)!r} is named twice, and would be overwritten")
        taken.add(target.resolve())


def _csv(rows: list[dict[str, Any]]) -> Iterable[str]:
    from gerede_node.tables.answers import lines

    return lines({name: (name,) for name in rows[0]}, rows)


def _write(target: Path, pieces: Iterable[bytes]) -> None:
    try:
        target.write_bytes(b"".join(pieces))
    except OSError as error:
        raise GeredeError(f"cannot write {target}: {error.strerror}") from None


def _print(results: "Results", is_saved: bool) -> None:
    """The answers get standard output to themselves, unless a person reads it or they are saved."""
    is_piped = not (is_saved or sys.stdout.isatty())
    if is_piped:
        files.print_csv(_csv(results.answers))
    elif not is_saved:
        _show(results.answers, "--output")
    _show(results.sources, "--sources", is_piped)
    for line in results.summary():
        click.echo(safe(line), err=is_piped)


def _show(rows: list[dict[str, Any]], option: str, err: bool = False) -> None:
    """The first rows, without the columns that are empty or too long for a terminal."""
    shown = rows[:_SHOWN]
    names = [name for name in rows[0] if any(it[name] is not None for it in shown)]
    names = [name for name in names if name not in ("mistakes", "twins")]
    print_table(names, ([it[name] for name in names] for it in shown), err=err)
    more = f"These are the first {_SHOWN} of {len(rows):,}; {option} FILE writes all.\n"
    click.echo(more * (len(rows) > _SHOWN), err=err)
