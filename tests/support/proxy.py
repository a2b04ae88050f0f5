"""A TCP relay in front of a node, which can lose a reply or cut it short."""

import socket
import socketserver
import threading
from contextlib import suppress
from math import inf


class Proxy(socketserver.ThreadingTCPServer):
    """Cuts each connection once `reply_bytes` have come back on it."""

    daemon_threads = True

    def __init__(self, node, reply_bytes=inf):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.node = node
        self.reply_bytes = reply_bytes
        self.cuts = 0
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.node.api) as node:
            threading.Thread(target=self._pass_requests, args=[node], daemon=True).start()
            sent = 0
            while data := node.recv(65536):
                room = max(0, min(len(data), self.server.reply_bytes - sent))
                self.server.cuts += room < len(data)
                self.request.sendall(data[:room])
                if room < len(data):
                    return
                sent += room

    def _pass_requests(self, node):
        with suppress(OSError):
            while data := self.request.recv(65536):
                node.sendall(data)
            node.shutdown(socket.SHUT_RDWR)
