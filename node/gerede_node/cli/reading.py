"""What the commands that read have in common. With `--json` they print the node's own replies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from gerede_node.cli.options import Command, as_of_option, client_options, option
from gerede_node.cli.output import print_json, print_table

if TYPE_CHECKING:
    from gerede import Client

Columns = Mapping[str, Callable[[Any], Any]]

limit_option = option("--limit", type=click.IntRange(0), default=50, help="Rows; 0 for all.")
contains_option = option("--contains", help="Only names that contain this, in any letter case.")


@dataclass
class Reader:
    client: "Client"
    as_json: bool
    as_of: str | None

    def show(self, describe: Callable[[Any], None], *names: str, **query: Any) -> Any:
        """Prints one answer, and returns it."""
        answer = self.client.get(*names, as_of=self.as_of, **query)
        (print_json if self.as_json else describe)(answer)
        return answer

    def list(
        self, columns: Columns, *names: str, limit: int, is_of_claims: bool = False, **query: Any
    ) -> None:
        """Prints a table, or one JSON object a line."""
        # The item beyond the limit tells whether there are more.
        items = self.client.items(
            *names, limit=limit + 1 if limit else None, as_of=self.as_of, **query
        )
        shown = islice(items, limit or None)
        if self.as_json:
            for item in shown:
                print_json(item)
        elif listed := [*shown]:
            if is_of_claims and any("text" in it for it in listed):
                columns = {**columns, "text": _beginning}
            print_table(list(columns), ([cell(it) for cell in columns.values()] for it in listed))
        else:
            click.echo("Nothing to list.", err=True)
        if next(items, None) is not None:
            click.echo(f"These are the first {limit}; --limit 0 lists all.", err=True)


def _beginning(item: Any) -> str | None:
    """A memory's name says nothing, so a list shows how its text begins."""
    text: str | None = item.get("text")
    return text and text[:80] + "…" * (len(text) > 80)


def reads(command: Command) -> Command:
    """Adds `--as-of` and the client's options, and passes the command a `reader`."""

    @as_of_option
    @client_options
    @wraps(command)
    def read(client: "Client", as_json: bool, as_of: str | None, **arguments: Any) -> None:
        command(Reader(client, as_json, as_of), **arguments)

    return read


def fields(*paths: str) -> Columns:
    """Columns for fields such as "rating.deviation", each headed by its last name."""

    def getter(path: str) -> Callable[[Any], Any]:
        outer, _, name = path.rpartition(".")
        return lambda item: (item[outer] if outer else item).get(name)

    return {path.rpartition(".")[2]: getter(path) for path in paths}
