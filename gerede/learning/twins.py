"""Families of sources that copy each other, and so should share one voice.

Close agreement is not enough, since experts agree too. If two sources err independently, they agree
beyond chance by the product of their reliabilities. Twins agree by far more than their reliability
explains, as it is measured by the truths or by the sources outside the family. Where neither can
measure it, nobody is called a twin.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from gerede.learning.table import Amounts, Flags, Floats, Ints, Table, groups, sums, wilson

# Sources are compared in panels of at most this many, so that the work is linear in the rows.
_PANEL = 64
# Two sources need this many questions in common before they can seem alike.
_OVERLAP = 20
# Families are sought at each of these levels of agreement beyond chance. Close twins are found
# first, and stay a family if the looser circle around them proves to be none.
_LEVELS = (0.85, 0.7, 0.5)
# Twins share at least this much of what their reliability leaves unexplained.
_SHARED = 0.5
# In standard errors, how clear a finding has to be.
_CLEAR = 2.0
# Pairs are many, so chance gets further among them.
_SURE = 3.0
# Outsiders that agree by less than this beyond chance are no measure of anything.
_FAINT = 0.02
# Without truths, a pair is left alone: as twins they do little harm, and they may be experts.
_MIN_CIRCLE = 3


class _Meetings(NamedTuple):
    """By pair of sources."""

    first: Ints
    second: Ints
    met: Floats
    agreed: Floats


def families(table: Table) -> Ints:
    """Each source's family, counted from 1, or 0 if it has no twin."""
    count = len(table.sources)
    first, second, met, agreed = _meetings(table)
    surely, _ = wilson(agreed, met, _SURE)
    chance = _chance(table)
    family = np.zeros(count, np.int64)
    for level in _LEVELS:
        close = surely > chance + level * (1 - chance)
        if close.any():
            links = coo_array((met[close], (first[close], second[close])), shape=(count, count))
            circle = connected_components(links, directed=False)[1].astype(np.int64)
            circle = np.where(np.bincount(circle)[circle] > 1, circle + 1, 0)
            proven = (circle > 0) & _Circles(table, circle).are_families()[circle]
            family[proven] = circle[proven] + family.max()
    numbers: Ints = np.unique(np.append(family, 0), return_inverse=True)[1]
    return numbers[:-1]


def voice_shares(table: Table, family: Ints, presence: Floats) -> Floats:
    """What each row counts for: twins that answer one question have one voice between them."""
    present, kin = presence[table.source], family[table.source]
    gathering = groups(table.question, kin)
    return present / np.where(kin > 0, np.maximum(1, sums(gathering, present)[gathering]), 1)


def _meetings(table: Table) -> _Meetings:
    rows = np.flatnonzero(np.bincount(table.source)[table.source] >= _OVERLAP)
    question, source = table.question[rows], table.source[rows]
    panels = -(-np.bincount(question)[question] // _PANEL)
    panel = groups(question, np.random.default_rng(0).integers(panels))

    def together(group: Ints) -> csr_array:
        seats = csr_array((np.ones(len(rows)), (group, source)), (len(rows), len(table.sources)))
        return csr_array(seats.T @ seats)

    met = together(panel).tocoo()
    often = (met.row < met.col) & (met.data >= _OVERLAP)
    first, second = met.row[often].astype(np.int64), met.col[often].astype(np.int64)
    agreed: ArrayLike = (
        together(groups(panel, table.cell[rows]))[first, second] if often.any() else []
    )
    return _Meetings(first, second, met.data[often], np.asarray(agreed, np.float64))


def _chance(table: Table) -> float:
    """How often two sources would agree by giving the labels at their usual rates."""
    rates = np.bincount(table.label, minlength=len(table.labels) + 1)[:-1] / len(table.label)
    return min(float(rates @ rates), 0.99)


class _Circles:
    """Circles of sources that seem alike, each on trial as a family. Results are by circle."""

    def __init__(self, table: Table, circle: Ints) -> None:
        self._table, self._size = table, np.bincount(circle)
        self._kin = kin = circle[table.source]
        self._share = voice_shares(table, circle, np.ones(len(circle)))
        # By row: how many of its circle answered its question, and how many gave its value.
        self._gathering, bloc = groups(table.question, kin), groups(table.cell, kin)
        self._members = np.bincount(self._gathering)[self._gathering]
        self._allies = np.bincount(bloc)[bloc]
        # How often a circle gives each label, and how often the other sources do.
        shape = len(self._size), len(table.labels) + 1
        given = coo_array((self._share, (kin, table.label)), shape).toarray()
        self._inner, self._outer = _rates(given), _rates(given.sum(0) - given)

    def are_families(self) -> Flags:
        chance = _chance(self._table)
        # Without truths, a shared fondness for one label may be copying or may be sense. So half
        # of it is put down to chance.
        habitual = (chance + (self._inner * self._inner).sum(1)) / 2
        by_truths = self._by_truths() < self._limit(chance)
        return by_truths | (self._by_outsiders() < self._limit(habitual))

    def _limit(self, chance: Floats | float) -> Floats:
        """A circle is a family if independent sources would agree by less than this."""
        within, doubt = self._beyond_chance(self._allies - 1, self._members - 1, chance)
        return (within - doubt - _SHARED) / (1 - _SHARED)

    def _by_truths(self) -> Floats:
        """The most that independent sources with this record would agree."""
        table = self._table
        resolved = table.resolved[table.question]
        reliability, doubt = self._beyond_chance(table.right, resolved, _chance(table))
        return (np.abs(reliability) + doubt) ** 2

    def _by_outsiders(self) -> Floats:
        """The same, as their agreement with outsiders, squared, over the outsiders' own."""
        table, share, gathering = self._table, self._share, self._gathering
        outsiders = np.round(table.by_question(share)[table.question] - 1)
        backing, own = sums(table.cell, share, len(table.owner)), self._allies / self._members
        with_circle = backing[table.cell] - own
        # All pairs of voices that agree, less those with the circle and of a voice with itself.
        among = sums(table.owner, backing**2)[table.question]
        among -= sums(gathering, share * (2 * with_circle + own))[gathering]
        itself = share * np.where(self._kin > 0, own, 1)
        among -= table.by_question(itself)[table.question] - sums(gathering, itself)[gathering]

        chances = (self._inner * self._outer).sum(1), (self._outer * self._outer).sum(1)
        across, slack = self._beyond_chance(with_circle, outsiders, chances[0])
        outside, doubt = self._beyond_chance(among, outsiders * (outsiders - 1), chances[1])
        most = (np.abs(across) + slack) ** 2 / np.maximum(1e-12, outside - doubt - _FAINT)
        return np.where(self._size >= _MIN_CIRCLE, most, np.inf)

    def _beyond_chance(
        self, agreed: Amounts, pairs: Amounts, chance: Floats | float
    ) -> tuple[Floats, Floats]:
        """Cohen's kappa over a circle's questions, and the doubt in it."""
        kin = self._kin
        counted, rate = self._share * (pairs > 0), agreed / np.maximum(pairs, 1)
        questions = sums(kin, counted) + 1e-9
        mean = sums(kin, counted * rate) / questions
        error = np.sqrt(sums(kin, counted * (rate - mean[kin]) ** 2) + 1) / questions
        room = np.maximum(1 - chance, 0.01)
        return (mean - chance) / room, _CLEAR * error / room


def _rates(given: Floats) -> Floats:
    """Values that are no label are left out: they do not agree by chance."""
    rates: Floats = given[:, :-1] / (given.sum(1, keepdims=True) + 1e-9)
    return rates
