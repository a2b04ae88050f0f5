"""The invariants that are about records, and the account of a run that they are checked against.

The witness keeps plain sets, and works out which records count straight from the definition. It
shares no bookkeeping with the store, so a mistake that every node makes alike does not pass.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import quote

import msgspec

from gerede.records.blocks import GONE, Block, decode, encode, spell_digest, weigh
from gerede.records.erasure import AGENT, CASE, CLAIM, FACT, mark, reduced
from gerede.records.kinds import (
    Absorption,
    Announcement,
    Delivery,
    Erasing,
    Erasure,
    Listener,
    Record,
    Retraction,
    Statement,
)
from gerede.records.subjects import LINEAGE, PLAYER
from gerede.replies import Recalled, Status
from gerede.simulator.erasers import Eraser

Invariant = Literal[
    "nothing_lost",
    "nothing_invented",
    "stays_erased",
    "counted_once",
    "no_early_knowledge",
    "all_delivered",
    "later_write_wins",
    "converges",
    "same_answers",
    "equals_rebuild",
    "falls_idle",
    "no_exception",
    "expectation",
]


# Gives the reply to a GET, by its target below /v1.
Ask = Callable[[str], bytes]


class Violation(AssertionError):
    def __init__(self, invariant: Invariant, detail: str) -> None:
        super().__init__(detail)
        self.invariant = invariant


@dataclass
class Disk:
    """What a data directory must hold of one space."""

    # By line.
    records: dict[bytes, Record] = field(default_factory=dict)
    acknowledged: set[str] = field(default_factory=set)
    # By subject: the greatest id.
    newest: dict[str, str] = field(default_factory=dict)
    # By line: the name of a block that holds it.
    blocks: dict[bytes, bytes] = field(default_factory=dict)
    # How many bits of its log have flipped. Each may cost a block, and one beside it.
    flips: int = 0
    # The ids of what damage or an erasure has taken.
    spoilt: set[str] = field(default_factory=set)
    is_deleted: bool = False

    def copy(self) -> "Disk":
        return Disk(*map(copy, vars(self).values()))

    def live(self) -> list[Record]:
        """By id: the lowest body of each id, the lowest id of each key, and nothing retracted."""
        bodies = {it.id: it for _, it in sorted(self.records.items(), reverse=True)}
        keys: dict[tuple[str, str], str] = {}
        firsts = {
            id: keys.setdefault((it.source, it.key), id) if it.key else id
            for id, it in sorted(bodies.items())
        }
        counted = [bodies[id] for id, first in firsts.items() if id == first]
        retracted = {firsts.get(it.target) for it in counted if isinstance(it, Retraction)}
        return [it for it in counted if isinstance(it, Retraction) or it.id not in retracted]


class Witness:
    """Of one space, so whatever comes from another is invented."""

    def __init__(self) -> None:
        self._erasers: dict[str, Eraser] = {}
        self._records: dict[str, list[Record]] = {}
        self._written: dict[bytes, Record] = {}
        self._bodies: dict[str, list[bytes]] = {}
        self._copies: set[tuple[bytes, str]] = set()
        self.drafted: set[bytes] = set()
        self.salvagers: set[str] = set()
        self._first_hand: set[tuple[str, str]] = set()
        # By agent: each node and group where it has listened.
        self._listened: dict[str, set[tuple[str | None, str]]] = {}
        # By fact and id: each node and group that an announcement has reached.
        self._arrived: dict[str, dict[str, set[tuple[str, str]]]] = {}

    def committed(
        self,
        node: str,
        disk: Disk,
        blocks: Sequence[Block],
        own: Sequence[Block],
        asked: Sequence[dict[str, Any]],
    ) -> None:
        """`asked` has the records of all the requests that the node has open, as they were sent."""
        for block in own:
            self.drafted.add(block.name)
            self._take_own(block, asked, disk)
        for block in blocks:
            self._copies.add((block.name, node))
            for line in filter(GONE.__ne__, block.lines()):
                if (record := self._written.get(line)) is None:
                    raise Violation("nothing_invented", f"{node} stored {line[:200]!r}")
                disk.records[line], disk.blocks[line] = record, block.name
                self._arrive(node, disk, record)

    def acknowledged(
        self, node: str, disk: Disk, sent: Sequence[dict[str, Any]], ids: Sequence[str]
    ) -> None:
        for fields, id in zip(sent, ids, strict=True):
            if "id" in fields and self._is_erased(_imported(fields), disk):
                disk.spoilt.add(id)
            elif not any(_is_stored_as(fields, line) for line in self._bodies.get(id, ())):
                raise Violation("nothing_lost", f"{node} did not store {id} as it was sent")
        # Damage may have taken one since its commit, while the write waited for copies.
        disk.acknowledged.update(set(ids) - disk.spoilt)

    def has_copy(self, name: bytes, node: str) -> bool:
        return (name, node) in self._copies

    def check_log(self, node: str, disk: Disk, ask: Ask, status: Status) -> None:
        """The node holds what was committed to its disk: no more, and no less but for damage."""
        held = set(ask("export").splitlines())
        self._check_erased(node, disk, held, status.erasing)
        if invented := held - disk.records.keys():
            raise Violation("nothing_invented", f"{node} holds {min(invented)[:200]!r}")
        if missing := disk.records.keys() - held:
            if len({disk.blocks[line] for line in missing}) > 2 * disk.flips:
                raise Violation("nothing_lost", f"{node} has lost {min(missing)[:200]!r}")
            if not status.damaged:
                raise Violation("nothing_lost", f"{node} does not say that it has lost records")
            disk.spoilt |= {disk.records.pop(line).id for line in missing}
            disk.acknowledged -= disk.spoilt
        if lost := disk.acknowledged - {disk.records[line].id for line in held}:
            raise Violation("nothing_lost", f"{node} acknowledged {min(lost)}, and has lost it")
        if (status.records, status.digest) != (len(held), spell_digest(weigh(held))):
            detail = f"the count ({status.records}) or digest of {node} is not that of its records"
            raise Violation("counted_once", f"{detail} ({len(held)})")

    def check_answers(self, node: str, disk: Disk, ask: Ask) -> None:
        live = disk.live()
        opinions = Counter(it.claim for it in live if isinstance(it, Statement))
        for claim in sorted(
            {it.claim for it in disk.records.values() if isinstance(it, Statement)}
        ):
            if (counted := _get(ask, "claims", claim)["opinions"]) != opinions[claim]:
                detail = f"{node} counts {counted} opinions on {claim}, not {opinions[claim]}"
                raise Violation("counted_once", detail)
        recalled = msgspec.json.decode(ask("recall?q=disk"), type=Recalled)
        if stale := {id for it in recalled for id in it.ids} - {it.id for it in live}:
            raise Violation("counted_once", f"{node} recalls {min(stale)}, which does not count")
        for fact in _facts(disk.records.values()):
            for agent in _get(ask, "facts", fact)["known_by"]:
                if (agent, fact) not in self._first_hand:
                    self._check_told(agent, fact)

    def check_delivered(self, disk: Disk, ask: Ask, running: Collection[str]) -> None:
        """Once all is quiet, a fact is awaited only at nodes that are gone."""
        live = disk.live()
        seats = {(it.about, it.group): it for it in live if isinstance(it, Listener)}
        stranded = {it.about for it in seats.values() if it.listening and it.node not in running}
        for fact in _facts(live):
            if waiting := set(_get(ask, "facts", fact)["awaiting"]) - stranded:
                raise Violation("all_delivered", f"{min(waiting)} still awaits {fact}")

    def erased_notes(self, disk: Disk) -> set[str]:
        """Those of all records, wherever they were written, that this disk's erasures take."""
        erasers = [it for it in self._erasers_on(disk) if isinstance(it.stored, Erasure)]
        notes = [it for it in self._written.values() if it.note]
        spared = {it.note for it in notes if not any(by.must_take(it) for by in erasers)}
        return {it.note for it in notes if it.note and it.note not in spared}

    def _erasers_on(self, disk: Disk) -> list[Eraser]:
        ids = {it.id for it in disk.records.values() if isinstance(it, Erasing)}
        return [self._erasers[id] for id in sorted(ids)]

    def _is_erased(self, record: Record, disk: Disk) -> bool:
        return any(it.may_take(record, self._records) for it in self._erasers_on(disk))

    def _check_erased(self, node: str, disk: Disk, held: set[bytes], pending: list[str]) -> None:
        """Also strikes off the account whatever has rightly gone."""
        erasers = self._erasers_on(disk)
        finished = [it for it in erasers if it.stored.id not in pending]
        for line, record in list(disk.records.items()) if erasers else ():
            left = encode(reduced(record)) if record.is_kept else None
            if line in held:
                # Damage may have taken the erasure, and the next check sees to that.
                if line != left and not disk.flips and any(it.must_take(record) for it in finished):
                    raise Violation("stays_erased", f"{node} still holds {line[:200]!r}")
            elif takers := [it for it in erasers if it.may_take(record, self._records)]:
                if left and (left in held or all(it.spares_effect(record) for it in takers)):
                    del disk.records[line]
                    disk.records[left], disk.blocks[left] = self._written[left], disk.blocks[line]
                else:
                    disk.spoilt.add(disk.records.pop(line).id)
        disk.acknowledged -= disk.spoilt

    def _take_own(self, block: Block, asked: Sequence[dict[str, Any]], disk: Disk) -> None:
        imported = {fields.get("id") for fields in asked}
        for line in block.lines():
            record = decode(line)
            sent = next((it for it in asked if _is_stored_as(it, line)), None)
            if record is None or (record.path and not sent):
                raise Violation("nothing_invented", f"nobody asked for {line[:200]!r}")
            self._written[line] = record
            if record.is_kept:
                self._written[encode(reduced(record))] = reduced(record)
            self._bodies.setdefault(record.id, []).append(line)
            self._records.setdefault(record.id, []).append(record)
            if isinstance(record, Erasing) and record.id not in self._erasers:
                self._erasers[record.id] = Eraser.of(record, sent or {}, [*disk.records.values()])
            if record.id not in imported:
                self._check_wins(record, disk)
                if isinstance(record, Delivery):
                    self._check_told(record.source, record.fact, record.announcement)

    def _arrive(self, node: str, disk: Disk, record: Record) -> None:
        for subject in record.subjects():
            disk.newest[subject] = max(disk.newest.get(subject, ""), record.id)
        match record:
            case Announcement():
                self._first_hand.add((record.source, record.fact))
                places = self._arrived.setdefault(record.fact, {}).setdefault(record.id, set())
                places.add((node, record.group))
            case Absorption():
                self._first_hand.add((record.about, record.fact))
            case Listener(listening=True):
                self._listened.setdefault(record.about, set()).add((record.node, record.group))

    def _check_wins(self, record: Record, disk: Disk) -> None:
        """A new record's id is above all on its subjects that its writer could have read."""
        for subject in record.subjects():
            if subject[0] not in (LINEAGE, PLAYER) and disk.newest.get(subject, "") >= record.id:
                for rival in disk.live():
                    is_above = rival.id >= record.id and subject in rival.subjects()
                    if is_above and not self._is_erased(rival, disk):
                        detail = f"{record.id} was written after {rival.id} was readable"
                        raise Violation("later_write_wins", detail)

    def _check_told(self, agent: str, fact: str, announcement: str | None = None) -> None:
        listened = self._listened.get(agent, set())
        reached = self._arrived.get(fact, {})
        if not any(listened & reached[id] for id in reached if announcement in (None, id)):
            detail = f"{agent} knows {fact}, which has reached no node where it listens"
            raise Violation("no_early_knowledge", detail)


def _is_stored_as(fields: dict[str, Any], line: bytes) -> bool:
    stored = msgspec.json.decode(line)
    if "id" in fields:
        record = _imported(fields)
        return line == encode(record) or (record.is_kept and line == encode(reduced(record)))
    if fields["kind"] == stored["kind"] == "erasure":
        return _is_aimed_as(fields, stored)
    return all(stored.get(name) == value for name, value in fields.items() if name != "prompt")


def _imported(fields: dict[str, Any]) -> Record:
    record = decode(encode(fields))
    assert record
    return record


def _is_aimed_as(fields: dict[str, Any], stored: dict[str, Any]) -> bool:
    marks = stored.get("marks", [])
    for family, *naming in (
        (AGENT, "agent"),
        (CLAIM, "claim"),
        (FACT, "fact"),
        (CASE, "type", "case"),
    ):
        if naming[0] in fields:
            return mark(family, *(fields[it] for it in naming)) in marks
    # One by name lists ids too: those that a clock has put beyond it.
    is_by_id = not any(it.startswith((AGENT, CLAIM, FACT, CASE)) for it in marks)
    is_aimed = is_by_id and fields["target"] in stored.get("ids", [])
    return is_aimed and fields["source"] == stored["source"]


def _get(ask: Ask, family: str, name: str) -> Any:
    return msgspec.json.decode(ask(f"{family}/{quote(name, safe='')}"))


def _facts(records: Iterable[Record]) -> list[str]:
    return sorted({it.fact for it in records if isinstance(it, Announcement | Delivery)})
