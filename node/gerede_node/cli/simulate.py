"""The simulator's command."""

from pathlib import Path

import click

from gerede.errors import ScenarioError
from gerede_node.cli.options import json_option, option
from gerede_node.cli.output import print_json, safe


@click.command()
@click.argument("scenario", required=False, type=click.Path(path_type=Path))
@option("--seed", type=click.IntRange(0, 2**62), default=1, help="Decides everything random.")
@option("--seeds", type=click.IntRange(1), help="Run this many, from --seed on; show failures.")
@option("--nodes", type=click.IntRange(1, 500), help="[default: the scenario's, or drawn]")
@json_option
def simulate(
    scenario: Path | None, seed: int, seeds: int | None, nodes: int | None, as_json: bool
) -> None:
    """Put a cluster through faults, in virtual time.

    It plays the SCENARIO, a TOML file, or else a random story. It needs no running node. Exits
    with 1 if an invariant or an expectation breaks, and with 2 if the scenario has a mistake.

    \b
    Examples:
      gerede simulate examples/partition.toml
      gerede simulate --seed 7 --nodes 5
      gerede simulate --seeds 1000
    """
    from shlex import join

    from gerede.simulator import run
    from gerede.simulator.scenario import load

    failed = 0
    try:
        story = load(scenario) if scenario else None
        for each in range(seed, seed + (seeds or 1)):
            report = run.simulate(each, story, nodes)
            if report.failure:
                failed += 1
                words = [str(scenario)] * bool(scenario) + ["--nodes", str(nodes)] * bool(nodes)
                report.failure.replay = join(["gerede", "simulate", *words, "--seed", str(each)])
            elif seeds:
                continue
            if as_json:
                print_json(report)
            else:
                lines = report.verdict() if seeds else report.lines()
                click.echo("\n".join(map(safe, lines)))
    except ScenarioError as error:
        click.echo(f"Error: {safe(str(error))}", err=True)
        raise SystemExit(2) from None
    except OSError as error:
        raise click.ClickException(
            f"the simulated nodes cannot keep their files: {error}"
        ) from None
    if seeds and as_json:
        print_json({"seeds": seeds, "failed": failed})
    elif seeds:
        click.echo(f"{seeds - failed:,} of {seeds:,} seeds passed.")
    if failed:
        raise SystemExit(1)
