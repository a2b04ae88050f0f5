"""Making a record of a row, and checking it as a node would."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

from msgspec import UNSET, inspect

from gerede.errors import RequestError
from gerede.records.blocks import encode
from gerede.records.ids import MAX_LEAD_MS
from gerede.records.kinds import KIND_NAMES, KINDS_BY_PATH, CaseType, Record, Slot
from gerede.records.requests import parse
from gerede.records.roles import Caller
from gerede.space import authorise
from gerede_node.tables import cells
from gerede_node.tables.habits import Habits, show
from gerede_node.tables.layout import ANSWERS, Layout, Plan
from gerede_node.tables.rows import BadFile, Row, Tally, listed

_REFUSAL = re.compile(r"record (\d+)(?:, field `(\w+)[^`]*`)?: (.*)", re.DOTALL)
_MISSING = re.compile(r"missing required field `(\w+)`")
_WHOLE_NUMBER = re.compile(r"\d+(\.0)?")
# What R, pandas, SQL and spreadsheets write for nothing. Any of them may also be a real answer.
_LIKE_A_GAP = re.compile(r"N/?A|n/a|NaN|nan|<NA>|NULL|null|\\N|#(N/A|DIV/0!|[A-Z]+[!?])")
_EMPTY = "it is empty"


class Destination(NamedTuple):
    """Who writes the records, and by name the slots of each case type, if there is one."""

    caller: Caller
    slots: Callable[[str], dict[str, Slot] | None]


class _Misfit(Exception):
    def __init__(self, field: str | None, cause: str) -> None:
        self.field, self.cause = field, cause


def refused(error: RequestError) -> tuple[int | None, str | None, str]:
    """The index of the record that a refusal names, the field, and the cause."""
    if parts := _REFUSAL.fullmatch(str(error)):
        return int(parts[1]), parts[2], parts[3]
    return None, None, str(error)


def _readers(kind: type[Record], habits: Habits) -> dict[str, cells.Reader]:
    """By field, for the fields that a request may give."""
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    return {
        field.name: cells.for_field(field.type, habits)
        for field in info.fields
        if "readOnly" not in (getattr(field.type, "extra_json_schema", None) or {})
    }


class Mapper:
    def __init__(
        self,
        path: str,
        layout: Layout,
        destination: Destination,
        habits: Habits,
        notify: Callable[[str], None],
    ) -> None:
        self._layout, self._destination = layout, destination
        self._habits, self._notify = habits, notify
        self._kind = KINDS_BY_PATH.get(path)
        kinds = [self._kind] if self._kind else KINDS_BY_PATH.values()
        self._kinds = {KIND_NAMES[kind]: _readers(kind, habits) for kind in kinds}
        fields = [field for it in self._kinds.values() for field in it]
        self.columns = layout.columns(path, [*fields, *([] if self._kind else ["kind"])])
        self._answers = ANSWERS.get(path, ())
        self._recoders = {field: cells.recoding(it) for field, it in layout.codes.items()}
        self._horizon = datetime.now(UTC) + timedelta(milliseconds=MAX_LEAD_MS)
        self._defined: dict[str, dict[str, Slot]] = {}
        self._slot = lru_cache(1024)(self._find_slot)
        self._doubted: set[str] = set()
        self.gaps = Tally()

    def records(self, rows: Iterable[Row]) -> Iterator[tuple[str, Record]]:
        """Each with its place. What only the whole file can show is told, or raised, at the end."""
        first, made = None, 0
        for row in rows:
            first = first or row
            for record in self._of_row(row):
                made += 1
                yield row.place, record
        if first is None:
            raise BadFile("the file has no rows")
        if not made and self.columns.found.isdisjoint(self._answers):
            raise self._explain(first, Plan({}), _Misfit(self._answers[0], _EMPTY))
        self.columns.finish(self._notify)
        if not made:
            raise BadFile(f"every row's `{self._answers[0]}` is empty")
        if self.gaps:
            self._notify(f"empty {self._answers[0]}s that are skipped: {self.gaps}")

    def _of_row(self, row: Row) -> Iterator[Record]:
        plan = Plan({})
        try:
            if self._kind is None and row.cells.get("id") and "kind" in row.cells:
                yield self._exported(row)
                return
            for plan in self.columns.plans(row):
                given = {field: row.cells[column] for field, column in plan.columns.items()}
                given |= plan.constants
                if self._recoders:
                    self._recode(given)
                if self._is_gap(given):
                    self.gaps.add(row.place)
                    continue
                record = self._parse(self._typed(given))
                self._check(record)
                yield record
        except _Misfit as misfit:
            raise self._explain(row, plan, misfit) from None

    def _exported(self, row: Row) -> Record:
        if self._layout.mapped or self._layout.constants or self._layout.codes:
            cause = "a record with an `id` is kept as it is; leave out --map, --set and --recode"
            raise _Misfit(None, cause)
        return self._parse(row.cells)

    def _recode(self, given: dict[str, Any]) -> None:
        for field in self._recoders.keys() & given.keys():
            try:
                given[field] = self._recoders[field](given[field])
            except (ValueError, RecursionError) as error:
                raise _Misfit(field, str(error)) from None

    def _is_gap(self, given: dict[str, Any]) -> bool:
        """Whether the source has skipped this question."""
        for field in self._answers:
            cell = given.get(field, UNSET)
            if field == "value" and self._layout.null_clears and cell in (None, ""):
                return cell is not None and self._is_scored(given)
            if cell is not UNSET and cell is not None and cell != "":
                return False
        return bool(self._answers)

    def _is_scored(self, given: dict[str, Any]) -> bool:
        """In any other slot, empty text is as good a value as any."""
        place = given.get("type"), given.get("slot")
        return all(place) and self._slot(*map(str, place))[0].is_scored

    def _typed(self, given: dict[str, Any]) -> dict[str, Any]:
        kind = KIND_NAMES[self._kind] if self._kind else str(given.pop("kind", ""))
        if (readers := self._kinds.get(kind)) is None:
            raise _Misfit("kind", f"each record needs a `kind`, one of {', '.join(self._kinds)}")
        typed: dict[str, Any] = {"kind": kind}
        field = None
        try:
            for field, cell in given.items():
                if cell is None and field in ("value", "source"):
                    typed[field] = None
                elif cell is UNSET or cell is None:
                    if field == "source":
                        raise ValueError(_EMPTY)
                elif field not in readers:
                    raise ValueError(f"a record of kind {kind} has no such field")
                else:
                    typed[field] = readers[field](cell)
            field = "value" if kind == "row" else "truth"
            if field in typed:
                typed[field] = value = self._value_reader(typed)(typed[field])
                if _is_like_a_gap(value):
                    cause = f"{value!r} counts as an answer; if it is none, give --gap {value!r}"
                    self._doubt(f"gap {value}", cause)
        except (ValueError, RecursionError) as error:
            raise _Misfit(field, str(error) + self._remedy(field, given.get(field or ""))) from None
        return typed

    def _remedy(self, field: str | None, cell: Any) -> str:
        if _is_like_a_gap(cell):
            return f". If it stands for an empty cell, give --gap {cell!r}"
        if field in self._answers and isinstance(cell, str) and cell[:1].isalpha():
            return f". To say what it stands for, give --recode {show(f'{field}:{cell}=NEW')}"
        return ""

    def _doubt(self, topic: str, notice: str) -> None:
        if topic not in self._doubted:
            self._doubted.add(topic)
            self._notify(notice)

    def _value_reader(self, typed: dict[str, Any]) -> cells.Reader:
        if "claim" in typed:
            return cells.boolean
        type, name = typed.get("type"), typed.get("slot")
        if not (isinstance(type, str) and isinstance(name, str)):
            return cells.as_it_is
        slot, reader = self._slot(type, name)
        if not slot.is_scored and ("belief" in typed or "truth" in typed):
            raise _Misfit("slot", f"{name!r} is not fused, so it takes no belief and has no truth")
        if isinstance(also := typed.get("also"), list):
            typed["also"] = [_leniently(reader, value) for value in also]
        return reader

    def _find_slot(self, type: str, name: str) -> tuple[Slot, cells.Reader]:
        type, name = normalize("NFC", type), normalize("NFC", name)
        if type not in self._defined:
            if (defined := self._destination.slots(type)) is None:
                raise _Misfit("type", f"there is no case type {type!r:.60}; define it first")
            self._defined[type] = defined
        slots = self._defined[type]
        if name not in slots:
            raise _Misfit("slot", f"type {type!r} has no slot {name!r:.60}, only {listed(slots)}")
        return slots[name], cells.for_slot(slots[name], self._habits)

    def _parse(self, fields: dict[str, Any]) -> Record:
        try:
            [record] = parse(encode(fields), self._kind)
            authorise(self._destination.caller, [record])
        except RequestError as error:
            _, field, cause = refused(error)
            if missing := _MISSING.fullmatch(cause) if field is None else None:
                raise _Misfit(missing[1], _EMPTY) from None
            raise _Misfit(field, cause) from None
        except (UnicodeError, TypeError, RecursionError) as error:
            raise _Misfit(None, f"it cannot be written as JSON: {error}") from None
        if isinstance(record, CaseType):
            self._defined[record.name] = record.slots
            self._slot.cache_clear()
        return record

    def _check(self, record: Record) -> None:
        if not record.source:
            raise _Misfit("source", _EMPTY)
        if record.at and record.at > self._horizon:
            raise _Misfit("at", f"{record.at:%Y-%m-%d} is more than a day ahead")
        for field in ("claim", "case", "source"):
            it = getattr(record, field, None)
            if it and (it[-2:] == ".0" or not it.isascii()) and _WHOLE_NUMBER.fullmatch(it):
                usual = normalize("NFKC", it).removesuffix(".0")
                if usual != it:
                    self._doubt(field, f"a name is text: the {field} {it!r} is not {usual!r}")

    def _explain(self, row: Row, plan: Plan, misfit: _Misfit) -> BadFile:
        field, cause = misfit.field, misfit.cause
        if field in plan.columns:
            return BadFile.at(row.place, cause, plan.columns[field])
        if field in self._layout.constants:
            return BadFile(f"--set {field}: {cause}")
        if field and field in plan.constants:
            return BadFile(f"the heading {show(plan.constants[field])}: {cause}")
        if self.columns.found and (absent := self.columns.absent):
            cause = f"--map names {absent!r}, but the columns are {listed(row.cells)}"
        elif cause == _EMPTY:
            hint = f"--map {field}=COLUMN or --set {field}=VALUE"
            if field in self._answers or (self._answers and field in ("source", "slot")):
                hint += ", or --wide source if each source has a column"
            cause = f"`{field}` is missing; give {hint}. The columns are {listed(row.cells)}"
        elif field:
            return BadFile.at(row.place, cause, field)
        return BadFile.at(row.place, cause)


def _is_like_a_gap(cell: Any) -> bool:
    return isinstance(cell, str) and _LIKE_A_GAP.fullmatch(cell) is not None


def _leniently(reader: cells.Reader, cell: Any) -> Any:
    """Another spelling of a truth need not be one that the slot takes today."""
    try:
        return reader(cell)
    except ValueError:
        return cell
