"""Journalling steps, and reading the runs that they make up."""

import os
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, Unpack

import msgspec
from msgspec import UNSET

from gerede.client import answers
from gerede.client.core import Time
from gerede.client.feeds import Feeds
from gerede.client.reads import Items
from gerede.client.writes import Common, given
from gerede.errors import Invalid

# It never leaves this process. Digests are compared only within a run.
_DIGEST_KEY = os.urandom(32)


class Runs(Feeds):
    async def journal(
        self,
        text: str | None = None,
        *,
        run: str | None = None,
        tool: str | None = None,
        args: Any = UNSET,
        result: Any = UNSET,
        error: str | BaseException | None = None,
        poll: bool = False,
        content: bool = True,
        action: str | None = None,
        entropy: float | None = None,
        distance: float | None = None,
        agent: str | None = None,
        **common: Unpack[Common],
    ) -> answers.Journaled:
        """Adds a step to an agent's journal: a text, or a call. The id has its run's `alarms`.

        Without `content`, only keyed digests of `args` and `result` are sent.
        """
        step = {**common, "text": text, "action": action, "entropy": entropy, "distance": distance}
        step |= {"agent": agent, "run": run, "tool": tool, "poll": poll or None}
        call = {"args": args, "result": result, "error": error}
        return await self.journal_many([step | call], content=content)

    async def journal_many(
        self, steps: Iterable[Mapping[str, Any]], *, content: bool = True
    ) -> answers.Journaled:
        """Adds steps, each with the parameters of `journal`, in one request.

        Returns the last one's id, which has `alarms` if the steps are all of one run.
        """
        entries = [_entry(step, content) for step in steps]
        if not (lines := list(self._lines(entries))):
            raise Invalid("there are no steps to journal")
        if len(lines) == 1:
            only = entries[0]
            agent = only.get("agent") or only.get("source") or self.source
            accepted = await self._gather("entries", lines, repr((agent, only.get("run"))))
        else:
            accepted = await self._post("entries", lines)
        journaled = answers.Journaled(accepted["ids"][-1])
        journaled.alarms = accepted.get("alarms", [])
        journaled.loop = msgspec.convert(accepted.get("loop"), answers.Loop | None)
        return journaled

    def runs(
        self,
        agent: str | None = None,
        *,
        alarm: str | None = None,
        limit: int | None = None,
        as_of: Time = None,
    ) -> Items[answers.Run]:
        """The runs of one agent or of all, the latest to take a step first."""
        place = ("agents", agent) if agent else ()
        return self._all(answers.Run, *place, "runs", alarm=alarm, limit=limit, as_of=as_of)

    async def run(self, agent: str, run: str, *, as_of: Time = None) -> answers.Run:
        """A run, with its alarms and the steps that repeat."""
        return await self._one(answers.Run, "agents", agent, "runs", run, as_of=as_of)

    def steps(
        self, agent: str, run: str, *, first: int = 1, limit: int | None = None, as_of: Time = None
    ) -> Items[answers.Step]:
        """A run's steps, in the order in which they were taken."""
        names = "agents", agent, "runs", run, "steps"
        return self._all(answers.Step, *names, first=first, limit=limit, as_of=as_of)


def _entry(step: Mapping[str, Any], content: bool) -> dict[str, Any]:
    entry = given({}, **step)
    # None is a result like any other, but as arguments it means that they are not known.
    args, result = entry.pop("args", UNSET), step.get("result", UNSET)
    entry.pop("result", None)
    if isinstance(error := entry.pop("error", None), BaseException):
        error, result = type(error).__name__, str(error) if result is UNSET else result
    if not error and args is UNSET and result is UNSET:
        return entry
    # Slow to import, and most programs never come here.
    from gerede.records.calls import summarise

    key = b"" if content else blake2b(ascii(step.get("run")).encode(), key=_DIGEST_KEY).digest()
    return entry | summarise(args, result, error, key, content)
