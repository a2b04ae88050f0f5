"""`gerede evaluate`: how often a case type's fused slots are right."""

from typing import TYPE_CHECKING, Any

import click

from gerede_node.cli.options import client_options, option
from gerede_node.cli.output import print_json, print_table, safe

if TYPE_CHECKING:
    from gerede import Client

# The node sets no deadline on an evaluation, so this is only how long we wait for it.
_PATIENCE_S = 300


@click.command()
@click.argument("type")
@option("--apply", is_flag=True, help="Redefine the type with the recommended sharpness.")
@client_options
def evaluate(client: "Client", as_json: bool, type: str, apply: bool) -> None:
    """Measure how often a type's fused slots are right.

    Each resolved case is fused with weights that were learnt from other cases, and the result is
    set beside a majority vote and the best single source.

    \b
    Examples:
      gerede evaluate incident
      gerede evaluate incident --apply
    """
    evaluation = client.get("case-types", type, "evaluation", timeout=_PATIENCE_S)
    slots = evaluation["slots"]
    changes = {
        name: slot["recommended_sharpness"]
        for name, slot in slots.items()
        if slot and slot["recommended_sharpness"] != slot["sharpness"]
    }
    if apply and changes:
        _redefine(client, type, changes)
    if as_json:
        print_json(evaluation)
        return
    if not slots:
        click.echo(f"{safe(type)} has no fused slot.")
    for name, slot in slots.items():
        _print_slot(name, slot)
    for name, sharpness in changes.items():
        verb = "Set" if apply else "Run again with --apply to set"
        click.echo(f"{verb} the sharpness of {safe(name)} to {sharpness:g}.")


def _print_slot(name: str, slot: dict[str, Any] | None) -> None:
    if slot is None:
        click.echo(f"{safe(name)}: no case that a source answered has been resolved.")
        return
    click.echo(f"{safe(name)}: {slot['cases']:,} resolved")
    rows = []
    for result in slot["by_sharpness"]:
        sharpness = result["sharpness"]
        notes = [f"gains {result['gained']}", f"loses {result['lost']}"] * (sharpness != 1)
        notes += ["in use"] * (sharpness == slot["sharpness"])
        notes += ["recommended"] * (sharpness == slot["recommended_sharpness"])
        rows.append((f"fused, sharpness {sharpness:g}", result["accuracy"], notes))
    best = slot["best_source"]
    rows.append(("majority vote", slot["majority_vote"], []))
    rows.append(("best source", best["accuracy"], [best["source"], f"answered {best['answered']}"]))
    print_table(("method", "accuracy", "notes"), rows, indent="  ")


def _redefine(client: "Client", type: str, changes: dict[str, float]) -> None:
    slots = client.get("case-types", type)["slots"]
    for name in changes.keys() & slots.keys():
        slots[name]["sharpness"] = changes[name]
    signer = client.get("whoami")["name"] or "evaluate"
    client.write("case-types", {"source": signer, "name": type, "slots": slots})
