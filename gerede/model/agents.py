"""What is on file about an agent: its profile, whether it is muted, and its revocations."""

from gerede.model.fold import Fold
from gerede.model.ratings import NEWCOMER, Rating
from gerede.records.ids import milliseconds
from gerede.records.kinds import Mute, Profile, Record, Revocation
from gerede.records.subjects import AGENT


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
