"""One run of a node, from its start to its crash: a real `Space`, driven under virtual time."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path
from random import Random
from typing import Any, Literal

import msgspec

from gerede.errors import DiskFull, NotFound, Overloaded, RequestError, TooManyOpen
from gerede.gossip.effects import Close, Copied, Dial, LinkId, Now, Outward, Report, Send
from gerede.gossip.messages import Frame
from gerede.gossip.replica import Settings
from gerede.learning.problem import ONE_THREAD, Job
from gerede.records.blocks import encode
from gerede.records.roles import OWNER
from gerede.simulator.network import Network
from gerede.simulator.scheduler import Scheduler
from gerede.simulator.witness import Disk, Violation, Witness
from gerede.space import ROUTES, Commit, Reply, Router, Space
from gerede.work import Blocking, Task, Wait, sleep

Phase = Literal["stage", "commit", "publish"]

# What a true clock shows when a simulation begins: 2030-01-01T00:00:00Z.
START_MS = 1_893_456_000_000
ROUTER = Router(ROUTES)

_SYNC_S = 0.004
_PAUSE_CHANCE = 0.3
_PAUSE_S = 0.02
_FIT_S = 0.3


class Repairing(Exception):
    """A node cannot answer at once, as it has met damage."""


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
    was_flipped: bool = False


@dataclass
class Request:
    """A write. In the end it has either `ids` or an `error`."""

    records: list[dict[str, Any]]
    copies: int = 1
    ids: list[str] | None = None
    error: str | None = None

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
        self._requests: list[Request] = []
        self._tasks: dict[Task[None], None] = {}
        self._commits = 0
        self._was_repaired = False
        space = Space(machine.directory, settings, self.now, self._rng, self._do, self._solve)
        self.space = space
        self.replica = space.replica
        self._network.attach(self)
        with suppress(Repairing):
            self.check_log()
        for task in (space.writing(), *space.background()):
            self.spawn(task)

    @property
    def is_busy(self) -> bool:
        return self.space.is_busy or bool(self._requests)

    def end(self, orderly: bool) -> None:
        """Unless it is orderly, the views lose all that they had not saved."""
        self.alive = False
        self.close(orderly)
        self._network.detach(self, orderly)
        for request in self._requests:
            request.error = "the node went down before it answered"

    def close(self, saving: bool = False) -> None:
        for task in self._tasks:
            # The one that is running has sprung a trap.
            with suppress(ValueError):
                task.close()
        self.space.close(saving)

    def now(self) -> Now:
        now_s = self._scheduler.now_s
        return Now(now_s, START_MS + int(now_s * 1000) + self.machine.skew_ms)

    def write(self, request: Request) -> Request:
        self._requests.append(request)
        self.spawn(self._write(request))
        return request

    def learn(self) -> None:
        self.spawn(self._learn())

    def read(self, target: str, max_pauses: float = inf) -> None:
        """Starts a read, which runs among commits and other reads, and may be given up."""
        self.spawn(self._read(target, max_pauses))

    def ask(self, target: str) -> bytes:
        """The reply to a GET, with nothing else happening meanwhile."""
        return _at_once(self._get(target))

    def check_log(self) -> None:
        self._was_repaired = False
        self._witness.check_log(self.address, self.machine.disk, self.ask, self.space.status())

    # What the network reports.

    def linked(self, link: LinkId, dialled: str | None) -> None:
        self.space.act(self.replica.linked(link, dialled, self.now()))

    def dial_failed(self, address: str, reason: str) -> None:
        self.space.act(self.replica.dial_failed(address, reason))

    def received(self, link: LinkId, frame: Frame) -> None:
        self.space.act(self.replica.receive(link, frame, self.now()))

    def unlinked(self, link: LinkId, reason: str) -> None:
        self.space.act(self.replica.unlinked(link, reason))

    def _do(self, effect: Outward) -> None:
        match effect:
            case Send(links, frame):
                self._network.send(links, frame)
            case Dial(address):
                self._network.dial(self, address)
            case Close(link):
                self._network.close(link)
            case Copied(hash, node):
                self._witness.copied(hash, node)
            case Report("log_damaged" | "views_damaged", fields) if not self.machine.was_flipped:
                # The repair would otherwise hide the bug that called for it.
                raise Violation("no_exception", f"damage on a sound disk: {fields['cause']}")
            case Report("log_damaged"):
                self._was_repaired = True
            case Report("request_failed", fields):
                raise Violation("no_exception", fields["exception"])

    def _solve(self, job: Job, problem: bytes) -> Task[bytes]:
        """The real fitting, but in this process. Few stories get as far as importing numpy."""
        os.environ.update(ONE_THREAD)
        from gerede.learning.jobs import solve

        yield sleep(self._rng.uniform(0, _FIT_S))
        return solve(job, problem)

    # Clients.

    def _learn(self) -> Task[None]:
        with suppress(DiskFull, Overloaded, TooManyOpen):
            yield from self._serve("POST", "learn")

    def _get(self, target: str) -> Task[bytes]:
        try:
            kept = self.space.kept(f"/v1/{target}", lambda: OWNER)
            reply = kept[1] if kept else (yield from self._serve("GET", target))
        except NotFound as error:
            return encode({"error": str(error)})
        pieces = [reply.body]
        for step in reply.rest or ():
            if isinstance(step, bytes):
                pieces.append(step)
            else:
                yield step
        return b"".join(pieces)

    def _serve(self, method: str, target: str, body: bytes = b"") -> Task[Reply]:
        return self.space.serve(ROUTER.call(method, f"/v1/{target}", body))

    def _read(self, target: str, max_pauses: float) -> Task[None]:
        task, commits = self._get(target), self._commits
        try:
            while (max_pauses := max_pauses - 1) >= 0:
                yield next(task)
        except StopIteration as end:
            # Any query takes it past the cache of replies.
            fresh = with_query(target, "timeout=300")
            try:
                if commits == self._commits and not self.is_busy and end.value != self.ask(fresh):
                    raise Violation("same_answers", f"{self.address} changed its mind on {target}")
            except Repairing:
                pass
        except Overloaded:
            pass

    def _write(self, request: Request) -> Task[None]:
        try:
            target = f"records?copies={request.copies}&timeout=0.7"
            reply = yield from self._serve("POST", target, encode(request.records))
            request.ids = msgspec.json.decode(reply.body)["ids"]
            self._witness.acknowledged(
                self.address, self.machine.disk, request.records, request.ids
            )
        except RequestError as error:
            request.error = str(error)
        self._requests = [it for it in self._requests if it is not request]

    # Driving tasks.

    def spawn(self, task: Task[None]) -> None:
        self._tasks[task] = None
        self._scheduler.after(0.0, self._resume, task)

    def _resume(self, task: Task[None]) -> None:
        for step in task if self.alive else ():
            if self._was_repaired and not self.space.status().upkeep.repairing:
                with suppress(Repairing):
                    self.check_log()
            if isinstance(step, Wait):
                return self._wait(step, task)
            if isinstance(step, Commit):
                return self.spawn(self._commit(step, task))
            if isinstance(step, Blocking):
                step.run()
            if self._rng.random() < _PAUSE_CHANCE:
                return self._scheduler.after(self._rng.uniform(0, _PAUSE_S), self._resume, task)
        return self._tasks.pop(task, None)

    def _wait(self, wait: Wait, task: Task[None]) -> None:
        def wake() -> None:
            if wake in wait.bell.listeners:
                del wait.bell.listeners[wake]
                self._scheduler.after(0.0, self._resume, task)

        wait.bell.listeners[wake] = None
        if wait.bell.rung or wait.timeout_s < inf:
            self._scheduler.after(0.0 if wait.bell.rung else wait.timeout_s, wake)

    def _commit(self, commit: Commit, writer: Task[None]) -> Task[None]:
        machine, pause = self.machine, partial(self._rng.expovariate, 2 / _SYNC_S)
        self._spring("stage", commit)
        yield sleep(pause())
        if machine.failing_commits and commit.blocks:
            machine.failing_commits -= 1
            commit.error = DiskFull("the disk is full")
        else:
            commit.run()
        if not commit.error:
            asked = [record for request in self._requests for record in request.records]
            self._witness.committed(machine.name, machine.disk, commit.blocks, commit.own, asked)
            self._spring("commit", commit)
            yield sleep(pause())
        self._commits += 1
        # The writers are answered by later events, so a crash here comes before that.
        self._resume(writer)
        if not commit.error:
            self._spring("publish", commit)

    def _spring(self, phase: Phase, commit: Commit) -> None:
        if self.trap and self.trap[0] == phase and commit.blocks:
            self.trap[1]()


def with_query(target: str, parameter: str) -> str:
    return f"{target}{'&' if '?' in target else '?'}{parameter}"


def _at_once(task: Task[bytes]) -> bytes:
    try:
        while not isinstance(step := next(task), Wait):
            if isinstance(step, Blocking):
                step.run()
    except StopIteration as end:
        body: bytes = end.value
        return body
    except Overloaded:
        pass
    raise Repairing
