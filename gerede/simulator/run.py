"""One simulation, from a seed to a report."""

import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gerede.errors import ScenarioError
from gerede.simulator import workload
from gerede.simulator.report import Failure, Report, Writes
from gerede.simulator.scenario import Scenario
from gerede.simulator.witness import Violation
from gerede.simulator.world import World


@contextmanager
def empty_world(seed: int, push: bool = True) -> Iterator[World]:
    with (
        TemporaryDirectory(prefix="gerede-simulation-") as directory,
        closing(World(Path(directory), seed, push)) as world,
    ):
        yield world


def populate(world: World, nodes: int) -> None:
    """Starts n1, n2 and so on, and waits until each knows of all."""
    for number in range(1, nodes + 1):
        world.add(f"n{number}")
        # Or they would all tick at the same instants.
        world.scheduler.run(world.rng.uniform(0, 0.1))
    world.meet()


def simulate(seed: int, scenario: Scenario | None = None, nodes: int | None = None) -> Report:
    """Plays a scenario or else a random story. Raises only for a mistake in the scenario."""
    with empty_world(seed) as world:
        report = world.report
        try:
            if scenario:
                _play(world, scenario, nodes or scenario.nodes)
            else:
                _improvise(world, nodes)
            world.conclude()
        except Violation as violation:
            report.failure = Failure(violation.invariant, str(violation))
        except (ScenarioError, OSError):
            raise
        except Exception:
            report.failure = Failure("no_exception", traceback.format_exc().strip())
        acknowledged = sum(request.ids is not None for request in world.requests)
        report.writes = Writes(acknowledged, len(world.requests) - acknowledged)
        return report


def _play(world: World, scenario: Scenario, nodes: int) -> None:
    world.report.about, world.push = scenario.about, scenario.push
    populate(world, nodes)
    for place, step in scenario.steps:
        try:
            step.play(world)
        except ScenarioError as error:
            raise ScenarioError(f"{place}: {error}") from None
        except Violation as violation:
            raise Violation(violation.invariant, f"{place}: {violation}") from None
    world.observe()
    world.tell("the story is over, and every fault ends")


def _improvise(world: World, nodes: int | None) -> None:
    # Beyond seven nodes the mesh is no longer full, and blocks are relayed.
    drawn = world.rng.choices((2, 3, 4, 5, 9), (15, 55, 20, 7, 3))[0]
    nodes, world.push = nodes or drawn, world.rng.random() < 0.6
    world.report.about = f"A random story on {nodes} nodes, push {'on' if world.push else 'off'}"
    populate(world, nodes)
    workload.play(world)
