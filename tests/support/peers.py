"""A peer that holds the cluster's secret, and says only what a test tells it to."""

import secrets
import socket
import time
from contextlib import suppress
from random import Random

from gerede.gossip.messages import VERSION, Decoder, Frame, Hello, Member, Ping, encode
from gerede.records.blocks import seal
from gerede_node.peers import tls


def block(*lines):
    return seal(1, lines, Random())


class MockPeer:
    """A link to one node of a cluster, for use in `with`. It reads only when it is asked to."""

    def __init__(self, cluster, node, name="mock"):
        context = tls.context(cluster.secret_file.read_text().split(), "gerede", tls.GOSSIP)
        self.socket = context.wrap_socket(socket.create_connection(node.gossip, timeout=60))
        self.member = Member(name, 0, False, str(cluster.free_address()), "none")
        self._decoder = Decoder()
        self._frames = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, message, *blocks):
        self.socket.sendall(encode(Frame(message, blocks)))

    def greet(self, version=VERSION, cluster="gerede"):
        self.send(Hello(version, cluster, self.member, secrets.randbits(62)))

    def ping(self):
        """Keeps the node from closing the link as silent."""
        self.send(Ping(int(time.time() * 1000), b"", b""))

    def expect(self, kind):
        """The next frame with this kind of message."""
        while True:
            while self._frames:
                if isinstance((frame := self._frames.pop(0)).message, kind):
                    return frame
            data = self.socket.recv(1 << 20)
            assert data, f"the link closed before a {kind.__name__}"
            self._frames = self._decoder.feed(data)

    def rest(self):
        """Every frame that the node sends until it closes the link."""
        with suppress(ConnectionError):
            while data := self.socket.recv(1 << 20):
                self._frames += self._decoder.feed(data)
        return self._frames
