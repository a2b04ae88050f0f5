"""How often a fused slot is right, judged on cases that its weights were not learnt from.

The resolved cases are dealt into parts by a hash of their names. Each case is then fused with
the weights that the other parts alone would have given its sources.
"""

from collections import Counter
from collections.abc import Mapping, Set
from hashlib import blake2b
from typing import NamedTuple

from gerede.exact import GRAIN
from gerede.model.games import Score
from gerede.model.ratings import REFERENCE, Games, Rated, Rating, rate
from gerede.model.sides import Sides
from gerede.model.slots import Stance, ranked
from gerede.replies import BestSource, SharpnessResult, SlotEvaluation

PARTS = 10
SHARPNESSES = (1.0, 2.0, 3.0, 4.0)
# Chance exceeds this χ², with one degree of freedom, one time in twenty.
_SIGNIFICANT = 3.84


class Trial(NamedTuple):
    """One resolved slot of one case: who had said what, and what each of them earned."""

    slot: str
    part: int
    stances: dict[str, Stance]
    accepted: set[str]
    scores: dict[str, Score]

    @classmethod
    def of(cls, case: str, slot: str, sides: Sides) -> "Trial":
        judged = sides.judged()
        stances = {source: it for source, it in sides.taken().items() if source in judged}
        part = int.from_bytes(blake2b(case.encode(), digest_size=8).digest()) % PARTS
        return cls(slot, part, stances, sides.accepted(), sides.scores())


class Training:
    """Each source's outcomes, by part. All slots count, since a source has only one rating."""

    def __init__(self) -> None:
        self._outcomes: Counter[tuple[str, int]] = Counter()
        self._played: Counter[tuple[str, int]] = Counter()
        self._earned: Counter[tuple[str, int]] = Counter()

    def add(self, trial: Trial) -> None:
        for source, score in trial.scores.items():
            self._outcomes[source, trial.part] += 1
            self._played[source, trial.part] += score.strength
            self._earned[source, trial.part] += score.earned

    def rating(self, source: str, held_out: int, start: Rating, tau: float) -> Rated:
        """The source's rating after one period that holds all its outcomes but those of a part."""
        others = [(source, part) for part in range(PARTS) if part != held_out]
        outcomes = sum(self._outcomes[key] for key in others)
        played = sum(self._played[key] for key in others) / GRAIN
        earned = sum(self._earned[key] for key in others) / GRAIN
        rating = rate(start, [Games(REFERENCE, played, earned)], tau) if outcomes else start
        return Rated(rating, start, outcomes, played)


class Scoreboard:
    """How often each way of settling one slot was right."""

    def __init__(self, sharpness: float | None) -> None:
        self._sharpness = sharpness or 1.0
        self._tried = sorted({*SHARPNESSES, self._sharpness})
        self._cases = self._right_by_vote = 0
        # By (sharpness, whether it was right, whether a sharpness of 1 was).
        self._fused: Counter[tuple[float, bool, bool]] = Counter()
        self._answered: Counter[str] = Counter()
        self._right: Counter[str] = Counter()

    def add(
        self, stances: Mapping[str, Stance], weights: Mapping[str, float], accepted: Set[str]
    ) -> None:
        if not stances:
            return
        self._cases += 1
        right = {k: ranked(stances, weights, k)[0].meaning in accepted for k in self._tried}
        self._fused.update((k, right[k], right[1.0]) for k in self._tried)
        sides = ranked(stances, weights, None)
        vote = min(sides, key=lambda it: (-len(it.sources), it.spellings[0]))
        self._right_by_vote += vote.meaning in accepted
        self._answered.update(stances.keys())
        self._right.update({source: it.meaning in accepted for source, it in stances.items()})

    def answer(self) -> SlotEvaluation | None:
        if not self._cases:
            return None
        results = {k: self._result(k) for k in self._tried}
        # Sharpness hurts more often than it helps, so it has to prove itself.
        proven = [results[1.0], *(it for it in results.values() if is_clear_gain(it))]
        best = _commonest(self._right)
        return SlotEvaluation(
            cases=self._cases,
            accuracy=results[self._sharpness].accuracy,
            majority_vote=self._right_by_vote / self._cases,
            best_source=BestSource(best, self._right[best] / self._cases, self._answered[best]),
            sharpness=self._sharpness,
            recommended_sharpness=max(proven, key=lambda it: it.accuracy).sharpness,
            by_sharpness=list(results.values()),
        )

    def _result(self, k: float) -> SharpnessResult:
        gained, lost = self._fused[k, True, False], self._fused[k, False, True]
        return SharpnessResult(k, (self._fused[k, True, True] + gained) / self._cases, gained, lost)


def is_clear_gain(result: SharpnessResult) -> bool:
    """McNemar's test, with the correction for continuity."""
    lead = result.gained - result.lost - 1
    return lead > 0 and lead * lead > _SIGNIFICANT * (result.gained + result.lost)


def _commonest(counts: Counter[str]) -> str:
    """Ties go to the lowest name."""
    return min(counts, key=lambda name: (-counts[name], name))
