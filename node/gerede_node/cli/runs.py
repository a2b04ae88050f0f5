"""Commands for journals, and the runs in them."""

from typing import Any

import click
import msgspec

from gerede import Client
from gerede.replies import Loop
from gerede_node.cli.options import literal, option, writes_record
from gerede_node.cli.output import plain, print_fields
from gerede_node.cli.reading import Columns, Reader, fields, limit_option, reads

_CELL_CHARS = 40

_RUNS: Columns = {
    **fields("agent", "run", "steps"),
    "latest": lambda it: it["latest"][:19],
    "alarms": lambda it: [name + " (over)" * (name not in it["standing"]) for name in it["alarms"]],
    "loop in": lambda it: _short(", ".join(it["loops"][-1]["tools"])) if it["loops"] else None,
}
_STEPS: Columns = {
    "step": lambda it: it["number"],
    "loop": lambda it: "*" * it["in_loop"],
    **fields("repeats", "tool"),
    "args or text": lambda it: _short(it.get("args", it["text"])),
    "error": lambda it: _short(it["error"]),
    "result": lambda it: _short(it.get("result")),
}


@click.command()
@click.argument("text", required=False)
@option("--run", help="The run that the step belongs to.")
@option("--tool", help="The tool that was called.")
@option("--args", help="Its arguments, as JSON or text.")
@option("--result", help="What it returned, as JSON or text.")
@option("--error", help="How it failed.")
@option("--poll", is_flag=True, help="The call waits, so it may repeat.")
@option("--action", help="A label for the kind of step.")
@option("--entropy", type=float, help="The agent's own measure, 0 to 1.")
@option("--distance", type=float, help="How far it has drifted from its task.")
@writes_record
def journal(client: Client, text: str | None, **details: Any) -> str:
    """Add a step to an agent's journal.

    \b
    Examples:
      gerede journal "Restarted the replica" --action restart --as fixer
      gerede journal --run r1 --tool ping --args '{"host": "db"}' --result down --as fixer
    """
    if text is None and details["tool"] is None:
        raise click.UsageError("give a TEXT, or a --tool")
    for name in ("args", "result"):
        details[name] = msgspec.UNSET if details[name] is None else literal(details[name])
    return client.journal(text, **details)


@click.command()
@click.argument("agent", required=False)
@click.argument("run", required=False)
@option("--alarm", help="List only the runs that have raised this alarm.")
@option("--first", type=click.IntRange(1), help="The step to begin with.  [near its last loop]")
@limit_option
@reads
def runs(
    reader: Reader,
    agent: str | None,
    run: str | None,
    alarm: str | None,
    first: int | None,
    limit: int,
) -> None:
    """List runs, or show one with its steps and loops.

    \b
    Examples:
      gerede runs
      gerede runs fixer --alarm looping
      gerede runs fixer r1
    """
    if (first and not run) or (alarm and run):
        raise click.UsageError("--first goes with a RUN, and --alarm without one")
    if agent is None or run is None:
        reader.list(_RUNS, *(("agents", agent) if agent else ()), "runs", alarm=alarm, limit=limit)
        return
    names = "agents", agent, "runs", run
    found = reader.show(_describe, *names)
    if first is None and found["loops"] and 0 < limit < found["steps"] and not reader.as_json:
        first = max(1, found["loops"][-1]["steps"][0] - 3)
    reader.list(_STEPS, *names, "steps", first=first, limit=limit)


def _describe(run: Any) -> None:
    print_fields(
        *((name, run[name]) for name in ("agent", "run", "steps", "started", "latest")),
        ("alarms", _RUNS["alarms"](run)),
        *(("loop", str(Loop(it["shape"], _ends(it), it["tools"]))) for it in run["loops"]),
    )
    click.echo()


def _ends(loop: Any) -> list[int]:
    return sorted({*loop["steps"], loop["last"]})


def _short(value: Any) -> str:
    text = plain(value)
    return text if len(text) <= _CELL_CHARS else text[: _CELL_CHARS - 1] + "…"
