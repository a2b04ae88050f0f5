"""What an erasure must take and what it may, worked out from the names that it was asked with.

The store goes by hashes, in one pass. This goes record by record, straight from the definition.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gerede.records.ids import milliseconds, time_of
from gerede.records.kinds import Delivery, Entry, Erasing, Erasure, Expiry, FitPart, Record
from gerede.records.values import veil

# By id: each body that has been written.
Bodies = Mapping[str, list[Record]]


@dataclass(frozen=True)
class Eraser:
    stored: Erasing
    asked: Mapping[str, Any]
    # What its node held, of that which it names.
    seen: frozenset[str]
    keys: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, stored: Erasing, asked: Mapping[str, Any], held: list[Record]) -> "Eraser":
        keys = frozenset(_key(it) for it in held if it.id == asked.get("target") and it.key)
        named = filter(cls(stored, asked, frozenset(), keys).names, held)
        return cls(stored, asked, frozenset(it.id for it in named), keys)

    def names(self, record: Record) -> bool:
        asked = self.asked
        if "target" in asked:
            return record.id == asked["target"] or _key(record) in self.keys
        if "agent" in asked:
            named = (getattr(record, it, None) for it in ("source", "agent", "opponent"))
            return not record.is_by_node and veil(asked["agent"]) in map(veil, filter(None, named))
        fields = asked.keys() & {"claim", "type", "case", "fact"}
        return bool(fields) and all(getattr(record, it, None) == asked[it] for it in fields)

    def must_take(self, record: Record) -> bool:
        if isinstance(self.stored, Expiry):
            cutoff_ms = milliseconds(self.stored.before)
            return isinstance(record, Entry) and _kept_from_ms(record) < cutoff_ms
        if isinstance(record, Delivery) and "target" in self.asked:
            return self.asked["target"] in (record.id, record.announcement, record.listener)
        is_earlier = record.id <= self.stored.id or record.id in self.stored.ids
        return self.names(record) and (is_earlier or record.id == self.asked.get("target"))

    def may_take(self, record: Record, bodies: Bodies) -> bool:
        """A fit holds names, and a delivery repeats those of its causes."""
        if isinstance(self.stored, Expiry):
            return self.must_take(record)
        if isinstance(record, FitPart):
            return "fact" not in self.asked
        if isinstance(record, Delivery):
            causes = (*bodies.get(record.announcement, ()), *bodies.get(record.listener, ()))
            if any(self.may_take(it, bodies) for it in causes):
                return True
        is_earlier = record.id <= self.stored.id or "target" in self.asked
        is_named = any(map(self.names, bodies.get(record.id, [record])))
        return self.must_take(record) or record.id in self.seen or (is_named and is_earlier)

    def spares_effect(self, record: Record) -> bool:
        """Whether it must leave a record's effect, if it takes the rest."""
        return record.is_kept and not (isinstance(self.stored, Erasure) and self.stored.whole)


def _key(record: Record) -> tuple[str, str]:
    return veil(record.source), veil(record.key) if record.key else ""


def _kept_from_ms(entry: Entry) -> int:
    return max(time_of(entry.id), milliseconds(entry.kept_from) if entry.kept_from else 0)
