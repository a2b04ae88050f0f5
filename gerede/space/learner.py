"""Makes the fits that are due, and writes them as records."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import msgspec

from gerede.cache import Cache
from gerede.errors import RequestError
from gerede.gossip.effects import Now, Report
from gerede.gossip.exchange import Exchange
from gerede.index.register import LATEST
from gerede.learning.problem import Job
from gerede.model.fits import MIN_TRUTHS, Inputs, Model, place_of, to_parts
from gerede.model.learned import Fit
from gerede.questions import problems
from gerede.questions.problems import Lesson, Posed
from gerede.records.ids import last_id_at
from gerede.replies import SlotEvaluation
from gerede.space.solver import Solve
from gerede.space.store import Store
from gerede.space.writer import Writer
from gerede.views.views import Views
from gerede.work import Task, Turns, Work, sleep

T = TypeVar("T")

_LOOK_S = 1.0
# It waits for a pause in the writes and in long reads, but not for ever.
_PATIENCE_S = 30.0
_QUIET_EVENTS = 1000
# Records that are this old when they arrive are history, which may bring its own fits along.
_HISTORY_MS = 5000
_HISTORY_PAUSE_S = 10.0
# After its work it rests this many times as long, so that fits coalesce.
_REST = 3
# The same for a lesson that has proved too small: it is tried again after any change.
_VAIN_REST = 20
_RETRY_S = 120.0
_KEPT_EVALUATIONS = 64


class Learner:
    def __init__(
        self,
        store: Store,
        writer: Writer,
        solve: Solve,
        clock: Callable[[], Now],
        report: Callable[[Report], object],
    ) -> None:
        self._store = store
        self._writer = writer
        self._solve = solve
        self._clock = clock
        self._report = report
        # By lesson: what it was last found not to be due for, or too small.
        self._seen: dict[str, Inputs] = {}
        self._edition = store.log.edition
        self._put_off: dict[str, float] = {}
        self._evaluations: Cache[str, SlotEvaluation] = Cache(_KEPT_EVALUATIONS)
        self._turns = Turns()
        # The head at which nothing was due.
        self._done = -1

    @property
    def is_fitting(self) -> bool:
        return self._turns.is_taken

    def is_owing(self, exchange: Exchange) -> bool:
        """Whether there is news, and this is the first by name of the nodes that it reaches."""
        store = self._store
        is_news = store.index.head != self._done or store.log.edition != self._edition
        # Or a node with many small spaces would open each again for nothing.
        is_news = is_news and store.index.head >= MIN_TRUTHS
        return is_news and all(store.node <= it for it in exchange.replica.mesh.reachable())

    def run(self, exchange: Exchange) -> Task[None]:
        while True:
            head = yield from self._await_turn(exchange)
            try:
                rest_s = yield from self._turns.take(self._learn_what_is_due())
                self._done = -1 if self._put_off else head
            except RequestError as error:
                self._report(Report("fit_failed", {"cause": str(error)}, "error"))
                rest_s = _RETRY_S
            yield sleep(rest_s)

    def learn(self) -> Task[list[str]]:
        """Brings every fit up to date, and returns the ids that it has written."""
        ids = []
        for lesson in (yield from self._store.attempt(problems.lessons)):
            ids += yield from self._turns.take(self._fit(lesson))
        return ids

    def evaluate(self, pose: Callable[[Views], Work[Posed | None]]) -> Task[SlotEvaluation | None]:
        return self._turns.take(self._evaluate(pose))

    def _await_turn(self, exchange: Exchange) -> Task[int]:
        head, news_s, held_s = -1, self._clock().monotonic_s, 0.0
        while True:
            events = self._store.events
            yield sleep(_LOOK_S)
            store, now = self._store, self._clock()
            if store.log.edition != self._edition:
                # A purge may have taken fits, and adds no line.
                self._edition, self._seen, self._done = store.log.edition, {}, -1
            lessons = store.views.lessons
            is_busy = store.unpurged or store.events - events >= _QUIET_EVENTS
            is_quiet, head = store.index.head == head and not is_busy, store.index.head
            if lessons.oldest_news < last_id_at(now.wall_ms - _HISTORY_MS):
                held_s = now.monotonic_s + _HISTORY_PAUSE_S
            lessons.oldest_news = LATEST
            if head == self._done:
                news_s = now.monotonic_s
            elif (
                (is_quiet or now.monotonic_s - news_s > _PATIENCE_S)
                and now.monotonic_s >= held_s
                and not exchange.is_catching_up(now)
                and self.is_owing(exchange)
            ):
                return head

    def _learn_what_is_due(self) -> Task[float]:
        """Returns how long to rest."""
        start_s = self._clock().monotonic_s
        self._put_off = {name: it for name, it in self._put_off.items() if it > start_s}
        for lesson in (yield from self._store.attempt(problems.lessons)):
            if lesson.name in self._put_off or self._seen.get(lesson.name) == lesson.inputs:
                continue
            since_s = self._clock().monotonic_s
            is_due = yield from self._store.attempt(partial(problems.is_due, lesson=lesson))
            if is_due and not (yield from self._fit(lesson)):
                now_s = self._clock().monotonic_s
                self._put_off[lesson.name] = now_s + _VAIN_REST * (now_s - since_s)
            self._seen[lesson.name] = lesson.inputs
        return _REST * (self._clock().monotonic_s - start_s)

    def _fit(self, lesson: Lesson) -> Task[list[str]]:
        read = self._store.attempt
        heeds = self._store.finished.heeded_by(place_of(lesson.name)[0])
        posed = yield from read(partial(problems.pose, lesson=lesson))
        old = (yield from read(lambda views: views.lessons.in_force(lesson.name))).model
        if old and old.inputs.is_same(posed.inputs):
            return []
        fit: Fit | None = None
        if posed.may_teach:
            fit = yield from self._run("fit", posed, Fit)
        if not (fit or old):
            return []
        model, ids = Model(posed.inputs, fit, posed.spell(fit)), []
        yield None
        for part in to_parts(lesson.name, self._store.node, model, heeds):
            ids += (yield from self._writer.write([part])).ids
        return ids

    def _evaluate(self, pose: Callable[[Views], Work[Posed | None]]) -> Task[SlotEvaluation | None]:
        if (posed := (yield from self._store.attempt(pose))) is None:
            return None
        found = self._evaluations.get(posed.inputs.digest)
        if found := found or (yield from self._run("evaluate", posed, SlotEvaluation)):
            self._evaluations.put(posed.inputs.digest, found)
        return found

    def _run(self, job: Job, posed: Posed, result: type[T]) -> Task[T | None]:
        encoded = yield from self._solve(job, posed.problem)
        try:
            found: T | None = msgspec.msgpack.decode(encoded, type=result | None)
        except msgspec.DecodeError as error:
            raise RequestError(f"the fitting gave no usable result: {error}") from None
        return found
