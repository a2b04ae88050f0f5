"""Seeded crowds of sources whose skills are known, as problems to fit."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from random import Random
from statistics import mean
from typing import NamedTuple

from gerede.learning.problem import Problem, Question, Standing
from gerede.model.learned import Fit, Reading, Word, by_weight, read
from gerede.model.opinions import support

VOTE = support(0.9)


class Moment(NamedTuple):
    """What a source can go by when it answers."""

    rng: Random
    number: int
    labels: Sequence[str]
    truth: str
    topic: str | None
    said: dict[str, str]


# Gives a value, or a value and a belief.
Source = Callable[[Moment], str | tuple[str, float]]


def skilled(accuracy: float) -> Source:
    def answer(moment: Moment) -> str:
        if moment.rng.random() < accuracy:
            return moment.truth
        return moment.rng.choice([it for it in moment.labels if it != moment.truth])

    return answer


def team(*accuracies: float) -> dict[str, Source]:
    return {f"s{n}": skilled(accuracy) for n, accuracy in enumerate(accuracies)}


def copies(original: str, count: int) -> dict[str, Source]:
    def answer(moment: Moment) -> str:
        return (
            moment.rng.choice(moment.labels) if moment.rng.random() < 0.1 else moment.said[original]
        )

    return {f"copy{n}": answer for n in range(count)}


class World(NamedTuple):
    problem: Problem
    truths: dict[str, str]

    @classmethod
    def of(
        cls,
        sources: Mapping[str, Source],
        questions: int,
        resolved: int = 0,
        labels: Sequence[str] = ("false", "true"),
        topics: Sequence[str | None] = (None,),
        claims: bool = False,
        seed: int = 0,
    ) -> "World":
        """The first `resolved` questions are resolved, and weights follow from them."""
        rng, asked, truths = Random(seed), [], {}
        for n in range(questions):
            moment = Moment(rng, n, labels, rng.choice(labels), rng.choice(topics), {})
            rows = []
            for name, source in sources.items():
                answer = source(moment)
                value, belief = (answer, 0.9) if isinstance(answer, str) else answer
                moment.said[name] = value
                rows.append((name, value, support(belief)))
            truths[f"q{n}"] = moment.truth
            asked.append(
                Question(f"q{n}", rows, [moment.truth] if n < resolved else None, moment.topic)
            )
        return cls(Problem(asked, standings(asked), claims=claims), truths)

    def words(self, question: Question) -> list[Word]:
        known = self.problem.standings
        return [(*row, known.get(row[0], Standing()).weight) for row in question.rows]

    def readings(self, fit: Fit | None) -> list[tuple[Reading, str]]:
        """Each unresolved question's reading and truth. Without a fit, they go by weight."""
        return [
            (
                read(fit, self.words(it), it.topic) if fit else by_weight(self.words(it), None),
                self.truths[it.name],
            )
            for it in self.problem.questions
            if it.truths is None
        ]

    def accuracy(self, fit: Fit | None) -> float:
        return mean(reading.favourite == truth for reading, truth in self.readings(fit))


def standings(questions: Sequence[Question]) -> dict[str, Standing]:
    tries: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for it in questions:
        for source, value, _ in it.rows if it.truths is not None else ():
            tries[source] += 1
            right[source] += value in (it.truths or ())
    return {it: Standing(min(0.95, (right[it] + 2) / (n + 4)), n) for it, n in tries.items()}
