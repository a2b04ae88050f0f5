"""A space's routes: one for each kind of record and each question, its streams, and its status."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, cast

from msgspec import UNSET, Meta
from msgspec.structs import replace

from gerede.errors import Overloaded
from gerede.questions import history
from gerede.questions.erasure import aim
from gerede.questions.queries import LineageQuery, SubjectQuery, Timed
from gerede.questions.scores import scores
from gerede.questions.table import QUESTIONS, Question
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
from gerede.replies import MAX_MEMBERS, Accepted, Identity, Status
from gerede.space import learning, naming, recall, streams, traces
from gerede.space.access import authorise, authorise_by_history, is_party
from gerede.space.calls import Call, Reply, Route
from gerede.space.service import Service
from gerede.views.views import Views
from gerede.work import Task, Work, done

# The write stands, so its reply does not wait long for what it brought about.
_AFTERWORD_S = 0.5
# The entries in a body of this size keep the writer for a few milliseconds.
_BRIEF_BYTES = 16 << 10


class WriteQuery(Timed, frozen=True, kw_only=True):
    copies: Annotated[
        int, Meta(ge=1, le=MAX_MEMBERS, description="Wait until this many nodes have it on disk")
    ] = 1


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
    if len(records) == 1 and isinstance(only := records[0], Resolution):
        with suppress(Overloaded):
            ask = partial(scores, about=only.subjects()[0], slot=only.slot)
            accepted.scores = yield from service.read(ask, _AFTERWORD_S)
    elif run := _only_run(records):
        with suppress(Overloaded):
            verdict = yield from service.read(lambda it: it.trust.verdict(*run), _AFTERWORD_S)
            accepted.alarms, accepted.loop = verdict.alarms, verdict.loop or UNSET
    if kind is Memory:
        memories = cast(list[Memory], records)
        # A retry is not stamped.
        accepted.claims = [it.claim or memory_name(it.text) for it in memories]
        if len(memories) == 1 and cast(MemoryQuery, call.query).similar:
            with suppress(Overloaded):
                accepted.similar = yield from recall.similar(service, memories[0], _AFTERWORD_S)
    return Reply(encode(accepted), 201 if is_done else 202)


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


def _only_run(records: Sequence[Record]) -> tuple[str, str] | None:
    """The agent and the run, if all the records are entries of one."""
    if not records or not isinstance(first := records[0], Entry):
        return None
    run = first.subjects()
    return (first.about, first.run or "") if all(it.subjects() == run for it in records) else None


def _write_copies(
    service: Service, records: Sequence[Record], call: Call[WriteQuery]
) -> Task[Accepted]:
    query = call.query
    written = yield from service.writer.write(records, call.caller, confirm=True)
    reached = yield from service.copies.wait(written.sought, query.copies, query.timeout)
    return Accepted(written.ids, reached)


def _ask(question: Question, service: Service, call: Call[Any]) -> Task[Reply]:
    query, store = call.query, service.store
    is_inbox = isinstance(query, LineageQuery) and query.wait is not None

    def answer(_: Views) -> Work[Any]:
        nonlocal query
        views = store.as_of(query.last_id)
        if not is_inbox:
            return (yield from question.answer(views, query, *call.names))
        page = yield from history.inbox(views, query, call.names[0], service.clock().wall_ms)
        # The next look goes on from where this one ended.
        query = replace(query, cursor=page.next)
        return page

    if wait_s := getattr(query, "wait", None):
        found = yield from service.wait_for(call, answer, question.is_news, wait_s)
    elif question.is_survey:
        with service.quotas.surveys.hold(call.caller):
            found = yield from service.read(answer)
    elif question.is_kept and "?" not in call.target:
        kept = yield from service.read(
            lambda views: store.replies.make(call.target, _reply(call.route, answer(views))),
            query.timeout,
        )
        return kept[1]
    else:
        found = yield from service.read(answer, query.timeout)
    return Reply(encode(found))


def _reply(route: Route, answer: Work[Any]) -> Work[tuple[Route, Reply]]:
    return route, Reply(encode((yield from answer)))


def _status(service: Service, call: Call[Timed]) -> Task[Reply]:
    return done(Reply(encode(service.status())))


def _whoami(service: Service, call: Call[SubjectQuery]) -> Task[Reply]:
    caller, about = call.caller, call.query.subject
    admitted = (it for it in ROUTES if it.method == "POST" and it.admits(caller))
    posts = sorted(it.path.removeprefix("/v1/") for it in admitted)
    if about and Resolution.path in posts:
        ask = partial(is_party, caller, about)
        if (yield from service.read(ask, call.query.timeout)):
            posts.remove(Resolution.path)
    role, is_admin = caller.role.name.lower(), caller.role is Role.ADMIN
    return Reply(encode(Identity(caller.name, role, caller.space, posts, is_admin)))


def _writes() -> Iterator[Route]:
    for path, kind in (*KINDS_BY_PATH.items(), ("records", None)):
        one: Any = kind or AnyRecord
        summary = kind.__doc__ if kind else "Writes records of any kinds, each with its `kind`."
        body = one | Annotated[list[one], Meta(max_length=MAX_RECORDS)]
        role, handler = kind.role if kind else Role.AGENT, partial(_write, kind)
        query = MemoryQuery if kind is Memory else WriteQuery
        yield Route("POST", f"/v1/{path}", role, handler, summary or "", query, body, Accepted)


ROUTES = [
    *_writes(),
    *(
        Route("GET", it.path, it.role, partial(_ask, it), it.summary, it.query, reply=it.reply)
        for it in QUESTIONS
    ),
    *learning.ROUTES,
    *naming.ROUTES,
    *recall.ROUTES,
    *streams.ROUTES,
    *traces.ROUTES,
    Route(
        "GET", "/v1/status", Role.MONITOR, _status, "This node and its peers.", Timed, None, Status
    ),
    Route(
        "GET",
        "/v1/whoami",
        Role.MONITOR,
        _whoami,
        "The caller's name and role, and what it may write, at all or about one claim or case.",
        SubjectQuery,
        reply=Identity,
    ),
]
