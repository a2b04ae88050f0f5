"""What each source adds to the others: overall, in each topic, and by the firmness of its belief.

The views take sources one at a time. Here they compete, so that many weak ones which err alike
lose their say to the few that know better. How far says may differ is chosen by cross-validation,
and with few truths they hardly do.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from gerede.learning.blend import Blend
from gerede.learning.regression import Choices, Prior
from gerede.learning.skills import Crowd, spread
from gerede.learning.table import Floats, Ints, softmax, sums
from gerede.model.learned import firmness

_PARTS = 5
# The spreads tried for sources' says, and then for their says in topics.
_SOURCE_SPREADS = (0.01, 0.3, 1.0, 3.0)
_TOPIC_SPREADS = (0.5, 2.0)
_NO_SPREAD = 0.001
# Every source keeps a little say, for the questions that its betters leave unanswered.
_MIN_SAY = 0.02
# A source with less presence than this may lose say, but not gain any.
_DOUBTED = 0.7
_SHARP = 0.5


class Says(NamedTuple):
    # By source.
    say: Floats
    lean: Floats
    usual: Floats
    # By pair of source and topic.
    pairs: Ints
    in_topic: Floats
    # By row.
    of_row: Floats
    # By cell of a resolved question: its probability while the question was held out.
    held_out: Floats


def says(crowd: Crowd, blend: Blend) -> Says:
    table, count = crowd.table, len(crowd.table.sources)
    rows, topic = table.checked, table.topic[table.question]
    amounts, amount = np.unique(table.evidence, return_inverse=True)
    firm = np.array([firmness(it) for it in amounts.tolist()])[amount]
    usual = table.by_source(firm) / np.bincount(table.source)
    keys = np.where(topic < 0, -1, table.source * len(table.topics) + topic)
    pairs = np.setdiff1d(keys[rows], [-1])

    # A row's say is linear in the coefficients: its source's, its source's lean, and its topic's.
    every, paired = np.arange(len(firm)), np.flatnonzero(np.isin(keys, pairs))
    in_topic = np.ones(len(paired)), (paired, np.searchsorted(pairs, keys[paired]))
    design = csr_array(
        hstack(
            [
                csr_array((np.ones(len(firm)), (every, table.source))),
                csr_array((np.round(firm / usual[table.source] - 1, 9), (every, table.source))),
                csr_array(in_topic, shape=(len(firm), len(pairs))),
            ]
        )
    )
    design.eliminate_zeros()
    features = table.placed(rows, blend.unseen * blend.volume[rows, None]) @ design[rows]
    offset = spread(table, blend.prior) + table.stated_prior
    choices = Choices(features, offset, table.accepted, table.owner)

    doubted = crowd.standings.presence < _DOUBTED
    centre = np.r_[np.ones(2 * count), np.zeros(len(pairs))]
    low = np.r_[np.full(count, _MIN_SAY), np.zeros(count), np.full(len(pairs), -np.inf)]
    high = np.where(
        np.r_[doubted, doubted, doubted[pairs // max(1, len(table.topics))]], centre, np.inf
    )

    def prior(by_source: float, by_topic: float) -> Prior:
        spreads = np.repeat([by_source, max(1.0, by_source), by_topic], [count, count, len(pairs)])
        return Prior(centre, spreads, low, high)

    found, held_out = centre, np.zeros(0)
    if len(rows):
        trials = _Trials(choices.only(table.resolved[table.owner]))
        losses = [trials.run(prior(it, _NO_SPREAD)) for it in _SOURCE_SPREADS]
        for by_topic in _TOPIC_SPREADS if len(pairs) else ():
            trials.run(prior(_SOURCE_SPREADS[np.argmin(losses)], by_topic))
        found, held_out = trials.averaged()
    say, lean, by_topic = np.split(found, [count, 2 * count])
    return Says(say, lean / usual, usual, pairs, by_topic, np.maximum(0, design @ found), held_out)


class _Trials:
    """Priors tried on held-out questions, and averaged by how well they did."""

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._start = np.flatnonzero(np.diff(choices.owner, prepend=-1))
        self._parts = [choices.owner % _PARTS == part for part in range(_PARTS)]
        self._losses: list[float] = []
        self._coefficients: list[Floats] = []
        self._scores: list[Floats] = []

    def run(self, prior: Prior) -> float:
        scores = np.zeros(len(self._choices.owner))
        for held in self._parts:
            found = self._choices.only(~held).regress(prior)
            scores[held] = self._choices.scores(found)[held]
        right = sums(self._choices.owner, self._chances(scores) * self._choices.accepted)
        self._losses.append(-np.log(right + 1e-300).sum())
        self._coefficients.append(self._choices.regress(prior))
        self._scores.append(scores)
        return self._losses[-1]

    def averaged(self) -> tuple[Floats, Floats]:
        """The coefficients, and each cell's held-out probability."""
        odds = np.exp((min(self._losses) - np.array(self._losses)) * _SHARP)
        odds /= odds.sum()
        return odds @ self._coefficients, self._chances(odds @ self._scores)

    def _chances(self, scores: Floats) -> Floats:
        return softmax(scores, self._start, self._choices.owner)
