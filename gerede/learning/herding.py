"""How far sources err together, which is how far their agreement can be believed."""

from typing import NamedTuple

import numpy as np

from gerede.learning.skills import Crowd, views
from gerede.learning.table import Ints, favourites, groups, sums

# Errors are measured against the consensus, which hides those that all sources share. So some
# echo is assumed even where none is seen.
_MIN_ECHO = 0.15
# Where an error is shared with more sources than this, agreement shows who conforms, not who knows.
_HERD = 3.5
# A family that gives this share of all answers can carry a vote.
_BLOC = 0.25


class Herding(NamedTuple):
    # How far one more voice only repeats the others.
    echo: float
    is_herd: bool


def herding(crowd: Crowd, family: Ints) -> Herding:
    table = crowd.table
    guess = views(crowd, 1.0)[0].guess
    hit = guess[table.cell]
    truth = table.label_of(favourites(guess, table.start, table.owner))
    # Twins err together as a matter of course, so only pairs from different families count.
    own = np.where(family > 0, -family, np.arange(len(family))) + family.max()
    kin = groups(table.question, own[table.source])

    def company(kind: Ints) -> float:
        """The sum of an error's correlations with the others on its question, on average."""
        error = hit - (sums(kind, hit) / np.bincount(kind))[kind]
        shared = (table.by_question(error) ** 2).sum() - (sums(kin, error) ** 2).sum()
        return float(shared / (error @ error + 1))

    others = np.mean(np.bincount(table.question)[table.question] - np.bincount(kin)[kin])
    correlation = max(0.0, company(table.source) / max(1.0, others))
    # Confusions can explain a shared leaning towards one label, so that makes no herd.
    by_label = groups(table.source, truth[table.question])
    return Herding(min(1.0, _MIN_ECHO + correlation), company(by_label) > _HERD)


def blocs(crowd: Crowd, family: Ints) -> Ints:
    """Only the families that could carry a vote.

    In a herd the others may be just the sources that know better, and only truths could tell.
    """
    kin = family[crowd.table.source]
    return np.where(np.bincount(kin)[family] >= _BLOC * len(kin), family, 0)
