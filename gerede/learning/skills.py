"""What each answer says about the truth, by expectation and maximisation (Dawid and Skene, 1979).

Guess the truths from the answers; tally each source against the guesses; guess again. A *view*
sees a source either as a table of confusions or as one skill, and gives guessed truths a full count
or next to none. No view is best everywhere, so they are blended.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from gerede.learning.standing import Standings
from gerede.learning.table import Floats, Ints, Table, softmax, sums
from gerede.model.opinions import PRIOR_WEIGHT, discount

# More rounds gain nothing, and let a guess drift from the vote that it started at.
_ROUNDS = 10
# A source is taken to be like the crowd until it has about this many answers of its own.
_SKILL_PRIOR = 6.0
_CONFUSION_PRIOR = 10.0
# The same for the crowd, which starts as strangers, and for each label, which start as equals.
_CROWD_PRIOR = 10.0
_LABEL_PRIOR = 5.0
# Outcomes from elsewhere count for at most this many answers here.
_MAX_ELSEWHERE = 30.0
# The evidence in a belief of 0.9.
_VOTE = 18.0


class Habits(NamedTuple):
    """The pairs of a source and a label that occur. Rows of one habit have the same scores."""

    source: Ints
    label: Ints
    of_row: Ints


@dataclass(frozen=True)
class Crowd:
    """A table, with what each row and each question counts for."""

    table: Table
    standings: Standings
    # By row: how much of a voice it is.
    share: Floats

    @cached_property
    def voices(self) -> Floats:
        return self.table.by_question(self.share)

    @cached_property
    def lesson(self) -> Floats:
        """By question: how much agreement on it may teach. A lone voice teaches nothing."""
        table = self.table
        lesson = np.clip(self.voices - 1, 0, 1) * ~table.resolved
        if table.claims:
            # Sources that only ever say "true" agree whether or not they know anything. So claims
            # that lean one way count only as far as others lean the other way.
            lean = table.by_question(self.share * (2 * table.label - 1))
            fewer, more = sorted([lean < 0, lean > 0], key=lambda way: lesson @ way)
            lesson[more] *= (lesson @ fewer) / (lesson @ more + 1e-9)
        return lesson

    @cached_property
    def habits(self) -> Habits:
        width = len(self.table.labels) + 1
        pairs, of_row = np.unique(self.table.source * width + self.table.label, return_inverse=True)
        return Habits(pairs // width, pairs % width, of_row)

    @cached_property
    def answers(self) -> csr_array:
        """Ones, by habit and question."""
        return _sparse(np.ones(len(self.share)), self.habits.of_row, self.table.question)

    @cached_property
    def _shares(self) -> csr_array:
        return _sparse(self.share, self.table.question, self.habits.of_row)

    def counts(self, hearsay: float) -> Floats:
        """By question: what its truth counts for, if a guessed one counts `hearsay`."""
        return np.where(self.table.resolved, 1.0, hearsay * self.lesson)

    def added(self, scores: Floats) -> Floats:
        """By cell, the sum of the rows' scores, given those of each habit."""
        table = self.table
        cells = sums(table.cell, self.share * scores[self.habits.of_row, -1], len(table.owner))
        cells[table.label_cells] += self._shares @ scores[:, :-1]
        return cells


class View(NamedTuple):
    # By habit.
    scores: Floats
    # By resolved row, learnt without that row's question, so that blending can trust them.
    unseen: Floats
    # By cell: the probability that it is the truth.
    guess: Floats


def views(crowd: Crowd, hearsay: float) -> tuple[View, View]:
    """By confusions, and by skill."""
    table = crowd.table
    guess = vote(crowd).guess
    for _ in range(_ROUNDS):
        scores = crowd.added(_Tally(crowd, guess, hearsay).scores())
        scores += table.spread(priors(crowd, guess, hearsay)) + table.stated_prior
        guess = _guess(table, softmax(scores, table.start, table.owner))
    tally = _Tally(crowd, guess, hearsay)
    return tally.view(confusions=True), tally.view(confusions=False)


def vote(crowd: Crowd) -> View:
    """The view that there is without a fit: each source counts by its weight."""
    table, habits, rows = crowd.table, crowd.habits, crowd.table.checked
    trusted = _trusted(crowd.standings.weight)
    # A vote of the usual strength gets the log-odds that it is trusted with.
    usual = trusted[table.source].mean() + 1e-9
    said = np.eye(len(table.labels) + 1) * np.log(_odds(usual, table.breadth)) / usual
    scores = said[habits.label] * trusted[habits.source, None]
    before = crowd.standings.weight_without(table.source[rows], table.right[rows])
    unseen = said[table.label[rows]] * _trusted(before)[:, None]
    return View(scores, unseen, _guess(table, crowd.added(scores) + 1e-9))


def priors(crowd: Crowd, guess: Floats, hearsay: float) -> Floats:
    """The log-odds of each label, and last of "none of these", before anyone has answered."""
    table = crowd.table
    if not table.labels:
        return np.log([table.breadth - 1.0])
    # Claims are mostly made by those who believe them, so agreement says nothing of their rate.
    counts = crowd.counts(0.0 if table.claims else hearsay)
    found = np.log(counts @ guess[table.label_cells] + _LABEL_PRIOR)
    return np.append(found - found.mean(), -np.log(len(table.start) + 1.0))


class _Tally:
    """The sources' records against a guess at the truths."""

    def __init__(self, crowd: Crowd, guess: Floats, hearsay: float) -> None:
        table, counts = crowd.table, crowd.counts(hearsay)
        self._crowd, self._guess = crowd, guess
        self._tried = counts[table.question]
        self._hit = self._tried * np.where(table.right, 1.0, guess[table.cell])
        self._tries, self._hits = table.by_source(self._tried), table.by_source(self._hit)
        odds = _odds(_VOTE * discount(_VOTE, 0.5), table.breadth)
        hits = self._hit @ crowd.share + _CROWD_PRIOR * odds / (odds + table.breadth - 1)
        self._mean = hits / (self._tried @ crowd.share + _CROWD_PRIOR)
        # How often each label was the truth: by question, by habit, and by source.
        self._truths = guess[table.label_cells] * counts[:, None]
        self._said = crowd.answers @ self._truths
        self._seen = _added_lines(crowd.habits.source, self._said, len(table.sources))

    def scores(self, confusions: bool = True) -> Floats:
        return self._scores(confusions, np.arange(len(self._said)), 0.0, 0.0, 0.0)

    def view(self, confusions: bool) -> View:
        rows = self._crowd.table.checked
        own = self._hit[rows], self._tried[rows], self._truths[self._crowd.table.question[rows]]
        unseen = self._scores(confusions, self._crowd.habits.of_row[rows], *own)
        return View(self.scores(confusions), unseen, self._guess)

    def _scores(
        self,
        confusions: bool,
        habit: Ints,
        hit: Floats | float,
        tried: Floats | float,
        truth: Floats | float,
    ) -> Floats:
        """The log-likelihoods of some habits, each with a part of its record left out."""
        table, standings = self._crowd.table, self._crowd.standings
        source, label = self._crowd.habits.source[habit], self._crowd.habits.label[habit]
        rated = np.minimum(standings.elsewhere, _MAX_ELSEWHERE)[source]
        hits = self._hits[source] - hit + _SKILL_PRIOR * self._mean
        tries = self._tries[source] - tried + _SKILL_PRIOR
        skill = (hits + rated * standings.weight[source]) / (tries + rated)
        said = np.eye(len(table.labels) + 1)[label]
        scores: Floats = said * (logit(skill) + np.log(table.breadth - 1))[:, None]
        if confusions and table.labels:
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
        crowd = _added_lines(self._crowd.habits.label, self._said, count + 1) + 1 / count + 2 * same
        crowd /= crowd.sum(0)
        right = expit(logit(skill)[:, None] + logit(np.diag(crowd)) - logit(self._mean))
        slips = crowd * (1 - same)
        chance: Floats = same[label] * right + (1 - right) * (slips / slips.sum(0))[label]
        return chance


def _trusted(weights: Floats) -> Floats:
    """The evidence in a vote, discounted."""
    return _VOTE * PRIOR_WEIGHT * weights / (PRIOR_WEIGHT + (1 - weights) * _VOTE)


def _odds(trusted: float, breadth: int) -> float:
    """By how much this evidence alone makes its value likelier than another."""
    return 1 + trusted * breadth / PRIOR_WEIGHT


def _guess(table: Table, odds: Floats) -> Floats:
    odds = np.where(table.resolved[table.owner], table.accepted, odds)
    return odds / sums(table.owner, odds)[table.owner]


def _added_lines(group: Ints, lines: Floats, size: int) -> Floats:
    members = csr_array((np.ones(len(group)), (group, np.arange(len(group)))), (size, len(group)))
    return np.asarray(members @ lines, np.float64)


def _sparse(values: Floats, rows: Ints, columns: Ints) -> csr_array:
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    return csr_array((values, (rows, columns)), shape=shape)
