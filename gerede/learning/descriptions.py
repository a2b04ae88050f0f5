"""What a fit can tell a person about each source."""

from collections import Counter, defaultdict

import numpy as np

from gerede.learning.blend import Blend
from gerede.learning.says import Says
from gerede.learning.skills import Crowd, spread
from gerede.learning.table import Floats, Ints, Table, favourites, softmax
from gerede.model.learned import UNIT, Description, Mistake, TopicRecord

# Lists are cut short, and long values left out of them, so that a source's piece stays small.
_LISTED = 5
_MAX_TWINS = 20
_MAX_VALUE_CHARS = 200
# For a 95% interval.
_Z = 1.96
# Dropping one source seldom lifts any but the first few candidates to the top.
_CONTENDERS = 3


def describe(crowd: Crowd, blend: Blend, says: Says, family: Ints) -> list[Description]:
    table = crowd.table
    scores = blend.scores[crowd.habits[2]]
    scores[table.checked] = blend.unseen
    scores *= (blend.volume * says.of_row)[:, None]
    totals = spread(table, blend.prior) + table.stated_prior + _added(table, scores)
    chance = softmax(totals, table.start, table.owner)

    answers = np.bincount(table.source)
    resolved = table.by_source(table.resolved[table.question])
    right = np.where(resolved, table.by_source(table.right), table.by_source(chance[table.cell]))
    accuracy, low, high = _wilson(right, np.where(resolved, resolved, answers))
    # A twin that is dropped leaves its voice to the others.
    alone = crowd.share >= crowd.standings.presence[table.source]
    worth = _worth(table, scores * alone[:, None], totals, chance)
    figures = np.rint(UNIT * np.column_stack([accuracy, low, high, worth])).astype(int).tolist()
    mistakes, topics, twins = _mistakes(table), _best_topics(table), _twins(table, family)
    return [
        Description(
            int(answers[n]),
            int(resolved[n]),
            hit,
            least,
            most,
            mistakes[n],
            topics[n],
            twins[n],
            by,
        )
        for n, (hit, least, most, by) in enumerate(figures)
    ]


def _added(table: Table, scores: Floats) -> Floats:
    cells = np.bincount(table.cell, scores[:, -1], len(table.owner)).astype(np.float64)
    for label, column in enumerate(scores.T[:-1]):
        cells[table.start + label] += table.by_question(column)
    return cells


def _wilson(right: Floats, tries: Floats) -> tuple[Floats, Floats, Floats]:
    middle = (right + _Z**2 / 2) / (tries + _Z**2)
    reach = _Z * np.sqrt(np.abs(right * (tries - right)) / tries + _Z**2 / 4) / (tries + _Z**2)
    return right / tries, middle - reach, middle + reach


def _worth(table: Table, scores: Floats, totals: Floats, chance: Floats) -> Floats:
    """The accuracy lost without each source's rows: measured on truths, or else expected."""
    left = totals.copy()
    left[table.none_cells] = -np.inf
    rows = np.arange(len(scores))
    cells, without = [], []
    for _ in range(_CONTENDERS):
        best = favourites(left, table.start, table.owner)
        cell = best[table.question]
        label = np.minimum(cell - table.start[table.question], len(table.labels))
        given = scores[rows, label] * ((label < len(table.labels)) | (cell == table.cell))
        cells.append(cell)
        without.append(left[cell] - given)
        left[best] = -np.inf
    instead = np.array(cells)[np.argmax(without, 0), rows]
    merit = table.accepted * 1.0 if table.resolved.any() else chance
    lost = table.by_source(merit[cells[0]] - merit[instead])
    return lost / (int(table.resolved.sum()) or len(table.start))


def _mistakes(table: Table) -> dict[int, list[Mistake]]:
    wrong = table.checked[~table.right[table.checked]]
    truth = favourites(table.accepted * 1.0, table.start, table.owner)[table.question[wrong]]
    tally: Counter[tuple[int, str, str]] = Counter()
    for source, true, said in np.column_stack(
        [table.source[wrong], truth, table.cell[wrong]]
    ).tolist():
        wanted, given = table.values[true], table.values[said]
        if wanted and given and max(len(wanted), len(given)) <= _MAX_VALUE_CHARS:
            tally[source, wanted, given] += 1
    found: dict[int, list[Mistake]] = defaultdict(list)
    for (source, wanted, given), times in tally.most_common():
        if times > 1 and len(found[source]) < _LISTED:
            found[source].append(Mistake(wanted, given, times))
    return found


def _best_topics(table: Table) -> dict[int, list[TopicRecord]]:
    rows = table.checked[table.topic[table.question[table.checked]] >= 0]
    keys = table.source[rows] * len(table.topics) + table.topic[table.question[rows]]
    pairs, pair, tries = np.unique(keys, return_inverse=True, return_counts=True)
    right = np.bincount(pair, table.right[rows]).astype(np.float64)
    found: dict[int, list[TopicRecord]] = defaultdict(list)
    # By the low end of the interval, so that a short lucky run does not lead.
    for n in np.argsort(-_wilson(right, tries * 1.0)[1], kind="stable"):
        source, topic = divmod(int(pairs[n]), len(table.topics))
        if len(found[source]) < _LISTED:
            found[source].append(TopicRecord(table.topics[topic], int(tries[n]), int(right[n])))
    return found


def _twins(table: Table, family: Ints) -> list[list[str]]:
    members: dict[int, list[str]] = defaultdict(list)
    for source in np.flatnonzero(family):
        members[family[source]].append(table.sources[source])
    return [
        [twin for twin in members[kin][: _MAX_TWINS + 1] if twin != name][:_MAX_TWINS]
        for name, kin in zip(table.sources, family, strict=True)
    ]
