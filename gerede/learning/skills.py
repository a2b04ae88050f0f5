"""What each answer says about the truth, by expectation and maximisation (Dawid and Skene, 1979).

Guess the truths from the answers; tally each source against the guesses; guess again. A *view* is
one way of doing so. It sees a source either as one skill or as a table of confusions, and it gives
unresolved questions a full count or next to none. No view is best everywhere, so they are blended.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from gerede.learning.standing import Standings
from gerede.learning.table import Floats, Ints, Table, softmax, sums

_ROUNDS = 10
# A source is taken to be like the crowd until it has about this many answers of its own.
_SKILL_PRIOR = 6.0
_CONFUSION_PRIOR = 10.0
# Outcomes from elsewhere count for at most this many answers here.
_MAX_ELSEWHERE = 30.0
_TEMPER = 0.0


@dataclass(frozen=True)
class Crowd:
    """A table, with what each row and each question counts for."""

    table: Table
    standings: Standings
    # By row: how much of a voice it is.
    share: Floats
    # By question: how much its guessed truth may teach.
    lesson: Floats

    @cached_property
    def voices(self) -> Floats:
        return self.table.by_question(self.share)

    @cached_property
    def habits(self) -> tuple[Ints, Ints, Ints]:
        """The source and label of each pair of them that occurs, and each row's pair."""
        width = len(self.table.labels) + 1
        pairs, habit = np.unique(self.table.source * width + self.table.label, return_inverse=True)
        return pairs // width, pairs % width, habit

    @cached_property
    def answers(self) -> csr_array:
        """Ones, by habit and question."""
        return csr_array((np.ones(len(self.share)), (self.habits[2], self.table.question)))

    @cached_property
    def _shares(self) -> csr_array:
        return csr_array((self.share, (self.table.question, self.habits[2])))

    def added(self, scores: Floats) -> Floats:
        """By cell, the sum of the rows' scores, given those of each habit."""
        table = self.table
        cells = sums(table.cell, self.share * scores[self.habits[2], -1], len(table.owner))
        cells[table.label_cells] += self._shares @ scores[:, :-1]
        return cells


class View(NamedTuple):
    # By habit.
    scores: Floats
    # By resolved row, learnt without that row's question, so that blending can trust them.
    unseen: Floats
    # By cell: the probability that it is the truth.
    guess: Floats


class _Tally:
    """The sources' records against a guess at the truths."""

    def __init__(self, crowd: Crowd, guess: Floats, counts: Floats, confusions: bool) -> None:
        table = crowd.table
        self._crowd, self._confusions = crowd, confusions
        self._tried = counts[table.question]
        self._hit = self._tried * np.where(table.right, 1.0, guess[table.cell])
        self._tries, self._hits = table.by_source(self._tried), table.by_source(self._hit)
        # Until there is a record, a source is as good as a stranger's vote is trusted to be.
        newcomer = 0.45 + 0.55 / table.breadth
        self._mean = (self._hit @ crowd.share + 10 * newcomer) / (self._tried @ crowd.share + 10)
        self._truths = guess[table.label_cells] * counts[:, None]
        if confusions:
            self._said = crowd.answers @ self._truths
            self._seen = _added_lines(crowd.habits[0], self._said, len(table.sources))

    def scores(self) -> Floats:
        return self._scores(np.arange(len(self._crowd.habits[0])), 0.0, 0.0, 0.0)

    def unseen(self) -> Floats:
        rows = self._crowd.table.checked
        own = self._hit[rows], self._tried[rows], self._truths[self._crowd.table.question[rows]]
        return self._scores(self._crowd.habits[2][rows], *own)

    def _scores(
        self, habit: Ints, hit: Floats | float, tried: Floats | float, truth: Floats | float
    ) -> Floats:
        """The log-likelihoods of some habits, with part of the record taken out of each."""
        table, standings = self._crowd.table, self._crowd.standings
        source, label = self._crowd.habits[0][habit], self._crowd.habits[1][habit]
        rated = np.minimum(standings.elsewhere, _MAX_ELSEWHERE)[source]
        hits = self._hits[source] - hit + _SKILL_PRIOR * self._mean
        tries = self._tries[source] - tried + _SKILL_PRIOR
        skill = (hits + rated * standings.weight[source]) / (tries + rated)
        said = np.eye(len(table.labels) + 1)[label]
        scores: Floats = said * (logit(skill) + np.log(table.breadth - 1))[:, None]
        if self._confusions:
            expected = _CONFUSION_PRIOR * self._like_the_crowd(label, skill)
            seen = self._seen[source] - truth + _CONFUSION_PRIOR
            likelihood = np.log((self._said[habit] - truth + expected) / seen)
            # Measured from the labels that it did not give, as a plain skill is.
            others = 1 - said[:, :-1]
            likelihood -= ((likelihood * others).sum(1) / others.sum(1))[:, None]
            labelled = label < len(table.labels)
            scores[labelled, :-1] = likelihood[labelled]
        return scores

    def _like_the_crowd(self, label: Ints, skill: Floats) -> Floats:
        """Under each truth, the chance of a label from a source with the crowd's confusions."""
        count = len(self._crowd.table.labels)
        same = np.eye(count + 1, count)
        crowd = _added_lines(self._crowd.habits[1], self._said, count + 1) + 1 / count + 2 * same
        crowd /= crowd.sum(0)
        right = expit(logit(skill)[:, None] + logit(np.diag(crowd)) - logit(self._mean))
        slips = crowd * (1 - same)
        chance: Floats = same[label] * right + (1 - right) * (slips / slips.sum(0))[label]
        return chance


def view(crowd: Crowd, unresolved: float, confusions: bool) -> View:
    """`unresolved` is what a guessed truth counts for beside a known one."""
    table = crowd.table
    counts = np.where(table.resolved, 1.0, unresolved * crowd.lesson)
    confusions = confusions and bool(table.labels)
    guess = vote(crowd).guess
    scale = 1 / (1 + _TEMPER * np.maximum(0, crowd.voices - 1))[table.owner]
    for _ in range(_ROUNDS):
        tally = _Tally(crowd, guess, counts, confusions)
        prior = priors(table, guess, counts if confusions else 0 * counts)
        guess = _guess(
            table,
            np.exp(0)
            * softmax(
                crowd.added(tally.scores()) * scale + spread(table, prior) + table.stated_prior,
                table.start,
                table.owner,
            ),
        )
    return View(tally.scores(), tally.unseen(), guess)


def vote(crowd: Crowd) -> View:
    table = crowd.table
    scores = np.eye(len(table.labels) + 1)[crowd.habits[1]]
    guess = _guess(table, crowd.added(scores) + 1e-9)
    return View(scores, scores[crowd.habits[2][table.checked]], guess)


def priors(table: Table, guess: Floats, counts: Floats) -> Floats:
    """The log-odds of each label, and last of "none of these", before anyone has answered."""
    if not table.labels:
        return np.log([table.breadth - 1.0])
    # Claims are mostly made by those who believe them, so agreement says nothing of their rate.
    found = (0 * counts if table.claims else counts) @ guess[table.label_cells] + 5
    prior = np.log(found) - np.log(found).mean()
    return np.append(prior, -np.log(len(table.start) + 1.0))


def spread(table: Table, prior: Floats) -> Floats:
    """Priors by cell."""
    cells = np.zeros(len(table.owner))
    cells[table.label_cells] = prior[:-1]
    cells[table.none_cells] = prior[-1]
    return cells


def _guess(table: Table, odds: Floats) -> Floats:
    odds = np.where(table.resolved[table.owner], table.accepted, odds)
    return odds / sums(table.owner, odds)[table.owner]


def _added_lines(group: Ints, lines: Floats, size: int) -> Floats:
    return np.column_stack([sums(group, column, size) for column in lines.T])
