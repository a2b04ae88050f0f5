"""Turning requests into blocks: the checks that depend on state, and the stamps.

A draft sees the store and what it has itself admitted. Its requests are stored together or not at
all, so one may rely on another. Only one draft may be open at a time.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from hashlib import blake2b
from random import Random
from typing import Any, NamedTuple, get_args

from msgspec.structs import asdict, replace

from gerede.errors import Conflict, TooLarge
from gerede.index.index import KIND_TERMS
from gerede.model.cases import CaseFile, Definition
from gerede.model.coherence import richness_of
from gerede.model.directives import count_clauses
from gerede.model.opinions import measure, support
from gerede.model.policy import Policy
from gerede.model.runs import Run
from gerede.model.slots import misfit
from gerede.records.blocks import MAX_BLOCK_BYTES, Block, encode, seal
from gerede.records.calls import condense
from gerede.records.ids import MAX_LEAD_MS, NEVER, last_id_at, mint, moment, time_of
from gerede.records.kinds import (
    Alias,
    CaseType,
    Closing,
    Entry,
    Erasing,
    Listener,
    Memory,
    Opinion,
    PolicyChange,
    Profile,
    Record,
    Resolution,
    Retraction,
    Row,
    Slot,
    key_of,
)
from gerede.records.requests import no_such_target, refusal
from gerede.records.subjects import CASE_TYPE, LINEAGE, RUNS, subject
from gerede.records.values import memory_name
from gerede.space.store import Store
from gerede.views.folds import FAMILIES
from gerede.work import Work

# A draft that has reached either takes no further request.
_FULL_RECORDS = 4096
_FULL_BYTES = 1 << 20
_ORDERED = FAMILIES.keys() - {LINEAGE, RUNS}
# No journal's window is longer.
_MAX_RECALLED = 100
_RAISED = "^"
_ERASING = frozenset(get_args(Erasing))
# A clock that is this far behind would cut retention short.
_SLOW_MS = 1000


class Admitted(NamedTuple):
    ids: list[str]
    # The seqs of those that the store already had: retries, and repeats of an import.
    held: list[int]


class Draft:
    def __init__(self, store: Store, now_ms: int, rng: Random, least_ms: int = 0) -> None:
        """By the peers' clocks, it is `least_ms` or later."""
        self._views = views = store.views
        self._erasures, self._finished = store.erasures, store.finished
        self._least_ms = max(least_ms, store.erasures.expired_at_ms)
        self._register = register = views.index.register
        self._node, self._richness = store.node, store.richness
        self._now_ms = now_ms
        self._now = moment(now_ms)
        self._rng = rng
        clock = register.greatest_id
        # Ids beyond the clock's reach hold up only their own subjects, which costs a look-up.
        self._ids_ahead = clock > (horizon := last_id_at(now_ms + MAX_LEAD_MS))
        self._ids = mint(
            now_ms, register.greatest_up_to(horizon) if self._ids_ahead else clock, rng
        )
        self._clock_time: datetime | None = None
        self._policy: Policy | None = None
        self._vote = 0
        self._any_closing: bool | None = None
        # By name: the latest records of the admitted requests, and of the one in hand.
        self._admitted: dict[str, list[Record]] = {}
        self._pending: dict[str, list[Record]] = {}
        self._lines: list[bytes] = []
        self._erasing: list[bytes] = []
        self._size = 0
        self.records: list[Record] = []
        self.imports = False

    @property
    def is_full(self) -> bool:
        return len(self._lines) >= _FULL_RECORDS or self._size >= _FULL_BYTES

    def seal(self) -> list[Block]:
        """The first holds the `records`, if there are any."""
        blocks = [seal(self._now_ms, self._lines, self._rng)] if self._lines else []
        # Twice, as nothing could tell other nodes of the blanks if a flipped bit took an erasure.
        for _ in range(2 if self._erasing else 0):
            blocks.append(seal(self._now_ms, self._erasing, self._rng, is_erasing=True))
        return blocks

    def admit(self, records: Sequence[Record]) -> Work[Admitted]:
        """Stamps parsed records and adds them all, or raises a `RequestError` and adds none."""
        self._pending = {}
        policy = self._policy or self._use((yield from self._views.folds.policy()))
        try:
            return (yield from self._admit(records))
        except Exception:
            self._use(policy)
            raise

    def _admit(self, records: Sequence[Record]) -> Work[Admitted]:
        admitted = Admitted([], [])
        known = self._look_up(records)
        fresh = []
        for index, record in enumerate(records):
            # First of all, so that not even the hash behind a key depends on the prompt's words.
            if type(record) is Profile and record.prompt is not None:
                clauses, record.prompt = count_clauses(record.prompt), None
                record.directives, record.clauses = clauses.directives, asdict(clauses)
                yield
            if record.id:
                left = self._erasures.applied_to(record) if self._erasures else record
                if left and self._is_new_import(left, known, admitted):
                    fresh.append(left)
            elif not (record.key and self._is_retry(index, record, known, admitted)):
                self._stamp(index, record)
                if (fit := _FITS.get(type(record))) and (work := fit(self, index, record)):
                    yield from work
                if self._ids_ahead:
                    yield from self._raise_above_subjects(record)
                if not self._erasures or self._escapes_erasures(index, record):
                    fresh.append(record)
            admitted.ids.append(record.id)
            if index % 512 == 511:
                yield
        erasing = []
        if not _ERASING.isdisjoint(map(type, fresh)):
            erasing = [encode(it) for it in fresh if type(it) in _ERASING]
            fresh = [it for it in fresh if type(it) not in _ERASING]
        lines = list(map(encode, fresh))
        size = self._size + sum(map(len, lines + erasing)) + len(lines) + len(erasing)
        if size > MAX_BLOCK_BYTES:
            raise TooLarge("these records are too large once stored; send them in two requests")
        self._size = size
        self._lines += lines
        self._erasing += erasing
        self.records += fresh
        self._admitted.update(self._pending)
        return admitted

    def _use(self, policy: Policy) -> Policy:
        self._policy, self._vote = policy, support(policy.vote_belief)
        return policy

    def _look_up(self, records: Sequence[Record]) -> set[str]:
        """Those of the records' keys and ids that the store has."""
        marked = [record for record in records if record.key or record.id]
        if not marked:
            return set()
        keys = self._register.known("key", [key_of(it) for it in marked if not it.id])
        return keys | self._register.known("id", [it.id for it in marked if it.id])

    def _recall(self, name: str) -> list[Any]:
        return self._pending.get(name) or self._admitted.get(name, [])

    def _note(self, name: str, *records: Record) -> None:
        self._pending[name] = [*self._recall(name), *records][-_MAX_RECALLED:]

    def _is_new_import(self, record: Record, known: set[str], admitted: Admitted) -> bool:
        if record.id in known:
            for seq, _, held in self._register.with_id(record.id):
                if held == record:
                    admitted.held.append(seq)
                    return False
        return True

    def _is_retry(self, index: int, record: Record, known: set[str], admitted: Admitted) -> bool:
        key = key_of(record)
        # A span comes with its own: it is the same span, whatever is kept of it.
        record.sent = record.sent or blake2b(encode(record), digest_size=8).hexdigest()
        if drafted := self._recall(key):
            first = drafted[0]
        elif key in known and (retries := self._register.with_key(key)):
            first = retries[0].record
            admitted.held.append(retries[0].seq)
        else:
            self._pending[key] = [record]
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
        # A retraction bears on its target's subjects: it must follow a resolution that came first.
        floor = record.target if isinstance(record, Retraction) else ""
        bearer = self._register.with_id(floor)[0].record if floor else record
        subjects = [it for it in bearer.subjects() if it[0] in _ORDERED]
        for about in subjects:
            drafted = self._recall(_RAISED + about)
            stored = (yield from self._views.folds.at(about)).newest
            floor = max(floor, drafted[-1].id if drafted else stored)
        if floor >= record.id:
            record.id = next(mint(self._now_ms, floor, self._rng))
        for about in subjects:
            self._pending[_RAISED + about] = [record]

    def _escapes_erasures(self, index: int, record: Record) -> bool:
        """Only what a node made from records that have just been purged does not."""
        if (reach := self._erasures.reach(record)) == NEVER:
            raise refusal(index, "key", "it is that of a record which has been erased", Conflict)
        if reach >= record.id:
            # The erasure came from a clock that is far ahead, and the name must stay usable.
            record.id = next(mint(self._now_ms, reach, self._rng))
        return not self._finished.covers(record)

    # What some kinds need beyond their own fields: a check against the store, or a stamp. Each
    # `_fit_` method is run for the kind that it takes.

    def _fit_opinion(self, index: int, opinion: Opinion) -> None:
        opinion.evidence = measure(opinion, self._vote)

    def _fit_memory(self, index: int, memory: Memory) -> None:
        memory.claim = memory_name(memory.text)
        memory.evidence = self._vote if memory.belief is None else support(memory.belief), 0

    def _fit_listener(self, index: int, listener: Listener) -> None:
        listener.node = self._node

    def _fit_retraction(self, index: int, retraction: Retraction) -> None:
        if not (held := self._register.with_id(retraction.target)):
            raise no_such_target(index)
        if type(held[0].record) in _ERASING:
            raise refusal(index, "target", "what has been erased cannot be brought back")

    def _fit_policy(self, index: int, change: PolicyChange) -> None:
        self._use(replace(self._policy or Policy(), **change.settings()))

    def _fit_type(self, index: int, definition: CaseType) -> None:
        if any(slot.sharpness is not None for slot in definition.slots.values()):
            cause = "leave out `sharpness`: each source's say is now learnt"
            raise refusal(index, "slots", cause)
        self._note(subject(CASE_TYPE, definition.name), definition)

    def _fit_closing(self, index: int, closing: Closing) -> Work[None]:
        yield from self._slots(index, closing.type)
        self._note(closing.subjects()[0], closing)

    def _fit_resolution(self, index: int, resolution: Resolution) -> Work[None]:
        if resolution.type and (name := resolution.slot):
            slot = yield from self._slot(index, resolution.type, name)
            if not slot.is_scored:
                raise refusal(
                    index, "slot", f"{name!r} is not fused or an estimate, so has no truth"
                )
            if slot.mode == "estimate" and resolution.also:
                raise refusal(index, "also", "an estimate is scored by closeness to one truth")
            if cause := misfit(slot, resolution.truth):
                raise refusal(index, "truth", cause)

    def _fit_alias(self, index: int, alias: Alias) -> Work[None]:
        slot = yield from self._slot(index, alias.type, alias.slot)
        if slot.mode != "fused":
            raise refusal(index, "slot", f"{alias.slot!r} is not fused, so it has no aliases")
        for field, value in (("value", alias.value), ("same_as", alias.same_as)):
            if cause := misfit(slot, value):
                raise refusal(index, field, cause)

    def _fit_row(self, index: int, row: Row) -> Work[None]:
        slot = yield from self._slot(index, row.type, row.slot)
        if cause := misfit(slot, row.value):
            raise refusal(index, "value", cause)
        if row.belief is not None and not slot.is_scored:
            raise refusal(index, "belief", f"slot {row.slot!r} is not fused")
        if self._any_closing is None:
            self._any_closing = bool(self._views.index.seqs(KIND_TERMS[Closing], 0, 1))
        if closings := self._recall(row.subjects()[0]):
            closed = closings[-1].closed
        else:
            file = self._views.folds.of(CaseFile, row.type, row.case)
            closed = self._any_closing and (yield from file).cut != NEVER
        if closed:
            raise refusal(index, "case", f"{row.case!r} is closed", Conflict)
        row.evidence = self._vote if row.belief is None else support(row.belief)

    def _fit_entry(self, index: int, entry: Entry) -> Work[None]:
        assert self._policy
        if entry.run and entry.at is self._now:
            # A run goes by `at`, and must not step back on moving to a node with a slow clock.
            self._clock_time = entry.at = self._clock_time or moment(time_of(entry.id))
        if self._least_ms > self._now_ms + _SLOW_MS:
            entry.kept_from = moment(self._least_ms)
        run = entry.subjects()[1]
        if entry.tool:
            condense(entry)
            self._pending[run] = [entry]
        else:
            if not self._recall(run):
                fold = yield from self._views.folds.of(Run, entry.about, entry.run or "")
                self._note(run, *fold.window)
            self._note(run, entry)
            window = [it for it in self._recall(run)[-self._policy.window :] if not it.tool]
            entry.richness = richness_of(window, self._policy, self._richness.measure)
        yield

    def _slots(self, index: int, type: str) -> Work[dict[str, Slot]]:
        if not self._recall(name := subject(CASE_TYPE, type)):
            definition = (yield from self._views.folds.of(Definition, type)).latest
            if definition is None:
                raise refusal(index, "type", f"there is no case type {type!r}; define it first")
            self._note(name, definition)
        slots: dict[str, Slot] = self._recall(name)[-1].slots
        return slots

    def _slot(self, index: int, type: str, name: str) -> Work[Slot]:
        slots = yield from self._slots(index, type)
        if name not in slots:
            known = ", ".join(list(slots)[:20])
            raise refusal(index, "slot", f"type {type!r} has no slot {name!r}, only {known}")
        return slots[name]


_FITS: dict[type[Record], Callable[[Draft, int, Any], Work[None] | None]] = {
    list(fit.__annotations__.values())[1]: fit
    for name, fit in vars(Draft).items()
    if name.startswith("_fit_")
}
