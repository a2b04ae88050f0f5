"""How every read is made: from the right views, in slices, and perhaps after a wait."""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from time import monotonic
from typing import Annotated, Any, TypeVar

from msgspec import Meta

from gerede.records.blocks import encode
from gerede.records.ids import last_id_at, milliseconds
from gerede.records.values import Time
from gerede.store.lists import Window
from gerede.store.views import Views
from gerede.store.work import Work
from gerede_node.api.calls import MAX_WAIT_S, Call, Reply, Route, Timed
from gerede_node.slices import MAX_QUEUED_FOR_LISTS
from gerede_node.tokens import Role

T = TypeVar("T")
Wait = Annotated[float, Meta(ge=0, le=MAX_WAIT_S, description="Seconds to wait for news")]


class Read(Timed, frozen=True, kw_only=True):
    as_of: Annotated[Time | None, Meta(description="Answer from the records up to then")] = None

    @property
    def last_id(self) -> str | None:
        return None if self.as_of is None else last_id_at(milliseconds(self.as_of))


class Paged(Read, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: Annotated[str | None, Meta(description="The `next` of the page before")] = None

    @property
    def window(self) -> Window:
        return Window(self.limit, self.cursor)


def views_for(call: Call[Read]) -> Views:
    return call.node.store.as_of(call.query.last_id)


async def answer(call: Call[Read], question: Callable[[Views], Work[T]]) -> T:
    if isinstance(call.query, Paged):
        call.node.slicer.check_room(MAX_QUEUED_FOR_LISTS)
    return await call.node.slicer.run(question(views_for(call)), call.query.timeout)


async def wait_for(
    call: Call[Read],
    question: Callable[[Views], Work[T]],
    is_news: Callable[[T], object],
    wait_s: float,
    topics: Iterable[Hashable],
) -> T:
    """Asks again whenever a topic stirs. When the time is up, the last answer stands."""
    watchers, deadline_s = call.node.watchers, monotonic() + wait_s
    if not wait_s:
        return await answer(call, question)
    with call.quotas.waits.hold(call.caller), watchers.watching(*topics) as watch:
        while True:
            found = await answer(call, question)
            if is_news(found) or watchers.closing or monotonic() >= deadline_s:
                return found
            await watch.wait(deadline_s - monotonic())
            call.readmit()


def read_route(
    path: str,
    summary: str,
    reply: Any,
    question: Callable[..., Work[Any]],
    query: type[Read] = Read,
    subject: Callable[..., str] | None = None,
) -> Route:
    """A route that answers `question(views, query, *names)`, and is cached under its `subject`."""

    async def handler(call: Call[Read]) -> Reply:
        found = await answer(call, lambda views: question(views, call.query, *call.names))
        return Reply(encode(found), subject=subject(*call.names) if subject else None)

    return get(path, summary, reply, handler, query)


def get(
    path: str,
    summary: str,
    reply: Any,
    handler: Callable[[Call[Any]], Awaitable[Any]],
    query: type[Timed] = Read,
) -> Route:
    return Route("GET", path, Role.READER, handler, summary, query, reply=reply)
