"""Commands for agents and the trust in them."""

from typing import Any, TextIO

import click

from gerede import Client
from gerede_node.cli.options import client_options, option, topic_option, writes_record
from gerede_node.cli.output import print_fields, print_json
from gerede_node.cli.reading import Columns, Reader, contains_option, fields, limit_option, reads

_RANKING: Columns = {
    **fields("agent", "weight"),
    "rating": lambda it: round(it["rating"]["rating"]),
    "deviation": lambda it: round(it["rating"]["deviation"]),
    **fields("rating.outcomes"),
    "coherence": lambda it: it["coherence"]["score"],
    "alarms": lambda it: it["alarms"] + ["muted"] * it["muted"],
}
_HISTORIES: dict[str, Columns] = {
    "derivations": fields(
        "start", "outcomes", "score", "posterior.rating", "posterior.deviation", "spike"
    ),
    "coherence": {
        **fields("id", "coherence.score", "repeated", "alarms", "run", "action"),
        "text": lambda it: it["tool"] or it["text"][:60],
    },
}


@click.command()
@click.argument("agent")
@click.argument("score", type=float)
@option("--opponent", help="Whom it played against.")
@topic_option
@writes_record
def score(client: Client, agent: str, score: float, **details: Any) -> str:
    """Record how an agent did, from 0 to 1.

    \b
    Examples:
      gerede score scout 1 --as judge
      gerede score scout 0.5 --opponent probe --as judge
    """
    return client.score(agent, score, **details)


@click.command()
@click.argument("agent")
@option("--prompt", type=click.File(encoding="utf-8"), help="A file with its system prompt.")
@option("--directives", type=int, help="Or the number of directives in that prompt.")
@option("--complexity", type=float, help="Of its task, 0 to 1.")
@option("--start", type=(float, float), metavar="RATING DEVIATION", help="Its first rating.")
@writes_record
def profile(
    client: Client,
    agent: str,
    prompt: TextIO | None,
    start: tuple[float, float] | None,
    **details: Any,
) -> str:
    """Say what is known of an agent before it acts.

    \b
    Examples:
      gerede profile scout --prompt scout.txt
      gerede profile probe --start 1800 100
    """
    try:
        text = prompt.read() if prompt else None
    except UnicodeError:
        raise click.BadParameter("the file is not UTF-8", param_hint="--prompt") from None
    rating = {"rating": start[0], "deviation": start[1]} if start else None
    return client.profile(agent, prompt=text, start=rating, **details)


@click.command()
@click.argument("agent", required=False)
@contains_option
@option("--order", help="By name, rating, deviation, outcomes, record, coherence or alarms.")
@option("--reverse", is_flag=True, default=None, help="The least first.")
@option("--alarm", help="List only the agents with this alarm.")
@option("--history", type=click.Choice(list(_HISTORIES)), help="List an agent's periods or steps.")
@limit_option
@option("--topic", help="Count only the agent's outcomes in this topic.")
@reads
def trust(
    reader: Reader,
    agent: str | None,
    history: str | None,
    topic: str | None,
    limit: int,
    **query: Any,
) -> None:
    """Rank the agents by weight, or show one.

    \b
    Examples:
      gerede trust
      gerede trust --alarm looping
      gerede trust scout --history derivations
    """
    if agent is None and (history or topic):
        raise click.UsageError(f"--{'history' if history else 'topic'} goes with an AGENT")
    if agent is None:
        reader.list(_RANKING, "trust", limit=limit, **query)
    elif history:
        reader.list(_HISTORIES[history], "trust", agent, history, limit=limit)
    else:
        reader.show(_describe, "trust", agent, topic=topic)


def _describe(trust: Any) -> None:
    coherence = trust["coherence"]
    details = ("prior", "directives", "entries", "entropy", "richness")
    print_fields(
        *((name, column(trust)) for name, column in _RANKING.items()),
        *((name, coherence[name]) for name in details),
    )


@click.command()
@click.argument("agent")
@option("--undo", is_flag=True, help="Give it its weight back.")
@writes_record
def mute(client: Client, agent: str, undo: bool, **common: Any) -> str:
    """Give an agent weight 0. Its records stay.

    \b
    Examples:
      gerede mute intern --note "makes things up"
      gerede mute intern --undo
    """
    return client.mute(agent, not undo, **common)


@click.command()
@click.argument("agent")
@writes_record
def revoke(client: Client, agent: str, **common: Any) -> str:
    """Stop the tokens issued to an agent so far.

    \b
    Examples:
      gerede revoke intern
    """
    return client.revoke(agent, **common)


@click.command()
@client_options
def whoami(client: Client, as_json: bool) -> None:
    """Show the name, role and space that the token gives.

    \b
    Examples:
      gerede whoami --token "$(gerede token scout)"
    """
    identity = client.get("whoami")
    shown = ((it, identity[it]) for it in ("name", "role", "space"))
    print_json(identity) if as_json else print_fields(*shown)
