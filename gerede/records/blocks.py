"""Blocks: the records of one group commit, and the unit of transfer.

A record's bytes are one line of JSON, written once by the node that accepted it. A block is such
lines and a time, and is named by their hash. It is valid whatever the lines say: a line that this
version cannot read is kept, passed on and ignored.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import sha256

import msgspec
from xxhash import xxh3_128_intdigest

from gerede.records.kinds import AnyRecord, Record

# A request is at most 16 MiB, and its records grow when they are stamped.
MAX_BLOCK_BYTES = 24 << 20
# A request holds 10,000 records, and a group commit stops soon after its first 4,096.
MAX_LINES = 32_768
HASH_BYTES = 16

encode = msgspec.json.Encoder().encode
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(AnyRecord)


@dataclass(frozen=True, slots=True)
class Block:
    time_ms: int
    payload: bytes
    hash: bytes

    @classmethod
    def of(cls, time_ms: int, payload: bytes) -> "Block":
        hasher = sha256(time_ms.to_bytes(8))
        hasher.update(payload)
        return cls(time_ms, payload, hasher.digest()[:HASH_BYTES])

    def lines(self) -> list[bytes]:
        return self.payload.split(b"\n")


def decode(line: bytes) -> Record | None:
    """The record in `line`, or None if this version cannot read it."""
    try:
        record = _decoder.decode(line)
    except (ValueError, RecursionError):
        return None
    return record if record.id and record.source and record.at else None


def decode_known(lines: bytes) -> list[Record]:
    """Records from newline-separated lines that `decode` has read before."""
    return _decoder.decode_lines(lines)


def weigh(lines: Iterable[bytes]) -> int:
    """The lines' share of a digest. Digests add, so the order of arrival does not matter."""
    return sum(map(xxh3_128_intdigest, lines))


def spell_digest(weight: int) -> str:
    return f"{weight % (1 << 8 * HASH_BYTES):032x}"


def seal(time_ms: int, lines: Sequence[bytes]) -> Block:
    return Block.of(time_ms, b"\n".join(lines))
