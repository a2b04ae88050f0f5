"""What a source's rating and its latest answers allow it, whatever else the fit finds.

A source's past may be good while its present is not: it has collapsed, been scored badly elsewhere,
or just turned. So it has its whole say only at the weight that its record here would give it, and
fitting again cannot give back what a fall has taken.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from gerede.learning.problem import Problem, Standing
from gerede.learning.table import Flags, Floats, Ints, Table, groups, sums

# As ratings do, a record counts beside this many outcomes of one half, up to a cap.
_PRIOR_OUTCOMES = 4
_MAX_WEIGHT = 0.95
# A source that is right less often than this share of chance fades too. Believing the opposite of
# what it says would give it back the power to decide.
_POOR = 0.8
# A turn is looked for among this many of a source's latest resolved answers.
_LATELY = 30
# The log-likelihood ratio that shows one. Chance reaches it in about one record of 10,000.
_TURNED = 9.0


class Standings(NamedTuple):
    """By source."""

    weight: Floats
    outcomes: Floats
    # Its outcomes other than this problem's truths.
    elsewhere: Floats
    # The weight at which it has its whole say.
    due: Floats
    # What is left of its say if it has turned bad, and otherwise 1.
    turn: Floats

    @property
    def presence(self) -> Floats:
        """How much of a voice it is now."""
        return self.turn * (self.weight / self.due) ** 2

    def weight_without(self, source: Ints, right: Flags) -> Floats:
        """About what some sources would weigh, each without one of its outcomes."""
        weight, outcomes = self.weight[source], self.outcomes[source]
        step = (right - weight) * (outcomes > 0) / (outcomes - 1 + _PRIOR_OUTCOMES)
        return np.clip(weight - step, 0, 1)


def earned(right: Floats, resolved: Floats) -> Floats:
    """About the weight that a record gives."""
    return np.minimum(_MAX_WEIGHT, (right + _PRIOR_OUTCOMES / 2) / (resolved + _PRIOR_OUTCOMES))


def standings(problem: Problem, table: Table) -> Standings:
    given = [problem.standings.get(source, Standing()) for source in table.sources]
    weight, outcomes = np.array(given, np.float64).T
    resolved = table.by_source(table.resolved[table.question])
    due = np.maximum(weight, earned(table.by_source(table.right), resolved))
    elsewhere = np.maximum(0, outcomes - resolved)
    return Standings(
        weight, outcomes, elsewhere, np.maximum(due, _POOR / table.breadth), _turns(table)
    )


def _turns(table: Table) -> Floats:
    """Finds the run of latest answers that falls furthest short of each source's earlier ones."""
    rows = table.checked
    rows = rows[np.lexsort((-table.time[table.question[rows]], table.source[rows]))]
    source, right = table.source[rows], table.right[rows]
    age = np.arange(len(rows)) - np.searchsorted(source, source)
    turn, strongest = np.ones(len(table.sources)), np.full(len(table.sources), _TURNED)

    # A run of questions of a kind at which it was always poor is no turn.
    kind = groups(table.topic + 1, table.label_of(table.truth))
    kind = groups(kind[table.question[rows]], source)

    for length in range(5, _LATELY + 1, 5):
        late, early = age < length, age >= length
        before = sums(source, early, len(turn))
        overall = (sums(source, right & early, len(turn)) + 1) / (before + 2)
        usual = (sums(kind, right & early)[kind] + 2 * overall[source]) / (
            sums(kind, early)[kind] + 2
        )
        expected = sums(source, usual * late, len(turn)) / length
        found = sums(source, right & late, len(turn)) / length
        pooled = (before * expected + length * found) / (before + length)
        surprise = length * _divergence(found, pooled) + before * _divergence(expected, pooled)
        turned = (surprise > strongest) & (found < expected)
        strongest[turned] = surprise[turned]
        # What is left of its lead over guessing.
        chance = np.minimum(1 / table.breadth, expected[turned] / 2)
        turn[turned] = (np.maximum(0, found[turned] - chance) / (expected[turned] - chance)) ** 2
    return turn


def _divergence(rate: Floats, base: Floats) -> Floats:
    base = np.clip(base, 1e-9, 1 - 1e-9)
    divergence: Floats = rel_entr(rate, base) + rel_entr(1 - rate, 1 - base)
    return divergence
