"""What a side is worth once the truth is known: a game, or a part of one."""

from typing import NamedTuple

from gerede.exact import GRAIN
from gerede.model.opinions import PRIOR_GRAINS, support
from gerede.model.policy import Policy

# The default and not the policy in force, so that a new policy leaves old scores as they were.
_VOTE = support(Policy().vote_belief)


class Score(NamedTuple):
    """In grains: how much of a game was played, and how much of that was won."""

    earned: int
    strength: int


def scored(right: int, wrong: int) -> Score:
    """The score of this much evidence for the truth and against it, of which there is some.

    Trust scales a side's belief and disbelief, so those are its stake, to win and to lose alike.
    """
    amount = right + wrong
    stake, full_stake = amount * (_VOTE + PRIOR_GRAINS), _VOTE * (amount + PRIOR_GRAINS)
    # At least a grain, so that nothing is too faint to be scored.
    strength = max(1, min(GRAIN, GRAIN * stake // full_stake))
    # Even evidence is a draw, and three to one is a whole side.
    earned = strength * (3 * right - wrong) // (2 * amount)
    return Score(max(0, min(strength, earned)), strength)
