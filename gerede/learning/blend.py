"""Blends the views into one score for each answer. Truths decide how, and without them caution."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gerede.learning.herding import Herding
from gerede.learning.regression import Choices, Prior
from gerede.learning.skills import Crowd, priors, views, vote
from gerede.learning.table import Floats

# What a guessed truth counts for in the views that go by the known ones.
_HEARSAY = 0.05
# What is expected of each part, with no truths and with many. The parts are confusions and skill by
# agreement, the same two by truths, the vote, and the labels' priors. Those are below 1 because the
# echo damps the views. The figures were chosen on five sets of human answers.
_PARTS = np.array([[0.65, 0.3, 0.0, 0.0, 0.05, 0.7], [0.3, 0.1, 0.35, 0.2, 0.1, 0.7]])
_VOTE = np.array([0.0, 0.0, 0.0, 0.0, 1.0, 0.0])
_IN_A_HERD = np.array([_VOTE, [0.0, 0.0, 0.7, 0.3, 0.1, 0.0]])
# With this many truths, the expected parts are halfway from the one to the other.
_HALFWAY = 20
# With this many answers set against another or a truth, the blend is halfway from the vote.
_AMPLE = 150
_PART_SPREAD = 0.4
_LABEL_SPREAD = 0.3
# Only truths can tell how often everyone is wrong.
_NONE_SPREAD = 2.0


class Blend(NamedTuple):
    # By habit, and by resolved row, as in a view.
    scores: Floats
    unseen: Floats
    # For each label, and last for "none of these".
    prior: Floats
    # By row: its share of a voice, damped by the echo.
    volume: Floats


def blend(crowd: Crowd, herding: Herding) -> Blend:
    table, rows = crowd.table, crowd.table.checked
    seen = [*views(crowd, 1.0), *views(crowd, 0.0 if herding.is_herd else _HEARSAY), vote(crowd)]
    volume = crowd.share / (1 + herding.echo * np.maximum(0, crowd.voices - 1))[table.question]
    *labels, none = priors(crowd, seen[0].guess, 1.0)
    # The labels' priors are scaled together, and then each prior is shifted alone.
    shifts = np.vstack([[*labels, 0], np.eye(len(labels) + 1)])
    columns = [table.placed(rows, it.unseen) @ volume[rows] for it in seen]
    columns += [table.spread(shift) for shift in shifts]
    choices = Choices.of(table, csr_array(np.column_stack(columns)), table.stated_prior)

    found = choices.regress(_expected(crowd, herding, none))
    parts, shifted = np.split(found, [len(seen)])
    return Blend(
        scores=np.tensordot(parts, [it.scores for it in seen], 1),
        unseen=np.tensordot(parts, [it.unseen for it in seen], 1),
        prior=shifted @ shifts,
        volume=volume,
    )


def _expected(crowd: Crowd, herding: Herding, none: float) -> Prior:
    truths, labels = crowd.table.truths, len(crowd.table.labels)
    unchecked, checked = _IN_A_HERD if herding.is_herd else _PARTS
    parts = unchecked + (checked - unchecked) * truths / (truths + _HALFWAY)
    # A little data is mostly noise, so the blend leaves the vote only as data grows.
    comparisons = float(crowd.counts(1.0) @ np.maximum(0, crowd.voices - 1)) + truths
    grip = comparisons**2 / (comparisons**2 + _AMPLE**2)
    parts = _VOTE + (parts - _VOTE) * grip
    spreads = [_PART_SPREAD * grip, _LABEL_SPREAD * grip, _NONE_SPREAD]
    return Prior(
        centre=np.r_[parts, np.zeros(labels), none],
        spread=np.repeat(spreads, [len(parts), labels, 1]),
        low=np.repeat([0, -np.inf], [len(parts), labels + 1]),
        high=np.full(len(parts) + labels + 1, np.inf),
    )
