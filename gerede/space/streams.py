"""Replies that are sent a piece at a time: events, the export and the backup.

Each reads the log at the pace of its client, so a slow one costs no memory and misses nothing.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from gerede.questions import history
from gerede.questions.queries import Read, Timed, kind_term
from gerede.records.blocks import encode
from gerede.records.kinds import Record
from gerede.records.roles import Role
from gerede.records.values import Name
from gerede.space.backup import append_spaces, copy_space
from gerede.space.calls import Call, Reply, Route
from gerede.space.directory import LOG_FILE
from gerede.space.service import Service
from gerede.views.views import Views
from gerede.work import Task, Work, done, sleep

_KEEP_ALIVE_S = 10.0
_ALARM_INTERVAL_S = 0.25
# Records that arrive within this time share a write to the stream.
_GATHER_S = 0.01
_CHUNK_BYTES = 256 << 10
_ALARM = "alarm"


class EventsQuery(Timed, frozen=True, kw_only=True):
    cursor: Annotated[
        str | None, Meta(description="As `Last-Event-ID`, or `start` for all that the node holds")
    ] = None
    kind: Annotated[str | None, Meta(description="Kinds of record, or `alarm`, with commas")] = None
    source: Name | None = None
    agent: Name | None = None
    claim: Name | None = None
    type: Name | None = None
    case: Name | None = None
    fact: Name | None = None


class _Filter:
    def __init__(self, query: EventsQuery) -> None:
        self._kinds = None if query.kind is None else set(query.kind.split(","))
        for kind in (self._kinds or set()) - {_ALARM}:
            kind_term(kind)
        self._agent = query.agent
        fields = ("source", "claim", "type", "case", "fact")
        self._fields = {name: value for name in fields if (value := getattr(query, name))}
        self.has_alarms = not self._fields and (self._kinds is None or _ALARM in self._kinds)

    def passes(self, record: Record) -> bool:
        if self._kinds is not None and record.__struct_config__.tag not in self._kinds:
            return False
        named = (getattr(record, name, None) for name in ("source", "agent", "opponent"))
        if self._agent and self._agent not in named:
            return False
        return all(getattr(record, name, None) == value for name, value in self._fields.items())

    def alarms(self, raised: dict[str, list[str]]) -> dict[str, list[str]]:
        return {agent: it for agent, it in raised.items() if self._agent in (None, agent)}


def _stream(
    path: str,
    summary: str,
    media_type: str,
    pieces: Callable[[Service, Call[Any], dict[str, str]], Task[None]],
    query: type[Timed],
    role: Role = Role.READER,
) -> Route:
    """`pieces` may refuse, or add headers, until it yields its first piece, which may be empty."""

    def handler(service: Service, call: Call[Any]) -> Task[Reply]:
        # A proxy such as nginx would otherwise hold events back until it has a buffer full.
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        rest = pieces(service, call, headers)
        while not isinstance(step := next(rest), bytes):
            yield step
        return Reply(step, 200, media_type, headers, rest)

    return Route("GET", path, role, handler, summary, query, reply=media_type)


def _events(service: Service, call: Call[EventsQuery], _: dict[str, str]) -> Task[None]:
    wanted, timeout_s = _Filter(call.query), call.query.timeout
    given = call.last_event or call.query.cursor
    cursor = yield from service.read(lambda views: done(history.resume(views, given)), timeout_s)
    told: dict[str, list[str]] = {}

    def look(views: Views) -> Work[tuple[list[bytes], str, bool]]:
        log = views.index.log
        held, seq = history.arrivals(views.index, history.seq_at(log, cursor))
        events = [
            _event("record", line, history.cursor_at(log, at))
            for at, line, record in held
            if wanted.passes(record)
        ]
        return done((events, history.cursor_at(log, seq), seq == log.head))

    with service.quotas.waits.hold(call.caller):
        yield _event("ready", b"{}", cursor)
        written_s = service.clock().monotonic_s
        while not service.closing:
            yield from service.admit(call.caller)
            found = yield from service.watch(look, timeout_s)
            events, cursor, is_at_head = found.value
            if wanted.has_alarms and is_at_head:
                raised = wanted.alarms((yield from service.alarms.raised(_GATHER_S)))
                events += _alarm_events(told, raised)
                told = raised
            if not events and service.clock().monotonic_s - written_s > _KEEP_ALIVE_S:
                events.append(_event("ready", b"{}", cursor))
            if events:
                yield b"".join(events)
                written_s = service.clock().monotonic_s
            if is_at_head:
                yield from found.outdated(_ALARM_INTERVAL_S if wanted.has_alarms else 1.0)
            yield sleep(_GATHER_S if is_at_head else 0.0)


def _alarm_events(told: dict[str, list[str]], raised: dict[str, list[str]]) -> list[bytes]:
    return [
        _event(_ALARM, encode({"agent": agent, "alarms": raised.get(agent, [])}))
        for agent in sorted(told.keys() | raised.keys())
        if told.get(agent) != raised.get(agent)
    ]


def _event(name: str, data: bytes, id: str | None = None) -> bytes:
    head = f"event: {name}\n" + (f"id: {id}\n" if id else "")
    return head.encode() + b"data: " + data.replace(b"\r", b"") + b"\n\n"


def _export(service: Service, call: Call[Read], _: dict[str, str]) -> Task[None]:
    def pieces(views: Views) -> Task[None]:
        yield b""
        for lines in history.export(views.index, call.query.last_id):
            yield b"\n".join(lines) + b"\n" if lines else None

    with service.quotas.surveys.hold(call.caller):
        yield from service.store.attempt(pieces, call.query.timeout, attempts=1)


def _backup(service: Service, call: Call[Timed], headers: dict[str, str]) -> Task[None]:
    directory = service.store.directory
    with service.quotas.surveys.hold(call.caller), directory.spare_folder() as folder:
        copy = Path(folder, LOG_FILE)
        yield from copy_space(service, copy, call.query.timeout)
        if call.caller.space is None and service is service.spaces.default.service:
            yield from append_spaces(service, copy, call.query.timeout)
        headers["Content-Length"] = str(copy.stat().st_size)
        with copy.open("rb") as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")


ROUTES = [
    _stream(
        "/v1/events",
        "Server-sent events: records as they arrive, and alarms as they change.",
        "text/event-stream",
        _events,
        EventsQuery,
    ),
    _stream("/v1/export", "Every record, as JSON Lines.", "application/x-ndjson", _export, Read),
    _stream(
        "/v1/backup",
        "A consistent copy of this node's log. For an admin of the cluster, of every space's.",
        "application/vnd.sqlite3",
        _backup,
        Timed,
        Role.ADMIN,
    ),
]
