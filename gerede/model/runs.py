"""An agent's journal, run by run, and what its conduct in them comes to."""

from bisect import insort
from collections import Counter
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple, Self, cast

from msgspec.structs import replace

from gerede.exact import exp, total
from gerede.model.agents import Dossier
from gerede.model.coherence import assess
from gerede.model.fold import Fold
from gerede.model.loops import REACH, Mark, find_loop, place_of
from gerede.model.policy import Policy, PolicyHistory
from gerede.model.repetition import repeating
from gerede.model.trust import LOOPING
from gerede.records.kinds import Entry, Record
from gerede.records.subjects import JOURNAL, POLICY, RUN, RUNS
from gerede.replies import Coherence, Loop

_place = attrgetter("place")
_FACTORS = ("temporal_factor", "richness_factor", "distance_factor")


class Windowed(Fold):
    """A fold that keeps as many entries as the policy's window holds."""

    size: int

    @classmethod
    def shaped_by(cls, subject: str, /) -> str:
        return POLICY

    @classmethod
    def blank(cls, shaper: Fold | None) -> Self:
        assert isinstance(shaper, PolicyHistory)
        return cls(size := shaper.in_force.window, variant=str(size))


class Journal(Windowed):
    """The id and the run of an agent's latest entries, oldest first."""

    family = JOURNAL

    window: list[tuple[str, str]] = []

    def add(self, record: Record) -> None:
        assert isinstance(record, Entry)
        insort(self.window, (record.id, record.run or ""))
        del self.window[: -self.size]

    def shares(self) -> Counter[str]:
        """The agent's recent runs, the latest first, with their numbers of entries."""
        return Counter(run for _, run in reversed(self.window))


class Run(Windowed):
    """A run's latest steps, oldest first."""

    family = RUN

    tail: list[Mark] = []
    prose: list[Entry] = []

    def feed(self, records: list[Record]) -> None:
        if len(records) > REACH:
            # Marking prose takes time, and all but the last would be dropped.
            self.newest = max(self.newest, *(it.id for it in records))
            self.records += len(records) - REACH
            records = [*sorted(cast(list[Entry], records), key=place_of)[-REACH:]]
        super().feed(records)

    def add(self, record: Record) -> None:
        assert isinstance(record, Entry)
        mark, tail = Mark.of(record), self.tail
        if tail and mark.place < tail[-1].place:
            insort(tail, mark, key=_place)
        else:
            tail.append(mark)
        del tail[:-REACH]
        if record.tool is None:
            insort(self.prose, record, key=place_of)
            del self.prose[: -self.size]
        elif self.prose:
            self.prose = [it for it in self.prose if place_of(it) > mark.place]

    @property
    def window(self) -> list[Entry]:
        """The prose that is judged: the latest, since the last call."""
        last = self.tail[: -self.size - 1 : -1] if self.prose else []
        count = next((age for age, mark in enumerate(last) if mark.tool), len(last))
        return self.prose[len(self.prose) - count :]


class Runs(Fold):
    """An agent's named runs, each with the id of its newest entry."""

    family = RUNS

    newest_in: dict[str, str] = {}

    def add(self, record: Record) -> None:
        assert isinstance(record, Entry) and record.run
        if record.id > self.newest_in.get(record.run, ""):
            self.newest_in[record.run] = record.id


class Verdict(NamedTuple):
    coherence: Coherence
    alarms: list[str]
    loop: Loop | None = None


def judge_run(run: Run, dossier: Dossier, policy: Policy) -> Verdict:
    """How a run stands after its latest step."""
    window, loop = run.window, find_loop(run.tail, run.records)
    in_prose = loop is not None and not loop.tools
    coherence, alarms = assess(
        window, run.records, dossier.directives, dossier.complexity, policy, in_prose
    )
    if loop is None and LOOPING in alarms:
        first = run.records - len(window) + 1
        loop = Loop("prose", [first + at for at in repeating(window)], [])
    elif loop and loop.tools:
        # A whole window spent in a loop of calls costs what an entropy of 0 does.
        depth = min(1.0, (len(loop.steps) - 1) / policy.window)
        factor = exp(-policy.collapse_rate * coherence.optimal_entropy * depth)
        coherence.temporal_factor = min(coherence.temporal_factor, factor)
        coherence, alarms = _scored(coherence), sorted({*alarms, LOOPING})
    return Verdict(coherence, alarms, loop)


def judge_agent(
    journal: Journal, runs: Mapping[str, Verdict], dossier: Dossier, policy: Policy
) -> Verdict:
    """Each factor is the mean of its recent runs', by their shares of the agent's window."""
    if not (shares := journal.shares()):
        return Verdict(*assess([], 0, dossier.directives, dossier.complexity, policy))
    coherence = replace(runs[next(iter(shares))].coherence, entries=journal.records)
    for name in _FACTORS if len(shares) > 1 else ():
        parts = (count * getattr(runs[run].coherence, name) for run, count in shares.items())
        setattr(coherence, name, total(parts) / shares.total())
    return Verdict(_scored(coherence), sorted({it for run in shares for it in runs[run].alarms}))


def _scored(it: Coherence) -> Coherence:
    it.score = it.prior * it.temporal_factor * it.richness_factor * it.distance_factor
    return it
