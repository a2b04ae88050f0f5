"""Commands for records as they are, and for the policy."""

import time
from collections.abc import Iterator
from typing import Any

import click

from gerede import Client
from gerede.client.answers import Event
from gerede.errors import Unreachable
from gerede_node.cli.options import (
    assignments,
    client_options,
    json_option,
    number,
    option,
    with_agent,
    writes_record,
)
from gerede_node.cli.output import plain, print_fields, print_json, safe, spell
from gerede_node.cli.reading import Reader, fields, limit_option, reads

# Shown in columns of their own, or of interest only to nodes.
_ASIDE = {"piece", "id", "kind", "source", "at", "key", "sent", "evidence", "richness"}
_ASIDE |= {"args_digest", "result_digest"}
_RETRY_S = 1.0


def gist(record: dict[str, Any]) -> str:
    said = (item for item in record.items() if item[0] not in _ASIDE)
    return " ".join(f"{name}={spell(it) if ' ' in plain(it) else plain(it)}" for name, it in said)


@click.command()
@option("--kind", "kinds", multiple=True, help="A kind of record, or alarm; repeatable.")
@option("--source", help="Only what this source writes.")
@option("--agent", help="Only what is by or about this agent.")
@option("--claim", help="Only what bears on this claim.")
@option("--type", help="Only what bears on cases of this type.")
@option("--case", help="Only what bears on this case.")
@option("--fact", help="Only what bears on this fact.")
@option("--cursor", help="Go on after this event, or from `start`.  [now]")
@option("--count", type=click.IntRange(1), help="Exit after this many events.")
@client_options
def watch(client: Client, as_json: bool, cursor: str, count: int | None, **filters: Any) -> None:
    """Follow records as they arrive, and alarms as they change.

    If the node goes away, this waits for it and misses nothing.

    \b
    Examples:
      gerede watch
      gerede watch --kind alarm --count 1
      gerede watch --claim db-is-down --cursor start --json
    """
    try:
        for seen, event in enumerate(_follow(client, cursor or client.cursor(), filters), 1):
            print_json(event) if as_json else click.echo(_line(event))
            if seen == count:
                return
    except KeyboardInterrupt:
        return


def _follow(client: Client, cursor: str, filters: dict[str, Any]) -> Iterator[Event]:
    # A node that is down from the start is an error.
    client.whoami()
    is_lost = False
    while True:
        try:
            for event in client.events(cursor=cursor, **filters):
                cursor, is_lost = event.cursor, False
                yield event
        except Unreachable as error:
            if not is_lost:
                click.echo(f"{safe(str(error))}; waiting", err=True)
            is_lost = True
            time.sleep(_RETRY_S)


def _line(event: Event) -> str:
    data = event.data
    if event.type == "alarm":
        line = f"{'':26}  {'alarm':12}  {data['agent']}  {', '.join(data['alarms']) or 'cleared'}"
        return click.style(safe(line), fg="red" if data["alarms"] else "green")
    head = click.style(data["id"], dim=True) + click.style(f"  {data['kind']:12}", fg="cyan")
    return f"{head}  {click.style(safe(data['source']), bold=True)}  {safe(gist(data))}"


@click.command()
@click.argument("words", nargs=-1, required=True)
@limit_option
@reads
def search(reader: Reader, words: tuple[str, ...], limit: int) -> None:
    """Find claims, cases and facts by their words.

    \b
    Examples:
      gerede search disk full
    """
    reader.list(
        fields("kind", "type", "name"), "search", is_of_claims=True, q=" ".join(words), limit=limit
    )


@click.command()
@click.argument("id", required=False)
@option("--kind", help="Only this kind, such as opinion.")
@option("--source", help="Only what this source wrote.")
@option("--claim", help="Only what bears on this claim.")
@option("--type", help="Only this type's definitions and aliases; or, with --case, one case's.")
@option("--case")
@option("--fact", help="Only what bears on this fact.")
@option("--agent", help="With --kind: only what is about this agent.")
@option("--live", is_flag=True, help="Leave out retries and what has been retracted.")
@option("--order", type=click.Choice(["newest", "oldest"]), default="newest")
@limit_option
@reads
def records(reader: Reader, id: str | None, **query: Any) -> None:
    """List records as stored, or show one.

    \b
    Examples:
      gerede records --source intern --kind opinion
      gerede records 01JGZ3V8Q40000A1B2C3D4E5F6
    """
    if id is None:
        reader.list({**fields("id", "kind", "source"), "fields": gist}, "records", **query)
    else:
        reader.show(_describe, "records", id)


def _describe(answer: dict[str, Any]) -> None:
    print_fields(*((name, plain(value)) for name, value in answer.items()))


@click.command()
@click.argument("id")
@writes_record
def retract(client: Client, id: str, **common: Any) -> str:
    """Take a record back. A source keeps any score that its own record has earned.

    \b
    Examples:
      gerede retract 01JGZ3V8Q40000A1B2C3D4E5F6 --note "wrong database"
    """
    return client.retract(id.upper(), **common)


@click.command()
@click.argument("settings", nargs=-1, metavar="[NAME=VALUE]...")
@with_agent
@json_option
def policy(client: Client, as_json: bool, settings: tuple[str, ...]) -> None:
    """Show the constants of the model, or set some.

    \b
    Examples:
      gerede policy
      gerede policy period_seconds=86400 max_weight=0.9
    """
    if settings:
        client.set_policy({name: number(text) for name, text in assignments(settings).items()})
    (print_json if as_json else _describe)(client.policy())
