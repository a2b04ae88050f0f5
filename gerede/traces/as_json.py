"""OTLP in JSON. Protobuf's own JSON parser cannot read it: it takes ids for base64."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from gerede.errors import Malformed, TooLarge
from gerede.records.blocks import encode
from gerede.records.requests import plain_cause
from gerede.replies import Problem
from gerede.traces.spans import Span

# Decoded, an empty object takes forty times its size.
_MAX_OBJECTS = 1_000_000
_ENUMS = {"SPAN_KIND_SERVER": 2, "STATUS_CODE_ERROR": 2}


class _Message(Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class _Values(_Message):
    values: "list[_Value] | None" = None


class _Pairs(_Message):
    values: "list[_Pair] | None" = None


class _Value(_Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    bytes_value: str | None = None
    array_value: _Values | None = None
    kvlist_value: _Pairs | None = None


class _Pair(_Message):
    key: str = ""
    value: _Value | None = None


class _Attributed(_Message):
    name: str | None = None
    attributes: list[_Pair] | None = None


class _Status(_Message):
    code: int | str | None = None
    message: str | None = None


class _Span(_Attributed):
    trace_id: str = ""
    span_id: str = ""
    kind: int | str | None = None
    start_time_unix_nano: int = 0
    status: _Status | None = None
    events: list[_Attributed] | None = None


class _Scope(_Message):
    spans: list[_Span] | None = None


class _Resource(_Message):
    resource: _Attributed | None = None
    scope_spans: list[_Scope] | None = None


class _Request(_Message):
    resource_spans: list[_Resource] | None = None


class Traces(_Message):
    """OTLP's `ExportTraceServiceRequest`, as `application/json` or `application/x-protobuf`."""

    resource_spans: Annotated[list[dict[str, Any]], Meta(description="As OTLP defines them")] = []


class PartialSuccess(_Message):
    rejected_spans: str
    error_message: str


class TracesTaken(_Message):
    """OTLP's `ExportTraceServiceResponse`, in the request's encoding: empty if all is well."""

    partial_success: PartialSuccess | None = None


class TracesProblem(Problem):
    """OTLP's `Status`, in the request's encoding. In protobuf it has only the `message`."""

    message: str


# Lax, because a 64-bit number may come as a string.
_decode = msgspec.json.Decoder(_Request, strict=False).decode


def spans(body: bytes) -> Iterator[Span | None]:
    if body.count(b"{") > _MAX_OBJECTS:
        raise TooLarge(f"traces in JSON hold at most {_MAX_OBJECTS:,} objects")
    try:
        for group in _decode(body or b"{}").resource_spans or ():
            resource = _attributes(group.resource.attributes if group.resource else None)
            for scope in group.scope_spans or ():
                yield from (_span(span, resource) for span in scope.spans or ())
                yield None
            yield None
    except (ValueError, RecursionError) as error:
        raise Malformed(f"the body is not OTLP in JSON: {plain_cause(str(error))}") from None


def taken(rejected: int, cause: str) -> bytes:
    return encode(TracesTaken(PartialSuccess(str(rejected), cause) if rejected else None))


def refused(problem: Problem) -> bytes:
    return encode(TracesProblem(**msgspec.structs.asdict(problem), message=problem.detail))


def _span(span: _Span, resource: dict[str, Any]) -> Span:
    status = span.status or _Status()
    raised = [it.attributes for it in span.events or () if it.name == "exception"]
    return Span(
        span.trace_id.lower(),
        span.span_id.lower(),
        span.name or "",
        _enum(span.kind),
        span.start_time_unix_nano,
        _enum(status.code),
        status.message or "",
        _attributes(span.attributes),
        _attributes(raised[-1] if raised else None),
        resource,
    )


def _enum(value: int | str | None) -> int:
    """OTLP wants numbers, but some exporters send names."""
    return value if isinstance(value, int) else _ENUMS.get(value or "", 0)


def _attributes(pairs: list[_Pair] | None) -> dict[str, Any]:
    return {pair.key: _plain(pair.value) for pair in pairs or ()}


def _plain(value: _Value | None) -> Any:
    if value is None or value.string_value is not None:
        return value and value.string_value
    if value.array_value:
        return list(map(_plain, value.array_value.values or ()))
    if value.kvlist_value:
        return _attributes(value.kvlist_value.values)
    return next((it for it in msgspec.structs.astuple(value) if it is not None), None)
