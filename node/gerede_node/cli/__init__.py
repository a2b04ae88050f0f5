"""The `gerede` command."""

from typing import Any

import click

from gerede.errors import GeredeError
from gerede_node.cli.node import keygen, node, token


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GeredeError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Group)
def main() -> None:
    """A shared memory for teams of agents."""


for command in (node, keygen, token):
    main.add_command(command)
