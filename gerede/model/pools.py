"""Rates a *pool*: the agents that one period's games link to each other, however indirectly.

Glicko-2 judges each agent against what its opponents were before the period. If much is learnt in
the period, that is wrong: among newcomers, beating the best counts the same as beating the worst.
So the most likely ratings of the whole pool are found together (Bradley and Terry's model, with
each agent's rating as its prior), and a textbook update that lands far from them is pulled in.

They are found by Newton's method, and each Newton step by conjugate gradients, so the cost is a
bounded number of passes over the pairs that met. Agents and pairs are visited in the order of their
names, which makes every sum a function of the set of games.
"""

from collections.abc import Generator, Mapping
from math import sqrt
from typing import NamedTuple

from gerede.exact import ln, sigmoid
from gerede.model.ratings import REFERENCE, Games, Rating, Update

# In deviations. The least round figure that leaves one game between newcomers as in the textbook.
_LEASH = 0.125
# A step this short, a sixth of a point, leaves a far smaller error.
_TOLERANCE = 1e-3
# Bounds on Newton steps, and on the passes within one. Even absurd results need fewer steps.
_MAX_STEPS = 60
_MAX_PASSES = 200
# A Newton step need only be roughly right: the next one mends it.
_ROUGHLY = 1e-4
# An error this small is rounding, and its square could vanish.
_NEGLIGIBLE = 1e-30


class Entrant(NamedTuple):
    """An agent's period. Games against a name that is not in the pool are against the reference."""

    prior: Rating
    games: dict[str, Games]


class _Pair(NamedTuple):
    """The games between two places in the pool. The place after the last is the reference's."""

    one: int
    other: int
    played: float
    score: float


class _Curvature(NamedTuple):
    """How sharply the likelihood falls: for each agent alone, and for the gap in each pair."""

    precisions: list[float]
    links: list[tuple[int, int, float]]

    def diagonal(self) -> list[float]:
        sums = [*self.precisions, 0.0]
        for one, other, information in self.links:
            sums[one] += information
            sums[other] += information
        return sums[:-1]

    def times(self, moves: list[float]) -> list[float]:
        sums = [it * move for it, move in zip(self.precisions, moves, strict=True)] + [0.0]
        moves = [*moves, 0.0]
        for one, other, information in self.links:
            pull = information * (moves[one] - moves[other])
            sums[one] += pull
            sums[other] -= pull
        return sums[:-1]


def rate_pool(pool: Mapping[str, Entrant], tau: float) -> Generator[int, None, dict[str, Rating]]:
    """Everyone's rating after the period. Yields the work done, in tallies, as it goes."""
    names, updates = sorted(pool), []
    for name in names:
        prior, games = pool[name]
        updates.append(Update.of(prior, list(games.values()), tau))
        yield len(games)
    modes, curvature = yield from _most_likely(updates, _pairs(pool, names))
    likeliest, ratings = dict(zip(names, modes, strict=True)), {}
    for name, update, precision in zip(names, updates, curvature.diagonal(), strict=True):
        games = pool[name].games
        ratings[name] = _leashed(update, likeliest[name], precision, games, likeliest)
        yield len(games)
    return ratings


def _leashed(
    update: Update,
    mode: float,
    precision: float,
    games: Mapping[str, Games],
    modes: Mapping[str, float],
) -> Rating:
    textbook, leash = update.textbook(), _LEASH / sqrt(precision)
    if abs(textbook.mu - mode) <= leash:
        return textbook
    revised = [
        Games(opponent._replace(mu=modes.get(name, REFERENCE.mu)), played, score)
        for name, (opponent, played, score) in games.items()
    ]
    return update.ending_at(mode + leash if textbook.mu > mode else mode - leash, revised)


def _pairs(pool: Mapping[str, Entrant], names: list[str]) -> list[_Pair]:
    places = {name: place for place, name in enumerate(names)}
    return [
        _Pair(one, other, games.played, games.score)
        for one, name in enumerate(names)
        for opponent, games in sorted(pool[name].games.items())
        if (other := places.get(opponent, len(names))) > one
    ]


def _most_likely(
    updates: list[Update], pairs: list[_Pair]
) -> Generator[int, None, tuple[list[float], _Curvature]]:
    mus = [update.prior.mu for update in updates]
    for _ in range(_MAX_STEPS):
        gradient, curvature = _slope(mus, updates, pairs)
        moves = yield from _newton_step(gradient, curvature)
        if max(map(abs, moves)) < _TOLERANCE:
            return _plus(mus, 1.0, moves), curvature
        # A pair's information changes by at most e^x when its gap moves by x. So a step that is
        # shortened thus always gains, and needs no search.
        moved = [*moves, 0.0]
        widest = max([_TOLERANCE, *(abs(moved[it.one] - moved[it.other]) for it in pairs)])
        mus = _plus(mus, ln(1.0 + widest) / widest, moves)
        yield len(pairs)
    return mus, curvature


def _slope(
    mus: list[float], updates: list[Update], pairs: list[_Pair]
) -> tuple[list[float], _Curvature]:
    gradient = [(it.prior.mu - mu) * it.precision for it, mu in zip(updates, mus, strict=True)]
    gradient, mus, links = [*gradient, 0.0], [*mus, REFERENCE.mu], []
    for one, other, played, score in pairs:
        expected = sigmoid(mus[one] - mus[other])
        residual = score - played * expected
        gradient[one] += residual
        gradient[other] -= residual
        links.append((one, other, played * expected * (1.0 - expected)))
    return gradient[:-1], _Curvature([it.precision for it in updates], links)


def _newton_step(gradient: list[float], curvature: _Curvature) -> Generator[int, None, list[float]]:
    """The moves that the curvature turns into the gradient."""
    diagonal = curvature.diagonal()
    moves, left = [0.0] * len(gradient), gradient
    direction = _over(left, diagonal)
    error = at_first = _dot(left, direction)
    for _ in range(_MAX_PASSES):
        if error <= _ROUGHLY * at_first + _NEGLIGIBLE:
            break
        bent = curvature.times(direction)
        length = error / _dot(direction, bent)
        moves, left = _plus(moves, length, direction), _plus(left, -length, bent)
        scaled = _over(left, diagonal)
        error, before = _dot(left, scaled), error
        direction = _plus(scaled, error / before, direction)
        # Such a pass is plain arithmetic, and far cheaper than rating a tally.
        yield len(curvature.links) // 8
    return moves


def _plus(values: list[float], factor: float, others: list[float]) -> list[float]:
    return [value + factor * other for value, other in zip(values, others, strict=True)]


def _over(values: list[float], others: list[float]) -> list[float]:
    return [value / other for value, other in zip(values, others, strict=True)]


def _dot(values: list[float], others: list[float]) -> float:
    # Not `sum`, whose rounding differs between Python versions.
    result = 0.0
    for value, other in zip(values, others, strict=True):
        result += value * other
    return result
