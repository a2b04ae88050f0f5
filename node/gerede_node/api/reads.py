"""The routes that answer questions about claims, trust, cases and records."""

from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from gerede.errors import Invalid, NotFound
from gerede.model.cases import CaseAnswer, CaseTypeAnswer, RowAnswer
from gerede.model.claims import ClaimAnswer
from gerede.model.policy import Policy
from gerede.model.trust import Alarm, CoherenceStep, Derivation, TrustAnswer
from gerede.records.blocks import encode
from gerede.records.kinds import KIND_NAMES, AnyRecord
from gerede.records.subjects import AGENT, CLAIM, KIND, SOURCE, case_subject, subject
from gerede.records.values import Fraction, Name
from gerede.store import answers, lists
from gerede.store.lists import Listing
from gerede.store.search import Hit
from gerede.store.views import Views
from gerede.store.work import Work
from gerede_node.api.calls import Call, Reply
from gerede_node.api.reading import Paged, Read, answer, get, read_route, views_for

KindName = Annotated[str, Meta(extra_json_schema={"enum": sorted(KIND_NAMES.values())})]


class ClaimQuery(Read, frozen=True, kw_only=True):
    explain: bool = False


class ClaimsQuery(Paged, frozen=True, kw_only=True):
    prefix: Name | None = None
    source: Name | None = None
    min_conflict: Fraction = 0.0
    resolved: bool | None = None
    order: Literal["name", "conflict"] = "name"
    hurried: Annotated[
        bool, Meta(description="With `order=conflict`: may overlook claims that were just written")
    ] = False


class TrustQuery(Paged, frozen=True, kw_only=True):
    alarm: Alarm | None = None


class CasesQuery(Paged, frozen=True, kw_only=True):
    closed: bool | None = None
    contested: bool | None = None


class HistoryQuery(Paged, frozen=True, kw_only=True):
    order: Literal["oldest", "newest"] = "oldest"


class RecordsQuery(HistoryQuery, frozen=True, kw_only=True):
    kind: KindName | None = None
    source: Name | None = None
    claim: Name | None = None
    live: Annotated[bool, Meta(description="Leave out retracted records and retries")] = False


class SearchQuery(Paged, frozen=True, kw_only=True):
    q: Annotated[str, Meta(min_length=1, max_length=512)]


class DigestQuery(Read, frozen=True, kw_only=True):
    rebuild: Annotated[bool, Meta(description="Compute it from the records alone")] = False


class AnswersDigest(Struct):
    digest: str


def kind_term(kind: str) -> str:
    if kind not in KIND_NAMES.values():
        raise Invalid(f"`kind` is one of {', '.join(KIND_NAMES.values())}")
    return subject(KIND, kind)


def _claims(views: Views, query: ClaimsQuery) -> Work[Listing[ClaimAnswer]]:
    wanted = lists.ClaimFilter(query.prefix or "", query.source, query.min_conflict, query.resolved)
    if query.order == "conflict":
        return lists.conflicts(views, query.window, wanted, query.hurried)
    return lists.claims(views, query.window, wanted)


def _records(views: Views, query: RecordsQuery) -> Work[Listing[Raw]]:
    terms = [kind_term(query.kind)] if query.kind is not None else []
    terms += [subject(SOURCE, query.source)] if query.source else []
    terms += [subject(CLAIM, query.claim)] if query.claim else []
    return lists.records(views, query.window, terms, query.order == "newest", query.live)


async def _record(call: Call[Read]) -> Reply:
    views, id = views_for(call), call.names[0].upper()
    bodies = views.index.standing.with_id(id)
    if not bodies or id > views.lens.written:
        raise NotFound(f"this node holds no record {id!r}")
    return Reply(bodies[0].line)


async def _search(call: Call[SearchQuery]) -> Reply:
    words, query = call.node.store.search, call.query
    hits = await answer(call, lambda views: lists.search(views, words, query.q, query.window))
    return Reply(encode(hits))


async def _digest(call: Call[DigestQuery]) -> Reply:
    views, slicer = views_for(call), call.node.slicer
    # It visits every subject, and none of its work outlives it, so it has no deadline.
    with call.quotas.surveys.hold(call.caller):
        if call.query.rebuild:
            views = await slicer.run(call.node.store.rebuilt(views.lens))
        return Reply(encode(AnswersDigest(await slicer.run(answers.digest(views)))))


ROUTES = [
    read_route(
        "/v1/claims/{claim}",
        "What the sources make of a claim, as given and as trusted.",
        ClaimAnswer,
        lambda views, query, claim: answers.claim(views, claim, query.explain),
        ClaimQuery,
        partial(subject, CLAIM),
    ),
    read_route(
        "/v1/claims", "Claims, by name or by conflict.", Listing[ClaimAnswer], _claims, ClaimsQuery
    ),
    read_route(
        "/v1/trust/{agent}",
        "An agent's weight, and all that goes into it.",
        TrustAnswer,
        lambda views, _, agent: views.trust.answer(agent),
        subject=partial(subject, AGENT),
    ),
    read_route(
        "/v1/trust",
        "Agents, by weight.",
        Listing[TrustAnswer],
        lambda views, query: lists.trust(views, query.window, query.alarm),
        TrustQuery,
    ),
    read_route(
        "/v1/trust/{agent}/derivations",
        "An agent's rated periods, newest first.",
        Listing[Derivation],
        lambda views, query, agent: lists.derivations(views, agent, query.window),
        Paged,
    ),
    read_route(
        "/v1/trust/{agent}/coherence",
        "An agent's coherence after each entry of its journal, newest first.",
        Listing[CoherenceStep],
        lambda views, query, agent: lists.coherence(views, agent, query.window),
        Paged,
    ),
    read_route(
        "/v1/case-types",
        "Case types, by name.",
        Listing[CaseTypeAnswer],
        lambda views, query: lists.case_types(views, query.window),
        Paged,
    ),
    read_route(
        "/v1/case-types/{type}",
        "The latest definition of a case type.",
        CaseTypeAnswer,
        lambda views, _, type: answers.case_type(views, type),
    ),
    read_route(
        "/v1/cases/{type}/{case}",
        "The snapshot of a case.",
        CaseAnswer,
        lambda views, _, type, case: answers.case(views, type, case),
        subject=case_subject,
    ),
    read_route(
        "/v1/cases/{type}",
        "The snapshots of a type's cases, by name.",
        Listing[CaseAnswer],
        lambda views, it, type: lists.cases(views, type, it.window, it.closed, it.contested),
        CasesQuery,
    ),
    read_route(
        "/v1/cases/{type}/{case}/rows",
        "Every row of a case, oldest first.",
        Listing[RowAnswer],
        lambda views, it, type, case: lists.rows(
            views, type, case, it.window, it.order == "newest"
        ),
        HistoryQuery,
    ),
    read_route("/v1/policy", "The policy in force.", Policy, lambda views, _: views.files.policy()),
    read_route(
        "/v1/records", "Records as stored, by id.", Listing[AnyRecord], _records, RecordsQuery
    ),
    get("/v1/records/{id}", "One record as stored.", AnyRecord, _record),
    get(
        "/v1/search",
        "Claims, cases and facts with a record that holds all the words.",
        Listing[Hit],
        _search,
        SearchQuery,
    ),
    get("/v1/answers/digest", "A hash of every answer.", AnswersDigest, _digest, DigestQuery),
]
