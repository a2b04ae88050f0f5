"""Taking writes."""

from collections.abc import Iterator
from time import monotonic
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from gerede.gossip.messages import MAX_MEMBERS
from gerede.records.blocks import encode
from gerede.records.kinds import KINDS_BY_PATH, AnyRecord, Record
from gerede.records.requests import MAX_RECORDS, parse
from gerede_node.api import bodies
from gerede_node.api.access import RULES, authorise, authorise_by_history
from gerede_node.api.calls import Call, Reply, Route, Timed
from gerede_node.tokens import Role
from gerede_node.writer import Written

# The writer's queue bounds how many there are of bodies that have arrived and are this small.
_SMALL_BYTES = 4096


class WriteQuery(Timed, frozen=True, kw_only=True):
    copies: Annotated[
        int, Meta(ge=1, le=MAX_MEMBERS, description="Wait until this many nodes have it on disk")
    ] = 1


class Accepted(Struct):
    """The ids of the records, in order. With `copies`, also how many nodes have them."""

    ids: list[str]
    copies: int | UnsetType = UNSET


def routes() -> Iterator[Route]:
    for path, kind in KINDS_BY_PATH.items():
        yield _route(path, kind, RULES[kind].role, (kind.__doc__ or "").strip())
    yield _route("records", None, Role.AGENT, "Writes records of any kinds, each with its `kind`.")


def _route(path: str, kind: type[Record] | None, role: Role, summary: str) -> Route:
    async def handler(call: Call[WriteQuery]) -> Reply:
        size = bodies.announced_size(call.request)
        if size <= _SMALL_BYTES:
            return await _write(call, kind)
        call.node.writer.check_room()
        with call.quotas.uploads.hold(call.caller, size):
            return await _write(call, kind)

    one: Any = kind or AnyRecord
    body = one | Annotated[list[one], Meta(max_length=MAX_RECORDS)]
    return Route("POST", f"/v1/{path}", role, handler, summary, WriteQuery, body, Accepted)


async def _write(call: Call[WriteQuery], kind: type[Record] | None) -> Reply:
    node, query = call.node, call.query
    whole = call.request.content.is_eof()
    body = await bodies.read(call.request)
    if not whole:
        call.readmit()
    node.writer.check_room()
    records = parse(body, kind)
    by_history = authorise(call.caller, records)
    if by_history:
        await node.slicer.run(authorise_by_history(call.caller, records, node.store.views))
    if query.copies == 1:
        return Reply(encode(Accepted((await node.writer.write(records)).receipt.ids)), 201)
    with call.quotas.waits.hold(call.caller):
        written = await node.writer.write(records, confirm=True)
        reached = await _copies(call, written)
    status = 201 if reached >= query.copies else 202
    return Reply(encode(Accepted(written.receipt.ids, reached)), status)


async def _copies(call: Call[WriteQuery], written: Written) -> int:
    node, log = call.node, call.node.store.log
    if not node.config.secrets:
        return 1
    # A retry is as safe as the first attempt's block is.
    earlier = {log.name_of_block(seq) for seq in written.receipt.held}
    blocks = [log.block(*name) for name in earlier] + ([written.block] if written.block else [])
    return await node.network.copies.wait(
        blocks, call.query.copies, monotonic(), call.query.timeout
    )
