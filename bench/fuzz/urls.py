"""An input is the path and query of a read, with its names, times, words and cursors."""

import json
import tempfile
from contextlib import suppress
from random import Random
from urllib.parse import parse_qsl, urlencode

import gerede
from bench.fuzz.records import STORY
from bench.fuzz.trees import EXTREMES, graft
from gerede.client.transport import Request
from gerede.questions.queries import cursor
from gerede.space import ROUTES

NAMES = {"agent": "b", "claim": "c", "type": "t", "case": "c", "fact": "f", "run": "r", "id": "0"}
USUAL = {"limit": 1, "q": "Why is the disk full?", "as_of": "2099-01-01T00:00:00Z", "slot": "f"}
# These stream, or start a process.
SKIPPED = ("events", "export", "backup", "evaluation")


class Target:
    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._client = gerede.open(self._folder.name, source="a")
        self._client.write("records", STORY)
        self._fields = sorted({name for it in ROUTES for name in it.query.__struct_encode_fields__})

    def seeds(self) -> list[bytes]:
        seeds = []
        for route in ROUTES:
            if route.method == "GET" and not route.path.endswith(SKIPPED):
                query = {name: it for name, it in USUAL.items() if hasattr(route.query, name)}
                seeds.append(f"{route.path.format(**NAMES)}?{urlencode(query)}".encode())
        return seeds

    def mutate(self, data: bytes, rng: Random) -> bytes:
        path, _, text = data.decode().partition("?")
        value, query = rng.choice(EXTREMES), dict(parse_qsl(text))
        if rng.random() < 0.3:
            keys = [value, [value, rng.choice(EXTREMES)], graft([0.5, "t", "c", "f"], rng)]
            query["cursor"] = cursor(rng.choice(keys))
        else:
            query[rng.choice(self._fields)] = value if isinstance(value, str) else json.dumps(value)
        return f"{path}?{urlencode(query)}".encode()

    def check(self, data: bytes) -> None:
        """A refusal is a reply, so whatever is raised is a fault."""
        # Nothing but ASCII gets past aiohttp.
        target = data.decode("ascii", "ignore")
        names = {name for name, _ in parse_qsl(target.partition("?")[2])}
        if names.isdisjoint({"wait", "after"}) and not any(it in target for it in SKIPPED):
            with suppress(StopIteration):
                request = Request("", "GET", target, {}, None, 1)
                self._client._session.transport.send(request).send(None)
