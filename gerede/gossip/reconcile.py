"""Range-based set reconciliation over the blocks' times.

One node *pulls*. It sends fingerprints of ranges of time; its peer splits the ranges that differ,
and it splits those again, so each round trip narrows a difference 256-fold. Once a range is small
it lists what it has there, and gets the rest. Only the puller keeps state, and it asks for more
only when the last blocks are on its disk. That is all the flow control that a catch-up needs.
"""

from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple, Protocol

from gerede.gossip.messages import (
    END_OF_TIME,
    FANOUT,
    MARK_BYTES,
    MAX_BLOCKS,
    Ask,
    Have,
    Split,
    Tell,
)
from gerede.records.blocks import ERASING_ERA_MS, MAX_LINES, Block

# Listing this many blocks costs about as much as splitting their range once more.
SMALL_RANGE = 32
# Of blocks in one reply. Storing and indexing this much holds a node up for about 15 ms.
REPLY_BYTES = 512 << 10

_MAX_MARKS = 32_768
_EMPTY = bytes(MARK_BYTES)


class Stock(Protocol):
    """The blocks on a node's disk. Ranges of time include their start and not their end.

    Any of these may raise `Damaged`. The question or the round is then dropped.
    """

    def tally(self, start: int, end: int) -> tuple[int, int]:
        """How many blocks there are, and the sum of their marks."""

    def cuts(self, start: int, end: int, parts: int) -> list[int]:
        """Ascending times inside the range that divide its blocks about evenly."""

    def names(self, start: int, end: int, limit: int) -> list[tuple[int, bytes]]:
        """The time and name of the first blocks, in that order."""

    def block(self, time_ms: int, name: bytes) -> Block: ...


def mark(name: bytes) -> int:
    """A block's share of a fingerprint. Fingerprints are sums, so they can be cached by range."""
    return int.from_bytes(name[:MARK_BYTES])


class Range(NamedTuple):
    start: int
    end: int
    # With up to this many blocks of our own in it, we list them instead of splitting it.
    listable: int = SMALL_RANGE
    # Not yet known to differ, so one fingerprint is all that it is worth.
    untested: bool = False


class Pull:
    """One round: everything that a peer has and we lack, oldest first."""

    def __init__(self, held: Stock, skip: tuple[int, int] | None = None) -> None:
        """`skip` is a range of time to leave for a later round."""
        self._held = held
        self._asked = Range(0, END_OF_TIME)
        ranges = [(skip[1], END_OF_TIME), (0, max(0, skip[0]))] if skip else [(0, END_OF_TIME)]
        self._differing = [Range(start, end, untested=True) for start, end in ranges]

    def _learn(self, reply: Tell) -> None:
        found = []
        if reply.resume is not None and self._asked.start <= reply.resume < self._asked.end:
            found.append(self._asked._replace(start=reply.resume))
        differing = [
            Range(start, end)
            for split in reply.splits
            for start, end, theirs in _ranges(split)
            if theirs not in (_EMPTY, _fingerprint(self._held, start, end))
        ]
        # Differences side by side are likely dense: one long list beats many descents.
        for run in _adjacent(differing):
            whole = Range(run[0].start, run[-1].end, SMALL_RANGE * len(run))
            found += [whole] if self._is_listable(whole) else run
        self._differing += reversed(found)

    def next_probe(self, reply: Tell | None) -> Split | Have | None:
        """What to ask after the reply to the last question, or None once the round is over."""
        if reply:
            self._learn(reply)
        if not self._differing:
            return None
        self._asked = start, end, _, untested = self._differing.pop()
        if untested:
            return _split(self._held, [start, end])
        if not self._is_listable(self._asked) and (cuts := self._held.cuts(start, end, FANOUT)):
            return _split(self._held, [start, *cuts, end])
        names = self._held.names(start, end, _MAX_MARKS)
        return Have(start, end, b"".join([name[:MARK_BYTES] for _, name in names]))

    def _is_listable(self, range: Range) -> bool:
        return self._held.tally(range.start, range.end)[0] <= range.listable


def ask(held: Stock, number: int, probe: Split | Have) -> Ask:
    return Ask(number, probe, _erasures(held) if isinstance(probe, Have) else b"")


def answer(held: Stock, ask: Ask) -> tuple[Tell, list[Block]]:
    if isinstance(ask.probe, Have):
        blocks, resume = _missing(held, ask.probe, ask.erasures == _erasures(held))
        return Tell(ask.number, [], resume, resume is not None and not blocks), blocks
    splits = []
    for start, end, theirs in _ranges(ask.probe):
        if _fingerprint(held, start, end) not in (_EMPTY, theirs):
            # Where the asker has nothing, it has nothing to compare finer ranges with.
            coarse = theirs == _EMPTY or held.tally(start, end)[0] <= SMALL_RANGE
            cuts = [] if coarse else held.cuts(start, end, FANOUT)
            splits.append(_split(held, [start, *cuts, end]))
    assert len(splits) <= FANOUT
    return Tell(ask.number, splits, None), []


def _missing(held: Stock, have: Have, may_blank: bool) -> tuple[list[Block], int | None]:
    """Blanks go only to a node with the same erasures, or it could never tell a third of them."""
    marks = have.marks
    theirs = {marks[at : at + MARK_BYTES] for at in range(0, len(marks), MARK_BYTES)}
    blocks: list[Block] = []
    size = lines = 0
    # One more than can be skipped or sent, so the loop ends early if any are left.
    for time_ms, name in held.names(have.start, have.end, len(theirs) + MAX_BLOCKS + 1):
        if name[:MARK_BYTES] in theirs:
            continue
        block = held.block(time_ms, name)
        if not (may_blank or block.is_erasing) and block.is_redacted:
            return blocks, time_ms
        size, lines = size + len(block.payload), lines + block.payload.count(b"\n")
        if blocks and (size > REPLY_BYTES or lines > MAX_LINES or len(blocks) == MAX_BLOCKS):
            assert have.start <= time_ms < have.end
            return blocks, time_ms
        blocks.append(block)
    return blocks, None


def _erasures(held: Stock) -> bytes:
    return _fingerprint(held, 0, ERASING_ERA_MS)


def _fingerprint(held: Stock, start: int, end: int) -> bytes:
    return (held.tally(start, end)[1] % (1 << 8 * MARK_BYTES)).to_bytes(MARK_BYTES)


def _split(held: Stock, bounds: list[int]) -> Split:
    ranges = list(pairwise(bounds))
    # The parts cover their parent exactly, so no block can fall between two.
    assert all(start <= end for start, end in ranges)
    fingerprints = b"".join([_fingerprint(held, start, end) for start, end in ranges])
    return Split(bounds[0], [end - start for start, end in ranges], fingerprints)


def _ranges(split: Split) -> Iterator[tuple[int, int, bytes]]:
    bounds = accumulate(split.widths, initial=split.start)
    for index, (start, end) in enumerate(pairwise(bounds)):
        yield start, end, split.fingerprints[index * MARK_BYTES : (index + 1) * MARK_BYTES]


def _adjacent(ranges: list[Range]) -> Iterator[list[Range]]:
    gaps = accumulate((left.end != right.start for left, right in pairwise(ranges)), initial=0)
    for _, run in groupby(zip(gaps, ranges, strict=False), key=lambda pair: pair[0]):
        yield [range for _, range in run]
