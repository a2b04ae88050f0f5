"""Finds the deliveries that this node owes to the agents who listen here.

For each of them it keeps a *post*: how far along the group's announcements, in order of arrival,
nothing is owed. A post moves past an announcement only once its delivery has been seen in the
store, so a failed commit or a crash loses none.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import apsw
import msgspec

from gerede.index.index import Change
from gerede.index.versions import Tracked
from gerede.model.knowledge import Roster, Seat
from gerede.records.kinds import Announcement, Delivery, Record
from gerede.records.subjects import GROUP, name_of, subject
from gerede.views.facts import announcer_weight, circulation
from gerede.views.views import Views
from gerede.work import Work

MAX_BATCH = 2048
# With a group's name, the key of its posts.
_POSTS = "?posts "


@dataclass(slots=True)
class _Post:
    # The post is void if the seat's `due_after` is no longer this.
    due_after: str
    # What arrived after this seq is due whatever its id: the agent was already listening here.
    arrived: int | None
    through: int
    # By announcer: the seq before the first announcement that was held back.
    withheld: dict[str, int] = field(default_factory=dict)

    def is_due(self, seq: int, announcement: Announcement) -> bool:
        came_later = self.arrived is not None and seq > self.arrived
        return came_later or announcement.id > self.due_after


class Courier:
    def __init__(self, db: apsw.Connection, views: Views, nodes: Collection[str]) -> None:
        """`nodes` are the names under which agents may have begun to listen here."""
        self._db = db
        self._views = views
        self._nodes = nodes
        db.execute("CREATE TABLE IF NOT EXISTS post(name TEXT PRIMARY KEY, posts BLOB)")
        # After a start, any group may be owed something, so all are visited once.
        self._listed = False
        self._stirred: set[str] = set()
        # By group: its last visit, if that held something back. It is due again once outdated.
        self._withholding: dict[str, Tracked[tuple[bool, bool]]] = {}

    @property
    def has_work(self) -> bool:
        return bool(self._stirred) or not self._listed

    def apply(self, change: Change) -> None:
        for _, record, _, is_live in change.flips:
            # An announcement that is taken back leaves nobody owed more.
            group = getattr(record, "group", None)
            if group and (is_live or not isinstance(record, Announcement)):
                self._db.execute("DELETE FROM post WHERE name = ?", (group,))
                self._views.versions.touch({_POSTS + group})
                self._stirred.add(group)
        self._stirred.update(map(name_of, change.among(GROUP)))
        holds = self._views.versions.holds
        self._stirred.update(it for it, visit in self._withholding.items() if not holds(visit))

    def owed(self) -> Work[list[Record]]:
        """A batch of deliveries to write. Write them, then call again while `has_work`.

        Only one call may be under way at a time.
        """
        if not self._listed:
            for term in self._views.index.terms(GROUP):
                self._stirred.add(name_of(term))
                yield
            self._listed = True
        deliveries: list[Record] = []
        for group in sorted(self._stirred):
            self._stirred.discard(group)
            finished = False
            try:
                finished = yield from self._visit(group, deliveries)
            finally:
                if not finished:
                    self._stirred.add(group)
            if len(deliveries) >= MAX_BATCH:
                break
            yield
        return deliveries

    def _visit(self, group: str, deliveries: list[Record]) -> Work[bool]:
        """Adds what is owed in one group. True if nothing is."""
        versions = self._views.versions
        self._withholding.pop(group, None)
        visit = yield from versions.track(self._go_through(group, deliveries))
        is_done, withholds = visit.value
        if withholds:
            self._withholding[group] = visit
        return is_done and (not withholds or versions.holds(visit))

    def _go_through(self, group: str, deliveries: list[Record]) -> Work[tuple[bool, bool]]:
        """Whether nothing is owed, and whether anything is held back."""
        views, posts_version = self._views, self._views.versions.of(_POSTS + group)
        roster = yield from views.folds.of(Roster, group)
        seats = {
            # Copied, as an agent may move or leave while this pauses.
            agent: Seat(dict(seat.moves), seat.latest)
            for agent, seat in roster.seats.items()
            if seat.latest.listening and seat.latest.node in self._nodes
        }
        if not seats:
            return True, False
        posts = self._load(group, seats)
        weights: dict[str, float | None] = {}
        for agent, post in posts.items():
            for source in list(post.withheld):
                if not seats[agent].refuses((yield from self._weight(source, roster, weights))):
                    post.through = min(post.through, post.withheld.pop(source))

        after = min(post.through for post in posts.values())
        page = views.index.select(subject(GROUP, group), after, views.lens)
        owing: dict[str, int] = {}
        through = page.through
        for seq, announcement in zip(page.seqs, page.records, strict=True):
            if len(deliveries) >= MAX_BATCH:
                through = seq - 1
                break
            if not isinstance(announcement, Announcement):
                continue
            weight = yield from self._weight(announcement.source, roster, weights)
            fact, rosters, _ = yield from circulation(views, announcement.fact, False)
            for agent, post in posts.items():
                if seq <= post.through or agent == announcement.source:
                    continue
                if not post.is_due(seq, announcement):
                    continue
                if fact.delivered(agent, announcement.id, rosters):
                    continue
                if seats[agent].refuses(weight):
                    earlier = post.withheld.get(announcement.source, seq)
                    post.withheld[announcement.source] = min(earlier, seq - 1)
                    continue
                owing.setdefault(agent, seq - 1)
                if len(deliveries) < MAX_BATCH:
                    deliveries.append(_delivery(announcement, seats[agent]))
            yield

        for agent, post in posts.items():
            post.through = max(post.through, owing.get(agent, through))
        if not posts_version.is_past:
            self._db.execute("REPLACE INTO post VALUES (?, ?)", (group, msgspec.json.encode(posts)))
        more = views.index.seqs(subject(GROUP, group), through, 1)
        return not (owing or more), any(post.withheld for post in posts.values())

    def _weight(
        self, source: str, roster: Roster, known: dict[str, float | None]
    ) -> Work[float | None]:
        if source not in known:
            known[source] = yield from announcer_weight(self._views, source, roster.choosy)
        return known[source]

    def _load(self, group: str, seats: dict[str, Seat]) -> dict[str, _Post]:
        stored = self._db.execute("SELECT posts FROM post WHERE name = ?", (group,)).get
        known = msgspec.json.decode(stored or b"{}", type=dict[str, _Post])
        posts = {}
        for agent in sorted(seats):
            post = known.get(agent)
            fits = post is not None and post.due_after == seats[agent].due_after()
            posts[agent] = post if post and fits else self._open(seats[agent])
        return posts

    def _open(self, seat: Seat) -> _Post:
        due_after, index = seat.due_after(), self._views.index
        for id in (due_after, seat.latest.id):
            # Order of arrival means nothing for a record that came back in a catch-up.
            if id and index.log.place(seq := index.register.with_id(id)[0].seq).local:
                # Its id is above all that the group had then, so nothing earlier is due.
                return _Post(due_after, seq, seq if id == due_after else 0)
        return _Post(due_after, None, 0)


def _delivery(announcement: Announcement, seat: Seat) -> Delivery:
    return Delivery(
        source=seat.latest.about,
        fact=announcement.fact,
        group=announcement.group,
        announcement=announcement.id,
        listener=seat.latest.id,
    )
