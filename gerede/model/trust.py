"""An agent's weight: where its record of outcomes meets the coherence of its behaviour."""

from typing import Literal, get_args

from gerede.exact import exp
from gerede.model.policy import Policy
from gerede.model.ratings import Rated, Rating
from gerede.replies import Coherence

Alarm = Literal["collapsed", "death_spiral", "erratic", "looping", "low_richness"]
ALARMS: tuple[str, ...] = get_args(Alarm)
DEATH_SPIRAL = "death_spiral"
LOOPING = "looping"

# After this many games a record has most of its say, 1 - 1/e. With 6, a newcomer of the highest
# prior could lose 0.1 of weight to one miss.
_PROVING_GAMES = 6.5


def weight(rated: Rated, coherence: Coherence, muted: bool, policy: Policy) -> float:
    """A short record may be luck, so it takes the weight only part of the way from the start."""
    if muted:
        return 0.0
    start, now = _chance(rated.start, coherence), _chance(rated.rating, coherence)
    proven = 1.0 - exp(-rated.played / _PROVING_GAMES)
    earned = min(policy.max_weight, (1.0 - proven) * start + proven * now)
    return (
        earned * coherence.temporal_factor * coherence.richness_factor * coherence.distance_factor
    )


def _chance(rating: Rating, coherence: Coherence) -> float:
    """The coherence prior fills the rating's uncertainty, so evidence replaces it as it comes."""
    opinion = rating.projected()
    return opinion.belief + opinion.uncertainty * coherence.prior
