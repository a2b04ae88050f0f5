"""One replicated set of records, with all its answers."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from hashlib import blake2b
from math import inf
from random import Random
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from gerede.embedding import Embedder
from gerede.errors import Forbidden, Overloaded
from gerede.gossip.effects import Copied, Effect, Hand, Now, Outward, Persist, PullFrom, Remember
from gerede.gossip.exchange import Exchange
from gerede.gossip.messages import END_OF_TIME, Listed
from gerede.gossip.replica import Replica
from gerede.records.blocks import Block
from gerede.records.roles import DEFAULT_SPACE, Caller
from gerede.replies import Faults, Status
from gerede.space.alarms import Alarms
from gerede.space.calls import Call, Reply, Route
from gerede.space.chores import Chores
from gerede.space.copies import Copies
from gerede.space.directory import LOG_FILE
from gerede.space.learner import Learner
from gerede.space.meanings import Meanings
from gerede.space.purge import Purger
from gerede.space.quotas import Quotas
from gerede.space.retention import Retention
from gerede.space.service import Service
from gerede.space.solver import Solve
from gerede.space.store import Store
from gerede.space.writer import Writer
from gerede.work import Bell, Task, sleep, until

if TYPE_CHECKING:
    from gerede.space.spaces import Spaces

_WIND_DOWN_LOOK_S = 0.02
_FIT_VISIT_S = 30.0


@dataclass
class Household:
    """What the spaces of one node have in common."""

    replica: Replica
    spaces: "Spaces"
    is_node: bool
    clock: Callable[[], Now]
    rng: Random
    carry_out: Callable[[Outward], object]
    solve: Solve
    embedder: Embedder | None
    digest_key: Callable[[], bytes]
    quotas: Quotas = field(default_factory=Quotas)
    # For the status. The driver sets them, and makes them happen.
    faults: Faults | None = None


class Space:
    """It stays open for as long as anyone is inside a `with` on it."""

    def __init__(self, listed: Listed | None, store: Store, household: Household) -> None:
        """The default space is not listed, and has the empty id."""
        self.id, self.name = (listed.id, listed.name) if listed else ("", DEFAULT_SPACE)
        self.quotas = Quotas(household.quotas)
        self._listed = listed
        self._store = store
        self._household = household
        self._clock = clock = household.clock
        replica, rng, report = household.replica, household.rng, household.carry_out
        self.used_s = clock().monotonic_s
        self._visitors = self._tasks = 0
        self._stopped = Bell()
        self._exchange = exchange = Exchange(replica, self.id, lambda: store.log, clock())
        self._copies = Copies(self._push_again if replica.settings.gossips else None, clock)
        self._writer = writer = Writer(self.id, store, exchange, self._copies, self.act, clock, rng)
        self._chores = Chores(store, writer, clock)
        self._purger = Purger(store, writer, rng, report)
        self._retention = Retention(store, writer, replica, clock)
        self.service = Service(
            store=store,
            writer=writer,
            copies=self._copies,
            alarms=Alarms(store, clock),
            learner=Learner(store, writer, household.solve, clock, report),
            meanings=Meanings(store, household.embedder, clock) if household.embedder else None,
            quotas=self.quotas,
            clock=clock,
            status=self.status,
            digest_key=cache(self._digest_key),
            spaces=household.spaces,
            tell_peers=lambda holding: self.act(replica.tell(holding)),
            vouched_ms=lambda: replica.vouched_ms(clock()) or clock().wall_ms,
        )
        self.tell_catalog()

    def __enter__(self) -> Self:
        self._visitors += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._visitors -= 1
        if self.id:
            self.used_s = self._clock().monotonic_s

    # Its life.

    def tasks(self, committed: Callable[[float], object]) -> list[Task[None]]:
        """The writer's first. After `stop` that writes what is queued, and they all end."""
        chores, service = self._chores, self.service
        background = [
            chores.deliver(self._exchange),
            chores.tidy(),
            chores.keep_views_saved(),
            chores.scrub(),
            self._purger.run(),
            self._retention.run(),
            service.alarms.run(),
            *([service.meanings.run()] if service.meanings else []),
            *([service.learner.run(self._exchange)] if self._household.is_node else []),
        ]

        def tell(seconds: float) -> None:
            self.tell_catalog()
            committed(seconds)

        tasks = [self._writer.run(tell), *(until(self._stopped, it) for it in background)]
        self._tasks = len(tasks)
        return list(map(self._counted, tasks))

    @property
    def is_busy(self) -> bool:
        """Whether it has records to store or purge, deliveries to write or a file to repair."""
        return not self._writer.is_idle or self._chores.is_delivering or bool(self._store.unpurged)

    @property
    def is_idle(self) -> bool:
        service = self.service
        is_thinking = service.learner.is_fitting or (service.meanings and service.meanings.is_busy)
        return not (self._visitors or self.is_busy or self._exchange.is_pulling or is_thinking)

    @property
    def needs_visit_in_s(self) -> float:
        """If it is closed now. On a crowded node that may be before it has had time to fit."""
        is_owing = self._household.is_node and self.service.learner.is_owing(self._exchange)
        return min(self._retention.step_s, _FIT_VISIT_S if is_owing else inf)

    def end_waits(self) -> None:
        self.service.closing = True
        self._store.index.versions.touch_all()

    def stop(self) -> None:
        self.end_waits()
        self._writer.stop()
        self._stopped.ring()

    def wind_down(self, grace_s: float) -> Task[None]:
        """Stops it, and waits for its own tasks to end and, for a while, for its requests."""
        self.stop()
        until_s = self._clock().monotonic_s + grace_s
        while self._tasks or (self._visitors and self._clock().monotonic_s < until_s):
            yield sleep(_WIND_DOWN_LOOK_S)

    def close(self, saving: bool = True) -> None:
        """Without `saving`, it leaves the files as a crash would."""
        with closing(self._store):
            if saving:
                self._writer.save_views()

    # Requests.

    def kept(self, target: str, caller: Caller) -> tuple[Route, Reply] | None:
        """The reply to a GET, if one is kept that still holds. Otherwise `serve` has it."""
        self._store.events += 1
        if self.id:
            self.used_s = self._clock().monotonic_s
        if not self._store.trouble and (kept := self._store.replies.get(target)):
            return kept if self._is_admitted(kept[0], caller) else None
        return None

    def serve(self, call: Call[Any]) -> Task[Reply]:
        """For a route among `ROUTES`. Raises a `RequestError` to refuse."""
        self._store.events += 1
        if checks := self.admit(call.route, call.caller):
            yield from checks
        if after := getattr(call.query, "after", None):
            yield from self.service.catch_up(call, after)
        reply = yield from call.route.handler(self.service, call)
        if reply.rest:
            reply.rest = self._staying_for(reply.rest)
            next(reply.rest)
        return reply

    def admit(self, route: Route, caller: Caller) -> Task[None] | None:
        """None if the caller plainly may use the route. Otherwise a task that may refuse it."""
        return None if self._is_admitted(route, caller) else self._admit(route, caller)

    def check_ready(self) -> None:
        if self.service.closing:
            raise Overloaded("this node is shutting down")
        if self._store.trouble:
            raise Overloaded("this node is repairing a damaged file")

    def check_room(self, caller: Caller) -> None:
        """Raises `Overloaded` if a write would be refused, before its body is read."""
        self._writer.check_room(caller)

    def alarms(self, patience_s: float) -> Task[dict[str, list[str]]]:
        return self.service.alarms.raised(patience_s)

    def status(self) -> Status:
        store, replica = self._store, self._household.replica
        return Status(
            node=replica.settings.name,
            cluster=replica.settings.cluster,
            version=_version(),
            records=store.index.totals.records,
            digest=store.index.digest,
            unread=store.index.totals.unread,
            peers=replica.peers(self.id),
            clashes=replica.mesh.clashes(),
            faults=self._household.faults,
            damaged=store.directory.losses.report(LOG_FILE),
            upkeep=replace(store.directory.upkeep, repairing=store.trouble is not None),
            space=self.name,
            erasing=sorted({it.id for it in store.unpurged}),
            gossip=replica.membership.me.address if replica.settings.gossips else None,
        )

    # Gossip.

    def take(self, effect: Hand | PullFrom) -> None:
        now = self._clock()
        self.used_s = now.monotonic_s
        if isinstance(effect, Hand):
            self.act(self._exchange.receive(effect.link, effect.frame, now))
        else:
            self.act(self._exchange.pull(effect.link, now))

    def tick(self) -> None:
        self.act(self._exchange.tick(self._clock()))
        self._copies.tick()
        self.tell_catalog()

    def tell_catalog(self) -> None:
        if self._listed and not self._store.log.is_closed:
            blocks = self._store.log.tally(0, END_OF_TIME)[1]
            self._household.replica.catalog.hold(self._listed, blocks)

    def act(self, effects: Iterable[Effect]) -> None:
        for effect in effects:
            match effect:
                case Persist():
                    self._writer.persist(effect)
                case Remember(members):
                    self._writer.remember(members)
                case Copied(name, node):
                    self._copies.copied(name, node)
                    self._household.carry_out(effect)
                case _:
                    assert isinstance(effect, Outward)
                    self._household.carry_out(effect)

    def _is_admitted(self, route: Route, caller: Caller) -> bool:
        return route.admits(caller) and self.service.is_admitted(caller)

    def _admit(self, route: Route, caller: Caller) -> Task[None]:
        yield from self.service.admit(caller)
        if not route.admits(caller):
            whose = " of the cluster, not of one space" * route.is_of_cluster
            raise Forbidden(f"this takes the role {route.role.name.lower()}{whose}")

    def _staying_for(self, stream: Task[None]) -> Task[None]:
        with self, closing(stream):
            yield None
            yield from stream

    def _counted(self, task: Task[None]) -> Task[None]:
        yield from task
        self._tasks -= 1

    def _push_again(self, block: Block) -> None:
        self.act(self._exchange.wrote(block, confirm=True))

    def _digest_key(self) -> bytes:
        """Or one space could test its guesses against the digests of another."""
        key = self._household.digest_key()
        return blake2b(self.id.encode(), key=key, digest_size=32).digest() if self.id else key


@cache
def _version() -> str:
    # Slow to import, and few programs ask.
    from importlib.metadata import version

    return version("gerede")
