"""The last step: making probabilities mean what they say, on questions that were held out.

It has two dials, and neither changes a favourite. The *gain* multiplies all scores. The *lapse* is
the share of questions on which answers tell nothing, as when everyone is fooled.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from gerede.learning.table import Floats, Table, favourites, softmax
from gerede.model.learned import Bin, calibration

# Each setting is taken to be as likely as any other, until truths tell them apart.
_GAINS = np.geomspace(0.7, 1.6, 13)
_LAPSES = (0.0, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15)
_GAIN_SPREAD = 0.2
# Agreement alone makes nothing certain.
_UNTESTED_LAPSE = 0.02


class Temper(NamedTuple):
    gain: float
    lapse: float
    calibration: list[Bin]


def temper(table: Table, held_out: Floats) -> Temper:
    """`held_out` has a score for each cell of each resolved question."""
    if not table.truths:
        return Temper(1.0, _UNTESTED_LAPSE, calibration([]))
    cells = np.flatnonzero(table.resolved[table.owner])
    _, start, owner, size = np.unique_all(table.owner[cells])
    stated = table.stated_prior[cells]
    named = np.where(np.isin(cells, table.none_cells), -np.inf, held_out)
    best = favourites(named, start, owner)
    right = table.accepted[cells[best]]

    def chances(gain: float, lapse: float) -> Floats:
        chance = softmax(stated + gain * (held_out - stated), start, owner)[best]
        mixed: Floats = (1 - lapse) * chance + lapse / size
        return mixed

    def merit(gain: float, lapse: float) -> float:
        chance = chances(gain, lapse)
        likelihood = np.log(np.where(right, chance, 1 - chance) + 1e-12).sum()
        return float(likelihood - (np.log(gain) / _GAIN_SPREAD) ** 2 / 2)

    settings = list(product(_GAINS, _LAPSES))
    merits = np.array([merit(*it) for it in settings])
    gain, lapse = np.average(settings, axis=0, weights=np.exp(merits - merits.max())).tolist()
    answers = zip(chances(gain, lapse).tolist(), right.tolist(), strict=True)
    return Temper(gain, lapse, calibration(answers))
