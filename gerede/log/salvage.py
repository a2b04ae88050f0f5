"""Making a sound log out of a damaged one.

Blocks that match their checksums are copied. Of the others, each line that matches the index's sum
of it goes into a new block, so a flipped bit costs one record and not its whole commit.
The new log simply lacks the rest, and reconciliation brings that back as it would to any node.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import islice, product
from pathlib import Path
from random import Random
from typing import Protocol, TypeVar

import apsw
import msgspec

from gerede.gossip.messages import END_OF_TIME
from gerede.log.file import SPOILT, Edition, Identity, edition, members
from gerede.log.log import Log, Place, read_place
from gerede.log.losses import Loss, Lost, line_sum
from gerede.log.pages import Pages
from gerede.records.blocks import ERASING_ERA_MS, Block, decode, seal
from gerede.records.kinds import Erasing
from gerede.sqlite import column, connect, rows, writing
from gerede.work import Work

T = TypeVar("T")

_BATCH_BYTES = 1 << 20
_ID = re.compile(rb'"id":"([0-9A-Z]{26})"')
_SCHEMA = """
PRAGMA journal_mode = off; PRAGMA synchronous = off; BEGIN;
CREATE TABLE line(seq INTEGER, sum INTEGER, body BLOB);
CREATE INDEX line_by_seq ON line(seq);
CREATE TABLE place(last INTEGER, first, time, hash, chain, local, sum);
CREATE INDEX place_by_last ON place(last);
"""


class Testimony(Protocol):
    """What the index knew of the lines before the damage."""

    @property
    def head(self) -> int: ...

    def sum_at(self, seq: int) -> int | None: ...

    def ids_at(self, seqs: Sequence[int]) -> dict[int, str]: ...


def salvage(
    path: Path, target: Path, identity: Identity, known: Testimony, rng: Random
) -> Work[list[Loss]]:
    """Writes a new log to `target`, with a working file beside it. Returns what it lacks."""
    with (
        writing(),
        closing(connect(target.with_suffix(".found"))) as found,
        closing(Log.new(target, identity)) as log,
    ):
        found.execute(_SCHEMA).fetchall()
        yield from _gather(path, found)
        losses = yield from _Salvage(found, known, log, rng).run()
        log.append((), (), _note(path, members) or [])
        # Seqs may have moved, so either all the erasures have been carried out or none has.
        old = _note(path, edition) or Edition()
        sql = "SELECT max(last) FROM place WHERE time < ?"
        is_purged = (found.execute(sql, (ERASING_ERA_MS,)).get or 0) <= old.purged
        log.become(Edition(log.head * (is_purged and old.purged > 0), rng.randbytes(8)))
        log.settle()
    return losses


def _gather(path: Path, found: apsw.Connection) -> Work[None]:
    with closing(Pages(path)) as pages:
        for number in range(2, pages.count + 1):
            for rowid, values in pages.rows(number):
                match values:
                    case [None, bytes(body)]:
                        row = rowid, line_sum(body), body
                        found.execute("INSERT INTO line VALUES (?, ?, ?)", row)
                    case [None, *rest] if len(Place._fields) - len(rest) in (1, 2):
                        with suppress(msgspec.ValidationError):
                            place = read_place((rowid, *rest))
                            found.execute("INSERT INTO place VALUES (?, ?, ?, ?, ?, ?, ?)", place)
            yield


def _note(path: Path, read: Callable[[apsw.Connection], T]) -> T | None:
    with suppress(*SPOILT), closing(connect(path)) as db:
        return read(db)
    return None


class _Salvage:
    def __init__(self, found: apsw.Connection, known: Testimony, log: Log, rng: Random) -> None:
        self._rng = rng
        self._found = found
        self._known = known
        self._log = log
        self._losses: list[Loss] = []
        self._blocks: list[Block] = []
        self._local: list[Block] = []
        self._size = 0
        self._time_ms = 0

    def run(self) -> Work[list[Loss]]:
        head, broken = 0, list[Place]()
        for place in map(read_place, self._found.execute("SELECT * FROM place ORDER BY last")):
            if place.first > head and (block := self._verified(place)):
                yield from self._rescue(range(head + 1, place.first), broken)
                self._keep(block, bool(place.local))
                head, broken = place.last, []
            elif place.last > head:
                broken.append(place)
            yield
        end = max(head + bool(broken), self._known.head)
        while self._bodies(end + 1):
            end += 1
        yield from self._rescue(range(head + 1, end + 1), broken)
        self._log.append(self._blocks, self._local)
        return self._losses

    def _verified(self, place: Place) -> Block | None:
        if not place.is_plausible:
            return None
        rivals: list[list[bytes]] = [[] for _ in range(place.first, place.last + 1)]
        sql = "SELECT seq, body FROM line WHERE seq BETWEEN ? AND ?"
        for seq, body in rows(self._found, sql, place.first, place.last):
            rivals[seq - place.first].append(body)
        # A line whose seq is spoilt stands beside another.
        return next(filter(None, map(place.block_of, islice(product(*rivals), 4))), None)

    def _rescue(self, gap: range, broken: list[Place]) -> Work[None]:
        """Keeps the lines that no sound block holds, as far as their sums vouch for them."""
        if not gap:
            return
        if broken and 0 <= broken[0].time_ms < END_OF_TIME:
            self._time_ms = broken[0].time_ms
        lines, size, lost = [], 0, {}
        for seq in gap:
            sum, bodies = self._known.sum_at(seq), self._bodies(seq)
            if sum is None or (line := self._with_sum(sum, bodies)) is None:
                lost[seq] = sum, bodies[0] if bodies else None
            elif isinstance(decode(line), Erasing):
                self._keep(seal(self._time_ms, [line], self._rng, is_erasing=True), False)
            else:
                lines.append(line)
                size += len(line) + 64
            if lines and (seq == gap[-1] or size > _BATCH_BYTES):
                self._keep(seal(self._time_ms, lines, self._rng), any(it.local for it in broken))
                lines, size = [], 0
            yield
        if lost:
            covering = [(it.first, it.last) for it in broken] == [(gap[0], gap[-1])]
            self._losses.append(self._loss(lost, broken[0].name if covering else None))

    def _loss(self, lost: dict[int, tuple[int | None, bytes | None]], block: bytes | None) -> Loss:
        ids, lines = self._known.ids_at(list(lost)), []
        for seq, (sum, body) in lost.items():
            legible = match[1].decode() if (match := _ID.search(body or b"")) else None
            # With no sum to go by, the line may well be sound, and come again as it is.
            sum = line_sum(body) if sum is None and body is not None else sum
            lines.append(Lost(sum, ids.get(seq, legible)))
        return Loss(lines, block)

    def _bodies(self, seq: int) -> list[bytes]:
        return column(self._found, "SELECT body FROM line WHERE seq = ?", seq)

    def _with_sum(self, sum: int, likely: list[bytes]) -> bytes | None:
        if likely:
            return next((body for body in likely if line_sum(body) == sum), None)
        # Its seq may be what is spoilt.
        self._found.execute("CREATE INDEX IF NOT EXISTS line_by_sum ON line(sum)")
        body: bytes | None = self._found.execute(
            "SELECT body FROM line WHERE sum = ? LIMIT 1", (sum,)
        ).get
        return body

    def _keep(self, block: Block, is_local: bool) -> None:
        self._time_ms = block.time_ms
        self._blocks.append(block)
        self._local += [block] * is_local
        self._size += len(block.payload) + 1024
        if self._size > _BATCH_BYTES:
            self._log.append(self._blocks, self._local)
            self._blocks, self._local, self._size = [], [], 0
