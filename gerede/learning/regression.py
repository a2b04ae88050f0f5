"""A conditional logit: the coefficients under which the accepted candidates are likeliest."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array

from gerede.learning.table import Flags, Floats, Ints, softmax

# Enough to settle every coefficient far within its own uncertainty.
_MAX_STEPS = 60
_TOLERANCE = 1e-6


class Prior(NamedTuple):
    """A normal prior for each coefficient, cut off at two bounds."""

    centre: Floats
    spread: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Choices:
    """Resolved questions, by cell. A cell's score is `features @ coefficients + offset`."""

    features: csr_array
    offset: Floats
    accepted: Flags
    owner: Ints

    def __post_init__(self) -> None:
        assert self.features.shape[0] == len(self.offset) == len(self.owner)

    def only(self, cells: Flags) -> Self:
        owner = np.unique(self.owner[cells], return_inverse=True)[1]
        return type(self)(self.features[cells], self.offset[cells], self.accepted[cells], owner)

    def scores(self, coefficients: Floats) -> Floats:
        scores: Floats = self.features @ coefficients + self.offset
        return scores

    def regress(self, prior: Prior, first: Floats | None = None) -> Floats:
        """The likeliest coefficients, sought from `first`."""
        if not len(self.owner):
            return prior.centre
        start = np.flatnonzero(np.diff(self.owner, prepend=-1))
        transposed = self.features.T
        # In these units the loss curves about equally in every direction.
        unit = (0.1 * self.features.power(2).sum(axis=0) + prior.spread**-2.0) ** -0.5

        def loss(scaled: Floats) -> tuple[float, Floats]:
            chance = softmax(self.scores(scaled * unit), start, self.owner) + 1e-300
            right = np.add.reduceat(chance * self.accepted, start)
            surplus = chance - chance * self.accepted / right[self.owner]
            off = (scaled * unit - prior.centre) / prior.spread
            slope = transposed @ surplus + off / prior.spread
            return off @ off / 2 - np.log(right).sum(), slope * unit

        found = minimize(
            loss,
            (prior.centre if first is None else first) / unit,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(prior.low / unit, prior.high / unit),
            options={"maxiter": _MAX_STEPS, "ftol": _TOLERANCE},
        )
        coefficients: Floats = found.x * unit
        return coefficients
