"""`Client`: the methods of `AsyncClient`, run to their end over a transport that blocks."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from ssl import SSLContext
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from gerede.client.asynchronous import AsyncClient
from gerede.client.core import Base
from gerede.client.gathering import Signal, ThreadSignal
from gerede.client.transport import BlockingTransport, Transport

P = ParamSpec("P")
T = TypeVar("T")


def _finish(step: Coroutine[Any, Any, T]) -> T:
    try:
        step.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise AssertionError("a blocking transport never suspends")


def _blocks(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _finish(method(self._inner, *args, **kwargs))

    return call


def _iterates(
    method: Callable[Concatenate[AsyncClient, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["Client", P], Generator[T, None, None]]:
    @wraps(method)
    def iterate(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        items = method(self._inner, *args, **kwargs)
        try:
            while True:
                yield _finish(anext(items))
        except StopAsyncIteration:
            return
        finally:
            _finish(items.aclose())

    return iterate


class Client(Base):
    """A blocking client of one or more nodes. Threads may share it."""

    def _transport(self, tls: SSLContext | None) -> Transport:
        return BlockingTransport(tls)

    @staticmethod
    def _signal() -> Signal:
        return ThreadSignal()

    @property
    def _inner(self) -> AsyncClient:
        """This same client, seen as an asynchronous one."""
        inner = AsyncClient.__new__(AsyncClient)
        inner.__dict__ = self.__dict__
        return inner

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = _blocks(AsyncClient.close)
    request = _blocks(AsyncClient.request)
    get = _blocks(AsyncClient.get)
    items = _iterates(AsyncClient.items)
    download = _iterates(AsyncClient.download)
    write = _blocks(AsyncClient.write)
    write_many = _blocks(AsyncClient.write_many)

    remember = _blocks(AsyncClient.remember)
    recall = _blocks(AsyncClient.recall)
    suggestions = _blocks(AsyncClient.suggestions)

    say = _blocks(AsyncClient.say)
    resolve = _blocks(AsyncClient.resolve)
    score = _blocks(AsyncClient.score)
    profile = _blocks(AsyncClient.profile)
    define = _blocks(AsyncClient.define)
    set_slot = _blocks(AsyncClient.set_slot)
    resolve_slot = _blocks(AsyncClient.resolve_slot)
    alias = _blocks(AsyncClient.alias)
    close_case = _blocks(AsyncClient.close_case)
    announce = _blocks(AsyncClient.announce)
    absorb = _blocks(AsyncClient.absorb)
    learn = _blocks(AsyncClient.learn)
    retract = _blocks(AsyncClient.retract)
    erase = _blocks(AsyncClient.erase)
    mute = _blocks(AsyncClient.mute)
    revoke = _blocks(AsyncClient.revoke)
    set_policy = _blocks(AsyncClient.set_policy)

    claim = _blocks(AsyncClient.claim)
    scores = _blocks(AsyncClient.scores)
    slot_scores = _blocks(AsyncClient.slot_scores)
    claims = _iterates(AsyncClient.claims)
    trust = _blocks(AsyncClient.trust)
    ranking = _iterates(AsyncClient.ranking)
    derivations = _iterates(AsyncClient.derivations)
    coherence = _iterates(AsyncClient.coherence)
    case_type = _blocks(AsyncClient.case_type)
    case_types = _iterates(AsyncClient.case_types)
    case = _blocks(AsyncClient.case)
    cases = _iterates(AsyncClient.cases)
    rows = _iterates(AsyncClient.rows)
    case_history = _iterates(AsyncClient.case_history)
    evaluate = _blocks(AsyncClient.evaluate)
    evaluate_claims = _blocks(AsyncClient.evaluate_claims)
    review = _iterates(AsyncClient.review)
    sources = _iterates(AsyncClient.sources)
    fits = _iterates(AsyncClient.fits)
    knows = _blocks(AsyncClient.knows)
    fact = _blocks(AsyncClient.fact)
    facts = _iterates(AsyncClient.facts)
    lineage = _iterates(AsyncClient.lineage)
    search = _iterates(AsyncClient.search)
    record = _blocks(AsyncClient.record)
    records = _iterates(AsyncClient.records)
    policy = _blocks(AsyncClient.policy)
    whoami = _blocks(AsyncClient.whoami)

    journal = _blocks(AsyncClient.journal)
    journal_many = _blocks(AsyncClient.journal_many)
    runs = _iterates(AsyncClient.runs)
    run = _blocks(AsyncClient.run)
    steps = _iterates(AsyncClient.steps)

    listen = _blocks(AsyncClient.listen)
    wait_for = _blocks(AsyncClient.wait_for)
    inbox = _iterates(AsyncClient.inbox)
    unread = _blocks(AsyncClient.unread)
    mark_read = _blocks(AsyncClient.mark_read)
    cursor = _blocks(AsyncClient.cursor)
    events = _iterates(AsyncClient.events)

    status = _blocks(AsyncClient.status)
    nodes = _blocks(AsyncClient.nodes)
    spaces = _blocks(AsyncClient.spaces)
    create_space = _blocks(AsyncClient.create_space)
    delete_space = _blocks(AsyncClient.delete_space)
    preview_erasure = _blocks(AsyncClient.preview_erasure)
    erased = _blocks(AsyncClient.erased)
    digest = _blocks(AsyncClient.digest)
    set_faults = _blocks(AsyncClient.set_faults)
    partition = _blocks(AsyncClient.partition)
    heal = _blocks(AsyncClient.heal)
    remove = _blocks(AsyncClient.remove)
