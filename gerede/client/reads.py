"""The questions. Each takes `as_of`, to be answered from the records written up to then."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, TypeVar

import msgspec

from gerede.client import answers
from gerede.client.core import Core, Time
from gerede.client.session import decode

T = TypeVar("T")
Items = AsyncGenerator[T, None]
Order = Literal["oldest", "newest"]

# For a request that visits every subject, while the node is silent.
SURVEY_TIMEOUT_S = 300


class Reads(Core):
    async def claim(
        self, claim: str, *, explain: bool = False, as_of: Time = None
    ) -> answers.Claim:
        """What the sources make of a claim. With `explain`, each one's account too."""
        return await self._one(answers.Claim, "claims", claim, explain=explain or None, as_of=as_of)

    async def scores(self, claim: str, *, as_of: Time = None) -> answers.Scores:
        """Whom a claim's truth scores right and wrong."""
        return await self._one(answers.Scores, "claims", claim, "scores", as_of=as_of)

    def claims(
        self,
        *,
        prefix: str | None = None,
        contains: str | None = None,
        source: str | None = None,
        min_conflict: float | None = None,
        resolved: bool | None = None,
        order: Literal["name", "conflict"] = "name",
        ranked: int | None = None,
        limit: int | None = None,
        as_of: Time = None,
    ) -> Items[answers.Claim]:
        """The claims that pass the filters. By conflict, only the `ranked` most evenly split."""
        return self._all(
            answers.Claim,
            "claims",
            prefix=prefix or None,
            contains=contains,
            source=source,
            min_conflict=min_conflict,
            resolved=resolved,
            order=order,
            ranked=ranked,
            limit=limit,
            as_of=as_of,
        )

    async def trust(
        self, agent: str, *, topic: str | None = None, as_of: Time = None
    ) -> answers.Trust:
        """An agent's weight, and all that goes into it. With `topic`, by its outcomes in that."""
        return await self._one(answers.Trust, "trust", agent, topic=topic, as_of=as_of)

    def ranking(
        self,
        *,
        contains: str | None = None,
        alarm: str | None = None,
        order: str | None = None,
        reverse: bool = False,
        limit: int | None = None,
        as_of: Time = None,
    ) -> Items[answers.Trust]:
        """The agents, heaviest first unless another `order` is given."""
        query = {"contains": contains, "alarm": alarm, "order": order, "reverse": reverse or None}
        return self._all(answers.Trust, "trust", limit=limit, as_of=as_of, **query)

    def derivations(
        self, agent: str, *, limit: int | None = None, as_of: Time = None
    ) -> Items[answers.Derivation]:
        """An agent's rated periods, newest first."""
        names = "trust", agent, "derivations"
        return self._all(answers.Derivation, *names, limit=limit, as_of=as_of)

    def coherence(
        self, agent: str, *, limit: int | None = None, as_of: Time = None
    ) -> Items[answers.CoherenceStep]:
        """An agent's coherence after each entry of its journal, newest first."""
        names = "trust", agent, "coherence"
        return self._all(answers.CoherenceStep, *names, limit=limit, as_of=as_of)

    async def case_type(self, type: str, *, as_of: Time = None) -> answers.CaseType:
        """The latest definition of a case type."""
        return await self._one(answers.CaseType, "case-types", type, as_of=as_of)

    def case_types(self, *, as_of: Time = None) -> Items[answers.CaseType]:
        """The case types, by name."""
        return self._all(answers.CaseType, "case-types", as_of=as_of)

    async def case(
        self, type: str, case: str, *, explain: bool = False, as_of: Time = None
    ) -> answers.Case:
        """The snapshot of a case. With `explain`, each source's share in the fused slots."""
        return await self._one(
            answers.Case, "cases", type, case, explain=explain or None, as_of=as_of
        )

    async def slot_scores(
        self, type: str, case: str, slot: str, *, as_of: Time = None
    ) -> answers.Scores:
        """Whom a slot's truth scores right and wrong."""
        return await self._one(
            answers.Scores, "cases", type, case, "scores", slot=slot, as_of=as_of
        )

    def cases(
        self,
        type: str,
        *,
        contains: str | None = None,
        closed: bool | None = None,
        contested: bool | None = None,
        limit: int | None = None,
        as_of: Time = None,
    ) -> Items[answers.Case]:
        """The snapshots of a type's cases, by name."""
        return self._all(
            answers.Case,
            "cases",
            type,
            contains=contains,
            closed=closed,
            contested=contested,
            limit=limit,
            as_of=as_of,
        )

    def rows(
        self,
        type: str,
        case: str,
        *,
        order: Order = "oldest",
        limit: int | None = None,
        as_of: Time = None,
    ) -> Items[answers.Row]:
        """Every row of a case."""
        return self._all(
            answers.Row, "cases", type, case, "rows", order=order, limit=limit, as_of=as_of
        )

    def case_history(
        self,
        type: str,
        case: str,
        *,
        order: Order = "oldest",
        limit: int | None = None,
        as_of: Time = None,
    ) -> Items[answers.CaseEvent]:
        """Every record of a case, each with why it is ignored, if it is."""
        names = "cases", type, case, "history"
        return self._all(answers.CaseEvent, *names, order=order, limit=limit, as_of=as_of)

    async def evaluate(self, type: str, *, as_of: Time = None) -> answers.Evaluation:
        """How often a type's fused slots are right, and how well they are calibrated."""
        names = "case-types", type, "evaluation"
        return await self._one(answers.Evaluation, *names, timeout=SURVEY_TIMEOUT_S, as_of=as_of)

    async def evaluate_claims(self, *, as_of: Time = None) -> answers.SlotEvaluation | None:
        """The same for claims, if any is resolved."""
        found = await self.get("evaluation", timeout=SURVEY_TIMEOUT_S, as_of=as_of)
        return None if found is None else msgspec.convert(found, answers.SlotEvaluation)

    def review(
        self, type: str | None = None, *, limit: int | None = None, as_of: Time = None
    ) -> Items[answers.ReviewItem]:
        """The unresolved claims and slots, or those of one type, likeliest to be wrong first."""
        query = {"type": type, "limit": limit, "timeout": SURVEY_TIMEOUT_S, "as_of": as_of}
        return self._all(answers.ReviewItem, "review", **query)

    def sources(
        self, type: str | None = None, *, limit: int | None = None, as_of: Time = None
    ) -> Items[answers.Source]:
        """What has been learnt of each source, on a type's slots or else on claims."""
        place = ("case-types", type) if type else ()
        return self._all(answers.Source, *place, "sources", limit=limit, as_of=as_of)

    def fits(self, *, as_of: Time = None) -> Items[answers.Fit]:
        """The fits in force."""
        return self._all(answers.Fit, "fits", as_of=as_of)

    async def knows(
        self,
        agent: str,
        fact: str,
        *,
        announcer: str | None = None,
        wait: float | None = None,
        as_of: Time = None,
    ) -> answers.Knows:
        """Whether an agent knows a fact, or comes to within `wait` seconds."""
        query = {"from": announcer, "wait": wait, "as_of": as_of}
        return await self._one(answers.Knows, "agents", agent, "knows", fact, **query)

    async def fact(
        self,
        fact: str,
        *,
        announcer: str | None = None,
        group: str | None = None,
        explain: bool = False,
        wait: float | None = None,
        as_of: Time = None,
    ) -> answers.Fact:
        """A fact's latest body and who knows it. `wait` is for its announcement."""
        query = {"from": announcer, "group": group, "explain": explain or None, "wait": wait}
        return await self._one(answers.Fact, "facts", fact, as_of=as_of, **query)

    def facts(
        self,
        *,
        prefix: str | None = None,
        contains: str | None = None,
        limit: int | None = None,
        as_of: Time = None,
    ) -> Items[answers.Fact]:
        """The facts, by name."""
        query = {"prefix": prefix or None, "contains": contains}
        return self._all(answers.Fact, "facts", limit=limit, as_of=as_of, **query)

    def lineage(
        self, agent: str, *, limit: int | None = None, as_of: Time = None
    ) -> Items[answers.Known]:
        """The facts that an agent knows."""
        return self._all(answers.Known, "agents", agent, "lineage", limit=limit, as_of=as_of)

    def search(
        self, words: str, *, limit: int | None = None, as_of: Time = None
    ) -> Items[answers.Hit]:
        """Claims, cases and facts with a record that holds all the words, or most of a question."""
        return self._all(answers.Hit, "search", q=words, limit=limit, as_of=as_of)

    async def record(self, id: str) -> dict[str, Any]:
        """One record, as stored."""
        return await self._one(dict, "records", id)

    def records(
        self,
        *,
        kind: str | None = None,
        source: str | None = None,
        claim: str | None = None,
        type: str | None = None,
        case: str | None = None,
        fact: str | None = None,
        agent: str | None = None,
        order: Order = "oldest",
        live: bool = False,
        limit: int | None = None,
        as_of: Time = None,
    ) -> Items[dict[str, Any]]:
        """Records as stored, by id. With `live`, without retries and what has been retracted."""
        return self.items(
            "records",
            kind=kind,
            source=source,
            claim=claim,
            type=type,
            case=case,
            fact=fact,
            agent=agent,
            order=order,
            live=live,
            limit=limit,
            as_of=as_of,
        )

    async def policy(self, *, as_of: Time = None) -> dict[str, float]:
        """The constants of the model that are in force."""
        return await self._one(dict, "policy", as_of=as_of)

    async def whoami(self) -> answers.Identity:
        """The name and role that the token gives, and what it may write."""
        return await self._one(answers.Identity, "whoami")

    async def _one(self, type: type[T], /, *names: str, **query: Any) -> T:
        answer: T = decode(await self.request("GET", *names, **query), type)
        return answer

    async def _all(self, type: type[T], /, *names: str, **query: Any) -> Items[T]:
        async for item in self.items(*names, **query):
            yield msgspec.convert(item, type)
