"""The routes that write: one for each kind of record, and one for any."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, cast

from msgspec import UNSET, Meta

from gerede.errors import Overloaded
from gerede.model.limits import Room, size_of
from gerede.questions.erasure import aim
from gerede.questions.queries import Timed
from gerede.questions.scores import scores
from gerede.records.blocks import encode
from gerede.records.ids import MAX_LEAD_MS, last_id_at
from gerede.records.kinds import (
    KINDS_BY_PATH,
    AnyRecord,
    Entry,
    Erasure,
    Memory,
    Record,
    Resolution,
)
from gerede.records.requests import MAX_RECORDS, no_such_target, parsing
from gerede.records.roles import Role
from gerede.records.values import memory_name
from gerede.replies import MAX_MEMBERS, Accepted, Afterword
from gerede.space import recall
from gerede.space.access import authorise, authorise_by_history
from gerede.space.calls import Call, Reply, Route
from gerede.space.service import Service
from gerede.views.views import Views
from gerede.work import Task, Work

# The write stands, so its reply does not wait long for what it brought about.
_AFTERWORD_S = 0.5
# The entries in a body of this size keep the writer for a few milliseconds.
_BRIEF_BYTES = 16 << 10


class WriteQuery(Timed, frozen=True, kw_only=True):
    copies: Annotated[
        int, Meta(ge=1, le=MAX_MEMBERS, description="Wait until this many nodes have it on disk")
    ] = 1
    each: Annotated[bool, Meta(description="Tell what each record has brought about")] = False


class MemoryQuery(WriteQuery, frozen=True, kw_only=True):
    similar: Annotated[bool, Meta(description="Also tell the claims that are close")] = False


def _write(kind: type[Record] | None, service: Service, call: Call[WriteQuery]) -> Task[Reply]:
    service.writer.check_room(call.caller)
    records, wanted = (yield from parsing(call.body, kind)), call.query.copies
    if authorise(call.caller, records):
        yield from service.read(partial(authorise_by_history, call.caller, records))
    count, is_erasing = len(records), Erasure in set(map(type, records))
    if is_erasing:
        records = yield from service.read(partial(_aimed, service, records))
    if len(call.body) > _BRIEF_BYTES and kind in (None, Entry):
        yield from service.read(partial(service.store.richness.measure_ahead, records))
    if wanted == 1:
        accepted = Accepted((yield from service.writer.write(records, call.caller)).ids)
    else:
        with service.quotas.waits.hold(call.caller):
            accepted = yield from _write_copies(service, records, call)
    is_done = (accepted.copies or 1) >= wanted
    if is_erasing:
        del accepted.ids[count:]
        try:
            yield from service.await_erasures(call.query.timeout)
        except Overloaded:
            is_done = False
    if call.query.each:
        accepted.each = yield from _tell_each(service, records[:count], call.query)
    else:
        yield from _tell(service, records, call.query, _AFTERWORD_S, accepted)
    return Reply(encode(accepted), 201 if is_done else 202)


def _tell(
    service: Service, records: list[Record], query: WriteQuery, within_s: float, told: Afterword
) -> Task[None]:
    """With no time, it tells only what takes no read."""
    if isinstance(query, MemoryQuery):
        # A retry is not stamped.
        told.claims = [it.claim or memory_name(it.text) for it in cast(list[Memory], records)]
    with suppress(Overloaded):
        match records if within_s > 0 else None:
            case [Resolution() as only]:
                ask = partial(scores, about=only.subjects()[0], slot=only.slot)
                told.scores = yield from service.read(ask, within_s)
            case [Memory() as only] if isinstance(query, MemoryQuery) and query.similar:
                told.similar = yield from recall.similar(service, only, within_s)
            case [Entry() as first, *rest] if all(it.subjects() == first.subjects() for it in rest):
                run = first.about, first.run or ""
                verdict = yield from service.read(lambda it: it.trust.verdict(*run), within_s)
                told.alarms, told.loop = verdict.alarms, verdict.loop or UNSET


def _tell_each(service: Service, records: list[Record], query: WriteQuery) -> Task[list[Afterword]]:
    each, room, until_s = [], Room(), service.clock().monotonic_s + query.timeout
    for record in records:
        left_s = 0 if room.is_full else min(until_s - service.clock().monotonic_s, _AFTERWORD_S)
        yield from _tell(service, [record], query, left_s, told := Afterword())
        each.append(told)
        room.take(size_of(told))
        yield None
    return each


def _aimed(service: Service, records: list[Record], views: Views) -> Work[list[Record]]:
    """With each erasure as it is stored. If one takes several records, the others come last."""
    register, aimed, further = views.index.register, list(records), list[Record]()
    lowest_id = register.greatest_up_to(last_id_at(service.clock().wall_ms + MAX_LEAD_MS))
    for index, it in enumerate(records):
        if isinstance(it, Erasure) and not it.id:
            # If it has gone already, this is a retry.
            if it.target and not (
                register.with_id(it.target) or it.target in service.store.erasures
            ):
                raise no_such_target(index)
            aimed[index], *more = yield from aim(views, it, lowest_id)
            further += more
    return aimed + further


def _write_copies(
    service: Service, records: Sequence[Record], call: Call[WriteQuery]
) -> Task[Accepted]:
    query = call.query
    written = yield from service.writer.write(records, call.caller, confirm=True)
    reached = yield from service.copies.wait(written.sought, query.copies, query.timeout)
    return Accepted(written.ids, reached)


def _routes() -> Iterator[Route]:
    for path, kind in (*KINDS_BY_PATH.items(), ("records", None)):
        one: Any = kind or AnyRecord
        summary = kind.__doc__ if kind else "Writes records of any kinds, each with its `kind`."
        body = one | Annotated[list[one], Meta(max_length=MAX_RECORDS)]
        role, handler = kind.role if kind else Role.AGENT, partial(_write, kind)
        query = MemoryQuery if kind is Memory else WriteQuery
        yield Route("POST", f"/v1/{path}", role, handler, summary or "", query, body, Accepted)


ROUTES = list(_routes())
