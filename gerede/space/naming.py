"""The routes that make, list and delete spaces."""

from msgspec import Struct

from gerede.questions.queries import Plain
from gerede.records.blocks import encode
from gerede.records.requests import parse_other
from gerede.records.roles import DEFAULT_SPACE, Role, SpaceName
from gerede.replies import Listing, SpaceAnswer
from gerede.space.calls import Call, Reply, Route
from gerede.space.service import Service
from gerede.work import Task, done


class NewSpace(Struct, forbid_unknown_fields=True):
    name: SpaceName
    # As every write may have. It is not kept.
    source: str | None = None


def _create(service: Service, call: Call[Plain]) -> Task[Reply]:
    name = parse_other(call.body, NewSpace).name
    service.tell_peers((yield from service.spaces.create(name)))
    return Reply(encode(SpaceAnswer(name)), 201)


def _list(service: Service, call: Call[Plain]) -> Task[Reply]:
    names = sorted([DEFAULT_SPACE, *(it.name for it in service.spaces.catalog.spaces())])
    own = [SpaceAnswer(it) for it in names if call.caller.space in (None, it)]
    return done(Reply(encode(Listing(own, None))))


def _delete(service: Service, call: Call[Plain]) -> Task[Reply]:
    [name] = call.names
    service.tell_peers((yield from service.spaces.delete(name, service.vouched_ms())))
    return Reply(encode(SpaceAnswer(name)))


ROUTES = [
    Route(
        "POST",
        "/v1/spaces",
        Role.ADMIN,
        _create,
        "Makes a space. Its API and console are under /spaces/{name}/.",
        body=NewSpace,
        reply=SpaceAnswer,
        is_of_cluster=True,
    ),
    Route(
        "GET",
        "/v1/spaces",
        Role.READER,
        _list,
        "The spaces that the caller may use.",
        reply=Listing[SpaceAnswer],
    ),
    Route(
        "DELETE",
        "/v1/spaces/{name}",
        Role.ADMIN,
        _delete,
        "Deletes a space from every node's disk.",
        reply=SpaceAnswer,
        is_of_cluster=True,
    ),
]
