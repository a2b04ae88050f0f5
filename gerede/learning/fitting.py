"""The steps of a fit, from a problem to integers."""

from collections import defaultdict

import numpy as np

from gerede.learning.blend import Blend, blend
from gerede.learning.descriptions import describe
from gerede.learning.problem import Problem
from gerede.learning.says import Says, says
from gerede.learning.skills import Crowd
from gerede.learning.standing import standings
from gerede.learning.table import Floats, Ints, Table, favourites, tabulate
from gerede.learning.twins import families, voice_shares
from gerede.model.learned import UNIT, Bin, Fit, Head, Voice, calibration

# With less to learn from, weights alone do as well.
MIN_TRUTHS = 20
MIN_QUESTIONS = 50
# Of two sources that differ, agreement cannot tell which is right.
_MIN_SOURCES = 3
# A source keeps its say in this many topics, those in which it differs most, to bound its piece.
_MAX_TOPICS = 200


def fit(problem: Problem) -> Fit | None:
    """The model, or None if there is too little to learn from. Then answers go by weight."""
    table = tabulate(problem)
    if not table.sources:
        return None
    standing = standings(problem, table)
    family = families(table)
    share = voice_shares(table, family, standing.presence)
    crowd = Crowd(table, standing, share, _lessons(table, share))
    if not _is_enough(crowd):
        return None
    blended = blend(crowd)
    learnt = says(crowd, blended)
    return Fit(_head(table, blended, learnt), _voices(crowd, blended, learnt, family))


def _lessons(table: Table, share: Floats) -> Floats:
    """How much agreement on each question may teach. A lone voice teaches nothing."""
    lesson = np.clip(table.by_question(share) - 1, 0, 1) * ~table.resolved
    if table.claims:
        # Sources that only ever say "true" agree whether or not they know anything. So claims
        # that lean one way count only as far as others lean the other way.
        lean = np.sign(table.by_question(share * (2 * table.label - 1)))
        for way in (-1, 1):
            lesson[lean == way] *= min(
                1, lesson[lean == -way].sum() / (lesson[lean == way].sum() + 1e-9)
            )
    return lesson


def _is_enough(crowd: Crowd) -> bool:
    truths = int(crowd.table.resolved.sum())
    agreements = crowd.lesson.sum() if len(crowd.table.sources) >= _MIN_SOURCES else 0
    return bool(truths / MIN_TRUTHS + agreements / MIN_QUESTIONS >= 1)


def _head(table: Table, blended: Blend, learnt: Says) -> Head:
    *priors, none = _units(blended.prior)
    return Head(
        claims=table.claims,
        questions=len(table.start),
        truths=int(table.resolved.sum()),
        labels=table.labels,
        priors=priors,
        none=none if table.open else None,
        breadth=table.breadth,
        echo=round(blended.echo * UNIT),
        calibration=_calibration(table, learnt.held_out),
    )


def _calibration(table: Table, held_out: Floats) -> list[Bin]:
    chance = np.zeros(len(table.owner))
    chance[table.resolved[table.owner]] = held_out
    chance[table.none_cells] = -1
    best = favourites(chance, table.start, table.owner)[table.resolved]
    return calibration(zip(chance[best].tolist(), table.accepted[best].tolist(), strict=True))


def _voices(crowd: Crowd, blended: Blend, learnt: Says, family: Ints) -> dict[str, Voice]:
    table, turn = crowd.table, crowd.standings.turn
    scores: dict[int, dict[str, list[int]]] = defaultdict(dict)
    for source, label, row in zip(*crowd.habits[:2], blended.scores, strict=True):
        if label < len(table.labels):
            scores[source][table.labels[label]] = _units(row[:-1] * turn[source])
    timid, bold = np.full(len(turn), table.evidence.max()), np.zeros(len(turn), np.int64)
    np.minimum.at(timid, table.source, table.evidence)
    np.maximum.at(bold, table.source, table.evidence)
    varies = timid < bold
    lean, usual = _units(learnt.lean * varies), _units(learnt.usual * varies)
    say, skill = _units(learnt.say), _units(blended.skill * turn)
    topics, descriptions = _topics(table, learnt), describe(crowd, blended, learnt, family)
    return {
        name: Voice(
            # Rounded down, so that the weight that it has now is no fall.
            weight=max(1, int(crowd.standings.due[n] * UNIT)),
            say=say[n],
            scores=scores[n],
            skill=skill[n],
            timid=int(timid[n]),
            bold=int(bold[n]),
            description=descriptions[n],
            lean=lean[n],
            usual=usual[n],
            topics=topics[n],
            family=int(family[n]),
        )
        for n, name in enumerate(table.sources)
    }


def _topics(table: Table, learnt: Says) -> dict[int, dict[str, int]]:
    topics: dict[int, dict[str, int]] = defaultdict(dict)
    for n in np.argsort(-np.abs(learnt.in_topic), kind="stable"):
        source, topic = divmod(int(learnt.pairs[n]), len(table.topics))
        if (gain := round(learnt.in_topic[n] * UNIT)) and len(topics[source]) < _MAX_TOPICS:
            topics[source][table.topics[topic]] = gain
    return topics


def _units(numbers: Floats) -> list[int]:
    return [round(number * UNIT) for number in numbers.tolist()]
