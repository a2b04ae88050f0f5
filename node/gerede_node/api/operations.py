"""The routes about the node itself."""

from importlib.metadata import version
from time import monotonic

import msgspec
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from gerede.errors import Conflict, Forbidden, Invalid, Malformed, NotFound, Overloaded
from gerede.gossip.replica import Peer
from gerede.model.trust import ALARMS
from gerede.records.blocks import encode
from gerede.records.requests import plain_cause
from gerede_node.api import bodies
from gerede_node.api.calls import Call, Plain, Reply, Route, Timed
from gerede_node.peers.faults import Faults
from gerede_node.tokens import Role

VERSION = version("gerede")
_STARTED_S = monotonic()


class Status(Struct):
    node: str
    cluster: str
    version: str
    records: int
    digest: str
    unread: int
    peers: list[Peer]
    # Names under which two nodes are running.
    clashes: list[str]
    # Null unless the node allows faults.
    faults: Faults | None


class Identity(Struct):
    """The name is null where no token was given."""

    name: str | None
    role: str


class Health(Struct):
    status: str = "ok"


async def _status(call: Call[Timed]) -> Reply:
    config, index, network = call.node.config, call.node.store.index, call.node.network
    status = Status(
        node=config.name,
        cluster=config.cluster,
        version=VERSION,
        records=index.totals.records,
        digest=index.digest,
        unread=index.totals.unread,
        peers=network.replica.peers(),
        clashes=network.replica.mesh.clashes(),
        faults=network.faults if config.allow_faults else None,
    )
    return Reply(encode(status))


async def _whoami(call: Call[Plain]) -> Reply:
    return Reply(encode(Identity(call.caller.name, call.caller.role.name.lower())))


async def _faults(call: Call[Plain]) -> Reply:
    if not call.node.config.allow_faults:
        raise Forbidden("this node was started without --allow-faults")
    bodies.announced_size(call.request)
    body = await bodies.read(call.request, bodies.MAX_OTHER_BYTES)
    try:
        faults = msgspec.json.decode(body, type=Faults)
    except msgspec.ValidationError as error:
        raise Invalid(plain_cause(str(error))) from None
    except (ValueError, RecursionError) as error:
        raise Malformed(f"the body is not JSON: {error}") from None
    call.node.network.suffer(faults)
    return Reply(encode(faults))


async def _remove_peer(call: Call[Plain]) -> Reply:
    network, name = call.node.network, call.names[0]
    peer = next((peer for peer in network.replica.peers() if peer.node == name), None)
    if peer is None:
        raise NotFound(f"this node has no peer {name!r}")
    if peer.state == "alive":
        raise Conflict(f"{name!r} is running, and would rejoin at once; stop it first")
    network.remove(name)
    # An empty write returns once the commit that holds the new member list has.
    await call.node.writer.write([])
    return Reply(encode(peer))


async def _healthz(call: Call[Plain]) -> Reply:
    # The node exits if a background loop dies, so one that answers is whole.
    return Reply(encode(Health()))


async def _readyz(call: Call[Plain]) -> Reply:
    if call.node.watchers.closing:
        raise Overloaded("this node is shutting down")
    return Reply(encode(Health()))


async def _metrics(call: Call[Plain]) -> Reply:
    node, metrics = call.node, call.node.metrics
    replica, standing = node.network.replica, await node.alarms.standing(1.0)
    for alarm in ALARMS:
        metrics.alarms.labels(alarm).set(sum(alarm in alarms for alarms in standing.values()))
    metrics.records.set(node.store.index.totals.records)
    metrics.unread_records.set(node.store.index.totals.unread)
    metrics.open_waits.set(call.quotas.waits.used)
    metrics.name_clashes.set(len(replica.mesh.clashes()))
    for gauge in (metrics.peer_up, metrics.peer_lag_seconds, metrics.peer_clock_skew_seconds):
        gauge.clear()
    for peer in replica.peers():
        metrics.peer_up.labels(peer.node).set(peer.state == "alive")
        lag_s = monotonic() - replica.caught_up_s.get(peer.node, _STARTED_S)
        metrics.peer_lag_seconds.labels(peer.node).set(lag_s)
        if peer.clock_skew_ms is not None:
            metrics.peer_clock_skew_seconds.labels(peer.node).set(peer.clock_skew_ms / 1000)
    return Reply(generate_latest(metrics.registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)


ROUTES = [
    Route(
        "GET", "/v1/status", Role.READER, _status, "This node and its peers.", Timed, None, Status
    ),
    Route("GET", "/v1/whoami", Role.READER, _whoami, "The caller's name and role.", reply=Identity),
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
