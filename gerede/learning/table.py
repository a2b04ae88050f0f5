"""A problem as arrays, in an order that depends only on its content.

Each question has a run of *cells*, one for each candidate: the labels, then any other values that
were given, then "none of these". A row's *scores* are one number for each label and a last one for
its own value, if that is no label. So free text is simply the case of no labels.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gerede.learning.problem import Problem, Question
from gerede.model.learned import CLAIM_LABELS, OPEN_BREADTH, UNIT, bounded

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Amounts = Floats | Ints | Flags

# Confusions cost the square of this for each source. More labels are learnt like free text.
MAX_LABELS = 16
# A slot that fixes no values has labels all the same, if a few values make up this much of it.
_LABELLED = 0.95
# A value is a label once it has come up in this many questions.
_RECURRING = 3
# A fit names no longer value, so that its head and each of its pieces stay small.
MAX_VALUE_CHARS = 200


class Specialities(NamedTuple):
    """The pairs of a source and a topic that have a resolved row, and each row's pair or -1."""

    source: Ints
    topic: Ints
    of_row: Ints


@dataclass(frozen=True)
class Table:
    claims: bool
    labels: list[str]
    # Whether a value that is no label can be true.
    open: bool
    breadth: int
    sources: list[str]
    topics: list[str]
    # By question. The topic is -1 if it has none; `start` is its first cell.
    topic: Ints
    time: Ints
    resolved: Flags
    start: Ints
    # By cell. The value of "none of these" is None.
    values: list[str | None]
    owner: Ints
    accepted: Flags
    stated_prior: Floats
    # By row, in order of question and source.
    question: Ints
    source: Ints
    cell: Ints
    evidence: Ints

    @cached_property
    def label(self) -> Ints:
        """By row. Values that are no label count as one more."""
        return self.label_of(self.cell)

    @cached_property
    def truths(self) -> int:
        return int(self.resolved.sum())

    @cached_property
    def truth(self) -> Ints:
        """By question: its first accepted cell, if it is resolved."""
        return favourites(self.accepted.astype(float), self.start, self.owner)

    @cached_property
    def specialities(self) -> Specialities:
        topic, width = self.topic[self.question], max(1, len(self.topics))
        keys = np.where(topic < 0, -1, self.source * width + topic)
        pairs = np.setdiff1d(keys[self.checked], [-1])
        of_row = np.where(np.isin(keys, pairs), np.searchsorted(pairs, keys), -1)
        return Specialities(pairs // width, pairs % width, of_row)

    @cached_property
    def label_cells(self) -> Ints:
        return self.start[:, None] + np.arange(len(self.labels))

    @cached_property
    def none_cells(self) -> Ints:
        ends = np.append(self.start[1:], len(self.owner))
        return ends - 1 if self.open else ends[:0]

    @cached_property
    def checked(self) -> Ints:
        """The rows of resolved questions."""
        return np.flatnonzero(self.resolved[self.question])

    @cached_property
    def right(self) -> Flags:
        return self.accepted[self.cell]

    def label_of(self, cells: Ints) -> Ints:
        labels: Ints = np.minimum(cells - self.start[self.owner[cells]], len(self.labels))
        return labels

    def spread(self, prior: Floats) -> Floats:
        """By cell, from a number for each label and a last one for "none of these"."""
        cells = np.zeros(len(self.owner))
        cells[self.label_cells] = prior[:-1]
        cells[self.none_cells] = prior[-1]
        return cells

    def by_source(self, amounts: Amounts) -> Floats:
        return sums(self.source, amounts, len(self.sources))

    def by_question(self, amounts: Amounts) -> Floats:
        return sums(self.question, amounts, len(self.start))

    def placed(self, rows: Ints, scores: Floats) -> csr_array:
        """The scores of some rows, with a line for each cell and a column for each of the rows."""
        cells = np.column_stack([self.label_cells[self.question[rows]], self.cell[rows]])
        lines = np.arange(len(rows) + 1) * cells.shape[1]
        shape = len(rows), len(self.owner)
        return csr_array((scores.ravel(), cells.ravel(), lines), shape=shape).T.tocsr()


def sums(group: Ints, amounts: Amounts, size: int = 0) -> Floats:
    return np.bincount(group, amounts, size).astype(np.float64)


def units(numbers: Floats) -> list[int]:
    return [round(number * UNIT) for number in numbers.tolist()]


def groups(major: Ints, minor: Ints) -> Ints:
    """Numbers the distinct pairs."""
    return np.unique(major * (minor.max(initial=0) + 1) + minor, return_inverse=True)[1]


def wilson(right: Floats, tries: Floats, errors: float = 1.96) -> tuple[Floats, Floats]:
    """Wilson's interval for a rate, this many standard errors wide each way: 95% by default."""
    middle = right + errors**2 / 2
    reach = errors * np.sqrt(np.abs(right * (tries - right)) / tries + errors**2 / 4)
    return (middle - reach) / (tries + errors**2), (middle + reach) / (tries + errors**2)


def softmax(scores: Floats, start: Ints, owner: Ints) -> Floats:
    """Within each run of cells."""
    odds = np.exp(scores - np.maximum.reduceat(scores, start)[owner])
    shares: Floats = odds / np.add.reduceat(odds, start)[owner]
    return shares


def favourites(scores: Floats, start: Ints, owner: Ints) -> Ints:
    """The first of the best cells in each run."""
    best = scores == np.maximum.reduceat(scores, start)[owner]
    return np.minimum.reduceat(np.where(best, np.arange(len(scores)), len(scores)), start)


def tabulate(problem: Problem) -> Table:
    lessons = _lessons(problem)
    questions = [question for _, question in lessons]
    fixed = sorted(CLAIM_LABELS if problem.claims else set(problem.labels or ()))
    closed = 2 <= len(fixed) <= MAX_LABELS and max(map(len, fixed)) <= MAX_VALUE_CHARS
    labels = fixed if closed else _habitual_labels(questions)
    sources = _numbered({source for it in questions for source, _, _ in it.rows})
    topics = _numbered({it.topic for it in questions if it.topic is not None})

    values: list[str | None] = []
    start: list[int] = []
    accepted: list[bool] = []
    cell: list[int] = []
    for it in questions:
        others = sorted({value for _, value, _ in it.rows}.difference(labels))
        cells = {value: n for n, value in enumerate(labels + others, len(values))}
        start.append(len(values))
        cell += [cells[value] for _, value, _ in it.rows]
        values += cells
        accepted += (found := [value in (it.truths or ()) for value in cells])
        if not closed:
            values.append(None)
            accepted.append(it.truths is not None and not any(found))

    every = np.arange(len(questions))
    stated_prior = np.zeros(len(values))
    if problem.claims:
        rate = np.array([bounded(it.base_rate) for it in questions])
        stated_prior[_ints(start) + 1] = np.log(rate / (1 - rate))
    owner = np.repeat(every, np.diff([*start, len(values)]))
    return Table(
        claims=problem.claims,
        labels=labels,
        open=not closed,
        breadth=len(labels) or OPEN_BREADTH,
        sources=list(sources),
        topics=list(topics),
        topic=_ints([-1 if it.topic is None else topics[it.topic] for it in questions]),
        time=_ints([time for time, _ in lessons]),
        resolved=sums(owner, np.array(accepted, bool), len(questions)) > 0,
        start=_ints(start),
        values=values,
        owner=owner,
        accepted=np.array(accepted, bool),
        stated_prior=stated_prior,
        question=np.repeat(every, _ints([len(it.rows) for it in questions])),
        source=_ints([sources[source] for it in questions for source, _, _ in it.rows]),
        cell=_ints(cell),
        evidence=_ints([min(evidence, 2**62) for it in questions for _, _, evidence in it.rows]),
    )


def _lessons(problem: Problem) -> list[tuple[int, Question]]:
    """The questions that can teach something, by name, each with its place in time."""
    lessons = []
    for time, it in enumerate(problem.questions):
        rows = sorted(row for row in it.rows if row[2] > 0)
        if len(rows) >= (2 if it.truths is None else 1):
            lessons.append((time, Question(it.name, rows, it.truths, it.topic, it.base_rate)))
    return sorted(lessons, key=lambda lesson: lesson[1].name)


def _habitual_labels(questions: list[Question]) -> list[str]:
    seen = Counter(value for it in questions for value in {value for _, value, _ in it.rows})
    commonest = sorted(seen, key=lambda value: (-seen[value], value))[:MAX_LABELS]
    labels = {
        value for value in commonest if seen[value] >= _RECURRING and len(value) <= MAX_VALUE_CHARS
    }
    labelled = [value in labels for it in questions for _, value, _ in it.rows]
    return sorted(labels) if len(labels) > 1 and sum(labelled) >= _LABELLED * len(labelled) else []


def _numbered(names: set[str]) -> dict[str, int]:
    return {name: n for n, name in enumerate(sorted(names))}


def _ints(numbers: list[int]) -> Ints:
    return np.array(numbers, np.int64)
