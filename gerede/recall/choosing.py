"""Ranking: relevance, times belief, and less for each near-copy that is chosen already."""

from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from gerede.model.wording import gist, overlap
from gerede.recall.matching import Cue, Match, Matcher
from gerede.recall.passages import Found, Reader
from gerede.recall.standing import lift
from gerede.replies import Dissent, Passage
from gerede.views.passages import NOTE, PART_CHARACTERS, SEQ_SHIFT, part_of
from gerede.views.views import Views
from gerede.work import Work

_SEEDS_FOR_EACH = 4
_FEWEST_SEEDS = 32
# If many have been retracted or replaced, a second look takes this many times more.
_WIDER = 16
_NEAR_COPY = 0.7
# A near-copy may differ in what matters, so it only sinks. So do more notes on one subject.
_COPY_SHARE, _SUBJECT_SHARE = 0.5, 0.8


class Chosen(NamedTuple):
    passage: Passage
    # About where in a long text it matched.
    start: int


@dataclass(slots=True)
class _Candidate:
    gist: frozenset[str]
    found: Found | None = None
    # With how many of the chosen it has been compared.
    compared: int = 0


def choose(views: Views, cue: Cue, limit: int) -> Work[list[Chosen]]:
    yield from views.passages.catch_up()
    matcher, seeds = Matcher(views, cue), max(_FEWEST_SEEDS, _SEEDS_FOR_EACH * limit)
    count = yield from matcher.look_up()
    chosen = yield from _choose(views, (yield from matcher.matches(seeds)), limit)
    if len(chosen) < limit and count > seeds:
        chosen = yield from _choose(views, (yield from matcher.matches(seeds * _WIDER)), limit)
    return chosen


def _choose(views: Views, matches: list[Match], limit: int) -> Work[list[Chosen]]:
    """Lazily: a match is ranked by its author's weight until it comes up, and only then read."""
    matches.sort(key=lambda it: -it.relevance)
    # Others may have backed the most relevant, so those are read whoever wrote them.
    hopes = [lift(1.0)] * limit + [it.lift for it in matches[limit:]]
    # Ties go to the latest.
    heap = [(-it.relevance * hopes[at], -it.part.key, at) for at, it in enumerate(matches)]
    heapify(heap)
    reader, seen = Reader(views), dict[int, _Candidate]()
    taken: list[tuple[frozenset[str], Found]] = []
    chosen: list[Chosen] = []
    while heap and len(chosen) < limit:
        rank, age, at = heappop(heap)
        part = matches[at].part
        candidate = seen[at] = seen.get(at) or _Candidate(gist(part.words))
        others, candidate.compared = taken[candidate.compared :], len(taken)
        copies = sum(overlap(candidate.gist, it) >= _NEAR_COPY for it, _ in others)
        share = _COPY_SHARE**copies
        if candidate.found:
            share *= _news(candidate.found, others)
        elif not copies:
            candidate.found = yield from _read(views, reader, part.key)
            found = candidate.found
            share = lift(found.belief) / hopes[at] * _news(found, taken) if found else 0.0
            yield
        if not share:
            continue
        if candidate.found and not (heap and heap[0] < (rank * share, age)):
            taken.append((candidate.gist, candidate.found))
            start = part_of(part.key) % NOTE * PART_CHARACTERS
            chosen.append(Chosen(candidate.found.passage, start))
        else:
            heappush(heap, (rank * share, age, at))
    return chosen


def _news(found: Found, taken: list[tuple[frozenset[str], Found]]) -> float:
    """The share of its rank that a passage keeps beside those that are chosen."""
    passage, share = found.passage, 1.0
    for _, other in taken:
        if other.identity == found.identity:
            return 0.0
        if passage.kind == "note" and passage.name == other.passage.name:
            if Dissent(passage.sources[0], passage.weight, passage.text) in other.passage.dissent:
                return 0.0
            share *= _SUBJECT_SHARE
    return share


def _read(views: Views, reader: Reader, key: int) -> Work[Found | None]:
    for record in views.index.read([key >> SEQ_SHIFT], views.lens).records:
        return (yield from reader.read(record, part_of(key) >= NOTE))
    return None
