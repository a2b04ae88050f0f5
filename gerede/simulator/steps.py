"""The steps of a story. Each is a table in a scenario file, named by its first field."""

import re
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from gerede.errors import RequestError, ScenarioError
from gerede.records.blocks import encode
from gerede.records.requests import parse
from gerede.records.roles import DEFAULT_SPACE, SpaceName
from gerede.records.values import ID_PATTERN
from gerede.simulator import questions
from gerede.simulator.network import Cut, Weather
from gerede.simulator.process import Phase
from gerede.simulator.report import brief
from gerede.simulator.witness import Violation
from gerede.simulator.world import DEADLINE_S, World
from gerede.space import LOG_FILE, VIEWS_FILE

Node = Annotated[str, Meta(pattern=r"^[\w.-]{1,64}$(?!\n)")]
Nodes = Annotated[list[Node], Meta(min_length=1)]
# Seconds, or a number with a unit.
Duration = float | str

_DAY_S = 86_400
_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": _DAY_S, "y": 365 * _DAY_S}
_DURATION = re.compile(r"([-+]?[0-9]+(?:\.[0-9]+)?) ?(ms|[smhdy])")
_MAX_WAIT_S = 3600
# Any further back, and a clock would be before 1970.
_MAX_SKEW_S = 50 * _UNITS_S["y"]
_MAX_WATCHED = 8
# Enough for a node to note a change to its list of spaces.
_LISTING_S = 0.1
_TOLERANCE = 0.0005


class Step(Struct, forbid_unknown_fields=True):
    def play(self, world: World) -> None:
        raise NotImplementedError


class Write(Step):
    write: dict[str, Any] | Annotated[list[dict[str, Any]], Meta(min_length=1)]
    on: Node
    space: SpaceName = DEFAULT_SPACE
    # A name for its last record, which a later retraction or erasure can give as its `target`.
    label: str | None = None
    # Words of the error that it must get.
    fails: Annotated[str, Meta(min_length=1)] | None = None

    def play(self, world: World) -> None:
        records = self.write if isinstance(self.write, list) else [self.write]
        try:
            aimed = [_aimed(it, world.labels) for it in records]
            request = world.write(self.on, aimed, space=self.space)
        except RequestError as error:
            raise ScenarioError(str(error)) from None
        more = f" and {len(records) - 1} more" if len(records) > 1 else ""
        fields = " ".join(
            f"{name}={brief(it)}" for name, it in records[0].items() if name != "kind"
        )
        world.tell(f"{self.on} is sent: {records[0]['kind']} {fields}{more}")
        world.scheduler.run_until(request.is_over, DEADLINE_S)
        if request.ids is None:
            world.tell(f"the write fails: {request.error}")
            if not self.fails or self.fails not in str(request.error):
                raise Violation("expectation", f"the write failed: {request.error}")
            return
        if self.fails:
            raise Violation("expectation", "the write should have failed, and was acknowledged")
        if self.label:
            world.labels[self.label] = request.ids[-1]
        for path in filter(None, map(questions.topic, parse(encode(request.records)))):
            if len(world.watched) < _MAX_WATCHED and self.space == DEFAULT_SPACE:
                world.watched.setdefault(path, [])


class Read(Step):
    read: str
    on: Node | Nodes | None = None
    space: SpaceName = DEFAULT_SPACE
    expect: Annotated[dict[str, Any], Meta(min_length=1)] | None = None

    def play(self, world: World) -> None:
        path = self.read.removeprefix("/").removeprefix("v1/")
        world.open(self.space)
        nodes = [self.on] if isinstance(self.on, str) else self.on or ()
        beliefs = world.beliefs(path, nodes, self.space)
        if not beliefs:
            raise ScenarioError("every node is down")
        if not self.expect or path not in world.watched or self.space != DEFAULT_SPACE:
            world.tell(path, beliefs)
        else:
            world.observe()
        for belief in beliefs if self.expect else ():
            if cause := _mismatch(self.expect, belief.answer, ""):
                raise Violation("expectation", f"{path} on {belief.nodes[0]}: {cause}")


class CreateSpace(Step):
    create_space: SpaceName
    on: Node

    def play(self, world: World) -> None:
        world.tell(f"{self.on} is asked to make the space {self.create_space}")
        world.process(self.on).create_space(self.create_space)
        world.scheduler.run(_LISTING_S)


class DeleteSpace(Step):
    delete_space: SpaceName
    on: Node

    def play(self, world: World) -> None:
        world.tell(f"{self.on} is asked to delete the space {self.delete_space}")
        world.deleted.add(self.delete_space)
        world.process(self.on).delete_space(self.delete_space)
        world.scheduler.run(_LISTING_S)


class Wait(Step):
    wait: Duration

    def play(self, world: World) -> None:
        world.scheduler.run(_seconds("wait", self.wait, 0, _MAX_WAIT_S))
        world.observe()


class Partition(Step):
    partition: list[Nodes]
    one_way: bool = False
    flap: Duration | None = None

    def play(self, world: World) -> None:
        sides = [frozenset(world.machine(it).address for it in side) for side in self.partition]
        flap_s = None if self.flap is None else _seconds("flap", self.flap, 0.001, _MAX_WAIT_S)
        cut = Cut(tuple(sides), self.one_way, flap_s, world.scheduler.now_s)
        if sides and not cut.parts(world.machines):
            raise ScenarioError("this partition parts no two nodes; give each side its own list")
        world.network.cut = cut
        rest = [node for node in world.machines if not any(node in side for side in sides)]
        shown = " | ".join(" ".join(side) for side in (*self.partition, rest) if side)
        manner = ", but the first side is still heard" * self.one_way
        manner += f", on and off every {flap_s:g} s" if flap_s else ""
        world.tell(f"partition {shown}{manner}" if sides else "the partition ends")


class Network(Step):
    network: Weather

    def play(self, world: World) -> None:
        it = world.network.weather = self.network
        faults = f"loses {it.loss:.0%}, repeats {it.duplication:.0%}, reorders {it.reordering:.0%}"
        world.tell(f"the network {faults} and takes {it.delay_ms:g} ms")


class Settle(Step):
    settle: bool

    def play(self, world: World) -> None:
        _insist("settle", self.settle)
        world.settle()


class Heal(Step):
    heal: bool

    def play(self, world: World) -> None:
        _insist("heal", self.heal)
        world.observe()
        world.tell("the network heals")
        world.heal()
        world.settle()


class Crash(Step):
    crash: Node
    after: Phase | None = None

    def play(self, world: World) -> None:
        if self.after:
            world.set_trap(self.crash, self.after)
        else:
            world.stop(world.process(self.crash).address)
            world.tell(f"{self.crash} crashes")


class Stop(Step):
    stop: Node

    def play(self, world: World) -> None:
        world.stop(world.process(self.stop).address, orderly=True)
        world.tell(f"{self.stop} stops")


class Start(Step):
    start: Node

    def play(self, world: World) -> None:
        world.tell(f"{self.start} starts again")
        world.start(self.start)


class Join(Step):
    join: Node

    def play(self, world: World) -> None:
        world.tell(f"{self.join} joins")
        world.add(self.join)


class Leave(Step):
    leave: Node

    def play(self, world: World) -> None:
        if list(world.machines) == [self.leave]:
            raise ScenarioError("the last node cannot leave")
        world.retire(self.leave)
        world.tell(f"{self.leave} leaves for good")


class Wipe(Step):
    wipe: Node

    def play(self, world: World) -> None:
        world.tell(f"{self.wipe} starts again with an empty disk")
        world.wipe(self.wipe)


class Backup(Step):
    backup: Node

    def play(self, world: World) -> None:
        world.back_up(self.backup)
        world.tell(f"{self.backup} is backed up")


class Restore(Step):
    restore: Node

    def play(self, world: World) -> None:
        world.tell(f"{self.restore} starts again from its backup")
        world.restore(self.restore)


class Clone(Step):
    clone: Node
    to: Node

    def play(self, world: World) -> None:
        world.tell(f"{self.to} starts on a copy of {self.clone}'s directory, under the same name")
        world.add(self.to, world.machine(self.clone))


class Clock(Step):
    clock: Duration
    on: Node

    def play(self, world: World) -> None:
        skew_s = _seconds("clock", self.clock, -_MAX_SKEW_S, _MAX_SKEW_S)
        world.machine(self.on).skew_ms = round(skew_s * 1000)
        unit = "" if isinstance(self.clock, str) else " s"
        error = f"off by {self.clock}{unit}" if skew_s else "right"
        world.tell(f"{self.on}'s clock is {error}")


class FailCommits(Step):
    fail_commits: Annotated[int, Meta(ge=0)]
    on: Node

    def play(self, world: World) -> None:
        world.machine(self.on).failing_commits = self.fail_commits
        world.tell(f"{self.on}'s disk is full for its next commits: {self.fail_commits}")


class Flip(Step):
    flip: Node
    file: Literal["log", "views"] = "log"
    space: SpaceName = DEFAULT_SPACE

    def play(self, world: World) -> None:
        world.flip(self.flip, LOG_FILE if self.file == "log" else VIEWS_FILE, self.space)
        where = f" of {self.space}" * (self.space != DEFAULT_SPACE)
        world.tell(f"a bit flips in {self.flip}'s {self.file}{where}")


STEPS = {kind.__struct_fields__[0]: kind for kind in Step.__subclasses__()}


def _aimed(record: dict[str, Any], labels: dict[str, str]) -> dict[str, Any]:
    target = record.get("target")
    if not isinstance(target, str) or (target not in labels and re.match(ID_PATTERN, target)):
        return record
    if target not in labels:
        raise ScenarioError(f"`target`: no earlier write has the label {target!r}")
    return record | {"target": labels[target]}


def _insist(field: str, value: bool) -> None:
    if not value:
        raise ScenarioError(f"`{field}` can only be true")


def _seconds(field: str, duration: Duration, least: float, most: float) -> float:
    if isinstance(duration, str):
        if not (match := _DURATION.fullmatch(duration.strip())):
            units = ", ".join(_UNITS_S)
            raise ScenarioError(f"`{field}`: {duration!r} is not a number with one of {units}")
        duration = float(match[1]) * _UNITS_S[match[2]]
    if not least <= duration <= most:
        raise ScenarioError(f"`{field}` must be from {least:,} to {most:,} seconds")
    return duration


def _mismatch(expected: Any, found: Any | UnsetType, place: str) -> str | None:
    """Why an answer does not fit. A table names only the fields that matter."""
    if isinstance(expected, dict) and isinstance(found, dict):
        pairs = [(it, found.get(name, UNSET), f"{place}.{name}") for name, it in expected.items()]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        pairs = [(it, found[index], f"{place}[{index}]") for index, it in enumerate(expected)]
    elif found is UNSET:
        return f"the answer has no `{place[1:]}`"
    elif _is_same(expected, found):
        return None
    else:
        return f"`{place[1:]}` is {brief(found)}, not {brief(expected)}"
    return next(filter(None, (_mismatch(*pair) for pair in pairs)), None)


def _is_same(expected: Any, found: Any) -> bool:
    if {type(expected), type(found)} in ({float}, {int, float}):
        return bool(abs(expected - found) <= _TOLERANCE)
    return type(expected) is type(found) and bool(expected == found)
