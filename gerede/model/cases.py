"""Case files: rows projected onto the slots of their type."""

from collections.abc import Collection, Mapping
from hashlib import blake2b
from typing import Self, cast

from gerede.model.fold import Fold, on_since
from gerede.model.games import Score, scored
from gerede.model.slots import (
    CLEARED,
    Stance,
    fused,
    latest,
    many,
    misfit,
)
from gerede.model.verdicts import Verdict, revised
from gerede.records.blocks import encode
from gerede.records.ids import NEVER
from gerede.records.kinds import CaseType, Closing, Record, Resolution, Row, Slot
from gerede.records.subjects import CASE, CASE_TYPE, case_of, subject
from gerede.records.values import spelling
from gerede.replies import AnySlot, CaseAnswer, SlotAnswer


class Definition(Fold):
    """The latest definition of a case type."""

    family = CASE_TYPE

    latest: CaseType | None = None
    # A hash of its slots. A definition that only repeats the last one leaves every memo good.
    shape: str = ""

    def add(self, record: Record) -> None:
        assert isinstance(record, CaseType)
        if self.latest is None or record.id > self.latest.id:
            self.latest = record
            self.shape = blake2b(encode(record.slots), digest_size=12).hexdigest()


class CaseFile(Fold):
    family = CASE

    slots: dict[str, Slot]
    rows: int = 0
    last_row_id: str = ""
    # Rows after this id are late, and are left out of this pass.
    cut: str = NEVER
    closings: dict[str, bool] = {}
    # By slot and source: the latest row. Sources stay apart because any of them may be muted.
    stances: dict[str, dict[str, Stance]] = {}
    # By slot, value and source: the id of the first row, for slots of many values.
    mentions: dict[str, dict[str, dict[str, str]]] = {}
    verdicts: dict[str, Verdict] = {}

    @classmethod
    def shaped_by(cls, case: str, /) -> str:
        return subject(CASE_TYPE, case_of(case)[0])

    @classmethod
    def blank(cls, shaper: Fold | None) -> Self:
        assert isinstance(shaper, Definition)
        return cls(shaper.latest.slots if shaper.latest else {}, variant=shaper.shape)

    def add(self, record: Record) -> None:
        if isinstance(record, Row):
            self.rows += 1
            self.last_row_id = max(self.last_row_id, record.id)
            if record.id < self.cut and (slot := self.slots.get(record.slot)):
                self._add_row(slot, record)
        elif isinstance(record, Closing):
            self.closings[record.id] = record.closed
        elif isinstance(record, Resolution) and record.slot:
            slot = self.slots.get(record.slot)
            if slot and slot.mode == "fused":
                self.verdicts[record.slot] = revised(self.verdicts.get(record.slot), record)

    def _add_row(self, slot: Slot, row: Row) -> None:
        if misfit(slot, row.value):
            return
        value = spelling(row.value)
        if slot.mode == "many":
            first = self.mentions.setdefault(row.slot, {}).setdefault(value, {})
            first[row.source] = min(first.get(row.source, NEVER), row.id)
        else:
            stances = self.stances.setdefault(row.slot, {})
            if row.source not in stances or row.id > stances[row.source].id:
                stances[row.source] = Stance(row.id, value, row.evidence)

    def second_pass(self) -> Self | None:
        cut = on_since(self.closings)
        if cut == self.cut:
            return None
        if self.last_row_id < min(cut, self.cut):
            self.cut = cut
            return None
        return type(self)(self.slots, variant=self.variant, cut=cut)

    def sources(self) -> set[str]:
        named = {source for stances in self.stances.values() for source in stances}
        return named.union(*(by for values in self.mentions.values() for by in values.values()))

    def weighed_sources(self) -> set[str]:
        """The sources whose weights the answer depends on."""
        fused_slots = (name for name in self.stances if self.slots[name].mode == "fused")
        return {source for name in fused_slots for source in self.stances[name]}

    def answer(
        self, type: str, case: str, weights: Mapping[str, float], muted: Collection[str]
    ) -> CaseAnswer:
        slots: dict[str, SlotAnswer] = {}
        for name, slot in self.slots.items():
            stances = self.stances.get(name, {})
            if muted:
                stances = {source: it for source, it in stances.items() if source not in muted}
            if slot.mode == "latest":
                slots[name] = latest(stances)
            elif slot.mode == "many":
                slots[name] = many(self.mentions.get(name, {}), muted)
            else:
                slots[name] = fused(stances, weights, slot.sharpness, self.verdicts.get(name))
        sent = cast(dict[str, AnySlot | None], slots)
        return CaseAnswer(type, case, self.cut != NEVER, self.rows, [], sent)

    def scores(self, slot: str, verdict: Verdict) -> dict[str, Score]:
        """What each source earns, if these stances are the sides that were taken."""
        return {
            source: scored(it.evidence, 0) if verdict.accepts(it.value) else scored(0, it.evidence)
            for source, it in self.stances.get(slot, {}).items()
            if it.value != CLEARED and it.evidence
        }
