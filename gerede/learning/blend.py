"""Blends the views into one score for each answer. Truths decide how; without them, caution does."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gerede.learning.regression import Choices, Prior
from gerede.learning.skills import Crowd, priors, spread, view, vote
from gerede.learning.table import Floats, sums

# What a guessed truth counts for in the views that go by the known ones.
_HEARSAY = 0.05
# The parts of the views, in the order of `blend`, with no truths and with many.
_UNCHECKED = np.array([0.5, 0.3, 0.0, 0.0, 0.2])
_CHECKED = np.array([0.2, 0.0, 0.45, 0.25, 0.1])
# With this many truths, the parts are halfway from the one to the other.
_HALFWAY = 20
_SPREAD = 0.4
_PRIOR = 1.0
_ECHO = (0.1, 1.0)


class Blend(NamedTuple):
    # By habit, and by resolved row, as in a view.
    scores: Floats
    unseen: Floats
    # By source: its score for a value that it has not given before.
    skill: Floats
    # For each label, and last for "none of these".
    prior: Floats
    echo: float
    # By row: its share of a voice, less the echo.
    volume: Floats


def blend(crowd: Crowd) -> Blend:
    table = crowd.table
    views = [view(crowd, count, full) for count in (1.0, _HEARSAY) for full in (True, False)]
    views.append(vote(crowd))
    echo = _echo(crowd, views[0].guess)
    volume = crowd.share / (1 + echo * np.maximum(0, crowd.voices - 1))[table.question]
    prior = priors(table, views[0].guess, np.where(table.resolved, 1.0, crowd.lesson))

    rows = table.checked
    columns = [table.placed(rows, it.unseen) @ volume[rows] for it in views]
    # The labels' priors are scaled together, and then each is shifted alone.
    shapes = np.vstack([np.append(prior[:-1], 0), np.eye(len(prior))])
    columns += [spread(table, shape) for shape in shapes]
    choices = Choices(
        csr_array(np.column_stack(columns)), table.stated_prior, table.accepted, table.owner
    )
    checked = table.resolved.sum() / (table.resolved.sum() + _HALFWAY)
    parts = _UNCHECKED + checked * (_CHECKED - _UNCHECKED)
    centre = np.r_[parts, _PRIOR, np.zeros(len(prior) - 1), prior[-1]]
    spreads = np.r_[np.full(len(views) + 1, _SPREAD), np.full(len(prior) - 1, 0.3), 2.0]
    low = np.r_[np.zeros(len(views) + 1), np.full(len(prior), -np.inf)]
    found = choices.only(table.resolved[table.owner]).regress(
        Prior(centre, spreads, low, np.full(len(low), np.inf))
    )

    parts = found[: len(views)]
    scores = np.tensordot(parts, [it.scores for it in views], 1)
    unseen = np.tensordot(parts, [it.unseen for it in views], 1)
    habit = crowd.habits[2]
    skill = table.by_source(scores[habit, table.label]) / np.bincount(table.source)
    return Blend(scores, unseen, skill, found[len(views) :] @ shapes, echo, volume)


def _echo(crowd: Crowd, guess: Floats) -> float:
    """How far sources are right and wrong together: the correlation of their errors."""
    table, share = crowd.table, crowd.share
    hit = guess[table.cell]
    off = hit - (table.by_source(hit) / np.bincount(table.source))[table.source]
    together = table.by_question(share * off) ** 2 - table.by_question((share * off) ** 2)
    pairs = crowd.voices**2 - table.by_question(share**2)
    variance = sums(table.question, share * off**2).sum() / (share.sum() + 1e-9)
    correlation = together.sum() / (pairs.sum() * variance + 1)
    return float(np.clip(_ECHO[0] + _ECHO[1] * correlation, _ECHO[0], 1))
