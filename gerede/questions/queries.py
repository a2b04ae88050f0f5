"""The parameters that requests take. Each type checks a query string, and describes it."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from gerede.errors import Invalid
from gerede.model.trust import Alarm
from gerede.records.ids import last_id_at, milliseconds
from gerede.records.kinds import KIND_NAMES
from gerede.records.subjects import CLAIM, KIND, case_subject, subject
from gerede.records.values import Fraction, Id, Name, Time

K = TypeVar("K")

MAX_WAIT_S = 300

WaitTime = Annotated[float, Meta(ge=0, le=MAX_WAIT_S, description="Seconds to wait for news")]
Part = Annotated[
    str, Meta(max_length=512, description="Only names that contain this, in any letter case")
]
KindName = Annotated[str, Meta(extra_json_schema={"enum": sorted(KIND_NAMES.values())})]


class Plain(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """A query string with no parameters."""


class Timed(Plain, frozen=True, kw_only=True):
    after: Annotated[Id | None, Meta(description="Wait until this node holds this record")] = None
    timeout: Annotated[
        float, Meta(ge=0, le=MAX_WAIT_S, description="Seconds to wait for `after`, copies or work")
    ] = 5.0


class Read(Timed, frozen=True, kw_only=True):
    as_of: Annotated[Time | None, Meta(description="Answer from the records up to then")] = None

    @property
    def last_id(self) -> str | None:
        return None if self.as_of is None else last_id_at(milliseconds(self.as_of))


class Paged(Read, frozen=True, kw_only=True):
    """Which page of a list is wanted."""

    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: Annotated[str | None, Meta(description="The `next` of the page before")] = None

    def start(self, type: Any, default: K) -> K:
        """The sort key after which the page begins."""
        if self.cursor is None:
            return default
        try:
            key: K = msgspec.json.decode(urlsafe_b64decode(self.cursor + "=="), type=type)
        except (ValueError, RecursionError):
            raise Invalid("`cursor` is not one that this list gave out") from None
        return key


def cursor(key: object) -> str:
    """It is the sort key of a page's last item, so it is good on every node."""
    return urlsafe_b64encode(msgspec.json.encode(key)).decode().rstrip("=")


def kind_term(kind: str) -> str:
    if kind not in KIND_NAMES.values():
        raise Invalid(f"`kind` is one of {', '.join(KIND_NAMES.values())}")
    return subject(KIND, kind)


class ExplainQuery(Read, frozen=True, kw_only=True):
    explain: bool = False


class AgentQuery(Read, frozen=True, kw_only=True):
    topic: Annotated[Name | None, Meta(description="Count only the outcomes in this topic")] = None


class ReviewQuery(Paged, frozen=True, kw_only=True):
    type: Annotated[Name | None, Meta(description="Only the cases of this type")] = None


class NamesQuery(Paged, frozen=True, kw_only=True):
    contains: Part = ""

    def admits(self, name: str) -> bool:
        return self.contains.casefold() in name.casefold()


class ClaimsQuery(NamesQuery, frozen=True, kw_only=True):
    prefix: Name | None = None
    source: Name | None = None
    min_conflict: Fraction = 0.0
    resolved: bool | None = None
    order: Literal["name", "conflict"] = "name"
    hurried: Annotated[
        bool, Meta(description="With `order=conflict`: may overlook claims that were just written")
    ] = False
    ranked: Annotated[
        int, Meta(ge=1, description="With `order=conflict`: how many of the most evenly split")
    ] = 1000


class TrustQuery(NamesQuery, frozen=True, kw_only=True):
    agent: Annotated[Name | None, Meta(description="Only this one, if it is known")] = None
    alarm: Alarm | None = None
    order: Literal[
        "weight", "name", "rating", "deviation", "outcomes", "record", "coherence", "alarms"
    ] = "weight"
    reverse: bool = False


class RunsQuery(Paged, frozen=True, kw_only=True):
    alarm: Annotated[Alarm | None, Meta(description="Only the runs that have raised it")] = None


class StepsQuery(Paged, frozen=True, kw_only=True):
    first: Annotated[int, Meta(ge=1, description="The number of the step to begin with")] = 1


class CasesQuery(NamesQuery, frozen=True, kw_only=True):
    closed: bool | None = None
    contested: bool | None = None


class HistoryQuery(Paged, frozen=True, kw_only=True):
    order: Literal["oldest", "newest"] = "oldest"

    @property
    def is_newest_first(self) -> bool:
        return self.order == "newest"


class RecordsQuery(HistoryQuery, frozen=True, kw_only=True):
    kind: KindName | None = None
    source: Name | None = None
    claim: Name | None = None
    type: Annotated[Name | None, Meta(description="Alone: its definitions and aliases")] = None
    case: Annotated[Name | None, Meta(description="With `type`")] = None
    fact: Name | None = None
    agent: Annotated[Name | None, Meta(description="With `kind`: whom it is about")] = None
    key_prefix: Annotated[Name | None, Meta(description="With `source`: how the key begins")] = None
    live: Annotated[bool, Meta(description="Leave out retracted records and retries")] = False


class SubjectQuery(Timed, frozen=True, kw_only=True):
    claim: Name | None = None
    type: Name | None = None
    case: Annotated[Name | None, Meta(description="With `type`")] = None

    @property
    def subject(self) -> str | None:
        if self.type and self.case:
            return case_subject(self.type, self.case)
        if self.case:
            raise Invalid("`case` goes with `type`")
        return self.claim and subject(CLAIM, self.claim)


class SearchQuery(Paged, frozen=True, kw_only=True):
    q: Annotated[str, Meta(min_length=1, max_length=512)]


class ErasureQuery(Timed, frozen=True, kw_only=True):
    target: Id | None = None
    agent: Name | None = None
    claim: Name | None = None
    type: Name | None = None
    case: Name | None = None
    fact: Name | None = None

    @property
    def last_id(self) -> None:
        """An erasure takes the past too."""


class DigestQuery(Read, frozen=True, kw_only=True):
    rebuild: Annotated[bool, Meta(description="Compute it from the records alone")] = False


class KnowsQuery(Read, frozen=True, kw_only=True):
    wait: WaitTime = 0.0
    announcer: Annotated[Name | None, Meta(description="Count only this announcer")] = field(
        default=None, name="from"
    )


class FactQuery(KnowsQuery, frozen=True, kw_only=True):
    group: Annotated[Name | None, Meta(description="Count only this group")] = None
    explain: bool = False


class FactsQuery(NamesQuery, frozen=True, kw_only=True):
    prefix: Name | None = None


class LineageQuery(Paged, frozen=True, kw_only=True):
    wait: WaitTime | None = None


class InboxQuery(Paged, frozen=True, kw_only=True):
    wait: WaitTime = 0.0


class ScoresQuery(Read, frozen=True, kw_only=True):
    truth: Annotated[str | None, Meta(description="As JSON: suppose that this is the truth")] = None
    source: Annotated[Name | None, Meta(description="Who would resolve it so")] = None


class SlotScoresQuery(ScoresQuery, frozen=True, kw_only=True):
    slot: Name
    also: Annotated[str | None, Meta(description="As a JSON array: what else is right")] = None
