"""The views' file. Each page ends in a checksum: SQLite alone takes a flipped digit as meant."""

from functools import cache
from pathlib import Path
from typing import Any

import apsw
from xxhash import xxh3_64_digest

from gerede.sqlite import connect

CACHE_BYTES = 32 << 20

_PAGE_BYTES = 4096
_SUM_BYTES = 8


def connect_views(path: Path) -> apsw.Connection:
    """With a transaction open, as it stays but for the moment of a save."""
    # A VFS in Python takes SQLite's note that a path has a symbolic link for an error.
    db = connect(path.resolve(), _checked_vfs().name)
    try:
        db.reserve_bytes(reserve=_SUM_BYTES)
        # Without spilling, nothing reaches the disk before a commit, so only a commit can fail.
        db.execute(f"""PRAGMA locking_mode = exclusive; PRAGMA journal_mode = wal;
            PRAGMA synchronous = normal; PRAGMA cache_spill = off; PRAGMA temp_store = memory;
            PRAGMA cache_size = -{CACHE_BYTES >> 10}; BEGIN""").fetchall()
    except BaseException:
        db.close(force=True)
        raise
    return db


def has_checksums(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(21)[20:] == bytes([_SUM_BYTES])


class _CheckedFile(apsw.VFSFile):
    def xRead(self, amount: int, offset: int) -> bytes:
        # SQLite reads its header, and the pages of a long value, in part.
        number, within = divmod(offset, _PAGE_BYTES)
        try:
            page = super().xRead(_PAGE_BYTES, offset - within)
        except apsw.IOError as error:
            raise apsw.CorruptError(f"the views cannot be read: {error}") from None
        if page and page[-_SUM_BYTES:] != xxh3_64_digest(page[:-_SUM_BYTES], offset - within):
            raise apsw.CorruptError(f"page {number + 1} of the views fails its check")
        return page[within : within + amount]

    def xWrite(self, data: Any, offset: int) -> None:
        content = bytes(data)[:-_SUM_BYTES]
        super().xWrite(content + xxh3_64_digest(content, offset), offset)


class _CheckedVfs(apsw.VFS):
    name = "gerede-checked"

    def xOpen(self, name: str | apsw.URIFilename | None, flags: list[int]) -> apsw.VFSFile:
        # The write-ahead log has checksums of its own.
        kind = _CheckedFile if flags[0] & apsw.SQLITE_OPEN_MAIN_DB else apsw.VFSFile
        return kind("", name, flags)


@cache
def _checked_vfs() -> _CheckedVfs:
    """Only connections that ask for it by name use it."""
    return _CheckedVfs(_CheckedVfs.name, "")
