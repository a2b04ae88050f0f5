"""Tool spans as entries, by OpenTelemetry's conventions for generative AI.

An entry follows from its span alone. Spans come in any order and to any node, and a parent comes
after its children, so nothing can be taken from another span.
"""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import UNSET

from gerede.records.calls import summarise
from gerede.records.ids import EPOCH
from gerede.records.kinds import Entry
from gerede.records.roles import Caller, Role
from gerede.records.values import normal_name

EXECUTE_TOOL = "execute_tool"
TOOL_NAME = "gen_ai.tool.name"

_SERVER = 2
_STATUS_ERROR = 2
# The first is pydantic-ai's: one conversation may hold many runs.
_RUN = "gen_ai.agent.call.id", "gen_ai.conversation.id"
# The second of each is pydantic-ai's, from before the conventions had these.
_ARGS = "gen_ai.tool.call.arguments", "tool_arguments"
_RESULT = "gen_ai.tool.call.result", "tool_response"
# What instrumentations put in place of content that they keep back.
_WITHHELD = re.compile(r"\W{0,3}(?:$(?<![]}])|redacted|scrubbed|omitted)", re.IGNORECASE)


class Span(NamedTuple):
    """What is read of a span, in either encoding. Ids are in hexadecimal."""

    trace_id: str
    span_id: str
    name: str
    kind: int
    start_ns: int
    status: int
    message: str
    attributes: Mapping[str, Any]
    # The attributes of its last `exception` event, and of its resource.
    exception: Mapping[str, Any]
    resource: Mapping[str, Any]

    @property
    def is_tool_call(self) -> bool:
        implied = EXECUTE_TOOL if TOOL_NAME in self.attributes else None
        # An MCP server's span tells of a call that its client's span tells of too.
        operation = self.attributes.get("gen_ai.operation.name", implied)
        return bool(operation == EXECUTE_TOOL and self.kind != _SERVER)

    def first(self, *names: str) -> Any:
        return next((self.attributes[it] for it in names if it in self.attributes), UNSET)


def entry_of(span: Span, caller: Caller, secret: bytes, content: bool, latest: datetime) -> Entry:
    """Raises ValueError, with the cause, if the span cannot be stored."""
    for name, id, size in (("trace", span.trace_id, 16), ("span", span.span_id, 8)):
        if not re.fullmatch(f"[0-9a-f]{{{2 * size}}}", id) or not id.strip("0"):
            raise ValueError(f"a {name} id is {size} bytes, not all 0, and in JSON hexadecimal")
    if not 0 < span.start_ns // 1000 <= (latest - EPOCH) // timedelta(microseconds=1):
        raise ValueError("its start is missing, or more than a day ahead of this node's clock")
    tool = _name("tool", span.first(TOOL_NAME) or span.name.removeprefix(EXECUTE_TOOL).strip())
    run = _name("run", span.first(*_RUN) or span.trace_id)
    if caller.name is not None and caller.role < Role.ADMIN:
        agent = caller.name
    else:
        named = span.first("gen_ai.agent.name") or span.resource.get("service.name")
        agent = _name("agent", named or caller.name or "unknown_service")
    args, result = (_unless_withheld(span.first(*names)) for names in (_ARGS, _RESULT))
    error = span.first("error.type") or None
    if span.status == _STATUS_ERROR:
        error = error or span.exception.get("exception.type") or "error"
    if error and result is UNSET:
        result = span.exception.get("exception.message") or span.message or UNSET
    source = caller.name or agent
    # With a key for each run, a caller cannot have its guesses digested for another's.
    key = blake2b(f"{source}\n{agent}\n{run}".encode(), key=secret).digest()
    return Entry(
        source=source,
        agent=None if agent == source else agent,
        at=EPOCH + timedelta(microseconds=span.start_ns // 1000),
        key=f"{span.trace_id}-{span.span_id}",
        sent="span",
        run=run,
        tool=tool,
        **summarise(args, result, error and str(error), key, content),
    )


def _name(what: str, value: object) -> str:
    try:
        return normal_name(str(value))
    except ValueError as error:
        raise ValueError(f"its {what}: {error}") from None


def _unless_withheld(value: Any) -> Any:
    is_withheld = value is None or (isinstance(value, str) and _WITHHELD.match(value))
    return UNSET if is_withheld else value
