"""Which column of a file gives which field of a record."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from gerede_node.tables.rows import BadFile, Row, folded, is_unnamed, listed

# By write path, the fields that hold what was said. A wide table's cells fill the first.
ANSWERS = {
    "rows": ("value",),
    "resolutions": ("truth",),
    "outcomes": ("score",),
    "opinions": ("vote", "belief", "evidence_for", "evidence_against"),
}
_MAX_DROPPED = 100


class Plan(NamedTuple):
    """By field, the columns and the constants of one record."""

    columns: dict[str, str]
    constants: Mapping[str, str] = {}


@dataclass
class Layout:
    """A field comes from its constant, its mapped column, or else the column of its own name."""

    mapped: Mapping[str, str]
    constants: Mapping[str, str]
    # By field: what to read in place of some of its cells.
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # The field that the headings of all other columns fill. Each cell is then a record.
    wide: str | None = None
    ignored: Collection[str] = ()
    # If not, a null `value` is a gap.
    null_clears: bool = True
    # If not, only mapped columns fill fields.
    by_own_name: bool = True

    def columns(self, path: str, fields: Collection[str]) -> "Columns":
        fields = dict.fromkeys(fields)
        for name in (*self.mapped, *self.constants, *self.codes, *filter(None, [self.wide])):
            if name not in fields:
                problem = f"{path} have no field {name!r}, only {', '.join(fields)}"
                if self.mapped.get(name) in fields:
                    problem += f". The field comes first: --map {self.mapped[name]}={name}"
                raise BadFile(problem)
        if not self.wide:
            return Columns(self, fields, None)
        if path not in ANSWERS:
            raise BadFile(f"--wide goes with {', '.join(ANSWERS)}")
        answer = ANSWERS[path][0]
        if self.wide == answer:
            raise BadFile("--wide takes the field that the headings fill, such as source")
        if both := {self.wide, answer} & {*self.mapped, *self.constants}:
            raise BadFile(f"--wide fills `{min(both)}`, so leave that out of --map and --set")
        return Columns(self, [it for it in fields if it not in (self.wide, answer)], answer)


class Columns:
    """A layout, applied to one file."""

    def __init__(self, layout: Layout, fields: Collection[str], spread: str | None) -> None:
        """`spread` is the field that a wide table's cells fill."""
        self._layout, self._spread = layout, spread
        self._ignored = {folded(column): column for column in layout.ignored}
        self._wanted = {field: folded(column) for field, column in layout.mapped.items()}
        taken = {*layout.mapped, *layout.constants, *self._wanted.values(), *self._ignored}
        if layout.by_own_name:
            self._wanted |= {field: field for field in fields if field not in taken}
        self._plans = lru_cache(256)(self._match)
        # The fields that some row has had a column for.
        self.found: set[str] = set()
        self._seen: set[str] = set()
        self._dropped: dict[str, None] = {}
        self._headings: dict[str, None] = {}

    def is_wanted(self, column: str) -> bool:
        return folded(column) in self._wanted.values()

    @property
    def absent(self) -> str | None:
        """A mapped column that no row has had so far."""
        mapped = self._layout.mapped
        return min((mapped[field] for field in mapped.keys() - self.found), default=None)

    def plans(self, row: Row) -> list[Plan]:
        try:
            return self._plans(tuple(row.cells))
        except ValueError as error:
            raise BadFile.at(row.place, str(error)) from None

    def finish(self, notify: Callable[[str], None]) -> None:
        if self.absent:
            raise BadFile(f"no line has {self.absent!r}, which --map names")
        if self._layout.by_own_name and (unseen := self._ignored.keys() - self._seen):
            raise BadFile(f"no line has {self._ignored[min(unseen)]!r}, which --ignore names")
        if self._headings:
            notify(f"each of these columns is a {self._layout.wide}: {listed(self._headings)}")
        if self._dropped:
            notify(f"dropped, as mapped to no field: {listed(self._dropped)}")

    def _match(self, columns: tuple[str, ...]) -> list[Plan]:
        wide, constants = self._layout.wide, self._layout.constants
        by_name: dict[str, str] = {}
        for column in columns:
            first = by_name.setdefault(name := folded(column), column)
            if first != column and name not in self._ignored and (wide or self.is_wanted(column)):
                raise ValueError(f"the header has this column twice: {first!r:.60}")
        self._seen.update(self._ignored.keys() & by_name)
        shared = {field: by_name[name] for field, name in self._wanted.items() if name in by_name}
        others = [it for name, it in by_name.items() if name not in self._ignored]
        others = [it for it in others if it not in shared.values()]
        plans = [Plan(shared, constants)]
        if wide and self._spread:
            # A column that a constant overrides is still that field's.
            fields = constants if self._layout.by_own_name else ()
            headings = [it for it in others if not is_unnamed(it) and folded(it) not in fields]
            plans = [Plan({**shared, self._spread: it}, {**constants, wide: it}) for it in headings]
            others = [it for it in others if it not in headings]
            _remember(self._headings, headings)
        _remember(self._dropped, others)
        self.found.update(shared, *(plan.columns for plan in plans))
        return plans


def _remember(told: dict[str, None], columns: list[str]) -> None:
    told |= dict.fromkeys(columns[: max(0, _MAX_DROPPED - len(told))])
