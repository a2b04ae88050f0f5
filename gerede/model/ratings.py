"""Glicko-2, after Glickman's "Example of the Glicko-2 system", with guards for high volumes.

The textbook update is one Newton step towards the mode of the period's posterior. That suits a
dozen games a period. With hundreds, the step overshoots, the next one overshoots further, and the
arithmetic ends in a division by zero. So volatility is capped, and a step that lands far from
the mode is pulled back to it.

The textbook also takes games as independent, but those against one opponent all share the error in
its rating. So they count as fewer than they are, lest they seem to pin a rating down or to be a
great surprise. Agents that meet each other are rated together, in `pools`.

The textbook lets a rating drift with every period, so after a long rest three games outweigh a
thousand. Here it drifts by at most one period for each game played, and only when they are played.
So an agent's rating knows nothing of the time but what its own outcomes say.

Ordinary periods stay exactly textbook.
"""

from collections.abc import Sequence
from math import pi, sqrt
from typing import NamedTuple

from gerede.exact import exp, from_quire, ln, sigmoid, to_quire, total
from gerede.replies import Masses

SCALE = 173.7178
MAX_DEVIATION = 350.0
MAX_VOLATILITY = 0.5
# A period is joined with those before it until it has this many games to be judged on.
SPIKE_GAMES = 10
# The death spiral alarm looks at no fewer than this many of an agent's latest rated periods.
SPIKE_MEMORY = 3

_MAX_PHI = MAX_DEVIATION / SCALE
_MAX_EXPONENT = 20.0
_MODE_LEASH = 25.0 / SCALE
_ORDINARY_GAMES = 15
_TOLERANCE = 1e-6
# Illinois iteration needs about 5 steps and rarely 20; bisection needs 50 at most.
_MAX_STEPS = 100


class Rating(NamedTuple):
    """On Glicko-2's own scale. The defaults are a newcomer's."""

    mu: float = 0.0
    phi: float = _MAX_PHI
    sigma: float = 0.06

    @classmethod
    def shown_as(cls, rating: float, deviation: float, volatility: float) -> "Rating":
        return cls((rating - 1500.0) / SCALE, deviation / SCALE, volatility)

    def shown(self) -> tuple[float, float, float]:
        deviation = MAX_DEVIATION if self.phi >= _MAX_PHI else self.phi * SCALE
        return 1500.0 + self.mu * SCALE, deviation, self.sigma

    def idled(self, periods: float) -> "Rating":
        if periods <= 0:
            return self
        phi = sqrt(self.phi * self.phi + periods * self.sigma * self.sigma)
        return Rating(self.mu, min(phi, _MAX_PHI), self.sigma)

    def resumed(self, idle_periods: int, played: float) -> "Rating":
        """The prior for some games after a rest. The first game's drift is its period's own."""
        return self.idled(min(idle_periods, played - 1.0))

    def projected(self) -> Masses:
        """The opinion whose probability is the chance of beating the reference."""
        p = sigmoid(self.mu)
        uncertainty = min(self.phi / _MAX_PHI, 1.0, 2.0 * min(p, 1.0 - p))
        return Masses(p - uncertainty / 2.0, (1.0 - p) - uncertainty / 2.0, uncertainty, 0.5, p)


NEWCOMER = Rating()
# The opponent in an outcome that names none.
REFERENCE = Rating(0.0, 0.0, 0.0)


class Rated(NamedTuple):
    """Where an agent's outcomes have taken it from its start. `played` is their strength."""

    rating: Rating
    start: Rating
    outcomes: int = 0
    played: float = 0.0


class Games(NamedTuple):
    """A period's outcomes against one opponent."""

    opponent: Rating
    played: float
    score: float


class Surprise(NamedTuple):
    """What some games say against a prior: Glickman's v and Δ."""

    variance: float
    delta: float


class Update(NamedTuple):
    """Glickman's steps 3 to 6 for one period. `precision` is the prior's, once it has drifted."""

    prior: Rating
    sigma: float
    precision: float
    information: float
    residual: float

    @classmethod
    def of(cls, prior: Rating, games: Sequence[Games], tau: float) -> "Update":
        information, residual = _sums(prior.mu, games)
        seen = Surprise(1.0 / information, residual / information)
        sigma = min(next_volatility(prior, seen, tau), MAX_VOLATILITY)
        # Or a run of faint sides, which risk nothing, would wear a bad record away.
        drift = sigma * sigma * min(1.0, total(game.played for game in games))
        return cls(prior, sigma, 1.0 / (prior.phi * prior.phi + drift), information, residual)

    def textbook(self) -> Rating:
        mu = self.prior.mu + self.residual / (self.precision + self.information)
        return self._posterior(mu, self.information)

    def ending_at(self, mu: float, games: Sequence[Games]) -> Rating:
        return self._posterior(mu, _sums(mu, games)[0])

    def _posterior(self, mu: float, information: float) -> Rating:
        return Rating(mu, min(1.0 / sqrt(self.precision + information), _MAX_PHI), self.sigma)


def surprise(prior: Rating, games: Sequence[Games]) -> Surprise:
    information, residual = _sums(prior.mu, games)
    return Surprise(1.0 / information, residual / information)


def rate(prior: Rating, games: Sequence[Games], tau: float) -> Rating:
    """The rating after a period with some games, against opponents whose ratings stand still."""
    update = Update.of(prior, games, tau)
    textbook = update.textbook()

    def gradient(at: float) -> float:
        return _sums(at, games)[1] - (at - prior.mu) * update.precision

    # The gradient falls steadily and is zero at the mode, so its sign tells on which side that is.
    for side in (1.0, -1.0):
        if side * gradient(near := textbook.mu + side * _MODE_LEASH) > 0.0:
            # No residual exceeds the number of games, which bounds the mode's distance.
            far = prior.mu + side * total(game.played for game in games) / update.precision
            for _ in range(_MAX_STEPS):
                if abs(far - near) < 1e-12:
                    break
                middle = (near + far) / 2.0
                near, far = (middle, far) if side * gradient(middle) > 0.0 else (near, middle)
            return update.ending_at(near - side * _MODE_LEASH, games)
    return textbook


def spike(prior: Rating, games: Sequence[Games], tau: float) -> int:
    """-1 or 1 if the games fall or rise too steeply to be chance, and otherwise 0."""
    seen = surprise(prior, games)
    spread = sqrt(prior.phi * prior.phi + prior.sigma * prior.sigma + seen.variance)
    if abs(seen.delta) < 4.0 * spread:
        return 0
    sigma = next_volatility(prior, seen, tau)
    if sigma < 1.01 * prior.sigma and sigma < MAX_VOLATILITY:
        return 0
    return 1 if seen.delta > 0.0 else -1


def next_volatility(prior: Rating, seen: Surprise, tau: float) -> float:
    """Glickman's step 5, by Illinois iteration, before the cap."""
    spread = prior.phi * prior.phi + seen.variance
    excess = seen.delta * seen.delta - spread
    origin = ln(prior.sigma * prior.sigma)

    def f(x: float) -> float:
        grown = exp(x)
        wide = spread + grown
        return grown * (excess - grown) / (2.0 * wide * wide) - (x - origin) / (tau * tau)

    a, b = origin, ln(excess) if excess > 0.0 else origin - tau
    f_a, f_b = f(a), f(b)
    for _ in range(_MAX_STEPS):
        if excess > 0.0 or f_b >= 0.0:
            break
        b -= tau
        f_b = f(b)
    for _ in range(_MAX_STEPS):
        if abs(b - a) <= _TOLERANCE or f_a == f_b:
            break
        c = a + (a - b) * f_a / (f_b - f_a)
        f_c = f(c)
        if f_c * f_b <= 0.0:
            a, f_a = b, f_b
        else:
            f_a /= 2.0
        b, f_b = c, f_c
    return exp(a / 2.0)


def _sums(mu: float, games: Sequence[Games]) -> tuple[float, float]:
    """Σ g²·E·(1 - E) and Σ g·(s - E) at `mu`, through the quire: a period is a set."""
    information = residual = 0
    for opponent, played, score in games:
        g = 1.0 / sqrt(1.0 + 3.0 * opponent.phi * opponent.phi / (pi * pi))
        expected = sigmoid(max(-_MAX_EXPONENT, min(_MAX_EXPONENT, g * (mu - opponent.mu))))
        share = 1.0 if played <= _ORDINARY_GAMES else _independent_share(opponent, played)
        information += to_quire(share * played * g * g * expected * (1.0 - expected))
        residual += to_quire(share * g * (score - played * expected))
    return from_quire(information), from_quire(residual)


def _independent_share(opponent: Rating, played: float) -> float:
    """Exactly 1 against the reference, whose rating has no error."""
    extra = played - _ORDINARY_GAMES
    # An even game carries 1/4 of information, and no number of them more than 1/doubt.
    doubt = opponent.phi * opponent.phi + opponent.sigma * opponent.sigma
    return (_ORDINARY_GAMES + extra / (1.0 + extra * doubt / 4.0)) / played
