"""Reading a request's body, within limits of size and time."""

import asyncio

from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError

from gerede.errors import Malformed, TooLarge, TooSlow, UnsupportedMedia
from gerede.records.requests import MAX_REQUEST_BYTES
from gerede.space import NATIVE, Dialect

# A body may pause for this long, and take six times as long in all.
BODY_PAUSE_S = 10.0
# For all but writes. Such bodies are under no quota.
MAX_OTHER_BYTES = 256 << 10


def media_type(request: web.BaseRequest) -> str:
    return request.headers.get(hdrs.CONTENT_TYPE, "").partition(";")[0].strip().lower()


def announced_size(request: web.BaseRequest, dialect: Dialect = NATIVE) -> int:
    """The most that the body can be. Refuses one that its headers rule out."""
    headers = request.headers
    # A form can post to any origin, but not with these types.
    if media_type(request) not in dialect.media_types:
        types = "` or `".join(dialect.media_types)
        raise UnsupportedMedia(f"send the body as `Content-Type: {types}`")
    if hdrs.CONTENT_ENCODING in headers and (
        headers[hdrs.CONTENT_ENCODING].lower() not in dialect.encodings
    ):
        others = "".join(f", or with {it}" for it in dialect.encodings)
        raise UnsupportedMedia(f"send the body without a `Content-Encoding`{others}")
    unstated = request.content.total_bytes if request.content.is_eof() else MAX_REQUEST_BYTES
    size = int(headers.get(hdrs.CONTENT_LENGTH, unstated))
    _check(size, MAX_REQUEST_BYTES)
    return size


async def read(request: web.BaseRequest, limit: int = MAX_REQUEST_BYTES) -> bytes:
    content = request.content
    try:
        body = content.read_nowait()
        if content.at_eof():
            _check(len(body), limit)
            return body
        if request.headers.get(hdrs.EXPECT, "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        parts, size = [body], len(body)
        _check(request.content_length or size, limit)
        async with asyncio.timeout(6 * BODY_PAUSE_S):
            while part := await asyncio.wait_for(content.readany(), BODY_PAUSE_S):
                parts.append(part)
                _check(size := size + len(part), limit)
    except TimeoutError:
        raise TooSlow("the body took too long to arrive") from None
    except (HttpProcessingError, web.RequestPayloadError):
        raise Malformed("the body is not framed as its headers say") from None
    return b"".join(parts)


def _check(size: int, limit: int) -> None:
    if size > limit:
        most = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise TooLarge(f"this request holds at most {most}")
