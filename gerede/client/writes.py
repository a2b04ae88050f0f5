"""One method for each kind of record. Each returns the record's id."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

import msgspec

from gerede.client.answers import Fit, Known, Resolved, Scores
from gerede.client.core import Core, Time
from gerede.client.reads import SURVEY_TIMEOUT_S
from gerede.client.session import Call


class Common(TypedDict, total=False):
    """What any record may have."""

    source: str | None
    at: Time
    key: str | None
    note: str | None


class Writes(Core):
    async def say(
        self,
        claim: str,
        vote: bool | None = None,
        *,
        belief: float | None = None,
        disbelief: float | None = None,
        uncertainty: float | None = None,
        evidence_for: float | None = None,
        evidence_against: float | None = None,
        base_rate: float | None = None,
        topic: str | None = None,
        **common: Unpack[Common],
    ) -> str:
        """Gives an opinion on a claim: a vote, belief masses, or counts of evidence."""
        return await self._put(
            "opinions",
            common,
            claim=claim,
            vote=vote,
            belief=belief,
            disbelief=disbelief,
            uncertainty=uncertainty,
            evidence_for=evidence_for,
            evidence_against=evidence_against,
            base_rate=base_rate,
            topic=topic,
        )

    async def resolve(self, claim: str, truth: bool, **common: Unpack[Common]) -> Resolved:
        """Settles a claim, which scores every source that took a side."""
        return await self._resolve(given(common, claim=claim, truth=truth))

    async def score(
        self,
        agent: str,
        score: float,
        *,
        opponent: str | None = None,
        topic: str | None = None,
        **common: Unpack[Common],
    ) -> str:
        """Records how an agent did, from 0 to 1, alone or against an opponent."""
        return await self._put(
            "outcomes", common, agent=agent, score=score, opponent=opponent, topic=topic
        )

    async def profile(
        self,
        agent: str,
        *,
        prompt: str | None = None,
        directives: int | None = None,
        complexity: float | None = None,
        start: Mapping[str, float] | None = None,
        **common: Unpack[Common],
    ) -> str:
        """Says what is known of an agent before it acts. The prompt is counted, not stored."""
        return await self._put(
            "profiles",
            common,
            agent=agent,
            prompt=prompt,
            directives=directives,
            complexity=complexity,
            start=start,
        )

    async def define(
        self, type: str, slots: Mapping[str, str | Mapping[str, Any]], **common: Unpack[Common]
    ) -> str:
        """Defines a case type. A slot is given by its mode alone, or as the API takes it."""
        whole = {name: {"mode": it} if isinstance(it, str) else it for name, it in slots.items()}
        return await self._put("case-types", common, name=type, slots=whole)

    async def set_slot(
        self,
        type: str,
        case: str,
        slot: str,
        value: Any,
        *,
        belief: float | None = None,
        topic: str | None = None,
        **common: Unpack[Common],
    ) -> str:
        """Gives a slot a value. None clears a latest slot, or withdraws a stance in a fused one."""
        row = given(common, type=type, case=case, slot=slot, belief=belief, topic=topic)
        return (await self.write("rows", {**row, "value": value}))[0]

    async def resolve_slot(
        self,
        type: str,
        case: str,
        slot: str,
        truth: Any,
        *,
        also: Sequence[Any] | None = None,
        **common: Unpack[Common],
    ) -> Resolved:
        """Settles a fused slot or an estimate. The values in `also` count as right too."""
        place = {"type": type, "case": case, "slot": slot}
        return await self._resolve(given(common, **place, truth=truth, also=also))

    async def alias(
        self,
        type: str,
        slot: str,
        value: Any,
        same_as: Any,
        *,
        case: str | None = None,
        **common: Unpack[Common],
    ) -> str:
        """Declares two values of a fused slot the same, in one case or else in all."""
        place = {"type": type, "case": case, "slot": slot}
        return await self._put("aliases", common, **place, value=value, same_as=same_as)

    async def learn(self) -> list[Fit]:
        """Returns once every fit has taken in all that the node holds."""
        call = Call("POST", ["learn"], {"timeout": SURVEY_TIMEOUT_S}, b"{}")
        return msgspec.convert((await self._session.write(call))["fits"], list[Fit])

    async def close_case(
        self, type: str, case: str, closed: bool = True, **common: Unpack[Common]
    ) -> str:
        """Closes a case, or opens it again."""
        return await self._put("closings", common, type=type, case=case, closed=closed)

    async def announce(
        self, fact: str, body: Any = None, *, group: str | None = None, **common: Unpack[Common]
    ) -> str:
        """Tells a fact to those who listen to a group."""
        return await self._put("announcements", common, fact=fact, body=body, group=group)

    async def absorb(self, fact: str, *, agent: str | None = None, **common: Unpack[Common]) -> str:
        """Records that an agent has learnt a fact by itself."""
        return await self._put("absorptions", common, fact=fact, agent=agent)

    async def mark_read(self, facts: Iterable[Known], **common: Unpack[Common]) -> str:
        """Takes facts that `unread` has given out of the agent's inbox, for good."""
        return await self._put("receipts", common, deliveries=[it.since for it in facts])

    async def retract(self, id: str, **common: Unpack[Common]) -> str:
        """Takes a record back: every answer is then as if it had not been written."""
        return await self._put("retractions", common, target=id)

    async def erase(
        self,
        target: str | None = None,
        *,
        agent: str | None = None,
        claim: str | None = None,
        type: str | None = None,
        case: str | None = None,
        fact: str | None = None,
        **common: Unpack[Common],
    ) -> str:
        """Removes from every disk a record, a claim, a case, a fact, or all by and about an agent.

        It cannot be undone. It returns once this node has finished, or after five minutes.
        """
        named = given(
            common, target=target, agent=agent, claim=claim, type=type, case=case, fact=fact
        )
        accepted = await self._post(
            "erasures", list(self._lines([named])), timeout=SURVEY_TIMEOUT_S
        )
        return str(accepted["ids"][0])

    async def mute(self, agent: str, muted: bool = True, **common: Unpack[Common]) -> str:
        """Gives an agent weight 0, or its weight back."""
        return await self._put("mutes", common, agent=agent, muted=muted)

    async def revoke(self, agent: str, **common: Unpack[Common]) -> str:
        """Stops the tokens that have been issued to an agent."""
        return await self._put("revocations", common, agent=agent)

    async def set_policy(self, settings: Mapping[str, float], **common: Unpack[Common]) -> str:
        """Sets constants of the model for the whole cluster."""
        return await self._put("policies", common, **settings)

    async def _resolve(self, resolution: dict[str, Any]) -> Resolved:
        about = repr([resolution.get(it) for it in ("claim", "type", "case", "slot")])
        accepted = await self._gather("resolutions", list(self._lines([resolution])), about)
        resolved = Resolved(accepted["ids"][0])
        resolved.scores = msgspec.convert(accepted.get("scores"), Scores | None)
        return resolved

    async def _put(self, path: str, common: Common, /, **fields: Any) -> str:
        return (await self.write(path, given(common, **fields)))[0]


def given(common: Common, /, **fields: Any) -> dict[str, Any]:
    return {name: value for name, value in {**common, **fields}.items() if value is not None}
