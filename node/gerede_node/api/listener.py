"""Accepting connections as fast as they come.

uvloop accepts one connection in each turn of the loop. On a busy node the rest would queue in the
kernel, where no bound sees them and none can be refused.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from ssl import SSLContext

from gerede_node.config import Address

_BACKLOG = 4096
_PER_TURN = 256
_HANDSHAKE_S = 10.0


class Listener:
    def __init__(
        self,
        address: Address,
        protocol: Callable[[], asyncio.Protocol],
        tls: SSLContext | None,
        stall_s: float,
    ) -> None:
        """On Linux, a connection that takes nothing of a reply for `stall_s` is cut."""
        self._protocol = protocol
        self._tls = tls
        self._loop = asyncio.get_running_loop()
        self._opening: set[asyncio.Task[None]] = set()
        found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
        self._sockets = [
            socket.create_server(place, family=family, backlog=_BACKLOG)
            for family, _, _, _, place in dict.fromkeys(found)
        ]
        for listening in self._sockets:
            if hasattr(socket, "TCP_USER_TIMEOUT"):
                stall_ms = int(1000 * stall_s)
                listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, stall_ms)
            listening.setblocking(False)
            self._listen(listening)

    def close(self) -> None:
        for listening in self._sockets:
            self._loop.remove_reader(listening)
            listening.close()
        for task in self._opening:
            task.cancel()

    def _listen(self, listening: socket.socket) -> None:
        if listening.fileno() >= 0:
            self._loop.add_reader(listening, self._accept, listening)

    def _accept(self, listening: socket.socket) -> None:
        try:
            for _ in range(_PER_TURN):
                self._opening.add(task := self._loop.create_task(self._open(listening.accept()[0])))
                task.add_done_callback(self._opening.discard)
        except (BlockingIOError, ConnectionError):
            pass
        except OSError:
            # Out of descriptors. The socket stays readable, so asking again at once would spin.
            self._loop.remove_reader(listening)
            self._loop.call_later(0.1, self._listen, listening)

    async def _open(self, connection: socket.socket) -> None:
        with suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._loop.connect_accepted_socket(
                self._protocol,
                connection,
                ssl=self._tls,
                ssl_handshake_timeout=_HANDSHAKE_S if self._tls else None,
            )
