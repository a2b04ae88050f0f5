"""What a fit can tell a person about each source."""

from collections import Counter, defaultdict

import numpy as np

from gerede.learning.blend import Blend
from gerede.learning.says import Says
from gerede.learning.skills import Crowd
from gerede.learning.table import (
    MAX_VALUE_CHARS,
    Floats,
    Ints,
    Table,
    favourites,
    softmax,
    sums,
    units,
    wilson,
)
from gerede.model.learned import Description, Mistake, TopicRecord

# Lists are cut short, so that a source's piece stays small.
_LISTED = 5
_MAX_TWINS = 20
# Dropping one source seldom lifts any but the first few candidates to the top.
_CONTENDERS = 3


def describe(crowd: Crowd, blend: Blend, says: Says, family: Ints) -> list[Description]:
    """By source."""
    table = crowd.table
    scores = blend.scores[crowd.habits.of_row]
    scores[table.checked] = blend.unseen
    scores *= (blend.volume * says.of_row)[:, None]
    totals = table.spread(says.prior) + table.stated_prior + _added(table, scores)
    chance = softmax(totals, table.start, table.owner)
    # A twin that is dropped leaves its voice to the others.
    scores[crowd.share < crowd.standings.presence[table.source]] = 0

    answers = np.bincount(table.source)
    resolved = table.by_source(table.resolved[table.question])
    right = np.where(resolved, table.by_source(table.right), table.by_source(chance[table.cell]))
    tries = np.where(resolved, resolved, answers)
    low, high = wilson(right, tries)
    fields = zip(
        answers.tolist(),
        resolved.astype(int).tolist(),
        units(right / tries),
        units(low),
        units(high),
        _mistakes(table),
        _best_topics(table),
        _twins(table, family),
        units(_worth(table, scores, totals, chance)),
        strict=True,
    )
    return [Description(*it) for it in fields]


def _added(table: Table, scores: Floats) -> Floats:
    cells = sums(table.cell, scores[:, -1], len(table.owner))
    for label, column in enumerate(scores.T[:-1]):
        cells[table.start + label] += table.by_question(column)
    return cells


def _worth(table: Table, scores: Floats, totals: Floats, chance: Floats) -> Floats:
    """The accuracy lost without each source's rows: measured on truths, or else expected."""
    left = totals.copy()
    left[table.none_cells] = -np.inf
    rows = np.arange(len(scores))
    cells, without = [], []
    for _ in range(_CONTENDERS):
        best = favourites(left, table.start, table.owner)
        cell, label = best[table.question], table.label_of(best)[table.question]
        given = scores[rows, label] * ((label < len(table.labels)) | (cell == table.cell))
        cells.append(cell)
        without.append(left[cell] - given)
        left[best] = -np.inf
    instead = np.array(cells)[np.argmax(without, 0), rows]
    merit = table.accepted * 1.0 if table.truths else chance
    return table.by_source(merit[cells[0]] - merit[instead]) / (table.truths or len(table.start))


def _mistakes(table: Table) -> list[list[Mistake]]:
    wrong = table.checked[~table.right[table.checked]]
    slips = np.c_[table.source[wrong], table.truth[table.question[wrong]], table.cell[wrong]]
    tally = Counter(
        (source, table.values[truth], table.values[said]) for source, truth, said in slips.tolist()
    )
    found: list[list[Mistake]] = [[] for _ in table.sources]
    for (source, truth, said), times in tally.most_common():
        listable = len(found[source]) < _LISTED and times > 1
        if listable and truth and said and max(len(truth), len(said)) <= MAX_VALUE_CHARS:
            found[source].append(Mistake(truth, said, times))
    return found


def _best_topics(table: Table) -> list[list[TopicRecord]]:
    source, topic, of_row = table.specialities
    rows = table.checked[of_row[table.checked] >= 0]
    right, tries = sums(of_row[rows], table.right[rows]), np.bincount(of_row[rows])
    found: list[list[TopicRecord]] = [[] for _ in table.sources]
    # By the low end of the interval, so that a short lucky run does not lead.
    for n in np.argsort(-wilson(right, tries.astype(float))[0], kind="stable"):
        if len(records := found[source[n]]) < _LISTED:
            records.append(TopicRecord(table.topics[topic[n]], int(tries[n]), int(right[n])))
    return found


def _twins(table: Table, family: Ints) -> list[list[str]]:
    members: dict[int, list[str]] = defaultdict(list)
    for source in np.flatnonzero(family):
        members[family[source]].append(table.sources[source])
    return [
        [twin for twin in members[kin][: _MAX_TWINS + 1] if twin != name][:_MAX_TWINS]
        for name, kin in zip(table.sources, family, strict=True)
    ]
