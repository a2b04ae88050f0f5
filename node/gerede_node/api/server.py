"""The way of every request: gate, cache, route, handler, reply."""

import asyncio
import ssl
from contextlib import closing
from time import perf_counter
from typing import Any
from urllib.parse import quote

import structlog
from aiohttp import hdrs, web

from gerede.errors import Invalid, Overloaded, RequestError, SetupError, Unauthenticated
from gerede.records.roles import DEFAULT_SPACE, Caller, Role
from gerede.space import (
    NATIVE,
    Call,
    Paged,
    Reply,
    Route,
    Router,
    Space,
    read_call,
    read_name,
    split_space,
)
from gerede_node.api import bodies, mcp, plain, relay
from gerede_node.api.gate import STRANGER, Gate
from gerede_node.api.listener import Listener
from gerede_node.api.operations import Place
from gerede_node.api.routes import OWN, ROUTES
from gerede_node.node import Node
from gerede_node.slices import MAX_QUEUED, MAX_QUEUED_UNSHARED, Party, give_way

# A connection is closed if it takes this long to send a request's headers, or to take a reply.
IDLE_S = 75.0
STALL_S = 30.0
MAX_IN_TURN = 2048
_SHUTDOWN_S = 2.0
# The writer's queue bounds how many there are of bodies that have arrived and are this small.
_SMALL_BYTES = 4096
_OWN = {route.path for route in OWN}

log = structlog.get_logger()


class Server:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._loop = asyncio.get_running_loop()
        self._in_turn = 0
        self._gate = Gate(node.config)
        self._router = Router(ROUTES)
        self._relay = relay.Relay(node)
        self._mcp = mcp.Mcp(node)
        self._http = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            keepalive_timeout=IDLE_S,
            auto_decompress=False,
            # So that a name which is too long gets our error, and not a bare 400.
            max_line_size=32 << 10,
        )

    def visitor(self) -> asyncio.Protocol:
        return self._http()

    def listen(self) -> None:
        config, context = self._node.config, None
        if config.tls_cert:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            try:
                context.load_cert_chain(config.tls_cert, config.tls_key)
            except OSError as error:
                raise SetupError(f"cannot load the certificate and its key: {error}") from None
        self._listener = Listener(config.api, self._http, context, STALL_S)

    async def close(self) -> None:
        self._listener.close()
        self._node.host.end_waits()
        self._http.pre_shutdown()
        await self._http.shutdown(_SHUTDOWN_S)
        await self._relay.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        node, start = self._node, perf_counter()
        route, space, headers = None, DEFAULT_SPACE, request.headers
        reply: Reply | web.StreamResponse
        try:
            named, target = split_space(request.raw_path)
            if kept := self._kept(request, named, target):
                space, caller, (route, reply) = kept
                node.rates.take_request(caller)
            else:
                route, names = self._router.find(request.method, target)
                if route.role is Role.ANYONE:
                    caller = STRANGER
                    reply = await self._call(
                        request, node.host.default, route, names, target, caller
                    )
                else:
                    caller = self._gate.identify(headers)
                    space = node.host.choose(named, caller)
                    self._count_in_turn()
                    spaces = node.host.spaces
                    with spaces.ready(space) or await node.slicer.run(
                        spaces.enter(space)
                    ) as entered:
                        reply = await self._call(request, entered, route, names, target, caller)
                if reply.rest:
                    reply = await self._stream(request, reply, (space, caller.name))
        except RequestError as error:
            reply = self._refuse(request, route, error)
        except ConnectionError:
            raise
        except Exception:
            log.exception("request_failed", route=route and route.path)
            failure = RequestError("the node failed; its log has the cause")
            reply = self._refuse(request, route, failure)
        method, label = (route.method, route.path) if route else ("", "")
        node.metrics.request(space, method, label, reply.status, perf_counter() - start)
        if not isinstance(reply, Reply):
            return reply
        if encoded := plain.encode(request, reply, node.network.reach):
            await request.writer.write(encoded)
            return plain.SENT
        return web.Response(body=reply.body, status=reply.status, headers=self._headers(reply))

    def _kept(
        self, request: web.BaseRequest, named: str | None, target: str
    ) -> tuple[str, Caller, tuple[Route, Reply]] | None:
        """The space, the caller, and a kept reply. Refusals are left to the long way."""
        if request.method != "GET" or relay.HEADER in request.headers:
            return None
        try:
            caller = self._gate.identify(request.headers)
            space = self._node.host.spaces.ready(self._node.host.choose(named, caller))
        except RequestError:
            return None
        kept = space and space.kept(target, caller)
        return (space.name, caller, kept) if space and kept else None

    async def _call(
        self,
        request: web.BaseRequest,
        space: Space,
        route: Route,
        names: tuple[str, ...],
        target: str,
        caller: Caller,
    ) -> Reply:
        node, party = self._node, (space.name, caller.name)
        # Before the body is read, or the request passed on.
        if checks := space.admit(route, caller):
            await node.slicer.run(checks, party)
        # Only now, or a revoked token could use up what its successor has.
        node.rates.take_request(caller)
        other = request.headers.get(relay.HEADER)
        if other is not None and (other := read_name(other)) != node.config.name:
            if not relay.takes(route):
                raise Invalid(f"`{relay.HEADER}` goes with no write, stream or page")
            with space.quotas.waits.hold(caller):
                return await self._relay.forward(request, other)
        call = read_call(route, names, target, caller)
        if route is mcp.ROUTE:
            return await self._mcp.serve(request, space, call)
        if route.path in _OWN:
            if route.body is not None:
                bodies.announced_size(request)
                call.body = await bodies.read(request, bodies.MAX_OTHER_BYTES)
            return await node.slicer.run(route.handler(Place(node, space), call), party)
        if route.body is not None:
            return await self._write(request, space, call)
        if hasattr(call.query, "as_of"):
            is_alone = isinstance(call.query, Paged) or call.query.as_of
            node.slicer.check_room(party, MAX_QUEUED_UNSHARED if is_alone else MAX_QUEUED)
        call.last_event = request.headers.get("Last-Event-ID")
        return await node.serve(space, call)

    async def _write(self, request: web.BaseRequest, space: Space, call: Call[Any]) -> Reply:
        if (dialect := call.route.dialect) is not NATIVE:
            call.media = bodies.media_type(request)
            call.is_compressed = hdrs.CONTENT_ENCODING in request.headers
        if (size := bodies.announced_size(request, dialect)) <= _SMALL_BYTES:
            call.body = await bodies.read(request)
            return await self._node.serve(space, call)
        space.check_room(call.caller)
        with space.quotas.uploads.hold(call.caller, size):
            call.body = await bodies.read(request)
            return await self._node.serve(space, call)

    async def _stream(
        self, request: web.BaseRequest, reply: Reply, party: Party
    ) -> web.StreamResponse:
        assert reply.rest
        with closing(reply.rest):
            response = web.StreamResponse(headers=self._headers(reply))
            await response.prepare(request)
            piece: bytes | None = reply.body
            while piece is not None and request.method != "HEAD":
                await response.write(piece)
                await give_way()
                piece = await self._node.slicer.piece(reply.rest, party)
        return response

    def _headers(self, reply: Reply) -> dict[str, str]:
        fields = {"Content-Type": reply.content_type, "Gerede-Peers": self._node.network.reach}
        if reply.headers:
            fields.update(reply.headers)
        return fields

    def _count_in_turn(self) -> None:
        """Requests that are ready together wait for each other, so only so many are served."""
        if not self._in_turn:
            self._loop.call_soon(setattr, self, "_in_turn", 0)
        self._in_turn += 1
        if self._in_turn > MAX_IN_TURN:
            raise Overloaded("too many requests have come at once; try again shortly")

    def _refuse(self, request: web.BaseRequest, route: Route | None, error: RequestError) -> Reply:
        if request.writer.output_size and request.transport:
            # Too late for a status. Cutting the stream tells the client that it is not whole.
            request.transport.abort()
        dialect = route.dialect if route else NATIVE
        reply = dialect.refuse(error.with_traceback(None), bodies.media_type(request))
        if isinstance(error, Unauthenticated):
            # A token is made for a cluster by name, and a stranger has no other way to learn it.
            challenge = f'Bearer realm="{quote(self._node.config.cluster, safe="")}"'
            reply.headers = {**(reply.headers or {}), "WWW-Authenticate": challenge}
        return reply
