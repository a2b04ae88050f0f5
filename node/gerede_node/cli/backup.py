"""Saving a running node's log to a file."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gerede.errors import Damaged, GeredeError
from gerede.files import replace_durably
from gerede.work import finish
from gerede_node.cli.options import client_options
from gerede_node.cli.output import print_json, safe

if TYPE_CHECKING:
    from gerede import Client

# The node sends nothing until it has made its copy.
_PATIENCE_S = 300


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))
@client_options
def backup(file: Path, client: "Client", as_json: bool) -> None:
    """Save a consistent copy of a running node, with all its spaces, to FILE.

    FILE is private, and is replaced only once the new copy is whole, checked and on disk.
    To restore it, put it in an empty data directory as records.db and start the node.

    \b
    Examples:
      gerede backup monday.db
      mkdir restored && install -m 600 monday.db restored/records.db
      gerede node --data restored
    """
    target = file.resolve()
    if target.exists() and not target.is_file():
        raise GeredeError(f"{file} is not a regular file")
    if target.with_name(f"{target.name}-wal").exists():
        raise GeredeError(f"{file} is a database in use; choose another file")
    try:
        lines = _save(client, target)
    except OSError as error:
        raise GeredeError(f"cannot write {file}: {error.strerror}") from None
    size = target.stat().st_size
    if as_json:
        print_json({"file": str(file), "lines": lines, "bytes": size})
    else:
        click.echo(f"Saved {lines:,} lines of the log ({size:,} bytes) to {safe(str(file))}")


def _save(client: "Client", target: Path) -> int:
    # Slow to import, and every command would pay for it.
    from gerede.space import check_backup

    with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            file.writelines(client.download("backup", timeout=_PATIENCE_S))
        try:
            lines = finish(check_backup(draft))
        except Damaged as error:
            raise GeredeError(f"the copy is damaged: {error}") from None
        replace_durably(draft, target)
    return lines
