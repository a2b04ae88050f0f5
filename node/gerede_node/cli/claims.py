"""Commands for claims."""

from typing import Any

import click

from gerede import Client
from gerede_node.cli.options import option, topic_option, writes_record
from gerede_node.cli.output import print_fields, print_table
from gerede_node.cli.reading import Reader, contains_option, fields, limit_option, reads

_MASSES = ("probability", "belief", "disbelief", "uncertainty")
_STANCES = ("belief", "evidence_for", "evidence_against")


def _yes_or_no(word: str) -> bool:
    try:
        return bool(click.BOOL(word))
    except click.BadParameter:
        raise ValueError(f"{word!r} is not yes or no. A claim with spaces needs quotes.") from None


@click.command()
@click.argument("claim")
@click.argument("vote", type=_yes_or_no, required=False, metavar="[yes|no]")
@option("--belief", type=float, help="How far it is believed, 0 to 1.")
@option("--disbelief", type=float, help="How far it is disbelieved.  [0]")
@option("--uncertainty", type=float, help="How much is left open.  [the rest]")
@option("--evidence-for", type=float, help="Observations for it; they add up.")
@option("--evidence-against", type=float, help="Observations against it.")
@option("--base-rate", type=float, help="Its probability before any evidence.  [0.5]")
@topic_option
@writes_record
def say(client: Client, claim: str, vote: bool | None, **details: Any) -> str:
    """Give an opinion: a vote, a belief, or counts of evidence.

    \b
    Examples:
      gerede say db-is-down yes --as scout --note "health check times out"
      gerede say db-is-down --belief 0.1 --disbelief 0.7 --as probe
      gerede say build-is-flaky --evidence-for 3 --evidence-against 17 --as ci
    """
    if vote is None and all(details[it] is None for it in _STANCES):
        raise click.UsageError("say yes or no after the claim, or give --belief or evidence")
    return client.say(claim, vote, **details)


@click.command()
@click.argument("claim")
@click.argument("truth", type=_yes_or_no, metavar="yes|no")
@writes_record
def resolve(client: Client, claim: str, truth: bool, **common: Any) -> str:
    """Settle a claim, and show whom that scores.

    \b
    Examples:
      gerede resolve db-is-down no --as judge
    """
    return client.resolve(claim, truth, **common)


@click.command()
@click.argument("claim")
@option("--explain", is_flag=True, help="Show each source's account.")
@reads
def claim(reader: Reader, claim: str, explain: bool) -> None:
    """Show what the sources make of a claim.

    Act on `probability`. `fused` takes them at their word; `trusted` discounts each by its weight.

    \b
    Examples:
      gerede claim db-is-down --explain
      gerede claim db-is-down --as-of 2026-01-31T09:30:00Z
    """
    reader.show(_describe, "claims", claim, explain=explain or None)


def _describe(claim: Any) -> None:
    names = "claim", "text", "probability", "basis", "sources", "conflict", "truth"
    print_fields(*((name, claim[name]) for name in names if name in claim))
    click.echo()
    readings = ([name, *(claim[name][it] for it in _MASSES)] for name in ("trusted", "fused"))
    print_table(["", *_MASSES], readings)
    if accounts := claim.get("accounts"):
        click.echo()
        rows = (
            [
                it["source"],
                it["weight"],
                it["share"],
                *(it["opinion"][mass] for mass in _MASSES),
                it["ids"][-1],
            ]
            for it in accounts
        )
        print_table(["source", "weight", "share", *_MASSES, "record"], rows)


@click.command()
@option("--prefix", help="Only names that begin so.")
@contains_option
@option("--source", help="Only those that this source has spoken on.")
@option("--min-conflict", type=float, help="Only those at least this contested, 0 to 1.")
@option("--resolved/--unresolved", default=None, help="Only those with a truth, or without.")
@option("--order", type=click.Choice(["name", "conflict"]), default="name")
@option("--ranked", type=int, help="By conflict: how many of the most evenly split.  [1000]")
@limit_option
@reads
def claims(reader: Reader, limit: int, **query: Any) -> None:
    """List claims, with their probability.

    \b
    Examples:
      gerede claims --prefix db-
      gerede claims --unresolved --order conflict
    """
    columns = fields("claim", "probability", "trusted.uncertainty", "conflict", "sources", "truth")
    reader.list(columns, "claims", is_of_claims=True, limit=limit, **query)
    if query["order"] == "conflict":
        page = reader.client.get("claims", limit=1, as_of=reader.as_of, **query)
        if page.get("partial"):
            click.echo("Only the most evenly split were ranked; --ranked takes more.", err=True)
