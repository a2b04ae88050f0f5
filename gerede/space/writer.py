"""Group commit: the one task that writes to the log.

Whatever queues up while one commit waits for the disk goes into the next, users' requests and
peers' blocks alike. The order is the contract: draft, stage, sync, spread, publish, answer. Callers
take turns at the draft, so one with a long queue keeps no other waiting behind it.
"""

import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from operator import attrgetter
from random import Random

from gerede.errors import DiskFull, Overloaded, RequestError
from gerede.gossip.effects import Effect, Now, Persist, Report
from gerede.gossip.exchange import Exchange
from gerede.gossip.messages import Member
from gerede.log.log import Staged
from gerede.records.blocks import Block, decode
from gerede.records.kinds import Record
from gerede.records.roles import Caller
from gerede.rota import Rota
from gerede.space.copies import Copies, Sought
from gerede.space.draft import Draft
from gerede.space.store import Store
from gerede.sqlite import UNSOUND
from gerede.work import Bell, Blocking, Task, Wait, Work, sleep

# Beyond any of these, a quick refusal serves a client better than a place in the queue. For a
# caller with nothing queued there is twice the room.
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
_CLOSING = "this space is being closed"
_REPAIR_RETRY_S = 5.0
_DECODED_BYTES_PER_STEP = 256 << 10

_id_of = attrgetter("id")


@dataclass(slots=True)
class Commit(Blocking):
    """The wait for the disk, with the new blocks that it stores. `own` were made here."""

    space: str
    blocks: Sequence[Block]
    own: Sequence[Block]


@dataclass(slots=True)
class Write:
    records: Sequence[Record]
    confirm: bool
    queued_s: float
    # Also rung for a caller that has gone.
    answered: Bell = field(default_factory=Bell)
    ids: list[str] = field(default_factory=list)
    # With `confirm`: the blocks that hold the records.
    sought: list[Sought] = field(default_factory=list)
    error: RequestError | None = None

    def refuse(self, error: RequestError) -> None:
        # A traceback would tie the request's records into a cycle, and keep them from being freed.
        self.error = copy(error)
        self.answered.ring()


class Writer:
    def __init__(
        self,
        space: str,
        store: Store,
        exchange: Exchange,
        copies: Copies,
        act: Callable[[list[Effect]], None],
        clock: Callable[[], Now],
        rng: Random,
    ) -> None:
        self._space = space
        self._store = store
        self._exchange = exchange
        self._copies = copies
        self._act = act
        self._clock = clock
        self._rng = rng
        self._writes: Rota[Write] = Rota()
        self._queued_records = 0
        self._persists: deque[Persist] = deque()
        self._queued_peer_bytes = 0
        self._members: list[Member] | None = None
        self._stirred, self._gathered = Bell(), Bell()
        self._expected = 0
        self._committed_s = 0.0
        self._deferrals = 0
        self._stopping = Bell()
        self._failing = False
        # While it is held: what it rings once it stands still, and what it then waits for.
        self._hold: tuple[Bell, Bell] | None = None
        store.on_trouble = self._stir

    @property
    def is_idle(self) -> bool:
        return not (self._stirred.rung or self._store.trouble)

    def check_room(self, caller: Caller) -> None:
        own = self._writes.of(caller.name)
        room = 1 if own else 2
        if (
            len(self._writes) >= room * MAX_QUEUED_REQUESTS
            or self._queued_records >= room * MAX_QUEUED_RECORDS
            or (own and self._clock().monotonic_s - own.first.queued_s > MAX_QUEUED_S)
        ):
            raise Overloaded("too many writes are waiting for the disk; try again shortly")

    def write(
        self, records: Sequence[Record], caller: Caller | None = None, confirm: bool = False
    ) -> Task[Write]:
        """Returns once the records are on disk and visible to reads. The node is no `caller`."""
        if self._stopping.rung:
            raise Overloaded(_CLOSING)
        write = Write(records, confirm, self._clock().monotonic_s)
        self._writes.add(write, caller.name if caller else "")
        self._queued_records += len(records)
        self._stir()
        try:
            yield Wait(write.answered)
        finally:
            write.answered.rung = True
        if write.error:
            raise copy(write.error)
        return write

    def persist(self, persist: Persist) -> None:
        if self._queued_peer_bytes > _MAX_QUEUED_PEER_BYTES:
            # Reconciliation brings those blocks again.
            self._exchange.persist_failed(persist)
        else:
            self._persists.append(persist)
            self._queued_peer_bytes += _size(persist)
            self._stir()

    def remember(self, members: list[Member]) -> None:
        self._members = members
        self._stirred.ring()

    @contextmanager
    def held(self) -> Iterator[Bell]:
        """The bell rings between two commits. There is no other until the `with` ends."""
        self._hold = still, released = Bell(), Bell()
        self._stirred.ring()
        try:
            yield still
        finally:
            self._hold = None
            released.ring()

    def stop(self) -> None:
        """Has `run` return once all that is queued is written."""
        self._stopping.ring()
        self._stirred.ring()

    def run(self, committed: Callable[[float], object]) -> Task[None]:
        """`committed` is told how long each commit took."""
        while not self._stopping.rung or (self._writes and not self._store.trouble):
            if self._store.trouble:
                yield from self._repair()
                continue
            if hold := self._hold:
                hold[0].ring()
                yield Wait(hold[1])
                continue
            yield Wait(self._stirred)
            yield from self._linger()
            members = self._members
            if not (self._store.trouble or self._hold):
                yield from self._commit(committed)
            if not (self._writes or self._persists or self._is_new(members)):
                self._stirred = Bell()
        # They were waiting for a repair.
        for write in self._writes.drain():
            write.refuse(Overloaded(_CLOSING))

    def save_views(self) -> None:
        try:
            self._store.save()
        except DiskFull as error:
            self._fail(error, [], [])

    def _is_new(self, members: list[Member] | None) -> bool:
        return self._members is not None and self._members is not members

    def _repair(self) -> Task[None]:
        try:
            for step in self._store.repair():
                if self._stopping.rung:
                    return
                yield step
        except DiskFull as error:
            self._fail(error, list(self._writes.drain()), [])
            self._queued_records = 0
            yield Wait(self._stopping, _REPAIR_RETRY_S)

    def _linger(self) -> Task[None]:
        """Waits briefly for the clients that were writing a moment ago, who are likely to again.

        A commit costs as much as several small requests. One client alone is never kept waiting.
        """
        if not self._is_gathered() and self._clock().monotonic_s - self._committed_s < _LINGER_S:
            self._gathered = Bell()
            yield Wait(self._gathered, _LINGER_S)

    def _is_gathered(self) -> bool:
        return (
            self._expected < _CROWD
            or len(self._writes) >= self._expected
            or self._queued_records >= _ENOUGH_RECORDS
            or self._queued_peer_bytes >= _ENOUGH_PEER_BYTES
        )

    def _stir(self) -> None:
        self._stirred.ring()
        if not self._gathered.rung and self._is_gathered():
            self._gathered.ring()

    def _commit(self, committed: Callable[[float], object]) -> Task[None]:
        store, now = self._store, self._clock()
        # Peers' backlog goes first, for a while: otherwise it is dropped and must be fetched again.
        behind = self._queued_peer_bytes > 2 * _PEER_BYTES_PER_COMMIT
        self._deferrals = (self._deferrals + 1) % _MAX_DEFERRALS if behind else 0
        views, members = store.views, self._members
        writes: list[Write] = []
        persists: list[Persist] = []
        draft = None
        try:
            if self._writes and not self._deferrals:
                least_ms = self._exchange.replica.clocks.least_ms(now)
                draft = Draft(store, now.wall_ms, self._rng, least_ms)
                yield from self._admit(draft, writes)
                if draft.is_full:
                    yield None
            persists = self._take_persists()
            own = draft.seal() if draft else []
            theirs = [store.erasures.redact(it) for each in persists for it in each.blocks]
            staged = store.stage(own + theirs, own if draft and not draft.imports else [], members)
            known = yield from _decoded(staged.lines, draft.records if draft else [])
            yield from Commit(store.log.commit, self._space, staged.blocks, own)
        except (DiskFull, *UNSOUND) as error:
            self._fail(store.abandon(error, views), writes, persists)
            return
        self._failing = False
        self._expected, self._committed_s = len(writes) + len(self._writes), self._clock()[0]
        if self._members is members:
            self._members = None
        store.advance(staged)
        # Peers get to work while this node indexes. No read can come between the two.
        self._spread(own, staged, writes, persists)
        store.publish(staged, known)
        committed(self._clock().monotonic_s - now.monotonic_s)
        for write in writes:
            write.answered.ring()
        if store.should_save:
            # Let the replies out first.
            yield sleep(0.0)
            self.save_views()

    def _admit(self, draft: Draft, admitted: list[Write]) -> Work[None]:
        while self._writes and not draft.is_full:
            # Order of arrival means something only in a block without imports.
            imports = any(map(_id_of, self._writes.first.records))
            if admitted and imports != draft.imports:
                return
            write, draft.imports = self._writes.pop(), imports
            self._queued_records -= len(write.records)
            if write.answered.rung:
                continue
            admitted.append(write)
            try:
                write.ids, held = yield from draft.admit(write.records)
                if write.confirm:
                    # A retry is as safe as the first attempt's block is.
                    log = self._store.log
                    blocks = map(log.block_at, sorted({log.place(seq).last for seq in held}))
                    write.sought = [self._copies.seek(block, False) for block in blocks]
            except UNSOUND:
                raise
            except RequestError as error:
                admitted.pop().refuse(error)
            except Exception:
                # A request that the draft has not taken has changed nothing, so the node goes on.
                self._act(
                    [Report("request_failed", {"exception": traceback.format_exc()}, "error")]
                )
                admitted.pop().refuse(RequestError("the node failed; its log has the cause"))

    def _take_persists(self) -> list[Persist]:
        persists, size = [], 0
        while self._persists and size < _PEER_BYTES_PER_COMMIT:
            persists.append(self._persists.popleft())
            size += _size(persists[-1])
        self._queued_peer_bytes -= size
        return persists

    def _spread(
        self, own: list[Block], staged: Staged, writes: list[Write], persists: list[Persist]
    ) -> None:
        confirmed = [write for write in writes if write.confirm]
        for block in own:
            sought = [self._copies.seek(block, True)] if confirmed else []
            for write in confirmed:
                write.sought += sought
            self._act(self._exchange.wrote(block, bool(confirmed)))
        new = {block.name: block for block in staged.blocks}
        for persist in persists:
            fresh = [new.pop(block.name) for block in persist.blocks if block.name in new]
            self._act(self._exchange.persisted(persist, fresh, self._clock()))

    def _fail(self, error: RequestError, writes: list[Write], persists: list[Persist]) -> None:
        if not self._failing:
            self._act([Report("write_failed", {"cause": str(error)}, "error")])
        self._failing = True
        for write in writes:
            write.refuse(error)
        for persist in persists:
            self._exchange.persist_failed(persist)


def _decoded(lines: list[bytes], first: Sequence[Record]) -> Work[list[Record | None]]:
    """The index takes a commit without a pause, and a peer's block may be slow to decode."""
    records: list[Record | None] = [*first]
    size = 0
    for line in lines[len(first) :]:
        if size >= _DECODED_BYTES_PER_STEP:
            size = 0
            yield
        records.append(decode(line))
        size += len(line)
    return records


def _size(persist: Persist) -> int:
    # An empty block takes memory too.
    return sum([len(block.payload) + 256 for block in persist.blocks], 256)
