"""Any request, write or list, by its path. The typed methods are built on these."""

import os
from collections.abc import AsyncGenerator, Awaitable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy
from datetime import datetime
from math import isfinite
from ssl import SSLContext
from typing import Any, Self

import msgspec

from gerede.client.gathering import BATCH_BYTES, BATCH_RECORDS, Accepted, Gathering, Signal
from gerede.client.session import Call, Session, decode
from gerede.client.transport import Transport
from gerede.errors import Invalid, TooFewCopies, Unreachable

Record = Mapping[str, Any]
# With a time zone; as text, RFC 3339.
Time = datetime | str | None

_PAGE_ITEMS = 1000
# An import changes how its whole request is stored, and an erasure how long that takes.
_NOT_GATHERED = ("records", "erasures")


class Base:
    """What a client is made of, whether it blocks or not."""

    def __init__(
        self,
        urls: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        token: str | None = None,
        copies: int = 1,
        timeout: float = 30.0,
        patience: float = 10.0,
        tls: SSLContext | None = None,
        space: str | None = None,
    ) -> None:
        """`urls`, `token` and `space` default to `GEREDE_URL`, `GEREDE_TOKEN` and `GEREDE_SPACE`.

        `source` signs the writes, unless the token does. A write waits for `copies` nodes.
        A node is given up after `timeout` seconds of silence, and all of them after `patience`.
        """
        self.source = source
        self.copies = copies
        self._session = Session(self._transport(tls), urls, token, space, timeout, patience)
        self._gathering = Gathering(self._signal)

    @classmethod
    def over(cls, transport: Transport, source: str | None, space: str | None = None) -> Self:
        """A client whose requests all go to one transport, whatever the environment says."""
        client = cls("embedded", source=source, token="", space=space or "")
        client._session.transport = transport
        return client

    def hasty(self, timeout: float) -> Self:
        """A client on the same connections, which tries each node once, for this many seconds."""
        client = copy(self)
        client._session = self._session.hasty(timeout)
        client._gathering = Gathering(self._signal)
        return client

    def _transport(self, tls: SSLContext | None) -> Transport:
        raise NotImplementedError

    @staticmethod
    def _signal() -> Signal:
        raise NotImplementedError

    @property
    def url(self) -> str:
        """The node in use."""
        return self._session.url


class Core(Base):
    async def close(self) -> None:
        """Closes the connections. A later request opens new ones."""
        await self._session.transport.close()

    async def request(
        self, /, method: str, *names: str, body: Any = None, node: str | None = None, **query: Any
    ) -> bytes:
        """The reply to `/v1/<names>`, as it was sent. With `node`, that peer answers.

        The request may be repeated, so records belong in `write`.
        """
        sent = None if body is None else _encode(body)
        return await self._session.fetch(Call(method, names, query, sent, node))

    async def get(self, /, *names: str, node: str | None = None, **query: Any) -> Any:
        """The reply to `GET /v1/<names>`, as plain JSON values."""
        return decode(await self.request("GET", *names, node=node, **query))

    async def items(
        self, /, *names: str, limit: int | None = None, node: str | None = None, **query: Any
    ) -> AsyncGenerator[Any, None]:
        """The items of a list, or the first `limit`. A page is fetched when it is needed."""
        while limit is None or limit > 0:
            query["limit"] = min(limit or _PAGE_ITEMS, _PAGE_ITEMS)
            page = decode(await self._session.fetch(Call("GET", names, query, None, node, True)))
            for item in page["items"]:
                yield item
            if page["next"] is None:
                return
            query["cursor"] = page["next"]
            limit = limit and limit - len(page["items"])

    async def download(self, /, *names: str, **query: Any) -> AsyncGenerator[bytes, None]:
        """A long reply, such as `export` or `backup`, in pieces. Raises if it is cut short."""
        with closing(await self._session.open(Call("GET", names, query))) as reply:
            try:
                while piece := await reply.read():
                    yield piece
            except OSError as error:
                raise Unreachable(f"lost {self.url} in mid-reply: {error}") from None

    async def write(self, path: str, records: Record | Sequence[Record]) -> list[str]:
        """Stores all the records or none, and returns their ids. `path` is such as "opinions".

        Concurrent calls may share a request. Each still gets its own ids, or its own error.
        """
        lines = list(self._lines([records] if isinstance(records, Mapping) else records))
        post = self._post if path in _NOT_GATHERED or not lines else self._gather
        ids: list[str] = (await post(path, lines))["ids"]
        return ids

    async def write_many(self, path: str, records: Iterable[Record]) -> int:
        """Stores any number of records, a batch at a time, and returns how many.

        If a batch is refused, those before it stay.
        """
        stored = 0
        for batch in _batches(self._lines(records)):
            try:
                stored += len((await self._post(path, batch))["ids"])
            except Exception as error:
                error.add_note(f"The first {stored} records were stored; this batch follows them.")
                raise
        return stored

    def _lines(self, records: Iterable[Record]) -> Iterator[bytes]:
        """Each record gets a key, so that it counts once however many nodes a retry reaches."""
        prefix = os.urandom(10).hex()
        signature = {"source": self.source} if self.source else {}
        for index, record in enumerate(records):
            # A record with an id is an exported one, and must stay as it is.
            whole = "id" in record
            yield _encode(record if whole else {**signature, "key": f"{prefix}{index}", **record})

    async def _post(self, path: str, lines: list[bytes], **query: Any) -> Accepted:
        copies = self.copies
        return _confirmed(await self._send(path, copies, lines, **query), copies)

    async def _gather(
        self, path: str, lines: list[bytes], about: str | None = None, **query: Any
    ) -> Accepted:
        """As `_post`, in company. One line that says what it is `about` is told how that stands."""
        copies, is_told = self.copies, about is not None

        def send(lines: list[bytes]) -> Awaitable[Accepted]:
            each = is_told and len(lines) > 1
            return self._send(path, copies, lines, each=each or None, **query)

        accepted = await self._gathering.write((path, copies, is_told), lines, send, about)
        return _confirmed(accepted, copies)

    async def _send(self, path: str, copies: int, lines: list[bytes], **query: Any) -> Accepted:
        query |= {"copies": copies} if copies != 1 else {}
        return await self._session.write(Call("POST", [path], query, b"[%b]" % b",".join(lines)))


def _confirmed(accepted: Accepted, copies: int) -> Accepted:
    if (reached := accepted.get("copies", 1)) < copies:
        message = f"the write stands, but only {reached} of {copies} copies are confirmed"
        raise TooFewCopies(message, accepted["ids"])
    return accepted


def _encode(value: Any) -> bytes:
    try:
        encoded = msgspec.json.encode(value, enc_hook=_as_text)
    except (TypeError, ValueError, RecursionError) as error:
        raise Invalid(f"the body cannot be written as JSON: {error}") from None
    # msgspec writes NaN as null, which would clear a slot or leave a field out.
    if b"null" in encoded and not _is_finite(value):
        raise Invalid("the body cannot be written as JSON: it holds NaN or an infinity")
    return encoded


def _as_text(value: object) -> str:
    """Such as the id that `resolve` returns."""
    if not isinstance(value, str):
        raise TypeError(f"it holds a {type(value).__name__}")
    return "".join(value)


def _is_finite(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or isfinite(value)


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if len(batch) == BATCH_RECORDS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
