"""Making a record of a row, and checking it as a node would."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from msgspec import UNSET, Raw, inspect, json

from gerede import Client
from gerede.errors import Invalid, NotFound, RequestError
from gerede.records.blocks import encode
from gerede.records.ids import MAX_LEAD_MS
from gerede.records.kinds import KIND_NAMES, KINDS_BY_PATH, CaseType, Record, Slot
from gerede.records.requests import parse
from gerede.records.roles import Caller, Role
from gerede.space import authorise
from gerede_node.tables import cells
from gerede_node.tables.habits import Habits
from gerede_node.tables.rows import BadFile, Notify, Row, folded

_REFUSAL = re.compile(r"record (\d+)(?:, field `(\w+)[^`]*`)?: (.*)", re.DOTALL)
_MISSING = re.compile(r"missing required field `(\w+)`")
_WHOLE_NUMBER = re.compile(r"\d+\.0")
_MAX_COLUMNS_TOLD = 20
_EMPTY = "it is empty"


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
    """A field comes from its constant, its mapped column, or else the column of its own name."""

    def __init__(
        self,
        client: Client,
        path: str,
        columns: Mapping[str, str],
        constants: Mapping[str, str],
        habits: Habits,
        notify: Notify,
    ) -> None:
        self._client, self._habits, self._notify = client, habits, notify
        self._kind = KINDS_BY_PATH.get(path)
        kinds = [self._kind] if self._kind else KINDS_BY_PATH.values()
        self._kinds = {KIND_NAMES[kind]: _readers(kind, habits) for kind in kinds}
        fields = dict.fromkeys(field for it in self._kinds.values() for field in it)
        fields |= {} if self._kind else {"kind": None}
        for field in (*columns, *constants):
            if field not in fields:
                problem = f"{path} have no field {field!r}, only {', '.join(fields)}"
                if columns.get(field) in fields:
                    problem += f". The field comes first: --map {columns[field]}={field}"
                raise BadFile(problem)
        self._mapped, self._constants = columns, dict(constants)
        self._wanted = {field: folded(column) for field, column in columns.items()}
        taken = {*columns, *constants, *self._wanted.values()}
        self._wanted |= {field: field for field in fields if field not in taken}
        identity = client.get("whoami")
        self._caller = Caller(identity["name"], Role[identity["role"].upper()])
        self._horizon = datetime.now(UTC) + timedelta(milliseconds=MAX_LEAD_MS)
        self._defined: dict[str, dict[str, Slot]] = {}
        self._slot = lru_cache(1024)(self._find_slot)
        self._plan = lru_cache(256)(self._match)
        self._found: set[str] = set()
        self._dropped: dict[str, None] = {}
        self._doubted: set[str] = set()

    @property
    def wanted(self) -> set[str]:
        return set(self._wanted.values())

    def record(self, row: Row) -> Record:
        plan: dict[str, str] = {}
        try:
            if self._kind is None and row.cells.get("id") and "kind" in row.cells:
                return self._exported(row)
            plan = self._plan(tuple(row.cells))
            given = {field: row.cells[column] for field, column in plan.items()} | self._constants
            record = self._parse(self._typed(given))
            self._check(record)
            return record
        except _Misfit as misfit:
            raise self._explain(row, plan, misfit) from None

    def finish(self) -> None:
        """Tells what only the whole file can show."""
        if absent := self._mapped.keys() - self._found:
            raise BadFile(f"no line has {self._mapped[min(absent)]!r}, which --map names")
        if self._dropped:
            self._notify(f"dropped, as mapped to no field: {', '.join(map(repr, self._dropped))}")

    def _exported(self, row: Row) -> Record:
        if self._mapped or self._constants:
            raise _Misfit(None, "a record with an `id` is kept as it is; leave out --map and --set")
        return self._parse(row.cells)

    def _match(self, columns: tuple[str, ...]) -> dict[str, str]:
        """By field, the column that gives it."""
        by_name: dict[str, str] = {}
        for column in columns:
            name = folded(column)
            if by_name.setdefault(name, column) != column and name in self._wanted.values():
                raise _Misfit(None, f"{by_name[name]!r} and {column!r} name one column")
        plan = {field: by_name[name] for field, name in self._wanted.items() if name in by_name}
        self._found.update(plan)
        for column in columns:
            if column not in plan.values() and len(self._dropped) < _MAX_COLUMNS_TOLD:
                self._dropped[column] = None
        return plan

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
                typed[field] = self._value_reader(typed)(typed[field])
        except (ValueError, RecursionError) as error:
            raise _Misfit(field, str(error)) from None
        return typed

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
            try:
                answer = self._client.request("GET", "case-types", type)
            except (NotFound, Invalid):
                cause = f"there is no case type {type!r:.60}; define it first"
                raise _Misfit("type", cause) from None
            defined = json.decode(answer, type=dict[str, Raw])["slots"]
            self._defined[type] = json.decode(defined, type=dict[str, Slot])
        slots = self._defined[type]
        if name not in slots:
            known = ", ".join(list(slots)[:_MAX_COLUMNS_TOLD])
            raise _Misfit("slot", f"type {type!r} has no slot {name!r:.60}, only {known}")
        return slots[name], cells.for_slot(slots[name], self._habits)

    def _parse(self, fields: dict[str, Any]) -> Record:
        try:
            [record] = parse(encode(fields), self._kind)
            authorise(self._caller, [record])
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
            if (
                it
                and it[-2:] == ".0"
                and field not in self._doubted
                and _WHOLE_NUMBER.fullmatch(it)
            ):
                self._doubted.add(field)
                self._notify(f"a name is text: the {field} {it!r} is not the same as {it[:-2]!r}")

    def _explain(self, row: Row, plan: dict[str, str], misfit: _Misfit) -> BadFile:
        field, cause = misfit.field, misfit.cause
        if field in plan:
            return BadFile.at(row.line, cause, plan[field])
        if field in self._constants:
            return BadFile(f"--set {field}: {cause}")
        have = ", ".join(map(repr, list(row.cells)[:_MAX_COLUMNS_TOLD]))
        if plan and (absent := self._mapped.keys() - self._found):
            cause = f"--map names {self._mapped[min(absent)]!r}, but the columns are {have}"
        elif cause == _EMPTY:
            hint = f"--map {field}=COLUMN or --set {field}=VALUE"
            cause = f"`{field}` is missing; give {hint}. The columns are {have}"
        elif field:
            return BadFile.at(row.line, cause, field)
        return BadFile.at(row.line, cause)


def _leniently(reader: cells.Reader, cell: Any) -> Any:
    """Another spelling of a truth need not be one that the slot takes today."""
    try:
        return reader(cell)
    except ValueError:
        return cell
