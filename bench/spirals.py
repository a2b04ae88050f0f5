"""Measures how soon the death spiral alarm and the weight follow a fall, and the false alarms.

python bench/spirals.py
"""

from math import ceil
from random import Random
from statistics import mean

from gerede.exact import GRAIN
from gerede.model.coherence import assess
from gerede.model.policy import Policy
from gerede.model.trust import weight
from gerede.sqlite import scratch
from gerede.views.periods import NOBODY, Game, Periods

POLICY = Policy()
TAU = POLICY.tau
NO_JOURNAL, _ = assess([], 0, 0, None, POLICY)
VOLUMES = (1, 2, 5, 10, 30, 200)
FALLS = 100
STEADY_CHANCES = (0.5, 0.8, 0.95, 0.99)
STEADY_PERIODS = 1000


class Source:
    def __init__(self, volume: int, rng: Random, every: int = 1) -> None:
        self._volume, self._rng, self._every = volume, rng, every
        self._periods = Periods(scratch(), lambda _: None)
        self._period = 0

    def play(self, chance: float) -> None:
        self._period += self._every
        scores = [GRAIN * (self._rng.random() < chance) for _ in range(self._volume)]
        games = [Game("source", NOBODY, self._period, score) for score in scores]
        self._periods.count(games, [])
        self._periods.replay(self._period, TAU, 1)

    def settle_at(self, chance: float) -> None:
        for _ in range(max(8, 200 // self._volume)):
            self.play(chance)

    def weight(self) -> float:
        return weight(self._periods.current("source"), NO_JOURNAL, False, POLICY)

    def spikes_down(self, chance: float) -> bool:
        self.play(chance)
        return self._periods.spike("source", next(self._periods.history("source")), TAU) < 0


def fall_is_seen(volume: int, rng: Random) -> bool:
    """From 95% to 5%, within ten outcomes or one period."""
    source = Source(volume, rng)
    source.settle_at(0.95)
    return any(source.spikes_down(0.05) for _ in range(ceil(10 / volume)))


def outcomes_to_distrust(volume: int, every: int, rng: Random) -> int:
    """How many outcomes at 5% take a source from 95% to less than a stranger's weight."""
    source, played = Source(volume, rng, every), 0
    source.settle_at(0.95)
    while source.weight() >= 0.5:
        source.play(0.05)
        played += volume
    return played


def main() -> None:
    rng = Random(0)
    for volume in VOLUMES:
        seen = sum(fall_is_seen(volume, rng) for _ in range(FALLS))
        steady = [(Source(volume, rng), chance) for chance in STEADY_CHANCES]
        spikes = [it.spikes_down(chance) for it, chance in steady for _ in range(STEADY_PERIODS)]
        print(
            f"{volume:>4} outcomes a period: {seen} of {FALLS} falls seen,"
            f" {sum(spikes)} false alarms in {len(spikes):,} steady periods"
        )
    for every in (1, 24):
        for volume in VOLUMES:
            needed = mean(outcomes_to_distrust(volume, every, rng) for _ in range(FALLS))
            print(f"{volume:>4} outcomes every {every} periods: below 0.5 after {needed:.1f}")


if __name__ == "__main__":
    main()
