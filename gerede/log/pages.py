"""Reading the rows of a file that SQLite can no longer read, or no longer reads right.

This trusts no tree and no header: it looks for cells on every page, as SQLite's "Database File
Format" lays them out. So one bad byte costs only the row that it is in. Much of what it finds on
other pages is nonsense, which the caller tells by a checksum.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

Value = int | bytes | None

_PAGE_BYTES = 4096
# How much of a long row stays on its own page.
_MOST_LOCAL = _PAGE_BYTES - 35
_LEAST_LOCAL = (_PAGE_BYTES - 12) * 32 // 255 - 23
_TABLE_LEAF = 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_MAX_ROW_BYTES = 32 << 20
_MAX_HEADER_BYTES = 16
_WAL_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24


class Pages:
    def __init__(self, path: Path) -> None:
        self._files = ExitStack()
        self._main = self._open(path)
        # By page: the file and offset of its latest version, if that is in the write-ahead log.
        self._newer: dict[int, tuple[int, int]] = {}
        with suppress(FileNotFoundError):
            self._read_wal(self._open(Path(f"{path}-wal")))
        self.count = max([-(-path.stat().st_size // _PAGE_BYTES), *self._newer])

    def close(self) -> None:
        self._files.close()

    def rows(self, number: int) -> Iterator[tuple[int, list[Value]]]:
        """The rowid and the values of what may be a table's row on a page."""
        page = self._page(number)
        # Any kind of page but a table's leaf is two bits away from that.
        if (page[0] ^ _TABLE_LEAF).bit_count() > 1:
            return
        cells, first = struct.unpack_from(">HH", page, 3)
        # Cells lie end to end, so each is found twice: by its pointer, and after its neighbour.
        starts = [first, *struct.unpack_from(f">{min(cells, 1024)}H", page, 8)]
        seen = set()
        while starts:
            if (start := starts.pop()) not in seen:
                seen.add(start)
                with suppress(IndexError, KeyError, ValueError):
                    rowid, payload, end = self._cell(page, start)
                    starts.append(end)
                    yield rowid, _values(payload)

    def _open(self, path: Path) -> int:
        self._files.callback(os.close, file := os.open(path, os.O_RDONLY))
        return file

    def _cell(self, page: bytes, at: int) -> tuple[int, bytes, int]:
        size, at = _varint(page, at)
        rowid, at = _varint(page, at)
        if not (0 < page[at] <= _MAX_HEADER_BYTES and size <= _MAX_ROW_BYTES and rowid < 1 << 62):
            raise ValueError("not a cell")
        if size <= _MOST_LOCAL:
            return rowid, page[at : at + size], at + size
        local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (_PAGE_BYTES - 4)
        end = at + (local if local <= _MOST_LOCAL else _LEAST_LOCAL)
        payload, following = bytearray(page[at:end]), page[end : end + 4]
        while len(payload) < size and 0 < (number := int.from_bytes(following)) <= self.count:
            overflow = self._page(number)
            following = overflow[:4]
            payload += overflow[4:]
        return rowid, bytes(payload[:size]), end + 4

    def _page(self, number: int) -> bytes:
        file, offset = self._newer.get(number, (self._main, (number - 1) * _PAGE_BYTES))
        try:
            return os.pread(file, _PAGE_BYTES, offset).ljust(_PAGE_BYTES, b"\0")
        except OSError:
            return bytes(_PAGE_BYTES)

    def _read_wal(self, file: int) -> None:
        salt, uncommitted = os.pread(file, 8, 16), {}
        frame_bytes = _FRAME_HEADER_BYTES + _PAGE_BYTES
        for at in range(_WAL_HEADER_BYTES, os.fstat(file).st_size - frame_bytes + 1, frame_bytes):
            number, is_commit, own_salt = struct.unpack(">II8s", os.pread(file, 16, at))
            if own_salt != salt:
                return
            uncommitted[number] = file, at + _FRAME_HEADER_BYTES
            if is_commit:
                self._newer |= uncommitted
                uncommitted = {}


def _values(payload: bytes) -> list[Value]:
    values: list[Value] = []
    at, start = 1, payload[0]
    while at < payload[0]:
        type, at = _varint(payload, at)
        if type >= 12:
            values.append(payload[start : (start := start + (type - 12) // 2)])
        elif type in _CONSTANTS:
            values.append(_CONSTANTS[type])
        else:
            digits = payload[start : (start := start + _INTEGER_BYTES[type])]
            values.append(int.from_bytes(digits, signed=True))
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    while data[at] & 0x80:
        value, at = value << 7 | data[at] & 0x7F, at + 1
    return value << 7 | data[at], at + 1
