"""Every question that the views answer. Nodes, the simulator and `gerede.open` all serve these."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gerede import replies
from gerede.model.policy import Policy
from gerede.questions import (
    answers,
    erasure,
    history,
    learning,
    lists,
    queries,
    ranking,
    records,
    runs,
    scores,
    search,
    topics,
)
from gerede.records.kinds import AnyRecord
from gerede.records.roles import Role
from gerede.replies import Listing
from gerede.work import Work


class Question(NamedTuple):
    path: str
    summary: str
    # Takes the views, the query, and the names in the path.
    answer: Callable[..., Work[Any]]
    reply: Any
    query: type[queries.Timed] = queries.Read
    role: Role = Role.READER
    # Whether a reply is worth keeping for the next caller.
    is_kept: bool = False
    # It visits every subject, and none of its work outlives it, so it has no deadline.
    is_survey: bool = False
    # With `wait`: whether an answer is the one that the caller waits for.
    is_news: Callable[[Any], object] = bool


QUESTIONS = [
    Question(
        "/v1/claims/{claim}",
        "What the sources make of a claim, as given and as trusted.",
        lambda views, query, claim: answers.claim(views, claim, query.explain),
        replies.ClaimAnswer,
        queries.ExplainQuery,
        is_kept=True,
    ),
    Question(
        "/v1/claims",
        "Claims, by name or by conflict.",
        lists.claims,
        Listing[replies.ClaimAnswer],
        queries.ClaimsQuery,
    ),
    Question(
        "/v1/claims/{claim}/scores",
        "Whom the claim's truth scores right and wrong, or whom a supposed one would.",
        scores.of_claim,
        replies.Scores,
        queries.ScoresQuery,
    ),
    Question(
        "/v1/trust/{agent}",
        "An agent's weight, and all that goes into it.",
        lambda views, query, agent: topics.trust(views, agent, query.topic),
        replies.TrustAnswer,
        queries.AgentQuery,
        is_kept=True,
    ),
    Question(
        "/v1/trust",
        "Agents, by weight or in another `order`.",
        ranking.agents,
        Listing[replies.TrustAnswer],
        queries.TrustQuery,
    ),
    Question(
        "/v1/trust/{agent}/derivations",
        "An agent's rated periods, newest first.",
        lists.derivations,
        Listing[replies.Derivation],
        queries.Paged,
    ),
    Question(
        "/v1/trust/{agent}/coherence",
        "An agent's coherence after each entry of its journal, newest first.",
        runs.coherence,
        Listing[replies.CoherenceStep],
        queries.Paged,
    ),
    Question(
        "/v1/runs",
        "Every agent's runs, the latest to take a step first.",
        runs.runs,
        Listing[replies.RunAnswer],
        queries.RunsQuery,
    ),
    Question(
        "/v1/agents/{agent}/runs",
        "An agent's runs, the latest to take a step first.",
        runs.runs,
        Listing[replies.RunAnswer],
        queries.RunsQuery,
    ),
    Question(
        "/v1/agents/{agent}/runs/{run}",
        "A run, with its alarms and the steps that repeat.",
        lambda views, _, agent, run: runs.run(views, agent, run),
        replies.RunAnswer,
    ),
    Question(
        "/v1/agents/{agent}/runs/{run}/steps",
        "A run's steps, in the order in which they were taken.",
        runs.steps,
        Listing[replies.RunStep],
        queries.StepsQuery,
    ),
    Question(
        "/v1/case-types",
        "Case types, by name.",
        lists.case_types,
        Listing[replies.CaseTypeAnswer],
        queries.Paged,
    ),
    Question(
        "/v1/case-types/{type}",
        "The latest definition of a case type.",
        lambda views, _, type: answers.case_type(views, type),
        replies.CaseTypeAnswer,
    ),
    Question(
        "/v1/case-types/{type}/sources",
        "What the fits have learnt of each source, by slot and name.",
        learning.sources,
        Listing[replies.SourceAnswer],
        queries.Paged,
    ),
    Question(
        "/v1/sources",
        "What the fit to claims has learnt of each source, by name.",
        learning.sources,
        Listing[replies.SourceAnswer],
        queries.Paged,
    ),
    Question(
        "/v1/fits",
        "The fits in force, with their calibration.",
        learning.fits,
        Listing[replies.FitAnswer],
        queries.Paged,
    ),
    Question(
        "/v1/review",
        "Unresolved claims and slots, those likeliest to be wrong first.",
        learning.review,
        Listing[replies.ReviewItem],
        queries.ReviewQuery,
        is_survey=True,
    ),
    Question(
        "/v1/cases/{type}/{case}",
        "The snapshot of a case.",
        lambda views, query, type, case: answers.case(views, type, case, query.explain),
        replies.CaseAnswer,
        queries.ExplainQuery,
        is_kept=True,
    ),
    Question(
        "/v1/cases/{type}",
        "The snapshots of a type's cases, by name.",
        lists.cases,
        Listing[replies.CaseAnswer],
        queries.CasesQuery,
    ),
    Question(
        "/v1/cases/{type}/{case}/rows",
        "Every row of a case, oldest first.",
        records.rows,
        Listing[replies.RowAnswer],
        queries.HistoryQuery,
    ),
    Question(
        "/v1/cases/{type}/{case}/history",
        "A case's rows, resolutions, aliases and closings, each with why it is ignored, if it is.",
        records.case_history,
        Listing[replies.CaseEvent],
        queries.HistoryQuery,
    ),
    Question(
        "/v1/cases/{type}/{case}/scores",
        "Whom a slot's truth scores right and wrong, or whom a supposed one would.",
        scores.of_slot,
        replies.Scores,
        queries.SlotScoresQuery,
    ),
    Question(
        "/v1/agents/{agent}/knows/{fact}",
        "Whether an agent knows a fact. `wait` holds the request until it does.",
        lambda views, query, agent, fact: answers.knows(views, agent, fact, query.announcer),
        replies.KnowsAnswer,
        queries.KnowsQuery,
        is_kept=True,
    ),
    Question(
        "/v1/facts/{fact}",
        "Who knows a fact. `wait` holds the request until it is announced.",
        lambda views, query, fact: answers.fact(views, fact, query),
        replies.FactAnswer,
        queries.FactQuery,
        is_kept=True,
        is_news=lambda fact: fact.announced,
    ),
    Question(
        "/v1/facts", "Facts, by name.", lists.facts, Listing[replies.FactAnswer], queries.FactsQuery
    ),
    Question(
        "/v1/agents/{agent}/lineage",
        "The facts that an agent knows. With `wait` it is an inbox, in order of arrival.",
        lists.lineage,
        Listing[replies.LineageItem],
        queries.LineageQuery,
        is_news=lambda page: page.items,
    ),
    Question(
        "/v1/agents/{agent}/inbox",
        "The deliveries for which an agent has given no receipt, oldest first.",
        lists.unread,
        Listing[replies.LineageItem],
        queries.InboxQuery,
        is_news=lambda page: page.items,
    ),
    Question("/v1/policy", "The policy in force.", lambda views, _: views.folds.policy(), Policy),
    Question(
        "/v1/records",
        "Records as stored, by id.",
        records.records,
        Listing[AnyRecord],
        queries.RecordsQuery,
    ),
    Question(
        "/v1/records/{id}",
        "One record as stored.",
        lambda views, _, id: history.record(views, id),
        AnyRecord,
    ),
    Question(
        "/v1/search",
        "Claims, cases and facts with a record that holds all the words, or most of a question's.",
        search.search,
        Listing[replies.Hit],
        queries.SearchQuery,
    ),
    Question(
        "/v1/erasures/preview",
        "What an erasure would take from this node.",
        erasure.preview,
        replies.ErasurePreview,
        queries.ErasureQuery,
        Role.ADMIN,
    ),
    Question(
        "/v1/answers/digest",
        "A hash of every answer.",
        lambda views, query: answers.digest(views, query.rebuild),
        replies.AnswersDigest,
        queries.DigestQuery,
        is_survey=True,
    ),
]
