"""Whole runs, in order, with each alarm that their steps raised.

A run's fold has only its last steps, which is all that a write needs. The rest is replayed when
someone asks, and kept, so that the next reader pays only for the steps that are new.
"""

from dataclasses import dataclass, field

from gerede.cache import Cache
from gerede.index.index import Index, Page
from gerede.index.register import Lens
from gerede.index.versions import Version, revised
from gerede.model.agents import Dossier
from gerede.model.loops import REACH, Place, place_of, repeated_step
from gerede.model.policy import Policy
from gerede.model.runs import Run, judge_run
from gerede.records.kinds import Entry
from gerede.records.subjects import run_subject
from gerede.replies import Loop, Shape
from gerede.views.folds import Folds
from gerede.work import Work

_CACHE_BYTES = 48 << 20
_STEP_BYTES = 300
_STEPS_AT_ONCE = 32


@dataclass
class Episode:
    """A loop, from when it was first found until it ended."""

    shape: Shape
    steps: set[int] = field(default_factory=set)
    tools: dict[str, None] = field(default_factory=dict)


@dataclass
class Replay:
    """What has been made of a run's first steps."""

    policy: Policy
    complexity: float | None
    run: Run
    alarms: set[str] = field(default_factory=set)
    standing: list[str] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)
    # By a step's number: the step that it repeats, and the loop that it is part of.
    repeats: dict[int, int] = field(default_factory=dict)
    looped: dict[int, Episode] = field(default_factory=dict)

    def take(self, entry: Entry, dossier: Dossier) -> None:
        run = self.run
        run.feed([entry])
        if earlier := repeated_step(run.tail, run.records):
            self.repeats[run.records] = earlier
        _, self.standing, loop = judge_run(run, dossier, self.policy)
        self.alarms.update(self.standing)
        if loop:
            self._extend(loop)

    def _extend(self, loop: Loop) -> None:
        episode = next(filter(None, map(self.looped.get, reversed(loop.steps))), None)
        if episode is None:
            self.episodes.append(episode := Episode(loop.shape))
        episode.steps.update(loop.steps)
        episode.tools.update(dict.fromkeys(loop.tools))
        self.looped.update(dict.fromkeys(loop.steps, episode))


@dataclass
class Timeline:
    basis: Version
    # The seq up to which the index has been read.
    through: int = 0
    # Each step's place and seq.
    order: list[tuple[Place, int]] = field(default_factory=list)
    is_sorted: bool = True
    replay: Replay | None = None
    # How large its entries run. The replay holds on to the last few.
    entry_bytes: int = 0

    @property
    def weight(self) -> int:
        steps = len(self.order)
        return _STEP_BYTES * (steps + 8) + min(steps, REACH) * self.entry_bytes

    def extend(self, page: Page) -> None:
        self.through = page.through
        self.entry_bytes = max(self.entry_bytes, page.size // (len(page.seqs) or 1))
        for seq, entry in zip(page.seqs, page.records, strict=True):
            assert isinstance(entry, Entry)
            step = place_of(entry), seq
            if self.order and step < self.order[-1]:
                self.is_sorted = False
                if self.replay and step < self.order[self.replay.run.records - 1]:
                    self.replay = None
            self.order.append(step)


class Timelines:
    def __init__(self, index: Index, folds: Folds) -> None:
        self._index = index
        self._folds = folds
        self._kept: Cache[str, Timeline] = Cache(_CACHE_BYTES)

    def of(self, agent: str, run: str) -> Work[tuple[Timeline, Replay] | None]:
        """None if the run has no steps. Both change at any pause."""
        subject, line = run_subject(agent, run), None
        while True:
            policy = yield from self._folds.policy()
            dossier = yield from self._folds.of(Dossier, agent)
            line = self._kept.get(subject) or line
            if line is None or line.basis.is_past:
                line = Timeline(self._folds.versions.of(revised(subject)))
            line.extend(self._index.select(subject, line.through, self._folds.lens))
            self._kept.put(subject, line, line.weight)
            if line.through == self._index.head:
                if not line.order:
                    return None
                if (replay := self._go_on(line, dossier, policy)).run.records == len(line.order):
                    return line, replay
            yield

    def entries(self, steps: list[tuple[Place, int]]) -> list[Entry]:
        """The entries of these steps or, if they are large, of the first few."""
        while True:
            page = self._index.read(sorted(seq for _, seq in steps), Lens().raw())
            if len(page.records) == len(steps):
                return sorted((it for it in page.records if isinstance(it, Entry)), key=place_of)
            steps = steps[: len(page.records)]

    def _go_on(self, line: Timeline, dossier: Dossier, policy: Policy) -> Replay:
        if not line.is_sorted:
            line.order.sort()
            line.is_sorted = True
        replay = line.replay
        if replay is None or (replay.policy, replay.complexity) != (policy, dossier.complexity):
            replay = line.replay = Replay(policy, dossier.complexity, Run(policy.window))
        done = replay.run.records
        for entry in self.entries(line.order[done : done + _STEPS_AT_ONCE]):
            replay.take(entry, dossier)
        return replay
