"""Opening SQLite as the store needs it, and passing it many values at once."""

from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import apsw
import msgspec

from gerede.errors import Damaged, DiskFull

# A burst can grow a write-ahead log; it is cut back to this size once it is written back.
_WAL_BYTES = 64 << 20
# What work on a store raises when a file is damaged, or has been closed to be made again.
UNSOUND = (Damaged, apsw.CorruptError, apsw.NotADBError, apsw.ConnectionClosedError)


def connect(path: Path, vfs: str | None = None) -> apsw.Connection:
    # SQLite gives its side files the mode of the database.
    path.touch(mode=0o600)
    db = apsw.Connection(str(path), vfs=vfs)
    db.set_busy_timeout(5000)
    db.pragma("journal_size_limit", _WAL_BYTES)
    return db


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError, OSError) as error:
        raise DiskFull(f"this node cannot write to its disk: {error}") from None


def scratch() -> apsw.Connection:
    """A database that spills to a temporary file, and is gone when it is closed."""
    db = apsw.Connection("")
    db.pragma("journal_mode", "off")
    db.execute("BEGIN")
    return db


def integers(values: Iterable[int]) -> Any:
    """An argument for `carray(?)`, which must not be empty.

    One statement over an array is many times quicker than one statement for each value.
    """
    return apsw.carray(array("q", values))


def texts(values: Iterable[str]) -> Any:
    return apsw.carray(tuple(values))


def rows(db: apsw.Connection, sql: str, *arguments: Any) -> list[Any]:
    return db.execute(sql, arguments).fetchall()


def column(db: apsw.Connection, sql: str, *arguments: Any) -> list[Any]:
    return [value for (value,) in db.execute(sql, arguments)]


class Notes:
    """Small named values, kept as JSON beside the tables that they describe."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def create(self) -> Self:
        sql = "CREATE TABLE IF NOT EXISTS note(name TEXT PRIMARY KEY, value BLOB NOT NULL)"
        self._db.execute(sql)
        return self

    def get(self, name: str, type: Any) -> Any:
        value = self._db.execute("SELECT value FROM note WHERE name = ?", (name,)).get
        return None if value is None else msgspec.json.decode(value, type=type)

    def put(self, name: str, value: object) -> Self:
        self._db.execute("REPLACE INTO note VALUES (?, ?)", (name, msgspec.json.encode(value)))
        return self
