"""Blocks: the records of one group commit, and the unit of transfer.

A record's bytes are one line of JSON, written once by the node that accepted it. A block is such
lines, a time and a name. The name is random and never changes, so a block stays the same block when
an erasure blanks a line in it. It is valid whatever the lines say: a line that this version cannot
read is kept, passed on and ignored.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

import msgspec
from xxhash import xxh3_128_intdigest

from gerede.records.kinds import AnyRecord, Record
from gerede.records.values import VEIL, VEILED

# A request is at most 16 MiB, and its records grow when they are stamped.
MAX_BLOCK_BYTES = 24 << 20
# A request holds 10,000 records, and a group commit stops soon after its first 4,096.
MAX_LINES = 32_768
NAME_BYTES = 16
# What is left of an erased line.
GONE = b"-"
# Blocks with erasures are placed before all others in time. So reconciliation, which goes from old
# to new, brings them first, and a log finds them without reading the rest.
_ERASING_SHIFT = 21
ERASING_ERA_MS = 1 << 48 - _ERASING_SHIFT

_DIGEST_BYTES = 16

# As every line begins: with its kind, its id and its source.
_has_veiled_source = re.compile(rf'"id":"\w{{26}}","source":"{VEILED}"'.encode()).search

encode = msgspec.json.Encoder().encode
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(AnyRecord)


@dataclass(frozen=True, slots=True)
class Block:
    time_ms: int
    payload: bytes
    name: bytes

    def lines(self) -> list[bytes]:
        return self.payload.split(b"\n")

    @property
    def is_erasing(self) -> bool:
        return self.time_ms < ERASING_ERA_MS

    @property
    def is_redacted(self) -> bool:
        is_reduced = VEIL.encode() in self.payload and _has_veiled_source(self.payload)
        return bool(is_reduced) or b"\n%b\n" % GONE in b"\n%b\n" % self.payload


def decode(line: bytes) -> Record | None:
    """The record in `line`, or None if this version cannot read it."""
    try:
        record = line != GONE and _decoder.decode(line)
    except (ValueError, RecursionError):
        return None
    return record if record and record.id and record.source and record.at else None


def decode_known(lines: bytes) -> list[Record]:
    """Records from newline-separated lines that `decode` has read before."""
    return _decoder.decode_lines(lines)


def weigh(lines: Iterable[bytes]) -> int:
    """The lines' share of a digest. Digests add, so the order of arrival does not matter."""
    return sum(map(xxh3_128_intdigest, lines))


def spell_digest(weight: int) -> str:
    return f"{weight % (1 << 8 * _DIGEST_BYTES):032x}"


def seal(time_ms: int, lines: Sequence[bytes], rng: Random, is_erasing: bool = False) -> Block:
    place_ms = time_ms >> _ERASING_SHIFT if is_erasing else max(time_ms, ERASING_ERA_MS)
    return Block(place_ms, b"\n".join(lines), rng.randbytes(NAME_BYTES))
