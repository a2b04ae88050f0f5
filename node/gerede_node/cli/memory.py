"""Commands for remembering and recalling."""

from typing import Any

import click

from gerede import Client
from gerede_node.cli.options import option, topic_option, writes_record
from gerede_node.cli.output import safe
from gerede_node.cli.reading import Reader, reads


@click.command()
@click.argument("text", nargs=-1, required=True)
@option("--belief", type=float, help="How far it is believed, 0 to 1.  [as a vote]")
@option("--run", help="The conversation or task that it comes from.")
@topic_option
@writes_record
def remember(client: Client, text: tuple[str, ...], **details: Any) -> str:
    """Make a claim in your own words, for others to recall, back or dispute.

    \b
    Examples:
      gerede remember "The checkout outage came from a full disk on db-2" --as scout
    """
    return client.remember(" ".join(text), **details)


@click.command()
@click.argument("question", nargs=-1, required=True)
@option("--limit", type=int, default=10, help="Passages, at most 100.")
@option("--max-chars", type=int, help="The most characters to print.  [8000]")
@option("--source", help="Only what this source wrote.")
@option("--since", metavar="TIME", help="Only what is of this time or later (RFC 3339).")
@topic_option
@reads
def recall(reader: Reader, question: tuple[str, ...], **query: Any) -> None:
    """Find what bears on a question, by relevance and belief.

    \b
    Examples:
      gerede recall "What caused the checkout outage?"
      gerede recall outage --source scout --json
    """
    reader.show(_describe, "recall", q=" ".join(question), **query)


def _describe(found: Any) -> None:
    lines = iter(found["prompt"].split("\n"))
    for passage in found["items"]:
        # The name is what `gerede say` and `gerede resolve` take.
        name = click.style(f"  {safe(passage['name'])}", dim=True)
        click.echo(safe(next(lines)) + name)
        for _ in passage["dissent"]:
            click.echo(safe(next(lines)))
    if found["more"]:
        click.echo("There is more; raise --limit or --max-chars.", err=True)
    elif not found["items"]:
        click.echo("Nothing bears on that.", err=True)
