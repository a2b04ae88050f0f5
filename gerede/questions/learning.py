"""What has been learnt, and what a person should check next."""

from bisect import bisect_right

from msgspec import Raw

from gerede.index.versions import ANYTHING
from gerede.model.claims import Claim
from gerede.model.fits import Model, Tally, place_of
from gerede.model.learned import UNIT, basis, calibration_error, shown
from gerede.model.limits import Room, size_of
from gerede.questions import answers, problems
from gerede.questions.lists import paginate
from gerede.questions.queries import Paged, ReviewQuery, cursor
from gerede.records.blocks import encode
from gerede.records.subjects import CASE, CLAIM, LESSON, case_subject, lesson_subject
from gerede.replies import (
    CaseAnswer,
    ClaimAnswer,
    Confusion,
    FitAnswer,
    FusedAnswer,
    Listing,
    ReviewItem,
    SourceAnswer,
    TopicAnswer,
)
from gerede.views.views import Doubt, Views
from gerede.work import Work, done


def fits(views: Views, page: Paged) -> Work[Listing[FitAnswer]]:
    terms = views.index.terms(LESSON, page.start(str, ""))
    return paginate(page, terms, lambda lesson: _fit(views, lesson))


def all_fits(views: Views) -> Work[list[FitAnswer]]:
    found = []
    for lesson in views.index.terms(LESSON):
        found.append((yield from _fit(views, lesson)))
    return list(filter(None, found))


def _fit(views: Views, name: str) -> Work[FitAnswer | None]:
    lesson = yield from problems.lesson(views, name, Tally())
    model = (yield from views.lessons.model(name, lesson.slot)) if lesson else None
    if not model or not model.fit:
        return None
    _, id, node = yield from views.lessons.in_force(name)
    (type, slot), head = place_of(name), model.fit.head
    bins = shown(head.calibration)
    return FitAnswer(
        type=type,
        slot=slot,
        id=id,
        node=node,
        inputs_digest=model.inputs.digest,
        basis=basis(model.fit)[0],
        questions=head.questions,
        truths=head.truths,
        sources=len(model.fit.voices),
        calibration_error=calibration_error(head.calibration) if bins else None,
        calibration=bins,
    )


def sources(views: Views, page: Paged, type: str | None = None) -> Work[Listing[SourceAnswer]]:
    models: dict[str, Model | None] = {}
    if type is None:
        models[""] = yield from views.lessons.model(LESSON)
    else:
        for name, slot in (yield from answers.defined(views, type)).slots.items():
            models[name] = yield from views.lessons.model(lesson_subject(type, name), slot)
    keys = sorted(
        (slot, by) for slot, it in models.items() if it and it.fit for by in it.fit.voices
    )
    start = bisect_right(keys, page.start(tuple[str, str], ("", "")))
    return (yield from paginate(page, keys[start:], lambda it: done(described(models[it[0]], *it))))


def described(model: Model | None, slot: str, source: str) -> SourceAnswer:
    assert model and model.fit
    known, spelt = model.fit.voices[source].description, model.spellings
    return SourceAnswer(
        source,
        slot or None,
        known.answers,
        known.resolved,
        known.accuracy / UNIT,
        known.low / UNIT,
        known.high / UNIT,
        known.worth / UNIT,
        [
            Confusion(Raw(spelt[it.truth]), Raw(spelt[it.said]), it.times)
            for it in known.mistakes
            if it.truth in spelt and it.said in spelt
        ],
        [
            TopicAnswer(it.topic, it.resolved, it.right)
            for it in known.best_topics
            if it.resolved and (it.right * UNIT) // it.resolved + 1 >= known.accuracy
        ],
        known.twins,
    )


def review(views: Views, page: ReviewQuery) -> Work[Listing[ReviewItem]]:
    if page.type:
        yield from answers.defined(views, page.type)
    if (ranking := views.doubts.get(page.type or "")) is None:
        ranking = yield from views.doubts.make(page.type or "", _ranking(views, page.type))
    after = page.start(tuple[float, str, str, str], (-1.0, "", "", ""))
    start = bisect_right(ranking, after, key=lambda it: it[:4])
    items, room = list[ReviewItem](), Room()
    for p, type, name, slot, value in ranking[start : start + page.limit]:
        item = ReviewItem(
            "case" if type else "claim", name, Raw(value), p, type or None, slot or None
        )
        if not type:
            item.text = (yield from views.folds.of(Claim, name)).text
        items.append(item)
        room.take(size_of(item))
        if room.is_full:
            break
    end = start + len(items)
    return Listing(items, cursor(ranking[end - 1][:4]) if end < len(ranking) else None)


def _ranking(views: Views, type: str | None) -> Work[list[Doubt]]:
    # One key stands for the very many that this uses.
    views.versions.note(ANYTHING)
    doubts, weighed = list[Doubt](), answers.Weighed()
    for prefix in [case_subject(type, "")] if type else [CLAIM, CASE]:
        for term in views.index.terms(prefix):
            found = yield from views.versions.apart(answers.about(views, term, weighed))
            doubts += _doubts(found.value)
            yield
    return sorted(doubts)


def _doubts(answer: object) -> list[Doubt]:
    if isinstance(answer, ClaimAnswer) and answer.truth is None:
        true = answer.probability
        return [(max(true, 1.0 - true), "", answer.claim, "", encode(true >= 0.5))]
    if isinstance(answer, CaseAnswer) and not answer.closed:
        slots: dict[str, object] = dict(answer.slots)
        return [
            (it.probability, answer.type, answer.case, name, bytes(it.value))
            for name, it in slots.items()
            if isinstance(it, FusedAnswer) and it.basis != "resolution"
        ]
    return []
