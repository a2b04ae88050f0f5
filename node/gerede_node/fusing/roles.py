"""Telling from a table's first rows which columns hold the item, source, label and truth."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from msgspec import UNSET

from gerede_node.tables.cells import likeness
from gerede_node.tables.rows import BadFile, Row, folded, is_unnamed, listed

# By role, its field in a record.
FIELDS = {"item": "case", "source": "source", "label": "value", "truth": "truth"}
FIELDS |= {it: it for it in ("belief", "topic", "at")}

# By role, the usual names without their separators. A later pattern yields to an earlier one.
_USUAL = {
    "item": (
        r"(item|task|case|example|sample|instance|unit)(id|name|no)?"
        r"|(q|question|hit|doc|document|image|problem|prompt|tweet|object|subject)id",
        r"id|idx|index|uid|uuid|question|problem|prompt|image|file|filename|url|text|input\..*",
    ),
    "source": (
        r"(worker|annotator|rater|label+er|coder|grader|reviewer|judge|model|agent|contributor"
        r"|performer|respondent|voter|user|system|llm|source)(id|name)?",
    ),
    "label": (
        r"label|answer|value|response|prediction|pred|vote|rating|annotation|judge?ment|choice"
        r"|verdict|answer\..*",
        r"output|class|category|score|grade|estimate",
    ),
    "truth": (
        r"(truth|groundtruth|gt|gold|golden|reference|expected|target)(label|answer|value)?"
        r"|(true|correct)(label|answer|value)|answerkey|ytrue",
    ),
    **{it: (it,) for it in ("belief", "topic", "at")},
}
# A source agrees with another on at least this share of the rows. A text or an id does not.
_LEAST_AGREEMENT = 0.02
# Or, where sources seldom meet, others give this share of its labels too.
_LEAST_OVERLAP = 0.25
# A wide table has a row for each item, give or take this share of them.
_WIDE_REPEATS = 0.1

# Is given a role, why it is in doubt and the columns, and returns one of them or raises.
Ask = Callable[[str, str, list[str]], str]


def is_usual(column: str) -> bool:
    return any(_matches(pattern, column) for it in _USUAL.values() for pattern in it)


def _matches(pattern: str, column: str) -> bool:
    return re.fullmatch(pattern, folded(column).replace("_", "")) is not None


class Casting:
    """By role, the `columns` of one file. What the user has `mapped` stands."""

    def __init__(
        self, sample: list[Row], mapped: Mapping[str, str], ignored: Collection[str], ask: Ask
    ) -> None:
        if not sample:
            raise BadFile("the file has no rows")
        self._sample, self._ask = sample, ask
        self.every = list(dict.fromkeys(it for row in sample for it in row.cells))
        self._ignored = {*map(folded, ignored)}
        named = {folded(it): it for it in self.every}
        self.columns = {
            role: named[folded(it)] for role, it in mapped.items() if folded(it) in named
        }
        self.is_wide = False
        # The columns of a wide table that seem to be no sources.
        self.strangers: list[str] = []

    def require(self, option: str, columns: Iterable[str]) -> None:
        for column in columns:
            if folded(column) not in map(folded, self.every):
                raise BadFile(
                    f"{option} names {column!r}, but the columns are {listed(self.every)}"
                )

    def for_answers(self, is_wide: bool, are_numbers: bool) -> None:
        for role in ("truth", "belief", "topic", "at"):
            self._find(role)
        is_item_given = "item" in self.columns
        self._need("item")
        named = [role for role in ("source", "label") if role in self.columns or self._usual(role)]
        if is_wide or (not named and len(self.free) > 1 and self._repeats() < _WIDE_REPEATS):
            self.is_wide = True
            if not is_wide and not are_numbers:
                self.strangers = self._find_strangers()
                self._ignored.update(map(folded, self.strangers))
        else:
            self._need("source")
            self._need("label")
            if not is_item_given and self.free and not self._repeats():
                self._doubt_item()

    def for_truths(self) -> None:
        # A column that is the label among the answers may be the truth here.
        self.columns = {role: it for role, it in self.columns.items() if role in ("item", "truth")}
        self._need("item")
        self._find("truth")
        if "truth" not in self.columns and len(free := self._usual("label") or self.free) == 1:
            [self.columns["truth"]] = free
        self._need("truth")

    @property
    def free(self) -> list[str]:
        """The columns that have no role yet, and are not ignored."""
        taken = {*self._ignored, *map(folded, self.columns.values())}
        return [it for it in self.every if folded(it) not in taken]

    def _usual(self, role: str) -> list[str]:
        tiers = ([it for it in self.free if _matches(pattern, it)] for pattern in _USUAL[role])
        return next(filter(None, tiers), [])

    def _find(self, role: str) -> None:
        if role not in self.columns and (found := self._usual(role)):
            doubt = f"the {role} may be any of {listed(found)}"
            self.columns[role] = self._ask(role, doubt, found) if found[1:] else found[0]

    def _need(self, role: str) -> None:
        self._find(role)
        if role not in self.columns:
            doubt = f"no column has a usual name for the {role}"
            if not self.free:
                raise BadFile(f"no column is left for the {role}: there are {listed(self.every)}")
            self.columns[role] = self._ask(role, f"{doubt}, among {listed(self.free)}", self.free)

    def _repeats(self, column: str | None = None) -> float:
        """The share of rows whose item an earlier row has."""
        items = [str(row.cells.get(column or self.columns["item"])) for row in self._sample]
        return 1 - len(set(items)) / len(items)

    def _doubt_item(self) -> None:
        """An `id` that never comes twice may be the row's own, and another column the item."""
        taken = self.columns["item"]
        if not _matches(_USUAL["item"][0], taken) and (
            rivals := [*filter(self._repeats, self.free)]
        ):
            doubt = f"{taken!r} differs in every row, so the item may be one of {listed(rivals)}"
            self.columns["item"] = self._ask("item", doubt, [taken, *rivals])

    def _find_strangers(self) -> list[str]:
        """A column of questions or of notes must not pass for one more source."""
        said: Counter[str] = Counter()
        agreed: Counter[str] = Counter()
        free = {it for it in self.free if not is_unnamed(it)}
        values: dict[str, set[str]] = {it: set() for it in free}
        for row in self._sample:
            labels = {it: _label(cell) for it, cell in row.cells.items() if it in free}
            votes = Counter(labels.values())
            for column, label in labels.items():
                if label is not None:
                    values[column].add(label)
                    said[column] += 1
                    agreed[column] += votes[label] > 1
        users = Counter(label for it in values.values() for label in it)
        strangers = [
            column
            for column in said
            if agreed[column] < _LEAST_AGREEMENT * said[column]
            and sum(users[it] > 1 for it in values[column]) < _LEAST_OVERLAP * len(values[column])
        ]
        if strangers and len(said) - len(strangers) < 2:
            raise BadFile(
                f"the columns {listed(said)} have no answers in common. If each row is one answer,"
                " give --map source=COLUMN --map label=COLUMN; if each column is a source, --wide"
            )
        return strangers


def _label(cell: Any) -> str | None:
    return None if cell is UNSET or cell is None else likeness(str(cell))
