"""The replies of the API, as the client's methods return them.

The node's own types hold undecoded JSON and bring the whole model with them. These hold plain
values, import quickly, and let pass a field that a newer node adds.
"""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field


class Masses(Struct):
    """An opinion. Belief, disbelief and uncertainty sum to one."""

    belief: float
    disbelief: float
    uncertainty: float
    base_rate: float
    probability: float


class Account(Struct):
    """What one source makes of a claim, before and after its weight."""

    source: str
    opinion: Masses
    weight: float
    discounted: Masses
    ids: list[str]
    truncated: bool = False


class Claim(Struct):
    """`fused` takes the sources at their word; `trusted` discounts each by its weight."""

    claim: str
    opinions: int
    sources: int
    conflict: float
    truth: bool | None
    fused: Masses
    trusted: Masses
    accounts: list[Account] = []
    truncated: bool = False


class Rating(Struct):
    rating: float
    deviation: float
    volatility: float


class Standing(Rating):
    outcomes: int


class Coherence(Struct):
    score: float
    prior: float
    directives: int
    entries: int
    entropy: float | None
    optimal_entropy: float
    richness: float | None
    temporal_factor: float
    richness_factor: float
    distance_factor: float


class Trust(Struct):
    agent: str
    weight: float
    muted: bool
    alarms: list[str]
    rating: Standing
    opinion: Masses
    coherence: Coherence


class Derivation(Struct):
    """One rated period."""

    period: int
    start: datetime
    prior: Rating
    outcomes: int
    score: float
    variance: float
    delta: float
    posterior: Rating
    opinion: Masses
    spike: bool


class CoherenceStep(Struct):
    """An agent's coherence just after one entry of its journal."""

    id: str
    text: str
    action: str | None
    repeated: bool
    alarms: list[str]
    coherence: Coherence


class SlotType(Struct):
    mode: Literal["latest", "fused", "many"]
    values: list[Any] | None
    type: Literal["string", "number", "boolean"] | None
    sharpness: float | None


class CaseType(Struct):
    name: str
    slots: dict[str, SlotType]
    source: str
    id: str


class Candidate(Struct):
    value: Any
    belief: float
    sources: list[str]
    truncated: bool = False


class Slot(Struct):
    """A slot has the fields of its mode; the others keep their defaults."""

    # Latest and fused.
    value: Any = None
    # Latest.
    source: str | None = None
    id: str | None = None
    # Many.
    values: list[Any] = []
    # Fused.
    belief: float | None = None
    uncertainty: float | None = None
    contested: bool = False
    truth: Any = None
    candidates: list[Candidate] = []
    truncated: bool = False


class Case(Struct):
    type: str
    case: str
    closed: bool
    rows: int
    late: list[str]
    slots: dict[str, Slot | None]
    truncated: bool = False

    def __getitem__(self, slot: str) -> Slot:
        """A slot, blank if nobody has filled it."""
        return self.slots[slot] or Slot()


class Row(Struct):
    id: str
    source: str
    at: datetime | None
    slot: str
    value: Any
    belief: float | None
    note: str | None
    late: bool
    retracted: bool


class SharpnessResult(Struct):
    sharpness: float
    accuracy: float
    gained: int
    lost: int


class BestSource(Struct):
    source: str
    accuracy: float
    answered: int


class SlotEvaluation(Struct):
    cases: int
    accuracy: float
    majority_vote: float
    best_source: BestSource
    sharpness: float
    recommended_sharpness: float
    by_sharpness: list[SharpnessResult]


class Evaluation(Struct):
    """How often each fused slot of a type is right, cross-validated on its resolved cases."""

    type: str
    slots: dict[str, SlotEvaluation | None]


class Knows(Struct):
    """True in a condition if the agent knows the fact. If not, `reason` says why."""

    agent: str
    fact: str
    knows: bool
    source: str | None = field(name="from")
    since: str | None
    reason: str | None

    def __bool__(self) -> bool:
        return self.knows


class Fact(Struct):
    fact: str
    announced: bool
    body: Any
    known_by: list[str]
    awaiting: list[str]
    everyone_knows: bool
    accounts: list[Knows] = []
    truncated: bool = False


class Known(Struct):
    """A fact as it reached one agent."""

    fact: str
    source: str = field(name="from")
    since: str
    body: Any


class Hit(Struct):
    kind: Literal["claim", "case", "fact"]
    name: str
    type: str | None = None


class Event(Struct):
    """A record that has arrived, or a change in an agent's alarms. `cursor` resumes after it."""

    type: str
    data: dict[str, Any]
    cursor: str


class Peer(Struct):
    node: str
    address: str
    api: str
    state: str
    in_sync: bool
    clock_skew_ms: int | None


class Faults(Struct):
    block: list[str]
    drop: float
    delay_ms: float
    clock_skew_ms: int


class Status(Struct):
    node: str
    cluster: str
    version: str
    records: int
    digest: str
    unread: int
    peers: list[Peer]
    clashes: list[str]
    faults: Faults | None


class Identity(Struct):
    name: str | None
    role: str
