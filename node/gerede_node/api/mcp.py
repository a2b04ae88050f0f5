"""The route to the MCP server. Its SDK is an extra and is slow to import, so it loads on demand."""

import asyncio
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from aiohttp import web

from gerede.errors import Forbidden, NotFound
from gerede.records.kinds import DEFAULT_GROUP
from gerede.records.roles import Role
from gerede.records.values import Name
from gerede.space import Call, Plain, Reply, Route, Space
from gerede_node.api import bodies
from gerede_node.node import Node

if TYPE_CHECKING:
    from gerede_node.mcp.http import Agents


class McpQuery(Plain, frozen=True, kw_only=True):
    source: Name | None = None
    group: Name = DEFAULT_GROUP


# It has no task: the SDK runs on asyncio. Each tool is held to the caller's role.
ROUTE = Route("POST", "/mcp", Role.READER, NotImplemented, "The MCP server.", McpQuery)


class Mcp:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._agents: Agents | None = None

    async def serve(self, request: web.BaseRequest, space: Space, call: Call[McpQuery]) -> Reply:
        caller, source = call.caller, call.query.source
        if caller.role < Role.ADMIN and source not in (None, caller.name):
            raise Forbidden(f"the token is for {caller.name!r}, not for {source!r}")
        bodies.announced_size(request)
        body = await bodies.read(request, bodies.MAX_OTHER_BYTES)
        if self._agents is None:
            if find_spec("mcp") is None:
                raise NotFound("this node lacks the MCP SDK: install Gerede as gerede[mcp]")
            http = await asyncio.to_thread(import_module, "gerede_node.mcp.http")
            self._agents = self._agents or http.Agents(self._node)
        with space.quotas.waits.hold(caller):
            return await self._agents.serve(request, body, space, caller, source, call.query.group)
