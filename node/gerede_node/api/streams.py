"""Replies that are sent a piece at a time: events, the export and the backup.

Each reads the log at the pace of its client, so a slow one costs no memory and misses nothing.
"""

import asyncio
import tempfile
from pathlib import Path
from time import monotonic
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from gerede.records.blocks import encode
from gerede.records.kinds import Record
from gerede.records.values import Name
from gerede.store import history
from gerede.store.log import copy_log
from gerede.store.store import LOG_FILE, SPARE
from gerede_node.api.calls import Call, Plain, Route, Timed
from gerede_node.api.reading import Read, get, views_for
from gerede_node.api.reads import kind_term
from gerede_node.slices import give_way
from gerede_node.tokens import Role
from gerede_node.watchers import ANYTHING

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

    def alarms(self, standing: dict[str, list[str]]) -> dict[str, list[str]]:
        return {agent: it for agent, it in standing.items() if self._agent in (None, agent)}


async def _events(call: Call[EventsQuery]) -> web.StreamResponse:
    node, query, wanted = call.node, call.query, _Filter(call.query)
    log = node.store.log
    cursor = call.request.headers.get("Last-Event-ID") or query.cursor
    seq = log.head if cursor is None else 0 if cursor == "start" else history.seq_at(log, cursor)
    told: dict[str, list[str]] = {}
    with call.quotas.waits.hold(call.caller), node.watchers.watching(ANYTHING) as watch:
        response = await _begin(call, "text/event-stream")
        await response.write(_event("ready", b"{}", history.cursor_at(log, seq)))
        written_s = monotonic()
        while not node.watchers.closing:
            call.readmit()
            held, seq = history.arrivals(node.store.index, seq)
            events = [
                _event("record", line, history.cursor_at(log, at))
                for at, line, record in held
                if wanted.passes(record)
            ]
            if wanted.has_alarms and seq == log.head:
                standing = wanted.alarms(await node.alarms.standing(_GATHER_S))
                events += _alarm_events(told, standing)
                told = standing
            if not events and monotonic() - written_s > _KEEP_ALIVE_S:
                events.append(_event("ready", b"{}", history.cursor_at(log, seq)))
            if events:
                await response.write(b"".join(events))
                written_s = monotonic()
            if seq == log.head:
                await watch.wait(_ALARM_INTERVAL_S if wanted.has_alarms else 1.0)
            await asyncio.sleep(_GATHER_S if seq == log.head or len(held) < 256 else 0)
    return response


def _alarm_events(told: dict[str, list[str]], standing: dict[str, list[str]]) -> list[bytes]:
    return [
        _event(_ALARM, encode({"agent": agent, "alarms": standing.get(agent, [])}))
        for agent in sorted(told.keys() | standing.keys())
        if told.get(agent) != standing.get(agent)
    ]


def _event(name: str, data: bytes, id: str | None = None) -> bytes:
    head = f"event: {name}\n" + (f"id: {id}\n" if id else "")
    return head.encode() + b"data: " + data.replace(b"\r", b"") + b"\n\n"


async def _export(call: Call[Read]) -> web.StreamResponse:
    views = views_for(call)
    with call.quotas.surveys.hold(call.caller):
        response = await _begin(call, "application/x-ndjson")
        for lines in history.export(views.index, views.lens):
            if lines:
                await response.write(b"\n".join(lines) + b"\n")
            await give_way()
    return response


async def _backup(call: Call[Plain]) -> web.StreamResponse:
    data = call.node.config.data
    # Beside the log: that disk is known to be private and to have been large enough once.
    with (
        call.quotas.surveys.hold(call.caller),
        tempfile.TemporaryDirectory(None, SPARE, data) as folder,
    ):
        copy = Path(folder) / LOG_FILE
        await asyncio.to_thread(copy_log, data / LOG_FILE, copy)
        with copy.open("rb") as file:
            response = await _begin(call, "application/vnd.sqlite3", copy.stat().st_size)
            while chunk := file.read(_CHUNK_BYTES):
                await response.write(chunk)
                await give_way()
    return response


async def _begin(
    call: Call[Plain], content_type: str, size: int | None = None
) -> web.StreamResponse:
    headers = {"Content-Type": content_type, "Cache-Control": "no-store"}
    response = web.StreamResponse(headers={**headers, "Gerede-Peers": call.node.network.reach})
    response.content_length = size
    await response.prepare(call.request)
    return response


ROUTES = [
    get(
        "/v1/events",
        "Server-sent events: records as they arrive, and alarms as they change.",
        "text/event-stream",
        _events,
        EventsQuery,
    ),
    get("/v1/export", "Every record, as JSON Lines.", "application/x-ndjson", _export),
    Route(
        "GET",
        "/v1/backup",
        Role.ADMIN,
        _backup,
        "A consistent copy of this node's log.",
        Timed,
        reply="application/vnd.sqlite3",
    ),
]
