"""A tool's arguments: a schema that the strictest hosts take, and a reading that forgives a model.

The SDK's own would put `anyOf` into schemas, ignore misspelt names, and parse some strings as JSON.
"""

import inspect
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, get_args, get_origin

import msgspec

from gerede.errors import Invalid

# Some hosts refuse a value of no one type, so any JSON is asked for as text. It is taken as it is.
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", Any: "string"}


def schema(tool: Callable[..., Any]) -> dict[str, Any]:
    properties: dict[str, dict[str, object]] = {}
    for name, parameter in (parameters := _parameters(tool)).items():
        type, meta = _described(parameter)
        facets = {"description": meta.description, "minimum": meta.ge, "maximum": meta.le}
        properties[name] = {"type": _TYPES[type]}
        properties[name] |= {key: it for key, it in facets.items() if it is not None}
    required = [name for name, it in parameters.items() if it.default is it.empty]
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def read(tool: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Null and the empty text stand for a default, "3" for 3, and 3 for "3"."""
    parameters, arguments = _parameters(tool), {}
    for name in sorted(given.keys() - parameters.keys()):
        hint = "".join(f" Did you mean `{it}`?" for it in get_close_matches(name, parameters, 1))
        raise Invalid(f"`{name:.100}` is not among the arguments: {', '.join(parameters)}.{hint}")
    for name, parameter in parameters.items():
        (type, meta), value = _described(parameter), given.get(name)
        if parameter.default is not parameter.empty and value in (None, ""):
            continue
        if name not in given:
            raise Invalid(f"`{name}` is missing")
        if type is str and isinstance(value, int | float) and not isinstance(value, bool):
            value = str(value)
        try:
            arguments[name] = msgspec.convert(value, Annotated[type, meta], strict=False)
        except msgspec.ValidationError as error:
            raise Invalid(f"`{name}`: {error}") from None
    return arguments


def _parameters(tool: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(tool).parameters


def _described(parameter: inspect.Parameter) -> tuple[Any, msgspec.Meta]:
    given = parameter.annotation
    type, meta = get_args(given) if get_origin(given) is Annotated else (given, msgspec.Meta())
    # Of `float | None`, the first.
    return next(iter(get_args(type)), type), meta
