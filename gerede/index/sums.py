"""A sum of each line in the log, taken while the line was known to be right.

A block's hash is too coarse for a read, which wants a few lines of many blocks.
"""

from array import array
from collections.abc import Sequence
from contextlib import suppress

import apsw

from gerede.errors import Damaged
from gerede.log.losses import line_sum
from gerede.sqlite import UNSOUND, integers, rows

# Two such rows fill a page.
_PER_ROW = 500


class Sums:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        db.execute("CREATE TABLE IF NOT EXISTS sum(number INTEGER PRIMARY KEY, sums BLOB)")
        last = db.execute("SELECT number, sums FROM sum ORDER BY number DESC LIMIT 1").get
        # Those from the start of the last stored row on. Seq 0 has a place, and no line.
        self._first = last[0] * _PER_ROW if last else 0
        self._tail = array("I", last[1] if last else [0])

    @property
    def head(self) -> int:
        return self._first + len(self._tail) - 1

    def add(self, lines: list[bytes]) -> None:
        self._tail.extend(map(line_sum, lines))

    def file(self) -> None:
        starts = range(0, len(self._tail), _PER_ROW)
        self._db.executemany(
            "REPLACE INTO sum VALUES (?, ?)",
            [((self._first + at) // _PER_ROW, self._tail[at : at + _PER_ROW]) for at in starts],
        )
        self._first += starts[-1]
        del self._tail[: starts[-1]]

    def check(self, seqs: Sequence[int], lines: list[bytes]) -> None:
        if self._at(seqs) != list(map(line_sum, lines)):
            raise Damaged(f"a line from {seqs[0]:,} to {seqs[-1]:,} does not match its sum")

    def _at(self, seqs: Sequence[int]) -> list[int]:
        first, tail, stored = self._first, self._tail, {}
        if seqs[0] < first:
            sql = "SELECT number, sums FROM sum WHERE number IN carray(?)"
            numbers = integers([seq // _PER_ROW for seq in seqs])
            stored = {
                at: memoryview(row).cast("I") for at, row in self._db.execute(sql, (numbers,))
            }
        return [
            stored[seq // _PER_ROW][seq % _PER_ROW] if seq < first else tail[seq - first]
            for seq in seqs
        ]

    # What a salvage asks, of views that may be damaged too.

    def sum_at(self, seq: int) -> int | None:
        with suppress(*UNSOUND, LookupError):
            return self._at([seq])[0]
        return None

    def ids_at(self, seqs: Sequence[int]) -> dict[int, str]:
        with suppress(*UNSOUND, apsw.SQLError):
            sql = "SELECT seq, name FROM id WHERE seq IN carray(?)"
            return dict(rows(self._db, sql, integers(seqs)))
        return {}
