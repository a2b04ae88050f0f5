"""A fact, with all else that decides who knows it."""

from collections.abc import Collection
from typing import NamedTuple

from gerede.model.knowledge import Fact, Roster
from gerede.records.kinds import Absorption, Announcement, Delivery, Record
from gerede.records.subjects import DELIVERED, FACT, LINEAGE, subject
from gerede.records.values import NULL
from gerede.replies import LineageItem
from gerede.views.views import Views
from gerede.work import Work

# For so few agents, looking up each one's deliveries costs less than reading everyone's.
_FEW_AGENTS = 4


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
    if (yield from views.trust.is_muted(source)):
        return None
    return (yield from views.trust.weights((source,)))[source] if needed else 1.0


def first_deliveries(
    views: Views, announcement: Announcement, agents: Collection[str]
) -> Work[dict[str, str]]:
    """By agent, for these at least: the id of its first delivery whose listener record stands."""
    roster = yield from views.folds.of(Roster, announcement.group)
    first: dict[str, str] = {}

    def visit(records: list[Record]) -> None:
        for it in records:
            assert isinstance(it, Delivery)
            if it.fact == announcement.fact and roster.has_seated(it.source, it.listener):
                first[it.source] = min(first.get(it.source, it.id), it.id)

    for also in [subject(LINEAGE, it) for it in agents] if len(agents) <= _FEW_AGENTS else [""]:
        yield from views.index.scan(subject(DELIVERED, announcement.id), views.lens, visit, also)
    return first


def brought_by(views: Views, record: Record) -> Work[LineageItem | None]:
    """The fact that a record brought to an agent, unless it has none or came in vain."""
    if isinstance(record, Announcement):
        return LineageItem(record.fact, record.source, record.id, record.body, record.source)
    if isinstance(record, Absorption):
        return LineageItem(record.fact, record.source, record.id, NULL)
    if not isinstance(record, Delivery):
        return None
    seqs = [it.seq for it in views.index.register.with_id(record.announcement)[:1]]
    told = next(iter(views.index.read(seqs, views.lens).records), None)
    if not isinstance(told, Announcement) or told.fact != record.fact:
        views.versions.note(subject(FACT, record.fact))
        return None
    if (yield from first_deliveries(views, told, [record.source])).get(record.source) != record.id:
        return None
    return LineageItem(record.fact, told.source, record.id, told.body, told.source)
