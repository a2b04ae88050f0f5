"""Group commit: the one task that writes to the log.

Whatever queues up while one commit waits for the disk goes into the next, users' requests and
peers' blocks alike. Only that wait happens on another thread.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import NamedTuple, Protocol

import apsw
import structlog

from gerede.errors import DiskFull, Overloaded, RequestError
from gerede.gossip.effects import Persist
from gerede.gossip.messages import Member
from gerede.records.blocks import Block
from gerede.records.kinds import Record
from gerede.store.draft import Draft, Receipt
from gerede.store.index import Change
from gerede.store.store import Store
from gerede.store.work import Work
from gerede_node.clock import Clock
from gerede_node.metrics import Metrics
from gerede_node.slices import Slicer

# Beyond any of these, a quick refusal serves a client better than a place in the queue.
MAX_QUEUED_S = 1.0
MAX_QUEUED_REQUESTS = 4096
MAX_QUEUED_RECORDS = 65_536
_MAX_QUEUED_PEER_BYTES = 32 << 20
_PEER_BYTES_PER_COMMIT = 512 << 10
# While peers' blocks are backed up, only one commit in this many takes requests.
_MAX_DEFERRALS = 4
# The writer lingers only for a crowd, and only while it has too little to be worth a commit.
_LINGER_S = 0.004
_CROWD = 4
_ENOUGH_RECORDS = 512
_ENOUGH_PEER_BYTES = 64 << 10

log = structlog.get_logger()


class Written(NamedTuple):
    receipt: Receipt
    # None if there was nothing new to write.
    block: Block | None


class Spreader(Protocol):
    """Is told what has reached the disk."""

    def wrote(self, block: Block, confirm: bool) -> None: ...

    def persisted(self, persist: Persist, fresh: Sequence[Block]) -> None: ...

    def persist_failed(self, persist: Persist) -> None: ...


class _Request(NamedTuple):
    records: Sequence[Record]
    confirm: bool
    reply: asyncio.Future[Written]
    queued_s: float


class Writer:
    def __init__(
        self, store: Store, clock: Clock, metrics: Metrics, changed: Callable[[Change], None]
    ) -> None:
        self.spreader: Spreader | None = None
        self._loop = asyncio.get_running_loop()
        self._store = store
        self._clock = clock
        self._metrics = metrics
        self._changed = changed
        # Its own, so that a write never queues behind long reads.
        self._slicer = Slicer()
        self._requests: deque[_Request] = deque()
        self._queued_records = 0
        self._persists: deque[Persist] = deque()
        self._queued_peer_bytes = 0
        self._members: list[Member] | None = None
        self._stirred = asyncio.Event()
        self._gathered = asyncio.Event()
        self._expected = 0
        self._committed_s = 0.0
        self._deferrals = 0
        self._stopping = False
        self._failing = False

    def check_room(self) -> None:
        if (queue := self._requests) and (
            len(queue) >= MAX_QUEUED_REQUESTS
            or self._queued_records >= MAX_QUEUED_RECORDS
            or perf_counter() - queue[0].queued_s > MAX_QUEUED_S
        ):
            raise Overloaded("too many writes are waiting for the disk; try again shortly")

    def write(self, records: Sequence[Record], confirm: bool = False) -> asyncio.Future[Written]:
        """Resolves once the records are on disk and visible to reads."""
        reply: asyncio.Future[Written] = self._loop.create_future()
        self._requests.append(_Request(records, confirm, reply, perf_counter()))
        self._queued_records += len(records)
        self._stir()
        return reply

    def persist(self, persist: Persist) -> bool:
        """False if too much is queued already. Reconciliation brings those blocks again."""
        if self._queued_peer_bytes > _MAX_QUEUED_PEER_BYTES:
            return False
        self._persists.append(persist)
        self._queued_peer_bytes += _size(persist)
        self._stir()
        return True

    def remember(self, members: list[Member]) -> None:
        self._members = members
        self._stirred.set()

    def stop(self) -> None:
        """Has `run` return once all that is queued is written."""
        self._stopping = True
        self._stirred.set()

    async def run(self) -> None:
        with ThreadPoolExecutor(1, "disk") as disk:
            while not self._stopping:
                await self._stirred.wait()
                await self._linger()
                self._stirred.clear()
                await self._commit(disk)
                if self._requests or self._persists:
                    self._stirred.set()
            while self._requests:
                await self._commit(disk)

    async def _linger(self) -> None:
        """Waits briefly for the clients that were writing a moment ago, who are likely to again.

        A commit costs as much as several small requests. One client alone is never kept waiting.
        """
        if not self._is_gathered() and perf_counter() - self._committed_s < _LINGER_S:
            self._gathered.clear()
            timer = self._loop.call_later(_LINGER_S, self._gathered.set)
            await self._gathered.wait()
            timer.cancel()

    def _is_gathered(self) -> bool:
        return (
            self._expected < _CROWD
            or len(self._requests) >= self._expected
            or self._queued_records >= _ENOUGH_RECORDS
            or self._queued_peer_bytes >= _ENOUGH_PEER_BYTES
        )

    def _stir(self) -> None:
        self._stirred.set()
        if self._is_gathered():
            self._gathered.set()

    async def _commit(self, disk: ThreadPoolExecutor) -> None:
        store, start = self._store, perf_counter()
        # Peers' backlog goes first, for a while: otherwise it is dropped and must be fetched again.
        behind = self._queued_peer_bytes > 2 * _PEER_BYTES_PER_COMMIT
        self._deferrals = (self._deferrals + 1) % _MAX_DEFERRALS if behind else 0
        takes_requests = self._requests and not self._deferrals
        draft = store.draft(self._clock.wall_ms()) if takes_requests else None
        admitted = await self._slicer.run(self._admit(draft)) if draft else []
        persists = self._take_persists()
        members = self._members
        try:
            commit = store.stage(draft, [it for each in persists for it in each.blocks], members)
            await self._loop.run_in_executor(disk, store.log.commit)
        except DiskFull as error:
            store.log.abandon()
            self._fail(error, admitted, persists)
            return
        self._failing = False
        self._expected, self._committed_s = len(admitted) + len(self._requests), perf_counter()
        if self._members is members:
            self._members = None
        if change := store.publish(commit):
            self._changed(change)
        self._metrics.commit_seconds.observe(perf_counter() - start)
        self._announce(commit.own, commit.staged.blocks, admitted, persists)
        if store.should_save:
            # Let the replies out first.
            await asyncio.sleep(0)
            self.save_views()

    def save_views(self) -> None:
        try:
            self._store.save()
        except DiskFull as error:
            self._fail(error, [], [])

    def _admit(self, draft: Draft) -> Work[list[tuple[_Request, Receipt]]]:
        admitted = []
        while self._requests and not draft.is_full:
            request = self._requests.popleft()
            self._queued_records -= len(request.records)
            try:
                if not request.reply.done():
                    admitted.append((request, (yield from draft.admit(request.records))))
            except RequestError as error:
                _refuse(request, error)
            except apsw.ConnectionClosedError:
                _refuse(request, DiskFull("this node cannot write to its disk"))
            except Exception:
                # A request that the draft has not taken has changed nothing, so the node goes on.
                log.exception("request_failed")
                _refuse(request, RequestError("the node failed; its log has the cause"))
        return admitted

    def _take_persists(self) -> list[Persist]:
        persists, size = [], 0
        while self._persists and size < _PEER_BYTES_PER_COMMIT:
            persists.append(self._persists.popleft())
            size += _size(persists[-1])
        self._queued_peer_bytes -= size
        return persists

    def _announce(
        self,
        own: Block | None,
        fresh: list[Block],
        admitted: list[tuple[_Request, Receipt]],
        persists: list[Persist],
    ) -> None:
        if self.spreader:
            if own:
                self.spreader.wrote(own, any(request.confirm for request, _ in admitted))
            new = set(map(id, fresh))
            for persist in persists:
                self.spreader.persisted(persist, [it for it in persist.blocks if id(it) in new])
        for request, receipt in admitted:
            if not request.reply.done():
                request.reply.set_result(Written(receipt, own))

    def _fail(
        self, error: DiskFull, admitted: list[tuple[_Request, Receipt]], persists: list[Persist]
    ) -> None:
        if not self._failing:
            log.error("write_failed", cause=str(error))
        self._failing = True
        for request, _ in admitted:
            _refuse(request, DiskFull(str(error)))
        for persist in persists:
            assert self.spreader
            self.spreader.persist_failed(persist)


def _refuse(request: _Request, error: RequestError) -> None:
    if not request.reply.done():
        # A traceback would tie the request's records into a cycle, and keep them from being freed.
        request.reply.set_exception(error.with_traceback(None))


def _size(persist: Persist) -> int:
    # An empty block takes memory too.
    return sum([len(block.payload) + 256 for block in persist.blocks], 256)
