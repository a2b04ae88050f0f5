"""Drives the replica: hands it frames and the time, and carries out its effects."""

import asyncio
import ssl
from collections.abc import Callable, Sequence
from itertools import count
from random import Random

import structlog

from gerede.errors import SetupError
from gerede.gossip import messages
from gerede.gossip.effects import Close, Copied, Dial, Effect, Persist, Remember, Report, Send
from gerede.gossip.messages import Frame
from gerede.gossip.replica import TICK_S, Replica, Settings
from gerede.records.blocks import Block
from gerede.store.store import Store
from gerede_node.clock import Clock
from gerede_node.config import DEFAULT_GOSSIP, Address, Config
from gerede_node.metrics import Metrics
from gerede_node.peers import tls
from gerede_node.peers.connection import Connection
from gerede_node.peers.copies import Copies
from gerede_node.peers.faults import Faults
from gerede_node.writer import Writer

_DIAL_TIMEOUT_S = 2.0

log = structlog.get_logger()


class Network:
    def __init__(
        self, config: Config, store: Store, writer: Writer, clock: Clock, metrics: Metrics
    ) -> None:
        self._config = config
        self._writer = writer
        self._clock = clock
        self._metrics = metrics
        seeds = [str(seed) for seed in config.join]
        address = str(config.gossip_address)
        settings = Settings(config.cluster, config.name, address, config.api_url, seeds)
        remembered = store.log.members if config.secrets else []
        self.replica = Replica(settings, store.log, store.short_digest, remembered, Random())
        self.faults = Faults()
        self.copies = Copies(lambda block: self._do(self.replica.wrote(block, confirm=True)))
        # How many of its peers the node can reach, as every reply tells.
        self.reach = "0/0"
        self._ids = count()
        self._connections: dict[int, Connection] = {}
        self._dials: set[asyncio.Task[None]] = set()
        self._stopped = False
        writer.spreader = self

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
                now, rounds = self._clock.now(), self.replica.rounds_finished
                self._do(self.replica.tick(now))
                self.copies.tick(now.monotonic_s)
                self._count_peers()
                await asyncio.sleep(TICK_S)
                self._metrics.gossip_rounds.inc(self.replica.rounds_finished - rounds)
        finally:
            self._stopped = True
            self._server.close()
            for task in self._dials:
                task.cancel()
            for connection in list(self._connections.values()):
                connection.abort()

    def suffer(self, faults: Faults) -> None:
        log.info("faults_set", faults=repr(faults))
        self.faults = faults
        self._clock.skew_ms = faults.clock_skew_ms
        self._do(self.replica.block(faults.block))
        self._count_peers()

    def remove(self, name: str) -> None:
        self._do(self.replica.remove(name, self._clock.now()))
        self._count_peers()

    # What the writer reports.

    def wrote(self, block: Block, confirm: bool) -> None:
        if confirm:
            self.copies.seek(block, self._clock.now().monotonic_s, pushed=True)
        self._do(self.replica.wrote(block, confirm))

    def persisted(self, persist: Persist, fresh: Sequence[Block]) -> None:
        self._do(self.replica.persisted(persist, fresh, self._clock.now()))

    def persist_failed(self, persist: Persist) -> None:
        self.replica.persist_failed(persist)

    # What connections report.

    def opened(self, connection: Connection, transport: asyncio.Transport) -> None:
        if transport.get_extra_info("ssl_object").selected_alpn_protocol() == tls.HTTP:
            transport.set_protocol(visitor := self._visitor())
            visitor.connection_made(transport)
            return
        self._connections[connection.id] = connection
        self._do(self.replica.linked(connection.id, connection.dialled, self._clock.now()))

    def received(self, connection: Connection, size: int, frames: list[Frame]) -> None:
        self._metrics.bytes_received.inc(size)
        if not frames:
            self.replica.heard(connection.id, self._clock.now())
        for frame in frames:
            self.faults.carry(self._receive, connection.id, frame)

    def lost(self, connection: Connection, reason: str) -> None:
        self._connections.pop(connection.id, None)
        self._do(self.replica.unlinked(connection.id, reason))

    def _receive(self, link: int, frame: Frame) -> None:
        if not self._stopped:
            self._do(self.replica.receive(link, frame, self._clock.now()))

    def _do(self, effects: list[Effect]) -> None:
        for effect in () if self._stopped else effects:
            match effect:
                case Send(links, frame):
                    encoded = messages.encode(frame)
                    for link in links:
                        self.faults.carry(self._send, link, encoded)
                case Persist():
                    if not self._writer.persist(effect):
                        self.replica.persist_failed(effect)
                case Copied(hash, node):
                    self.copies.copied(hash, node, self._clock.now().monotonic_s)
                case Dial(address):
                    self._dials.add(task := asyncio.create_task(self._dial(address)))
                    task.add_done_callback(self._dials.discard)
                case Close(link):
                    if connection := self._connections.pop(link, None):
                        connection.abort()
                case Remember(members):
                    self._writer.remember(members)
                case Report(event, fields, warning):
                    (log.warning if warning else log.info)(event, **fields)
                    self._count_peers()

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
            self._do(self.replica.dial_failed(address, "it has another secret or cluster name"))
        except (OSError, ValueError, SetupError) as error:
            self._do(self.replica.dial_failed(address, str(error) or "no answer"))

    def _count_peers(self) -> None:
        names = {member.name for member in self.replica.membership.peers()}
        self.reach = f"{len(names & self.replica.mesh.reachable())}/{len(names)}"
