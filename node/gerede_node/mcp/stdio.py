"""Serving the tools on stdio, for one agent."""

from contextlib import suppress

from mcp.server.stdio import stdio_server

from gerede import AsyncClient
from gerede.errors import SetupError, Unreachable
from gerede_node.mcp.server import server
from gerede_node.mcp.tools import Tools


async def serve(
    url: str | None, token: str | None, space: str | None, source: str | None, group: str
) -> None:
    async with AsyncClient(
        url, token=token, space=space, source=source, timeout=6, patience=2
    ) as client:
        tools = Tools(client, group)
        # A host starts a server once, so a node that is down for now is no reason to exit.
        with suppress(Unreachable):
            identity = await client.whoami()
            if identity.role != "admin" and source not in (None, identity.name):
                raise SetupError(f"the token is for {identity.name!r}, not for {source!r}")
            await tools.listen()
        async with stdio_server() as (incoming, outgoing):
            served = server(tools)
            await served.run(incoming, outgoing, served.create_initialization_options())
