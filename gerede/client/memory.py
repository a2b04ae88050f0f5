"""Remembering and recalling."""

from typing import Unpack

import msgspec

from gerede.client.answers import Passage, Recalled, Remembered, Suggestion
from gerede.client.core import Time
from gerede.client.reads import Reads
from gerede.client.writes import Common, Writes, given


class Memories(Reads, Writes):
    async def remember(
        self,
        text: str,
        *,
        topic: str | None = None,
        belief: float | None = None,
        run: str | None = None,
        **common: Unpack[Common],
    ) -> Remembered:
        """Makes a claim in one's own words, or backs it if someone has used the same."""
        memory = given(common, text=text, topic=topic, belief=belief, run=run)
        lines = list(self._lines([memory]))
        accepted = await self._gather("memories", lines, repr(text), similar=True)
        remembered = Remembered(accepted["ids"][0])
        remembered.claim = accepted["claims"][0]
        remembered.similar = msgspec.convert(accepted.get("similar", []), list[Passage])
        return remembered

    async def recall(
        self,
        question: str,
        *,
        limit: int | None = None,
        max_chars: int | None = None,
        topic: str | None = None,
        source: str | None = None,
        since: Time = None,
        as_of: Time = None,
    ) -> Recalled:
        """The passages that bear on a question, best first: by default 10, in 8,000 characters."""
        filters = {"topic": topic, "source": source, "since": since, "as_of": as_of}
        budget = {"limit": limit, "max_chars": max_chars}
        return await self._one(Recalled, "recall", q=question, **budget, **filters)

    async def suggestions(self, type: str, case: str) -> list[Suggestion]:
        """A case's candidates that the node's model finds alike, for a judge to `alias`."""
        found = await self.get("cases", type, case, "suggestions")
        return msgspec.convert(found["items"], list[Suggestion])
