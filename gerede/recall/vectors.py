"""The parts' vectors. They are this node's own, and are made again whenever they are missing.

Each is stored at a byte for a dimension. Only the signs stay in memory: comparing those finds a
shortlist, and the bytes then rank it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gerede.sqlite import Notes, integers, rows
from gerede.views.passages import Passages
from gerede.work import Work

Keys = NDArray[np.int64]
Floats = NDArray[np.float32]

_LOADED_PER_STEP = 1024
_COMPARED_PER_STEP = 1 << 16


class Vectors:
    def __init__(self, passages: Passages, model: str) -> None:
        self.passages = passages
        self.count = 0
        self._db = db = passages.db
        self._keys: Keys = np.zeros(0, np.int64)
        # A row for each 64 dimensions, so that a comparison runs along memory.
        self._signs: NDArray[np.uint64] = np.zeros((0, 0), np.uint64)
        if Notes(db).get("model", str) != model:
            db.execute("DELETE FROM vector")
            Notes(db).put("model", model)

    @property
    def pending(self) -> int:
        return self.passages.count - self.count

    def load(self) -> Work[None]:
        sql = "SELECT key, bytes FROM vector WHERE key > ? ORDER BY key LIMIT ?"
        while page := rows(self._db, sql, self._last, _LOADED_PER_STEP):
            self._hold(*_unpacked(page))
            yield

    def unread(self, limit: int) -> list[int]:
        """The next keys that have no vector."""
        sql = "SELECT key FROM part WHERE key > ? ORDER BY key LIMIT ?"
        return [key for (key,) in rows(self._db, sql, self._last, limit)]

    def add(self, keys: Sequence[int], vectors: Floats) -> None:
        peaks = np.abs(vectors).max(axis=1, keepdims=True) + 1e-9
        rounded = np.rint(127 * vectors / peaks).astype(np.int8)
        pairs = zip(keys, map(bytes, rounded), strict=True)
        self._db.executemany("INSERT INTO vector VALUES (?, ?)", pairs)
        self._hold(np.array(keys), rounded)

    def roughly(self, query: Floats) -> Work[tuple[Keys, Floats]]:
        """Every key, with the share of signs that agree with the query's beyond chance."""
        keys, signs, asked = self._keys[: self.count], self._signs, _signs(query[None])
        differing = np.zeros(len(keys), np.uint16)
        for start in range(0, len(keys), _COMPARED_PER_STEP):
            within = slice(start, min(start + _COMPARED_PER_STEP, len(keys)))
            differing[within] = np.bitwise_count(signs[:, within] ^ asked).sum(0, np.uint16)
            yield
        return keys, 1 - differing * np.float32(2 / len(query))

    def cosines(self, query: Floats, keys: Keys) -> Floats:
        """For ascending keys. NaN for one that has no vector yet."""
        cosines = np.full(len(keys), np.nan, np.float32)
        sql = "SELECT key, bytes FROM vector WHERE key IN carray(?)"
        if found := rows(self._db, sql, integers(keys.tolist())):
            held, rounded = _unpacked(found)
            vectors = rounded.astype(np.float32)
            lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-9
            cosines[keys.searchsorted(held)] = np.einsum("ij,j->i", vectors, query) / lengths
        return cosines

    @property
    def _last(self) -> int:
        return int(self._keys[self.count - 1]) if self.count else 0

    def _hold(self, keys: Keys, rounded: NDArray[np.int8]) -> None:
        signs, end = _signs(rounded), self.count + len(keys)
        if end > len(self._keys):
            more = 2 * end - len(self._keys)
            self._keys = np.pad(self._keys, (0, more))
            self._signs = np.pad(self._signs, ((0, len(signs) - len(self._signs)), (0, more)))
        self._keys[self.count : end], self._signs[:, self.count : end] = keys, signs
        self.count = end


def _unpacked(page: list[tuple[int, bytes]]) -> tuple[Keys, NDArray[np.int8]]:
    keys, blobs = zip(*page, strict=True)
    return np.array(keys), np.frombuffer(b"".join(blobs), np.int8).reshape(len(keys), -1)


def _signs(vectors: Floats | NDArray[np.int8]) -> NDArray[np.uint64]:
    bits = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), bool)
    bits[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(bits, axis=1).view(np.uint64).T
