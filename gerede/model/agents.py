"""What is on file about an agent: its profile, whether it is muted, and its journal."""

from bisect import insort
from operator import attrgetter
from typing import Self

from gerede.model.fold import Fold
from gerede.model.policy import PolicyHistory
from gerede.model.ratings import NEWCOMER, Rating
from gerede.records.ids import milliseconds
from gerede.records.kinds import Entry, Mute, Profile, Record, Revocation
from gerede.records.subjects import AGENT, JOURNAL, POLICY


class Dossier(Fold):
    family = AGENT

    directives: int = 0
    complexity: float | None = None
    start: Rating = NEWCOMER
    muted: bool = False
    # Tokens issued up to this time no longer work.
    revoked_ms: int | None = None
    # The id of the record that set each field.
    set_by: dict[str, str] = {}

    def add(self, record: Record) -> None:
        if isinstance(record, Profile):
            self._set("directives", record.directives, record.id)
            self._set("complexity", record.complexity, record.id)
            if start := record.start:
                rating = Rating.shown_as(start.rating, start.deviation, start.volatility)
                self._set("start", rating, record.id)
        elif isinstance(record, Mute):
            self._set("muted", record.muted, record.id)
        elif isinstance(record, Revocation) and record.at:
            self.revoked_ms = max(self.revoked_ms or 0, milliseconds(record.at))

    def _set(self, field: str, value: object, id: str) -> None:
        if value is not None and id > self.set_by.get(field, ""):
            self.set_by[field] = id
            setattr(self, field, value)


class Journal(Fold):
    """An agent's latest entries, oldest first."""

    family = JOURNAL

    size: int
    window: list[Entry] = []

    @classmethod
    def shaped_by(cls, subject: str, /) -> str:
        return POLICY

    @classmethod
    def blank(cls, shaper: Fold | None) -> Self:
        assert isinstance(shaper, PolicyHistory)
        return cls(size := shaper.in_force.window, variant=str(size))

    def add(self, record: Record) -> None:
        assert isinstance(record, Entry)
        insort(self.window, record, key=attrgetter("id"))
        del self.window[: -self.size]
