"""All that a node is, apart from its sockets and its clock: its spaces and its side of gossip.

A `Host` knows nothing of asyncio, sockets or threads. The daemon, the simulator and `gerede.open`
each *drive* one: they run the tasks that it starts, run `serve` for each request, and carry frames
to and from its `replica`.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any, Protocol

import apsw

from gerede.embedding import Embedder
from gerede.errors import Damaged, DiskFull, Forbidden, RequestError, SetupError
from gerede.gossip.effects import Effect, Enlist, Hand, Now, Outward, PullFrom
from gerede.gossip.messages import Listed
from gerede.gossip.replica import TICK_S, Replica, Settings
from gerede.records.roles import DEFAULT_SPACE, Caller
from gerede.replies import Upkeep
from gerede.space.calls import Call, Reply
from gerede.space.directory import Directory
from gerede.space.shelf import Shelf
from gerede.space.solver import Solve, solve_apart
from gerede.space.space import Household, Space
from gerede.space.spaces import Spaces
from gerede.space.store import Store
from gerede.work import Task, Turns, finish, sleep

# Frames that wait for their spaces to open. Gossip makes up for any that are dropped.
_MOST_WAITING = 64


class Driver(Protocol):
    def start(self, task: Task[None], is_writer: bool = False) -> None:
        """If a task raises, the driver must stop. A writer must never queue behind reads.

        After the host's `stop`, the writers end by themselves. The other tasks may be dropped.
        """

    def carry_out(self, effect: Outward) -> None: ...

    def committed(self, space: str, seconds: float) -> None: ...


class Host:
    def __init__(
        self,
        path: Path,
        settings: Settings | None,
        driver: Driver,
        clock: Callable[[], Now],
        rng: Random,
        solve: Solve | None = None,
        embedder: Embedder | None = None,
        digest_key: Callable[[], bytes] | None = None,
    ) -> None:
        """Without `settings` it is no node: it has no peers, and opens any cluster's directory.

        It then fits only when it is asked to. Without `solve`, fitting runs in a child process.
        Without `digest_key`, the digests of traces match only for as long as it is open.
        """
        self._driver = driver
        self._clock = clock
        self._rng = rng
        self._shelf = Shelf(path)
        self._upkeep: dict[str, Upkeep] = {}
        self._waiting = 0
        self._is_stopped = False
        store = self._open_default(path, settings)
        own = settings or Settings(store.log.identity.cluster, store.node)
        catalog = self._shelf.read()
        remembered = store.log.members if own.gossips else []
        self.replica = Replica(own, store.short_digest, remembered, catalog, rng)
        self.spaces = Spaces(
            self._shelf, catalog, self._open, driver.start, driver.carry_out, clock
        )
        # One fit at a time bounds the memory that they take.
        fitting, solve = Turns(), solve or partial(solve_apart, path)
        self.household = Household(
            replica=self.replica,
            spaces=self.spaces,
            is_node=settings is not None,
            clock=clock,
            rng=rng,
            carry_out=driver.carry_out,
            solve=lambda job, problem: fitting.take(solve(job, problem)),
            embedder=embedder,
            digest_key=cache(digest_key or partial(rng.randbytes, 32)),
        )
        self.default = self.spaces.default = Space(None, store, self.household)

    # Its life.

    def start(self) -> None:
        self._run(self.default)
        self._driver.start(self.spaces.run())
        if self.replica.settings.gossips:
            self._driver.start(self._tick())

    @property
    def is_busy(self) -> bool:
        """Whether it has records to store or purge, deliveries to write or a file to repair."""
        return self.spaces.is_changing or any(it.is_busy for it in self.spaces)

    def end_waits(self) -> None:
        for space in self.spaces:
            space.end_waits()

    def stop(self) -> None:
        self._is_stopped = True
        for space in self.spaces:
            space.stop()

    def close(self, saving: bool = True) -> None:
        """Without `saving`, it leaves the files as a crash would."""
        with ExitStack() as stack:
            for space in self.spaces:
                stack.callback(space.close, saving)

    # Requests.

    def choose(self, name: str | None, caller: Caller) -> str:
        """The space that a request is for. A refusal is the same whether that exists or not."""
        if caller.space is not None and name not in (None, caller.space):
            raise Forbidden(f"this token is for the space {caller.space!r}")
        return name or caller.space or DEFAULT_SPACE

    def serve(self, name: str | None, call: Call[Any]) -> Task[Reply]:
        """A whole request, for a route among `ROUTES`. Raises a `RequestError` to refuse."""
        with (yield from self.spaces.enter(self.choose(name, call.caller))) as space:
            is_get = call.route.method == "GET"
            if is_get and (kept := space.kept(call.target, call.caller)):
                return kept[1]
            return (yield from space.serve(call))

    # Gossip.

    def act(self, effects: Iterable[Effect]) -> None:
        """Takes whatever a call to the `replica` returns."""
        for effect in effects:
            match effect:
                case Hand(_, frame):
                    self._pass_on(frame.space, effect)
                case PullFrom(_, space):
                    self._pass_on(space, effect)
                case Enlist(entries):
                    if not self.spaces.is_listing:
                        self._driver.start(self._enlist(entries))
                case _:
                    self.default.act([effect])

    def remove(self, peer: str) -> Task[None]:
        """Strikes a dead node off every node's list."""
        self.act(self.replica.remove(peer, self._clock()))
        # An empty write returns once the commit that holds the new list has.
        yield from self.default.service.writer.write([])

    def _pass_on(self, id: str, effect: Hand | PullFrom) -> None:
        name = id.partition(".")[0] or DEFAULT_SPACE
        if (space := self.spaces.ready(name)) and space.id == id:
            space.take(effect)
        elif self._waiting < _MOST_WAITING and self.spaces.is_wanted_now(id):
            self._waiting += 1
            self._driver.start(self._pass_on_once_open(name, id, effect))

    def _pass_on_once_open(self, name: str, id: str, effect: Hand | PullFrom) -> Task[None]:
        with suppress(RequestError):
            if (space := (yield from self.spaces.enter(name))).id == id:
                space.take(effect)
        self._waiting -= 1

    def _enlist(self, entries: list[Listed]) -> Task[None]:
        with suppress(DiskFull):
            yield from self.spaces.enlist(lambda: entries)

    def _tick(self) -> Task[None]:
        while True:
            for space in self.spaces:
                space.tick()
            self.act(self.replica.tick(self._clock()))
            yield sleep(TICK_S)

    def _run(self, space: Space) -> None:
        writing, *background = space.tasks(partial(self._driver.committed, space.name))
        self._driver.start(writing, is_writer=True)
        for task in background:
            self._driver.start(task)
        if self._is_stopped:
            space.stop()

    def _open(self, listed: Listed) -> Task[Space]:
        settings = self.replica.settings
        node = settings.name if self.household.is_node else None
        store = yield from self._open_store(self._shelf.folder(listed.id), settings.cluster, node)
        directory = store.directory
        directory.upkeep = self._upkeep.setdefault(listed.id, directory.upkeep)
        self._run(space := Space(listed, store, self.household))
        return space

    def _open_default(self, path: Path, settings: Settings | None) -> Store:
        cluster, node = (settings.cluster, settings.name) if settings else (None, None)
        return finish(self._open_store(path, cluster, node, self._shelf.unpack))

    def _open_store(
        self,
        path: Path,
        cluster: str | None,
        node: str | None,
        prepare: Callable[[Path], object] = lambda log: None,
    ) -> Task[Store]:
        try:
            directory = Directory(path, cluster, self._rng, self._driver.carry_out)
            try:
                prepare(directory.log_path)
                yield from (store := Store(directory, node)).open()
            except BaseException:
                directory.close()
                raise
        except (OSError, DiskFull, Damaged, apsw.Error) as error:
            cause = error if isinstance(error, Damaged) else error.__context__ or error
            raise SetupError(f"cannot use the disk of {path}: {cause}") from None
        return store
