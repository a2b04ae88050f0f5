"""The agents, in order of their weight or of what goes into it."""

from collections.abc import Callable

from gerede.questions.lists import paginate
from gerede.questions.queries import TrustQuery
from gerede.replies import Listing, TrustAnswer
from gerede.views.views import Views
from gerede.work import Work

Key = tuple[float, str]

_MEASURES: dict[str, Callable[[TrustAnswer], float]] = {
    "rating": lambda it: it.rating.rating,
    "deviation": lambda it: it.rating.deviation,
    "outcomes": lambda it: it.rating.outcomes,
    "record": lambda it: it.opinion.probability,
    "coherence": lambda it: it.coherence.score,
    "alarms": lambda it: len(it.alarms) + it.muted / 2,
}


def agents(views: Views, page: TrustQuery) -> Work[Listing[TrustAnswer]]:
    """The greatest first, and equals by name."""
    named = yield from views.agents(page.agent)
    sizes = yield from _sizes(views, page.order, list(filter(page.admits, named)))
    yield
    # They come by name, and stay so among equals.
    order = sorted(sizes, key=sizes.__getitem__, reverse=True)
    ranking = ((-sizes[it], it) for it in (reversed(order) if page.reverse else order))
    if page.cursor is not None:
        last: Key = page.start(Key, (0.0, ""))
        ranking = (it for it in ranking if (it < last if page.reverse else it > last))

    def answer(key: Key) -> Work[TrustAnswer | None]:
        found = yield from views.trust.answer(key[1])
        return found if page.alarm in (None, *found.alarms) else None

    return (yield from paginate(page, ranking, answer))


def _sizes(views: Views, order: str, agents: list[str]) -> Work[dict[str, float]]:
    if order == "weight":
        return (yield from views.trust.weights(agents))
    sizes = dict.fromkeys(agents, 0.0)
    if measure := _MEASURES.get(order):
        for agent in agents:
            sizes[agent] = measure((yield from views.trust.answer(agent)))
            yield
    return sizes
