"""`Client`: the methods of `AsyncClient`, run to their end over a transport that blocks."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from ssl import SSLContext
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from gerede.client.core import Core as AsyncClient
from gerede.client.transport import BlockingTransport, Transport

P = ParamSpec("P")
T = TypeVar("T")


class _Inner(AsyncClient):
    def _transport(self, tls: SSLContext | None) -> Transport:
        return BlockingTransport(tls)


def _finish(step: Coroutine[Any, Any, T]) -> T:
    try:
        step.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise AssertionError("a blocking transport never suspends")


def _creates(
    init: Callable[Concatenate[AsyncClient, P], None],
) -> Callable[Concatenate["Client", P], None]:
    @wraps(init)
    def create(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> None:
        self._inner = _Inner.__new__(_Inner)
        init(self._inner, *args, **kwargs)

    return create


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


class Client:
    """A blocking client of one or more nodes. Threads may share it."""

    _inner: AsyncClient

    __init__ = _creates(AsyncClient.__init__)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        """The node in use."""
        return self._inner.url

    close = _blocks(AsyncClient.close)
    request = _blocks(AsyncClient.request)
    get = _blocks(AsyncClient.get)
    items = _iterates(AsyncClient.items)
    download = _iterates(AsyncClient.download)
    write = _blocks(AsyncClient.write)
    write_many = _blocks(AsyncClient.write_many)
