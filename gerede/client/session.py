"""Getting a request answered by some node: failover, retries, and reading one's own writes."""

import os
import random
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from gerede import errors
from gerede.client.transport import Reply, Request, Transport
from gerede.errors import Unreachable
from gerede.records.roles import SPACE_NAME, SPACE_RULE

T = TypeVar("T")

DEFAULT_URL = "http://127.0.0.1:7610"
_REFUSALS = {error.status: error for error in errors.RequestError.__subclasses__()}
_BUSY = (errors.Overloaded, errors.TooManyOpen)
# Another node may do what this one could not.
_OF_ONE_NODE = (*_BUSY, errors.NotYetHeld, errors.DiskFull)
_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 1.0
# Routes whose replies no write bears on.
_OF_NO_RECORD = ("status", "whoami", "faults", "peers", "spaces")
# How long a write or a poll waits for the latest write to reach a new node, before it goes ahead.
_HANDOVER_S = 1.0
# Of the client's `timeout`. The rest is for the reply to arrive in.
_WORK_SHARE = 0.9
_LONGEST_WORK_S = 300


@dataclass(frozen=True)
class Call:
    """A request to `/v1/<names>`, for any node or, through it, for its peer `node`."""

    method: str
    names: Sequence[str]
    query: Mapping[str, Any] = field(default_factory=dict)
    body: bytes | None = None
    node: str | None = None
    # Whether the node may work on it for as long as the client would wait.
    is_patient: bool = False

    @property
    def awaits_news(self) -> bool:
        return self.names[0] == "events" or bool(self.query.get("wait"))

    @property
    def target(self) -> str:
        given = {name: _spell(value) for name, value in self.query.items() if value is not None}
        for name in self.names:
            if not isinstance(name, str):
                raise errors.Invalid(f"a name is a string, and {name!r} is not")
        try:
            path = "/".join(quote(name, safe="") for name in self.names)
            return f"/v1/{path}?{urlencode(given)}".removesuffix("?")
        except UnicodeError:
            raise errors.Invalid("a name is not valid Unicode") from None


class Session:
    """Stays with one node for as long as it answers. Every request must be safe to repeat."""

    def __init__(
        self,
        transport: Transport,
        urls: str | Sequence[str] | None,
        token: str | None,
        space: str | None,
        timeout_s: float,
        patience_s: float,
    ) -> None:
        self.transport = transport
        self.urls = _read_urls(urls or os.environ.get("GEREDE_URL") or DEFAULT_URL)
        self.url = self.urls[0]
        self._headers = _credentials(os.environ.get("GEREDE_TOKEN") if token is None else token)
        self._prefix = _prefix(os.environ.get("GEREDE_SPACE") if space is None else space)
        self._timeout_s = timeout_s
        self._patience_s = patience_s
        # The id of the latest write, and the nodes that are known to hold it.
        self._written: tuple[str, set[str]] | None = None

    def hasty(self, timeout_s: float) -> "Session":
        session = copy(self)
        session._timeout_s, session._patience_s = min(timeout_s, self._timeout_s), 0.0
        return session

    async def fetch(self, call: Call) -> bytes:
        return await self._persist(lambda url: self._fetch(url, call))

    async def open(self, call: Call) -> Reply:
        """For a body that is read in pieces. The caller closes the reply."""
        # A stream can resume only at the node that gave out its cursor.
        return await self._persist(lambda url: self._open(url, call), errors.CursorGone)

    async def write(self, call: Call) -> dict[str, Any]:
        async def attempt(url: str) -> dict[str, Any]:
            accepted: dict[str, Any] = decode(await self._fetch(url, call))
            if accepted["ids"]:
                self._written = max(accepted["ids"]), {url}
            return accepted

        return await self._persist(attempt)

    async def _persist(
        self, attempt: Callable[[str], Awaitable[T]], *elsewhere: type[Exception]
    ) -> T:
        """Tries the nodes in turn, round after round, until one answers or patience runs out."""
        passed_over = _OF_ONE_NODE + elsewhere
        started_s, pause_s = monotonic(), _FIRST_PAUSE_S
        while True:
            refusal: Exception | None = None
            silent, first = [], self.urls.index(self.url)
            asked_s: list[int] = []
            for url in self.urls[first:] + self.urls[:first]:
                try:
                    answer = await attempt(url)
                except OSError as error:
                    silent.append(f"{url} ({error.strerror or error})")
                except passed_over as error:
                    refusal = error
                    if isinstance(error, errors.TooManyOpen):
                        asked_s.append(error.retry_after_s)
                else:
                    self.url = url
                    return answer
            busy = isinstance(refusal, _BUSY)
            least_s = min(asked_s, default=0)
            if not (busy or silent) or monotonic() + least_s - started_s >= self._limit_s(busy):
                raise refusal or Unreachable(f"no node answers at {', '.join(silent)}")
            await self.transport.sleep(least_s + pause_s * random.uniform(0.5, 1.5))
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

    def _limit_s(self, busy: bool) -> float:
        # A busy node has asked for a retry, so even a caller without patience waits for it.
        return max(self._patience_s, self._timeout_s) if busy else self._patience_s

    async def _fetch(self, url: str, call: Call) -> bytes:
        return await _read(await self._open(url, call))

    async def _open(self, url: str, call: Call) -> Reply:
        if call.names[0] not in _OF_NO_RECORD and call.node is None:
            await self._hand_over(url, insist=call.method == "GET" and not call.awaits_news)
        headers = dict(self._headers)
        if call.body is not None:
            headers["Content-Type"] = "application/json"
        if call.node is not None:
            headers["Gerede-Node"] = quote(call.node, safe="")
        held_s = sum(call.query.get(name) or 0 for name in ("wait", "timeout"))
        if call.is_patient and call.query.get("timeout") is None:
            work_s = min(_WORK_SHARE * self._timeout_s, _LONGEST_WORK_S)
            call = replace(call, query={**call.query, "timeout": work_s})
        # Spaces are made and deleted from outside them.
        target = call.target if call.names[0] == "spaces" else self._prefix + call.target
        reply = await self.transport.send(
            Request(url, call.method, target, headers, call.body, self._timeout_s + held_s)
        )
        if reply.status >= 300:
            raise _refusal(reply, await _read(reply))
        return reply

    async def _hand_over(self, url: str, insist: bool) -> None:
        """Waits until a node holds this client's latest write."""
        if self._written is None or url in self._written[1]:
            return
        id, holders = self._written
        query = {"after": id, "timeout": None if insist else _HANDOVER_S}
        try:
            await self._fetch(url, Call("GET", ["status"], query))
            holders.add(url)
        except errors.NotYetHeld:
            # An agent must be able to write and to listen when its last write is out of reach.
            if insist:
                raise


def decode(body: bytes, type: Any = Any) -> Any:
    try:
        return msgspec.json.decode(body, type=type)
    except msgspec.DecodeError as error:
        raise Unreachable(f"the reply is not that of a Gerede node: {error}") from None


async def _read(reply: Reply) -> bytes:
    with closing(reply):
        pieces = []
        while piece := await reply.read():
            pieces.append(piece)
        return b"".join(pieces)


def _refusal(reply: Reply, body: bytes) -> Exception:
    try:
        detail = msgspec.json.decode(body)["detail"]
    except (ValueError, LookupError, TypeError):
        # Not a node's own reply: a proxy's, perhaps, whose node is down.
        return ConnectionError(f"HTTP status {reply.status}")
    error = _REFUSALS.get(reply.status, errors.RequestError)(detail)
    if isinstance(error, errors.TooManyOpen) and (reply.retry_after or "").isdecimal():
        error.retry_after_s = int(reply.retry_after or "")
    return error


def _spell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def _read_urls(given: str | Sequence[str]) -> list[str]:
    words = given.replace(",", " ").split() if isinstance(given, str) else given
    urls = [(word if "://" in word else f"http://{word}").rstrip("/") for word in words]
    for url in urls or [""]:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not all("!" <= it <= "~" and it not in "@?#" for it in url):
            raise errors.SetupError(f"{url!r} is not a node's URL, such as {DEFAULT_URL}")
    return urls


def _prefix(space: str | None) -> str:
    """Without one, a request is for the token's space, or else the default one."""
    if space and not re.fullmatch(SPACE_NAME, space):
        raise errors.SetupError(f"{space!r}: {SPACE_RULE}")
    return f"/spaces/{space}" if space else ""


def _credentials(token: str | None) -> dict[str, str]:
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise errors.SetupError("the token is not one that `gerede token` printed")
    return {"Authorization": f"Bearer {token}"} if token else {}
