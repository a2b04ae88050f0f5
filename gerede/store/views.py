"""Everything that is derived from the records, as seen through one lens.

The live answers, those `as_of` a time and a rebuild are all this class. They differ only in the
lens, and in whether the database under them starts empty.
"""

from collections import Counter

import apsw
from msgspec import Raw

from gerede.records.kinds import Announcement, Opinion, Row
from gerede.records.subjects import AGENT, JOURNAL, LINEAGE, PLAYER, SOURCE, name_of
from gerede.records.values import NULL
from gerede.store.disputes import Disputes
from gerede.store.files import FOLDED, Files
from gerede.store.folds import Folds
from gerede.store.index import Change, Index
from gerede.store.standing import Lens
from gerede.store.trust import Trust
from gerede.store.work import Work

_AGENT_FAMILIES = (SOURCE, AGENT, JOURNAL, LINEAGE, PLAYER)
# One record in this many is sampled to find the subjects that are growing large. One that is
# sampled this often has had some 8,000 records, and is folded before anyone asks.
_SAMPLE_EVERY = 127
_SAMPLES_OF_LARGE = 64
_MAX_SAMPLED = 20_000


class Views:
    def __init__(self, db: apsw.Connection, index: Index, lens: Lens) -> None:
        self.index = index
        self.lens = lens
        self._folds = Folds(db, index, lens)
        self.files = Files(self._folds)
        self.trust = Trust(db, index, self.files, lens)
        self.disputes = Disputes(db, index, self.files, lens)
        # Counts the changes that may have moved a weight.
        self.epoch = 0
        self._agents: set[str] | None = None
        self._agents_listed = False
        self._samples: Counter[str] = Counter()
        self._large: set[str] = set()

    def apply(self, change: Change) -> None:
        self._large.update(self._folds.apply(change))
        self.epoch += self.trust.apply(change)
        self.disputes.apply(change)
        self._sample(change)
        if change.flips:
            self._agents = None
        elif self._agents is not None:
            self._agents.update([record.source for record in change.records])
            if not change.kinds <= {Opinion, Row}:
                named = {
                    it for about in change.subjects for it in about if it[0] in _AGENT_FAMILIES
                }
                self._agents.update(map(name_of, named))

    @property
    def has_chores(self) -> bool:
        return bool(self._large) or not self.trust.ratings.settled

    def chores(self) -> Work[None]:
        """Does ahead of time what a read would otherwise have to wait for."""
        while self._large:
            about = min(self._large)
            yield from self.files.any(about)
            self._large.discard(about)
            yield
        yield from self.trust.ratings.settle()

    def agents(self) -> Work[list[str]]:
        """Everyone who is the source of a live record or is named in one."""
        if self._agents is None:
            # From here on, `apply` adds those who arrive.
            self._agents, self._agents_listed = set(), False
        found = self._agents
        for family in () if self._agents_listed else _AGENT_FAMILIES:
            for term in self.index.terms(family):
                if name_of(term) not in found and (yield from self._has_any(term)):
                    found.add(name_of(term))
                yield
        self._agents_listed |= found is self._agents
        return sorted(found)

    def body_of(self, announcement: str) -> Raw:
        record = self.index.standing.with_id(announcement)[0].record
        return record.body if isinstance(record, Announcement) else NULL

    def _has_any(self, term: str) -> Work[bool]:
        """Whether a live record is filed under a term that is in the index."""
        if self.lens == Lens() and not self.index.standing.any_void:
            return True
        page = self.index.select(term, 0, self.lens, 4)
        while not page.records and page.through < self.index.head:
            yield
            page = self.index.select(term, page.through, self.lens)
        return bool(page.records)

    def _sample(self, change: Change) -> None:
        for subjects in change.subjects[self.index.head % _SAMPLE_EVERY :: _SAMPLE_EVERY]:
            for about in subjects:
                self._samples[about] += 1
                if self._samples[about] == _SAMPLES_OF_LARGE and about[0] in FOLDED:
                    self._large.add(about)
                    del self._samples[about]
        if len(self._samples) > _MAX_SAMPLED:
            self._samples = Counter(dict(self._samples.most_common(_MAX_SAMPLED // 20)))
