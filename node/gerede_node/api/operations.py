"""The routes about the node itself."""

from time import monotonic

from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from gerede.errors import Conflict, Forbidden, NotFound
from gerede.model.trust import ALARMS
from gerede.records.blocks import encode
from gerede.records.requests import parse_other
from gerede.records.roles import Role
from gerede.replies import Faults, Peer
from gerede.space import Call, Plain, Reply, Route
from gerede.work import Task, done
from gerede_node.node import Node

_STARTED_S = monotonic()


class Health(Struct):
    status: str = "ok"


def _faults(node: Node, call: Call[Plain]) -> Task[Reply]:
    if not node.config.allow_faults:
        raise Forbidden("this node was started without --allow-faults")
    faults = parse_other(call.body, Faults)
    node.network.suffer(faults)
    return done(Reply(encode(faults)))


def _remove_peer(node: Node, call: Call[Plain]) -> Task[Reply]:
    name = call.names[0]
    peer = next((peer for peer in node.space.replica.peers() if peer.node == name), None)
    if peer is None:
        raise NotFound(f"this node has no peer {name!r}")
    if peer.state == "alive":
        raise Conflict(f"{name!r} is running, and would rejoin at once; stop it first")
    yield from node.space.remove(name)
    node.network.count_peers()
    return Reply(encode(peer))


def _healthz(node: Node, call: Call[Plain]) -> Task[Reply]:
    # The node exits if a background loop dies, so one that answers is whole.
    return done(Reply(encode(Health())))


def _readyz(node: Node, call: Call[Plain]) -> Task[Reply]:
    node.space.check_ready()
    return _healthz(node, call)


def _metrics(node: Node, call: Call[Plain]) -> Task[Reply]:
    space, metrics = node.space, node.metrics
    raised = yield from space.alarms(1.0)
    for alarm in ALARMS:
        metrics.alarms.labels(alarm).set(sum(alarm in alarms for alarms in raised.values()))
    status = space.status()
    metrics.records.set(status.records)
    metrics.unread_records.set(status.unread)
    metrics.damaged_records.set(sum(it.records for it in status.damaged))
    metrics.count_upkeep(status.upkeep)
    metrics.open_waits.set(space.quotas.waits.used)
    metrics.name_clashes.set(len(status.clashes))
    for gauge in (metrics.peer_up, metrics.peer_lag_seconds, metrics.peer_clock_skew_seconds):
        gauge.clear()
    for peer in status.peers:
        metrics.peer_up.labels(peer.node).set(peer.state == "alive")
        lag_s = monotonic() - space.replica.caught_up_s.get(peer.node, _STARTED_S)
        metrics.peer_lag_seconds.labels(peer.node).set(lag_s)
        if peer.clock_skew_ms is not None:
            metrics.peer_clock_skew_seconds.labels(peer.node).set(peer.clock_skew_ms / 1000)
    return Reply(generate_latest(metrics.registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)


ROUTES = [
    Route(
        "PUT", "/v1/faults", Role.ADMIN, _faults, "Sets this node's faults.", Plain, Faults, Faults
    ),
    Route(
        "DELETE",
        "/v1/peers/{node}",
        Role.ADMIN,
        _remove_peer,
        "Strikes a dead node off every node's list of peers.",
        reply=Peer,
    ),
    Route("GET", "/healthz", Role.ANYONE, _healthz, "Whether the node runs.", reply=Health),
    Route("GET", "/readyz", Role.ANYONE, _readyz, "Whether the node takes requests.", reply=Health),
    Route("GET", "/metrics", Role.READER, _metrics, "Metrics for Prometheus.", reply="text/plain"),
]
