"""The tools. Their docstrings and field descriptions are what the model reads.

None writes as another: the server speaks for one agent. What others wrote comes with their name and
weight, and is cut short so that no agent can fill another's context.
"""

from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from time import monotonic
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from gerede import AsyncClient
from gerede.client.answers import Candidate, Hit, Known, Passage, Row, Slot, SlotType
from gerede.errors import Forbidden, Invalid
from gerede.records.ids import spell_time, time_of
from gerede.records.values import is_memory_name, memory_name

_LISTED = 20
_NAMES = 100
_RECORDS_READ = 200
_TEXT_CHARACTERS = 2000
_LONGEST_WAIT_S = 20

WRITERS = ("remember", "say", "set_slot", "announce", "inbox", "journal")
READERS = ("recall", "claim", "case", "fact", "trust", "search")

Claim = Annotated[str, Meta(description="The `name` that recall gave, or a short one: db-is-down")]
Confidence = Annotated[float, Meta(ge=0, le=1, description="0 is no idea, 1 certain")]
Topic = Annotated[str, Meta(description="The kind of question, in a word that the team uses")]
Note = Annotated[str, Meta(description="Your reason or evidence, for the others to read")]


class Partial(NamedTuple):
    """A list that does not end here, and what to tell the model about that."""

    shown: list[Any]
    remark: str


class Tools:
    def __init__(self, client: AsyncClient, group: str, is_listening: bool = False) -> None:
        self._client = client
        self._group = group
        self.is_listening = is_listening

    async def listen(self, catch_up: bool = False) -> None:
        """A reader cannot listen, nor one without a name. Both may use the other tools."""
        if not self.is_listening:
            with suppress(Forbidden, Invalid):
                await self._client.listen(self._group, catch_up=catch_up)
                self.is_listening = True

    async def prepare(self, tool: str) -> list[str]:
        """Comes before each call. Returns what the model should know about its result."""
        if tool in WRITERS and not (self._client.source or (await self._client.whoami()).name):
            raise Invalid(
                "this takes a name: connect with a token, or with ?source=NAME in the URL"
            )
        # If no node answered at the start, what was announced since is still owed.
        await self.listen(catch_up=True)
        if away := [it.node for it in (await self._client.status()).peers if it.state != "alive"]:
            return [
                f"This node is cut off from {', '.join(away[:_LISTED])}. What was written there may"
                " be missing from this result, and what you write reaches them later."
            ]
        return []

    async def remember(
        self,
        text: Annotated[str, Meta(description="One statement that makes sense by itself")],
        confidence: Confidence = 0.9,
        topic: Topic = "",
    ) -> Any:
        """Keep something that you have found out, for yourself and the team.

        Others can back it, dispute it and settle it, and your weight follows. If a claim under
        `similar` says the same or the opposite, give your opinion on it with `say`.
        """
        made = await self._client.remember(text, belief=confidence, topic=topic or None)
        return {**await self.claim(made.claim), "similar": list(map(_shown, made.similar))}

    async def recall(
        self,
        question: Annotated[str, Meta(description="A question, or a few words")],
        limit: Annotated[int, Meta(ge=1, le=100)] = 10,
        max_chars: Annotated[int, Meta(ge=1, le=100_000)] = 8000,
        topic: Topic = "",
        source: Annotated[str, Meta(description="Only what this agent wrote")] = "",
        since: Annotated[str, Meta(description="Such as 2026-01-31T09:30:00Z")] = "",
    ) -> Any:
        """Find what the team knows: memories, claims, notes, case slots and facts, best first.

        Each has its `sources`, its `probability` and any `dissent`. Do not rely on one whose
        `standing` is doubted, distrusted or refuted.
        """
        found = await self._client.recall(
            question,
            limit=limit,
            max_chars=max_chars,
            topic=topic or None,
            source=source or None,
            since=since or None,
        )
        return {"items": list(map(_shown, found)), "more": found.more}

    async def say(
        self,
        claim: Claim,
        holds: Annotated[bool, Meta(description="Whether you think the claim is true")],
        confidence: Confidence = 0.9,
        note: Note = "",
        topic: Topic = "",
    ) -> Any:
        """Give your opinion on a claim, and see what the team now makes of it.

        This is how to back or dispute what you have recalled. It replaces your earlier opinion;
        repeating yourself adds nothing.
        """
        claim = await self._name_of(claim)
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
        answer = await self._client.claim(claim := await self._name_of(claim), explain=True)
        notes: dict[str, str | None] = {}
        async for it in self._client.records(
            claim=claim, order="newest", live=True, limit=_RECORDS_READ
        ):
            if it["kind"] != "resolution":
                notes.setdefault(it["source"], it.get("note"))
        heaviest = sorted(answer.accounts, key=lambda it: (-abs(it.share), -it.weight))[:_LISTED]
        return {
            "claim": answer.claim,
            **({"text": _cut(answer.text)} if answer.text else {}),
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
        type: Annotated[str, Meta(description="Leave it out to list the case types")] = "",
        case: Annotated[str, Meta(description="Leave it out to list the type's open cases")] = "",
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
            return {
                "open": [it.case async for it in client.cases(type, closed=False, limit=_NAMES)]
            }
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
        case: Annotated[str, Meta(description="The case's name; a new name opens a new case")],
        slot: str,
        value: Annotated[Any, Meta(description="A set is a JSON list. Empty takes yours back")],
        confidence: Annotated[float | None, Meta(ge=0, le=1, description="If fused")] = None,
        note: Note = "",
        topic: Topic = "",
    ) -> Any:
        """Give a slot of a case a value, and see the slot's candidates.

        Values add up if they differ only in letter case, spacing or punctuation, but not if they
        are in other words. Read the `case` first, and if a candidate means what you mean, copy it.
        """
        value = _typed(value, (await self._client.case_type(type)).slots.get(slot))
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
        fact: Annotated[str, Meta(description="The name that others wait for: build-42-done")],
        body: Annotated[Any, Meta(description="The details")] = None,
    ) -> Any:
        """Tell the other agents something. It goes to the inbox of each one that listens."""
        id = await self._client.announce(fact, body, group=self._group)
        return {"announced": fact, "id": id}

    async def inbox(
        self,
        wait: Annotated[float, Meta(ge=0, description="Seconds to wait, at most 20")] = 0,
    ) -> Any:
        """Fetch what others have announced since you last asked. To wait longer, ask again."""
        deadline_s, facts = monotonic() + min(wait, _LONGEST_WAIT_S), list[object]()
        own = self._client.source or (await self._client.whoami()).name
        while not facts and (unread := await self._unread(deadline_s)):
            taken = [it for it in unread[:_LISTED] if it.source != own]
            facts = [
                {
                    **label,
                    "fact": it.fact,
                    "body": _cut(it.body),
                    "at": spell_time(time_of(it.since)),
                }
                for it, label in zip(
                    taken, await self._labels(it.source for it in taken), strict=True
                )
            ]
            # Only now, so that a call which fails or is cancelled loses nothing.
            await self._client.mark_read(unread[:_LISTED])
        return {"facts": facts, "more": len(unread) > _LISTED}

    async def fact(
        self, fact: Annotated[str, Meta(description="Leave it out to list the facts")] = ""
    ) -> Any:
        """Read what was last announced under a name, also before you joined."""
        if not fact:
            names = [it.fact async for it in self._client.facts(limit=_NAMES + 1)]
            return _first(names, _NAMES, "There are more facts; `recall` finds any.")
        answer = await self._client.fact(fact)
        [label] = await self._labels([answer.source]) if answer.source else [{}]
        return {"fact": fact, "announced": answer.announced, **label, "body": _cut(answer.body)}

    async def journal(
        self,
        run: Annotated[str, Meta(description="A name for your task, the same at each step")],
        tool: Annotated[str, Meta(description="The tool that you called")] = "",
        args: Annotated[Any, Meta(description="Its arguments; {} if it took none")] = None,
        result: Annotated[Any, Meta(description="What it returned, unchanged")] = None,
        error: Annotated[str, Meta(description="How it failed, if it did")] = "",
        poll: Annotated[bool, Meta(description="Whether the call only waits for news")] = False,
        text: Annotated[str, Meta(description="What you did, if you called no tool")] = "",
    ) -> Any:
        """Record a step that you have just taken, and learn whether you are going round in circles.

        The team can read it, so leave secrets out. If the result has `advice`, follow it.
        """
        call = {"args": args, "error": error or None} | ({"result": result} if tool else {})
        step = {"run": run, "text": text or None, "tool": tool or None, "poll": poll}
        told = await self._client.journal_many([step | call])
        return {"alarms": told.alarms, **({"advice": told.loop.advice} if told.loop else {})}

    async def trust(
        self, agent: Annotated[str, Meta(description="Leave it out for the most trusted")] = ""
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

    async def search(self, words: Annotated[str, Meta(description="A few words")]) -> Any:
        """Find the names of claims, cases and facts, the most relevant and believed first."""
        found = await self._client.recall(words, limit=3 * _LISTED, max_chars=1_000_000)
        hits: dict[object, Hit] = {}
        for it in found:
            kind = it.on or ("claim" if it.kind == "note" else it.kind)
            text = _cut(it.about or it.text) if is_memory_name(it.name) else None
            hits.setdefault((kind, it.type, it.name), Hit(kind, it.name, it.type, text))
        remark = "There are more; other words may find them."
        shown = list(hits.values())
        return Partial(shown[:_LISTED], remark) if found.more else _first(shown, _LISTED, remark)

    async def _unread(self, deadline_s: float) -> list[Known]:
        return await self._client.unread(wait=deadline_s - monotonic(), limit=_LISTED + 1)

    async def _name_of(self, claim: str) -> str:
        """A model may name a memory by its text."""
        return name if (await self._client.claim(name := memory_name(claim))).text else claim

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


def _first(items: list[Any], count: int, remark: str) -> list[Any] | Partial:
    return Partial(items[:count], remark) if len(items) > count else items


def _shown(passage: Passage) -> dict[str, Any]:
    shown: dict[str, Any] = msgspec.to_builtins(passage)
    del shown["ids"]
    for part in (shown, *shown["dissent"]):
        part |= {key: round(it, 3) for key, it in part.items() if isinstance(it, float)}
    return shown


def _typed(value: Any, slot: SlotType | None) -> Any:
    """A model may give any value as text. The slot's definition says what that stands for."""
    if not (slot and isinstance(value, str)) or value in (slot.values or ()):
        return value
    if slot.values or slot.mode == "estimate" or slot.type not in (None, "string"):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value or None


def _spells(candidate: dict[str, Any], value: Any) -> bool:
    return value in (candidate["value"], *candidate.get("also", ()))


def _cut(value: Any) -> Any:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if len(text) <= _TEXT_CHARACTERS:
        return value
    return f"{text[:_TEXT_CHARACTERS]}… ({len(text) - _TEXT_CHARACTERS} more characters)"
