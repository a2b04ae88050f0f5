"""Estimates: a slot of measured numbers, settled by a weighted mean that leaves outliers out.

The weighted median finds the middle, and the sources' spread tells how far from it a value may
lie and still count. A resolution scores each source by closeness, which moves its weight.

Sources share errors, so their spread alone makes too narrow an interval. Each resolved case
therefore notes by how much its own estimate missed, and the interval is as wide as nine in ten of
those misses (conformal prediction). A miss is measured against a yardstick from its own case, so
one slot can hold cases of any scale. It depends on no weight, so tallies of misses are integers
that can be added to and subtracted from in any order.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate
from math import frexp, ldexp, sqrt
from sys import float_info
from typing import Literal, NamedTuple

from msgspec import Raw

from gerede.exact import GRAIN, grains, to_quire, total
from gerede.model.likeness import number
from gerede.model.limits import MAX_LISTED, shortened
from gerede.model.opinions import discount
from gerede.model.slots import Stance
from gerede.records.values import NULL
from gerede.replies import EstimateAnswer

# How often the interval holds the truth.
LEVEL_PERCENT = 90

# A value counts in full within this many spreads of the median, or 2.7 standard deviations,
_SPREADS = 4.0
# and within this many of the slot's past misses. At twice that reach it counts for nothing.
_MISSES = 3.0
# Cases share a scale if their large misses are within this factor of their median one.
_ONE_SCALE = 12.0
# Misses are tallied in steps of 3% to 6%.
_STEPS_PER_OCTAVE = 16
# Below the step of any float, so it reads back as zero.
_NO_MISS = -(1 << 15)
_HUGE = float_info.max

# A miss is measured against the sources' spread; if most agree, against the size of their value;
# and if that is zero, in the slot's unit. "plain" is every case's miss in that unit.
Yardstick = Literal["spread", "size", "zero", "plain"]


class Miss(NamedTuple):
    """What a slot's tally counts: an estimate's error in yardsticks, on a logarithmic scale."""

    yardstick: Yardstick
    step: int


class Calibration(NamedTuple):
    """What a slot's tally has taught."""

    # Half the width of an interval, in each yardstick that has enough cases.
    margins: Mapping[Yardstick, float] = {}
    # A large miss in the slot's unit, or 0 if its cases have no scale in common.
    usual_miss: float = 0.0


class _Reading(NamedTuple):
    source: str
    value: float
    # The source's weight, or less if it hardly believes its own row.
    weight: float
    # Discounted evidence, as a share of the strongest source's.
    strength: float


class _Middle(NamedTuple):
    median: float
    spread: float
    yardstick: Yardstick
    length: float


def estimate(
    stances: Mapping[str, Stance],
    weights: Mapping[str, float],
    tolerance: float | None,
    calibration: Calibration,
    truth: str | None = None,
) -> EstimateAnswer | None:
    """The slot's answer, or None if nothing counts. Once resolved, it is the truth."""
    level = LEVEL_PERCENT / 100
    if truth is not None and (known := number(truth)) is not None:
        return EstimateAnswer(known, known, known, level, True, Raw(truth), [])
    if not (readings := _readings(stances, weights)):
        return None
    middle = _middle(readings)
    learnt = calibration.margins.get(middle.yardstick)
    margin = 0.0 if learnt is None else learnt * middle.length
    past = max(margin, calibration.usual_miss)
    reach = max(_SPREADS * middle.spread, _MISSES * past, tolerance or 0.0)
    value = _mean(readings, middle.median, reach)
    if learnt is None:
        margin = _guessed_margin(readings, middle, tolerance)
    low, high = _bounded(value - margin), _bounded(value + margin)
    outliers = sorted(it.source for it in readings if not _share(it, middle.median, reach))
    listed = outliers[:MAX_LISTED], shortened(outliers)
    return EstimateAnswer(value, low, high, level, learnt is not None, NULL, *listed)


def scores(stances: Mapping[str, Stance], truth: str, tolerance: float | None) -> dict[str, int]:
    """What each source earns, in grains: all within the tolerance, and a quarter at twice that."""
    values, known = _values(stances), number(truth)
    if not values or known is None:
        return {}
    if tolerance is None:
        tolerance = _fair_tolerance(list(values.values()), known)
    return {source: _closeness(_distance(it, known), tolerance) for source, it in values.items()}


def misses(stances: Mapping[str, Stance], truth: str) -> list[Miss]:
    """What a resolved case adds to its slot's tally, one for each item."""
    readings, known = _readings(stances, dict.fromkeys(stances, 0.5)), number(truth)
    if not readings or known is None:
        return []
    middle = _middle(readings)
    value = _mean(readings, middle.median, _SPREADS * middle.spread)
    error = _distance(value, known)
    return [Miss(middle.yardstick, _step(error / middle.length)), Miss("plain", _step(error))]


def calibrate(tally: Mapping[Miss, int]) -> Calibration:
    counts: dict[Yardstick, dict[int, int]] = {}
    for (yardstick, step), count in tally.items():
        counts.setdefault(yardstick, {})[step] = count
    plain = counts.pop("plain", {})
    large, median = _bound(plain, LEVEL_PERCENT) or 0.0, _bound(plain, 50) or 0.0
    bounds = {yardstick: _bound(steps, LEVEL_PERCENT) for yardstick, steps in counts.items()}
    margins = {yardstick: it for yardstick, it in bounds.items() if it is not None}
    return Calibration(margins, large if large <= _ONE_SCALE * median else 0.0)


def _values(stances: Mapping[str, Stance]) -> dict[str, float]:
    numbers = {source: number(it.value) for source, it in stances.items() if it.evidence}
    return {source: value for source, value in numbers.items() if value is not None}


def _readings(stances: Mapping[str, Stance], weights: Mapping[str, float]) -> list[_Reading]:
    values = _values(stances)
    given = {source: stances[source].evidence / GRAIN for source in values}
    kept = {source: it * discount(it, weights[source]) for source, it in given.items()}
    strongest = max(kept.values(), default=0.0)
    return [
        _Reading(source, value, min(weights[source], kept[source]), kept[source] / strongest)
        for source, value in values.items()
        if to_quire(kept[source])
    ]


def _middle(readings: list[_Reading]) -> _Middle:
    below, above = _medians((it.value, it.strength) for it in readings)
    median = below if below == above else below / 2.0 + above / 2.0
    # By weight and over two sources at least, or one that outweighs the rest would have no spread.
    distances = sorted((_distance(it.value, median), it.weight) for it in readings)
    spread = max(_medians(distances)[1], distances[:2][-1][0])
    typical = _medians((it.strength, it.weight) for it in readings)[0]
    if error := spread * sqrt(typical / total(it.strength for it in readings)):
        return _Middle(median, spread, "spread", error)
    return _Middle(median, 0.0, "size", abs(median)) if median else _Middle(0.0, 0.0, "zero", 1.0)


def _share(reading: _Reading, median: float, reach: float) -> float:
    distance = _distance(reading.value, median)
    if distance <= reach:
        return 1.0
    return max(0.0, 2.0 - distance / reach) if reach else 0.0


def _mean(readings: list[_Reading], median: float, reach: float) -> float:
    # Strength goes roughly as one over a source's error, and a mean is best weighed by its square.
    pulls = [(it.value, it.strength * it.strength * _share(it, median, reach)) for it in readings]
    pulls = [(value, pull) for value, pull in pulls if pull]
    # Offsets are summed as fractions of the greatest, which suits the quire at any scale.
    if not (unit := max(_distance(value, median) for value, _ in pulls)):
        return median
    moment = total(pull * (_bounded(value - median) / unit) for value, pull in pulls)
    mean = median + unit * (moment / total(pull for _, pull in pulls))
    return min(max(mean, min(pulls)[0]), max(pulls)[0])


def _guessed_margin(readings: list[_Reading], middle: _Middle, tolerance: float | None) -> float:
    if middle.yardstick == "spread":
        # Fitted to independent, normal errors. Like Student's t, it is wider for few sources.
        return (2.5 + 10.0 / len(readings)) * middle.length
    if tolerance:
        return tolerance
    if middle.yardstick == "size":
        return middle.length / 10.0
    return min((abs(it.value) for it in readings if it.value), default=0.0)


def _fair_tolerance(values: list[float], truth: float) -> float:
    """The median error, unless the sources are wrong together or most are far behind the best."""
    errors = sorted(_distance(value, truth) for value in values)
    median = _lower_median(values)
    spread = _medians((_distance(value, median), 1.0) for value in values)[1]
    most = max(abs(truth) / 10.0, min(3.0 * spread, 10.0 * errors[0]))
    # Where most are exact, a rounding is still better than a blunder.
    return min(_lower_median(errors) or abs(truth) / 1000.0, most)


def _closeness(error: float, tolerance: float) -> int:
    ratio = 1.0 if error <= tolerance else tolerance / error
    return grains(ratio * ratio)


def _step(miss: float) -> int:
    if not miss:
        return _NO_MISS
    mantissa, octave = frexp(min(miss, _HUGE / 2.0))
    return octave * _STEPS_PER_OCTAVE + int((2.0 * mantissa - 1.0) * _STEPS_PER_OCTAVE)


def _bound(counts: Mapping[int, int], percent: int) -> float | None:
    """What the next miss stays within this often, or None if there are too few to tell."""
    wanted, seen = percent * (sum(counts.values()) + 1), 0
    for step in sorted(counts):
        seen += counts[step]
        if 100 * seen >= wanted:
            octave, part = divmod(step + 1, _STEPS_PER_OCTAVE)
            return ldexp(1.0 + part / _STEPS_PER_OCTAVE, octave - 1)
    return None


def _medians(weighted: Iterable[tuple[float, float]]) -> tuple[float, float]:
    """The lower and upper weighted medians. They differ if the weight splits evenly."""
    items = sorted((value, to_quire(weight)) for value, weight in weighted)
    ahead = list(accumulate(2 * weight for _, weight in items))
    half = ahead[-1] // 2
    return items[bisect_left(ahead, half)][0], items[bisect_right(ahead, half)][0]


def _lower_median(values: list[float]) -> float:
    return sorted(values)[(len(values) - 1) // 2]


def _distance(one: float, other: float) -> float:
    return _bounded(abs(one - other))


def _bounded(value: float) -> float:
    return max(-_HUGE, min(value, _HUGE))
