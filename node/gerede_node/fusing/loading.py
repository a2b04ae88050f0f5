"""Bringing the answers and the truths from their files to a panel."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import UNSET

from gerede.model.likeness import number
from gerede.model.slots import meaning
from gerede.panel import SLOT, TYPE, Panel
from gerede.records import kinds
from gerede.records.roles import OWNER
from gerede.records.values import spelling
from gerede_node.fusing.roles import FIELDS, Ask, Casting, is_usual
from gerede_node.tables import formats
from gerede_node.tables.habits import Habits
from gerede_node.tables.layout import Layout
from gerede_node.tables.mapping import Destination, Mapper
from gerede_node.tables.rows import BadFile, Reading, Row, Tally, folded, is_unnamed, listed

# They are all held in memory.
MAX_ANSWERS = 2_000_000
_SAMPLED_ROWS = 1000
# More numbers than this are hardly the names of classes.
_MAX_CLASSES = 20


class _Table(NamedTuple):
    casting: Casting
    rows: Iterator[Row]
    habits: Habits
    notify: Callable[[str], None]


@dataclass
class Loader:
    slot: kinds.Slot
    # These two are by role.
    mapped: Mapping[str, str]
    codes: Mapping[str, Mapping[str, str]]
    ignored: Collection[str]
    habits: Habits
    ask: Ask
    # Shows the progress through a file.
    track: Callable[[BinaryIO, Iterable[Row]], Iterator[Row]]
    notices: list[str] = field(default_factory=list)

    def load(self, answers: BinaryIO, truths: BinaryIO | None, is_wide: bool) -> Panel:
        panel = Panel(self.slot)
        with self._open(answers, self.habits) as table:
            named = [name for role, name in self.mapped.items() if role != "truth" or not truths]
            table.casting.require("--map", named)
            table.casting.require("--ignore", self.ignored)
            table.casting.for_answers(is_wide, self.slot.mode == "estimate")
            if strangers := table.casting.strangers:
                cause = f"left out, as unlike the other columns: {listed(strangers)}"
                table.notify(f"{cause}; --wide takes every column for a source")
            kept: list[Row] = []
            if not truths and "truth" in table.casting.columns:
                table = table._replace(rows=_keeping(table, kept))
            labels = self._hear(panel, table)
            if kept:
                self._resolve(panel, table._replace(rows=iter(kept)), labels)
        if truths:
            # A sheet's name is that of the answers.
            with self._open(truths, replace(self.habits, sheet=None)) as table:
                table.casting.require("--map", filter(None, [self.mapped.get("truth")]))
                table.casting.for_truths()
                self._resolve(panel, table, labels)
        return panel

    @contextmanager
    def _open(self, file: BinaryIO, habits: Habits) -> Iterator[_Table]:
        """Whatever is told of the file, or raised, names it."""
        name, habits = name_of(file), replace(habits)
        mapped = {*map(folded, self.mapped.values())}

        def notify(notice: str) -> None:
            self.notices.append(f"{name}: {notice}")

        try:
            reading = Reading(habits, lambda it: is_usual(it) or folded(it) in mapped, notify)
            rows = formats.read(file, reading)
            sample = list(islice(rows, _SAMPLED_ROWS))
            casting = Casting(sample, self.mapped, self.ignored, self.ask)
            yield _Table(casting, self.track(file, chain(sample, rows)), habits, notify)
        except BadFile as error:
            raise BadFile(f"{name}: {error}") from None

    def _hear(self, panel: Panel, table: _Table) -> set[str | None]:
        """Returns the meanings of all the labels."""
        rows: list[kinds.Row] = []
        for place, row in self._records(table, "rows", [it for it in FIELDS if it != "truth"]):
            assert isinstance(row, kinds.Row)
            rows.append(row)
            if len(rows) > MAX_ANSWERS:
                raise BadFile.at(place, f"there are over {MAX_ANSWERS:,} answers; import them")
        for row in sorted(rows, key=lambda it: it.at.timestamp() if it.at else inf):
            panel.hear(row)
        if again := len(rows) - len({(it.case, it.source) for it in rows}):
            table.notify(f"answers that their source has given again, and so replaced: {again:,}")
        values = {spelling(it.value) for it in rows}
        is_many = self.slot.mode == "fused" and len(values) > _MAX_CLASSES
        if is_many and all(number(it) is not None for it in values):
            table.notify("each number is its own answer; if near ones agree, give --numbers")
        return {meaning(self.slot, it) for it in values}

    def _resolve(self, panel: Panel, table: _Table, labels: set[str | None]) -> None:
        truths: dict[str, tuple[str, str | None]] = {}
        unasked = Tally()
        for place, it in self._records(table, "resolutions", ["item", "truth"]):
            assert isinstance(it, kinds.Resolution) and it.case
            truth = meaning(self.slot, spelling(it.truth))
            if it.case in truths:
                if truths[it.case][1] != truth:
                    cause = f"{it.case!r:.60} has another truth at {truths[it.case][0]}"
                    raise BadFile.at(place, cause)
            elif it.case in panel:
                truths[it.case] = place, truth
                panel.resolve(it)
            else:
                unasked.add(f"{place}, {it.case!r:.60}")
        if not truths:
            raise BadFile(f"none of its items has an answer; see {unasked.first}")
        if self.slot.mode == "fused" and labels.isdisjoint(it for _, it in truths.values()):
            table.notify("no truth is among the labels; to match them, give --recode truth:OLD=NEW")
        if unasked:
            table.notify(f"truths that are skipped, as their item has no answer: {unasked}")

    def _records(
        self, table: _Table, path: str, roles: list[str]
    ) -> Iterator[tuple[str, kinds.Record]]:
        casting, are_truths = table.casting, path == "resolutions"
        columns = {role: casting.columns[role] for role in roles if role in casting.columns}
        is_wide = casting.is_wide and not are_truths
        sources = [it for it in casting.free if not is_unnamed(it)] if is_wide else []
        taken = {*map(folded, [*columns.values(), *sources])}
        others = [it for it in casting.every if folded(it) not in taken]
        table.notify(", ".join(f"the {role} is {it!r}" for role, it in columns.items()))
        layout = Layout(
            {FIELDS[role]: column for role, column in columns.items()},
            {"type": TYPE, "slot": SLOT} | ({"source": "truth"} if are_truths else {}),
            {FIELDS[role]: it for role, it in self.codes.items() if role in roles},
            "source" if is_wide else None,
            others,
            null_clears=False,
            by_own_name=False,
        )
        destination = Destination(OWNER, {TYPE: {SLOT: self.slot}}.get)
        return Mapper(path, layout, destination, table.habits, table.notify).records(table.rows)


def name_of(file: BinaryIO) -> str:
    return Path(str(getattr(file, "name", "<stdin>"))).name


def _keeping(table: _Table, kept: list[Row]) -> Iterator[Row]:
    """The rows. Those that have a truth are also `kept`."""
    for row in table.rows:
        if row.cells.get(table.casting.columns["truth"]) not in (None, UNSET, ""):
            kept.append(row)
        yield row
