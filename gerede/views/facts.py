"""A fact, with all else that decides who knows it."""

from typing import NamedTuple

from gerede.model.agents import Restraints
from gerede.model.knowledge import Fact, Roster
from gerede.records.values import veil
from gerede.views.views import Views
from gerede.work import Work


class Circulation(NamedTuple):
    """A fact, the groups that it was announced to, and its announcers' weights."""

    fact: Fact
    rosters: dict[str, Roster]
    weights: dict[str, float | None]


def circulation(views: Views, name: str, weighed: bool) -> Work[Circulation]:
    rosters: dict[str, Roster] = {}
    weights: dict[str, float | None] = {}
    while True:
        fold = yield from views.folds.of(Fact, name)
        groups = fold.announcers.keys() - rosters.keys()
        sources = set[str]().union(*fold.announcers.values()) - set(weights) if weighed else set()
        if not groups and not sources:
            return Circulation(fold, rosters, weights)
        for group in sorted(groups):
            rosters[group] = yield from views.folds.of(Roster, group)
        # Where no listener asks for a weight, a fact never has to wait for a rating.
        choosy = any(roster.choosy for roster in rosters.values())
        for source in sorted(sources):
            weights[source] = yield from announcer_weight(views, source, choosy)


def announcer_weight(views: Views, source: str, needed: bool) -> Work[float | None]:
    """None if the source is muted. Otherwise its weight or, if that is not needed, 1."""
    if (yield from views.folds.of(Restraints, veil(source))).muted:
        return None
    return (yield from views.trust.weights((source,)))[source] if needed else 1.0
