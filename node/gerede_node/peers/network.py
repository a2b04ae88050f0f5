"""Hands the replica its frames, and carries out its effects."""

import asyncio
import random
import ssl
from collections.abc import Callable
from itertools import count
from typing import Any

import structlog

from gerede.errors import SetupError
from gerede.gossip import messages
from gerede.gossip.effects import Close, Dial, Outward, Report, Send
from gerede.gossip.messages import Frame
from gerede.gossip.replica import TICK_S, Replica
from gerede.replies import Faults
from gerede.space import Host
from gerede_node.clock import Clock
from gerede_node.config import DEFAULT_GOSSIP, Address, Config
from gerede_node.metrics import Metrics
from gerede_node.peers import tls
from gerede_node.peers.connection import Connection

_DIAL_TIMEOUT_S = 2.0

log = structlog.get_logger()


class Network:
    host: Host

    def __init__(self, config: Config, clock: Clock, metrics: Metrics) -> None:
        self._config = config
        self._clock = clock
        self._metrics = metrics
        self._faults = Faults()
        # How many of its peers the node can reach, as every reply tells.
        self.reach = "0/0"
        self._ids = count()
        self._connections: dict[int, Connection] = {}
        self._dials: set[asyncio.Task[None]] = set()
        self._stopped = False

    @property
    def _replica(self) -> Replica:
        return self.host.replica

    async def listen(self, visitor: Callable[[], asyncio.Protocol]) -> None:
        """`visitor` makes the protocol for a peer that asks for the API."""
        secrets, cluster = self._config.secrets, self._config.cluster
        self._visitor = visitor
        self._dialling = tls.context(secrets, cluster, tls.GOSSIP)
        self._server = await asyncio.get_running_loop().create_server(
            lambda: Connection(self, next(self._ids), None),
            *(self._config.gossip or DEFAULT_GOSSIP),
            ssl=tls.context(secrets, cluster, None),
            ssl_handshake_timeout=2 * _DIAL_TIMEOUT_S,
        )

    async def run(self) -> None:
        try:
            while True:
                rounds = self._replica.rounds_finished
                self.count_peers()
                await asyncio.sleep(TICK_S)
                self._metrics.gossip_rounds.inc(self._replica.rounds_finished - rounds)
        finally:
            self._stopped = True
            self._server.close()
            for task in self._dials:
                task.cancel()
            for connection in list(self._connections.values()):
                connection.abort()

    def suffer(self, faults: Faults) -> None:
        log.info("faults_set", faults=repr(faults))
        self._faults = self.host.household.faults = faults
        self._clock.skew_ms = faults.clock_skew_ms
        self.host.act(self._replica.block(faults.block))
        self.count_peers()

    # What connections report.

    def opened(self, connection: Connection, transport: asyncio.Transport) -> None:
        if transport.get_extra_info("ssl_object").selected_alpn_protocol() == tls.HTTP:
            transport.set_protocol(visitor := self._visitor())
            visitor.connection_made(transport)
            return
        self._connections[connection.id] = connection
        self.host.act(self._replica.linked(connection.id, connection.dialled, self._clock.now()))

    def received(self, connection: Connection, size: int, frames: list[Frame]) -> None:
        self._metrics.bytes_received.inc(size)
        if not frames:
            self._replica.heard(connection.id, self._clock.now())
        for frame in frames:
            self._carry(self._receive, connection.id, frame)

    def lost(self, connection: Connection, reason: str) -> None:
        self._connections.pop(connection.id, None)
        if not self._stopped:
            self.host.act(self._replica.unlinked(connection.id, reason))

    def _receive(self, link: int, frame: Frame) -> None:
        if not self._stopped:
            self.host.act(self._replica.receive(link, frame, self._clock.now()))

    def carry_out(self, effect: Outward) -> None:
        match effect:
            case Report(event, fields, level):
                getattr(log, level)(event, **fields)
                if event.startswith("link_"):
                    self.count_peers()
            case _ if self._stopped:
                pass
            case Send(links, frame):
                encoded = messages.encode(frame)
                for link in links:
                    self._carry(self._send, link, encoded)
            case Dial(address):
                self._dials.add(task := asyncio.create_task(self._dial(address)))
                task.add_done_callback(self._dials.discard)
            case Close(link):
                if connection := self._connections.pop(link, None):
                    connection.abort()

    def _carry(self, deliver: Callable[..., object], *arguments: Any) -> None:
        """Passes a frame on, as the faults have it: now, later or never."""
        if self._faults.drop and random.random() < self._faults.drop:
            return
        if self._faults.delay_ms:
            asyncio.get_running_loop().call_later(self._faults.delay_ms / 1000, deliver, *arguments)
        else:
            deliver(*arguments)

    def _send(self, link: int, frame: bytes) -> None:
        connection = self._connections.get(link)
        if connection and connection.send(frame):
            self._metrics.bytes_sent.inc(len(frame))

    async def _dial(self, address: str) -> None:
        try:
            async with asyncio.timeout(_DIAL_TIMEOUT_S):
                await asyncio.get_running_loop().create_connection(
                    lambda: Connection(self, next(self._ids), address),
                    *Address.parse(address),
                    ssl=self._dialling,
                    server_hostname="",
                )
        except ssl.SSLCertVerificationError:
            self.host.act(
                self._replica.dial_failed(address, "it has another secret or cluster name")
            )
        except (OSError, ValueError, SetupError) as error:
            self.host.act(self._replica.dial_failed(address, str(error) or "no answer"))

    def count_peers(self) -> None:
        names = {member.name for member in self._replica.membership.peers()}
        self.reach = f"{len(names & self._replica.mesh.reachable())}/{len(names)}"
