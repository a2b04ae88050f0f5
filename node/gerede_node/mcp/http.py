"""Serving the tools from a node, over Streamable HTTP.

There are no sessions: a request carries its token, and all state is in records. So any node answers
any request, and a restart costs a host nothing.
"""

import asyncio
from collections.abc import MutableMapping
from io import BytesIO
from typing import Any

from aiohttp import web
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from gerede import AsyncClient
from gerede.cache import Cache
from gerede.client.transport import Request
from gerede.errors import RequestError
from gerede.records.roles import Caller
from gerede.space import ROUTES, Reply, Router, Space, problem
from gerede_node.mcp.server import server
from gerede_node.mcp.tools import Tools
from gerede_node.node import Node

_ROUTER = Router(ROUTES)
_KEPT_AGENTS = 10_000


class Agents:
    def __init__(self, node: Node) -> None:
        self._node = node
        # Those that this node has had listen, with their groups.
        self._listening: Cache[tuple[str, str | None, str], bool] = Cache(_KEPT_AGENTS)

    async def serve(
        self,
        request: web.BaseRequest,
        body: bytes,
        space: Space,
        caller: Caller,
        source: str | None,
        group: str,
    ) -> Reply:
        client = AsyncClient.over(_Inward(self._node, space, caller), source or caller.name)
        tools = Tools(
            client, group, bool(self._listening.get(seat := (space.id, client.source, group)))
        )
        await tools.listen()
        self._listening.put(seat, tools.is_listening)
        manager = StreamableHTTPSessionManager(server(tools), json_response=True, stateless=True)
        async with manager.run():
            return await _through_asgi(manager, request, body)


async def _through_asgi(
    manager: StreamableHTTPSessionManager, request: web.BaseRequest, body: bytes
) -> Reply:
    """The SDK speaks ASGI, and aiohttp does not."""
    reply, incoming = Reply(b""), asyncio.Queue[dict[str, Any]]()
    incoming.put_nowait({"type": "http.request", "body": body})

    async def send(message: MutableMapping[str, Any]) -> None:
        reply.status = message.get("status", reply.status)
        reply.body += message.get("body", b"")

    headers = [(name.lower(), value) for name, value in request.raw_headers]
    scope = {"type": "http", "method": "POST", "path": request.path, "headers": headers}
    await manager.handle_request(scope | {"query_string": b""}, incoming.get, send)
    return reply


class _Inward:
    """The client's transport to a space of this node, with the caller's rights."""

    def __init__(self, node: Node, space: Space, caller: Caller) -> None:
        self._node = node
        self._space = space
        self._caller = caller

    async def send(self, request: Request) -> "_Answer":
        try:
            call = _ROUTER.call(request.method, request.target, request.body)
            call.caller = self._caller
            return _Answer(await self._node.serve(self._space, call))
        except RequestError as error:
            return _Answer(problem(error))

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        pass


class _Answer:
    def __init__(self, reply: Reply) -> None:
        self.status = reply.status
        self.retry_after = (reply.headers or {}).get("Retry-After")
        self._body = BytesIO(reply.body)

    async def read(self) -> bytes:
        return self._body.read()

    def close(self) -> None:
        self._body.close()
