"""The routes that may need the embedding model, which is more than a question can wait for."""

from importlib import import_module
from itertools import combinations
from typing import Annotated

import msgspec
from msgspec import Meta

from gerede.model import wording
from gerede.questions import answers
from gerede.questions.queries import Read
from gerede.recall.prompt import fit
from gerede.records.blocks import encode
from gerede.records.ids import milliseconds
from gerede.records.kinds import Memory
from gerede.records.roles import Role
from gerede.records.values import Name, Time, memory_name
from gerede.replies import FusedAnswer, Listing, Passage, Recalled, Suggestion
from gerede.space.calls import Call, Reply, Route
from gerede.space.service import Service
from gerede.views.passages import mark
from gerede.views.views import Views
from gerede.work import Blocking, Task, Work

MAX_QUESTION_CHARACTERS = 2000
# The share of its `timeout` for which a recall waits for the vectors of recent writes.
_PATIENCE = 0.8
# The share of their words that two memories have in common, to be pointed out as close.
_SIMILAR = 0.4
_MOST_SIMILAR = 3
_SIMILAR_CHARACTERS = 2000
_ALIKE = 0.6
_MOST_COMPARED = 64


class RecallQuery(Read, frozen=True, kw_only=True):
    q: Annotated[str, Meta(min_length=1, max_length=MAX_QUESTION_CHARACTERS)]
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
    max_chars: Annotated[int, Meta(ge=1, le=1_000_000, description="Of the `prompt`")] = 8000
    topic: Name | None = None
    source: Annotated[Name | None, Meta(description="Only what this source wrote")] = None
    since: Annotated[Time | None, Meta(description="Only what has an `at` from then on")] = None


def _recall(service: Service, call: Call[RecallQuery]) -> Task[Reply]:
    query, meanings = call.query, service.meanings
    yield from _prepare(service)
    from gerede.recall.choosing import choose
    from gerede.recall.matching import Cue

    vector = None
    if meanings:
        yield from service.read(lambda views: views.passages.catch_up(), query.timeout)
        [vector] = yield from meanings.embed([query.q])
        yield from meanings.await_recent(_PATIENCE * query.timeout)

    def recall(live: Views) -> Work[Recalled]:
        filters = {"source": query.source, "topic": query.topic}
        meaning = (meanings.vectors(live), vector) if meanings and vector is not None else None
        cue = Cue(
            wording.meaningful(query.q),
            [mark(field, name) for field, name in filters.items() if name],
            milliseconds(query.since) if query.since else None,
            meaning,
        )
        chosen = yield from choose(service.store.as_of(query.last_id), cue, query.limit + 1)
        items, prompt = fit(chosen[: query.limit], query.max_chars)
        return Recalled(
            items, prompt, len(items) < len(chosen), meaning[0].pending if meaning else 0
        )

    return Reply(encode((yield from service.read(recall, query.timeout))))


def similar(service: Service, memory: Memory, timeout_s: float) -> Task[list[Passage]]:
    """Other claims in much the same words. No model is asked, as a write waits for none."""
    yield from _prepare(service)
    from gerede.recall.choosing import choose
    from gerede.recall.matching import Cue

    name = memory_name(memory.text)
    words = wording.meaningful(memory.text[:_SIMILAR_CHARACTERS])
    cue = Cue(words, [])
    chosen = yield from service.read(lambda it: choose(it, cue, 2 * _MOST_SIMILAR), timeout_s)
    close = [
        (it, 0)
        for it in (passage for passage, _ in chosen)
        if it.kind == "claim" and it.name != name
        if wording.overlap({*words}, {*wording.meaningful(it.text[:_SIMILAR_CHARACTERS])})
        >= _SIMILAR
    ]
    return fit(close[:_MOST_SIMILAR], _SIMILAR_CHARACTERS)[0]


def _suggestions(service: Service, call: Call[Read]) -> Task[Reply]:
    query, (type, name), found = call.query, call.names, []
    case = yield from service.read(
        lambda _: answers.case(service.store.as_of(query.last_id), type, name), query.timeout
    )
    slots: dict[str, object] = dict(case.slots)
    definition = yield from service.read(
        lambda _: answers.defined(service.store.as_of(query.last_id), type), query.timeout
    )
    for slot, answer in slots.items():
        form = definition.slots.get(slot)
        if service.meanings and isinstance(answer, FusedAnswer) and form and not form.values:
            values = (msgspec.json.decode(it.value) for it in answer.candidates[:_MOST_COMPARED])
            if len(texts := [it for it in values if isinstance(it, str)]) > 1:
                vectors = yield from service.meanings.embed(texts)
                for (likelier, one), (value, other) in combinations(
                    zip(texts, vectors, strict=True), 2
                ):
                    if (likeness := round(float(one @ other), 3)) >= _ALIKE:
                        found.append(Suggestion(slot, value, likelier, likeness))
    found.sort(key=lambda it: -it.likeness)
    return Reply(encode(Listing(found[:_MOST_COMPARED], None)))


def _prepare(service: Service) -> Task[None]:
    """numpy is slow to import, and a space that is never asked does without it."""
    if not service.can_recall:
        yield from Blocking(lambda: import_module("gerede.recall.choosing"))
        service.can_recall = True


ROUTES = [
    Route(
        "GET",
        "/v1/recall",
        Role.READER,
        _recall,
        "The passages that bear on a question, by relevance and belief.",
        RecallQuery,
        reply=Recalled,
    ),
    Route(
        "GET",
        "/v1/cases/{type}/{case}/suggestions",
        Role.READER,
        _suggestions,
        "Candidates that may mean the same. A node without a model suggests none.",
        Read,
        reply=Listing[Suggestion],
    ),
]
