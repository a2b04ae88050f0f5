"""An agent's weight: where its record of outcomes meets the coherence of its behaviour."""

from typing import Literal, get_args

from msgspec import Struct

from gerede.model.coherence import Coherence
from gerede.model.opinions import Masses
from gerede.model.policy import Policy

Alarm = Literal["collapsed", "death_spiral", "erratic", "looping", "low_richness"]
ALARMS: tuple[str, ...] = get_args(Alarm)
DEATH_SPIRAL = "death_spiral"


class ShownRating(Struct):
    rating: float
    deviation: float
    volatility: float


class RatingAnswer(ShownRating):
    outcomes: int


class TrustAnswer(Struct):
    agent: str
    weight: float
    muted: bool
    alarms: list[str]
    rating: RatingAnswer
    opinion: Masses
    coherence: Coherence


class Derivation(Struct):
    """One rated period: how its prior and its outcomes led to its posterior."""

    period: int
    start: str
    prior: ShownRating
    outcomes: int
    score: float
    variance: float
    delta: float
    posterior: ShownRating
    opinion: Masses
    spike: bool


class CoherenceStep(Struct):
    """An agent's coherence just after one entry of its journal."""

    id: str
    text: str
    action: str | None
    repeated: bool
    alarms: list[str]
    coherence: Coherence


def weight(opinion: Masses, coherence: Coherence, muted: bool, policy: Policy) -> float:
    """The coherence prior fills the rating's uncertainty, so evidence replaces it as it comes."""
    if muted:
        return 0.0
    earned = min(policy.max_weight, opinion.belief + opinion.uncertainty * coherence.prior)
    return (
        earned * coherence.temporal_factor * coherence.richness_factor * coherence.distance_factor
    )
