"""The kinds of record.

One type serves as the request, the stored record and the published schema. Its constraints and
`__post_init__` hold for every record, from a user or from a peer, and depend on nothing but the
record. Fields marked `STAMPED` are filled in by the node that accepts the write.

A kind declares itself: its path, who may write it, its subjects and its searchable text. Its route,
schema and access follow from that, and nothing else lists the kinds.
"""

from collections.abc import Iterator
from functools import lru_cache, reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Literal

from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from gerede.records.roles import About, Role
from gerede.records.subjects import (
    AGENT,
    CASE_TYPE,
    CLAIM,
    DELIVERED,
    FACT,
    GROUP,
    JOURNAL,
    LINEAGE,
    PLAYER,
    POLICY,
    RESTRAINT,
    ROSTER,
    RUNS,
    case_subject,
    lesson_subject,
    run_subject,
    subject,
)
from gerede.records.values import (
    ABSENT,
    FALSE,
    NULL,
    STAMPED,
    TRUE,
    Digest,
    Evidence,
    Fraction,
    Grains,
    Id,
    Name,
    Rate,
    Time,
    canonical,
    is_memory_name,
    is_veiled,
    leaves,
    veil,
)

DEFAULT_GROUP = "das_man"
MAX_SLOTS = 1000
MAX_MEMORY_CHARACTERS = 20_000
# Masses typed to six places may miss 1 by this much.
_MASS_TOLERANCE = 2e-6


class Part(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True, gc=False):
    pass


class Record(Part, tag_field="kind", kw_only=True):
    # Where it is posted, below /v1. A kind without a path is written by nodes alone.
    path: ClassVar[str | None] = None
    # Below admin, a caller writes only as itself, and retracts only what it may write and wrote.
    role: ClassVar[Role] = Role.ADMIN
    may_be_about: ClassVar[About] = About.ANYONE
    # Whether it can change what its first subject adds to the ratings, after the sides are taken.
    is_rated: ClassVar[bool] = False
    # Whether its source is a node, which does not become an agent by it.
    is_by_node: ClassVar[bool] = False
    # Whether it keeps its effect when it is erased, as its loss would revive something.
    is_kept: ClassVar[bool] = False

    id: Annotated[Id, STAMPED] = ""
    source: Name = ""
    at: Time | None = None
    key: Name | None = None
    note: str | None = None
    # With a key: a hash of the record as sent, which tells a retry from a reuse of the key.
    sent: Annotated[str | None, STAMPED] = None

    def subjects(self) -> tuple[str, ...]:
        """The subjects whose answers this record bears on."""
        return ()

    def words(self) -> tuple[str, ...]:
        """What a search finds its first subject by. With any, it is found by its note too."""
        return ()


def key_of(record: Record) -> str:
    # The key comes first because a client numbers its keys: neighbours then share a page.
    return f"{record.key}\x01{record.source}"


class Personal(Record, kw_only=True):
    """A record about one agent, by default its source."""

    role, may_be_about = Role.AGENT, About.ITSELF

    agent: Name | None = None

    @property
    def about(self) -> str:
        return self.agent or self.source


class Opinion(Record, tag="opinion", kw_only=True):
    """What a source makes of a claim: a vote, belief masses, or counts of evidence."""

    path, role = "opinions", Role.AGENT

    claim: Name
    vote: bool | None = None
    belief: Fraction | None = None
    disbelief: Fraction | None = None
    uncertainty: Fraction | None = None
    evidence_for: Evidence | None = None
    evidence_against: Evidence | None = None
    base_rate: Fraction = 0.5
    topic: Name | None = None
    evidence: Annotated[tuple[Grains, Grains], STAMPED] = (0, 0)

    def __post_init__(self) -> None:
        counts = self.evidence_for is not None or self.evidence_against is not None
        if (self.vote is not None) + (self.belief is not None) + counts != 1:
            raise ValueError(
                "give exactly one of `vote`, `belief`, or `evidence_for` and `evidence_against`"
            )
        if self.belief is not None:
            given = self.belief + (self.disbelief or 0.0) + (self.uncertainty or 0.0)
            complete = self.disbelief is not None and self.uncertainty is not None
            if given > 1 + _MASS_TOLERANCE or (complete and given < 1 - _MASS_TOLERANCE):
                raise ValueError(
                    f"`belief`, `disbelief` and `uncertainty` sum to {given:g}, not to 1"
                )
        elif self.disbelief is not None or self.uncertainty is not None:
            raise ValueError("`disbelief` and `uncertainty` go with `belief`")

    @property
    def is_count(self) -> bool:
        """Counts add up. Any other opinion replaces what its source has said before."""
        return self.vote is None and self.belief is None

    def subjects(self) -> tuple[str, ...]:
        return (subject(CLAIM, self.claim),)

    def words(self) -> tuple[str, ...]:
        return (_spoken(self.claim),)


class Memory(Record, tag="memory", kw_only=True):
    """A claim in its source's own words, and a vote for it. The same text is the same claim."""

    path, role = "memories", Role.AGENT
    is_count: ClassVar[bool] = False
    base_rate: ClassVar[float] = 0.5

    text: Annotated[str, Meta(pattern=r"\S", max_length=MAX_MEMORY_CHARACTERS)]
    belief: Fraction | None = None
    topic: Name | None = None
    run: Name | None = None
    claim: Annotated[Name, STAMPED] = ""
    evidence: Annotated[tuple[Grains, Grains], STAMPED] = (0, 0)

    def subjects(self) -> tuple[str, ...]:
        return (subject(CLAIM, self.claim),)

    def words(self) -> tuple[str, ...]:
        return (self.text,)


# A record in which a source takes a side on a claim.
Statement = Opinion | Memory


def _spoken(claim: str) -> str:
    return "" if is_memory_name(claim) else claim


class Outcome(Record, tag="outcome", kw_only=True):
    """How an agent did, from 0 to 1, alone or against an opponent."""

    path, role, may_be_about, is_rated = "outcomes", Role.JUDGE, About.OTHERS, True

    agent: Name
    score: Fraction
    opponent: Name | None = None
    topic: Name | None = None

    def __post_init__(self) -> None:
        if self.agent == self.opponent:
            raise ValueError("`opponent` is the `agent` itself")
        if self.source in (self.agent, self.opponent):
            raise ValueError("`source` may be neither `agent` nor `opponent`: nobody scores itself")

    def subjects(self) -> tuple[str, ...]:
        return tuple(subject(PLAYER, name) for name in (self.agent, self.opponent) if name)


class Resolution(Record, tag="resolution", kw_only=True):
    """The truth of a claim, a fused slot or an estimate. It scores the sources that took a side."""

    path, role, is_rated = "resolutions", Role.JUDGE, True

    claim: Name | None = None
    type: Name | None = None
    case: Name | None = None
    slot: Name | None = None
    truth: Raw
    also: Annotated[list[Raw], Meta(max_length=100)] | None = None

    def __post_init__(self) -> None:
        self.truth = canonical(self.truth, "truth")
        if self.claim is not None:
            if self.type or self.case or self.slot or self.also is not None:
                raise ValueError("`claim` goes with none of `type`, `case`, `slot` and `also`")
            if self.truth not in (TRUE, FALSE):
                raise ValueError("the `truth` of a claim is true or false")
        elif not (self.type and self.case and self.slot):
            raise ValueError("give either `claim`, or `type`, `case` and `slot`")
        elif self.truth == NULL:
            raise ValueError("`truth` is null; retract a resolution to undo it")
        elif self.also:
            self.also = [canonical(value, "also") for value in self.also]

    def subjects(self) -> tuple[str, ...]:
        if self.type and self.case:
            return (case_subject(self.type, self.case),)
        return (subject(CLAIM, self.claim or ""),)

    def words(self) -> tuple[str, ...]:
        if self.claim:
            return (_spoken(self.claim),)
        return f"{self.type} {self.case} {self.slot}:", *leaves(self.truth)


class Start(Part, kw_only=True):
    """The rating that an agent has before its first outcome."""

    rating: Annotated[float, Meta(ge=0, le=3000)]
    deviation: Annotated[float, Meta(ge=1, le=350)]
    volatility: Annotated[float, Meta(ge=0.001, le=0.5)] = 0.06


class Profile(Record, tag="profile", kw_only=True):
    """What is known of an agent before it acts. A prompt is counted, never stored."""

    path, role, may_be_about, is_rated = "profiles", Role.JUDGE, About.OTHERS, True

    agent: Name
    prompt: Annotated[str | None, Meta(extra_json_schema={"writeOnly": True})] = None
    directives: Annotated[int, Meta(ge=0, le=1_000_000)] | None = None
    complexity: Fraction | None = None
    start: Start | None = None
    # How many clauses of each sort the prompt had.
    clauses: Annotated[dict[str, int] | None, STAMPED] = None

    def __post_init__(self) -> None:
        if self.prompt is not None and self.directives is not None:
            raise ValueError("give `prompt` or `directives`, not both")
        if all(x is None for x in (self.prompt, self.directives, self.complexity, self.start)):
            raise ValueError("give at least one of `prompt`, `directives`, `complexity`, `start`")

    def subjects(self) -> tuple[str, ...]:
        return (subject(AGENT, self.agent),)


class Entry(Personal, tag="entry", kw_only=True):
    """One step in an agent's journal: a `text`, or the call of a `tool`."""

    path = "entries"

    text: str | None = None
    action: Name | None = None
    entropy: Fraction | None = None
    distance: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    richness: Annotated[Annotated[float, Meta(ge=0, le=100)] | None, STAMPED] = None
    # If the node's clock was behind its peers': their time, from which retention counts.
    kept_from: Annotated[Time | None, STAMPED] = None
    run: Name | None = None
    tool: Name | None = None
    args: Raw = ABSENT
    result: Raw = ABSENT
    error: Annotated[str | None, Meta(description="How the call failed")] = None
    poll: Annotated[bool, Meta(description="The call waits, so it may repeat")] = False
    # Calls are compared by these. The node makes them, unless the caller keeps the content back.
    args_digest: Digest | None = None
    result_digest: Digest | None = None

    def __post_init__(self) -> None:
        if self.tool is None:
            if self.text is None:
                raise ValueError("give `text`, or a `tool`")
            for name in ("args", "result", "error", "poll", "args_digest", "result_digest"):
                if getattr(self, name):
                    raise ValueError(f"`{name}` goes with a `tool`")
        elif self.entropy is not None or self.distance is not None:
            raise ValueError("`entropy` and `distance` measure prose, so they go with no `tool`")
        if self.args:
            self.args = canonical(self.args, "args")
        if self.result:
            self.result = canonical(self.result, "result")

    def subjects(self) -> tuple[str, ...]:
        return _journal_subjects(self.about, self.run)


@lru_cache(4096)
def _journal_subjects(agent: str, run: str | None) -> tuple[str, ...]:
    subjects = subject(JOURNAL, agent), run_subject(agent, run)
    return (*subjects, subject(RUNS, agent)) if run else subjects


class Slot(Part, kw_only=True, omit_defaults=False):
    """How a slot settles its rows, and which values it takes."""

    mode: Literal["latest", "fused", "many", "estimate"] = "latest"
    values: Annotated[list[Raw], Meta(min_length=1, max_length=1000)] | None = None
    type: Literal["string", "number", "boolean", "set"] | None = None
    sharpness: Annotated[
        float | None, Meta(description="Only in stored types, where it has no effect")
    ] = None
    # Left out unless given, so that a type without them is stored in the bytes that it always was.
    match: Literal["loose", "exact"] | UnsetType = UNSET
    tolerance: Annotated[float, Meta(ge=0)] | UnsetType = UNSET

    def __post_init__(self) -> None:
        if self.match == "loose" and self.mode != "fused":
            raise ValueError("only a fused slot matches loosely")
        if self.tolerance is not UNSET and self.mode != "estimate":
            raise ValueError("only an estimate takes `tolerance`")
        if self.mode == "estimate" and (self.values or self.type not in (None, "number")):
            raise ValueError("an estimate takes any number, so no `values` and no other `type`")
        if self.values:
            self.values = [canonical(value, "values") for value in self.values]

    @property
    def is_scored(self) -> bool:
        """Whether its sources are weighed, and a truth scores them."""
        return self.mode in ("fused", "estimate")

    @property
    def is_exact(self) -> bool:
        return self.mode != "fused" or self.match == "exact"

    @property
    def tolerated(self) -> float | None:
        return None if self.tolerance is UNSET else self.tolerance


class CaseType(Record, tag="case_type", kw_only=True):
    """The slots that cases of one type have. The latest definition holds."""

    path, is_rated, is_kept = "case-types", True, True

    name: Name
    slots: Annotated[dict[Name, Slot], Meta(min_length=1, max_length=MAX_SLOTS)]

    def subjects(self) -> tuple[str, ...]:
        return (subject(CASE_TYPE, self.name),)


class CaseRecord(Record, kw_only=True):
    type: Name
    case: Name

    def subjects(self) -> tuple[str, ...]:
        return (case_subject(self.type, self.case),)

    def words(self) -> tuple[str, ...]:
        return (self.case,)


class Row(CaseRecord, tag="row", kw_only=True):
    """A value for one slot of a case. Null clears a latest slot or withdraws a stance."""

    path, role = "rows", Role.AGENT

    slot: Name
    value: Raw
    belief: Fraction | None = None
    topic: Name | None = None
    evidence: Annotated[Grains, STAMPED] = 0

    def __post_init__(self) -> None:
        self.value = canonical(self.value, "value")

    def words(self) -> tuple[str, ...]:
        return f"{self.type} {self.case} {self.slot}:", *leaves(self.value)


class Closing(CaseRecord, tag="closing", kw_only=True):
    """Closes a case, or opens it again."""

    path, role, is_rated = "closings", Role.JUDGE, True

    closed: bool = True


class Alias(Record, tag="alias", kw_only=True):
    """Declares two values of a fused slot the same, in one case or in all."""

    path, role, is_rated = "aliases", Role.JUDGE, True

    type: Name
    case: Name | None = None
    slot: Name
    value: Raw
    same_as: Raw

    def __post_init__(self) -> None:
        self.value, self.same_as = (
            canonical(self.value, "value"),
            canonical(self.same_as, "same_as"),
        )
        if NULL in (self.value, self.same_as):
            raise ValueError("null is no value, so it has no alias")

    def subjects(self) -> tuple[str, ...]:
        return (case_subject(self.type, self.case) if self.case else subject(CASE_TYPE, self.type),)


class Listener(Personal, tag="listener", kw_only=True):
    """Has an agent listen to a group, at the node that takes this write."""

    path = "listeners"

    group: Name = DEFAULT_GROUP
    listening: bool = True
    catch_up: bool = False
    min_weight: Fraction | None = None
    node: Annotated[Name | None, STAMPED] = None

    def subjects(self) -> tuple[str, ...]:
        return subject(GROUP, self.group), subject(LINEAGE, self.about), subject(ROSTER, self.group)


class Announcement(Record, tag="announcement", kw_only=True):
    """Tells a fact to a group."""

    path, role = "announcements", Role.AGENT

    fact: Name
    group: Name = DEFAULT_GROUP
    body: Raw = NULL

    def __post_init__(self) -> None:
        self.body = canonical(self.body, "body")

    def subjects(self) -> tuple[str, ...]:
        return subject(FACT, self.fact), subject(GROUP, self.group), subject(LINEAGE, self.source)

    def words(self) -> tuple[str, ...]:
        return f"{self.fact}:", *leaves(self.body)


class Absorption(Personal, tag="absorption", kw_only=True):
    """An agent has learnt a fact by itself."""

    path = "absorptions"

    fact: Name

    def subjects(self) -> tuple[str, ...]:
        return subject(FACT, self.fact), subject(LINEAGE, self.about)

    def words(self) -> tuple[str, ...]:
        return (self.fact,)


class Delivery(Record, tag="delivery", kw_only=True):
    """An announcement has reached the node where an agent, the `source`, listens."""

    fact: Name
    group: Name
    announcement: Id
    listener: Id

    def subjects(self) -> tuple[str, ...]:
        told = subject(DELIVERED, self.announcement)
        return subject(FACT, self.fact), subject(LINEAGE, self.source), told


class Receipt(Personal, tag="receipt", kw_only=True):
    """An agent has read these deliveries, which takes them out of its inbox."""

    path = "receipts"

    deliveries: Annotated[list[Id], Meta(min_length=1, max_length=1000)]

    def subjects(self) -> tuple[str, ...]:
        return (subject(LINEAGE, self.about),)


class FitPart(Record, tag="fit", kw_only=True):
    """A part of the model that a node, the `source`, has fitted to a slot or to all claims."""

    is_by_node = True

    type: Name | None = None
    slot: Name | None = None
    # Of all the pieces together. They count only once every one is there.
    hash: Name
    part: Annotated[int, Meta(ge=0)]
    parts: Annotated[int, Meta(ge=1)]
    piece: bytes
    # The erasures that had been carried out when it was made. Any other that bears on it takes it.
    heeds: list[str] = []

    def __post_init__(self) -> None:
        if self.part >= self.parts:
            raise ValueError("`part` counts from 0, and is below `parts`")

    def subjects(self) -> tuple[str, ...]:
        return (lesson_subject(self.type, self.slot),)


class Retraction(Record, tag="retraction", kw_only=True):
    """Takes a record back: every answer is then as if it had not been written."""

    path, role, is_kept = "retractions", Role.AGENT, True

    target: Id


class Erasure(Record, tag="erasure", kw_only=True):
    """Removes from every disk a record, a claim, a case, a fact, or all by and about an agent."""

    path, is_kept = "erasures", True
    # The fields that say what to erase. They are never stored.
    naming: ClassVar[tuple[str, ...]] = ("target", "agent", "claim", "type", "case", "fact")

    target: Id | None = None
    agent: Name | None = None
    claim: Name | None = None
    type: Name | None = None
    case: Name | None = None
    fact: Name | None = None
    # In their place: hashes of names and keys, and the ids of single records.
    marks: Annotated[list[str], STAMPED] = []
    ids: Annotated[list[Id], STAMPED] = []
    # Its target had been retracted, and so has no effect to keep.
    whole: Annotated[bool, STAMPED] = False

    def __post_init__(self) -> None:
        named = sum(map(bool, (self.target, self.agent, self.claim, self.case, self.fact)))
        if named + bool(self.marks or self.ids) != 1 or bool(self.type) != bool(self.case):
            raise ValueError("give one of `target`, `agent`, `claim`, `type` and `case`, or `fact`")


class Expiry(Record, tag="expiry", kw_only=True):
    """Removes from every disk the journal entries that were written `before` a time."""

    is_by_node = is_kept = True

    before: Time


# A record that takes others off the disk.
Erasing = Erasure | Expiry


class AgentRecord(Record, kw_only=True):
    is_kept = True

    agent: Name

    def subjects(self) -> tuple[str, ...]:
        """The first is the same once the agent's name has been erased."""
        restraint = subject(RESTRAINT, veil(self.agent))
        return (restraint,) if is_veiled(self.agent) else (restraint, subject(AGENT, self.agent))


class Mute(AgentRecord, tag="mute", kw_only=True):
    """Gives an agent weight 0, or its weight back."""

    path = "mutes"

    muted: bool = True


class Revocation(AgentRecord, tag="revocation", kw_only=True):
    """Stops the tokens that were issued to an agent up to `at`."""

    path = "revocations"

    in_space: Annotated[bool, Meta(description="Spares the tokens for the whole cluster")] = False


class PolicyChange(Record, tag="policy", kw_only=True):
    """Sets constants of the model for the whole space. Each field's latest value holds."""

    path, is_kept = "policies", True

    vote_belief: Annotated[float, Meta(gt=0, le=1)] | None = None
    tau: Annotated[float, Meta(ge=0.1, le=2)] | None = None
    period_seconds: Annotated[int, Meta(ge=1, le=10_000_000_000)] | None = None
    max_weight: Annotated[float, Meta(gt=0, le=1)] | None = None
    window: Annotated[int, Meta(ge=2, le=100)] | None = None
    decay: Annotated[float, Meta(gt=0, le=1)] | None = None
    optimal_entropy: Fraction | None = None
    volatile_rate: Rate | None = None
    collapse_rate: Rate | None = None
    richness_floor: Fraction | None = None
    richness_rate: Rate | None = None
    distance_rate: Rate | None = None
    journal_days: Annotated[float, Meta(ge=0, le=36_500)] | None = None

    def __post_init__(self) -> None:
        if not self.settings():
            raise ValueError("give at least one policy field, such as `period_seconds`")

    def settings(self) -> dict[str, float]:
        fields = self.__struct_fields__[len(Record.__struct_fields__) :]
        return {name: value for name in fields if (value := getattr(self, name)) is not None}

    def subjects(self) -> tuple[str, ...]:
        return (POLICY,)


def _kinds(base: type[Record]) -> Iterator[type[Record]]:
    for kind in base.__subclasses__():
        yield from _kinds(kind) if kind.__subclasses__() else (kind,)


KIND_NAMES = {kind: str(kind.__struct_config__.tag) for kind in _kinds(Record)}
AnyRecord: Any = reduce(or_, KIND_NAMES)
KINDS_BY_PATH: dict[str, type[Record]] = {kind.path: kind for kind in KIND_NAMES if kind.path}
