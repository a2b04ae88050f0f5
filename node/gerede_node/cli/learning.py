"""Commands for what Gerede learns."""

from typing import Any

import click

from gerede import Client
from gerede.client.reads import SURVEY_TIMEOUT_S
from gerede_node.cli.options import client_options
from gerede_node.cli.output import plain, print_table, safe
from gerede_node.cli.reading import Reader, fields, limit_option, reads

_FITS = fields("type", "slot", "basis", "questions", "truths", "sources", "calibration_error")
_REVIEW = {
    **fields("kind", "type", "name", "slot"),
    "value": lambda it: plain(it["value"]),
    **fields("probability"),
}
_SOURCES = {
    **fields("slot", "source", "resolved", "accuracy", "low", "high", "worth"),
    "usual mistake": lambda it: [
        f"{plain(each['said'])} for {plain(each['truth'])}" for each in it["mistakes"][:1]
    ],
    "best topics": lambda it: [each["topic"] for each in it["best_topics"]],
    **fields("twins"),
}


@click.command()
@client_options
def learn(client: Client, as_json: bool) -> None:
    """Bring every fit up to date, and list them.

    A node does this by itself as records come in. Use it when you cannot wait.

    \b
    Examples:
      gerede learn
    """
    if client.learn():
        Reader(client, as_json, None).list(_FITS, "fits", limit=0)
    else:
        click.echo(
            "No fit yet: one takes 20 truths, or 50 questions with several sources.", err=True
        )


@click.command()
@click.argument("type", required=False)
@limit_option
@reads
def review(reader: Reader, type: str | None, limit: int) -> None:
    """List the unresolved questions that are likeliest to be wrong.

    \b
    Examples:
      gerede review
      gerede review incident --limit 10
    """
    reader.list(
        _REVIEW, "review", is_of_claims=True, type=type, limit=limit, timeout=SURVEY_TIMEOUT_S
    )


@click.command()
@click.argument("type", required=False)
@limit_option
@reads
def sources(reader: Reader, type: str | None, limit: int) -> None:
    """Show what has been learnt of each source, on a type or on claims.

    `worth` is the accuracy that the answers would lose without it. The list is empty until there is
    enough to learn from, such as 20 resolutions.

    \b
    Examples:
      gerede sources incident
    """
    reader.list(_SOURCES, *(("case-types", type) if type else ()), "sources", limit=limit)


@click.command()
@click.argument("type", required=False)
@reads
def evaluate(reader: Reader, type: str | None) -> None:
    """Measure how often a type's fused slots, or claims, are right.

    Each resolved question is answered by a fit that lacked its truth.

    \b
    Examples:
      gerede evaluate incident
    """
    if type is None:
        reader.show(lambda it: _describe("claims", it), "evaluation", timeout=SURVEY_TIMEOUT_S)
    else:
        reader.show(_describe_type, "case-types", type, "evaluation", timeout=SURVEY_TIMEOUT_S)


def _describe_type(evaluation: Any) -> None:
    if not evaluation["slots"]:
        click.echo(f"{safe(evaluation['type'])} has no fused slot.")
    for name, slot in evaluation["slots"].items():
        _describe(name, slot)


def _describe(name: str, found: Any) -> None:
    if found is None:
        click.echo(f"{safe(name)}: nothing that a source answered has been resolved.")
        return
    click.echo(f"{safe(name)}: {found['cases']:,} resolved")
    best = found["best_source"]
    rows = [
        ("Gerede", found["accuracy"], [f"calibration error {found['calibration_error']:.3f}"]),
        ("weights alone", found["by_weight"], []),
        ("majority vote", found["majority_vote"], []),
        ("best source", best["accuracy"], [best["source"], f"answered {best['answered']}"]),
    ]
    print_table(("method", "accuracy", "notes"), rows, indent="  ")
