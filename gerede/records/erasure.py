"""What erasures and expiries do to a record.

An erased line becomes `GONE`. A record whose loss would revive something, such as a mute, is only
*reduced*: it keeps its effect, and loses its note and its names. Each record has one reduced form,
and no rule tells that from the whole one. So erasures can be applied in any order, any number of
times, and every node ends up with the same lines.
"""

from collections.abc import Iterator
from dataclasses import replace as changed
from hashlib import blake2b

from msgspec.structs import replace

from gerede.records.blocks import GONE, Block, decode, encode
from gerede.records.ids import NEVER, last_id_at, milliseconds, time_of
from gerede.records.kinds import (
    AgentRecord,
    Delivery,
    Entry,
    Erasing,
    Expiry,
    FitPart,
    Record,
)
from gerede.records.values import veil

# The first letters of marks.
AGENT, CASE, CLAIM, FACT, FITS, KEY = "adcfmk"


def mark(family: str, *names: str) -> str:
    """Stands for a name in an erasure, which must not keep the name itself."""
    return family + "".join(map(veil, names))


def key_mark(record: Record) -> list[str]:
    return [mark(KEY, record.source, record.key)] if record.key else []


def fit_mark(type: str | None) -> str:
    """For the fits to a type's slots, or to claims. The bare letter stands for all."""
    return mark(FITS, type or "")


def reduced(record: Record) -> Record:
    veiled = {"agent": veil(record.agent)} if isinstance(record, AgentRecord) else {}
    key = record.key and veil(record.key)
    return replace(record, source=veil(record.source), key=key, note=None, sent=None, **veiled)


class Erasures:
    """Some erasures and expiries, taken together."""

    def __init__(self) -> None:
        self._records: dict[bytes, Erasing] = {}
        # The time of the latest expiry, and the time before which it has entries go.
        self.expired_at_ms = self.cutoff_ms = 0
        self._cutoff = self._latest_by_name = ""
        # By mark or id: the greatest id that goes with it.
        self._through: dict[str, str] = {}
        # Those that take even a record that is otherwise kept.
        self._whole: set[str] = set()
        self._families: set[str] = set()
        # By the mark of some fits: a tag for each erasure that bears on them.
        self._tags: dict[str, set[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._records)

    def __contains__(self, id: str) -> bool:
        """Whether one of them names this record by its id."""
        return id in self._through

    def may_have_taken(self, id: str) -> bool:
        """Nothing is left of an erased record, so only its age can tell."""
        return id in self or id <= max(self._cutoff, self._latest_by_name)

    def copy(self) -> "Erasures":
        other = Erasures()
        for record in self._records.values():
            other.add(record)
        return other

    def add(self, record: Erasing) -> bool:
        """False if it is there already. An import may bring rival bodies, and those all count."""
        if (effect := encode(reduced(replace(record, key=None)))) in self._records:
            return False
        self._records[effect] = record
        if isinstance(record, Expiry):
            self.expired_at_ms = max(self.expired_at_ms, time_of(record.id))
            self.cutoff_ms = max(self.cutoff_ms, milliseconds(record.before))
            self._cutoff = last_id_at(self.cutoff_ms - 1)
            return True
        for it in (*record.ids, *record.marks):
            if it.startswith(FITS):
                tag = blake2b(record.id.encode(), digest_size=5).hexdigest()
                self._tags.setdefault(it, set()).add(tag)
            else:
                is_name = it[:1] in (AGENT, CASE, CLAIM, FACT)
                self._through[it] = max(self._through.get(it, ""), record.id if is_name else NEVER)
                self._families.add(it[:1])
                if is_name:
                    self._latest_by_name = max(self._latest_by_name, record.id)
                elif record.whole:
                    self._whole.add(it)
        return True

    def heeded_by(self, type: str | None) -> list[str]:
        """What a fit must know of, to hold nothing that has been erased."""
        return sorted(self._tags.get(FITS, set()) | self._tags.get(fit_mark(type), set()))

    def reach(self, record: Record) -> str:
        """The greatest id that the record could have and still be erased, if there is any."""
        return max([self._through.get(it, "") for it in self._marks(record)], default="")

    def covers(self, record: Record) -> bool:
        match record:
            case FitPart() if not {*record.heeds}.issuperset(self.heeded_by(record.type)):
                return True
            case Entry() if record.id <= self._cutoff and (
                not record.kept_from or milliseconds(record.kept_from) < self.cutoff_ms
            ):
                return True
            case Delivery() if self._covers_cause(record):
                return True
        return bool(self._through) and record.id <= self.reach(record)

    def applied_to(self, record: Record) -> Record | None:
        if not self.covers(record):
            return record
        if record.is_kept and self._whole.isdisjoint([record.id, *key_mark(record)]):
            return reduced(record)
        return None

    def redact(self, block: Block) -> Block:
        """The same block, under the same name, without what is erased."""
        if not self:
            return block
        payload = b"\n".join(map(self._redact, block.lines()))
        return block if payload == block.payload else changed(block, payload=payload)

    def _redact(self, line: bytes) -> bytes:
        record = decode(line)
        if record is None or (left := self.applied_to(record)) is record:
            return line
        return encode(left) if left else GONE

    def _covers_cause(self, delivery: Delivery) -> bool:
        """It repeats names from its causes, and may be made after they were erased elsewhere."""
        return any(
            cause in self._through or cause <= self._through.get(name, "")
            for cause, name in (
                (delivery.announcement, mark(FACT, delivery.fact)),
                (delivery.listener, mark(AGENT, delivery.source)),
            )
        )

    def _marks(self, record: Record) -> Iterator[str]:
        families = self._families
        yield record.id
        if KEY in families:
            yield from key_mark(record)
        for family, fields in () if record.is_by_node else _NAMING.items():
            for field in fields if family in families else ():
                if name := getattr(record, field, None):
                    yield mark(family, name)
        if CASE in families and (case := getattr(record, "case", None)):
            yield mark(CASE, getattr(record, "type", ""), case)


_NAMING = {AGENT: ("source", "agent", "opponent"), CLAIM: ("claim",), FACT: ("fact",)}
