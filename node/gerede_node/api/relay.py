"""Passing a request on to another node, so that one address is enough to see the whole cluster.

It goes to the peer's gossip port, which is the one address that nodes are sure to share, and
which injected faults leave open. The peer checks the caller's token as it would any other.
"""

import aiohttp
from aiohttp import hdrs, web
from yarl import URL

from gerede.errors import NotFound, PeerUnreachable
from gerede.records.roles import Role
from gerede.space import Reply, Route
from gerede_node.api import bodies
from gerede_node.node import Node
from gerede_node.peers import tls

HEADER = "Gerede-Node"
_CONNECT_TIMEOUT_S = 2.0
_PASSED_ON = (hdrs.AUTHORIZATION, hdrs.CONTENT_TYPE)


def takes(route: Route) -> bool:
    return not (
        route.method == "POST"
        or route.path.startswith("/v1/spaces/")
        or isinstance(route.reply, str)
        or route.role is Role.ANYONE
    )


class Relay:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._session: aiohttp.ClientSession | None = None

    async def forward(self, request: web.BaseRequest, name: str) -> Reply:
        members = self._node.host.replica.membership.peers()
        address = next((member.address for member in members if member.name == name), None)
        if address is None:
            raise NotFound(f"this node has no peer {name!r}")
        headers = {key: request.headers[key] for key in _PASSED_ON if key in request.headers}
        body = await bodies.read(request, bodies.MAX_OTHER_BYTES)
        url = URL(f"https://{address}{request.raw_path}", encoded=True)
        try:
            async with self._open().request(request.method, url, headers=headers, data=body) as it:
                reach = {"Gerede-Peers": it.headers.get("Gerede-Peers", "")}
                return Reply(await it.read(), it.status, it.content_type, headers=reach)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise PeerUnreachable(f"{name!r} does not answer at {address}: {error}") from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        if self._session is None:
            config = self._node.config
            context = tls.context(config.secrets, config.cluster, tls.HTTP)
            # A fresh connection each time finds out quickly that a peer has gone.
            connector = aiohttp.TCPConnector(ssl=context, use_dns_cache=False, force_close=True)
            timeout = aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT_S)
            self._session = aiohttp.ClientSession(connector=connector, timeout=timeout)
        return self._session
