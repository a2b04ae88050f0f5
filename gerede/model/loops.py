"""Whether a run has stopped making progress.

A step is *stale* if one of the `REACH` before it was the same call with the same result. A run
loops while it ends in either of these:

- a *cycle*: stale steps only, twice as many as there are different ones among them, and at least
  three. That is the fourth time for one call, and the third round for several, in any order;
- a *failure*: a call has failed in the same way for the third time, whatever came between, or in
  any way for the fourth time running.

Prose between calls is reasoning, and neither hides a loop nor makes one. Prose after the last call
is held to the rule for cycles too, word for word.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from gerede.model.texts import excerpt, gist
from gerede.records.calls import MUSING
from gerede.records.ids import EPOCH
from gerede.records.kinds import Entry
from gerede.replies import Loop

# Three rounds of twenty calls, each with a step of reasoning before it.
REACH = 128
_FEWEST_STALE = 3
_SAME_FAILURES = 3
_FAILURES_RUNNING = 4

Place = tuple[datetime, str]


def place_of(entry: Entry) -> Place:
    """Spans arrive late and out of order, so a named run goes by when its steps were taken."""
    return entry.at if entry.run and entry.at else EPOCH, entry.id


class Mark(Struct, array_like=True, gc=False):
    """All that is compared of a step. An empty `call` or `sign` equals no other."""

    place: Place
    tool: str | None
    # Stands for the tool and its arguments.
    call: str = ""
    # Stands for the call and its result, or for the prose.
    sign: str = ""
    failed: bool = False

    @classmethod
    def of(cls, entry: Entry) -> Self:
        place, tool = place_of(entry), entry.tool
        if tool is None:
            sign = xxh3_64_hexdigest(gist(excerpt(entry.text))) if entry.text else ""
            return cls(place, None, sign=sign)
        if entry.poll or not entry.args_digest:
            return cls(place, tool)
        call = f"{entry.args_digest} {tool}"
        return cls(place, tool, call, f"{call}\n{entry.result_digest}", bool(entry.error))


Numbered = list[tuple[int, Mark]]


def find_loop(tail: Sequence[Mark], steps: int) -> Loop | None:
    """The loop that a run ends in. `tail` holds the last `REACH` or fewer of its `steps`."""
    if not tail:
        return None
    # Most steps are calls that have not been made before.
    is_new = (newest := tail[-1]).tool and [it.call for it in tail].count(newest.call) == 1
    return None if is_new and not newest.call.startswith(MUSING) else _find(tail, steps)


def repeated_step(tail: Sequence[Mark], steps: int) -> int | None:
    """The number of the latest step that the last one repeats."""
    signs = [it.sign for it in reversed(tail)]
    return steps - signs.index(signs[0], 1) if signs[0] and signs.count(signs[0]) > 1 else None


def _find(tail: Sequence[Mark], steps: int) -> Loop | None:
    numbered = list(enumerate(tail, steps - len(tail) + 1))
    calls = [it for it in numbered if it[1].tool]
    prose = numbered[calls[-1][0] - numbered[0][0] + 1 :] if calls else numbered
    if found := _failures(calls):
        return Loop("failure", *_listed(found))
    if found := _cycle(calls):
        return Loop("cycle", *_listed(found))
    return Loop("prose", *_listed(found)) if (found := _cycle(prose)) else None


def _listed(found: Numbered) -> tuple[list[int], list[str]]:
    tools = dict.fromkeys(mark.tool for _, mark in found if mark.tool)
    return [number for number, _ in found], list(tools)


def _failures(calls: Numbered) -> Numbered:
    if not calls or not (last := calls[-1][1]).failed:
        return []
    tries: Numbered = []
    for it in calls:
        if it[1].call == last.call:
            # A call that has worked meanwhile is flaky, and worth another try.
            tries = [*tries, it] if it[1].failed else []
    if len(same := [it for it in tries if it[1].sign == last.sign]) >= _SAME_FAILURES:
        return same
    running = tries[-_FAILURES_RUNNING:]
    is_running = len(running) == _FAILURES_RUNNING and running == calls[-_FAILURES_RUNNING:]
    return running if is_running else []


def _cycle(steps: Numbered) -> Numbered:
    """The stale steps that make the longest cycle, with the steps that they first repeated."""
    latest: dict[str, tuple[int, Mark]] = {}
    # Since the last progress: each stale step, and the one that it repeats.
    stale = []
    for step in steps:
        if earlier := latest.get(sign := step[1].sign):
            stale.append((step, earlier))
        elif not sign.startswith(MUSING):
            stale = []
        if sign:
            latest[sign] = step
    signs, length = set(), 0
    for count, ((_, mark), _) in enumerate(reversed(stale), 1):
        signs.add(mark.sign)
        if count >= max(_FEWEST_STALE, 2 * len(signs)):
            length = count
    return sorted(dict(it for pair in stale[len(stale) - length :] for it in pair).items())
