"""Whether an agent keeps repeating itself.

Each text is reduced to its *features*, its words and pairs of adjacent words, and these to a
*sketch*: an integer with one bit set for each. Comparing two texts is then an AND and a count of
bits. A window is looping if it has one of three shapes:

- a *stutter*: a third of the entries say what the one before said, or retrace a step in their last
  line, where an agent that thinks aloud puts its action after ever new reasons;
- a *cycle*: half the entries bring an earlier one back with no more than a word changed;
- a *refrain*: nearly all entries are built around the same words, in whatever order.

A cycle is held to the strictest likeness, because edit, test, edit, test is how work gets done.
An entry that *moves on*, to a new call, file or name, repeats nothing, however alike its words.

Every node must reach the same verdict, so nothing here consults Unicode's tables, which change
with the Python version, or `hash`, which changes with the process.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from gerede.model.texts import Reading, excerpt, read
from gerede.records.kinds import Entry

# The overlap at which an entry says what the one before it said; see `bench/journals.py --sweep`.
STUTTER_OVERLAP = 0.7
# Texts that share half their features are near-duplicates.
ALIKE = 0.5
# Saying a thing twice is not yet a loop.
_FEWEST = 3
# One changed word makes three new features: itself, and a pair on either side.
_ONE_WORD = 3
# "Nearly every entry" allows one exception in this many.
_SKIP = 5
# A bound on the work per entry: how many entries back it looks.
_REACH = 16
# Prose of the longest excerpt sets about one bit in twenty, so chance overlap stays near 3%.
_SKETCH_BITS = 1 << 14

# Where spaces do not mark words, a sign (CJK, kana, emoji) stands for a word, and so does every
# four letters in a row: in Thai, Lao, Tibetan, Burmese, Khmer, or any run too long to be a word.
_SIGN = "[\u2e80-\u2fff\u3040-\u9fff\uf900-\ufaff\U0001f000-\U0003ffff]"
_RUN = "[\u0e00-\u109f\u1780-\u17ff]{4,}|[A-Za-z\u00c0-\u07ff\uac00-\ud7a3]{20,}|[a-z_-]{32,}"
_UNSPACED = re.compile(f"({_SIGN}+)|{_RUN}")
_SEPARATOR = re.compile("[,;\u00a0\u2000-\u200b\u2013\u2014\u2026\u3000-\u303f\uff01\uff0c\uff1f]")
_PUNCTUATION = b'.:!?"()'
_DIGIT = re.compile(rb"[0-9]")


class Repetition(NamedTuple):
    """What repeats in a window."""

    # For each entry, the position of the first entry in its group of near-duplicates.
    groups: list[int]
    looping: bool


class _Sketch(NamedTuple):
    features: int
    size: int
    # The features that remain without numbers: a counter or a timestamp is no progress.
    wording: int
    reading: Reading


def find_repetition(window: Sequence[Entry]) -> Repetition:
    """Groups a window's entries, given oldest first, and judges whether they loop."""
    sketches = [_sketch_entry(entry) for entry in window]
    moved_on = _moved_on(sketches)
    refrain = set() if _is_much(moved_on, window) else _refrain(sketches)
    retraced = _retraced(sketches)
    groups = list(range(len(window)))
    stutters = returns = 0
    for i, sketch in enumerate(sketches[1:], 1):
        if i in moved_on and i not in refrain and i not in retraced:
            continue
        earlier = sketches[max(0, i - _REACH) : i][::-1]
        overlaps = [_overlap(sketch, other) for other in earlier]
        stutters += i in retraced or overlaps[0] >= STUTTER_OVERLAP
        if (best := max(overlaps)) >= ALIKE:
            back = overlaps.index(best)
            groups[i] = groups[i - 1 - back]
            returns += (sketch.wording & ~earlier[back].wording).bit_count() <= _ONE_WORD
        elif i in retraced:
            groups[i] = groups[retraced[i]]
        if i in refrain:
            groups[i] = groups[min(refrain)]

    steps = len(window) - 1
    stutter = 3 * stutters >= steps and stutters >= min(3, steps)
    cycle = 2 * returns >= len(window)
    return Repetition(groups, len(window) >= _FEWEST and (stutter or cycle or bool(refrain)))


def repeats(window: Sequence[Entry]) -> list[bool]:
    """Which entries of a window repeat an earlier one."""
    return [group != i for i, group in enumerate(find_repetition(window).groups)]


def repeating(window: Sequence[Entry]) -> list[int]:
    """The positions of the entries that repeat another, or that another repeats."""
    groups = find_repetition(window).groups
    return [i for i, group in enumerate(groups) if groups.count(group) > 1]


def is_at_work(window: Sequence[Entry]) -> bool:
    """Whether a window keeps turning to new things, or making calls."""
    sketches = [_sketch_entry(entry) for entry in window]
    calls = {i for i, sketch in enumerate(sketches) if sketch.reading.ends_in_call}
    return _is_much(calls | _moved_on(sketches), window)


def _is_much(positions: set[int], window: Sequence[Entry]) -> bool:
    # Under a half, as a test may follow each edit. The first entry always seems new.
    return 5 * len(positions - {0}) >= max(1, 2 * (len(window) - 1))


def _moved_on(sketches: Sequence[_Sketch]) -> set[int]:
    """The entries that work on something that no earlier one did, however alike their words."""
    named: set[bytes] = set()
    moved = set()
    for i, sketch in enumerate(sketches):
        if not sketch.reading.things <= named:
            named |= sketch.reading.things
            moved.add(i)
    return moved


def _overlap(a: _Sketch, b: _Sketch) -> float:
    """Jaccard's index: the features that both have, over those that either has."""
    shared = (a.features & b.features).bit_count()
    return shared / (a.size + b.size - shared) if shared else 0.0


def _retraced(sketches: Sequence[_Sketch]) -> dict[int, int]:
    """The entries whose last line retraces a step, each with the entry that took it before.

    The line must be that of the previous entry, or follow the same line as it did earlier. One
    line that comes back among new ones, like a test between edits, retraces nothing.
    """
    endings = [sketch.reading.ending for sketch in sketches]
    counts = Counter(ending for ending in endings if ending is not None)
    # A line that ends nearly every entry is a signature, unless it is a call.
    signature = counts.total() - counts.total() // _SKIP
    steps = {ending for ending, count in counts.items() if count < signature}
    steps |= {it.reading.ending for it in sketches if it.reading.ends_in_call and it.reading.ending}
    first_at: dict[tuple[bytes | None, bytes | None], int] = {}
    retraced = {}
    for i, (before, ending) in enumerate(pairwise(endings), 1):
        if before in steps and ending in steps:
            earlier = i - 1 if ending == before else first_at.setdefault((before, ending), i)
            if earlier < i:
                retraced[i] = earlier
    return retraced


def _refrain(sketches: Sequence[_Sketch]) -> set[int]:
    """The positions of the entries that carry the window's refrain, if it has one."""
    if len(sketches) < _SKIP:
        return set()
    skips = len(sketches) // _SKIP
    # common[n] holds the features that at most n entries lack. -1 has every bit set.
    common = [-1] * (skips + 1)
    for sketch in sketches:
        for n in range(skips, 0, -1):
            common[n] = common[n] & sketch.features | common[n - 1]
        common[0] &= sketch.features
    carriers = {
        i
        for i, sketch in enumerate(sketches)
        if (sketch.features & common[skips]).bit_count() >= ALIKE * sketch.size > 0
    }
    return carriers if len(carriers) >= len(sketches) - skips else set()


def _sketch_entry(entry: Entry) -> _Sketch:
    text = entry.text or ""
    if not text and entry.action is not None:
        # A label alone does not say whether the step is the same step.
        return _Sketch(0, 0, 0, read(""))
    return _sketch(excerpt(text))


# Successive windows share all their texts but one. At most 16 MiB.
@lru_cache(maxsize=1024)
def _sketch(text: str) -> _Sketch:
    words = _words(text) or [text.encode()]
    features = _feature_bits(words)
    plain = [word for word in words if not _DIGIT.search(word)]
    wording = features if len(plain) == len(words) else _feature_bits(plain)
    return _Sketch(features, features.bit_count(), wording, read(text))


def _words(text: str) -> list[bytes]:
    spaced = _UNSPACED.sub(_space_out, _SEPARATOR.sub(" ", text))
    # On bytes, `lower` and `split` know only ASCII.
    return [word for part in spaced.encode().lower().split() if (word := part.strip(_PUNCTUATION))]


def _space_out(match: re.Match[str]) -> str:
    run = match[0]
    pieces = run if match[1] else (run[i : i + 4] for i in range(len(run) - 3))
    return f" {' '.join(pieces)} "


def _feature_bits(words: Sequence[bytes]) -> int:
    singles = list(map(crc32, words))
    # A checksum continued from the word before is the checksum of the pair.
    pairs = map(crc32, words[1:], singles)
    bits = bytearray(_SKETCH_BITS // 8)
    for checksum in (*singles, *pairs):
        position = checksum % _SKETCH_BITS
        bits[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(bits, "little")
