import asyncio
import inspect
import threading
from contextlib import ExitStack

import pytest

import gerede
from gerede import AsyncClient, Client


class Awaited:
    """An AsyncClient on a loop of its own, behind the interface of a Client."""

    def __init__(self, loop, *arguments, **settings):
        self._loop = loop
        self._client = AsyncClient(*arguments, **settings)

    def __getattr__(self, name):
        found = getattr(self._client, name)
        return (lambda *a, **k: self._adapt(found(*a, **k))) if callable(found) else found

    def __setattr__(self, name, value):
        (vars(self) if name.startswith("_") else vars(self._client))[name] = value

    def _adapt(self, result):
        return self._iterate(result) if inspect.isasyncgen(result) else self._run(result)

    def _iterate(self, items):
        while (item := self._run(anext(items, None))) is not None:
            yield item

    def _run(self, awaitable):
        async def run():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()


def make_client(kind, loop, *arguments, **settings):
    if kind == "blocking":
        return Client(*arguments, **settings)
    return Awaited(loop, *arguments, **settings)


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
            client = make_client(request.param, loop, *arguments, **settings)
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


@pytest.fixture(params=["blocking", "async", "embedded"])
def open_client(request, loop, tmp_path):
    """Makes a client of a node, or else of a directory; a test that uses it runs with each kind."""
    with ExitStack() as stack:

        def open_client(node, source=None):
            """`node` is the name of a fixture, which an embedded client does without."""
            if request.param == "embedded":
                client = gerede.open(tmp_path / "space", source=source)
            else:
                url = request.getfixturevalue(node).node.url
                client = make_client(request.param, loop, url, source=source)
            stack.callback(client.close)
            return client

        yield open_client


@pytest.fixture
def client(open_client, name):
    return open_client("shared_api", name)
