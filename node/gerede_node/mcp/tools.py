"""The tools. Their docstrings and field descriptions are what the model reads.

None takes a `source`: the server speaks for one agent. What others wrote comes with their name and
weight, and is cut short so that no agent can fill another's context.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any

import msgspec
from pydantic import Field

from gerede import AsyncClient
from gerede.client.answers import Candidate, Row, Slot
from gerede_node.mcp.mailbox import Mailbox

_LISTED = 20
_RECORDS_READ = 200
_TEXT_CHARACTERS = 2000
_LONGEST_WAIT_S = 20

Json = str | int | float | bool | list[Any] | dict[str, Any] | None
Claim = Annotated[str, Field(description="A short statement used as a name, such as db-is-down")]
Topic = Annotated[str, Field(description="The kind of question, in a word that the team uses")]
Note = Annotated[str, Field(description="Your reason or evidence, for the others to read")]


class Tools:
    def __init__(self, client: AsyncClient, mailbox: Mailbox, group: str) -> None:
        self._client = client
        self._mailbox = mailbox
        self._group = group

    async def say(
        self,
        claim: Claim,
        holds: Annotated[bool, Field(description="Whether you think the claim is true")],
        confidence: Annotated[
            float, Field(ge=0, le=1, description="0 is no idea, 1 certain")
        ] = 0.9,
        note: Note = "",
        topic: Topic = "",
    ) -> Any:
        """Give your opinion on a claim, and see what the team now makes of it.

        It replaces your earlier opinion; repeating yourself adds nothing. Use `search` first, and
        reuse an existing claim's exact name.
        """
        belief, disbelief = (confidence, 0.0) if holds else (0.0, confidence)
        await self._client.say(
            claim, belief=belief, disbelief=disbelief, topic=topic or None, note=note or None
        )
        return await self.claim(claim)

    async def claim(self, claim: Claim) -> Any:
        """Look up what the team makes of a claim, and who said what.

        `probability` weighs each source by its track record. `uncertainty` near 1 means that little
        is known, and `conflict` near 1 that sources contradict each other. `truth` is set once a
        judge has settled it.
        """
        answer = await self._client.claim(claim, explain=True)
        notes: dict[str, str | None] = {}
        async for it in self._client.records(
            kind="opinion", claim=claim, order="newest", live=True, limit=_RECORDS_READ
        ):
            notes.setdefault(it["source"], it.get("note"))
        heaviest = sorted(answer.accounts, key=lambda it: (-abs(it.share), -it.weight))[:_LISTED]
        return {
            "claim": answer.claim,
            "probability": round(answer.probability, 3),
            "basis": answer.basis,
            "uncertainty": round(answer.trusted.uncertainty, 3),
            "conflict": round(answer.conflict, 3),
            "truth": answer.truth,
            "sources": answer.sources,
            "opinions": [
                {
                    "source": it.source,
                    "weight": round(it.weight, 3),
                    "share": round(it.share, 3),
                    "probability": round(it.opinion.probability, 3),
                    "note": _cut(notes.get(it.source)),
                }
                for it in heaviest
            ],
        }

    async def case(
        self,
        type: Annotated[str, Field(description="Leave it out to list the case types")] = "",
        case: Annotated[str, Field(description="Leave it out to list the type's open cases")] = "",
    ) -> Any:
        """Read a case file: a shared form about one incident, question or task.

        A `latest` slot holds the last value written and a `many` slot all of them. In a `fused`
        slot the sources' candidates compete by `probability`, and the first one leads. An
        `estimate` is a number, with the `interval` that it likely lies in.
        """
        client = self._client
        if not type:
            return {"types": {it.name: it.slots async for it in client.case_types()}}
        if not case:
            return {"open": [it.case async for it in client.cases(type, closed=False, limit=100)]}
        definition, answer = await client.case_type(type), await client.case(type, case)
        rows = [it async for it in client.rows(type, case, order="newest", limit=_RECORDS_READ)]
        slots = {}
        for name, kind in definition.slots.items():
            slot = answer.slots.get(name) or Slot()
            shown: dict[str, Any] = {"mode": kind.mode, "allowed": kind.values, "type": kind.type}
            shown |= {"contested": slot.contested or None, "truth": _cut(slot.truth)}
            if slot.low is not None:
                shown |= {"estimate": slot.value, "interval": [slot.low, slot.high]}
            slots[name] = {key: value for key, value in shown.items() if value is not None}
            slots[name]["candidates"] = await self._candidates(name, slot, rows)
        return {"type": type, "case": case, "closed": answer.closed, "slots": slots}

    async def set_slot(
        self,
        type: str,
        case: Annotated[str, Field(description="The case's name; a new name opens a new case")],
        slot: str,
        value: Annotated[Json, Field(description="null takes your value back")],
        confidence: Annotated[float | None, Field(ge=0, le=1, description="If fused")] = None,
        note: Note = "",
        topic: Topic = "",
    ) -> Any:
        """Give a slot of a case a value, and see the slot's candidates.

        Values add up if they differ only in letter case, spacing or punctuation, but not if they
        are in other words. Read the `case` first, and if a candidate means what you mean, copy it.
        """
        await self._client.set_slot(
            type, case, slot, value, belief=confidence, topic=topic or None, note=note or None
        )
        shown = (await self.case(type, case))["slots"][slot]
        others = (it["value"] for it in shown["candidates"] if not _spells(it, value))
        spellings = {it.casefold(): it for it in others if isinstance(it, str)}
        if shown["mode"] == "fused" and isinstance(value, str):
            for close in get_close_matches(value.casefold(), spellings, 1, cutoff=0.8):
                shown["similar"] = spellings[close]
                shown["advice"] = (
                    "If `similar` means the same, set the slot again in that spelling."
                )
        return shown

    async def announce(
        self,
        fact: Annotated[str, Field(description="The name that others wait for: build-42-done")],
        body: Annotated[Json, Field(description="The details, as text or any JSON")] = None,
    ) -> Any:
        """Tell the other agents something. It goes to the inbox of each one that listens."""
        id = await self._client.announce(fact, body, group=self._group)
        return {"announced": fact, "id": id}

    async def inbox(
        self,
        wait: Annotated[float, Field(ge=0, description="Seconds to wait, at most 20")] = 0,
    ) -> Any:
        """Fetch what others have announced since you last asked. To wait longer, ask again."""
        # A node that is down must not look like a quiet team.
        await self._client.whoami()
        taken = await self._mailbox.peek(min(wait, _LONGEST_WAIT_S))
        facts = [
            {**label, "fact": it.fact, "body": _cut(it.body)}
            for it, label in zip(taken, await self._labels(it.source for it in taken), strict=True)
        ]
        # Only now, so that a call which fails or is cancelled loses nothing.
        return {"facts": facts, "more": self._mailbox.drop(taken)}

    async def trust(
        self, agent: Annotated[str, Field(description="Leave it out for the most trusted")] = ""
    ) -> Any:
        """See how far an agent is trusted, from 0 to 1, and on how many outcomes that rests.

        An alarm means that it has begun to fail or to repeat itself.
        """
        client = self._client
        agents = (
            [await client.trust(agent)]
            if agent
            else [it async for it in client.ranking(limit=_LISTED)]
        )
        return [
            {
                "agent": it.agent,
                "weight": round(it.weight, 3),
                "outcomes": it.rating.outcomes,
                "alarms": it.alarms,
                "muted": it.muted,
            }
            for it in agents
        ]

    async def search(
        self, words: Annotated[str, Field(description="A few words, all of which must occur")]
    ) -> Any:
        """Find the names of claims, cases and facts by words in their names, notes and values."""
        return [it async for it in self._client.search(words, limit=_LISTED)]

    async def _candidates(self, name: str, slot: Slot, rows: list[Row]) -> list[dict[str, Any]]:
        rows = [it for it in rows if it.slot == name and not (it.retracted or it.late)]
        held: list[tuple[list[Any], Candidate | None, list[str]]]
        held = [([it.value, *it.also], it, it.sources) for it in slot.candidates[:_LISTED]]
        held += [([slot.value], None, [slot.source])] if slot.source else []
        for value in slot.values[-_LISTED:]:
            held.append(([value], None, sorted({it.source for it in rows if it.value == value})))
        candidates = []
        for (value, *also), side, sources in held:
            labels = await self._labels(sources[:_LISTED])
            for label in labels:
                said = (
                    it for it in rows if it.source == label["source"] and it.value in (value, *also)
                )
                if note := next((it.note for it in said), None):
                    label["note"] = _cut(note)
            share: dict[str, Any] = {}
            if side:
                share = {"probability": round(side.probability, 3), "belief": round(side.belief, 3)}
            share |= {"also": [_cut(it) for it in also[:_LISTED]]} if also else {}
            candidates.append({"value": _cut(value), **share, "sources": labels})
        return candidates

    async def _labels(self, sources: Iterable[str]) -> list[dict[str, Any]]:
        return [
            {"source": name, "weight": round((await self._client.trust(name)).weight, 3)}
            for name in sources
        ]


def _spells(candidate: dict[str, Any], value: Any) -> bool:
    return value in (candidate["value"], *candidate.get("also", ()))


def _cut(value: Any) -> Any:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if len(text) <= _TEXT_CHARACTERS:
        return value
    return f"{text[:_TEXT_CHARACTERS]}… ({len(text) - _TEXT_CHARACTERS} more characters)"
