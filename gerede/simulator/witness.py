"""The invariants that are about records, and the account of a run that they are checked against.

The witness keeps plain sets, and works out which records count straight from the definition. It
shares no bookkeeping with the store, so a mistake that every node makes alike does not pass.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from gerede.records.blocks import decode, spell_digest, weigh
from gerede.records.kinds import (
    Absorption,
    Announcement,
    Delivery,
    Listener,
    Opinion,
    Record,
    Retraction,
)
from gerede.records.subjects import LINEAGE, PLAYER
from gerede.store import answers
from gerede.store.store import Commit, Store
from gerede.store.work import finish

Invariant = Literal[
    "nothing_lost",
    "nothing_invented",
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


class Violation(AssertionError):
    def __init__(self, invariant: Invariant, detail: str) -> None:
        super().__init__(detail)
        self.invariant = invariant


@dataclass
class Disk:
    """What a data directory must hold."""

    # By line.
    records: dict[bytes, Record] = field(default_factory=dict)
    acknowledged: set[str] = field(default_factory=set)
    # By subject: the greatest id.
    newest: dict[str, str] = field(default_factory=dict)

    def copy(self) -> "Disk":
        return Disk(dict(self.records), set(self.acknowledged), dict(self.newest))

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
    def __init__(self) -> None:
        self._written: dict[bytes, Record] = {}
        self._bodies: dict[str, list[bytes]] = {}
        self._copies: set[tuple[bytes, str]] = set()
        self._first_hand: set[tuple[str, str]] = set()
        # By agent: each node and group where it has listened.
        self._listened: dict[str, set[tuple[str | None, str]]] = {}
        # By fact and id: each node and group that an announcement has reached.
        self._arrived: dict[str, dict[str, set[tuple[str, str]]]] = {}

    def committed(
        self, node: str, disk: Disk, commit: Commit, asked: Sequence[tuple[bytes, list[str]]]
    ) -> None:
        """`asked` has each request in the commit, as it was sent, with the ids that it is given."""
        sent = [
            pair for body, ids in asked for pair in zip(ids, msgspec.json.decode(body), strict=True)
        ]
        self._take_own(commit.own.lines() if commit.own else [], sent, disk)
        for id, fields in sent:
            fields.pop("prompt", None)
            stored = map(msgspec.json.decode, self._bodies.get(id, ()))
            if not any(fields.items() <= body.items() for body in stored):
                raise Violation("nothing_lost", f"{node} did not store {id} as it was sent")
        self._copies.update((block.hash, node) for block in commit.staged.blocks)
        for line in commit.staged.lines:
            if (record := self._written.get(line)) is None:
                raise Violation("nothing_invented", f"{node} stored {line[:200]!r}")
            disk.records[line] = record
            self._arrive(node, disk, record)

    def copied(self, hash: bytes, node: str) -> None:
        if (hash, node) not in self._copies:
            raise Violation("nothing_lost", f"{node} confirmed a block that it had not stored")

    def check_log(self, node: str, disk: Disk, store: Store) -> None:
        """The node holds what was committed to its disk, no more and no less."""
        head, totals = store.log.head, store.index.totals
        held = set(store.log.lines(0, head, 1 << 62))
        if invented := held - disk.records.keys():
            raise Violation("nothing_invented", f"{node} holds {min(invented)[:200]!r}")
        if lost := disk.acknowledged - {disk.records[line].id for line in held}:
            raise Violation("nothing_lost", f"{node} acknowledged {min(lost)}, and has lost it")
        if missing := disk.records.keys() - held:
            raise Violation("nothing_lost", f"{node} has lost {min(missing)[:200]!r}")
        if (totals.records, store.index.digest) != (len(held), spell_digest(weigh(held))):
            detail = f"the count ({totals.records}) or digest of {node} is not that of its records"
            raise Violation("counted_once", f"{detail} ({len(held)})")

    def check_answers(self, node: str, disk: Disk, store: Store) -> None:
        live = disk.live()
        opinions = Counter(it.claim for it in live if isinstance(it, Opinion))
        for claim in sorted({it.claim for it in disk.records.values() if isinstance(it, Opinion)}):
            if (counted := finish(answers.claim(store.views, claim)).opinions) != opinions[claim]:
                detail = f"{node} counts {counted} opinions on {claim}, not {opinions[claim]}"
                raise Violation("counted_once", detail)
        for fact in _facts(disk.records.values()):
            for agent in finish(answers.fact(store.views, fact)).known_by:
                if (agent, fact) not in self._first_hand:
                    self._check_told(agent, fact)

    def check_delivered(self, disk: Disk, store: Store, running: Collection[str]) -> None:
        """Once all is quiet, a fact is awaited only at nodes that are gone."""
        live = disk.live()
        seats = {(it.about, it.group): it for it in live if isinstance(it, Listener)}
        stranded = {it.about for it in seats.values() if it.listening and it.node not in running}
        for fact in _facts(live):
            if waiting := set(finish(answers.fact(store.views, fact)).awaiting) - stranded:
                raise Violation("all_delivered", f"{min(waiting)} still awaits {fact}")

    def _take_own(self, lines: list[bytes], sent: list[tuple[str, Any]], disk: Disk) -> None:
        asked, imported = {id for id, _ in sent}, {fields.get("id") for _, fields in sent}
        for line in lines:
            record = decode(line)
            if record is None or record.id not in asked:
                raise Violation("nothing_invented", f"nobody asked for {line[:200]!r}")
            self._written[line] = record
            self._bodies.setdefault(record.id, []).append(line)
            if record.id not in imported:
                _check_wins(record, disk)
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

    def _check_told(self, agent: str, fact: str, announcement: str | None = None) -> None:
        listened = self._listened.get(agent, set())
        reached = self._arrived.get(fact, {})
        if not any(listened & reached[id] for id in reached if announcement in (None, id)):
            detail = f"{agent} knows {fact}, which has reached no node where it listens"
            raise Violation("no_early_knowledge", detail)


def _check_wins(record: Record, disk: Disk) -> None:
    """A new record's id is above all on its subjects that its writer could have read."""
    for subject in record.subjects():
        if subject[0] not in (LINEAGE, PLAYER) and disk.newest.get(subject, "") >= record.id:
            for rival in disk.live():
                if rival.id >= record.id and subject in rival.subjects():
                    detail = f"{record.id} was written after {rival.id} was readable"
                    raise Violation("later_write_wins", detail)


def _facts(records: Iterable[Record]) -> list[str]:
    return sorted({it.fact for it in records if isinstance(it, Announcement | Delivery)})
