"""Commands that keep teams apart, and that remove what must not be kept."""

import time
from typing import Any

import click

from gerede import Client
from gerede.client.answers import ErasurePreview
from gerede_node.cli.options import client_options, json_option, option, with_agent
from gerede_node.cli.output import print_json, print_table, safe, spell

_RETRY_S = 0.2
_EXAMPLE_CHARACTERS = 200
_STATES = {True: "finished", False: "not yet", None: "does not answer"}
_BEYOND_REACH = "Backups and exports that were made before still hold it."

# Not a variable: one that is left set must not answer for a later command.
_yes = click.option("--yes", is_flag=True, help="Do not ask first.")


@click.command()
@click.argument("action", type=click.Choice(["list", "create", "delete"]), default="list")
@click.argument("name", required=False)
@_yes
@client_options
def spaces(client: Client, as_json: bool, action: str, name: str | None, yes: bool) -> None:
    """List spaces, make one, or delete one from every disk.

    \b
    Examples:
      gerede spaces
      gerede spaces create red
      gerede spaces delete red --yes
    """
    if action == "list":
        for it in client.spaces():
            click.echo(spell({"name": it}) if as_json else it)
        return
    if name is None:
        raise click.UsageError(f"name the space to {action}")
    if action == "create":
        client.create_space(name)
    else:
        if not yes:
            click.confirm(
                safe(f"Delete {name} and all its records, for good?"), abort=True, err=True
            )
        client.delete_space(name)
    click.echo(spell({"name": name}) if as_json else f"{action}d {name}")


@click.command()
@click.argument("target", metavar="[ID]", required=False)
@click.option("--agent", help="All by and about this agent.")
@click.option("--claim", help="All about this claim.")
@click.option("--type", help="With --case.")
@click.option("--case", help="All in this case.")
@click.option("--fact", help="All about this fact.")
@option("--note", help="The reason. It is kept, so leave out what is to be erased.")
@option("--wait", type=float, default=60, help="Seconds to give the nodes.")
@_yes
@with_agent
@json_option
def erase(client: Client, as_json: bool, wait: float, yes: bool, note: str, **named: Any) -> None:
    """Remove a record, or all about something, from every node's disk. It cannot be undone.

    It shows what will go, and asks. It exits with 1 unless every node has finished; one that is
    away erases when it returns. Given the ID of an erasure, it only reports on that.

    \b
    Examples:
      gerede erase 01JGZ3V8Q40000A1B2C3D4E5F6
      gerede erase --agent alice --note "request 2027-114"
    """
    id = named["target"] = named["target"] and named["target"].upper()
    preview = client.preview_erasure(**named)
    if not (id and preview.reduced == {"erasure": 1}):
        _show(preview)
        if id and not (preview.erased or preview.reduced):
            raise click.ClickException("this node holds no such record")
        if not yes:
            click.confirm("Erase this from every node, for good?", abort=True, err=True)
        id = client.erase(**named, note=note)
    deadline_s = time.monotonic() + wait
    while False in (nodes := client.erased(id)).values() and time.monotonic() < deadline_s:
        time.sleep(_RETRY_S)
    if as_json:
        print_json({"ids": [id], "finished": nodes})
    else:
        click.echo(id)
        print_table(["node", "erasure"], ([name, _STATES[it]] for name, it in nodes.items()))
        click.echo(_BEYOND_REACH, err=True)
    if not all(nodes.values()):
        raise click.exceptions.Exit(1)


def _show(preview: ErasurePreview) -> None:
    def counted(kinds: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())

    lines = [f"To go from this node: {counted(preview.erased) or 'nothing'}"]
    if preview.reduced:
        lines.append(f"To keep their effect, without names or notes: {counted(preview.reduced)}")
    for record in map(spell, preview.examples):
        lines.append(
            f"  {record[:_EXAMPLE_CHARACTERS]}" + "…" * (len(record) > _EXAMPLE_CHARACTERS)
        )
    click.echo("\n".join(lines), err=True)
