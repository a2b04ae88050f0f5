"""Reading a request's body, within limits of size and time."""

import asyncio

from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError

from gerede.errors import Malformed, TooLarge, TooSlow, UnsupportedMedia
from gerede.records.requests import MAX_REQUEST_BYTES

# A body may pause for this long, and take six times as long in all.
BODY_PAUSE_S = 10.0


def announced_size(request: web.BaseRequest) -> int:
    """The most that the body can be. Refuses one that its headers rule out."""
    headers = request.headers
    # A form can post to any origin, but not with this type.
    if headers.get(hdrs.CONTENT_TYPE, "").partition(";")[0].strip().lower() != "application/json":
        raise UnsupportedMedia("send the body as `Content-Type: application/json`")
    if hdrs.CONTENT_ENCODING in headers:
        raise UnsupportedMedia("send the body without a `Content-Encoding`")
    size = int(headers.get(hdrs.CONTENT_LENGTH, MAX_REQUEST_BYTES))
    _check(size)
    return size


async def read(request: web.BaseRequest) -> bytes:
    content = request.content
    try:
        body = content.read_nowait()
        if content.at_eof():
            return body
        if request.headers.get(hdrs.EXPECT, "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        parts, size = [body], len(body)
        async with asyncio.timeout(6 * BODY_PAUSE_S):
            while part := await asyncio.wait_for(content.readany(), BODY_PAUSE_S):
                parts.append(part)
                _check(size := size + len(part))
    except TimeoutError:
        raise TooSlow("the body took too long to arrive") from None
    except (HttpProcessingError, web.RequestPayloadError):
        raise Malformed("the body is not framed as its headers say") from None
    return b"".join(parts)


def _check(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise TooLarge("a request holds at most 16 MiB")
