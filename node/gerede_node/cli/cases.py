"""Commands for case files."""

from typing import Any

import click

from gerede import Client
from gerede.client.answers import SlotType
from gerede_node.cli.options import (
    assignments,
    literal,
    number,
    option,
    topic_option,
    writes_record,
)
from gerede_node.cli.output import plain, print_fields, print_table
from gerede_node.cli.reading import Reader, contains_option, fields, limit_option, reads
from gerede_node.cli.records import gist

# A value may be a negative number.
_SIGNED = {"ignore_unknown_options": True}
_ROWS = {
    **fields("id", "source", "slot"),
    "value": lambda it: plain(it["value"]),
    **fields("belief"),
    "state": lambda it: [state for state in ("late", "retracted") if it[state]],
    **fields("note"),
}
_TYPES = {
    **fields("name"),
    "slots": lambda it: [f"{name}={slot['mode']}" for name, slot in it["slots"].items()],
}


@click.command()
@click.argument("type")
@click.argument("slots", nargs=-1, required=True, metavar="SLOT=MODE...")
@writes_record
def define(client: Client, type: str, slots: tuple[str, ...], **common: Any) -> str:
    """Define a case type, or replace its definition.

    A MODE is latest, many, fused or estimate, or the slot's definition in JSON.

    \b
    Examples:
      gerede define incident status=latest tags=many cause=fused
      gerede define quiz 'answer={"mode": "fused", "values": ["A", "B"]}'
    """
    modes = {name: literal(mode) for name, mode in assignments(slots).items()}
    return client.define(type, modes, **common)


@click.command("set", context_settings=_SIGNED)
@click.argument("type")
@click.argument("case")
@click.argument("slot")
@click.argument("value")
@option("--belief", type=float, help="How sure the source is, in a fused slot.  [a vote]")
@topic_option
@writes_record
def set_(client: Client, type: str, case: str, slot: str, value: str, **details: Any) -> str:
    """Give a slot of a case a value.

    VALUE is JSON or text. `null` clears a latest slot, or withdraws a stance.

    \b
    Examples:
      gerede set incident 4711 status open --as scout
      gerede set incident 4711 cause "disk full" --belief 0.7 --as probe
    """
    definition = client.case_type(type).slots.get(slot)
    return client.set_slot(type, case, slot, _value(value, definition), **details)


@click.command(context_settings=_SIGNED)
@click.argument("type")
@click.argument("case")
@click.argument("slot")
@click.argument("truth")
@option("--also", multiple=True, help="Another value that counts as right; repeatable.")
@writes_record
def settle(
    client: Client, type: str, case: str, slot: str, truth: str, also: list[str], **common: Any
) -> str:
    """Resolve a fused slot or an estimate, and show whom that scores.

    \b
    Examples:
      gerede settle incident 4711 cause "disk full" --also disk --as judge
    """
    definition = client.case_type(type).slots.get(slot)
    value, *others = (_value(text, definition) for text in (truth, *also))
    return client.resolve_slot(type, case, slot, value, also=others or None, **common)


@click.command(context_settings=_SIGNED)
@click.argument("type")
@click.argument("slot")
@click.argument("value")
@click.argument("same_as")
@option("--case", help="In this case only.  [all]")
@writes_record
def alias(client: Client, type: str, slot: str, value: str, same_as: str, **details: Any) -> str:
    """Declare two values of a fused slot the same.

    Scores follow, also in cases that are resolved already. `gerede retract` undoes it.

    \b
    Examples:
      gerede alias incident cause "no space left" "disk full" --as judge
      gerede alias incident cause "the upgrade" "bad deploy" --case 4711 --as judge
    """
    definition = client.case_type(type).slots.get(slot)
    return client.alias(
        type, slot, _value(value, definition), _value(same_as, definition), **details
    )


@click.command()
@click.argument("type")
@click.argument("case")
@reads
def suggestions(reader: Reader, type: str, case: str) -> None:
    """List a case's candidates that may mean the same, for `gerede alias`.

    It takes a node with a model.

    \b
    Examples:
      gerede suggestions incident 4711
    """
    reader.show(_list_suggestions, "cases", type, case, "suggestions")


def _list_suggestions(found: Any) -> None:
    names = "slot", "value", "same_as", "likeness"
    if found["items"]:
        print_table(names, ([it[name] for name in names] for it in found["items"]))
    else:
        click.echo("No candidates are alike, or the node runs without --model.", err=True)


def _value(text: str, slot: SlotType | None) -> Any:
    """The slot's definition decides between 42 and "42", where it can."""
    if slot is None:
        return literal(text)
    if text in (slot.values or ()) or (slot.type == "string" and text != "null"):
        return text
    if (slot.type == "number" or slot.mode == "estimate") and isinstance(literal(text), str):
        return number(text)
    return literal(text)


@click.command()
@click.argument("type")
@click.argument("case")
@writes_record
def close(client: Client, type: str, case: str, **common: Any) -> str:
    """Close a case to further rows.

    \b
    Examples:
      gerede close incident 4711
    """
    return client.close_case(type, case, **common)


@click.command()
@click.argument("type")
@click.argument("case")
@writes_record
def reopen(client: Client, type: str, case: str, **common: Any) -> str:
    """Open a closed case again.

    \b
    Examples:
      gerede reopen incident 4711
    """
    return client.close_case(type, case, False, **common)


@click.command()
@click.argument("type")
@click.argument("case")
@option("--rows", is_flag=True, help="List its rows, oldest first.")
@option("--history", is_flag=True, help="List its resolutions, aliases and closings too.")
@option("--explain", is_flag=True, help="Show each source's share in the fused slots.")
@limit_option
@reads
def case(
    reader: Reader, type: str, case: str, rows: bool, history: bool, explain: bool, limit: int
) -> None:
    """Show the snapshot of a case.

    \b
    Examples:
      gerede case incident 4711
      gerede case incident 4711 --rows
    """
    if history:
        columns = {**fields("record.id", "record.kind", "record.source", "ignored")}
        columns["fields"] = lambda it: gist(it["record"])
        reader.list(columns, "cases", type, case, "history", limit=limit)
    elif rows:
        reader.list(_ROWS, "cases", type, case, "rows", limit=limit)
    else:
        reader.show(_describe, "cases", type, case, explain=explain or None)


def _describe(case: Any) -> None:
    print_fields(*((name, case[name]) for name in ("case", "closed", "rows", "late")))
    click.echo()
    rows = []
    for name, slot in case["slots"].items():
        slot = slot or {}
        sides = slot.get("candidates", [])
        # Without a truth, the first one leads.
        chosen: Any = next((it for it in sides if it.get("right", True)), {})
        sources = slot.get("source") or chosen.get("sources")
        rows.append([name, _summary(slot), slot.get("probability"), sources])
        rivals = (it for it in sides if it is not chosen)
        rows += (["", plain(it["value"]), it["probability"], it["sources"]] for it in rivals)
    print_table(["slot", "value", "probability", "sources"], rows)
    if accounts := [
        [name, it["source"], plain(it["value"]), it["weight"], it["share"]]
        for name, slot in case["slots"].items()
        for it in (slot or {}).get("accounts", ())
    ]:
        click.echo()
        print_table(["slot", "source", "value", "weight", "share"], accounts)


def _summary(slot: Any) -> str:
    if not slot or "values" in slot:
        return ", ".join(map(plain, slot["values"] if slot else [])) or "-"
    if slot.get("truth") is not None:
        return f"{plain(slot['value'])} (resolved)"
    if "low" in slot:
        return "{value:.6g} ({low:.6g} to {high:.6g})".format_map(slot)
    return plain(slot["value"]) + (" (contested)" if slot.get("contested") else "")


@click.command()
@click.argument("type", required=False)
@contains_option
@option("--closed/--open", default=None, help="Only closed cases, or open ones.")
@option(
    "--contested/--uncontested", default=None, help="Only those with a contested slot, or none."
)
@limit_option
@reads
def cases(reader: Reader, type: str | None, limit: int, **query: Any) -> None:
    """List the cases of a type, or the types.

    \b
    Examples:
      gerede cases
      gerede cases incident --open --contested
    """
    if type is None:
        reader.list(_TYPES, "case-types", limit=limit)
        return
    columns = dict(fields("case", "closed"))
    for name in reader.client.case_type(type, as_of=reader.as_of).slots:
        heading = f"{name} (slot)" if name in columns else name
        columns[heading] = lambda it, name=name: _summary(it["slots"].get(name))  # type: ignore[misc]
    reader.list(columns, "cases", type, limit=limit, **query)
