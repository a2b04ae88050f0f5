"""Record ids, and the hybrid clock that mints them.

An id is a ULID: 48 bits of milliseconds, a 15-bit counter, and 65 random bits that keep even
cloned nodes apart. The first two parts are its *stamp*. Ids are kept as text, which sorts as the
numbers do.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from random import Random

from ulid import ULID

# An id further ahead of the wall clock than this does not move the hybrid clock.
MAX_LEAD_MS = 24 * 3600 * 1000
# Sorts after every id.
NEVER = "~"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_COUNTER_BITS = 15
_RANDOM_BITS = 65
_LAST_STAMP = (1 << (48 + _COUNTER_BITS)) - 1
_MILLISECOND = timedelta(milliseconds=1)
_DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_DIGIT_PAIRS = [high + low for high in _DIGITS for low in _DIGITS]


def milliseconds(time: datetime) -> int:
    return (time - EPOCH) // _MILLISECOND


def moment(time_ms: int) -> datetime:
    return EPOCH + time_ms * _MILLISECOND


def nearest_second(time_ms: int) -> datetime:
    """A time outside years 1 to 9999 is moved into them."""
    earliest, latest = (milliseconds(it.replace(tzinfo=UTC)) for it in (datetime.min, datetime.max))
    return moment(min(max(time_ms, earliest), latest)).replace(microsecond=0)


def spell_time(time_ms: int) -> str:
    """RFC 3339, in whole seconds."""
    return nearest_second(time_ms).isoformat().replace("+00:00", "Z")


def time_of(id: str) -> int:
    return ULID.from_str(id).milliseconds


def last_id_at(time_ms: int) -> str:
    """The greatest id that is no later than `time_ms`."""
    if time_ms < 0:
        return ""
    return str(ULID.from_int(((time_ms + 1) << (_COUNTER_BITS + _RANDOM_BITS)) - 1))


def mint(now_ms: int, above: str, rng: Random) -> Iterator[str]:
    """Ascending ids, no earlier than `now_ms` and greater than the id `above` (if not empty).

    Given the greatest id held within `MAX_LEAD_MS`, this is the hybrid clock. It keeps no state
    of its own, so a restart or a step of the wall clock has nothing to undo.
    """
    stamp = now_ms << _COUNTER_BITS
    if above:
        stamp = max(stamp, (int(ULID.from_str(above)) >> _RANDOM_BITS) + 1)
    while True:
        stamp = min(stamp, _LAST_STAMP)
        # Spelling a ULID costs more than the rest of a write, so up to 1,024 share one spelling
        # and differ in the two digits that end the counter.
        first = str(ULID.from_int(stamp << _RANDOM_BITS | rng.getrandbits(_RANDOM_BITS)))
        head, tail = first[:11], first[13:]
        for index in range(stamp % 1024, 1024):
            yield head + _DIGIT_PAIRS[index] + tail
        stamp = (stamp | 1023) + 1
