"""Arithmetic that gives the same bits on every machine.

IEEE 754 fixes the result of `+ - * /` and `sqrt`, but not the order of a sum, nor what the C
library makes of `exp`, `log` and `pow`. So sums go through the *quire*, a fixed-point integer of
unbounded width that is rounded once when read, and `exp` and `ln` are fixed sequences of IEEE
operations. Nothing that reaches an answer may use `math.exp`, `math.log`, `**` or `sum` on floats.
"""

from collections.abc import Iterable
from math import frexp, ldexp

# A request's numbers are stored as whole billionths: decimal input stays exact, and the
# greatest evidence (2e6) stays below the 2^53 that every JSON reader keeps.
GRAIN = 1_000_000_000

# The smallest term summed is a game's information at the sigmoid's clamp, near 2^-30.
# 96 fraction bits keep all 53 of its bits.
_QUIRE_BITS = 96
_QUIRE_ONE = 1 << _QUIRE_BITS
QUIRE_SCALE = float(_QUIRE_ONE)

# ln 2 in two parts. The first ends in 21 zero bits, so its product with an exponent is exact.
_LN2_HIGH = float.fromhex("0x1.62e42fee00000p-1")
_LN2_LOW = float.fromhex("0x1.a39ef35793c76p-33")
_LOG2_E = float.fromhex("0x1.71547652b82fep+0")
_SQRT_HALF = float.fromhex("0x1.6a09e667f3bcdp-1")


def grains(value: float) -> int:
    return round(value * GRAIN)


def to_quire(value: float) -> int:
    return int(value * QUIRE_SCALE)


def from_quire(quire: int) -> float:
    return quire / _QUIRE_ONE


def total(values: Iterable[float]) -> float:
    """The sum of `values`, whatever their order."""
    return from_quire(sum(map(to_quire, values)))


def exp(x: float) -> float:
    """e^x to within two units in the last place. It saturates instead of overflowing."""
    if x < -745.0:
        return 0.0
    if x > 709.0:
        x = 709.0
    k = round(x * _LOG2_E)
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    # Taylor's series: with |r| <= ln(2)/2, the 14th term is below 2^-57.
    p = 1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600 + r * (1 / 6227020800)))
    p = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * p)))
    p = 1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * p)))
    return ldexp(1.0 + (r + r * r * p), k)


def ln(x: float) -> float:
    """The natural logarithm of a positive number, to within two units in the last place."""
    assert x > 0.0
    mantissa, k = frexp(x)
    if mantissa < _SQRT_HALF:
        mantissa, k = mantissa * 2.0, k - 1
    # ln(1 + f) = 2·artanh(s), arranged so that the exact term f carries most of the result.
    f = mantissa - 1.0
    s = f / (2.0 + f)
    z = s * s
    p = 2 / 13 + z * (2 / 15 + z * (2 / 17 + z * (2 / 19 + z * (2 / 21 + z * (2 / 23)))))
    p = z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * (2 / 9 + z * (2 / 11 + z * p)))))
    return k * _LN2_HIGH + (f - (s * (f - p) - k * _LN2_LOW))


def power(base: float, exponent: float) -> float:
    """`base` (zero or more) to a power (zero or more)."""
    if exponent == 0:
        return 1.0
    return exp(exponent * ln(base)) if base > 0.0 else 0.0


def sigmoid(x: float) -> float:
    return 1.0 / (1.0 + exp(-x))
