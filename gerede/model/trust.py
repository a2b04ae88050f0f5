"""An agent's weight: where its record of outcomes meets the coherence of its behaviour."""

from typing import Literal, get_args

from gerede.model.policy import Policy
from gerede.replies import Coherence, Masses

Alarm = Literal["collapsed", "death_spiral", "erratic", "looping", "low_richness"]
ALARMS: tuple[str, ...] = get_args(Alarm)
DEATH_SPIRAL = "death_spiral"


def weight(opinion: Masses, coherence: Coherence, muted: bool, policy: Policy) -> float:
    """The coherence prior fills the rating's uncertainty, so evidence replaces it as it comes."""
    if muted:
        return 0.0
    earned = min(policy.max_weight, opinion.belief + opinion.uncertainty * coherence.prior)
    return (
        earned * coherence.temporal_factor * coherence.richness_factor * coherence.distance_factor
    )
