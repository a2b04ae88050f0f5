"""An import: all its records are checked and set aside on disk, and only then written.

Each gets a key, made of a hash of them all and its own number. So the same import counts once
however often it runs, while equal rows stay distinct records. They are sent in order, one request
at a time, so a later row gets a later id.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from hashlib import blake2b
from typing import IO, Any

import apsw
import msgspec
from msgspec import Raw

from gerede import Client
from gerede.errors import Conflict, GeredeError, NotFound, RequestError
from gerede.records.blocks import encode
from gerede.records.ids import MAX_LEAD_MS, NEVER
from gerede.records.kinds import Record, Resolution, Retraction, Row, key_of
from gerede.records.requests import MAX_RECORD_BYTES
from gerede_node.tables.mapping import refused
from gerede_node.tables.rows import BadFile

# Even the shortest records fit one request, by number as well as by size.
_REQUEST_BYTES = 256 << 10
_KEY_BYTES = 600
_MAX_SAMPLED = 500
_decode = msgspec.json.Decoder(dict[str, Raw]).decode


class Batch:
    def __init__(self, client: Client, path: str, spool: IO[bytes], name: str | None) -> None:
        self._client, self._path, self._spool, self._name = client, path, spool, name
        self._hash = blake2b(digest_size=10)
        self.size = 0
        # How many of them an earlier run had written.
        self.repeated = 0
        self._closed: dict[str, set[str]] = {}
        # The spooled form of the last row that is for a closed case.
        self._too_late: bytes | None = None
        # By number, an even sample of the resolutions; and the ids that they got.
        self._resolutions: dict[int, Resolution] = {}
        self._ids: dict[int, str] = {}
        self._seen, self._stride = 0, 1
        self._has_new = False

    def add(self, line: int, record: Record) -> None:
        body = encode(record)
        if not record.id:
            self._vet(line, record, body)
        self._hash.update(body)
        spooled = b"%d %d %b\n" % (self.size, line, body)
        self._spool.write(spooled)
        if isinstance(record, Row) and not record.id and record.case in self._closed_cases(record):
            self._too_late = spooled
        elif isinstance(record, Resolution) and not record.id:
            self._sample(record)
        self.size += 1

    def check(self) -> None:
        """Raises if a row is for a closed case."""
        if self._too_late:
            raise BadFile.at(int(self._too_late.split()[1]), "its case is closed")

    def write(self) -> Iterator[int]:
        """Yields the number of records in each request, once they are stored."""
        if self._too_late:
            # The node takes this row only if an earlier run wrote it, and so all before it.
            try:
                self._send([self._too_late], 0)
            except Conflict:
                self.check()
        self._spool.seek(0)
        written, newest = 0, self._newest_id()
        while lines := self._spool.readlines(_REQUEST_BYTES):
            ids = self._send(lines, written)
            self._ids |= {n: id for n, id in enumerate(ids, written) if n in self._resolutions}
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

    def _vet(self, line: int, record: Record, body: bytes) -> None:
        self._has_new = True
        if len(body) > MAX_RECORD_BYTES - _KEY_BYTES:
            raise BadFile.at(line, f"{len(body):,} bytes, and a record holds under 256 KiB")
        if record.key:
            mark = blake2b(body, digest_size=8).digest()
            sql = (
                "INSERT INTO used VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET key = key RETURNING *"
            )
            _, first, first_mark = self._keys.execute(sql, (key_of(record), line, mark)).get
            if mark != first_mark:
                raise BadFile.at(line, f"line {first} has this key, and is another record", "key")
        if isinstance(record, Retraction):
            try:
                self._client.request("GET", "records", record.target)
            except NotFound as error:
                raise BadFile.at(line, str(error), "target") from None

    @cached_property
    def _keys(self) -> apsw.Connection:
        """The keys that the file itself gives, in a temporary database."""
        keys = apsw.Connection("")
        keys.execute("CREATE TABLE used(key PRIMARY KEY, line, mark) WITHOUT ROWID; BEGIN")
        return keys

    def _newest_id(self) -> str:
        """Any id that the node mints from now on is greater."""
        reach = datetime.now(UTC) + timedelta(milliseconds=MAX_LEAD_MS)
        newest = self._client.items("records", order="newest", as_of=reach, limit=1)
        return next((it["id"] for it in newest), "")

    def _send(self, lines: list[bytes], written: int) -> list[str]:
        prefix, records = self._name or self._hash.hexdigest(), []
        for spooled in lines:
            number, _, body = spooled.split(b" ", 2)
            record: dict[str, Any] = _decode(body)
            if "id" not in record:
                # Keys that count up are neighbours in the node's index.
                record.setdefault("key", f"{prefix}-{int(number):09}")
            records.append(record)
        try:
            return self._client.write(self._path, records)
        except GeredeError as error:
            message = str(error)
            index, field, cause = refused(error) if isinstance(error, RequestError) else [None] * 3
            if index is not None:
                place = f"line {int(lines[index].split()[1])}" + (f", `{field}`" if field else "")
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
