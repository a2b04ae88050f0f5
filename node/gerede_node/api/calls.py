"""What a route is, and what its handler is given."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import Annotated, Any, Generic, TypeVar

from aiohttp import web
from msgspec import Meta, Struct

from gerede.errors import NotYetHeld
from gerede.records.values import Id
from gerede_node.api.gate import Gate
from gerede_node.api.quotas import Quotas
from gerede_node.node import Node
from gerede_node.tokens import Caller, Role
from gerede_node.watchers import ANYTHING

MAX_WAIT_S = 300


class Plain(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """A query string with no parameters."""


class Timed(Plain, frozen=True, kw_only=True):
    after: Annotated[Id | None, Meta(description="Wait until this node holds this record")] = None
    timeout: Annotated[
        float, Meta(ge=0, le=MAX_WAIT_S, description="Seconds to wait for `after`, copies or work")
    ] = 5.0


Q = TypeVar("Q", bound=Plain, covariant=True)


@dataclass(slots=True)
class Call(Generic[Q]):
    node: Node
    quotas: Quotas
    gate: Gate
    request: web.BaseRequest
    caller: Caller
    # The names in the path, in order.
    names: list[str]
    query: Q

    def readmit(self) -> None:
        """A token may expire or be revoked while its request waits."""
        self.gate.admit(self.request.headers)


@dataclass(frozen=True, slots=True)
class Reply:
    body: bytes
    status: int = 200
    content_type: str = "application/json"
    # The subject under which the reply may be cached.
    subject: str | None = None
    headers: Mapping[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    # The least role that may call it. What each role may write is in `access`.
    role: Role
    handler: Callable[[Call[Any]], Awaitable[Reply | web.StreamResponse]]
    summary: str
    query: type[Plain] = Plain
    # Types, for the API's description. A string is a media type that has no schema.
    body: Any = None
    reply: Any = None


async def catch_up(call: Call[Plain], id: str, timeout_s: float) -> None:
    """Waits until this node holds a record."""
    node = call.node
    if node.store.index.standing.known("id", [id]):
        return
    deadline_s = monotonic() + timeout_s
    with call.quotas.waits.hold(call.caller), node.watchers.watching(ANYTHING) as watch:
        while not node.store.index.standing.known("id", [id]):
            if monotonic() >= deadline_s or node.watchers.closing:
                raise NotYetHeld(f"record {id} has not reached this node")
            await watch.wait(deadline_s - monotonic())
    call.readmit()
