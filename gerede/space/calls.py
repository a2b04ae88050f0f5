"""What a route is, what its handler is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Generic, TypeVar

from gerede.errors import (
    MethodNotAllowed,
    Overloaded,
    RequestError,
    TooManyOpen,
    Unauthenticated,
)
from gerede.questions.queries import Plain
from gerede.records.blocks import encode
from gerede.records.roles import Caller, Role
from gerede.replies import Problem
from gerede.work import Task

Q = TypeVar("Q", bound=Plain, covariant=True)

PROBLEM_TYPE = "application/problem+json"


@dataclass(slots=True)
class Reply:
    body: bytes
    status: int = 200
    content_type: str = "application/json"
    headers: Mapping[str, str] | None = None
    # A stream: the rest of the body. Its driver sends each piece that it yields, and closes it.
    rest: Task[None] | None = None


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    # The least role that may call it. What each role may write is in `access`.
    role: Role
    # Takes whatever serves the route, and the call.
    handler: Callable[[Any, "Call[Any]"], Task[Reply]]
    summary: str
    query: type[Plain] = Plain
    # Types, for the API's description. A string is a media type that has no schema.
    body: Any = None
    reply: Any = None


@dataclass(slots=True)
class Call(Generic[Q]):
    route: Route
    # The path and the query, as they were sent.
    target: str
    # The names in the path, in order.
    names: list[str]
    query: Q
    caller: Caller
    body: bytes = b""
    last_event: str | None = None


def problem(error: RequestError) -> Reply:
    """An error as RFC 9457 has it."""
    detail, headers = str(error), {}
    match error:
        case Overloaded() | TooManyOpen():
            headers["Retry-After"] = "1"
        case Unauthenticated():
            headers["WWW-Authenticate"] = "Bearer"
        case MethodNotAllowed():
            detail, headers["Allow"] = f"this path takes only {error}", str(error)
    body = Problem("about:blank", HTTPStatus(error.status).phrase, error.status, detail)
    return Reply(encode(body), error.status, PROBLEM_TYPE, headers)
