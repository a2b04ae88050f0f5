"""How belief bears on rank, and the word for it."""

from gerede.replies import Standing

# A newcomer has one half, and falls below this after a few misses.
DISTRUSTED = 1 / 3
# The belief in what one newcomer says. Relevance is measured at this.
_PAR = 0.45
# What nobody believes is still found, below all else.
_FLOOR = 0.05
# Above par, belief counts for less: a stranger's answer beats an expert's aside.
_BONUS = 0.6


def lift(belief: float) -> float:
    """What relevance is multiplied by."""
    return _FLOOR + (belief / _PAR if belief < _PAR else 1.0 + _BONUS * (belief - _PAR))


def standing(truth: bool | None, weight: float, is_favourite: bool, is_disputed: bool) -> Standing:
    """`weight` is that of its heaviest source, and 0 if it has none."""
    if truth is not None:
        return "confirmed" if truth else "refuted"
    if 0 < weight < DISTRUSTED:
        return "distrusted"
    return "doubted" if not is_favourite else "disputed" if is_disputed else "believed"
