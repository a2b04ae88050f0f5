"""What is on file about an agent: its profile, whether it is muted, and its revocations."""

from gerede.model.fold import Fold
from gerede.model.ratings import NEWCOMER, Rating
from gerede.records.ids import milliseconds
from gerede.records.kinds import Mute, Profile, Record, Revocation
from gerede.records.subjects import AGENT, RESTRAINT


class Dossier(Fold):
    family = AGENT

    directives: int = 0
    complexity: float | None = None
    start: Rating = NEWCOMER
    # The id of the record that set each field.
    set_by: dict[str, str] = {}

    def add(self, record: Record) -> None:
        if isinstance(record, Profile):
            self._set("directives", record.directives, record.id)
            self._set("complexity", record.complexity, record.id)
            if start := record.start:
                rating = Rating.shown_as(start.rating, start.deviation, start.volatility)
                self._set("start", rating, record.id)

    def _set(self, field: str, value: object, id: str) -> None:
        if value is not None and id > self.set_by.get(field, ""):
            self.set_by[field] = id
            setattr(self, field, value)


class Restraints(Fold):
    """Filed under the agent's veiled name, so that they outlast its erasure."""

    family = RESTRAINT

    # The id of the latest mute, and what it says.
    mute: tuple[str, bool] = ("", False)
    # Tokens issued up to these times no longer work: those of the cluster, and those of the space.
    cluster_revoked_ms: int = -1
    revoked_ms: int = -1

    @property
    def muted(self) -> bool:
        return self.mute[1]

    def add(self, record: Record) -> None:
        if isinstance(record, Mute):
            self.mute = max(self.mute, (record.id, record.muted))
        elif isinstance(record, Revocation) and record.at:
            self.revoked_ms = max(self.revoked_ms, at_ms := max(0, milliseconds(record.at)))
            if not record.in_space:
                self.cluster_revoked_ms = max(self.cluster_revoked_ms, at_ms)
