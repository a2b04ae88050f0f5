"""Fits as records: which one is in force, and when another is due.

A *lesson* is what one fit is about: all claims, or one fused slot of a type. Whether a fit is due
follows from the records alone, so a cluster that imports another's export has none to make.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from math import sqrt
from typing import NamedTuple

import msgspec
from msgspec import Struct

from gerede.model.fold import Fold
from gerede.model.learned import UNIT, Fit
from gerede.records.blocks import encode
from gerede.records.kinds import FitPart, Record, Slot
from gerede.records.subjects import LESSON, names_of

# With less than either of these to learn from, or a mix of them, weights alone do as well.
MIN_TRUTHS = 20
MIN_AGREEMENTS = 50
# A fit is due once the words or the truths have changed by one part in this many. The cost and the
# size of all fits together then grow in step with the history.
_CHANGE = 10
# A source has turned if at least this many of its answers since the fit are resolved, and they
# fall this many standard deviations short of its accuracy.
_TURN_ANSWERS, _TURN_DEVIATIONS = 8, 3.5
_PIECE_BYTES = 128 << 10
_MAX_MODEL_BYTES = 256 << 20


class Tally(NamedTuple):
    """A lesson's live opinions or rows, its live resolutions, and its aliases and void records."""

    words: int = 0
    truths: int = 0
    amendments: int = 0


class Inputs(Struct, frozen=True):
    """What a fit was made from."""

    tally: Tally
    # Of the slot's definition, which says what a value's key is.
    shape: str
    # How many fits there were before it.
    follows: int
    last_truth: str
    digest: str = ""

    def is_same(self, other: "Inputs") -> bool:
        return (self.tally, self.shape, self.digest) == (other.tally, other.shape, other.digest)


class Model(Struct, frozen=True):
    """What a fit's parts add up to. Without `fit`, there has come to be too little to go by."""

    inputs: Inputs
    fit: Fit | None
    # By key: the commonest spelling of each value that the fit names.
    spellings: dict[str, str]


class Fits(Fold):
    family = LESSON

    # By the hash of a model and the number of its parts, and then by part: the id.
    parts: dict[str, dict[int, str]] = {}
    whole: int = 0
    # The ids of the parts of the whole fit that has the greatest id.
    in_force: list[str] = []

    def add(self, record: Record) -> None:
        assert isinstance(record, FitPart)
        ids = self.parts.setdefault(f"{record.hash}/{record.parts}", {})
        is_new = record.part not in ids
        ids[record.part] = max(ids.get(record.part, ""), record.id)
        if len(ids) == record.parts:
            self.whole += is_new
            if max(ids.values()) > max(self.in_force, default=""):
                self.in_force = [ids[part] for part in sorted(ids)]


def shape_of(slot: Slot | None) -> str:
    return _hash(encode(slot))


def to_parts(lesson: str, node: str, model: Model, heeds: list[str]) -> list[FitPart]:
    packed = zlib.compress(msgspec.msgpack.encode(model))
    pieces = [packed[at : at + _PIECE_BYTES] for at in range(0, len(packed), _PIECE_BYTES)]
    (type, slot), hash = place_of(lesson), _hash(packed)
    return [
        FitPart(
            source=node,
            type=type,
            slot=slot,
            hash=hash,
            part=n,
            parts=len(pieces),
            piece=it,
            heeds=heeds,
        )
        for n, it in enumerate(pieces)
    ]


def from_parts(pieces: Iterable[bytes]) -> Model | None:
    """None for what no node can have made. An admin may import anything."""
    try:
        packed = zlib.decompressobj().decompress(b"".join(pieces), _MAX_MODEL_BYTES)
        model = msgspec.msgpack.decode(packed, type=Model)
        for spelling in model.spellings.values():
            msgspec.json.decode(spelling)
    except (zlib.error, ValueError, RecursionError):
        return None
    return model


def place_of(lesson: str) -> tuple[str | None, str | None]:
    """Its type and slot."""
    type, *slot = names_of(lesson)
    return (type, slot[0]) if slot else (None, None)


def is_outgrown(made: Inputs, now: Inputs) -> bool:
    old, new = made.tally, now.tally
    return (
        (made.shape, old.amendments) != (now.shape, new.amendments)
        or _CHANGE * abs(new.words - old.words) > old.words
        or _CHANGE * abs(new.truths - old.truths) > old.truths
        # It knew nothing of another fit, so the two were made on two sides of a partition.
        or (now.follows != made.follows + 1 and new != old)
    )


def has_turned(fit: Fit, marks: Mapping[str, Sequence[bool]]) -> bool:
    """Whether a source that has a say was lately right far less often than the fit expects."""
    for source, rights in marks.items():
        voice, count = fit.voices.get(source), len(rights)
        if voice and voice.say > 0 and voice.skill > 0 and count >= _TURN_ANSWERS:
            rate = min(voice.description.accuracy / UNIT, 0.9)
            if count * rate - sum(rights) > _TURN_DEVIATIONS * sqrt(count * rate * (1.0 - rate)):
                return True
    return False


def _hash(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()
