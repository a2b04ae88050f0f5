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
            proven = (circle > 0) & _dependent(table, circle)[circle]
            family[proven] = circle[proven] + family.max()
    return np.unique(np.append(family, 0), return_inverse=True)[1][:-1]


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


def _dependent(table: Table, circle: Ints) -> Flags:
    """By circle of sources: whether they agree by more than independent ones could."""
    share = voice_shares(table, circle, np.ones(len(circle)))
    kin = circle[table.source]
    gathering, bloc = groups(table.question, kin), groups(table.cell, kin)
    members, allies = np.bincount(gathering)[gathering], np.bincount(bloc)[bloc]
    inner, outer = _label_rates(table, kin, share)

    def kappa(agreed: Amounts, pairs: Amounts, chance: Floats | float) -> tuple[Floats, Floats]:
        """Over each circle's questions: the mean agreement beyond chance, and the doubt in it."""
        counted, rate = share * (pairs > 0), agreed / np.maximum(pairs, 1)
        questions = sums(kin, counted) + 1e-9
        mean = sums(kin, counted * rate) / questions
        error = np.sqrt(sums(kin, counted * (rate - mean[kin]) ** 2) + 1) / questions
        room = np.maximum(1 - chance, 0.01)
        return (mean - chance) / room, _CLEAR * error / room

    # A circle is a family if the square of its reliability is below this limit.
    within, doubt = kappa(allies - 1, members - 1, _chance(table))
    limit = (within - doubt - _SHARED) / (1 - _SHARED)

    resolved = table.resolved[table.question]
    reliability, doubt = kappa(table.right, resolved, _chance(table))
    by_truths = (np.abs(reliability) + doubt) ** 2 < limit

    # That square is also their agreement with outsiders, squared, over the outsiders' own.
    backing = sums(table.cell, share, len(table.owner))
    own = allies / members
    outsiders = np.round(table.by_question(share)[table.question] - 1)
    with_circle = backing[table.cell] - own
    # All pairs of voices that agree, less those with the circle, and those of a voice with itself.
    among = sums(table.owner, backing**2)[table.question]
    among -= sums(gathering, share * (2 * with_circle + own))[gathering]
    itself = share * np.where(kin > 0, own, 1)
    among -= table.by_question(itself)[table.question] - sums(gathering, itself)[gathering]
    across, slack = kappa(with_circle, outsiders, (inner * outer).sum(1))
    outside, doubt = kappa(among, outsiders * (outsiders - 1), (outer * outer).sum(1))
    by_outsiders = (np.abs(across) + slack) ** 2 < limit * np.maximum(0, outside - doubt - _FAINT)
    by_outsiders &= np.bincount(circle) >= _MIN_CIRCLE

    dependent: Flags = by_truths | by_outsiders
    return dependent


def _label_rates(table: Table, kin: Ints, share: Floats) -> tuple[Floats, Floats]:
    """By circle: how often it gives each label, and how often the other sources do."""
    inner = coo_array((share, (kin, table.label)), (kin.max() + 1, len(table.labels) + 1)).toarray()
    outer = inner.sum(0) - inner
    first, second = ((it / (it.sum(1, keepdims=True) + 1e-9))[:, :-1] for it in (inner, outer))
    return first, second
