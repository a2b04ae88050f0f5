"""Turning requests into one block: the checks that depend on state, and the stamps.

A draft sees the store and what it has itself admitted. Its requests are stored together or not at
all, so one may rely on another. Only one draft may be open at a time.
"""

from collections.abc import Sequence
from hashlib import blake2b
from random import Random
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from gerede.errors import Conflict, TooLarge
from gerede.model.coherence import measure_richness
from gerede.model.directives import count_clauses
from gerede.model.opinions import measure, support
from gerede.model.policy import Policy
from gerede.model.slots import misfit
from gerede.records.blocks import MAX_BLOCK_BYTES, Block, encode, seal
from gerede.records.ids import MAX_LEAD_MS, NEVER, last_id_at, mint, moment
from gerede.records.kinds import (
    CaseType,
    Closing,
    Entry,
    Listener,
    Opinion,
    PolicyChange,
    Profile,
    Record,
    Resolution,
    Retraction,
    Row,
    Slot,
)
from gerede.records.requests import refusal
from gerede.records.subjects import LINEAGE
from gerede.store.files import FOLDED
from gerede.store.index import KIND_TERMS
from gerede.store.standing import key_of
from gerede.store.views import Views
from gerede.store.work import Work

# A draft that has reached either takes no further request.
_FULL_RECORDS = 4096
_FULL_BYTES = 1 << 20
_ORDERED = FOLDED - {LINEAGE}


class Receipt(NamedTuple):
    ids: list[str]
    # The seqs of those that the store already had: retries, and repeats of an import.
    held: list[int]


class Draft:
    def __init__(self, views: Views, node: str, now_ms: int, rng: Random) -> None:
        self._views = views
        self._standing = standing = views.index.standing
        self._node = node
        self._now_ms = now_ms
        self._now = moment(now_ms)
        self._rng = rng
        clock = standing.greatest_id
        # Ids beyond the clock's reach hold up only their own subjects, which costs a look-up.
        self._ids_ahead = clock > (horizon := last_id_at(now_ms + MAX_LEAD_MS))
        self._ids = mint(
            now_ms, standing.greatest_up_to(horizon) if self._ids_ahead else clock, rng
        )
        self._policy = Policy()
        self._vote = support(self._policy.vote_belief)
        self._any_closing: bool | None = None
        # What the admitted requests, and the one in hand, have changed; by (aspect, name).
        self._admitted: dict[tuple[str, str], Any] = {}
        self._pending: dict[tuple[str, str], Any] = {}
        self._lines: list[bytes] = []
        self._size = 0
        self.records: list[Record] = []
        self.has_imports = False

    @property
    def is_full(self) -> bool:
        return len(self._lines) >= _FULL_RECORDS or self._size >= _FULL_BYTES

    def seal(self) -> Block | None:
        return seal(self._now_ms, self._lines) if self._lines else None

    def admit(self, records: Sequence[Record]) -> Work[Receipt]:
        """Stamps parsed records and adds them all, or raises a `RequestError` and adds none."""
        self._pending = {}
        if not self._admitted:
            self._admitted["policy", ""] = yield from self._views.files.policy()
        self._use(self._admitted["policy", ""])
        receipt = Receipt([], [])
        known = self._look_up(records)
        fresh = []
        for index, record in enumerate(records):
            # First of all, so that not even the hash behind a key depends on the prompt's words.
            if type(record) is Profile and record.prompt is not None:
                clauses, record.prompt = count_clauses(record.prompt), None
                record.directives, record.clauses = clauses.directives, asdict(clauses)
                yield
            if record.id:
                if self._is_new_import(record, known, receipt):
                    fresh.append(record)
            elif not (record.key and self._is_retry(index, record, known, receipt)):
                self._stamp(index, record)
                # The commonest kind needs nothing that could pause.
                if type(record) is Opinion:
                    record.evidence = measure(record, self._vote)
                else:
                    yield from self._fit(index, record)
                if self._ids_ahead:
                    yield from self._raise_above_subjects(record)
                fresh.append(record)
            receipt.ids.append(record.id)
            if index % 512 == 511:
                yield
        lines = list(map(encode, fresh))
        size = self._size + sum(map(len, lines)) + len(lines)
        if size > MAX_BLOCK_BYTES:
            raise TooLarge("these records are too large once stored; send them in two requests")
        self._size = size
        self._lines += lines
        self.records += fresh
        self._admitted.update(self._pending)
        return receipt

    def _use(self, policy: Policy) -> None:
        if policy is not self._policy:
            self._policy, self._vote = policy, support(policy.vote_belief)

    def _look_up(self, records: Sequence[Record]) -> set[str]:
        """Those of the records' keys and ids that the store has."""
        marked = [record for record in records if record.key or record.id]
        if not marked:
            return set()
        keys = self._standing.known("key", [key_of(it) for it in marked if not it.id])
        return keys | self._standing.known("id", [it.id for it in marked if it.id])

    def _recall(self, aspect: str, name: str) -> Any:
        return self._pending.get((aspect, name), self._admitted.get((aspect, name)))

    def _is_new_import(self, record: Record, known: set[str], receipt: Receipt) -> bool:
        if record.id in known:
            for seq, _, held in self._standing.with_id(record.id):
                if held == record:
                    receipt.held.append(seq)
                    return False
        self.has_imports = True
        return True

    def _is_retry(self, index: int, record: Record, known: set[str], receipt: Receipt) -> bool:
        key = key_of(record)
        record.sent = blake2b(encode(record), digest_size=8).hexdigest()
        first = self._recall("key", key)
        if first is None and key in known and (retries := self._standing.with_key(key)):
            first = retries[0].record
            receipt.held.append(retries[0].seq)
        if first is None:
            self._pending["key", key] = record
            return False
        if first.sent != record.sent:
            raise refusal(index, "key", f"{record.key!r} was used for another record, {first.id}")
        record.id = first.id
        return True

    def _stamp(self, index: int, record: Record) -> None:
        if not record.source:
            raise refusal(index, "source", "it is required: who says so?")
        if record.at is None:
            record.at = self._now
        elif record.at > moment(self._now_ms + MAX_LEAD_MS):
            raise refusal(index, "at", "it is more than a day ahead of this node's clock")
        record.id = next(self._ids)

    def _raise_above_subjects(self, record: Record) -> Work[None]:
        """Makes a write win over all that its writer can have read, without moving the clock."""
        subjects = [subject for subject in record.subjects() if subject[0] in _ORDERED]
        floor = record.target if isinstance(record, Retraction) else ""
        for subject in subjects:
            newest = self._recall("newest", subject)
            floor = max(floor, newest or (yield from self._views.files.any(subject)).newest)
        if floor >= record.id:
            record.id = next(mint(self._now_ms, floor, self._rng))
        for subject in subjects:
            self._pending["newest", subject] = record.id

    def _fit(self, index: int, record: Record) -> Work[None]:
        match record:
            case Row():
                yield from self._fit_row(index, record)
            case Resolution(type=str(type), slot=str(name)):
                slot = yield from self._slot(index, type, name)
                if slot.mode != "fused":
                    raise refusal(index, "slot", f"{name!r} is not fused, so it has no truth")
                if cause := misfit(slot, record.truth):
                    raise refusal(index, "truth", cause)
            case Closing():
                yield from self._slots(index, record.type)
                self._pending["closed", record.subjects()[0]] = record.closed
            case CaseType():
                self._pending["slots", record.name] = record.slots
            case Entry():
                yield from self._fit_entry(record)
            case PolicyChange():
                self._use(replace(self._policy, **record.settings()))
                self._pending["policy", ""] = self._policy
            case Listener():
                record.node = self._node
            case Retraction() if not self._standing.known("id", [record.target]):
                raise refusal(index, "target", "this node holds no such record", Conflict)

    def _fit_row(self, index: int, row: Row) -> Work[None]:
        slot = yield from self._slot(index, row.type, row.slot)
        if cause := misfit(slot, row.value):
            raise refusal(index, "value", cause)
        if row.belief is not None and slot.mode != "fused":
            raise refusal(index, "belief", f"slot {row.slot!r} is not fused")
        if self._any_closing is None:
            self._any_closing = bool(self._views.index.seqs(KIND_TERMS[Closing], 0, 1))
        closed = self._recall("closed", row.subjects()[0])
        if closed is None and self._any_closing:
            closed = (yield from self._views.files.case(row.type, row.case)).cut != NEVER
        if closed:
            raise refusal(index, "case", f"{row.case!r} is closed", Conflict)
        row.evidence = self._vote if row.belief is None else support(row.belief)

    def _fit_entry(self, entry: Entry) -> Work[None]:
        texts = self._recall("window", entry.about)
        if texts is None:
            texts = [it.text for it in (yield from self._views.files.journal(entry.about)).window]
        texts = self._pending["window", entry.about] = [*texts, entry.text][-self._policy.window :]
        entry.richness = measure_richness(texts, self._policy.decay)
        yield

    def _slots(self, index: int, type: str) -> Work[dict[str, Slot]]:
        slots: dict[str, Slot] | None = self._recall("slots", type)
        if slots is None:
            definition = (yield from self._views.files.definition(type)).latest
            if definition is None:
                raise refusal(index, "type", f"there is no case type {type!r}; define it first")
            slots = self._pending["slots", type] = definition.slots
        return slots

    def _slot(self, index: int, type: str, name: str) -> Work[Slot]:
        slots = yield from self._slots(index, type)
        if name not in slots:
            known = ", ".join(list(slots)[:20])
            raise refusal(index, "slot", f"type {type!r} has no slot {name!r}, only {known}")
        return slots[name]
