"""The model's constants, which a cluster sets by policy records."""

from typing import Any

from msgspec import Struct

from gerede.model.fold import Fold
from gerede.records.kinds import PolicyChange, Record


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


class PolicyHistory(Fold):
    latest: dict[str, tuple[str, Any]] = {}

    def add(self, record: Record) -> None:
        assert isinstance(record, PolicyChange)
        for field, value in record.settings().items():
            if field not in self.latest or record.id > self.latest[field][0]:
                self.latest[field] = (record.id, value)

    def in_force(self) -> Policy:
        return Policy(**{field: value for field, (_, value) in self.latest.items()})
