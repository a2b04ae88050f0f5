"""Commands for facts, and who knows them."""

from typing import Any

import click
import msgspec

from gerede import Client
from gerede.client.feeds import DEFAULT_GROUP
from gerede_node.cli.options import json_option, literal, option, with_agent, writes_record
from gerede_node.cli.output import plain, print_fields, print_json, safe, spell
from gerede_node.cli.reading import Reader, contains_option, fields, limit_option, reads

_group = option("--group", default=DEFAULT_GROUP, help="The group.")
_announcer = option("--from", "announcer", metavar="NAME", help="Count only this announcer.")
_BODY = {"body": lambda it: plain(it["body"])}


@click.command()
@_group
@option("--catch-up", is_flag=True, help="Hear what was announced earlier too.")
@option("--min-weight", type=float, help="Hear only sources of at least this weight.")
@option("--stop", is_flag=True, help="Stop listening.")
@writes_record
def listen(client: Client, stop: bool, **details: Any) -> str:
    """Have an agent listen to a group, at this node.

    \b
    Examples:
      gerede listen --as deployer
      gerede listen --group ops --catch-up --min-weight 0.6 --as deployer
    """
    return client.listen(listening=not stop, **details)


@click.command()
@click.argument("fact")
@click.argument("body", required=False)
@_group
@writes_record
def announce(client: Client, fact: str, body: str | None, **details: Any) -> str:
    """Tell a fact to those who listen. BODY is JSON or text.

    \b
    Examples:
      gerede announce build-42-done '{"image": "shop:42"}' --as builder
    """
    return client.announce(fact, body and literal(body), **details)


@click.command()
@click.argument("fact")
@writes_record
def absorb(client: Client, fact: str, **common: Any) -> str:
    """Record that an agent has learnt a fact by itself.

    \b
    Examples:
      gerede absorb build-42-done --as tester
    """
    return client.absorb(fact, **common)


@click.command()
@option(
    "--wait", type=click.FloatRange(0), default=0.0, help="Seconds to wait if there is nothing."
)
@with_agent
@json_option
def inbox(client: Client, as_json: bool, wait: float) -> None:
    """Show what has been delivered to an agent, and mark it as read.

    \b
    Examples:
      gerede inbox --as deployer
    """
    while facts := client.unread(wait=wait):
        for it in facts:
            click.echo(
                spell(it) if as_json else safe(f"{it.fact}, from {it.source}: {plain(it.body)}")
            )
        client.mark_read(facts)
        wait = 0.0


@click.command()
@click.argument("fact")
@_announcer
@_group
@option("--timeout", type=click.FloatRange(0), help="Exit with 1 after this many seconds.")
@with_agent
@json_option
def wait(client: Client, as_json: bool, fact: str, **terms: Any) -> None:
    """Listen, catch up, and wait until the agent knows a fact.

    \b
    Examples:
      gerede wait build-42-done --as deployer --timeout 600 && ./deploy
    """
    try:
        known = client.wait_for(fact, **terms)
    except TimeoutError as error:
        raise click.ClickException(safe(str(error))) from None
    (print_json if as_json else _tell)(msgspec.to_builtins(known))


@click.command()
@click.argument("agent")
@click.argument("fact")
@_announcer
@option("--wait", type=float, metavar="SECONDS", help="Wait this long for a yes.")
@reads
def knows(reader: Reader, agent: str, fact: str, announcer: str | None, wait: float | None) -> None:
    """Ask whether an agent knows a fact. Exits with 1 if not.

    \b
    Examples:
      gerede knows deployer build-42-done --from builder
    """
    query = {"from": announcer, "wait": wait}
    if not reader.show(_tell, "agents", agent, "knows", fact, **query)["knows"]:
        raise click.exceptions.Exit(1)


def _tell(answer: Any) -> None:
    if answer["knows"]:
        click.echo(safe("{agent} knows {fact}, from {from}".format_map(answer)))
    else:
        click.echo(safe("{agent} does not know {fact}: {reason}".format_map(answer)))


@click.command()
@click.argument("fact")
@_announcer
@option("--group", help="Count only what was announced to this group.")
@option("--wait", type=float, metavar="SECONDS", help="Wait this long for it to be announced.")
@reads
def fact(reader: Reader, fact: str, announcer: str | None, **query: Any) -> None:
    """Show a fact's latest body, and who knows it.

    \b
    Examples:
      gerede fact build-42-done
      gerede fact build-42-done --from builder --group ops
    """
    rest = fields("from", "group", "known_by", "awaiting", "withheld", "missed", "everyone_knows")
    columns = {**fields("fact", "announced"), **_BODY, **rest}

    def describe(answer: Any) -> None:
        print_fields(*((name, column(answer)) for name, column in columns.items()))

    reader.show(describe, "facts", fact, **{"from": announcer}, **query)


@click.command()
@option("--prefix", help="Only names that begin so.")
@contains_option
@limit_option
@reads
def facts(reader: Reader, **query: Any) -> None:
    """List facts.

    \b
    Examples:
      gerede facts --prefix build-
    """
    reader.list(fields("fact", "announced", "known_by", "awaiting"), "facts", **query)


@click.command()
@click.argument("agent")
@limit_option
@reads
def lineage(reader: Reader, agent: str, limit: int) -> None:
    """List the facts that an agent knows.

    \b
    Examples:
      gerede lineage deployer
    """
    reader.list(
        {**fields("fact", "from", "since"), **_BODY, **fields("body_from")},
        "agents",
        agent,
        "lineage",
        limit=limit,
    )
