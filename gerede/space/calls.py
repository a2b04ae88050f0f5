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
)
from gerede.questions.queries import Plain
from gerede.records.blocks import encode
from gerede.records.roles import Caller, Role
from gerede.replies import Problem
from gerede.work import Task

Q = TypeVar("Q", bound=Plain, covariant=True)

JSON_TYPE = "application/json"
PROBLEM_TYPE = "application/problem+json"


@dataclass(slots=True)
class Reply:
    body: bytes
    status: int = 200
    content_type: str = JSON_TYPE
    headers: Mapping[str, str] | None = None
    # A stream: the rest of the body. Its driver sends each piece that it yields, and closes it.
    rest: Task[None] | None = None


@dataclass(frozen=True, slots=True)
class Dialect:
    """What a route's bodies and errors may look like. Another protocol can have its own."""

    media_types: tuple[str, ...] = (JSON_TYPE,)
    encodings: tuple[str, ...] = ()
    # Takes the error and the request's media type.
    refuse: Callable[[RequestError, str], Reply] = lambda error, _: problem(error)
    refusal: type[Problem] = Problem


NATIVE = Dialect()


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
    dialect: Dialect = NATIVE
    # Whether it bears on more than one space, so that no token for one may call it.
    is_of_cluster: bool = False

    def admits(self, caller: Caller) -> bool:
        return caller.role >= self.role and not (self.is_of_cluster and caller.space)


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
    media: str = JSON_TYPE
    is_compressed: bool = False


def problem(error: RequestError) -> Reply:
    """An error as RFC 9457 has it."""
    headers = {}
    match error:
        case Overloaded():
            headers["Retry-After"] = "1"
        case TooManyOpen():
            headers["Retry-After"] = str(error.retry_after_s)
        case MethodNotAllowed():
            headers["Allow"] = str(error)
    return Reply(encode(problem_of(error)), error.status, PROBLEM_TYPE, headers)


def problem_of(error: RequestError) -> Problem:
    detail = f"this path takes only {error}" if isinstance(error, MethodNotAllowed) else str(error)
    return Problem("about:blank", HTTPStatus(error.status).phrase, error.status, detail)
