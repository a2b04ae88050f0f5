"""The route that takes OpenTelemetry's traces, as OTLP over HTTP."""

import zlib
from collections.abc import Iterator
from importlib import import_module
from operator import attrgetter
from typing import Annotated, Protocol, cast

from msgspec import Meta

from gerede.errors import Malformed, RequestError, TooLarge
from gerede.questions.queries import Plain
from gerede.records.ids import MAX_LEAD_MS, moment
from gerede.records.kinds import Entry
from gerede.records.requests import MAX_RECORDS, MAX_REQUEST_BYTES
from gerede.records.roles import Role
from gerede.replies import Problem
from gerede.space.calls import JSON_TYPE, Call, Dialect, Reply, Route, problem, problem_of
from gerede.space.service import Service
from gerede.traces.as_json import Traces, TracesProblem, TracesTaken
from gerede.traces.spans import Span, entry_of
from gerede.work import Task

_MAX_SPANS = 100_000
_PROTOBUF_TYPE = "application/x-protobuf"
# Takes both gzip and deflate.
_ANY_HEADER = 32 + zlib.MAX_WBITS


class TracesQuery(Plain, frozen=True, kw_only=True):
    content: Annotated[bool, Meta(description="Store arguments and results too")] = False


class _Encoding(Protocol):
    def spans(self, body: bytes) -> Iterator[Span | str | None]:
        """A span, or why one cannot be read. Each other part of the body is a None."""

    def taken(self, rejected: int, cause: str) -> bytes: ...

    def refused(self, problem: Problem) -> bytes: ...


def _encoding(media_type: str) -> _Encoding:
    name = "as_protobuf" if media_type == _PROTOBUF_TYPE else "as_json"
    return cast(_Encoding, import_module(f"gerede.traces.{name}"))


def _take(service: Service, call: Call[TracesQuery]) -> Task[Reply]:
    service.writer.check_room(call.caller)
    body, encoding = _expand(call.body) if call.is_compressed else call.body, _encoding(call.media)
    latest = moment(service.clock().wall_ms + MAX_LEAD_MS)
    entries: list[Entry] = []
    causes = []
    with service.quotas.uploads.hold(call.caller, len(body) * call.is_compressed):
        for count, span in enumerate(encoding.spans(body), 1):
            if isinstance(span, str):
                causes.append(span)
            elif span and span.is_tool_call:
                try:
                    key = service.digest_key()
                    entries.append(entry_of(span, call.caller, key, call.query.content, latest))
                except ValueError as error:
                    causes.append(f"span {span.span_id[:16]!r}: {error}")
            if count > _MAX_SPANS or len(entries) > MAX_RECORDS:
                most = f"{_MAX_SPANS:,} spans and groups of them, and {MAX_RECORDS:,} tool calls"
                raise TooLarge(f"a request holds at most {most}")
            yield None
        if entries:
            yield from service.writer.write(sorted(entries, key=attrgetter("at")), call.caller)
    return Reply(encoding.taken(len(causes), "; ".join(causes[:3])), content_type=call.media)


def _expand(body: bytes) -> bytes:
    stream = zlib.decompressobj(_ANY_HEADER)
    try:
        expanded = stream.decompress(body, MAX_REQUEST_BYTES + 1)
    except zlib.error as error:
        raise Malformed(f"the body is not compressed as its header says: {error}") from None
    if len(expanded) > MAX_REQUEST_BYTES:
        raise TooLarge(f"this request holds at most {MAX_REQUEST_BYTES >> 20} MiB once expanded")
    if not stream.eof or stream.unused_data:
        raise Malformed("the body is not one whole compressed stream")
    return expanded


def _refuse(error: RequestError, media_type: str) -> Reply:
    reply = problem(error)
    reply.body = _encoding(media_type).refused(problem_of(error))
    reply.content_type = media_type if media_type == _PROTOBUF_TYPE else JSON_TYPE
    return reply


ROUTES = [
    Route(
        "POST",
        "/v1/traces",
        Role.AGENT,
        _take,
        "Takes OpenTelemetry spans, and journals the tool calls among them.",
        TracesQuery,
        Traces,
        TracesTaken,
        Dialect((JSON_TYPE, _PROTOBUF_TYPE), ("gzip", "deflate"), _refuse, TracesProblem),
    )
]
