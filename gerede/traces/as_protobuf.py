"""OTLP in protobuf. This is slow to import, so a node does that only for its first trace."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from gerede.errors import Malformed, TooLarge
from gerede.replies import Problem
from gerede.traces.spans import EXECUTE_TOOL, TOOL_NAME, Span

T = TypeVar("T")

_CUES = EXECUTE_TOOL.encode(), TOOL_NAME.encode()
_MAX_ITEMS = 100_000


def _envelope() -> Any:
    """A message that leaves its fields 1 and 2 undecoded, which is all that wraps a span.

    Decoded at once, 16 MiB of empty spans would take gigabytes, and the node would stand still.
    """
    file, field = descriptor_pb2.FileDescriptorProto(name="e"), descriptor_pb2.FieldDescriptorProto
    fields = file.message_type.add(name="Envelope").field
    for number, name in enumerate(("first", "second"), 1):
        fields.add(name=name, number=number, type=field.TYPE_BYTES, label=field.LABEL_REPEATED)
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())["Envelope"]


_Envelope = _envelope()


def spans(body: bytes) -> Iterator[Span | None]:
    try:
        for group in map(_Envelope.FromString, _Envelope.FromString(body).first):
            resource = _attributes(Resource.FromString(b"".join(group.first[:1])).attributes)
            for scope in map(_Envelope.FromString, group.second):
                for span in scope.second:
                    is_wanted = any(cue in span for cue in _CUES)
                    yield _span(trace_pb2.Span.FromString(span), resource) if is_wanted else None
                yield None
            yield None
    except DecodeError:
        raise Malformed("the body is not OTLP in protobuf") from None


def taken(rejected: int, cause: str) -> bytes:
    reply = trace_service_pb2.ExportTraceServiceResponse()
    if rejected:
        reply.partial_success.rejected_spans, reply.partial_success.error_message = rejected, cause
    return reply.SerializeToString()


def refused(problem: Problem) -> bytes:
    """A `google.rpc.Status`, whose field 2 is its message."""
    status: bytes = _Envelope(second=[problem.detail.encode()]).SerializeToString()
    return status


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
