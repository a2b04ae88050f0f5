"""The steps of a fit, from a problem to integers."""

import numpy as np

from gerede.learning.blend import blend
from gerede.learning.descriptions import describe
from gerede.learning.herding import blocs, herding
from gerede.learning.problem import Problem
from gerede.learning.says import Says, says
from gerede.learning.skills import Crowd
from gerede.learning.standing import standings
from gerede.learning.table import Floats, Ints, Table, tabulate, units
from gerede.learning.tempering import Temper, temper
from gerede.learning.twins import families, voice_shares
from gerede.model.fits import MIN_AGREEMENTS, MIN_TRUTHS
from gerede.model.learned import UNIT, Description, Fit, Head, Voice

# Of two sources that differ, agreement cannot tell which is right.
_MIN_SOURCES = 3
# A source keeps its say in this many topics, those in which it differs most, to bound its piece.
_MAX_TOPICS = 100


def fit(problem: Problem) -> Fit | None:
    """The model, or None if there is too little to learn from. Then answers go by weight."""
    table = tabulate(problem)
    if not table.sources:
        return None
    standing = standings(problem, table)
    twins = family = families(table)
    crowd = Crowd(table, standing, voice_shares(table, family, standing.presence))
    if not _is_enough(crowd):
        return None
    herd = herding(crowd, family)
    if herd.is_herd and table.truths < MIN_TRUTHS:
        family = blocs(crowd, family)
        crowd = Crowd(table, standing, voice_shares(table, family, standing.presence))
    blended = blend(crowd, herd)
    learnt = says(crowd, blended)
    tempered = temper(table, learnt.held_out)
    descriptions = describe(crowd, blended, learnt, twins)
    voices = _voices(crowd, blended.scores * tempered.gain, learnt, family, descriptions)
    return Fit(_head(table, learnt.prior * tempered.gain, herd.echo, tempered), voices)


def _is_enough(crowd: Crowd) -> bool:
    agreements = crowd.lesson.sum() if len(crowd.table.sources) >= _MIN_SOURCES else 0
    return bool(crowd.table.truths / MIN_TRUTHS + agreements / MIN_AGREEMENTS >= 1)


def _head(table: Table, prior: Floats, echo: float, tempered: Temper) -> Head:
    *priors, none = units(prior)
    return Head(
        claims=table.claims,
        questions=len(table.start),
        truths=table.truths,
        labels=table.labels,
        priors=priors,
        none=none if table.open else None,
        breadth=table.breadth,
        echo=round(echo * UNIT),
        lapse=round(tempered.lapse * UNIT),
        calibration=tempered.calibration,
    )


def _voices(
    crowd: Crowd, scores: Floats, learnt: Says, family: Ints, descriptions: list[Description]
) -> dict[str, Voice]:
    table, habits = crowd.table, crowd.habits
    scores = scores * crowd.standings.turn[habits.source, None]
    skill = units(table.by_source(scores[habits.of_row, table.label]) / np.bincount(table.source))
    by_label, topics = _by_label(crowd, scores), _topics(table, learnt)
    timid, bold = _evidence_range(table)
    say, lean, usual = units(learnt.say), units(learnt.lean), units(learnt.usual)
    return {
        name: Voice(
            # Rounded down, so that the weight that it has now is no fall.
            weight=int(crowd.standings.due[n] * UNIT),
            say=say[n],
            scores=by_label[n],
            skill=skill[n],
            timid=timid[n],
            bold=bold[n],
            description=descriptions[n],
            lean=lean[n] if timid[n] < bold[n] else 0,
            usual=usual[n] if timid[n] < bold[n] else 0,
            topics=topics[n],
            family=int(family[n]),
        )
        for n, name in enumerate(table.sources)
    }


def _by_label(crowd: Crowd, scores: Floats) -> list[dict[str, list[int]]]:
    labels = crowd.table.labels
    found: list[dict[str, list[int]]] = [{} for _ in crowd.table.sources]
    for source, label, line in zip(crowd.habits.source, crowd.habits.label, scores, strict=True):
        if label < len(labels):
            found[source][labels[label]] = units(line[:-1])
    return found


def _topics(table: Table, learnt: Says) -> list[dict[str, int]]:
    source, topic, _ = table.specialities
    gains = units(learnt.in_topic)
    found: list[dict[str, int]] = [{} for _ in table.sources]
    for n in np.argsort(-np.abs(learnt.in_topic), kind="stable"):
        if gains[n] and len(found[source[n]]) < _MAX_TOPICS:
            found[source[n]][table.topics[topic[n]]] = gains[n]
    return found


def _evidence_range(table: Table) -> tuple[list[int], list[int]]:
    least, most = (np.full(len(table.sources), it) for it in (table.evidence.max(), 0))
    np.minimum.at(least, table.source, table.evidence)
    np.maximum.at(most, table.source, table.evidence)
    return least.tolist(), most.tolist()
