"""Families of sources that copy each other, and so should share one voice.

Close agreement is not enough, since experts agree too. If sources err independently, then two of
them agree, beyond chance, by the product of their reliabilities. Twins agree by more than their
reliability allows, as measured by the truths or by the sources outside the family.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from gerede.learning.table import Flags, Floats, Ints, Table, sums

# Sources are compared in panels of at most this many, so that the work is linear in the rows.
_PANEL = 64
# Two sources need this many questions in common before they can seem alike.
_OVERLAP = 20
# Alike sources disagree at most this often, as a share of how often they do with the rest.
_ALIKE = 0.45
# In standard errors, how clear a finding has to be.
_CLEAR = 3.0


def families(table: Table) -> Ints:
    """Each source's family, counted from 1, or 0 if it has no twin."""
    family = _alike(table)
    return np.where(_dependent(table, family)[family], family, 0)


def voice_shares(table: Table, family: Ints, presence: Floats) -> Floats:
    """What each row counts for: twins that answer one question have one voice between them."""
    present, kin = presence[table.source], family[table.source]
    gathering = _groups(table.question, kin)
    return present / np.where(kin > 0, np.maximum(1, sums(gathering, present)[gathering]), 1)


def _alike(table: Table) -> Ints:
    first, second, met, differed = _meetings(table)
    count = len(table.sources)
    close = np.zeros(len(met), bool)
    # A source's twins make it seem agreeable, so each pass leaves out those found so far.
    for _ in range(3):
        usual = (sums(first, differed * ~close, count) + 1) / (sums(first, met * ~close, count) + 2)
        expected = met * np.minimum(usual[first], usual[second])
        rare = differed < np.minimum(_ALIKE * expected, expected - _CLEAR * np.sqrt(expected))
        close |= rare & (met >= _OVERLAP)
    links = coo_array((met[close], (first[close], second[close])), shape=(count, count))
    group = connected_components(links, directed=False)[1].astype(np.int64)
    return np.where(np.bincount(group)[group] > 1, group + 1, 0)


def _meetings(table: Table) -> tuple[Ints, Ints, Floats, Floats]:
    """Pairs of sources, both ways round, with how often they met and how often they differed."""
    rows = np.flatnonzero(np.bincount(table.source)[table.source] >= _OVERLAP)
    question, source = table.question[rows], table.source[rows]
    panels = -(-np.bincount(question)[question] // _PANEL)
    panel = _groups(question, np.random.default_rng(0).integers(panels))

    def together(group: Ints) -> csr_array:
        seats = csr_array((np.ones(len(rows)), (group, source)), (len(rows), len(table.sources)))
        return csr_array(seats.T @ seats)

    # One number carries both counts through the sparse sum: meetings, and agreements as its imaginary part.
    both = (together(panel) + 1j * together(_groups(panel, table.cell[rows]))).tocoo()
    pair = both.row != both.col
    met, agreed = both.data.real[pair], both.data.imag[pair]
    return both.row[pair].astype(np.int64), both.col[pair].astype(np.int64), met, met - agreed


def _dependent(table: Table, family: Ints) -> Flags:
    """By family: whether its members agree by more than independent sources could."""
    size = int(family.max()) + 1
    share = voice_shares(table, family, np.ones(len(family)))
    kin = family[table.source]
    gathering, bloc = _groups(table.question, kin), _groups(table.cell, kin)
    members, allies = np.bincount(gathering)[gathering], np.bincount(bloc)[bloc]
    chance = _chance(table, share)

    def beyond_chance(agreed: Floats, pairs: Floats | Flags) -> tuple[Floats, Floats]:
        """Over each family's questions: the mean agreement, and its standard error."""
        counted = share * (pairs > 0)
        rate = (agreed / np.maximum(pairs, 1e-9) - chance) / (1 - chance)
        questions = sums(kin, counted, size) + 1e-9
        mean = sums(kin, counted * rate, size) / questions
        spread = sums(kin, counted * (rate - mean[kin]) ** 2, size) + 1
        return mean, np.sqrt(spread) / questions

    within, _ = beyond_chance(allies - 1.0, members - 1.0)
    reliability, doubt = beyond_chance(table.right * 1.0, table.resolved[table.question])
    by_truths = (np.abs(reliability) + _CLEAR * doubt) ** 2 < within

    # The outsiders: all of a question's voices but the family's one.
    backing = sums(table.cell, share, len(table.owner))
    own = allies / members
    outsiders = table.by_question(share)[table.question] - 1
    with_family = backing[table.cell] - own
    squares = sums(table.owner, backing**2)[table.question]
    among = squares - sums(gathering, share * (2 * with_family + own))[gathering] - outsiders
    across, _ = beyond_chance(with_family, np.round(outsiders))
    outside, doubt = beyond_chance(among, np.round(outsiders * (outsiders - 1)))
    by_outsiders = (outside - _CLEAR * doubt) * within > across**2

    dependent: Flags = by_truths | by_outsiders
    return dependent


def _chance(table: Table, share: Floats) -> float:
    """How often two sources would agree by giving the labels at their usual rates."""
    rates = sums(table.label, share, len(table.labels) + 1)[:-1] / share.sum()
    return min(float(rates @ rates), 0.99)


def _groups(major: Ints, minor: Ints) -> Ints:
    """Numbers the distinct pairs."""
    return np.unique(major * (minor.max(initial=0) + 1) + minor, return_inverse=True)[1]
