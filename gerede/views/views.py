"""Everything that is derived from the records, as seen through one lens.

The live answers, those `as_of` a time and a rebuild are all this class. They differ only in the
lens, and in whether the database under them starts empty.
"""

from collections import Counter
from dataclasses import dataclass, field
from zlib import crc32

import apsw
from msgspec import Raw

from gerede.index.index import Change, Index, terms_of
from gerede.index.register import Lens
from gerede.index.versions import Kept, Versions
from gerede.records.kinds import KIND_NAMES, Announcement, Row
from gerede.records.subjects import AGENT, JOURNAL, LINEAGE, PLAYER, SOURCE, name_of, subject
from gerede.records.values import NULL
from gerede.sqlite import scratch
from gerede.views.disputes import Disputes
from gerede.views.folds import FAMILIES, Folds
from gerede.views.lessons import Lessons
from gerede.views.passages import Passages
from gerede.views.past_ratings import PastRatings
from gerede.views.ratings import Ratings
from gerede.views.timelines import Timelines
from gerede.views.trust import Trust
from gerede.work import Work

# Raise this with a change to the index, or to what a fold makes of a record. A new kind of record,
# or a new field in a kind or a fold, has the views made again by itself.
_REVISION = 4
_SHAPES = [it.__struct_fields__ for it in (*KIND_NAMES, *FAMILIES.values())]
VERSION = crc32(repr((_REVISION, sorted(_SHAPES))).encode())

_AGENT_FAMILIES = SOURCE + AGENT + JOURNAL + LINEAGE + PLAYER
# Touched when the list of agents changes.
_AGENTS = "?agents"
# One record in this many is sampled to find the subjects that are growing large. One that is
# sampled this often has had some 8,000 records, and is folded before anyone asks.
_SAMPLE_EVERY = 127
_SAMPLES_OF_LARGE = 64
_MAX_SAMPLED = 20_000
_KEPT_REVIEWS = 2
# Many views of the past may be in use at once, so each has a small part of the usual caches.
_PAST_SHARE, _PAST_CACHE_KIB = 1 / 8, 512

# An open question: the probability of its favourite; its type, name and slot; and the favourite.
Doubt = tuple[float, str, str, str, bytes]


@dataclass
class _Roll:
    """The agents that have been found. Once it is begun, those who arrive are added."""

    names: set[str] = field(default_factory=set)
    is_whole: bool = False
    # Those that a record which has changed its standing names, with the head at that time.
    doubted: dict[str, int] = field(default_factory=dict)


class Views:
    def __init__(
        self, db: apsw.Connection, index: Index, lens: Lens, live: "Views | None" = None
    ) -> None:
        """Views of the past are told of no change, and search the words of the `live` ones."""
        self.index = index
        self.lens = lens
        self.versions = Versions() if live else index.versions
        self.folds = Folds(db, index, lens, self.versions)
        if live:
            self.folds.resize(_PAST_SHARE)
            db.pragma("cache_size", -_PAST_CACHE_KIB)
        ratings = PastRatings(db, index, self.folds, live.trust.ratings) if live else None
        self.trust: Trust = Trust(self.folds, ratings or Ratings(db, index, self.folds))
        self.timelines = Timelines(index, self.folds)
        self.disputes = Disputes(db, index, self.folds)
        self.lessons = Lessons(db, index, self.folds)
        self.passages: Passages = live.passages if live else Passages(db, index, self.folds)
        self._followers = self.trust.ratings, self.passages, self.disputes, self.lessons
        self.doubts: Kept[list[Doubt]] = Kept(self.versions, _KEPT_REVIEWS)
        self._roll: _Roll | None = None
        self._samples: Counter[str] = Counter()
        self._large: set[str] = set()

    def apply(self, change: Change) -> None:
        self._large.update(self.folds.apply(change))
        for follower in self._followers:
            follower.apply(change)
        self._sample(change)
        if self._roll:
            named = {name_of(it) for it in change.among(_AGENT_FAMILIES) if it in change.terms}
            if change.flips or not named <= self._roll.names:
                self.versions.touch({_AGENTS})
            self._roll.names |= named
            flipped = (term for flip in change.flips for term in terms_of(flip.record))
            doubted = {name_of(it) for it in flipped if it[0] in _AGENT_FAMILIES}
            # A look that is under way must also see a record that has come since.
            doubted |= self._roll.doubted.keys() & named
            self._roll.doubted |= dict.fromkeys(doubted, self.index.head)

    def catch_up(self) -> Work[None]:
        """Brings all that trails the log up to date. It is work for an idle node."""
        yield from self.chores()
        for follower in self._followers:
            yield from follower.catch_up()

    def chores(self) -> Work[None]:
        """Does ahead of time what a read would otherwise have to wait for."""
        while self._large:
            about = min(self._large)
            yield from self.folds.at(about)
            self._large.discard(about)
            yield
        yield from self.trust.ratings.settle()

    def agents(self, only: str | None = None) -> Work[list[str]]:
        """Everyone who is the source of a live record or is named in one."""
        if only:
            return [only] * (yield from self._is_named(only))
        self.versions.note(_AGENTS)
        roll = self._roll = self._roll or _Roll()
        for family in "" if roll.is_whole else _AGENT_FAMILIES:
            for term in self.index.terms(family):
                is_sure = self.lens == Lens() and not self.index.register.any_void
                name = name_of(term)
                if name not in roll.names and (is_sure or (yield from self._has_any(term))):
                    roll.names.add(name)
                yield
        roll.is_whole = True
        for name in sorted(roll.doubted):
            yield from self._look_again(roll, name)
            yield
        return sorted(roll.names)

    def rebuilt(self) -> Work["Views"]:
        """The same views, made from nothing but the log as it is now."""
        db, head = scratch(), self.index.head
        index = Index(db, self.index.log)
        while index.head < head:
            index.take(index.next_lines())
            index.file()
            yield
        return Views(db, index, self.lens)

    def value_of(self, id: str) -> Raw:
        """An announcement's body or a row's value, which are too large for a fold to keep."""
        record = self.index.register.with_id(id)[0].record
        if isinstance(record, Announcement):
            return record.body
        return record.value if isinstance(record, Row) else NULL

    def _look_again(self, roll: _Roll, name: str) -> Work[None]:
        while since := roll.doubted.get(name):
            is_named = yield from self._is_named(name)
            if roll.doubted.get(name) == since:
                del roll.doubted[name]
                (roll.names.add if is_named else roll.names.discard)(name)

    def _is_named(self, agent: str) -> Work[bool]:
        for family in _AGENT_FAMILIES:
            if (yield from self._has_any(subject(family, agent))):
                return True
        return False

    def _has_any(self, term: str) -> Work[bool]:
        """Whether a live record is filed under a term."""
        page = self.index.select(term, 0, self.lens, 4)
        while not page.records and page.through < self.index.head:
            yield
            page = self.index.select(term, page.through, self.lens)
        return bool(page.records)

    def _sample(self, change: Change) -> None:
        for subjects in change.subjects[self.index.head % _SAMPLE_EVERY :: _SAMPLE_EVERY]:
            for about in subjects:
                self._samples[about] += 1
                if self._samples[about] == _SAMPLES_OF_LARGE and about[0] in FAMILIES:
                    self._large.add(about)
                    del self._samples[about]
        if len(self._samples) > _MAX_SAMPLED:
            self._samples = Counter(dict(self._samples.most_common(_MAX_SAMPLED // 20)))
