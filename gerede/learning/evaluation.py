"""How often answers are right, and how honest their probabilities are, on questions held out."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b

import numpy as np
from msgspec.structs import replace

from gerede.learning.fitting import fit
from gerede.learning.problem import Problem, Question, Standing
from gerede.learning.standing import earned
from gerede.model.learned import (
    CLAIM_LABELS,
    by_weight,
    calibration,
    calibration_error,
    read,
    shown,
)
from gerede.replies import BestSource, SlotEvaluation

# Each part costs a fit.
PARTS = 5


def evaluate(problem: Problem) -> SlotEvaluation | None:
    """Reads each resolved question by a fit that lacked its truth. None if there is none."""
    trials = [trial for part in range(PARTS) for trial in _trials(problem, part)]
    if not trials:
        return None
    bins = calibration((probability, right) for probability, right, _ in trials)
    count = len(trials)
    majority_vote, best_source = rivals(problem.questions, count)
    return SlotEvaluation(
        cases=count,
        accuracy=sum(right for _, right, _ in trials) / count,
        calibration_error=calibration_error(bins),
        calibration=shown(bins),
        by_weight=sum(right for _, _, right in trials) / count,
        majority_vote=majority_vote,
        best_source=best_source,
    )


def rivals(questions: list[Question], count: int) -> tuple[float, BestSource]:
    """How often the vote is right on the `count` resolved questions, and the best source."""
    marks = _marks(questions)
    best = min({source for source, _ in marks}, key=lambda it: (-marks[it, True], it))
    vote = sum(_vote(it) in it.truths for it in questions if it.truths) / count
    return vote, BestSource(best, marks[best, True] / count, marks[best, True] + marks[best, False])


def _vote(question: Question) -> str | None:
    votes = Counter(value for _, value, _ in question.rows)
    return min(votes, key=lambda it: (-votes[it], it), default=None)


def _trials(problem: Problem, part: int) -> Iterator[tuple[float, bool, bool]]:
    """The favourite's probability, whether it is right, and whether the one by weight is."""
    held = [it for it in problem.questions if it.truths is not None and _part(it) == part]
    if not held:
        return
    questions = [replace(it, truths=None) if _part(it) == part else it for it in problem.questions]
    standings = _standings_without(problem, questions)
    model = fit(replace(problem, questions=questions, standings=standings))
    labels = len(CLAIM_LABELS if problem.claims else problem.labels or ()) or None
    for it in held:
        if words := [(by, value, amount, standings[by].weight) for by, value, amount in it.rows]:
            plain = by_weight(words, labels)
            reading = read(model, words, it.topic, it.base_rate) if model else plain
            truths, best = it.truths or (), reading.favourite
            yield reading.probabilities[best], best in truths, plain.favourite in truths


def _part(question: Question) -> int:
    return int.from_bytes(blake2b(question.name.encode(), digest_size=8).digest()) % PARTS


def _standings_without(problem: Problem, kept: list[Question]) -> dict[str, Standing]:
    """Weights have learnt from the held-out truths too, so that much is taken out of them."""
    whole, part = _marks(problem.questions), _marks(kept)
    standings = {}
    for source in {source for it in kept for source, _, _ in it.rows}:
        weight, outcomes = problem.standings.get(source, Standing())
        if outcomes:
            elsewhere = max(0, outcomes - whole[source, True] - whole[source, False])
            right = np.array([whole[source, True], part[source, True]], np.float64)
            tries = right + np.array([whole[source, False], part[source, False]]) + elsewhere
            before, after = earned(right + elsewhere * weight, tries).tolist()
            weight = min(weight * after / before, max(weight, after))
            outcomes = min(outcomes, int(tries[1]))
        standings[source] = Standing(weight, outcomes)
    return standings


def _marks(questions: list[Question]) -> Counter[tuple[str, bool]]:
    """How often each source was right, and how often wrong."""
    return Counter(
        (source, value in it.truths)
        for it in questions
        if it.truths is not None
        for source, value, _ in it.rows
    )
