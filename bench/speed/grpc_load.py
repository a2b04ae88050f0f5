"""Drives etcd's gRPC interface, with as many requests open as wrk has connections.

h2load sends one body again and again, and a gRPC library in Python would cost more than etcd does.
So this speaks just enough HTTP/2, with keys that vary as they do in `load.lua`.
"""

import asyncio
import time
from base64 import b64decode
from itertools import count
from random import randbytes, random, randrange

import uvloop

from bench.speed.load import BULK, COLD, CONNECTIONS, HOT

DATA, HEADERS, RESET, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS = 4
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
FIRST_WINDOW = 65_535


_HOT = [b64decode(f"hot{n:013}") for n in range(HOT)]
_cold_numbers = count(randrange(COLD))


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def put(key=None):
    return field(1, key or randbytes(12)) + field(2, randbytes(24))


def read(key):
    serializable = b"\x38\x01"
    return field(1, key) + serializable


WORKLOADS = {
    "write": lambda: ("Put", put()),
    "hot": lambda: ("Range", read(_HOT[randrange(HOT)])),
    "cold": lambda: ("Range", read(b64decode(f"cold{next(_cold_numbers) * 7919 % COLD:012}"))),
    "bulk": lambda: ("Txn", b"".join([field(2, field(2, put())) for _ in range(BULK)])),
    "mixed": lambda: WORKLOADS["hot"]() if random() < 0.9 else ("Put", put(_HOT[randrange(HOT)])),
}


def frame(type, flags, stream, payload=b""):
    return (len(payload) << 48 | type << 40 | flags << 32 | stream).to_bytes(9) + payload


class Connection(asyncio.Protocol):
    def __init__(self, workload, streams):
        self.workload, self.free = workload, streams
        self.window, self.ids, self.buffer = FIRST_WINDOW, count(1, 2), b""
        # Headers that the server has in its table, the newest last; and the block for each method.
        self.table, self.blocks = [], {}
        self.answered, self.succeeded, self.failed, self.size = set(), 0, 0, 0

    def connection_made(self, transport):
        self.transport = transport
        room = frame(WINDOW_UPDATE, 0, 0, (2**31 - 1 - FIRST_WINDOW).to_bytes(4))
        self.ask([PREFACE, frame(SETTINGS, 0, 0), room])

    def header(self, name, value):
        if (name, value) in self.table:
            return bytes([0x80 | 61 + len(self.table) - self.table.index((name, value))])
        self.table.append((name, value))
        self.blocks.clear()
        return b"\x40" + b"".join(bytes([len(it)]) + it.encode() for it in (name, value))

    def headers(self, method):
        if block := self.blocks.get(method):
            return block
        fields = {":method": "POST", ":scheme": "http", ":path": f"/etcdserverpb.KV/{method}"}
        fields |= {":authority": "localhost", "content-type": "application/grpc", "te": "trailers"}
        block = b"".join([self.header(*it) for it in fields.items()])
        if len(block) == len(fields):
            self.blocks[method] = block
        return block

    def ask(self, out):
        while self.free and self.window >= 2 * self.size:
            method, message = self.workload()
            body, stream = len(message).to_bytes(5) + message, next(self.ids)
            out.append(frame(HEADERS, END_HEADERS, stream, self.headers(method)))
            out.append(frame(DATA, END_STREAM, stream, body))
            self.size = len(body)
            self.free, self.window = self.free - 1, self.window - self.size
        if out:
            self.transport.write(b"".join(out))

    def data_received(self, data):
        data, at, out = self.buffer + data, 0, []
        while at + 9 <= len(data):
            head = int.from_bytes(data[at : at + 9])
            if (end := at + 9 + (head >> 48)) > len(data):
                break
            type, flags, stream = data[at + 3], data[at + 4], head & 0x7FFFFFFF
            if type == DATA:
                self.answered.add(stream)
            elif type == HEADERS:
                if flags & END_STREAM:
                    # An error has trailers and no message.
                    self.succeeded += stream in self.answered
                    self.failed += stream not in self.answered
                    self.answered.discard(stream)
                    self.free += 1
            elif type == WINDOW_UPDATE:
                self.window += 0 if stream else int.from_bytes(data[at + 9 : end])
            elif type in (SETTINGS, PING) and not flags & ACK:
                out.append(frame(type, ACK, 0, data[at + 9 : end] if type == PING else b""))
            elif type == GOAWAY or (type == RESET and any(data[at + 9 : end])):
                self.failed += 1
            at = end
        self.buffer = data[at:]
        self.ask(out)


def drive(work, ports, seconds):
    """One connection for each of `ports`, which may repeat. The result is like wrk's."""

    async def run():
        connect, streams = asyncio.get_running_loop().create_connection, CONNECTIONS // len(ports)
        extra = CONNECTIONS % len(ports)
        links = [Connection(WORKLOADS[work], streams + (n < extra)) for n in range(len(ports))]
        start = time.monotonic()
        for link, port in zip(links, ports, strict=True):
            await connect(lambda link=link: link, "127.0.0.1", port)
        await asyncio.sleep(seconds)
        for link in links:
            link.transport.abort()
        return {
            "requests": sum(it.succeeded for it in links),
            "failed": sum(it.failed for it in links),
            "seconds": time.monotonic() - start,
        }

    return uvloop.run(run())
