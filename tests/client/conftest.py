import asyncio
import inspect
import threading
from contextlib import ExitStack

import pytest

from gerede import AsyncClient, Client


class Awaited:
    """An AsyncClient on a loop of its own, behind the interface of a Client."""

    def __init__(self, loop, *arguments, **settings):
        self._loop = loop
        self._client = AsyncClient(*arguments, **settings)

    def __getattr__(self, name):
        found = getattr(self._client, name)
        return (lambda *a, **k: self._adapt(found(*a, **k))) if callable(found) else found

    def _adapt(self, result):
        return self._iterate(result) if inspect.isasyncgen(result) else self._run(result)

    def _iterate(self, items):
        while (item := self._run(anext(items, None))) is not None:
            yield item

    def _run(self, awaitable):
        async def run():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()


@pytest.fixture(scope="session")
def loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture(params=["blocking", "async"])
def connect(request, loop):
    """Makes clients; a test that uses it runs with each kind."""
    with ExitStack() as stack:

        def connect(*arguments, **settings):
            if request.param == "blocking":
                client = Client(*arguments, **settings)
            else:
                client = Awaited(loop, *arguments, **settings)
            stack.callback(client.close)
            return client

        yield connect


@pytest.fixture
def pair(start_cluster):
    """Two nodes that have found each other."""
    pair = start_cluster(2)
    pair.mesh()
    return pair


@pytest.fixture
def name(request):
    """A name that no other test uses."""
    return request.node.name


@pytest.fixture
def client(connect, shared_api, name):
    return connect(shared_api.node.url, source=name)
