"""A conditional logit: the coefficients under which the accepted candidates are likeliest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array

from gerede.learning.table import Flags, Floats, Ints, Table, softmax

# Enough to settle every coefficient far within its own uncertainty.
_MAX_STEPS = 60
_TOLERANCE = 1e-6
_PARTS = 5
# From this many questions on, half of them are enough to learn from, at far less cost.
_PLENTY = 4000
# Held-out losses are noisy, so priors are averaged as if each counted only this much.
_TEMPER = 0.5
# Keeps the logarithm of a chance finite.
_TINY = 1e-300


class Prior(NamedTuple):
    """A normal prior for each coefficient, cut off at two bounds."""

    centre: Floats
    spread: Floats
    low: Floats
    high: Floats


class Trial(NamedTuple):
    """A prior, tried."""

    coefficients: Floats
    # By cell, the score while its question was held out; and their loss, with a handicap.
    held_out: Floats
    loss: float


@dataclass(frozen=True)
class Choices:
    """Resolved questions, by cell. A cell's score is `features @ coefficients + offset`."""

    features: csr_array
    offset: Floats
    accepted: Flags
    owner: Ints

    @classmethod
    def of(cls, table: Table, features: csr_array, offset: Floats) -> Self:
        return cls(features, offset, table.accepted, table.owner).only(table.resolved[table.owner])

    def regress(self, prior: Prior) -> Floats:
        if not len(self.owner):
            return prior.centre
        transposed = self.features.T
        # In these units the loss curves about equally in every direction.
        unit = (0.1 * self.features.power(2).sum(axis=0) + prior.spread**-2.0) ** -0.5

        def loss(scaled: Floats) -> tuple[float, Floats]:
            misfit, by_cell = self._loss(self._scores(scaled * unit))
            off = (scaled * unit - prior.centre) / prior.spread
            return misfit + float(off @ off) / 2, (transposed @ by_cell + off / prior.spread) * unit

        found = minimize(
            loss,
            prior.centre / unit,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(prior.low / unit, prior.high / unit),
            options={"maxiter": _MAX_STEPS, "ftol": _TOLERANCE},
        )
        coefficients: Floats = found.x * unit
        return coefficients

    def tried(self, prior: Prior, handicap: float) -> Trial:
        scores = np.zeros(len(self.owner))
        parts = _PARTS if len(self._start) < _PLENTY else 2
        for part in range(parts):
            held = self.owner % parts == part
            scores[held] = self._scores(self.only(~held).regress(prior))[held]
        return Trial(self.regress(prior), scores, self._loss(scores)[0] + handicap)

    def averaged(self, trials: Sequence[Trial]) -> tuple[Floats, Floats]:
        """The coefficients, and each cell's held-out score, by how well each trial did."""
        losses = np.array([it.loss for it in trials])
        odds = np.exp((losses.min() - losses) * _TEMPER)
        odds /= odds.sum()
        return odds @ [it.coefficients for it in trials], odds @ [it.held_out for it in trials]

    @cached_property
    def _start(self) -> Ints:
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    def only(self, cells: Flags) -> Self:
        owner = np.unique(self.owner[cells], return_inverse=True)[1]
        return type(self)(self.features[cells], self.offset[cells], self.accepted[cells], owner)

    def _scores(self, coefficients: Floats) -> Floats:
        scores: Floats = self.features @ coefficients + self.offset
        return scores

    def _loss(self, scores: Floats) -> tuple[float, Floats]:
        """Minus the log-likelihood that an accepted cell is picked, and its slope in each score."""
        chance = softmax(scores, self._start, self.owner) + _TINY
        right = np.add.reduceat(chance * self.accepted, self._start)
        return -np.log(right).sum(), chance - chance * self.accepted / right[self.owner]
