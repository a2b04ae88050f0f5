"""Subjective logic: an opinion is a quantity of evidence, and fusion is addition."""

from gerede.exact import grains
from gerede.records.kinds import Opinion
from gerede.replies import Masses

# The weight of the prior, in units of evidence.
PRIOR_WEIGHT = 2.0
PRIOR_GRAINS = grains(PRIOR_WEIGHT)
# Certainty would be infinite evidence. With a floor, two certain rivals fuse to one half.
MIN_UNCERTAINTY = 1e-6


def masses(support: float, against: float, base_rate: float) -> Masses:
    """The opinion that this much evidence for and against stands for."""
    whole = support + against + PRIOR_WEIGHT
    belief, uncertainty = support / whole, PRIOR_WEIGHT / whole
    return Masses(belief, against / whole, uncertainty, base_rate, belief + base_rate * uncertainty)


def evidence(belief: float, disbelief: float, uncertainty: float) -> tuple[int, int]:
    """Masses as grains of evidence for and against."""
    committed = belief + disbelief
    if committed == 0.0:
        return 0, 0
    uncertainty = max(uncertainty, MIN_UNCERTAINTY)
    amount = PRIOR_WEIGHT * (1.0 - uncertainty) / uncertainty
    return grains(amount * belief / committed), grains(amount * disbelief / committed)


def support(belief: float) -> int:
    """The evidence in a belief that leaves the rest uncertain, as a vote does."""
    return evidence(belief, 0.0, 1.0 - belief)[0]


def measure(opinion: Opinion, vote: int) -> tuple[int, int]:
    """The evidence in an opinion as it was sent. `vote` is the evidence in one vote."""
    if opinion.vote is not None:
        return (vote, 0) if opinion.vote else (0, vote)
    if opinion.belief is None:
        return grains(opinion.evidence_for or 0.0), grains(opinion.evidence_against or 0.0)
    belief, disbelief, uncertainty = opinion.belief, opinion.disbelief, opinion.uncertainty
    if uncertainty is None:
        uncertainty = 1.0 - belief - (disbelief or 0.0)
    elif disbelief is None:
        disbelief = max(0.0, 1.0 - belief - uncertainty)
    return evidence(belief, disbelief or 0.0, uncertainty)


def discount(amount: float, weight: float) -> float:
    """The share of a source's evidence that survives discounting by its weight.

    However great `amount` is, what survives is below `PRIOR_WEIGHT · weight / (1 - weight)`.
    """
    return PRIOR_WEIGHT * weight / (PRIOR_WEIGHT + (1.0 - weight) * amount)
