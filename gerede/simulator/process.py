"""One run of a node, from its start to its crash: the daemon's shell under virtual time.

It mirrors `gerede_node`'s writer, network and background tasks, and decides as little as they do.
A task is a generator that yields the seconds for which it sleeps.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from random import Random
from typing import Literal, TypeVar

from gerede.errors import RequestError
from gerede.gossip.effects import Close, Copied, Dial, Effect, LinkId, Now, Persist, Remember, Send
from gerede.gossip.messages import Frame, Member
from gerede.gossip.replica import TICK_S, Replica, Settings
from gerede.records.blocks import encode
from gerede.records.kinds import Record
from gerede.simulator.network import Network
from gerede.simulator.questions import ask
from gerede.simulator.scheduler import Scheduler
from gerede.simulator.witness import Disk, Violation, Witness
from gerede.store.draft import Draft
from gerede.store.store import Commit, Store
from gerede.store.work import Work, finish

T = TypeVar("T")
Phase = Literal["stage", "commit", "publish"]

# What a true clock shows when a simulation begins: 2030-01-01T00:00:00Z.
START_MS = 1_893_456_000_000

_SYNC_S = 0.004
_PAUSE_CHANCE = 0.3
_PAUSE_S = 0.02


@dataclass
class Surroundings:
    scheduler: Scheduler
    network: Network
    witness: Witness
    rng: Random


@dataclass
class Machine:
    """What outlasts a process."""

    address: str
    # The node's name. A clone has that of its original.
    name: str
    directory: Path
    disk: Disk = field(default_factory=Disk)
    skew_ms: int = 0
    failing_commits: int = 0


@dataclass
class Request:
    """A write. In the end it has either `ids` or an `error`."""

    records: Sequence[Record]
    confirm: bool = False
    ids: list[str] | None = None
    error: str | None = None

    def __post_init__(self) -> None:
        # A draft stamps the records in place.
        self.as_sent = encode(self.records)

    def is_over(self) -> bool:
        return self.ids is not None or self.error is not None


class Process:
    def __init__(self, machine: Machine, settings: Settings, around: Surroundings) -> None:
        self.machine = machine
        self.address = machine.address
        self.alive = True
        # The phase of its next write after which to call something that crashes it.
        self.trap: tuple[Phase, Callable[[], None]] | None = None
        self._scheduler, self._network = around.scheduler, around.network
        self._witness, self._rng = around.witness, around.rng
        self.store = store = Store(machine.directory, machine.name, settings.cluster, self._rng)
        log = store.log
        self.replica = Replica(settings, log, store.short_digest, log.members, self._rng)
        self._requests: list[Request] = []
        self._in_hand: list[Request] = []
        self._persists: list[Persist] = []
        self._members: list[Member] | None = None
        self._writing = self._delivering = False
        self._network.attach(self)
        self._spawn(self._tick())
        self._spawn(self._do_chores())
        self._wake_courier()

    @property
    def is_busy(self) -> bool:
        return bool(self._requests or self._in_hand or self._persists) or self._delivering

    def end(self, orderly: bool) -> None:
        """Unless it is orderly, the views lose all that they had not saved."""
        self.alive = False
        if orderly:
            self.store.save()
        self.store.close()
        self._network.detach(self, orderly)
        for request in (*self._in_hand, *self._requests):
            request.error = request.error or "the node went down before it answered"

    def now(self) -> Now:
        now_s = self._scheduler.now_s
        return Now(now_s, START_MS + int(now_s * 1000) + self.machine.skew_ms)

    def write(self, request: Request) -> Request:
        self._requests.append(request)
        self._wake_writer()
        return request

    def read(self, path: str, as_of: str | None, max_pauses: int | None = None) -> None:
        """Starts a read, which runs among commits and other reads, and may be given up."""
        self._spawn(islice(self._read(path, as_of), max_pauses))

    def remove(self, name: str) -> None:
        self._do(self.replica.remove(name, self.now()))

    # What the network reports.

    def linked(self, link: LinkId, dialled: str | None) -> None:
        self._do(self.replica.linked(link, dialled, self.now()))

    def dial_failed(self, address: str, reason: str) -> None:
        self._do(self.replica.dial_failed(address, reason))

    def received(self, link: LinkId, frame: Frame) -> None:
        self._do(self.replica.receive(link, frame, self.now()))

    def unlinked(self, link: LinkId, reason: str) -> None:
        self._do(self.replica.unlinked(link, reason))

    def _do(self, effects: list[Effect]) -> None:
        for effect in effects:
            match effect:
                case Send(links, frame):
                    self._network.send(links, frame)
                case Persist():
                    self._persists.append(effect)
                    self._wake_writer()
                case Remember(members):
                    self._members = members
                    self._wake_writer()
                case Dial(address):
                    self._network.dial(self, address)
                case Close(link):
                    self._network.close(link)
                case Copied(hash, node):
                    self._witness.copied(hash, node)

    # Tasks.

    def _spawn(self, task: Iterator[float]) -> None:
        self._scheduler.after(0.0, self._resume, task)

    def _resume(self, task: Iterator[float]) -> None:
        if self.alive and (sleep_s := next(task, None)) is not None:
            self._scheduler.after(sleep_s, self._resume, task)

    def _sliced(self, work: Work[T]) -> Generator[float, None, T]:
        try:
            while True:
                next(work)
                if self._rng.random() < _PAUSE_CHANCE:
                    yield self._rng.uniform(0, _PAUSE_S)
        except StopIteration as done:
            result: T = done.value
            return result

    def _read(self, path: str, as_of: str | None) -> Iterator[float]:
        views, head = self.store.as_of(as_of), self.store.index.head
        sliced = yield from self._sliced(ask(views, path))
        if head == self.store.index.head and sliced != finish(ask(views, path)):
            raise Violation("same_answers", f"{self.address} changed its mind about {path}")

    def _tick(self) -> Iterator[float]:
        while True:
            self._do(self.replica.tick(self.now()))
            yield TICK_S

    def _do_chores(self) -> Iterator[float]:
        while True:
            yield self._rng.uniform(0.25, 4.0)
            if self.store.views.has_chores:
                yield from self._sliced(self.store.views.chores())
            if self._rng.random() < 0.5:
                yield from self._sliced(self.store.catch_up())
            self.store.save()

    def _wake_courier(self) -> None:
        if self.store.courier.has_work and not self._delivering:
            self._delivering = True
            self._spawn(self._deliver())

    def _deliver(self) -> Iterator[float]:
        while self.store.courier.has_work:
            if deliveries := (yield from self._sliced(self.store.courier.owed())):
                request = self.write(Request(deliveries))
                while not request.is_over():
                    yield _SYNC_S
                yield 1.0 if request.error else 0.0
            else:
                yield _SYNC_S
        self._delivering = False

    def _wake_writer(self) -> None:
        if not self._writing:
            self._writing = True
            self._spawn(self._write())

    def _write(self) -> Iterator[float]:
        yield from self._commit()
        while self._requests or self._persists:
            yield from self._commit()
        self._writing = False

    def _commit(self) -> Iterator[float]:
        store, disk = self.store, self.machine.disk
        draft = store.draft(self.now().wall_ms) if self._requests else None
        admitted = (yield from self._sliced(self._admit(draft))) if draft else []
        persists, members = self._persists[:], self._members
        commit = store.stage(draft, [it for each in persists for it in each.blocks], members)
        yield from self._pass("stage", commit)
        if self.machine.failing_commits and commit.staged.lines:
            self._fail(persists)
        else:
            store.log.commit()
            asked = [(request.as_sent, ids) for request, ids in admitted]
            self._witness.committed(self.machine.name, disk, commit, asked)
            yield from self._pass("commit", commit)
            if self._members is members:
                self._members = None
            store.publish(commit)
            self._wake_courier()
            self._spread(commit, persists, any(request.confirm for request, _ in admitted))
            yield from self._pass("publish", commit)
            for request, ids in admitted:
                request.ids = ids
                disk.acknowledged.update(ids)
            if store.should_save:
                store.save()
        del self._persists[: len(persists)]
        self._in_hand = []

    def _admit(self, draft: Draft) -> Work[list[tuple[Request, list[str]]]]:
        admitted = []
        while self._requests and not draft.is_full:
            self._in_hand.append(request := self._requests.pop(0))
            try:
                admitted.append((request, (yield from draft.admit(request.records)).ids))
            except RequestError as error:
                request.error = str(error)
        return admitted

    def _pass(self, phase: Phase, commit: Commit) -> Iterator[float]:
        """Lets other things happen after a phase of a write, such as a crash."""
        if self.trap and self.trap[0] == phase and commit.staged.lines:
            self.trap[1]()
        yield 0.0 if phase == "publish" else self._rng.expovariate(2 / _SYNC_S)

    def _spread(self, commit: Commit, persists: list[Persist], confirm: bool) -> None:
        if commit.own:
            self._do(self.replica.wrote(commit.own, confirm))
        new = set(map(id, commit.staged.blocks))
        for persist in persists:
            fresh = [block for block in persist.blocks if id(block) in new]
            self._do(self.replica.persisted(persist, fresh, self.now()))

    def _fail(self, persists: list[Persist]) -> None:
        self.machine.failing_commits -= 1
        self.store.log.abandon()
        for request in self._in_hand:
            request.error = request.error or "the disk is full"
        for persist in persists:
            self.replica.persist_failed(persist)
