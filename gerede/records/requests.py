"""Reading the body of a write: every check that needs nothing but the body."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, inspect

from gerede.errors import Conflict, Invalid, Malformed, RequestError, TooLarge
from gerede.records.kinds import KIND_NAMES, AnyRecord, CaseType, Erasure, Profile, Record, Slot
from gerede.records.roles import SPACE_NAME, SPACE_RULE
from gerede.records.values import (
    ID_PATTERN,
    ID_RULE,
    MAX_DEPTH,
    NAME_PATTERN,
    NAME_RULE,
    normal_name,
)
from gerede.work import Work, finish

T = TypeVar("T")

MAX_REQUEST_BYTES = 16 << 20
MAX_RECORD_BYTES = 256 << 10
MAX_RECORDS = 10_000
# Decoded, a case type can take thirty times its size.
MAX_CASE_TYPE_BYTES = 2 << 20
# A stored record has its stamps, and its values may have grown: 1e18 is spelt in full.
_MAX_EXPORTED_BYTES = 5 * MAX_RECORD_BYTES
_PIECE_BYTES = 64 << 10

_PLACE = re.compile(r" - at (?:`key` in )?`\$(?:\[(\d+)\])?\.?([^`]*)`$")
_NO_RECORD = Raw(b"")


def parse(body: bytes, kind: type[Record] | None = None) -> list[Record]:
    """The records in a JSON object or array; without `kind`, each must name its own.

    Their names are normalised. Without `kind`, a record may also be an exported one, with the id
    and stamps that it was given when it was first written.
    """
    return finish(parsing(body, kind))


def parsing(body: bytes, kind: type[Record] | None) -> Work[list[Record]]:
    """The same, a piece at a time: nested values take a tenth of a second for each MiB."""
    if len(body) > MAX_REQUEST_BYTES:
        raise TooLarge(f"this request holds at most {MAX_REQUEST_BYTES >> 20} MiB")
    records: list[Record] = []
    try:
        pieces: Iterable[bytes] = (body,)
        if len(body) > MAX_RECORD_BYTES or (len(body) > MAX_RECORDS and _may_be_many(body)):
            # The first time, this takes as long as splitting the largest body does.
            _splitter()
            yield
            pieces = _pieces(body, _checked_parts(body, kind))
        for piece in pieces:
            if piece is not body:
                yield
            decoded = _decoder(kind).decode(piece)
            records += decoded if isinstance(decoded, list) else [decoded]
    except msgspec.ValidationError as error:
        raise describe(error, len(records)) from None
    except RecursionError:
        raise Invalid(f"the body is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise Malformed(f"the body is not JSON: {error}") from None
    beyond_ascii = not body.isascii() or b"\\u" in body
    for index, record in enumerate(records):
        if record.id and kind is None:
            _check_exported(index, record)
            continue
        stamps, blank = _STAMPS[type(record)]
        if stamps(record) != blank or not record.path:
            raise _forged(index, record)
        if beyond_ascii:
            _normalise(index, record)
            if len(body) > MAX_RECORD_BYTES:
                yield
    return records


def parse_other(body: bytes, type: type[T]) -> T:
    """The body of a request that writes no record."""
    try:
        return msgspec.json.decode(body, type=type)
    except msgspec.ValidationError as error:
        raise Invalid(plain_cause(str(error))) from None
    except (ValueError, RecursionError) as error:
        raise Malformed(f"the body is not JSON: {error}") from None


def refusal(
    index: int, field: str, cause: str, error: type[RequestError] = Invalid
) -> RequestError:
    return error(f"record {index}, field `{field}`: {cause}")


def no_such_target(index: int) -> RequestError:
    return refusal(index, "target", "this node holds no such record", Conflict)


def recheck(index: int, record: Record) -> None:
    """Applies the rules between a record's fields again, after one has been changed."""
    try:
        getattr(record, "__post_init__", lambda: None)()
    except ValueError as error:
        raise Invalid(f"record {index}: {error}") from None


def describe(error: msgspec.ValidationError, first: int = 0) -> RequestError:
    """msgspec's complaint in our words, naming the record and the field."""
    cause, index, field = str(error), first, ""
    if place := _PLACE.search(cause):
        cause, index, field = cause[: place.start()], first + int(place[1] or 0), place[2]
    cause = plain_cause(cause) + choices(Slot, field.partition("].")[2])
    if field == "kind":
        cause += "; the kinds are " + ", ".join(KIND_NAMES.values())
    return refusal(index, field, cause) if field else Invalid(f"record {index}: {cause}")


def choices(struct: type[Any], name: str) -> str:
    """What to add to a complaint about a field that takes one of a few words."""
    info = inspect.type_info(struct)
    assert isinstance(info, inspect.StructType)
    for field in info.fields:
        for type in getattr(field.type, "types", [field.type]):
            if field.encode_name == name and isinstance(type, inspect.LiteralType):
                return "; give one of " + ", ".join(map(str, type.values))
    return ""


def plain_cause(cause: str) -> str:
    if "matching regex" in cause:
        if cause.endswith(r"\S'"):
            return "it is blank"
        if SPACE_NAME in cause:
            return SPACE_RULE
        return ID_RULE if ID_PATTERN in cause else NAME_RULE
    if "RFC3339" in cause or "timezone" in cause:
        return "a time is RFC 3339 with a zone, such as 2026-01-31T09:30:00Z"
    cause = cause.removeprefix("Object contains ").removeprefix("Object ")
    # A cause may quote the input, which can be megabytes long.
    return cause[0].lower() + cause[1:300]


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    kind = kind or AnyRecord
    return msgspec.json.Decoder(kind | list[kind])


def _may_be_many(body: bytes) -> bool:
    return body.count(b"{") > MAX_RECORDS


@cache
def _splitter() -> msgspec.json.Decoder[Any]:
    # A list's `max_length` is checked once the list is built, when millions of tiny items have
    # already cost a gigabyte. A struct refuses the first item for which it has no field.
    fields = [(f"record_{index}", Raw, _NO_RECORD) for index in range(MAX_RECORDS)]
    array = msgspec.defstruct("Array", fields, array_like=True, forbid_unknown_fields=True)
    return msgspec.json.Decoder(array)


class _Label(msgspec.Struct):
    kind: str = ""
    id: str = ""


_read_label = msgspec.json.Decoder(_Label).decode


def _pieces(body: bytes, parts: Sequence[bytes]) -> Iterator[bytes]:
    """An array as several short ones."""
    if not body.lstrip().startswith(b"["):
        yield body
        return
    start = size = 0
    for end, length in enumerate(map(len, parts), 1):
        if (size := size + length) >= _PIECE_BYTES or end == len(parts):
            yield b"[%b]" % b",".join(parts[start:end])
            start, size = end, 0


def _checked_parts(body: bytes, kind: type[Record] | None) -> Sequence[bytes]:
    parts: Sequence[Any] = (body.strip(),)
    if parts[0].startswith(b"["):
        try:
            parts = list(filter(len, msgspec.structs.astuple(_splitter().decode(body))))
        except msgspec.ValidationError:
            raise TooLarge(f"an array holds at most {MAX_RECORDS:,} records") from None
    for index, size in enumerate(map(len, parts)):
        if size > MAX_RECORD_BYTES:
            exported = kind is None and size <= _MAX_EXPORTED_BYTES and _label(parts[index]).id
            if not exported:
                raise TooLarge(
                    f"record {index}: {size:,} bytes, over the limit of 256 KiB a record"
                )
    if len(body) > MAX_CASE_TYPE_BYTES and kind in (None, CaseType):
        types = (it for it in parts if kind or _label(it).kind == KIND_NAMES[CaseType])
        if sum(map(len, types)) > MAX_CASE_TYPE_BYTES:
            raise TooLarge("a request holds at most 2 MiB of case types")
    return parts


def _label(record: bytes) -> _Label:
    try:
        return _read_label(record)
    except msgspec.ValidationError:
        # Decoding the whole will name the fault, with its place.
        return _Label()


def _fields(kind: type[Record], test: Callable[[inspect.Type], bool]) -> list[inspect.Field]:
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    return [field for field in info.fields if test(field.type)]


def _is_stamp(type: inspect.Type) -> bool:
    return isinstance(type, inspect.Metadata) and "readOnly" in (type.extra_json_schema or {})


def _is_name(type: inspect.Type) -> bool:
    if isinstance(type, inspect.UnionType):
        return any(map(_is_name, type.types))
    return isinstance(type, inspect.StrType) and type.pattern == NAME_PATTERN


def _default(field: inspect.Field) -> Any:
    return field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()


def _stamp_reader(kind: type[Record]) -> tuple[Callable[[Record], Any], tuple[Any, ...]]:
    fields = _fields(kind, _is_stamp)
    return attrgetter(*(field.name for field in fields)), tuple(map(_default, fields))


_STAMPS = {kind: _stamp_reader(kind) for kind in KIND_NAMES}
_NAME_FIELDS = {kind: [field.name for field in _fields(kind, _is_name)] for kind in KIND_NAMES}


def _forged(index: int, record: Record) -> RequestError:
    for field in _fields(type(record), _is_stamp):
        if getattr(record, field.name) != _default(field):
            return refusal(index, field.name, "the node sets this field, not the request")
    return refusal(index, "kind", f"only a node writes a {KIND_NAMES[type(record)]}")


def _check_exported(index: int, record: Record) -> None:
    for field in ("source", "at"):
        if not getattr(record, field):
            raise refusal(index, field, "a record with an `id` must be whole, as it was exported")
    if isinstance(record, Profile) and record.prompt is not None:
        raise refusal(index, "prompt", "a record with an `id` is stored as it is; a prompt never")
    if isinstance(record, Erasure) and not (record.marks or record.ids):
        raise refusal(index, "id", "an erasure with an `id` must be as it was exported")


def _normalise(index: int, record: Record) -> None:
    field = "slots"
    try:
        if isinstance(record, CaseType):
            slots = {normal_name(name): slot for name, slot in record.slots.items()}
            if len(slots) < len(record.slots):
                raise ValueError("two slots have the same name")
            record.slots = slots
        for field in _NAME_FIELDS[type(record)]:
            if (name := getattr(record, field)) and not name.isascii():
                setattr(record, field, normal_name(name))
    except ValueError as error:
        raise refusal(index, field, str(error)) from None
    recheck(index, record)
