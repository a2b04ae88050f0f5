"""Reads a lesson's questions from the views, and tells when it is due for a fit."""

from itertools import islice, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from gerede.learning.posing import Posed as Posed
from gerede.learning.posing import Posing
from gerede.learning.problem import Question, Standing
from gerede.model.cases import CaseFile, Definition
from gerede.model.claims import Claim
from gerede.model.fits import (
    MIN_TRUTHS,
    Fits,
    Inputs,
    Tally,
    has_turned,
    is_outgrown,
    place_of,
    shape_of,
)
from gerede.model.sides import Sides
from gerede.model.topics import topic_of
from gerede.records.kinds import Slot
from gerede.records.subjects import CLAIM, case_of, case_subject, name_of
from gerede.views.scoring import case_sides, claim_sides
from gerede.views.views import Views
from gerede.work import Work

# A turn is looked for in this many of the latest truths.
_LATELY = 20


class Lesson(NamedTuple):
    name: str
    # None for claims.
    slot: Slot | None
    inputs: Inputs


def lessons(views: Views) -> Work[list[Lesson]]:
    found = []
    for name, tally in (yield from views.lessons.tallies()).items():
        found.append((yield from lesson(views, name, tally)))
        yield
    return list(filter(None, found))


def lesson(views: Views, name: str, tally: Tally) -> Work[Lesson | None]:
    """None for a slot that is not fused."""
    type, slot_name = place_of(name)
    slot = None
    if type and slot_name:
        definition = (yield from views.folds.of(Definition, type)).latest
        slot = definition.slots.get(slot_name) if definition else None
        if not slot or slot.mode != "fused":
            return None
    fits = yield from views.folds.at(name)
    assert isinstance(fits, Fits)
    last_truth, _ = next(views.lessons.resolutions(name), ("", ""))
    return Lesson(name, slot, Inputs(tally, shape_of(slot), fits.whole, last_truth))


def is_due(views: Views, lesson: Lesson) -> Work[bool]:
    model = (yield from views.lessons.in_force(lesson.name)).model
    if model is None:
        return lesson.inputs.tally.words >= MIN_TRUTHS
    if is_outgrown(model.inputs, lesson.inputs):
        return True
    since, poser = model.inputs.last_truth, _Poser(views, lesson)
    latest = takewhile(lambda it: it[0] > since, views.lessons.resolutions(lesson.name))
    marks: dict[str, list[bool]] = {}
    for id, subject in list(islice(latest, _LATELY)):
        if question := (yield from poser.resolved(id, subject)):
            for source, value, _ in question.rows:
                marks.setdefault(source, []).append(value in (question.truths or ()))
    return bool(model.fit and has_turned(model.fit, marks))


def pose(views: Views, lesson: Lesson) -> Work[Posed]:
    return _Poser(views, lesson).pose()


class _Poser:
    def __init__(self, views: Views, lesson: Lesson) -> None:
        self._views = views
        self._lesson = lesson
        self._type, self._slot_name = place_of(lesson.name)
        self._weights: dict[str, float] = {}
        self._posing = Posing(lesson.slot, lesson.inputs)

    def pose(self) -> Work[Posed]:
        resolved = set()
        for id, subject in self._views.lessons.resolutions(self._lesson.name):
            if self._posing.has_truths_enough:
                break
            resolved.add(subject)
            self._posing.add((yield from self.resolved(id, subject)))
            yield
        yield from self._add_open(resolved)
        standings = {}
        for source, weight in sorted(self._weights.items()):
            rated = yield from self._views.trust.ratings.current(source)
            standings[source] = Standing(weight, rated.outcomes)
            yield
        posed = self._posing.posed(standings)
        yield
        return posed

    def resolved(self, id: str, subject: str) -> Work[Question | None]:
        """With the sides that are scored. None unless `id` is its first resolution."""
        index, folds, slot = self._views.index, self._views.folds, self._lesson.slot
        if slot is None:
            verdict, claim = yield from claim_sides(index, folds, subject)
            if not verdict or verdict.first_id != id:
                return None
            question = yield from self._of_claim(subject, claim, verdict.resolver)
            return replace(question, truths=[verdict.truth])
        scored = (yield from case_sides(index, folds, subject)).get(self._slot_name or "")
        if not scored or not scored.verdict or scored.verdict.first_id != id:
            return None
        file, sides = yield from self._sides(subject, slot)
        return (yield from self._of_case(subject, file, sides.with_stances(scored)))

    def _open(self, subject: str) -> Work[Question | None]:
        if (slot := self._lesson.slot) is None:
            claim = yield from self._views.folds.of(Claim, name_of(subject))
            return None if claim.verdict else (yield from self._of_claim(subject, claim))
        file, sides = yield from self._sides(subject, slot)
        return None if sides.verdict else (yield from self._of_case(subject, file, sides))

    def _sides(self, subject: str, slot: Slot) -> Work[tuple[CaseFile, Sides]]:
        type, case = case_of(subject)
        definition = yield from self._views.folds.of(Definition, type)
        file = yield from self._views.folds.of(CaseFile, type, case)
        return file, file.sides(self._slot_name or "", slot, definition)

    def _of_claim(self, subject: str, claim: Claim, resolver: str = "") -> Work[Question]:
        while missing := claim.accounts.keys() - self._weights.keys():
            self._weights |= yield from self._views.trust.weights(missing)
        rows = sorted(it[:3] for it in claim.words(self._weights) if it[0] != resolver)
        base_rate = claim.answer("", self._weights).trusted.base_rate
        return Question(name_of(subject), rows, None, topic_of(claim.topics), base_rate)

    def _of_case(self, subject: str, file: CaseFile, sides: Sides) -> Work[Question]:
        stances = sides.examples()
        self._weights |= yield from self._views.trust.weights(stances.keys() - self._weights.keys())
        name, topic = case_of(subject)[1], topic_of(file.topics)
        return self._posing.of_case(name, sides, stances, self._weights, topic)

    def _add_open(self, resolved: set[str]) -> Work[None]:
        """The `resolved` are passed over, as they may have left the cache by now."""
        index, after = self._views.index, ""
        prefix = case_subject(self._type, "") if self._type else CLAIM
        is_sampled = self._posing.sampler()
        index.file()
        # A question with one source teaches nothing, and most claims are such.
        while after := (page := index.shared_terms(prefix, after, 0))[1]:
            for subject in page[0]:
                if is_sampled(subject) and subject not in resolved:
                    self._posing.add((yield from self._open(subject)))
                    yield
            yield
