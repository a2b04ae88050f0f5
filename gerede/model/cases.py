"""Case files: rows projected onto the slots of their type."""

from bisect import bisect_left, insort
from functools import cached_property
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple, Self, cast

from gerede.model.aliases import Declared, Thesaurus
from gerede.model.estimates import Calibration, estimate
from gerede.model.fits import Model
from gerede.model.fold import Fold, on_since
from gerede.model.fusion import fused
from gerede.model.limits import Room
from gerede.model.sides import Sides
from gerede.model.slots import (
    CLEARED,
    Stance,
    Values,
    latest,
    many,
    meaning,
    mention,
    misfit,
)
from gerede.model.topics import Topics, name_topic, topic_of
from gerede.model.verdicts import Verdict, revised
from gerede.records.blocks import encode
from gerede.records.ids import NEVER
from gerede.records.kinds import Alias, CaseType, Closing, Record, Resolution, Row, Slot
from gerede.records.subjects import CASE, CASE_TYPE, case_of, subject
from gerede.records.values import spelling
from gerede.replies import AnySlot, CaseAnswer, Ignored, SlotAnswer


class Definition(Fold, dict=True):
    """The definitions of a case type, and the aliases for all its cases."""

    family = CASE_TYPE

    latest: CaseType | None = None
    # A hash of its slots. A definition that only repeats the last one leaves every memo good.
    shape: str = ""
    # The id and shape of each definition, in order; and by shape, the slots that are scored.
    history: list[tuple[str, str]] = []
    scored: dict[str, dict[str, Slot]] = {}
    # By slot.
    aliases: dict[str, list[Declared]] = {}

    def add(self, record: Record) -> None:
        if isinstance(record, Alias):
            _declare(self.aliases, record)
        elif isinstance(record, CaseType):
            shape = blake2b(encode(record.slots), digest_size=12).hexdigest()
            insort(self.history, (record.id, shape))
            self.scored[shape] = {name: it for name, it in record.slots.items() if it.is_scored}
            if self.latest is None or record.id > self.latest.id:
                self.latest, self.shape = record, shape

    def ruling(self, slot: str, id: str) -> Slot | None:
        """A scored slot as it was last defined before an id, or else as it first was after."""
        return self._ruling(slot, id)[0]

    def settled_by(self, slot: str, id: str) -> str:
        """No definition beyond this id has a bearing on that."""
        return self._ruling(slot, id)[1]

    def _ruling(self, slot: str, id: str) -> tuple[Slot | None, str]:
        at = bisect_left(self.history, (id, ""))
        for place in chain(reversed(range(at)), range(at, len(self.history))):
            if found := self.scored[self.history[place][1]].get(slot):
                return found, id if place < at else NEVER
        return None, NEVER

    def thesaurus(self, name: str, slot: Slot) -> Thesaurus:
        thesaurus = self._thesauri.setdefault((name, encode(slot)), Thesaurus(slot))
        return thesaurus.read_on(self.aliases[name])

    @cached_property
    def _thesauri(self) -> dict[tuple[str, bytes], Thesaurus]:
        """Every case asks for these, so they outlive a read. They are no part of a memo."""
        return {}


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
    # Also of slots that the type no longer has.
    verdicts: dict[str, Verdict] = {}
    aliases: dict[str, list[Declared]] = {}
    topics: Topics = {}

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
            if not self.ignores(record):
                self._add_row(self.slots[record.slot], record)
        elif isinstance(record, Closing):
            self.closings[record.id] = record.closed
        elif isinstance(record, Resolution) and record.slot:
            self.verdicts[record.slot] = revised(self.verdicts.get(record.slot), record)
        elif isinstance(record, Alias):
            _declare(self.aliases, record)

    def ignores(self, row: Row) -> Ignored | None:
        if row.id > self.cut:
            return "late"
        slot = self.slots.get(row.slot)
        return "misfit" if not slot or misfit(slot, row.value) else None

    def _add_row(self, slot: Slot, row: Row) -> None:
        if row.topic:
            name_topic(self.topics, row)
        value, side = spelling(row.value), ""
        if value != CLEARED and (slot.values or slot.mode == "fused"):
            side = meaning(slot, value) or ""
            # Programs count on a slot with `values` giving one of them.
            value = side if slot.values else value
        if slot.mode == "many":
            first = self.mentions.setdefault(row.slot, {}).setdefault(mention(slot, value), {})
            first[row.source] = min(first.get(row.source, NEVER), row.id)
        else:
            stances = self.stances.setdefault(row.slot, {})
            if row.source not in stances or row.id > stances[row.source].id:
                stances[row.source] = Stance(row.id, value, row.evidence, side)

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
        weighed = (name for name in self.stances if self.slots[name].is_scored)
        return {source for name in weighed for source in self.stances[name]}

    def thesauri(self, name: str, slot: Slot, definition: Definition) -> list[Thesaurus]:
        own = [Thesaurus(slot).read_on(self.aliases[name])] if name in self.aliases else []
        return own + ([definition.thesaurus(name, slot)] if name in definition.aliases else [])

    def sides(self, name: str, slot: Slot, definition: Definition) -> Sides:
        thesauri = self.thesauri(name, slot, definition)
        return Sides(slot, self.stances.get(name, {}), self.verdicts.get(name), thesauri)

    def answer(self, type: str, case: str, context: "Context") -> CaseAnswer:
        room = Room()
        slots = {name: self._settled(name, it, context, room) for name, it in self.slots.items()}
        sent = cast(dict[str, AnySlot | None], slots)
        return CaseAnswer(type, case, self.cut != NEVER, self.rows, [], sent)

    def _settled(self, name: str, slot: Slot, context: "Context", room: Room) -> SlotAnswer:
        definition, weights, muted, calibrations, models, explain, value_of = context
        stances = self.stances.get(name, {})
        if muted:
            stances = {source: it for source, it in stances.items() if source not in muted}
        if slot.mode == "latest":
            return latest(stances)
        if slot.mode == "many":
            return many(slot, self.mentions.get(name, {}), muted, value_of, room)
        if slot.mode == "estimate":
            truth = self.verdicts[name].truth if name in self.verdicts else None
            return estimate(stances, weights, slot.tolerated, calibrations[name], truth)
        sides = self.sides(name, slot, definition)._replace(stances=stances)
        return fused(sides, weights, models[name], topic_of(self.topics), explain, room)


class Context(NamedTuple):
    """What a case's answer depends on beyond its own records."""

    definition: Definition
    weights: dict[str, float]
    muted: set[str]
    # By slot, for estimates.
    calibrations: dict[str, Calibration]
    # By slot, for fused ones.
    models: dict[str, Model | None]
    explain: bool
    # For a slot of many values.
    value_of: Values


def _declare(aliases: dict[str, list[Declared]], alias: Alias) -> None:
    declared = Declared(spelling(alias.value), spelling(alias.same_as), alias.source)
    aliases.setdefault(alias.slot, []).append(declared)
