"""An import: all its records are checked and set aside on disk, and only then written.

They are sent in order, one request at a time, so a later record gets a later id.
"""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Raw

from gerede import Client
from gerede.errors import Conflict, GeredeError, Invalid, NotFound, RequestError
from gerede.records.blocks import encode
from gerede.records.ids import MAX_LEAD_MS, NEVER
from gerede.records.kinds import Record, Resolution, Retraction, Row, Slot
from gerede.records.requests import MAX_RECORD_BYTES
from gerede.records.roles import Caller, Role
from gerede_node.tables.mapping import Destination, refused
from gerede_node.tables.rows import BadFile
from gerede_node.tables.spool import Spool, Spooled

# Even the shortest records fit one request, by number as well as by size.
_REQUEST_BYTES = 256 << 10
_KEY_BYTES = 600
_MAX_SAMPLED = 500
_CLOSED = "its case is closed"
_decode = msgspec.json.Decoder(dict[str, Raw]).decode


def destination(client: Client) -> Destination:
    def slots(type: str) -> dict[str, Slot] | None:
        try:
            answer = client.request("GET", "case-types", type)
        except (NotFound, Invalid):
            return None
        return msgspec.json.decode(_decode(answer)["slots"], type=dict[str, Slot])

    identity = client.get("whoami")
    return Destination(Caller(identity["name"], Role[identity["role"].upper()]), slots)


class Batch:
    def __init__(self, client: Client, path: str) -> None:
        self._client, self._path, self._spool = client, path, Spool()
        # How many of the records an earlier run had written.
        self.repeated = 0
        self._closed: dict[str, set[str]] = {}
        # By number, an even sample of the resolutions; and the ids that they got.
        self._resolutions: dict[int, Resolution] = {}
        self._ids: dict[int, str] = {}
        self._seen, self._stride = 0, 1
        self._has_new = False

    @property
    def size(self) -> int:
        return self._spool.size

    def close(self) -> None:
        self._spool.close()

    def add(self, place: str, record: Record) -> None:
        body, is_late = encode(record), False
        if not record.id:
            self._vet(place, record, body)
            if isinstance(record, Row):
                is_late = record.case in self._closed_cases(record)
            elif isinstance(record, Resolution):
                self._sample(record)
        self._spool.add(place, record, body, is_late)

    def seal(self, name: str | None, notify: Callable[[str], None]) -> None:
        """Comes after the last `add`."""
        self._spool.seal(name, self._stored_keys)
        if 0 < (known := self._spool.known) < self.size:
            notify(f"the file begins with an earlier import, whose {known:,} records are skipped")

    def check(self) -> None:
        """Raises if a new row is for a closed case."""
        if (late := self._spool.last_late()) and late.number >= self._spool.known:
            raise BadFile.at(late.place, _CLOSED)

    def write(self) -> Iterator[int]:
        """Yields the number of records in each request, once they are stored."""
        if late := self._spool.last_late():
            # The node takes this row only if an earlier run wrote it, and so all before it.
            try:
                self._send([late], 0)
            except Conflict:
                raise BadFile.at(late.place, _CLOSED) from None
        written, newest = 0, self._newest_id()
        # Those of an earlier import are sent too, as it may have been cut short.
        for request in self._requests():
            ids = self._send(request, written)
            numbered = zip((it.number for it in request), ids, strict=True)
            self._ids |= {number: id for number, id in numbered if number in self._resolutions}
            self.repeated += sum(id <= newest for id in ids) if self._has_new else 0
            written += len(ids)
            yield len(ids)

    def scores_nobody(self) -> bool:
        """Whether there are resolutions, and no other source spoke before any that was sampled."""
        return bool(self._resolutions) and not any(
            it["id"] < self._ids.get(number, NEVER) and it["source"] != resolution.source
            for number, resolution in self._resolutions.items()
            for it in self._stances(resolution)
        )

    def _vet(self, place: str, record: Record, body: bytes) -> None:
        self._has_new = True
        if len(body) > MAX_RECORD_BYTES - _KEY_BYTES:
            raise BadFile.at(place, f"{len(body):,} bytes, and a record holds under 256 KiB")
        if record.key and (rival := self._spool.rival(place, record, body)):
            raise BadFile.at(place, f"{rival} has this key, and is another record", "key")
        if isinstance(record, Retraction):
            try:
                self._client.request("GET", "records", record.target)
            except NotFound as error:
                raise BadFile.at(place, str(error), "target") from None

    def _stored_keys(self, source: str, prefix: str) -> Iterator[str]:
        stored = self._client.items("records", source=source, key_prefix=prefix)
        return (it["key"] for it in stored)

    def _requests(self) -> Iterator[list[Spooled]]:
        request, size = [], 0
        for spooled in self._spool:
            request.append(spooled)
            if (size := size + len(spooled.body)) >= _REQUEST_BYTES:
                yield request
                request, size = [], 0
        if request:
            yield request

    def _newest_id(self) -> str:
        """Any id that the node mints from now on is greater."""
        reach = datetime.now(UTC) + timedelta(milliseconds=MAX_LEAD_MS)
        newest = self._client.items("records", order="newest", as_of=reach, limit=1)
        return next((it["id"] for it in newest), "")

    def _send(self, request: list[Spooled], written: int) -> list[str]:
        records = []
        for number, _, body in request:
            record: dict[str, Any] = _decode(body)
            if "id" not in record:
                record.setdefault("key", self._spool.key(number))
            records.append(record)
        try:
            return self._client.write(self._path, records)
        except GeredeError as error:
            message = str(error)
            index, field, cause = refused(error) if isinstance(error, RequestError) else [None] * 3
            if index is not None:
                place = request[index].place + (f", `{field}`" if field else "")
                message = f"{place}: {cause}"
            if written:
                message += f". The first {written:,} records are stored, and a rerun skips them"
            error.args = (message,)
            raise

    def _closed_cases(self, row: Row) -> set[str]:
        if row.type not in self._closed:
            self._closed[row.type] = set()
            if self._any_closings and row.type in self._types:
                cases = self._client.items("cases", row.type, closed=True, timeout=300)
                self._closed[row.type].update(it["case"] for it in cases)
        return self._closed[row.type]

    @cached_property
    def _any_closings(self) -> bool:
        return any(self._client.items("records", kind="closing", limit=1))

    @cached_property
    def _types(self) -> set[str]:
        return {it["name"] for it in self._client.items("case-types")}

    def _sample(self, resolution: Resolution) -> None:
        if self._seen % self._stride == 0:
            self._resolutions[self.size] = resolution
        self._seen += 1
        if len(self._resolutions) > _MAX_SAMPLED:
            self._resolutions = dict(list(self._resolutions.items())[::2])
            self._stride *= 2

    def _stances(self, it: Resolution) -> Iterator[Any]:
        if not (it.type and it.case):
            yield from self._client.items("records", kind="opinion", claim=it.claim)
        elif it.type in self._types:
            rows = self._client.items("cases", it.type, it.case, "rows")
            yield from (row for row in rows if row["slot"] == it.slot)
