"""A space's routes: one for each kind of record and each question, its streams, and its status."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from gerede.questions import history
from gerede.questions.queries import LineageQuery, SubjectQuery, Timed
from gerede.questions.table import QUESTIONS, Question
from gerede.records.blocks import encode
from gerede.records.kinds import (
    Resolution,
)
from gerede.records.roles import Role
from gerede.replies import Identity, Status
from gerede.space import learning, naming, recall, streams, traces, writes
from gerede.space.access import is_party
from gerede.space.calls import Call, Reply, Route
from gerede.space.service import Service
from gerede.views.views import Views
from gerede.work import Task, Work, done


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


ROUTES = [
    *writes.ROUTES,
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
