"""Poses a lesson's problem: what was said and what was true, as the fitting takes it."""

from collections import Counter
from hashlib import blake2b
from itertools import islice, takewhile
from typing import NamedTuple
from zlib import crc32

import msgspec
from msgspec.structs import replace

from gerede.learning.problem import Question, Standing
from gerede.model.cases import CaseFile, Definition
from gerede.model.claims import Claim
from gerede.model.fits import (
    MIN_AGREEMENTS,
    MIN_TRUTHS,
    Fits,
    Inputs,
    Tally,
    has_turned,
    is_outgrown,
    place_of,
    shape_of,
)
from gerede.model.learned import CLAIM_LABELS, Fit
from gerede.model.sides import Sides
from gerede.model.slots import Stance, meaning
from gerede.model.topics import topic_of
from gerede.records.kinds import Slot
from gerede.records.subjects import CLAIM, case_of, case_subject, name_of
from gerede.records.values import spelling
from gerede.views.scoring import case_sides, claim_sides
from gerede.views.views import Views
from gerede.work import Work

# These bound the time and memory of a fit. It takes the latest truths, and a sample of the rest.
MAX_ROWS = 500_000
_MAX_RESOLVED_ROWS = 400_000
_MAX_SPELLING = 1024
# A turn is looked for in this many of the latest truths.
_LATELY = 20


class Lesson(NamedTuple):
    name: str
    # None for claims.
    slot: Slot | None
    inputs: Inputs


class Posed(NamedTuple):
    # A `Problem`, in MessagePack.
    problem: bytes
    inputs: Inputs
    # If not, a fit would surely find too little to learn from.
    may_teach: bool
    # By key and value.
    spellings: Counter[tuple[str, str]]

    def spell(self, fit: Fit | None) -> dict[str, str]:
        """The commonest spelling of each value that a fit names."""
        if fit is None:
            return {}
        mistakes = (it for voice in fit.voices.values() for it in voice.description.mistakes)
        named = set(fit.head.labels).union(*((it.truth, it.said) for it in mistakes))
        found = sorted((n, *it) for it, n in self.spellings.items() if it[0] in named)
        return {key: value for _, key, value in found}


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
        self._spellings: Counter[tuple[str, str]] = Counter()
        # Encoded as they come, which keeps them small and spreads the work.
        self._questions: list[msgspec.Raw] = []
        self._rows = 0

    def pose(self) -> Work[Posed]:
        name, slot, inputs = self._lesson
        for id, subject in self._views.lessons.resolutions(name):
            if self._rows >= _MAX_RESOLVED_ROWS:
                break
            self._add((yield from self.resolved(id, subject)))
            yield
        self._questions.reverse()
        truths = len(self._questions)
        yield from self._add_open()
        standings = {}
        for source, weight in sorted(self._weights.items()):
            rated = yield from self._views.trust.ratings.current(source)
            standings[source] = Standing(weight, rated.outcomes)
            yield
        labels = list(map(spelling, slot.values)) if slot and slot.values else None
        self._spellings.update((it, it) for it in (labels or () if slot else CLAIM_LABELS))
        problem = msgspec.msgpack.encode(
            {
                "questions": self._questions,
                "standings": standings,
                "labels": labels,
                "claims": slot is None,
            }
        )
        yield
        may_teach = truths / MIN_TRUTHS + (len(self._questions) - truths) / MIN_AGREEMENTS >= 1
        inputs = replace(inputs, digest=blake2b(problem, digest_size=16).hexdigest())
        return Posed(problem, inputs, may_teach, self._spellings)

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
        sides = sides.with_stances(scored)
        question = yield from self._of_case(subject, file, sides.examples())
        if (truth := scored.verdict.truth) and len(truth) <= _MAX_SPELLING and not slot.values:
            self._spellings[meaning(slot, truth) or "", truth] += 1
        return replace(question, truths=sorted(sides.accepted()))

    def _open(self, subject: str) -> Work[Question | None]:
        if (slot := self._lesson.slot) is None:
            claim = yield from self._views.folds.of(Claim, name_of(subject))
            question = None if claim.verdict else (yield from self._of_claim(subject, claim))
        else:
            file, sides = yield from self._sides(subject, slot)
            taken = sides.taken()
            question = None if sides.verdict else (yield from self._of_case(subject, file, taken))
        return question if question and len(question.rows) > 1 else None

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

    def _of_case(self, subject: str, file: CaseFile, stances: dict[str, Stance]) -> Work[Question]:
        self._weights |= yield from self._views.trust.weights(stances.keys() - self._weights.keys())
        heard = {by: it for by, it in stances.items() if it.evidence and self._weights[by]}
        spelt = {(it.meaning, it.value) for it in heard.values() if len(it.value) <= _MAX_SPELLING}
        self._spellings.update(spelt)
        rows = sorted((by, it.meaning, it.evidence) for by, it in heard.items())
        return Question(case_of(subject)[1], rows, None, topic_of(file.topics))

    def _add_open(self) -> Work[None]:
        index, after = self._views.index, ""
        prefix = case_subject(self._type, "") if self._type else CLAIM
        share = (MAX_ROWS - self._rows) / max(1, self._lesson.inputs.tally.words - self._rows)
        index.file()
        # A question with one source teaches nothing, and most claims are such.
        while after := (page := index.shared_terms(prefix, after, 0))[1]:
            for subject in page[0]:
                if self._rows < MAX_ROWS and crc32(subject.encode()) < share * (1 << 32):
                    self._add((yield from self._open(subject)))
                    yield
            yield

    def _add(self, question: Question | None) -> None:
        if question and question.rows:
            self._rows += len(question.rows)
            self._questions.append(msgspec.Raw(msgspec.msgpack.encode(question)))
