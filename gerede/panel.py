"""One table of answers, settled in memory: the folds, ratings and fit of a node, without a store.

A space indexes each record and folds it again for every view, which a table that is read once has
no use for. A panel gives what an empty node would, were it sent all the rows and then all the
truths within one rating period. It imports numpy, so set `ONE_THREAD` first to get the same bits.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

import msgspec

from gerede.exact import GRAIN
from gerede.learning.posing import Posing
from gerede.learning.problem import Problem, Standing
from gerede.model import trust
from gerede.model.agents import Dossier
from gerede.model.cases import CaseFile, Context, Definition
from gerede.model.estimates import calibrate, misses
from gerede.model.fits import Inputs, Model, Tally, shape_of
from gerede.model.games import Score
from gerede.model.learned import calibration_error, shown
from gerede.model.opinions import support
from gerede.model.policy import Policy
from gerede.model.ratings import NEWCOMER, REFERENCE, Games, Rated, rate
from gerede.model.runs import Journal, judge_agent
from gerede.model.sides import Sides
from gerede.model.topics import topic_of
from gerede.questions.learning import described
from gerede.records.kinds import Resolution, Row, Slot
from gerede.records.subjects import case_subject
from gerede.records.values import NULL
from gerede.replies import BestSource, CalibrationBin, CaseAnswer, SourceAnswer

# The case type and the slot that a panel's records name.
TYPE, SLOT = "table", "answer"

_POLICY = Policy()
_VOTE = support(_POLICY.vote_belief)
_RESOLVED_AT = datetime.fromtimestamp(0, UTC)


class Member(msgspec.Struct):
    """A source. `score` is its mean on the `resolved` cases. `learnt` comes with a fit."""

    source: str
    answers: int
    resolved: int
    score: float | None
    weight: float
    learnt: SourceAnswer | None


class Trial(msgspec.Struct):
    """How the resolved cases fared while the fit held them out, beside simpler ways."""

    cases: int
    accuracy: float
    calibration_error: float
    calibration: list[CalibrationBin]
    majority_vote: float
    best_source: BestSource


class Findings(NamedTuple):
    # In the order in which they first came.
    cases: list[CaseAnswer]
    members: list[Member]
    trial: Trial | None


class Panel:
    STEPS = 3

    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self._files: dict[str, CaseFile] = defaultdict(lambda: CaseFile({SLOT: slot}))
        self._resolved: dict[str, None] = {}
        self._ids = (f"{number:026}" for number in count())
        self._rows = 0

    def __contains__(self, case: str) -> bool:
        return case in self._files

    def hear(self, row: Row) -> None:
        """Stamps the row. Every row comes before any resolution."""
        row.id = next(self._ids)
        row.evidence = _VOTE if row.belief is None else support(row.belief)
        self._files[row.case].add(row)
        self._rows += 1

    def resolve(self, resolution: Resolution) -> None:
        assert resolution.case
        # No source has an empty name, so none is taken for the resolver and left unscored.
        resolution.id, resolution.source, resolution.at = next(self._ids), "", _RESOLVED_AT
        self._files[resolution.case].add(resolution)
        self._resolved[resolution.case] = None

    def settle(self, stepped: Callable[[], object] = lambda: None) -> Findings:
        """`stepped` is called after each of the `STEPS`."""
        definition = Definition()
        sides = {case: it.sides(SLOT, self._slot, definition) for case, it in self._files.items()}
        answers = Counter(source for it in sides.values() for source in it.stances)
        scores: dict[str, list[Score]] = {source: [] for source in answers}
        for case in self._resolved:
            for source, score in sides[case].scores().items():
                scores[source].append(score)
        standings = {source: _standing(it) for source, it in scores.items()}
        weights = {source: it.weight for source, it in standings.items()}
        stepped()
        model, trial, missed = None, None, []
        if self._slot.mode == "fused":
            model, trial = self._learn(sides, standings)
        else:
            judged = ((it.judged(), it.verdict.truth) for it in sides.values() if it.verdict)
            missed = [miss for it in judged for miss in misses(*it)]
        stepped()
        calibrations = {SLOT: calibrate(Counter(missed))}
        context = Context(
            definition, weights, set(), calibrations, {SLOT: model}, False, lambda _: NULL
        )
        cases = [file.answer(TYPE, case, context) for case, file in self._files.items()]
        members = [_member(it, answers[it], scores[it], weights[it], model) for it in answers]
        stepped()
        return Findings(cases, members, trial)

    def _learn(
        self, sides: dict[str, Sides], standings: dict[str, Standing]
    ) -> tuple[Model | None, Trial | None]:
        inputs = Inputs(Tally(self._rows, len(self._resolved)), shape_of(self._slot), 0, "")
        posing = Posing(self._slot, inputs)
        weights = {source: it.weight for source, it in standings.items()}

        def add(case: str) -> None:
            topic = topic_of(self._files[case].topics)
            posing.add(posing.of_case(case, sides[case], sides[case].examples(), weights, topic))

        for case in reversed(self._resolved):
            if not posing.has_truths_enough:
                add(case)
        is_sampled = posing.sampler()
        for subject, case in sorted((case_subject(TYPE, it), it) for it in sides):
            if case not in self._resolved and len(sides[case].stances) > 1 and is_sampled(subject):
                add(case)
        posed = posing.posed(standings)
        if not posed.may_teach:
            return None, None
        # numpy and scipy take longer to import than a small table takes to settle.
        from gerede.learning.evaluation import rivals
        from gerede.learning.fitting import fit

        problem = msgspec.msgpack.decode(posed.problem, type=Problem)
        if not (found := fit(problem)):
            return None, None
        model, bins = Model(posed.inputs, found, posed.spell(found)), found.head.calibration
        if not (tried := sum(it.answers for it in bins)):
            return model, None
        accuracy = sum(it.right for it in bins) / tried
        others = rivals(problem.questions, sum(it.truths is not None for it in problem.questions))
        return model, Trial(tried, accuracy, calibration_error(bins), shown(bins), *others)


def _standing(scores: list[Score]) -> Standing:
    played = sum(it.strength for it in scores) / GRAIN
    games = Games(REFERENCE, played, sum(it.earned for it in scores) / GRAIN)
    rating = rate(NEWCOMER, [games], _POLICY.tau) if scores else NEWCOMER
    rated = Rated(rating, NEWCOMER, len(scores), played)
    coherence = judge_agent(Journal(_POLICY.window), {}, Dossier(), _POLICY).coherence
    return Standing(trust.weight(rated, coherence, False, _POLICY), len(scores))


def _member(
    source: str, answers: int, scores: list[Score], weight: float, model: Model | None
) -> Member:
    score = sum(it.earned for it in scores) / sum(it.strength for it in scores) if scores else None
    is_known = model and model.fit and source in model.fit.voices
    learnt = described(model, SLOT, source) if is_known else None
    return Member(source, answers, len(scores), score, weight, learnt)
