"""The routes about the node itself."""

from typing import NamedTuple

from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from gerede.errors import Conflict, Forbidden, NotFound
from gerede.records.blocks import encode
from gerede.records.requests import parse_other
from gerede.records.roles import Role
from gerede.replies import Faults, Peer
from gerede.space import Call, Plain, Reply, Route, Space
from gerede.work import Task, done
from gerede_node.metrics import Reading
from gerede_node.node import Node


class Place(NamedTuple):
    node: Node
    # The one that the request is for.
    space: Space


class Health(Struct):
    status: str = "ok"


def _faults(place: Place, call: Call[Plain]) -> Task[Reply]:
    node = place.node
    if not node.config.allow_faults:
        raise Forbidden("this node was started without --allow-faults")
    faults = parse_other(call.body, Faults)
    node.network.suffer(faults)
    return done(Reply(encode(faults)))


def _remove_peer(place: Place, call: Call[Plain]) -> Task[Reply]:
    node, name = place.node, call.names[0]
    peer = next((peer for peer in node.host.replica.peers() if peer.node == name), None)
    if peer is None:
        raise NotFound(f"this node has no peer {name!r}")
    if peer.state == "alive":
        raise Conflict(f"{name!r} is running, and would rejoin at once; stop it first")
    yield from node.host.remove(name)
    node.network.count_peers()
    return Reply(encode(peer))


def _healthz(place: Place, call: Call[Plain]) -> Task[Reply]:
    # The node exits if a background loop dies, so one that answers is whole.
    return done(Reply(encode(Health())))


def _readyz(place: Place, call: Call[Plain]) -> Task[Reply]:
    place.space.check_ready()
    return _healthz(place, call)


def _metrics(place: Place, call: Call[Plain]) -> Task[Reply]:
    """A token for one space sees that space. The default one also stands for the node."""
    host, metrics = place.node.host, place.node.metrics
    sees_all = call.caller.space is None and place.space is host.default
    readings = [Reading(it, {}, 0) for it in host.spaces.left.values() if sees_all]
    for space in list(host.spaces) if sees_all else [place.space]:
        raised = yield from space.alarms(1.0 if space is place.space else 0.0)
        readings.append(Reading(space.status(), raised, space.quotas.waits.used))
    if place.space is host.default:
        metrics.note_peers(host.default.status(), host.replica.caught_up_s)
    body = metrics.show(readings, place.space is host.default, sees_all)
    return Reply(body, content_type=CONTENT_TYPE_PLAIN_0_0_4)


ROUTES = [
    Route(
        "PUT",
        "/v1/faults",
        Role.ADMIN,
        _faults,
        "Sets this node's faults.",
        Plain,
        Faults,
        Faults,
        is_of_cluster=True,
    ),
    Route(
        "DELETE",
        "/v1/peers/{node}",
        Role.ADMIN,
        _remove_peer,
        "Strikes a dead node off every node's list of peers.",
        reply=Peer,
        is_of_cluster=True,
    ),
    Route("GET", "/healthz", Role.ANYONE, _healthz, "Whether the node runs.", reply=Health),
    Route("GET", "/readyz", Role.ANYONE, _readyz, "Whether the node takes requests.", reply=Health),
    Route("GET", "/metrics", Role.MONITOR, _metrics, "Metrics for Prometheus.", reply="text/plain"),
]
