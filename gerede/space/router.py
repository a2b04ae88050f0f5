"""Finding the route for a request, and reading its path and query string.

aiohttp's router cannot be used: it gives `%FF` and `%25FF` one meaning, and refuses braces.
"""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote

import msgspec

from gerede.errors import Invalid, MethodNotAllowed, NotFound
from gerede.questions.queries import Plain
from gerede.records.requests import choices, plain_cause
from gerede.records.roles import OWNER, SPACE_NAME, SPACE_RULE, Caller
from gerede.records.values import Time, normal_name
from gerede.space.calls import Call, Route

_PARAMETER = re.compile(r"\{(\w+)\}")
_PLACE = re.compile(r"(.*) - at `\$\.(\w+)`", re.DOTALL)
_SPACES = "/spaces/"
_is_space_name = re.compile(SPACE_NAME).fullmatch
_TIMES = {"as_of", "since"}


class Router:
    def __init__(self, routes: Iterable[Route]) -> None:
        self._fixed: dict[str, dict[str, Route]] = {}
        # By the part before the first name: the pattern and methods of each path that has it.
        self._named: dict[str, dict[re.Pattern[str], dict[str, Route]]] = {}
        for route in routes:
            if "{" in route.path:
                pattern = re.compile(_PARAMETER.sub("([^/]*)", route.path))
                paths = self._named.setdefault(route.path.partition("/{")[0], {})
                paths.setdefault(pattern, {})[route.method] = route
            else:
                self._fixed.setdefault(route.path, {})[route.method] = route

    def call(self, method: str, target: str, body: bytes | None = None) -> Call[Any]:
        """A whole request, from a caller that may do anything."""
        call = read_call(*self.find(method, target), target, OWNER)
        call.body = body or b""
        return call

    def find(self, method: str, target: str) -> tuple[Route, tuple[str, ...]]:
        """The route, and the names in its path as they were sent."""
        path = target.partition("?")[0]
        methods, names = self._fixed.get(path), tuple[str, ...]()
        if methods is None:
            head = path[: path.find("/", len("/v1/"))] if path.startswith("/v1/") else ""
            for pattern, routes in self._named.get(head, {}).items():
                if match := pattern.fullmatch(path):
                    methods, names = routes, match.groups()
                    break
            else:
                raise NotFound("there is no such path (/docs lists them); a `/` in a name is %2F")
        route = methods.get("GET" if method == "HEAD" else method)
        if route is None:
            raise MethodNotAllowed(", ".join(methods))
        return route, names


def split_space(target: str) -> tuple[str | None, str]:
    """The space that a target begins with, if any, and the rest of it."""
    if not target.startswith(_SPACES):
        return None, target
    name, slash, rest = target.removeprefix(_SPACES).partition("/")
    if not (slash and _is_space_name(name)):
        raise NotFound(f"a space's paths begin /spaces/NAME/, and {SPACE_RULE}")
    return name, slash + rest


def read_call(route: Route, names: tuple[str, ...], target: str, caller: Caller) -> Call[Any]:
    query = _read_query(route.query, target.partition("?")[2])
    return Call(route, target, [*map(read_name, names)], query, caller)


def parameters(route: Route) -> list[str]:
    return _PARAMETER.findall(route.path)


def read_name(text: str) -> str:
    try:
        return normal_name(unquote(text, errors="strict") if "%" in text else text)
    except UnicodeError:
        raise Invalid("a name in the path is not percent-encoded UTF-8") from None
    except ValueError as error:
        raise Invalid(f"in the path: {error}") from None


@lru_cache(1024)
def _read_query(kind: type[Plain], text: str) -> Plain:
    try:
        pairs = parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=32)
        values: dict[str, Any] = {
            name: unicodedata.normalize("NFC", value) for name, value in pairs
        }
        if len(values) < len(pairs):
            raise Invalid("a query parameter is given twice")
        for name in sorted(values.keys() & _TIMES):
            values[name] = _read_time(name, values[name])
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        if place := _PLACE.fullmatch(str(error)):
            cause = plain_cause(place[1]) + choices(kind, place[2])
            raise Invalid(f"query parameter `{place[2]}`: {cause}") from None
        raise Invalid(f"in the query: {plain_cause(str(error))}") from None
    except ValueError:
        raise Invalid("the query is not percent-encoded UTF-8, or has too many parts") from None


def _read_time(name: str, text: str) -> datetime:
    """Strictly: the lax rules for the rest would take `2026` for seconds since 1970."""
    try:
        # An unescaped plus sign arrives as a space.
        time: datetime = msgspec.convert(re.sub(r" (\d\d:\d\d)$", r"+\1", text), Time)
    except msgspec.ValidationError as error:
        raise Invalid(f"query parameter `{name}`: {plain_cause(str(error))}") from None
    return time
