"""The log: the one file that matters. It holds blocks in order of arrival, and reads none of them.

Each line of a block has a *seq*, its place in this node's order. A write is three calls, so that
the wait for the disk can happen on another thread: `stage`, `commit`, `advance`.

A block leaves the log only once it has matched its checksum. Single lines come unchecked: the index
has a sum for each.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import wraps
from hashlib import blake2b, sha256
from pathlib import Path
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

import apsw
from msgspec import convert
from xxhash import xxh3_64_digest

from gerede.errors import Damaged
from gerede.gossip.messages import END_OF_TIME, Member
from gerede.log.file import SPOILT, Edition, Identity, create, edition, identity, members, remember
from gerede.log.spans import Spans, names
from gerede.records.blocks import ERASING_ERA_MS, MAX_LINES, NAME_BYTES, Block
from gerede.sqlite import column, connect, integers, rows, writing

P = ParamSpec("P")
T = TypeVar("T")


class Staged(NamedTuple):
    blocks: list[Block]
    lines: list[bytes]
    chain: bytes
    members: list[Member] | None


class Place(NamedTuple):
    """A row of the table of blocks."""

    last: int
    first: int
    time_ms: int
    name: bytes
    chain: bytes
    local: int
    # Format 1 has none.
    sum: bytes | None = None

    @property
    def is_plausible(self) -> bool:
        return 0 <= self.last - self.first <= MAX_LINES and 0 <= self.time_ms < END_OF_TIME

    def block_of(self, lines: Sequence[bytes]) -> Block | None:
        """The block, if these are its lines."""
        block = Block(self.time_ms, b"\n".join(lines), self.name)
        if self.sum is None:
            hash = sha256(self.time_ms.to_bytes(8) + block.payload).digest()
            return block if hash[:NAME_BYTES] == self.name else None
        return block if _checksum(block) == self.sum else None


def _checksum(block: Block) -> bytes:
    return xxh3_64_digest(block.name + block.payload, block.time_ms)


def link(chain: bytes, name: bytes) -> bytes:
    return blake2b(chain + name, digest_size=8).digest()


def _checked(method: Callable[Concatenate["Log", P], T]) -> Callable[Concatenate["Log", P], T]:
    @wraps(method)
    def checked(log: "Log", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return method(log, *arguments, **keywords)
        except SPOILT as error:
            if not log.is_closed:
                log.on_damage(error)
            raise Damaged(f"the log is damaged: {error}") from None

    return checked


class Log:
    def __init__(self, path: Path) -> None:
        """Raises `Damaged` if what it needs at the start cannot be read."""
        self.is_closed = False
        # Told whenever a read finds damage, before it raises.
        self.on_damage: Callable[[Exception], object] = lambda error: None
        self._writer, self._reader = connect(path), connect(path)
        try:
            self._load()
        except BaseException:
            self.close()
            raise

    @classmethod
    def new(cls, path: Path, identity: Identity, edition: Edition | None = None) -> "Log":
        create(path, identity, edition or Edition())
        return cls(path)

    @_checked
    def _load(self) -> None:
        with writing():
            # On macOS a plain sync stops at the drive's cache.
            self._writer.execute(
                "PRAGMA journal_mode = wal; PRAGMA synchronous = full; PRAGMA fullfsync = on"
            ).fetchall()
        self.identity = identity(self._reader)
        self.members = members(self._reader)
        self.edition = edition(self._reader)
        self.head: int = self._reader.execute("SELECT max(last) FROM block").get or 0
        if self.head != (self._reader.execute("SELECT max(seq) FROM record").get or 0):
            raise Damaged("its last block does not end with its last line")
        self._chain = self.chain_at(self.head) or b""
        self._spans = Spans(self._reader)

    def settle(self) -> None:
        """Leaves all in the one file, which closing does only if it can."""
        with writing():
            is_busy, *_ = self._writer.pragma("wal_checkpoint", "truncate")
        assert not is_busy

    def close(self) -> None:
        self.is_closed = True
        self._reader.close(force=True)
        self._writer.close(force=True)

    def forgo_syncs(self) -> None:
        """For a copy that is synced as a whole before anything rests on it."""
        self._writer.pragma("synchronous", "off")

    def become(self, edition: Edition) -> None:
        with writing(), self._writer:
            remember(self._writer, "edition", edition)
        self.edition = edition

    @_checked
    def stage(
        self, blocks: Sequence[Block], local: Sequence[Block], members: list[Member] | None
    ) -> Staged:
        """Begins a transaction with those of the blocks that are new.

        Call `commit` next, or `abandon` if it raises.
        """
        fresh, lines, chain = [], list[bytes](), self._chain
        here = set(map(id, local))
        with writing():
            self._writer.execute("BEGIN IMMEDIATE")
            for block in blocks:
                own, first = block.lines(), self.head + len(lines) + 1
                last, linked = first + len(own) - 1, link(chain, block.name)
                row = last, first, block.time_ms, block.name, linked, id(block) in here
                sql = "INSERT OR IGNORE INTO block VALUES (?, ?, ?, ?, ?, ?, ?)"
                self._writer.execute(sql, (*row, _checksum(block)))
                if self._writer.changes():
                    fresh.append(block)
                    lines += own
                    chain = linked
            if lines:
                sql = "INSERT INTO record(body) SELECT value FROM carray(?)"
                self._writer.execute(sql, (apsw.carray(tuple(lines)),))
                if self._writer.last_insert_rowid() != self.head + len(lines):
                    raise Damaged("new lines do not follow the last one")
                self._spans.add(self._writer, fresh)
            if members is not None:
                remember(self._writer, "members", members)
        return Staged(fresh, lines, chain, members)

    def commit(self) -> None:
        """Returns once the staged blocks are on disk. It may run on any thread.

        Call `advance` next, or `abandon` if it raises.
        """
        with writing():
            self._writer.execute("COMMIT")

    def advance(self, staged: Staged) -> None:
        self.head += len(staged.lines)
        self._chain = staged.chain
        self.members = self.members if staged.members is None else staged.members

    @_checked
    def abandon(self) -> None:
        if self._writer.in_transaction:
            self._writer.execute("ROLLBACK")
        self._spans = Spans(self._reader)

    def append(
        self,
        blocks: Sequence[Block],
        local: Sequence[Block] = (),
        members: list[Member] | None = None,
    ) -> None:
        """All three steps at once."""
        staged = self.stage(blocks, local, members)
        self.commit()
        self.advance(staged)

    @_checked
    def blocks_after(self, seq: int, max_bytes: int) -> list[tuple[Block, bool]]:
        """Those that follow the one ending at `seq`, one at least, and whether each is local."""
        blocks = []
        while max_bytes > 0 and seq < self.head:
            if (place := self.place(seq + 1)).first != seq + 1:
                raise Damaged(f"no block begins at line {seq + 1:,}")
            blocks.append((block := read_block(self._reader, place), bool(place.local)))
            # A block costs as much to read as a dozen lines.
            seq, max_bytes = place.last, max_bytes - len(block.payload) - 2048
        return blocks

    @_checked
    def erasing(self) -> list[tuple[int, Block]]:
        """The blocks that may hold erasures, each after the seq of its last line."""
        found = rows(self._reader, "SELECT * FROM block WHERE time < ?", ERASING_ERA_MS)
        return [(it.last, read_block(self._reader, it)) for it in sorted(map(read_place, found))]

    @_checked
    def lines(self, seqs: Sequence[int]) -> list[bytes]:
        """The lines at ascending seqs."""
        sql = "SELECT CAST(group_concat(body, char(10)) AS BLOB) FROM record WHERE seq IN carray(?)"
        lines: list[bytes] = bytes.split(self._reader.execute(sql, (integers(seqs),)).get, b"\n")
        return lines

    @_checked
    def size(self, seqs: Sequence[int]) -> int:
        sql = "SELECT total(length(body)) FROM record WHERE seq IN carray(?)"
        return int(self._reader.execute(sql, (integers(seqs),)).get)

    def chain_at(self, seq: int) -> bytes | None:
        """Names this log's history up to a seq. Another log's differs, as does a restored one's."""
        if seq == 0:
            return self.identity.origin
        return self.place(seq).chain if seq <= self.head else None

    @_checked
    def place(self, seq: int) -> Place:
        """Of the block that holds a line."""
        sql = "SELECT * FROM block WHERE last >= ? ORDER BY last LIMIT 1"
        return read_place(self._reader.execute(sql, (seq,)).get)

    def block_at(self, seq: int) -> Block:
        place = self.place(seq)
        return self.block(place.time_ms, place.name)

    # The rest is what gossip asks of its `Stock`.

    @_checked
    def tally(self, start: int, end: int) -> tuple[int, int]:
        return self._spans.tally(start, end)

    @_checked
    def cuts(self, start: int, end: int, parts: int) -> list[int]:
        return self._spans.cuts(start, end, parts)

    @_checked
    def names(self, start: int, end: int, limit: int) -> list[tuple[int, bytes]]:
        return names(self._reader, start, end, limit)

    @_checked
    def block(self, time_ms: int, name: bytes) -> Block:
        sql = "SELECT * FROM block WHERE time = ? AND hash = ?"
        place = read_place(self._reader.execute(sql, (time_ms, name)).get)
        return read_block(self._reader, place)


def read_place(row: object) -> Place:
    return convert(row, Place, builtin_types=(bytes,))


def read_block(db: apsw.Connection, place: Place) -> Block:
    sql = "SELECT body FROM record WHERE seq BETWEEN ? AND ? ORDER BY seq"
    lines = column(db, sql, place.first, place.last) if place.is_plausible else []
    whole = lines and len(lines) == place.last - place.first + 1
    if not whole or (block := place.block_of(lines)) is None:
        raise Damaged(f"a block is damaged in lines {place.first:,} to {place.last:,}")
    return block


def places(db: apsw.Connection, per_page: int = 256) -> Iterator[Place]:
    """All of them, in order. No read stays open between two."""
    sql, last = "SELECT * FROM block WHERE last > ? ORDER BY last LIMIT ?", 0
    while page := list(map(read_place, db.execute(sql, (last, per_page)))):
        yield from page
        last = page[-1].last


def copy_log(path: Path, target: Path) -> None:
    """Writes a consistent copy of a log that is in use. It may run on any thread."""
    try:
        with writing(), closing(connect(path)) as db:
            db.execute("VACUUM INTO ?", (str(target),))
    except apsw.BusyError:
        raise
    except SPOILT as error:
        raise Damaged(f"the log cannot be copied: {error}") from None
