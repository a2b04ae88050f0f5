"""An input is OTLP, read as JSON and as protobuf. Each entry from it must be fit to store."""

import json
from contextlib import suppress
from random import Random

from bench.fuzz.trees import graft
from gerede.errors import RequestError
from gerede.records import blocks
from gerede.records.calls import condense
from gerede.records.ids import moment
from gerede.records.roles import OWNER
from gerede.traces import as_json, as_protobuf
from gerede.traces.spans import Span, entry_of
from tests.runs.test_traces import ARGS, JSON, PROTOBUF, RESULT, attributes, body, span
from tests.support.stores import NOW_MS


class Target:
    def seeds(self) -> list[bytes]:
        raised = {"name": "exception", "attributes": attributes({"exception.type": "KeyError"})}
        spans = [
            span("run", 1, {ARGS: {"ids": [1, "a"]}, RESULT: '{"at": "2027-01-31T09:30:00Z"}'}),
            span("run", 2, {ARGS: "[1]"}, status={"code": 2, "message": "no"}, events=[raised]),
        ]
        return [body(media, "agent", spans) for media in (JSON, PROTOBUF)]

    def mutate(self, data: bytes, rng: Random) -> bytes:
        return json.dumps(graft(json.loads(data), rng)).encode()

    def check(self, data: bytes) -> None:
        for encoding in (as_json, as_protobuf):
            with suppress(RequestError):
                for found in encoding.spans(data):
                    if isinstance(found, Span) and found.is_tool_call:
                        self._store(found, content=len(data) % 2 == 0)

    def _store(self, found: Span, content: bool) -> None:
        try:
            entry = entry_of(found, OWNER, b"key", content, moment(NOW_MS))
        except ValueError:
            return
        condense(entry)
        entry.id = "0" * 26
        assert blocks.decode(blocks.encode(entry)), "peers cannot read it"
