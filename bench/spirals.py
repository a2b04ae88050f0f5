"""Measures how soon the death spiral alarm sees a fall, and how often it errs on a steady source.

python bench/spirals.py
"""

from math import ceil
from random import Random

from gerede.exact import GRAIN
from gerede.model.policy import Policy
from gerede.sqlite import scratch
from gerede.views.periods import NOBODY, Game, Periods

TAU = Policy().tau
VOLUMES = (1, 2, 5, 10, 30, 200)
FALLS = 100
STEADY_CHANCES = (0.5, 0.8, 0.95, 0.99)
STEADY_PERIODS = 1000


class Source:
    def __init__(self, volume: int, rng: Random) -> None:
        self._volume, self._rng = volume, rng
        self._periods = Periods(scratch(), lambda _: None)
        self._period = 0

    def play(self, chance: float) -> None:
        self._period += 1
        scores = [GRAIN * (self._rng.random() < chance) for _ in range(self._volume)]
        self._periods.count(Game("source", NOBODY, self._period, score) for score in scores)
        self._periods.replay(self._period, TAU, 1)

    def spikes_down(self, chance: float) -> bool:
        self.play(chance)
        return self._periods.spike("source", next(self._periods.history("source")), TAU) < 0


def fall_is_seen(volume: int, rng: Random) -> bool:
    """From 95% to 5%, within ten outcomes or one period."""
    source = Source(volume, rng)
    for _ in range(max(8, 200 // volume)):
        source.play(0.95)
    return any(source.spikes_down(0.05) for _ in range(ceil(10 / volume)))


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


if __name__ == "__main__":
    main()
