"""JSON Schemas for the types that check requests and shape replies.

msgspec describes the scalars. Structs are described here, because a record has one type but is
seen in several forms, and because msgspec takes no union of untagged structs.
"""

from collections.abc import Iterator, Sequence
from enum import Enum
from inspect import cleandoc
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import Struct, UnsetType
from msgspec.structs import FieldInfo, fields

from gerede.records.kinds import Record

Schema = dict[str, Any]


class Form(Enum):
    """How a record is seen. The value makes the name of its schema."""

    # Sent to its own path, which tells its kind.
    NEW = "New{}"
    # Sent among records of other kinds.
    MIXED = "Mixed{}"
    # Read or exported, and so fit to import.
    STORED = "{}"


class Schemas:
    """Describes types, and gathers in `components` the structs that they refer to."""

    def __init__(self) -> None:
        self.components: dict[str, Schema] = {}

    def of(self, annotation: Any, form: Form) -> Schema:
        bare, *notes = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
        if sent_as := next((it.extra["sent_as"] for it in notes if it.extra), None):
            return self.of(sent_as, form)
        origin, arguments = get_origin(bare), get_args(bare)

        def noted(type: Any) -> Schema:
            return msgspec.json.schema(Annotated[(type, *notes)] if notes else type)

        if origin in (Union, UnionType):
            options = list(self._options(arguments, form))
            return (options[0] if len(options) == 1 else {"anyOf": options}) | noted(Any)
        if origin in (list, Sequence):
            return noted(list) | {"items": self.of(arguments[0], form)}
        if origin is dict:
            keys = noted(origin[arguments[0], Any])
            return keys | {"additionalProperties": self.of(arguments[1], form)}
        if isinstance(origin or bare, type) and issubclass(origin or bare, Struct):
            return self._reference(bare, form) | noted(Any)
        return noted(bare)

    def parameters(self, query: type[Struct]) -> Iterator[Schema]:
        for field in fields(query):
            schema = self.of(field.type, Form.NEW)
            # A query string has no null.
            schema |= schema.pop("anyOf", [{}])[0]
            if field.default not in (None, msgspec.NODEFAULT):
                schema["default"] = field.default
            place = {"name": field.encode_name, "in": "query", "required": field.required}
            yield place | {"description": schema.pop("description", ""), "schema": schema}

    def _options(self, members: tuple[Any, ...], form: Form) -> Iterator[Schema]:
        for member in sorted(members, key=lambda member: member is NoneType):
            is_record = isinstance(member, type) and issubclass(member, Record)
            if is_record and form is Form.MIXED:
                yield self._reference(member, Form.STORED)
            if member is not UnsetType and not (
                is_record and form is Form.MIXED and not member.path
            ):
                yield self.of(member, form)

    def _reference(self, struct: Any, form: Form) -> Schema:
        cls = get_origin(struct) or struct
        # The one parameter that is no class is the union of all records.
        parts = (*get_args(struct), cls)
        name = "".join(it.__name__ if isinstance(it, type) else "Record" for it in parts)
        # Any other struct that a request may hold reads the same in a reply.
        name = form.value.format(name) if issubclass(cls, Record) else name
        if name not in self.components:
            self.components[name] = self._struct(struct, cls, form)
        return {"$ref": f"#/components/schemas/{name}"}

    def _struct(self, struct: Any, cls: type[Struct], form: Form) -> Schema:
        config, stored = cls.__struct_config__, form is Form.STORED
        properties: Schema = {}
        required = []
        if config.tag_field:
            properties[config.tag_field] = {"type": "string", "enum": [config.tag]}
            required += [] if form is Form.NEW else [config.tag_field]
        if stored and issubclass(cls, Record):
            required += ["id", "source", "at"]
        for field in fields(struct):
            schema = self.of(field.type, form)
            is_stamp, is_secret = schema.pop("readOnly", False), schema.pop("writeOnly", False)
            if is_secret if stored else is_stamp:
                continue
            # A struct that no request holds is sent with its defaults.
            is_sent = not config.forbid_unknown_fields and not config.omit_defaults
            filled = is_sent and field.default is not msgspec.UNSET
            if field.required or filled:
                required.append(field.encode_name)
            else:
                _tell_default(schema, field)
            properties[field.encode_name] = schema
        schema = {"type": "object", "properties": properties, "required": required}
        if cls.__doc__:
            schema["description"] = cleandoc(cls.__doc__)
        return schema | ({"additionalProperties": False} if config.forbid_unknown_fields else {})


def _tell_default(schema: Schema, field: FieldInfo) -> None:
    # In words, because generators of clients take a field with a `default` to be always present.
    if field.default != "" and isinstance(field.default, str | int | float):
        default = msgspec.json.encode(field.default).decode()
        schema["description"] = f"{schema.get('description', '')} Default: {default}".lstrip()
