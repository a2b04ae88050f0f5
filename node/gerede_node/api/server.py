"""The way of every request: gate, cache, route, handler, reply."""

import asyncio
import ssl
from time import perf_counter

import structlog
from aiohttp import web

from gerede.errors import Forbidden, Invalid, Overloaded, RequestError, SetupError
from gerede_node.api import relay
from gerede_node.api.calls import Call, Plain, Reply, Route, Timed, catch_up
from gerede_node.api.gate import STRANGER, Gate
from gerede_node.api.listener import Listener
from gerede_node.api.problems import problem
from gerede_node.api.quotas import Quotas
from gerede_node.api.replies import Replies
from gerede_node.api.router import Router, read_name, read_query
from gerede_node.api.routes import ROUTES
from gerede_node.node import Node
from gerede_node.tokens import Role

# A connection is closed if it takes this long to send a request's headers, or to take a reply.
IDLE_S = 75.0
STALL_S = 30.0
MAX_IN_TURN = 2048
_SHUTDOWN_S = 2.0

log = structlog.get_logger()


class Server:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._loop = asyncio.get_running_loop()
        self._in_turn = 0
        self._gate = Gate(node.config, node.store)
        self._quotas = Quotas()
        self._replies = Replies(node.store)
        self._router = Router(ROUTES)
        self._relay = relay.Relay(node)
        self._http = web.Server(
            self._handle,
            handler_cancellation=True,
            access_log=None,
            keepalive_timeout=IDLE_S,
            auto_decompress=False,
            # So that a name which is too long gets our error, and not a bare 400.
            max_line_size=32 << 10,
        )
        # Before the watchers, who may answer from these.
        node.observers[:0] = [self._gate.apply, self._replies.apply]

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
        self._node.watchers.close()
        self._http.pre_shutdown()
        await self._http.shutdown(_SHUTDOWN_S)
        await self._relay.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        node, start = self._node, perf_counter()
        node.events += 1
        route, target, headers = None, request.raw_path, request.headers
        reply: Reply | web.StreamResponse
        try:
            cached = self._replies.get(target)
            if cached and request.method == "GET" and relay.HEADER not in headers:
                route, reply, _ = cached
                self._gate.admit(headers)
            else:
                path, _, query = target.partition("?")
                route, names = self._router.find(request.method, path)
                reply = await self._call(request, route, names, query)
        except RequestError as error:
            reply = self._refuse(request, error)
        except ConnectionError:
            raise
        except Exception:
            log.exception("request_failed", route=route and route.path)
            reply = self._refuse(request, RequestError("the node failed; its log has the cause"))
        method, label = (route.method, route.path) if route else ("", "")
        node.metrics.request(method, label, reply.status, perf_counter() - start)
        if not isinstance(reply, Reply):
            return reply
        fields = {"Content-Type": reply.content_type, "Gerede-Peers": node.network.reach}
        if reply.headers:
            fields.update(reply.headers)
        return web.Response(body=reply.body, status=reply.status, headers=fields)

    async def _call(
        self, request: web.BaseRequest, route: Route, names: tuple[str, ...], query: str
    ) -> Reply | web.StreamResponse:
        node = self._node
        caller = STRANGER if route.role is Role.ANYONE else self._gate.admit(request.headers)
        if route.role is not Role.ANYONE:
            self._count_in_turn()
        if caller.role < route.role:
            raise Forbidden(f"this takes the role {route.role.name.lower()}")
        other = request.headers.get(relay.HEADER)
        if other is not None and (other := read_name(other)) != node.config.name:
            if route.method == "POST" or isinstance(route.reply, str) or route.role is Role.ANYONE:
                raise Invalid(f"`{relay.HEADER}` goes with no write, stream or page")
            with self._quotas.waits.hold(caller):
                return await self._relay.forward(request, other)
        parsed = read_query(route.query, query)
        call = Call(
            node, self._quotas, self._gate, request, caller, [*map(read_name, names)], parsed
        )
        if isinstance(parsed, Timed) and parsed.after:
            await catch_up(call, parsed.after, parsed.timeout)
        if query or route.method != "GET":
            return await route.handler(call)
        return await self._answer_and_cache(route, call)

    async def _answer_and_cache(
        self, route: Route, call: Call[Plain]
    ) -> Reply | web.StreamResponse:
        store = self._node.store
        head, trust = store.index.head, store.views.trust
        agents = trust.consulted = set()
        reply = await route.handler(call)
        # If it paused, records may have outdated it, or another read may have taken its agents.
        whole = head == store.index.head and trust.consulted is agents
        if whole and type(reply) is Reply and reply.subject:
            self._replies.put(call.request.raw_path, route, reply, agents)
        return reply

    def _count_in_turn(self) -> None:
        """Requests that are ready together wait for each other, so only so many are served."""
        if not self._in_turn:
            self._loop.call_soon(setattr, self, "_in_turn", 0)
        self._in_turn += 1
        if self._in_turn > MAX_IN_TURN:
            raise Overloaded("too many requests have come at once; try again shortly")

    def _refuse(self, request: web.BaseRequest, error: RequestError) -> Reply:
        if request.writer.output_size and request.transport:
            # Too late for a status. Cutting the stream tells the client that it is not whole.
            request.transport.abort()
        return problem(error.with_traceback(None))
