"""The routes that tell who knows what, and wait until they do."""

from typing import Annotated

from msgspec import Meta, field

from gerede.model.knowledge import FactAnswer, KnowsAnswer, LineageItem
from gerede.records.blocks import encode
from gerede.records.ids import last_id_at
from gerede.records.kinds import Announcement
from gerede.records.subjects import FACT, LINEAGE, subject
from gerede.records.values import Name
from gerede.store import answers, history, lists
from gerede.store.lists import Listing
from gerede.store.views import Views
from gerede.store.work import Work
from gerede_node.api.calls import Call, Reply
from gerede_node.api.reading import Paged, Read, Wait, answer, get, read_route, wait_for

# A delivery that is this old and still lacks its announcement no longer holds up an inbox.
_ORPHANED_MS = 10 * 60 * 1000


class FactQuery(Read, frozen=True, kw_only=True):
    wait: Wait = 0.0
    explain: bool = False


class FactsQuery(Paged, frozen=True, kw_only=True):
    prefix: Name | None = None


class KnowsQuery(Read, frozen=True, kw_only=True):
    wait: Wait = 0.0
    announcer: Annotated[Name | None, Meta(description="Count only this announcer")] = field(
        default=None, name="from"
    )


class LineageQuery(Paged, frozen=True, kw_only=True):
    wait: Wait | None = None


async def _knows(call: Call[KnowsQuery]) -> Reply:
    agent, fact = call.names
    found = await wait_for(
        call,
        lambda views: answers.knows(views, agent, fact, call.query.announcer),
        lambda found: found.knows,
        call.query.wait,
        (subject(FACT, fact), subject(LINEAGE, agent)),
    )
    return Reply(encode(found), subject=subject(FACT, fact))


async def _fact(call: Call[FactQuery]) -> Reply:
    about = subject(FACT, call.names[0])
    found = await wait_for(
        call,
        lambda views: answers.fact(views, call.names[0], call.query.explain),
        lambda found: found.announced,
        call.query.wait,
        (about,),
    )
    return Reply(encode(found), subject=about)


async def _lineage(call: Call[LineageQuery]) -> Reply:
    agent, query, log = call.names[0], call.query, call.node.store.log
    if query.wait is None:
        known = await answer(call, lambda views: lists.lineage(views, agent, query.window))
        return Reply(encode(known))
    seq = history.seq_at(log, query.cursor) if query.cursor else 0

    def look(views: Views) -> Work[list[LineageItem]]:
        nonlocal seq
        recent = last_id_at(call.node.clock.wall_ms() - _ORPHANED_MS)
        items, seq = yield from history.inbox(views, agent, seq, query.limit, recent)
        return items

    # An announcement is news if its delivery has overtaken it.
    items = await wait_for(call, look, len, query.wait, (subject(LINEAGE, agent), Announcement))
    return Reply(encode(Listing(items, history.cursor_at(log, seq))))


ROUTES = [
    get(
        "/v1/agents/{agent}/knows/{fact}",
        "Whether an agent knows a fact. `wait` holds the request until it does.",
        KnowsAnswer,
        _knows,
        KnowsQuery,
    ),
    get(
        "/v1/facts/{fact}",
        "Who knows a fact. `wait` holds the request until it is announced.",
        FactAnswer,
        _fact,
        FactQuery,
    ),
    read_route(
        "/v1/facts",
        "Facts, by name.",
        Listing[FactAnswer],
        lambda views, query: lists.facts(views, query.window, query.prefix or ""),
        FactsQuery,
    ),
    get(
        "/v1/agents/{agent}/lineage",
        "The facts that an agent knows. With `wait` it is an inbox, in order of arrival.",
        Listing[LineageItem],
        _lineage,
        LineageQuery,
    ),
]
