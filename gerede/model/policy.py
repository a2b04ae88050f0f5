"""The model's constants, which a cluster sets by policy records."""

from msgspec import Struct
from msgspec.structs import replace

from gerede.model.fold import Fold
from gerede.records.kinds import PolicyChange, Record
from gerede.records.subjects import POLICY


class Policy(Struct, frozen=True):
    """The policy in force."""

    vote_belief: float = 0.9
    tau: float = 0.5
    period_seconds: int = 3600
    max_weight: float = 0.95
    window: int = 10
    decay: float = 1.0
    optimal_entropy: float = 0.62
    volatile_rate: float = 0.94
    collapse_rate: float = 1.5
    richness_floor: float = 0.20
    richness_rate: float = 4.0
    distance_rate: float = 0.0
    # For how long journal entries are kept. Zero is for ever.
    journal_days: float = 0.0


class PolicyHistory(Fold):
    family = POLICY

    in_force: Policy = Policy()
    # The id of the record that set each field.
    set_by: dict[str, str] = {}

    def add(self, record: Record) -> None:
        assert isinstance(record, PolicyChange)
        for field, value in record.settings().items():
            if record.id > self.set_by.get(field, ""):
                self.set_by[field] = record.id
                self.in_force = replace(self.in_force, **{field: value})
