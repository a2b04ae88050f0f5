"""Cached sums over the log's blocks, so that a range's fingerprint does not cost its length."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import apsw
from msgspec import convert

from gerede.errors import Damaged
from gerede.gossip.messages import END_OF_TIME, MARK_BYTES
from gerede.gossip.reconcile import mark
from gerede.records.blocks import Block
from gerede.sqlite import column, rows
from gerede.work import Work

# A fingerprint reads up to two spans block by block, and all spans are held in memory.
_MAX_SPAN_BLOCKS = 512
_MARK_RANGE = 1 << 8 * MARK_BYTES


class Spans:
    """Time, cut into spans of a few hundred blocks, each with their count and sum of marks."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        spans = _spans(db)
        self._starts: list[int] = [start for start, _, _ in spans] or [0]
        self._counts: list[int] = [count for _, count, _ in spans] or [0]
        self._sums = [int.from_bytes(marks) for _, _, marks in spans] or [0]
        self._whole = sum(self._counts), sum(self._sums)

    def tally(self, start: int, end: int) -> tuple[int, int]:
        if (start, end) == (0, END_OF_TIME):
            return self._whole
        first = bisect_left(self._starts, start)
        last = len(self._starts) if end == END_OF_TIME else bisect_right(self._starts, end) - 1
        if first >= last:
            return _scan(self._db, start, end)
        before = _scan(self._db, start, self._starts[first])
        after = _scan(self._db, self._end_of(last - 1), end)
        count, marks = sum(self._counts[first:last]), sum(self._sums[first:last])
        return before[0] + count + after[0], before[1] + marks + after[1]

    def cuts(self, start: int, end: int, parts: int) -> list[int]:
        times = self._starts[bisect_right(self._starts, start) : bisect_left(self._starts, end)]
        if len(times) < parts:
            times = _times(self._db, start, end)
        evenly = {times[len(times) * part // parts] for part in range(1, parts)} if times else set()
        return sorted(evenly - {start})

    def add(self, writer: apsw.Connection, blocks: Iterable[Block]) -> None:
        """Counts blocks that `writer` has just inserted. After a rollback, load the spans anew."""
        touched = set()
        for block in blocks:
            index = bisect_right(self._starts, block.time_ms) - 1
            self._counts[index] += 1
            self._sums[index] += mark(block.name)
            self._whole = self._whole[0] + 1, self._whole[1] + mark(block.name)
            touched.add(index)
        for index in sorted(touched, reverse=True):
            self._save(writer, index)

    def _save(self, writer: apsw.Connection, index: int) -> None:
        start = self._starts[index]
        if self._counts[index] > _MAX_SPAN_BLOCKS:
            times = _times(writer, start, self._end_of(index))
            if (middle := times[len(times) // 2]) > times[0]:
                count, marks = _scan(writer, middle, self._end_of(index))
                self._starts.insert(index + 1, middle)
                self._counts[index : index + 1] = self._counts[index] - count, count
                self._sums[index : index + 1] = self._sums[index] - marks, marks
                self._save(writer, index + 1)
                self._save(writer, index)
                return
        row = start, self._counts[index], (self._sums[index] % _MARK_RANGE).to_bytes(MARK_BYTES)
        writer.execute("REPLACE INTO span VALUES (?, ?, ?)", row)

    def _end_of(self, index: int) -> int:
        return self._starts[index + 1] if index + 1 < len(self._starts) else END_OF_TIME


def names(db: apsw.Connection, start: int, end: int, limit: int = -1) -> list[tuple[int, bytes]]:
    """The times and names of the blocks in a range."""
    sql = "SELECT time, hash FROM block WHERE time >= ? AND time < ? ORDER BY 1, 2 LIMIT ?"
    found = rows(db, sql, start, end, limit)
    # A spoilt index gives anything, and gossip counts on this much.
    found = convert(found, list[tuple[int, bytes]], builtin_types=(bytes,))
    if found and not (found == sorted(found) and start <= found[0][0] and found[-1][0] < end):
        raise Damaged("its index of blocks is out of order")
    return found


def check_spans(db: apsw.Connection) -> Work[None]:
    start, sql = 0, "SELECT start, blocks, marks FROM span WHERE start >= ? ORDER BY start LIMIT 2"
    _spans(db)
    while start < END_OF_TIME:
        with db:
            (_, count, marks), *later = rows(db, sql, start) or [(0, 0, b"")]
            end = later[0][0] if later else END_OF_TIME
            found, sums = _scan(db, start, end)
        if end <= start or (found, sums % _MARK_RANGE) != (count, int.from_bytes(marks)):
            raise Damaged("a sum over its blocks is wrong")
        start = end
        yield


def _spans(db: apsw.Connection) -> list[tuple[int, int, bytes]]:
    found = rows(db, "SELECT start, blocks, marks FROM span ORDER BY start")
    spans = convert(found, list[tuple[int, int, bytes]], builtin_types=(bytes,))
    if spans and not (spans == sorted(spans) and spans[0][0] == 0 <= spans[-1][0] < END_OF_TIME):
        raise Damaged("its spans of time are out of order")
    return spans


def _scan(db: apsw.Connection, start: int, end: int) -> tuple[int, int]:
    if start >= end:
        return 0, 0
    hashes = column(db, "SELECT hash FROM block WHERE time >= ? AND time < ?", start, end)
    return len(hashes), sum(map(mark, hashes))


def _times(db: apsw.Connection, start: int, end: int) -> list[int]:
    return [time_ms for time_ms, _ in names(db, start, end)]
