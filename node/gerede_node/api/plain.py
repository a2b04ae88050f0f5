"""Sending a plain reply in one piece. `web.Response` builds its head anew each time."""

from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from time import time

from aiohttp import HttpVersion11, web

from gerede.space import Reply


class _Sent(web.StreamResponse):
    """Leaves aiohttp nothing to do but wait for the next request."""

    keep_alive = True

    async def prepare(self, request: web.BaseRequest) -> None:
        pass

    async def write_eof(self, data: bytes = b"") -> None:
        pass


SENT = _Sent()


def encode(request: web.BaseRequest, reply: Reply, reach: str) -> bytes | None:
    """The head and the body, unless the request or the reply has anything special about it."""
    if reply.headers or not reply.body or request.method == "HEAD":
        return None
    if not (request.keep_alive and request.version == HttpVersion11):
        return None
    head = _head(reply.status, reply.content_type, reach, int(time()))
    return b"%b%d\r\n\r\n%b" % (head, len(reply.body), reply.body)


@lru_cache(64)
def _head(status: int, content_type: str, reach: str, second: int) -> bytes:
    return (
        f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: {content_type}\r\n"
        f"Gerede-Peers: {reach}\r\nDate: {formatdate(second, usegmt=True)}\r\nContent-Length: "
    ).encode()
