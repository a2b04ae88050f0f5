"""Reading a scenario file."""

import math
import re
import tomllib
from datetime import date, time
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from gerede.errors import ScenarioError
from gerede.records.requests import plain_cause
from gerede.simulator.steps import STEPS, Step
from gerede.simulator.world import MAX_NODES

T = TypeVar("T")

MAX_FILE_BYTES = 1 << 20

_STEP_HEADER = re.compile(r"""\s*\[\[\s*["']?step["']?\s*\]\]""")
_FIELD = re.compile(r" - at `\$\.?([^`]*)`$")


class _File(Struct, forbid_unknown_fields=True):
    step: Annotated[list[dict[str, Any]], Meta(min_length=1)]
    about: str = ""
    nodes: Annotated[int, Meta(ge=1, le=MAX_NODES)] = 3
    push: bool = True


class Scenario(NamedTuple):
    about: str
    nodes: int
    push: bool
    # Each with its place in the file.
    steps: list[tuple[str, Step]]


def load(path: Path) -> Scenario:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ScenarioError(f"{path}: a scenario is at most 1 MiB")
        return parse(data.decode("utf-8-sig"), str(path))
    except OSError as error:
        raise ScenarioError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ScenarioError(f"{path}, line {line}: not UTF-8; save the file as UTF-8") from None


def parse(text: str, name: str = "the scenario") -> Scenario:
    try:
        file = _convert(tomllib.loads(text), _File, name)
        # The TOML parser keeps no places, so they are those of the headers, if each step has one.
        lines = [at for at, line in enumerate(text.split("\n"), 1) if _STEP_HEADER.match(line)]
        steps = []
        for index, table in enumerate(file.step):
            line = f", line {lines[index]}" if len(lines) == len(file.step) else ""
            place = f"{name}{line}, step {index + 1}"
            steps.append((place, _step(_as_json(table, place), place)))
    except ValueError as error:
        raise ScenarioError(f"{name}: {error}") from None
    except RecursionError:
        raise ScenarioError(f"{name}: it is nested too deeply") from None
    return Scenario(file.about.strip() or name, file.nodes, file.push, steps)


def _step(table: dict[str, Any], place: str) -> Step:
    verbs = [key for key in table if key in STEPS]
    if len(verbs) > 1:
        raise ScenarioError(f"{place}: `{verbs[0]}` and `{verbs[1]}` each need their own [[step]]")
    if not verbs:
        found = ", ".join(table) or "nothing"
        raise ScenarioError(f"{place}: it has {found}, and needs one of {', '.join(STEPS)}")
    return _convert(table, STEPS[verbs[0]], place)


def _convert(table: dict[str, Any], kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, *field = _FIELD.split(str(error))
        named = "matching regex" in cause
        cause = "a node's name has only letters, digits and . _ -" if named else plain_cause(cause)
        raise ScenarioError(f"{place}: {f'`{field[0]}`: ' if field else ''}{cause}") from None


def _as_json(value: Any, place: str) -> Any:
    """TOML has no null and JSON no nan, so the one stands for the other."""
    match value:
        case dict():
            return {key: _as_json(item, place) for key, item in value.items()}
        case list():
            return [_as_json(item, place) for item in value]
        case float() if math.isinf(value):
            raise ScenarioError(f"{place}: a number is infinite")
        case float() if math.isnan(value):
            return None
        case date() | time():
            return msgspec.to_builtins(value)
    return value
