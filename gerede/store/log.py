"""The log: the one file that matters. It holds blocks in order of arrival, and reads none of them.

Each line of a block has a *seq*, its place in this node's order. A write is three calls, so that
the daemon can wait for the disk on another thread: `stage`, `commit`, `advance`.
"""

from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import apsw

from gerede.errors import DiskFull, SetupError
from gerede.gossip.messages import Member
from gerede.records.blocks import Block
from gerede.store.spans import Spans
from gerede.store.sqlite import Notes, column, connect, integers

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"Grde")
# Older versions can lose commits when a write races a checkpoint.
_MIN_SQLITE = 3_051_003

_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE record(seq INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE block(
    last INTEGER PRIMARY KEY,  -- the seq of its last line
    first INTEGER NOT NULL,
    time INTEGER NOT NULL,
    hash BLOB NOT NULL,
    chain BLOB NOT NULL,       -- hashes this log's own history up to here
    local INTEGER NOT NULL,    -- its records were first written here
    UNIQUE (time, hash)
);
CREATE TABLE span(start INTEGER PRIMARY KEY, blocks INTEGER NOT NULL, marks BLOB NOT NULL);
"""


class Staged(NamedTuple):
    blocks: list[Block]
    lines: list[bytes]
    chain: bytes


class Log:
    def __init__(self, path: Path, cluster: str, rng: Random) -> None:
        if apsw.SQLITE_VERSION_NUMBER < _MIN_SQLITE:
            raise SetupError(f"SQLite {apsw.sqlite_lib_version()} can lose commits; use 3.51.3+")
        try:
            self._writer = _open(path, cluster, rng)
        except (apsw.NotADBError, apsw.CorruptError) as error:
            raise SetupError(f"{path} is not a Gerede log: {error}") from None
        self._reader = connect(path)
        self._notes = Notes(self._writer)
        self._origin: bytes = self._notes.get("origin", bytes)
        self.members: list[Member] = self._notes.get("members", list[Member]) or []
        self.head: int = self._reader.execute("SELECT max(last) FROM block").get or 0
        self._chain = self.chain_at(self.head) or b""
        self._spans = Spans(self._reader)

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def stage(
        self, blocks: Sequence[Block], local: Block | None, members: list[Member] | None
    ) -> Staged:
        """Begins a transaction with those of the blocks that are new. Call `commit` next."""
        fresh, lines, chain = [], list[bytes](), self._chain
        try:
            self._writer.execute("BEGIN IMMEDIATE")
            for block in blocks:
                own, first = block.lines(), self.head + len(lines) + 1
                linked = blake2b(chain + block.hash, digest_size=8).digest()
                row = first + len(own) - 1, first, block.time_ms, block.hash, linked, block is local
                self._writer.execute("INSERT OR IGNORE INTO block VALUES (?, ?, ?, ?, ?, ?)", row)
                if self._writer.changes():
                    fresh.append(block)
                    lines += own
                    chain = linked
            if lines:
                self._writer.execute(
                    "INSERT INTO record(body) SELECT value FROM carray(?)",
                    (apsw.carray(tuple(lines)),),
                )
                self._spans.add(self._writer, fresh)
            if members is not None:
                self._notes.put("members", members)
        except (apsw.FullError, apsw.IOError) as error:
            self.abandon()
            raise disk_failure(error) from None
        return Staged(fresh, lines, chain)

    def commit(self) -> None:
        """Returns once the staged blocks are on disk. It may run on any thread.

        Call `advance` next, or `abandon` if it raises.
        """
        try:
            self._writer.execute("COMMIT")
        except (apsw.FullError, apsw.IOError) as error:
            raise disk_failure(error) from None

    def advance(self, staged: Staged) -> None:
        self.head += len(staged.lines)
        self._chain = staged.chain

    def abandon(self) -> None:
        if self._writer.in_transaction:
            self._writer.execute("ROLLBACK")
        self._spans = Spans(self._reader)

    def lines(self, after: int, limit: int, max_bytes: int) -> list[bytes]:
        """The next lines after a seq: at least one, if there is one."""
        lines, size = [], 0
        sql = "SELECT body FROM record WHERE seq > ? AND seq <= ? ORDER BY seq"
        cursor = self._reader.execute(sql, (after, min(self.head, after + limit)))
        for (line,) in cursor:
            lines.append(line)
            if (size := size + len(line)) > max_bytes:
                break
        cursor.close()
        return lines

    def line(self, seq: int) -> bytes:
        line: bytes = self._reader.execute("SELECT body FROM record WHERE seq = ?", (seq,)).get
        return line

    def joined(self, seqs: Sequence[int]) -> bytes:
        """Lines of JSON, given by ascending seq, with newlines between them."""
        sql = "SELECT CAST(group_concat(body, char(10)) AS BLOB) FROM record WHERE seq IN carray(?)"
        lines: bytes = self._reader.execute(sql, (integers(seqs),)).get
        return lines

    def size(self, seqs: Sequence[int]) -> int:
        sql = "SELECT total(length(body)) FROM record WHERE seq IN carray(?)"
        return int(self._reader.execute(sql, (integers(seqs),)).get)

    def chain_at(self, seq: int) -> bytes | None:
        """Names this log's history up to a seq. Another log's differs, as does a restored one's."""
        if seq == 0:
            return self._origin
        chain: bytes | None = self._block_of(seq, "chain") if seq <= self.head else None
        return chain

    def is_local(self, seq: int) -> bool:
        return bool(self._block_of(seq, "local"))

    def name_of_block(self, seq: int) -> tuple[int, bytes]:
        return self._block_of(seq, "time"), self._block_of(seq, "hash")

    def _block_of(self, seq: int, field: str) -> Any:
        sql = f"SELECT {field} FROM block WHERE last >= ? ORDER BY last LIMIT 1"
        return self._reader.execute(sql, (seq,)).get

    # The rest is what gossip asks of its `Holdings`.

    def tally(self, start: int, end: int) -> tuple[int, int]:
        return self._spans.tally(start, end)

    def cuts(self, start: int, end: int, parts: int) -> list[int]:
        return self._spans.cuts(start, end, parts)

    def names(self, start: int, end: int, limit: int) -> list[tuple[int, bytes]]:
        sql = "SELECT time, hash FROM block WHERE time >= ? AND time < ? ORDER BY 1, 2 LIMIT ?"
        return list(self._reader.execute(sql, (start, end, limit)))

    def block(self, time_ms: int, hash: bytes) -> Block:
        sql = """SELECT body FROM block JOIN record ON seq BETWEEN first AND last
                 WHERE time = ? AND hash = ? ORDER BY seq"""
        return Block(time_ms, b"\n".join(column(self._reader, sql, time_ms, hash)), hash)


def copy_log(path: Path, target: Path) -> None:
    """Writes a consistent copy of a log that is in use. It may run on any thread."""
    db = connect(path)
    try:
        db.execute("VACUUM INTO ?", (str(target),))
    except (apsw.FullError, apsw.IOError) as error:
        raise disk_failure(error) from None
    finally:
        db.close()


def disk_failure(error: apsw.Error) -> DiskFull:
    return DiskFull(f"this node cannot write to its disk: {error}")


def _open(path: Path, cluster: str, rng: Random) -> apsw.Connection:
    db = connect(path)
    db.pragma("synchronous", "full")
    if not db.pragma("schema_version"):
        with db:
            db.execute(_SCHEMA)
            Notes(db).put("origin", rng.randbytes(8))
            Notes(db).put("cluster", cluster)
    if db.pragma("application_id") != _APPLICATION_ID:
        raise SetupError(f"{path} is not a Gerede log")
    if (found := db.pragma("user_version")) != FORMAT:
        raise SetupError(f"{path} has format {found}; this version of Gerede reads {FORMAT}")
    if (owner := Notes(db).get("cluster", str)) != cluster:
        raise SetupError(f"{path} belongs to cluster {owner}, not to {cluster}")
    db.pragma("journal_mode", "wal")
    return db
