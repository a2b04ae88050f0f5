"""Ranking: relevance, times belief, and less for each near-copy that is chosen already."""

from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush

from gerede.model.wording import gist, overlap
from gerede.recall.matching import Cue, Match, Matcher
from gerede.recall.passages import Found, Reader
from gerede.recall.standing import lift
from gerede.replies import Passage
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


@dataclass(order=True, slots=True)
class Choice:
    # Negative, for the heap. Ties go to the latest.
    rank: tuple[float, int]
    match: Match = field(compare=False)
    found: Found | None = field(default=None, compare=False)
    gist: frozenset[str] = field(default=frozenset(), compare=False)
    # With how many of the chosen it has been compared.
    compared: int = field(default=0, compare=False)

    @property
    def passage(self) -> Passage:
        assert self.found
        return self.found.passage

    @property
    def start(self) -> int:
        """About where in a long text it matched."""
        return part_of(self.match.part.key) % NOTE * PART_CHARACTERS

    def scale(self, share: float) -> None:
        self.rank = self.rank[0] * share, self.rank[1]


def choose(views: Views, cue: Cue, limit: int) -> Work[list[Choice]]:
    yield from views.passages.catch_up()
    matcher, seeds = Matcher(views, cue), max(_FEWEST_SEEDS, _SEEDS_FOR_EACH * limit)
    count = yield from matcher.look_up()
    chosen = yield from _Chooser(views).choose((yield from matcher.matches(seeds)), limit)
    if len(chosen) < limit and count > seeds:
        matches = yield from matcher.matches(seeds * _WIDER)
        chosen = yield from _Chooser(views).choose(matches, limit)
    return chosen


class _Chooser:
    """Lazily: a match is ranked by its author's weight until it comes up, and only then read."""

    def __init__(self, views: Views) -> None:
        self._views = views
        self._reader = Reader(views)
        self._chosen: list[Choice] = []
        self._shown: set[tuple[object, ...]] = set()

    def choose(self, matches: list[Match], limit: int) -> Work[list[Choice]]:
        matches.sort(key=lambda it: -it.relevance)
        # Others may have backed the most relevant, so those are read whoever wrote them.
        lifts = [lift(1.0)] * limit + [it.lift for it in matches[limit:]]
        heap = [
            Choice((-it.relevance * hoped, -it.part.key), it._replace(lift=hoped))
            for it, hoped in zip(matches, lifts, strict=False)
        ]
        heapify(heap)
        while heap and len(self._chosen) < limit:
            choice = heappop(heap)
            rank = choice.rank
            self._compare(choice)
            if choice.rank == rank and not choice.found:
                choice.found = yield from self._read(choice.match)
                if not choice.found:
                    continue
                choice.scale(lift(choice.found.belief) / choice.match.lift)
                yield
            if choice.found and choice.found.identity in self._shown:
                continue
            if choice.found and not (heap and heap[0] < choice):
                self._take(choice, choice.found)
            else:
                heappush(heap, choice)
        return self._chosen

    def _compare(self, choice: Choice) -> None:
        choice.gist = choice.gist or gist(choice.match.part.words)
        for other in self._chosen[choice.compared :]:
            if overlap(choice.gist, other.gist) >= _NEAR_COPY:
                choice.scale(_COPY_SHARE)
        choice.compared = len(self._chosen)

    def _read(self, match: Match) -> Work[Found | None]:
        key, found = match.part.key, None
        for record in self._views.index.read([key >> SEQ_SHIFT], self._views.lens).records:
            found = yield from self._reader.read(record, part_of(key) >= NOTE)
        return found

    def _take(self, choice: Choice, found: Found) -> None:
        self._chosen.append(choice)
        self._shown.add(found.identity)
