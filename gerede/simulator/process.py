"""One run of a node, from its start to its crash: a real `Host`, driven under virtual time."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path
from random import Random
from typing import Any, Literal

import msgspec

from gerede.errors import Conflict, DiskFull, NotFound, Overloaded, RequestError, TooManyOpen
from gerede.gossip.effects import Close, Copied, Dial, LinkId, Now, Outward, Report, Send
from gerede.gossip.messages import Frame
from gerede.gossip.replica import Settings
from gerede.learning.problem import ONE_THREAD, Job
from gerede.records.blocks import encode
from gerede.records.roles import DEFAULT_SPACE, OWNER
from gerede.simulator.network import Network
from gerede.simulator.scheduler import Scheduler
from gerede.simulator.witness import Disk, Violation, Witness
from gerede.space import ROUTES, SPACES_FOLDER, Commit, Host, Reply, Router, Space
from gerede.work import Bell, Blocking, Task, Wait, sleep

Phase = Literal["stage", "commit", "publish"]

# What a true clock shows when a simulation begins: 2030-01-01T00:00:00Z.
START_MS = 1_893_456_000_000
ROUTER = Router(ROUTES)

_SYNC_S = 0.004
_PAUSE_CHANCE = 0.3
_PAUSE_S = 0.02
_FIT_S = 0.3
_REFUSALS = Conflict, DiskFull, NotFound, Overloaded, TooManyOpen


class Repairing(Exception):
    """A node cannot answer at once, as it has met damage or is opening the space."""


@dataclass
class Surroundings:
    scheduler: Scheduler
    network: Network
    # By the id of the space.
    witnesses: defaultdict[str, Witness]
    rng: Random


@dataclass
class Machine:
    """What outlasts a process."""

    address: str
    # The node's name. A clone has that of its original.
    name: str
    directory: Path
    # By the id of the space.
    disks: defaultdict[str, Disk] = field(default_factory=lambda: defaultdict(Disk))
    skew_ms: int = 0
    failing_commits: int = 0
    was_flipped: bool = False

    def id_of(self, space: str) -> str:
        """That of the latest space of this name to have had records here, or else the default's."""
        ids = [id for id, disk in self.disks.items() if disk.records and name_of(id) == space]
        return ids[-1] if ids else ""

    def folder(self, id: str) -> Path:
        return self.directory / SPACES_FOLDER / id if id else self.directory

    def copy_disks(self) -> defaultdict[str, Disk]:
        return defaultdict(Disk, {id: disk.copy() for id, disk in self.disks.items()})


@dataclass
class Request:
    """A write. In the end it has either `ids` or an `error`."""

    records: list[dict[str, Any]]
    copies: int = 1
    space: str = DEFAULT_SPACE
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
        self._witnesses, self._rng = around.witnesses, around.rng
        self._requests: list[Request] = []
        self._tasks: dict[Task[None], None] = {}
        self._commits = 0
        # The ids of the spaces with a commit that is on the disk, and not yet readable.
        self._unpublished: set[str] = set()
        self._was_repaired = False
        self.host = Host(machine.directory, settings, self, self.now, self._rng, self._solve)
        self.replica = self.host.replica
        self._network.attach(self)
        with suppress(Repairing):
            self.check_logs()
        self.host.start()

    @property
    def is_busy(self) -> bool:
        return self.host.is_busy or bool(self._requests)

    def end(self, orderly: bool) -> None:
        """Unless it is orderly, the views lose all that they had not saved."""
        self.alive = False
        self.close(orderly)
        self._network.detach(self, orderly)
        for request in self._requests:
            request.error = "the node went down before it answered"

    def close(self, saving: bool = False) -> None:
        for task in list(self._tasks):
            # The one that is running has sprung a trap.
            with suppress(ValueError):
                task.close()
        self.host.close(saving)

    def now(self) -> Now:
        now_s = self._scheduler.now_s
        return Now(now_s, START_MS + int(now_s * 1000) + self.machine.skew_ms)

    def write(self, request: Request) -> Request:
        self._requests.append(request)
        self.start(self._write(request))
        return request

    def learn(self, space: str = DEFAULT_SPACE) -> None:
        self._visit(space, lambda it: _serve(it, "POST", "learn"))

    def create_space(self, name: str) -> None:
        body = encode({"name": name})
        self._visit(DEFAULT_SPACE, lambda it: _serve(it, "POST", "spaces", body))

    def delete_space(self, name: str) -> None:
        def delete(default: Space) -> Task[None]:
            ids = [it.id for it in self.host.spaces.catalog.spaces() if it.name == name]
            yield from _serve(default, "DELETE", f"spaces/{name}")
            for id in ids:
                self.machine.disks[id].is_deleted = True

        self._visit(DEFAULT_SPACE, delete)

    def hold_open(self, space: str) -> None:
        def stay(_: Space) -> Task[None]:
            yield Wait(Bell())

        self._visit(space, stay)

    def read(self, target: str, max_pauses: float = inf, space: str = DEFAULT_SPACE) -> None:
        """Starts a read, which runs among commits and other reads, and may be given up."""
        self._visit(space, partial(self._read, target, max_pauses))

    def space(self, name: str = DEFAULT_SPACE) -> Space:
        if not (space := self.host.spaces.ready(name)):
            raise Repairing
        return space

    def space_ids(self) -> dict[str, str]:
        return {DEFAULT_SPACE: ""} | {it.name: it.id for it in self.replica.catalog.spaces()}

    def scrubs(self, id: str) -> int:
        spaces, name = self.host.spaces, name_of(id)
        status = space.status() if (space := spaces.ready(name)) else spaces.left.get(name)
        return status.upkeep.scrubs if status else 0

    def ask(self, target: str, space: str = DEFAULT_SPACE) -> bytes:
        """The reply to a GET, with nothing else happening meanwhile."""
        return _at_once(_get(self.space(space), target))

    def check_logs(self) -> None:
        """Those of the spaces that are open, and between two commits."""
        self._was_repaired = False
        for space in (it for it in self._open if it.id not in self._unpublished):
            ask, disk = partial(self.ask, space=space.name), self.machine.disks[space.id]
            self._witnesses[space.id].check_log(self.address, disk, ask, space.status())

    @property
    def _open(self) -> list[Space]:
        return [it for it in self.host.spaces if self.host.spaces.ready(it.name) is it]

    # What the network reports.

    def linked(self, link: LinkId, dialled: str | None) -> None:
        self.host.act(self.replica.linked(link, dialled, self.now()))

    def dial_failed(self, address: str, reason: str) -> None:
        self.host.act(self.replica.dial_failed(address, reason))

    def received(self, link: LinkId, frame: Frame) -> None:
        self.host.act(self.replica.receive(link, frame, self.now()))

    def unlinked(self, link: LinkId, reason: str) -> None:
        self.host.act(self.replica.unlinked(link, reason))

    def committed(self, space: str, seconds: float) -> None:
        pass

    def carry_out(self, effect: Outward) -> None:
        match effect:
            case Send(links, frame):
                self._network.send(links, frame)
            case Dial(address):
                self._network.dial(self, address)
            case Close(link):
                self._network.close(link)
            case Copied(name, node):
                if not self._may_have(name, node):
                    raise Violation("nothing_lost", f"{node} confirmed a block that it lacks")
            case Report("purged"):
                self._commits += 1
            case Report("log_damaged" | "views_damaged" | "space_failed", fields) if (
                not self.machine.was_flipped
            ):
                # The repair would otherwise hide the bug that called for it.
                raise Violation("no_exception", f"damage on a sound disk: {fields['cause']}")
            case Report("log_damaged"):
                self._was_repaired = True
                self._witnesses[""].salvagers.add(self.machine.name)
            case Report("request_failed", fields):
                raise Violation("no_exception", fields["exception"])

    def _may_have(self, block: bytes, node: str) -> bool:
        """A salvage puts the lines that it rescues into blocks that no commit has shown."""
        witnesses = self._witnesses.values()
        is_rescued = not any(block in it.drafted for it in witnesses)
        return any(it.has_copy(block, node) for it in witnesses) or (
            is_rescued and node in self._witnesses[""].salvagers
        )

    def _solve(self, job: Job, problem: bytes) -> Task[bytes]:
        """The real fitting, but in this process. Few stories get as far as importing numpy."""
        os.environ.update(ONE_THREAD)
        from gerede.learning.jobs import solve

        yield sleep(self._rng.uniform(0, _FIT_S))
        return solve(job, problem)

    # Clients.

    def _visit(self, name: str, use: Callable[[Space], Task[Any]]) -> None:
        def visit() -> Task[None]:
            with suppress(*_REFUSALS), (yield from self.host.spaces.enter(name)) as space:
                yield from use(space)

        self.start(visit())

    def _read(self, target: str, max_pauses: float, space: Space) -> Task[None]:
        task, commits = _get(space, target), self._commits
        try:
            while (max_pauses := max_pauses - 1) >= 0:
                yield next(task)
        except StopIteration as end:
            # Any query takes it past the cache of replies.
            fresh = with_query(target, "timeout=300")
            if commits == self._commits and not self.is_busy:
                with suppress(Repairing):
                    if end.value != _at_once(_get(space, fresh)):
                        detail = f"{self.address} changed its mind on {target}"
                        raise Violation("same_answers", detail) from None

    def _write(self, request: Request) -> Task[None]:
        try:
            with (yield from self.host.spaces.enter(request.space)) as space:
                target = f"records?copies={request.copies}&timeout=0.7"
                reply = yield from _serve(space, "POST", target, encode(request.records))
            request.ids = msgspec.json.decode(reply.body)["ids"]
            self._witnesses[space.id].acknowledged(
                self.address, self.machine.disks[space.id], request.records, request.ids
            )
        except RequestError as error:
            request.error = str(error)
        self._requests = [it for it in self._requests if it is not request]

    # Driving tasks.

    def start(self, task: Task[None], is_writer: bool = False) -> None:
        self._tasks[task] = None
        self._scheduler.after(0.0, self._resume, task)

    def _resume(self, task: Task[None]) -> None:
        for step in task if self.alive else ():
            if self._was_repaired and not any(it.status().upkeep.repairing for it in self._open):
                with suppress(Repairing):
                    self.check_logs()
            if isinstance(step, Wait):
                return self._wait(step, task)
            if isinstance(step, Commit):
                return self.start(self._commit(step, task))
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
            name = name_of(commit.space)
            asked = [record for it in self._requests if it.space == name for record in it.records]
            self._witnesses[commit.space].committed(
                machine.name, machine.disks[commit.space], commit.blocks, commit.own, asked
            )
            self._spring("commit", commit)
            self._unpublished.add(commit.space)
            yield sleep(pause())
            self._unpublished.remove(commit.space)
        self._commits += 1
        # The writers are answered by later events, so a crash here comes before that.
        self._resume(writer)
        if not commit.error:
            self._spring("publish", commit)

    def _spring(self, phase: Phase, commit: Commit) -> None:
        if self.trap and self.trap[0] == phase and commit.blocks:
            self.trap[1]()


def name_of(space_id: str) -> str:
    return space_id.partition(".")[0] or DEFAULT_SPACE


def _serve(space: Space, method: str, target: str, body: bytes = b"") -> Task[Reply]:
    return space.serve(ROUTER.call(method, f"/v1/{target}", body))


def _get(space: Space, target: str) -> Task[bytes]:
    try:
        kept = space.kept(f"/v1/{target}", OWNER)
        reply = kept[1] if kept else (yield from _serve(space, "GET", target))
    except NotFound as error:
        return encode({"error": str(error)})
    pieces = [reply.body]
    for step in reply.rest or ():
        if isinstance(step, bytes):
            pieces.append(step)
        else:
            yield step
    return b"".join(pieces)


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
