"""The routes that run fits."""

import msgspec

from gerede.model.fits import Tally
from gerede.questions import answers, learning, problems
from gerede.questions.queries import Read, Timed
from gerede.records.blocks import encode
from gerede.records.requests import parse_other
from gerede.records.roles import Role
from gerede.records.subjects import LESSON, lesson_subject
from gerede.replies import Evaluation, Learnt, SlotEvaluation
from gerede.space.calls import Call, Reply, Route
from gerede.space.service import Service
from gerede.views.views import Views
from gerede.work import Task, Work


class Nothing(msgspec.Struct, forbid_unknown_fields=True):
    """The empty object."""


def _learn(service: Service, call: Call[Timed]) -> Task[Reply]:
    parse_other(call.body or b"{}", Nothing)
    with service.quotas.surveys.hold(call.caller):
        ids = yield from service.learner.learn()
        return Reply(encode(Learnt(ids, (yield from service.read(learning.all_fits)))))


def _evaluate_type(service: Service, call: Call[Read]) -> Task[Reply]:
    [type], as_of = call.names, call.query.last_id
    definition = yield from service.read(
        lambda _: answers.defined(service.store.as_of(as_of), type)
    )
    slots = {}
    for name, slot in definition.slots.items():
        if slot.mode == "fused":
            slots[name] = yield from _evaluate(service, call, lesson_subject(type, name))
    return Reply(encode(Evaluation(type, slots)))


def _evaluate_claims(service: Service, call: Call[Read]) -> Task[Reply]:
    return Reply(encode((yield from _evaluate(service, call, LESSON))))


def _evaluate(service: Service, call: Call[Read], name: str) -> Task[SlotEvaluation | None]:
    def pose(_: Views) -> Work[problems.Posed | None]:
        views = service.store.as_of(call.query.last_id)
        tally = (yield from views.lessons.tallies()).get(name, Tally())
        lesson = yield from problems.lesson(views, name, tally)
        return (yield from problems.pose(views, lesson)) if lesson and tally.truths else None

    with service.quotas.surveys.hold(call.caller):
        return (yield from service.learner.evaluate(pose))


ROUTES = [
    Route(
        "POST",
        "/v1/learn",
        Role.JUDGE,
        _learn,
        "Returns once every fit has taken in all that this node holds.",
        Timed,
        Nothing,
        Learnt,
    ),
    Route(
        "GET",
        "/v1/case-types/{type}/evaluation",
        Role.READER,
        _evaluate_type,
        "Each fused slot's accuracy and calibration, cross-validated.",
        Read,
        reply=Evaluation,
    ),
    Route(
        "GET",
        "/v1/evaluation",
        Role.READER,
        _evaluate_claims,
        "The claims' accuracy and calibration, cross-validated. Null if none is resolved.",
        Read,
        reply=SlotEvaluation | None,
    ),
]
