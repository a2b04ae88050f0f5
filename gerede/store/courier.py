"""Finds the deliveries that this node owes to the agents who listen here.

For each of them it keeps a *post*: how far along the group's announcements, in order of arrival,
nothing is owed. A post moves past an announcement only once its delivery has been seen in the
store, so a failed commit or a crash loses none.
"""

from dataclasses import dataclass, field

import apsw
import msgspec

from gerede.model.knowledge import Roster, Seat
from gerede.records.kinds import Announcement, Delivery, Listener, Record
from gerede.records.subjects import GROUP, name_of, subject
from gerede.store.answers import announcer_weight, hearsay
from gerede.store.index import Change
from gerede.store.views import Views
from gerede.store.work import Work

MAX_BATCH = 2048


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
    def __init__(self, db: apsw.Connection, views: Views, node: str) -> None:
        self._db = db
        self._views = views
        self._node = node
        db.execute("CREATE TABLE IF NOT EXISTS post(name TEXT PRIMARY KEY, posts BLOB)")
        # After a start, any group may be owed something, so all are visited once.
        self._listed = False
        self._stirred: set[str] = set()
        self._withholding: set[str] = set()
        self._epoch = views.epoch
        self._resets = 0

    @property
    def has_work(self) -> bool:
        return bool(self._stirred) or not self._listed

    def apply(self, change: Change) -> None:
        for _, record, _, is_live in change.flips:
            # An announcement that is taken back leaves nobody owed more.
            if isinstance(record, Listener | Delivery) or (
                is_live and isinstance(record, Announcement)
            ):
                self._db.execute("DELETE FROM post WHERE name = ?", (record.group,))
                self._stirred.add(record.group)
                self._resets += 1
        if not change.kinds.isdisjoint((Announcement, Listener)):
            self._stirred.update(name_of(it) for it in change.touched if it[0] == GROUP)
        if self._epoch != self._views.epoch:
            self._epoch = self._views.epoch
            self._stirred |= self._withholding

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
        views, resets, epoch = self._views, self._resets, self._views.epoch
        roster = yield from views.files.roster(group)
        seats = {
            # Copied, as an agent may move or leave while this pauses.
            agent: Seat(dict(seat.moves), seat.latest)
            for agent, seat in roster.seats.items()
            if seat.latest.listening and seat.latest.node == self._node
        }
        if not seats:
            return True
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
            fact, rosters, _ = yield from hearsay(views, announcement.fact, False)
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
        if resets == self._resets:
            self._db.execute("REPLACE INTO post VALUES (?, ?)", (group, msgspec.json.encode(posts)))
        withholding = any(post.withheld for post in posts.values())
        (self._withholding.add if withholding else self._withholding.discard)(group)
        outdated = withholding and epoch != views.epoch
        more = views.index.seqs(subject(GROUP, group), through, 1)
        return not (owing or more or outdated)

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
            if id and index.log.is_local(seq := index.standing.with_id(id)[0].seq):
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
