"""Commands that look at a running cluster and steer it, through any one of its nodes."""

import time
from typing import Any

import click

from gerede import Client
from gerede.client.answers import Status
from gerede.errors import PeerUnreachable
from gerede_node.cli.options import client_options, option
from gerede_node.cli.output import print_json, print_table, safe

_SHORT_DIGEST = 12
_LOST_SHOWN = 5
_RETRY_S = 0.2

wait_option = option("--wait", type=float, default=5, help="Seconds to give the nodes to converge.")


@click.command()
@client_options
def status(client: Client, as_json: bool) -> None:
    """Show every node: what it holds, and whom it reaches.

    \b
    Examples:
      gerede status
      gerede status --url http://n2.internal:7610 --json
    """
    nodes = client.nodes()
    if as_json:
        print_json(nodes)
        return
    rows = (
        [name, *_row(it)] if it else [name, None, None, None, None, "does not answer"]
        for name, it in nodes.items()
    )
    print_table(["node", "records", "digest", "reaches", "version", "notes"], rows)


def _row(status: Status) -> list[Any]:
    reached = [peer.node for peer in status.peers if peer.state == "alive"]
    notes = [f"two nodes are named {name}" for name in status.clashes]
    notes += [f"{status.unread} unread records"] if status.unread else []
    notes += ["is carrying out an erasure"] if status.erasing else []
    notes += filter(None, [_damage(status)])
    if faults := status.faults:
        notes += [f"blocks {','.join(faults.block)}"] if faults.block else []
        others = ("drop", "delay_ms", "clock_skew_ms")
        notes += [f"{name}={value:g}" for name in others if (value := getattr(faults, name))]
    return [status.records, status.digest[:_SHORT_DIGEST], reached, status.version, notes]


@click.command()
@wait_option
@option("--rebuild", is_flag=True, help="Also recompute each node's answers from its records.")
@client_options
def verify(client: Client, as_json: bool, wait: float, rebuild: bool) -> None:
    """Check that all nodes hold and answer the same.

    Exits with 1 if they differ, if one does not answer, or if one has lost records to a damaged
    disk. Nodes differ while writes are in flight.

    \b
    Examples:
      gerede verify
      gerede verify --wait 60 --rebuild
    """
    deadline_s = time.monotonic() + wait
    while True:
        is_last = time.monotonic() >= deadline_s
        found = _survey(client, rebuild, in_any_case=is_last)
        if (trouble := _trouble(found)) is None or is_last:
            break
        time.sleep(_RETRY_S)
    if as_json:
        print_json({"same": trouble is None, "nodes": found})
    elif trouble is None:
        click.secho(safe(f"{' '.join(found)}: same records, same answers"), fg="green")
    else:
        columns = ["records", "answers", "rebuilt"][: 2 + rebuild]
        rows = (
            [name, *(digests.get(it, "-")[:_SHORT_DIGEST] for it in columns)]
            for name, digests in found.items()
        )
        print_table(["node", *columns], rows)
        click.secho("\n".join(map(safe, trouble.split("\n"))), fg="red")
    if trouble:
        raise click.exceptions.Exit(1)


def _survey(client: Client, rebuild: bool, in_any_case: bool) -> dict[str, dict[str, str]]:
    """Each node's digests. Those of answers are costly, and wait until the records match."""
    found = {name: _holdings(status) for name, status in client.nodes().items()}
    if _trouble(found) and not in_any_case:
        return found
    for name, digests in found.items():
        try:
            if digests and "damaged" not in digests:
                digests["answers"] = client.digest(name)
            if "answers" in digests and rebuild:
                digests["rebuilt"] = client.digest(name, rebuild=True)
        except PeerUnreachable:
            digests.clear()
    return found


def _holdings(status: Status | None) -> dict[str, str]:
    if status is None:
        return {}
    return {"records": status.digest} | ({"damaged": it} if (it := _damage(status)) else {})


def _damage(status: Status) -> str:
    if status.upkeep.repairing:
        return "is repairing a damaged file"
    if not status.damaged:
        return ""
    ids = [id for damage in status.damaged for id in damage.ids]
    lost = sum(damage.records for damage in status.damaged)
    named = f" ({' '.join(ids[:_LOST_SHOWN])}{' …' * (lost > _LOST_SHOWN)})" if ids else ""
    kept = " and ".join(damage.file for damage in status.damaged)
    return f"has lost {lost:,} record{'s' * (lost != 1)} to a damaged disk{named}; see {kept}"


def _trouble(found: dict[str, dict[str, str]]) -> str | None:
    if silent := [name for name, digests in found.items() if not digests]:
        return f"no answer from {' '.join(silent)}"
    if damaged := [f"{name} {it['damaged']}" for name, it in found.items() if "damaged" in it]:
        return "\n".join(damaged)
    if len({digests["records"] for digests in found.values()}) > 1:
        return "the nodes hold different records"
    answers = {
        it for digests in found.values() for kind, it in digests.items() if kind != "records"
    }
    return "same records, but different answers" if len(answers) > 1 else None


@click.command()
@click.argument("sides", nargs=-1, required=True)
@client_options
def partition(client: Client, as_json: bool, sides: tuple[str, ...]) -> None:
    """Cut the gossip between sides of the cluster.

    A side is names with commas; nodes left out make one more. Nodes need --allow-faults.

    \b
    Examples:
      gerede partition n1 n2,n3
      gerede partition n3
    """
    parts = client.partition(*(side.split(",") for side in sides))
    _report(as_json, {"sides": parts}, "partitioned: " + " | ".join(map(" ".join, parts)))


@click.command()
@wait_option
@client_options
def heal(client: Client, as_json: bool, wait: float) -> None:
    """End partitions and all other injected faults.

    It waits until the nodes hold the same records, so that the next read sees both sides.

    \b
    Examples:
      gerede heal
    """
    silent = client.heal()
    deadline_s = time.monotonic() + wait
    while not (in_sync := _in_sync(client)) and time.monotonic() < deadline_s:
        time.sleep(_RETRY_S)
    remarks = [f"no answer from {it}" for it in silent]
    remarks += [] if in_sync else ["the nodes are still catching up"]
    _report(as_json, {"silent": silent, "in_sync": in_sync}, "; ".join(["healed", *remarks]))


def _in_sync(client: Client) -> bool:
    return len({status.digest for status in client.nodes().values() if status}) == 1


@click.command()
@click.argument("node")
@option("--drop", type=float, default=0.0, help="The share of gossip frames that is lost.")
@option("--delay-ms", type=float, default=0.0, help="How long each frame is held back.")
@option("--clock-skew-ms", type=int, default=0, help="How far its clock is ahead.")
@client_options
def fault(client: Client, as_json: bool, node: str, **faults: Any) -> None:
    """Give a node a bad network or a wrong clock.

    A partition stays as it is.

    \b
    Examples:
      gerede fault n2 --drop 0.2 --delay-ms 100
      gerede fault n3 --clock-skew-ms -3600000
    """
    present = client.status(node).faults
    faults["block"] = present.block if present else []
    client.set_faults(node, **faults)
    _report(as_json, faults, f"set the faults of {node}")


@click.command()
@click.argument("node")
@client_options
def remove(client: Client, as_json: bool, node: str) -> None:
    """Strike a dead node off every node's list of peers.

    \b
    Examples:
      gerede remove n3
    """
    client.remove(node)
    _report(as_json, {"removed": node}, f"removed {node}")


def _report(as_json: bool, result: Any, line: str) -> None:
    print_json(result) if as_json else click.echo(safe(line))
