"""OTLP in protobuf. This is slow to import, so a node does that only for its first trace."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from google.protobuf import any_pb2
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from gerede.errors import Malformed, TooLarge
from gerede.replies import Problem
from gerede.traces.spans import EXECUTE_TOOL, TOOL_NAME, Span

_CUES = EXECUTE_TOOL.encode(), TOOL_NAME.encode()
# Decoded, a message can take thirty times its size.
_MAX_PART_BYTES = 4 << 20
_MAX_ITEMS = 100_000
# By wire type: the size of a field that has a fixed one.
_FIXED_BYTES = {1: 8, 5: 4}
_VARINT, _DELIMITED = 0, 2

T = TypeVar("T")


def spans(body: bytes) -> Iterator[Span | str | None]:
    """What wraps the spans is walked, since 16 MiB of empty ones would take gigabytes at once."""
    try:
        for number, group in _fields(body):
            yield from _group(group) if number == 1 else ()
            yield None
    except (DecodeError, IndexError):
        raise Malformed("the body is not OTLP in protobuf") from None


def _group(group: bytes) -> Iterator[Span | str | None]:
    """A `ResourceSpans`, whose field 1 is its resource, and each field 2 a scope's spans."""
    resource, scopes = b"", []
    for number, part in _fields(group):
        if number == 1:
            resource = part
        elif number == 2:
            scopes.append(part)
        yield None
    if len(resource) > _MAX_PART_BYTES:
        raise TooLarge(f"a resource holds at most {_MAX_PART_BYTES >> 20} MiB")
    attributes = _attributes(Resource.FromString(resource).attributes)
    for number, span in chain.from_iterable(map(_fields, scopes)):
        if number != 2 or not any(cue in span for cue in _CUES):
            yield None
        elif len(span) > _MAX_PART_BYTES:
            yield f"a span holds at most {_MAX_PART_BYTES >> 20} MiB"
        else:
            yield _span(trace_pb2.Span.FromString(span), attributes)


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field's number and, if it is a message, its bytes."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        size, at = _varint(message, at) if tag & 7 in (_VARINT, _DELIMITED) else (0, at)
        if tag & 7 == _DELIMITED and at + size <= len(message):
            yield tag >> 3, message[at : (at := at + size)]
        elif tag >> 3 and (tag & 7 == _VARINT or tag & 7 in _FIXED_BYTES):
            at += _FIXED_BYTES.get(tag & 7, 0)
            yield 0, b""
        else:
            raise DecodeError


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(10):
        value |= (message[at + place] & 0x7F) << 7 * place
        if message[at + place] < 0x80:
            return value, at + place + 1
    raise DecodeError


def taken(rejected: int, cause: str) -> bytes:
    reply = trace_service_pb2.ExportTraceServiceResponse()
    if rejected:
        reply.partial_success.rejected_spans, reply.partial_success.error_message = rejected, cause
    return reply.SerializeToString()


def refused(problem: Problem) -> bytes:
    """A `google.rpc.Status`, whose message is its field 2, as an `Any`'s value is."""
    return any_pb2.Any(value=problem.detail.encode()).SerializeToString()


def _span(span: trace_pb2.Span, resource: dict[str, Any]) -> Span:
    raised = [event.attributes for event in _few(span.events) if event.name == "exception"]
    return Span(
        span.trace_id.hex(),
        span.span_id.hex(),
        span.name,
        span.kind,
        span.start_time_unix_nano,
        span.status.code,
        span.status.message,
        _attributes(span.attributes),
        _attributes(raised[-1] if raised else ()),
        resource,
    )


def _attributes(pairs: Sequence[KeyValue]) -> dict[str, Any]:
    return {pair.key: _plain(pair.value) for pair in _few(pairs)}


def _plain(value: AnyValue) -> Any:
    match field := value.WhichOneof("value"):
        case "array_value":
            return list(map(_plain, _few(value.array_value.values)))
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
    return field and getattr(value, field)


def _few(items: Sequence[T]) -> Sequence[T]:
    if len(items) > _MAX_ITEMS:
        raise TooLarge(f"a list in a span holds at most {_MAX_ITEMS:,} items")
    return items
