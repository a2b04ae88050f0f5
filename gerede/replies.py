"""The replies of the API, as a node makes them and as the client returns them.

A field of type `Any` holds a user's JSON value. A node puts it there undecoded. A type with
`omit_defaults` leaves out `truncated` unless it is true, and `accounts` unless they were asked for.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, field

from gerede.records.values import Fraction, Name

T = TypeVar("T")

# What a probability rests on.
Basis = Literal["resolution", "truths", "agreement", "weights"]
# Why a record has no part in its case's snapshot.
Ignored = Literal["retracted", "late", "misfit", "muted"]
Shape = Literal["cycle", "failure", "prose"]

MAX_MEMBERS = 2000
_CENTURY_MS = 100 * 365 * 24 * 3600 * 1000


class Listing(Struct, Generic[T], omit_defaults=True):
    items: list[T]
    next: str | None
    partial: Annotated[bool, Meta(description="Only some were ranked")] = False


class Masses(Struct, frozen=True, gc=False):
    """An opinion: belief, disbelief and uncertainty sum to one."""

    belief: float
    disbelief: float
    uncertainty: float
    base_rate: float
    probability: float


class AccountAnswer(Struct, omit_defaults=True):
    """What one source makes of a claim, before and after its weight.

    `share` is its part in the `probability`, from -1 (against) to 1 (for).
    """

    source: str
    opinion: Masses
    weight: float
    discounted: Masses
    share: float
    ids: list[str]
    truncated: bool = False


class ClaimAnswer(Struct, omit_defaults=True):
    """Act on `probability`. It rests on `basis`, and was learnt from `learnt_from` truths.

    `fused` takes the sources at their word; `trusted` discounts each by its weight. A memory has
    `text`.
    """

    claim: str
    probability: float
    basis: Basis
    learnt_from: int
    opinions: int
    sources: int
    conflict: float
    truth: bool | None
    fused: Masses
    trusted: Masses
    topic: str | None = None
    text: str | None = None
    accounts: Sequence[AccountAnswer] = []
    truncated: bool = False


class ShownRating(Struct):
    rating: float
    deviation: float
    volatility: float


class RatingAnswer(ShownRating):
    outcomes: int


class Coherence(Struct):
    """An agent's coherence score, with everything that went into it."""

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


class TrustAnswer(Struct):
    agent: str
    weight: float
    muted: bool
    alarms: list[str]
    rating: RatingAnswer
    opinion: Masses
    coherence: Coherence


class Derivation(Struct):
    """One rated period: how its prior and its outcomes led to its posterior."""

    period: int
    start: datetime
    prior: ShownRating
    outcomes: int
    score: float
    variance: float
    delta: float
    posterior: ShownRating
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
    run: str | None = None
    tool: str | None = None


class Loop(Struct):
    """The `steps` that repeat, numbered from 1 within their run, and the `tools` that they call."""

    shape: Shape
    steps: list[int]
    tools: list[str]

    @property
    def advice(self) -> str:
        """What to tell the model that is in it."""
        return (
            f"You are in a loop: {self}. Doing that again will not help."
            " Try another way, or stop and say what blocks you."
        )

    def __str__(self) -> str:
        calls = ", ".join(self.tools)
        what = {
            "cycle": f"call {calls} with the same arguments and results",
            "failure": f"call {calls} with the same arguments, and fail",
            "prose": "say the same",
        }
        steps = [*self.steps[:4], "…", self.steps[-1]] if len(self.steps) > 6 else self.steps
        return f"steps {', '.join(map(str, steps))} {what[self.shape]}"


class RunLoop(Loop, omit_defaults=True):
    """A loop in a run's history. Its first 1,000 `steps` are listed, and the `last`."""

    last: int
    truncated: bool = False


class RunAnswer(Struct, omit_defaults=True):
    """A run, with the `alarms` that it has raised, those still `standing`, and its last `loops`."""

    agent: str
    run: str
    steps: int
    started: datetime
    latest: datetime
    alarms: list[str]
    standing: list[str]
    loops: list[RunLoop]
    truncated: bool = False


class RunStep(Struct):
    """A step of a run. It `repeats` the step of that number, and may be `in_loop`."""

    number: int
    id: str
    at: datetime | None
    text: str | None
    action: str | None
    tool: str | None
    error: str | None
    poll: bool
    repeats: int | None
    in_loop: bool
    args: Any = UNSET
    result: Any = UNSET


class SlotType(Struct, omit_defaults=True):
    """How a slot settles its rows, and which values it takes."""

    mode: Literal["latest", "fused", "many", "estimate"]
    values: list[Any] | None
    type: Literal["string", "number", "boolean", "set"] | None
    match: Literal["loose", "exact"] | None = None
    tolerance: float | None = None


class CaseTypeAnswer(Struct):
    name: str
    slots: dict[str, SlotType]
    source: str
    id: str


class LatestAnswer(Struct):
    value: Any
    source: str
    id: str


class ManyAnswer(Struct, omit_defaults=True):
    values: list[Any]
    truncated: bool = False


class Candidate(Struct, omit_defaults=True):
    """`value` is its commonest spelling, and `also` has the others. `right` comes with a truth."""

    value: Any
    probability: float
    belief: float
    sources: list[str]
    also: list[Any] = []
    right: bool | None = None
    truncated: bool = False


class SlotAccount(Struct):
    """`share` is a source's part in the favourite's probability, from -1 (against) to 1 (for)."""

    source: str
    value: Any
    weight: float
    share: float


class FusedAnswer(Struct, omit_defaults=True):
    """`probability` is that of `value`. The favourite comes first, whatever the truth."""

    value: Any
    probability: float
    basis: Basis
    learnt_from: int
    belief: float
    uncertainty: float
    contested: bool
    truth: Any
    candidates: list[Candidate]
    topic: str | None = None
    accounts: Sequence[SlotAccount] = []
    truncated: bool = False


class EstimateAnswer(Struct, omit_defaults=True):
    """`low` to `high` holds the truth at `level`. That is only a guess until `calibrated`."""

    value: float
    low: float
    high: float
    level: float
    calibrated: bool
    truth: Any
    outliers: list[str]
    truncated: bool = False


SlotAnswer = LatestAnswer | ManyAnswer | FusedAnswer | EstimateAnswer | None


class AnySlot(Struct):
    """A `SlotAnswer` as the client reads it. The fields of other modes keep their defaults."""

    value: Any = None
    source: str | None = None
    id: str | None = None
    values: list[Any] = []
    probability: float | None = None
    basis: Basis | None = None
    learnt_from: int = 0
    topic: str | None = None
    accounts: list[SlotAccount] = []
    belief: float | None = None
    uncertainty: float | None = None
    contested: bool = False
    truth: Any = None
    candidates: list[Candidate] = []
    low: float | None = None
    high: float | None = None
    level: float | None = None
    calibrated: bool = False
    outliers: list[str] = []
    truncated: bool = False


class CaseAnswer(Struct, omit_defaults=True):
    type: str
    case: str
    closed: bool
    rows: int
    late: list[str]
    slots: dict[str, Annotated[AnySlot | None, Meta(extra={"sent_as": SlotAnswer})]]
    truncated: bool = False

    def __getitem__(self, slot: str) -> AnySlot:
        """A slot, blank if nobody has filled it."""
        return self.slots[slot] or AnySlot()


class RowAnswer(Struct):
    id: str
    source: str
    at: datetime | None
    slot: str
    value: Any
    belief: float | None
    note: str | None
    late: bool
    retracted: bool


class CaseEvent(Struct):
    """A `record` as stored. A `misfit` is a row that the type as now defined has no place for."""

    record: Any
    ignored: Ignored | None


class Scores(Struct, omit_defaults=True):
    """What a truth makes of the sources. The first `resolver` is never scored.

    `scores` run from 0 to 1, and one of a half is neither right nor wrong. A truth is `unmatched`
    if a slot has candidates and it is none of them.
    """

    truth: Any
    resolver: str | None
    right: list[str]
    wrong: list[str]
    scores: dict[str, float]
    unmatched: bool
    truncated: bool = False


class ReviewItem(Struct, omit_defaults=True):
    """An unresolved claim or slot, with its favourite `value` and the probability of that."""

    kind: Literal["claim", "case"]
    name: str
    value: Any
    probability: float
    type: str | None = None
    slot: str | None = None
    text: str | None = None


class CalibrationBin(Struct):
    """Answers of about one `probability`, and how often they were right."""

    answers: int
    probability: float
    accuracy: float


class FitAnswer(Struct):
    """The fit in force for a slot or, without one, for claims, and its calibration."""

    type: str | None
    slot: str | None
    id: str
    node: str
    inputs_digest: str
    basis: Basis
    questions: int
    truths: int
    sources: int
    calibration_error: float | None
    calibration: list[CalibrationBin]


class Learnt(Struct):
    """The fits that are in force, and the `ids` of those that had to be made."""

    ids: list[str]
    fits: list[FitAnswer]


class Confusion(Struct):
    truth: Any
    said: Any
    times: int


class TopicAnswer(Struct):
    topic: str
    resolved: int
    right: int


class SourceAnswer(Struct):
    """A source as the fit knows it. `low` to `high` is a 95% interval for its `accuracy`.

    With nothing `resolved`, that is agreement with the others. `worth` is the accuracy that the
    answers would lose without it. `best_topics` are those in which it does no worse than usual.
    """

    source: str
    slot: str | None
    answers: int
    resolved: int
    accuracy: float
    low: float
    high: float
    worth: float
    mistakes: list[Confusion]
    best_topics: list[TopicAnswer]
    twins: list[str]


class BestSource(Struct):
    """The source that was right most often. A case that it did not answer counts as wrong."""

    source: str
    accuracy: float
    answered: int


class SlotEvaluation(Struct):
    """How resolved questions fare by fits that lacked their truths, beside simpler ways."""

    cases: int
    accuracy: float
    calibration_error: float
    calibration: list[CalibrationBin]
    by_weight: float
    majority_vote: float
    best_source: BestSource


class Evaluation(Struct):
    """Each fused slot of a type. One with no resolved case that anyone answered is null."""

    type: str
    slots: dict[str, SlotEvaluation | None]


Reason = Literal["not_announced", "not_listening", "joined_later", "withheld", "awaiting_delivery"]


class KnowsAnswer(Struct):
    """Whether an agent knows a fact. If not, `reason` says why."""

    agent: str
    fact: str
    knows: bool
    source: str | None = field(name="from")
    since: str | None
    reason: Reason | None

    def __bool__(self) -> bool:
        return self.knows


class FactAnswer(Struct, omit_defaults=True):
    """The latest `body`, who announced it and where, and which listeners lack it and why."""

    fact: str
    announced: bool
    body: Any
    source: str | None = field(name="from")
    group: str | None
    known_by: list[str]
    awaiting: list[str]
    withheld: list[str]
    missed: list[str]
    everyone_knows: bool
    accounts: Sequence[KnowsAnswer] = []
    truncated: bool = False


class LineageItem(Struct):
    """A fact as it reached one agent: first `from` one source, and with the last body that did."""

    fact: str
    source: str = field(name="from")
    since: str
    body: Any
    body_from: str | None = None


class Hit(Struct, omit_defaults=True):
    kind: Literal["claim", "case", "fact"]
    name: str
    type: str | None = None
    text: str | None = None


Standing = Literal["confirmed", "believed", "disputed", "doubted", "distrusted", "refuted"]


class Dissent(Struct):
    """A source that says otherwise, with its note or its rival value."""

    source: str
    weight: float
    text: str | None


class Passage(Struct, omit_defaults=True):
    """`sources` back it, the heaviest first, which has `weight`.

    A note is `on` a claim, case or fact, which has the `name` and reads as `about`.
    """

    kind: Literal["claim", "note", "case", "fact"]
    name: str
    text: str
    ids: list[str]
    sources: list[str]
    weight: float
    probability: float
    truth: bool | None
    standing: Standing
    at: datetime
    dissent: list[Dissent]
    type: str | None = None
    slot: str | None = None
    on: Literal["claim", "case", "fact"] | None = None
    about: str | None = None
    truncated: bool = False


class Recalled(Struct):
    """The best passages first, and the same as a `prompt` within `max_chars`.

    `more` is whether others were left out. `pending` passages are found by their words alone,
    since the model has yet to read them.
    """

    items: list[Passage]
    prompt: str
    more: bool
    pending: int

    def __iter__(self) -> Iterator[Passage]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, place: int) -> Passage:
        return self.items[place]

    def __str__(self) -> str:
        return self.prompt


class Suggestion(Struct):
    """Two candidates that the model finds alike, from 0 to 1. Only an alias makes them one."""

    slot: str
    value: Any
    same_as: Any
    likeness: float


class AnswersDigest(Struct):
    digest: str


class Afterword(Struct, kw_only=True):
    """What a write has brought about.

    Memories tell their `claims`. Unless it would take long, a lone resolution also tells its
    `scores`, and a lone memory those that are `similar`, if it is asked to. Entries of one run
    tell the `alarms` that now stand in it, and its `loop` if it is in one.
    """

    scores: Scores | UnsetType = UNSET
    claims: list[str] | UnsetType = UNSET
    similar: list[Passage] | UnsetType = UNSET
    alarms: list[str] | UnsetType = UNSET
    loop: Loop | UnsetType = UNSET


class Accepted(Afterword):
    """The ids of the records, in order. With `copies`, also how many nodes have them.

    The other fields are those of an `Afterword`: on the whole request or, if asked, on `each`.
    """

    ids: list[str]
    copies: int | UnsetType = UNSET
    each: list[Afterword] | UnsetType = UNSET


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


class Faults(Struct, forbid_unknown_fields=True):
    """Each applies to gossip in both directions. The empty object heals."""

    block: Annotated[list[Name], Meta(max_length=MAX_MEMBERS)] = []
    drop: Fraction = 0.0
    delay_ms: Annotated[float, Meta(ge=0, le=10_000)] = 0.0
    clock_skew_ms: Annotated[int, Meta(ge=-_CENTURY_MS, le=_CENTURY_MS)] = 0


class Damage(Struct):
    """Records that the disk has spoilt, and that no peer has yet sent again.

    `ids` has up to 1,000 of those that can still be told. `file` is where the damaged log is kept,
    within the data directory.
    """

    records: int
    ids: list[str]
    file: str


class Upkeep(Struct):
    """Since the start: finished checks of the whole log, and how often each file was made again."""

    scrubs: int = 0
    log_repairs: int = 0
    views_repairs: int = 0
    repairing: bool = False


class Status(Struct):
    """`clashes` are names under which two nodes run. `faults` is null unless they are allowed."""

    node: str
    cluster: str
    version: str
    records: int
    digest: str
    unread: int
    peers: list[Peer]
    clashes: list[str]
    faults: Faults | None
    # With defaults, so that a client can watch a cluster while it is upgraded.
    damaged: list[Damage] = []
    upkeep: Upkeep = field(default_factory=Upkeep)
    space: str = "default"
    # The ids of the erasures and expiries that this node holds and has yet to carry out.
    erasing: list[str] = []
    # What another node gives as `--join`. None if this one takes no peers.
    gossip: str | None = None


class SpaceAnswer(Struct):
    name: str


class ErasurePreview(Struct):
    """By kind: how many records would go, and how many be `reduced` to their effect."""

    erased: dict[str, int]
    reduced: dict[str, int]
    examples: list[Any]


class Identity(Struct):
    """The name is null where no token was given, and the space for a caller of the cluster.

    `posts` are the paths below /v1 that it may post to. With `signs_for_others` it may write as
    any source, and retract anyone's record.
    """

    name: str | None
    role: str
    space: str | None = None
    posts: list[str] = []
    signs_for_others: bool = False


class Problem(Struct):
    """`detail` names the cause and, in a write, the record and the field."""

    type: str
    title: str
    status: int
    detail: str
