"""One replicated set of records, with all its answers.

A `Space` knows nothing of asyncio, sockets or threads. The daemon, the simulator and `gerede.open`
each *drive* one: they run its `writing` and its `background` tasks, run `serve` for each request,
and carry frames to and from its `replica`.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any

import apsw
from msgspec.structs import replace

from gerede.embedding import Embedder
from gerede.errors import DiskFull, Forbidden, Overloaded, SetupError
from gerede.gossip.effects import Copied, Effect, Now, Outward, Persist, Remember
from gerede.gossip.replica import TICK_S, Replica, Settings
from gerede.records.blocks import Block
from gerede.records.roles import Caller
from gerede.replies import Faults, Status
from gerede.space.alarms import Alarms
from gerede.space.calls import Call, Reply, Route
from gerede.space.chores import Chores
from gerede.space.copies import Copies
from gerede.space.directory import LOG_FILE, Directory
from gerede.space.learner import Learner
from gerede.space.meanings import Meanings
from gerede.space.quotas import Quotas
from gerede.space.service import Service
from gerede.space.solver import Solve, solve_apart
from gerede.space.store import Store
from gerede.space.writer import Writer
from gerede.work import Task, sleep


class Space:
    def __init__(
        self,
        path: Path,
        settings: Settings | None,
        clock: Callable[[], Now],
        rng: Random,
        carry_out: Callable[[Outward], object] = lambda effect: None,
        solve: Solve | None = None,
        embedder: Embedder | None = None,
        digest_key: Callable[[], bytes] | None = None,
    ) -> None:
        """Without `settings` it is no node: it has no peers, and opens any cluster's directory.

        It then fits only when it is asked to. Without `solve`, fitting runs in a child process.
        Without `digest_key`, the digests of traces match only for as long as it is open.
        """
        # For the status. The driver sets them, and makes them happen.
        self.faults: Faults | None = None
        self.quotas = Quotas()
        self._clock = clock
        self._carry_out = carry_out
        self._store = store = _open(path, settings, rng, carry_out)
        self._is_node = settings is not None
        settings = settings or Settings(store.log.identity.cluster, store.node)
        remembered = store.log.members if settings.gossips else []
        self.replica = Replica(settings, store.log, store.short_digest, remembered, rng)
        self._copies = Copies(self._push_again if settings.gossips else None, clock)
        self._writer = Writer(store, self.replica, self._copies, self.act, clock, rng)
        self._chores = Chores(store, self._writer, clock)
        self._alarms = Alarms(store, clock)
        solve = solve or partial(solve_apart, path)
        self._learner = Learner(store, self._writer, solve, clock, carry_out)
        self._meanings = Meanings(store, embedder, clock) if embedder else None
        self._service = Service(
            store,
            self._writer,
            self._copies,
            self._alarms,
            self._learner,
            self._meanings,
            self.quotas,
            clock,
            self.status,
            cache(digest_key or partial(rng.randbytes, 32)),
        )

    # Its life.

    def writing(self, committed: Callable[[float], object] = lambda seconds: None) -> Task[None]:
        """Must never queue behind reads. After `stop` it writes what is queued, and ends."""
        return self._writer.run(committed)

    def background(self) -> list[Task[None]]:
        """None of them ends. If one raises, the driver must stop."""
        chores = self._chores
        tasks = [
            chores.deliver(self.replica),
            chores.tidy(),
            chores.keep_views_saved(),
            chores.scrub(),
        ]
        return [
            *tasks,
            self._alarms.run(),
            *([self._meanings.run()] if self._meanings else []),
            *([self._learner.run(self.replica)] if self._is_node else []),
            *([self._tick()] if self.replica.settings.gossips else []),
        ]

    @property
    def is_busy(self) -> bool:
        """Whether it has records to store, deliveries to write or a file to repair."""
        return not self._writer.is_idle or self._chores.is_delivering

    def end_waits(self) -> None:
        self._service.closing = True
        self._store.index.versions.touch_all()

    def stop(self) -> None:
        self.end_waits()
        self._writer.stop()

    def close(self, saving: bool = True) -> None:
        """Without `saving`, it leaves the files as a crash would."""
        try:
            if saving:
                self._writer.save_views()
        finally:
            self._store.directory.close()

    # Requests.

    def kept(self, target: str, identify: Callable[[], Caller]) -> tuple[Route, Reply] | None:
        """The reply to a GET, if one is kept that still holds. Otherwise `serve` has it."""
        self._chores.events += 1
        if not self._store.trouble and (kept := self._store.replies.get(target)):
            caller = identify()
            if caller.role >= kept[0].role and self._service.is_admitted(caller):
                return kept
        return None

    def serve(self, call: Call[Any]) -> Task[Reply]:
        """For a route among `ROUTES`. Raises a `RequestError` to refuse."""
        self._chores.events += 1
        if checks := self.admit(call.route, call.caller):
            yield from checks
        if after := getattr(call.query, "after", None):
            yield from self._service.catch_up(call, after)
        return (yield from call.route.handler(self._service, call))

    def admit(self, route: Route, caller: Caller) -> Task[None] | None:
        """None if the caller plainly may use the route. Otherwise a task that may refuse it."""
        if caller.role >= route.role and self._service.is_admitted(caller):
            return None
        return self._admit(route, caller)

    def check_ready(self) -> None:
        if self._service.closing:
            raise Overloaded("this node is shutting down")
        if self._store.trouble:
            raise Overloaded("this node is repairing a damaged file")

    def check_room(self) -> None:
        """Raises `Overloaded` if a write would be refused, before its body is read."""
        self._writer.check_room()

    def alarms(self, patience_s: float) -> Task[dict[str, list[str]]]:
        return self._alarms.raised(patience_s)

    def status(self) -> Status:
        store, settings = self._store, self.replica.settings
        return Status(
            node=settings.name,
            cluster=settings.cluster,
            version=_version(),
            records=store.index.totals.records,
            digest=store.index.digest,
            unread=store.index.totals.unread,
            peers=self.replica.peers(),
            clashes=self.replica.mesh.clashes(),
            faults=self.faults,
            damaged=store.directory.losses.report(LOG_FILE),
            upkeep=replace(store.directory.upkeep, repairing=store.trouble is not None),
        )

    # Gossip.

    def act(self, effects: Iterable[Effect]) -> None:
        """Takes whatever a call to the `replica` returns."""
        for effect in effects:
            match effect:
                case Persist():
                    self._writer.persist(effect)
                case Remember(members):
                    self._writer.remember(members)
                case Copied(hash, node):
                    self._copies.copied(hash, node)
                    self._carry_out(effect)
                case _:
                    self._carry_out(effect)

    def remove(self, peer: str) -> Task[None]:
        """Strikes a dead node off every node's list."""
        self.act(self.replica.remove(peer, self._clock()))
        # An empty write returns once the commit that holds the new list has.
        yield from self._writer.write([])

    def _admit(self, route: Route, caller: Caller) -> Task[None]:
        yield from self._service.admit(caller)
        if caller.role < route.role:
            raise Forbidden(f"this takes the role {route.role.name.lower()}")

    def _tick(self) -> Task[None]:
        while True:
            self.act(self.replica.tick(self._clock()))
            self._copies.tick()
            yield sleep(TICK_S)

    def _push_again(self, block: Block) -> None:
        self.act(self.replica.wrote(block, confirm=True))


@cache
def _version() -> str:
    # Slow to import, and few programs ask.
    from importlib.metadata import version

    return version("gerede")


def _open(
    path: Path, settings: Settings | None, rng: Random, report: Callable[[Outward], object]
) -> Store:
    cluster, node = (settings.cluster, settings.name) if settings else (None, None)
    try:
        directory = Directory(path, cluster, rng, report)
        try:
            return Store(directory, node)
        except BaseException:
            directory.close()
            raise
    except (OSError, DiskFull, apsw.Error) as error:
        raise SetupError(f"cannot use the disk of {path}: {error.__context__ or error}") from None
