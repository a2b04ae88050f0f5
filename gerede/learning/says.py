"""What each source adds to the others: overall, in each topic, and by the firmness of its belief.

The views take sources one at a time. Here they compete, so that many weak ones which err alike
lose their say to the few that know better. How far says may differ is chosen by cross-validation,
and with few truths they hardly do.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from gerede.learning.blend import Blend
from gerede.learning.regression import Choices, Prior, Trial
from gerede.learning.skills import Crowd
from gerede.learning.table import Floats, Ints, Table
from gerede.model.learned import firmness

# The spreads tried for sources' says, and then for their says in topics.
_SOURCE_SPREADS = (0.01, 0.5, 2.0, 6.0, 20.0)
_TOPIC_SPREADS = (0.001, 0.5, 2.0)
# Freer says have to prove themselves: each step up must gain this much log-likelihood.
_HANDICAP = 2.0
_LEAN_SPREAD = 1.0
_PRIOR_SPREAD = 0.2
# Every source keeps a little say, for the questions that its betters leave unanswered.
_MIN_SAY = 0.05
# A source with less presence than this may lose say, but not gain any.
_DOUBTED = 0.7


class Says(NamedTuple):
    # By source.
    say: Floats
    lean: Floats
    usual: Floats
    # By each of the table's `specialities`.
    in_topic: Floats
    # By row.
    of_row: Floats
    # The blend's priors, scaled to suit the says.
    prior: Floats
    # By cell of a resolved question: its score while the question was held out.
    held_out: Floats


def says(crowd: Crowd, blend: Blend) -> Says:
    table, rows = crowd.table, crowd.table.checked
    firm = _firmness(table.evidence)
    usual = table.by_source(firm) / np.bincount(table.source)
    design = _design(table, firm / usual[table.source] - 1)
    by_rows = table.placed(rows, blend.unseen * blend.volume[rows, None]) @ design[rows]
    features = csr_array(hstack([by_rows, csr_array(table.spread(blend.prior)[:, None])]))
    found, held_out = _validated(crowd, Choices.of(table, features, table.stated_prior))
    say, lean, in_topic = np.split(found[:-1], [len(usual), 2 * len(usual)])
    of_row = np.maximum(0, design @ found[:-1])
    return Says(say, lean / usual, usual, in_topic, of_row, blend.prior * found[-1], held_out)


def _firmness(evidence: Ints) -> Floats:
    amounts, of_row = np.unique(evidence, return_inverse=True)
    return np.array([firmness(it) for it in amounts.tolist()])[of_row]


def _design(table: Table, boldness: Floats) -> csr_array:
    """A row's say is its source's, plus its lean times the row's boldness, plus its topic's."""
    rows, specialities = np.arange(len(boldness)), table.specialities
    special = np.flatnonzero(specialities.of_row >= 0)
    in_topic = np.ones(len(special)), (special, specialities.of_row[special])
    blocks = [
        csr_array((np.ones(len(rows)), (rows, table.source))),
        # Rounded, so that a source with one belief for everything has no entries.
        csr_array((np.round(boldness, 9), (rows, table.source))),
        csr_array(in_topic, shape=(len(rows), len(specialities.source))),
    ]
    design = csr_array(hstack(blocks))
    design.eliminate_zeros()
    return design


def _validated(crowd: Crowd, choices: Choices) -> tuple[Floats, Floats]:
    if not crowd.table.truths:
        return _prior(crowd, 0, 0).centre, np.zeros(0)

    def tried(by_source: int, by_topic: int) -> Trial:
        prior = _prior(crowd, _SOURCE_SPREADS[by_source], _TOPIC_SPREADS[by_topic])
        return choices.tried(prior, _HANDICAP * (by_source + by_topic))

    trials = [tried(step, 0) for step in range(len(_SOURCE_SPREADS))]
    if len(crowd.table.specialities.source):
        best = int(np.argmin([it.loss for it in trials]))
        trials += [tried(best, step) for step in range(1, len(_TOPIC_SPREADS))]
    return choices.averaged(trials)


def _prior(crowd: Crowd, by_source: float, by_topic: float) -> Prior:
    """For the says, leans, topics and the priors' scale. A lean of 1 takes beliefs as stated."""
    doubted, special = crowd.standings.presence < _DOUBTED, crowd.table.specialities.source
    sizes = [len(doubted), len(doubted), len(special), 1]
    centre = np.repeat([1.0, 1.0, 0.0, 1.0], sizes)
    return Prior(
        centre,
        spread=np.repeat([by_source, max(_LEAN_SPREAD, by_source), by_topic, _PRIOR_SPREAD], sizes),
        low=np.repeat([_MIN_SAY, 0, -np.inf, 0], sizes),
        high=np.where(np.r_[doubted, doubted, doubted[special], False], centre, np.inf),
    )
