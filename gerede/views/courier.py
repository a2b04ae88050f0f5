"""Finds the deliveries that this node owes to the agents who listen here.

For each of them it keeps a *post*: how far along the group's announcements, in order of arrival,
nothing is owed. A post moves past an announcement only once its delivery has been seen in the
store, so a failed commit or a crash loses none.

Posts that are near each other go through the announcements together, as a *round*. The foremost
round goes first, so an agent with much to catch up on holds up no other.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import filterfalse
from math import inf

import apsw
import msgspec

from gerede.index.index import KIND_TERMS, Change
from gerede.index.versions import Tracked
from gerede.model.knowledge import Roster, Seat
from gerede.records.kinds import Announcement, Delivery, Listener, Record
from gerede.records.subjects import GROUP, name_of, subject
from gerede.views.facts import announcer_weight, first_deliveries
from gerede.views.views import Views
from gerede.work import Work

MAX_BATCH = 2048
# How far a round goes in one visit.
_ROUND_RECORDS = 256
_SEATS_PER_STEP = 256
# With a group's name, the key of its posts.
_POSTS = "?posts "
# A group's listeners are filed with its announcements, and may be many more.
_TOLD = KIND_TERMS[Announcement]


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
        return seq > self.through and (came_later or announcement.id > self.due_after)


class Courier:
    def __init__(self, db: apsw.Connection, views: Views, nodes: Collection[str]) -> None:
        """`nodes` are the names under which agents may have begun to listen here."""
        self._db = db
        self._views = views
        self._nodes = nodes
        db.execute("CREATE TABLE IF NOT EXISTS post(name TEXT PRIMARY KEY, posts BLOB)")
        # After a start, any group may be owed something, so all are visited once.
        self._listed = False
        # In the order of their turns.
        self._stirred: dict[str, None] = {}
        # By group: its last visit, if that held something back. It is due again once outdated.
        self._withholding: dict[str, Tracked[tuple[bool, bool]]] = {}

    @property
    def has_work(self) -> bool:
        return bool(self._stirred) or not self._listed

    def apply(self, change: Change) -> None:
        # By group: who may be owed more than its post says. None stands for everyone.
        unsettled: dict[str, set[str | None]] = {}
        for _, it, _, is_live in change.flips:
            if isinstance(it, Listener | Delivery):
                agent = it.about if isinstance(it, Listener) else it.source
                unsettled.setdefault(it.group, set()).add(agent)
            # An announcement that is taken back leaves nobody owed more.
            elif isinstance(it, Announcement) and is_live:
                unsettled.setdefault(it.group, set()).add(None)
        for group, agents in unsettled.items():
            posts = {} if None in agents else self._stored(group)
            self._store(group, {name: it for name, it in posts.items() if name not in agents})
            self._views.versions.touch({_POSTS + group})
        self._stir([*unsettled, *map(name_of, change.among(GROUP))])
        holds = self._views.versions.holds
        self._stir(it for it, visit in self._withholding.items() if not holds(visit))

    def owed(self) -> Work[list[list[Record]]]:
        """Batches of deliveries to write. Write them, then call again while `has_work`.

        Only one call may be under way at a time.
        """
        if not self._listed:
            for term in self._views.index.terms(GROUP):
                self._stir([name_of(term)])
                yield
            self._listed = True
        deliveries: list[Record] = []
        for group in list(self._stirred):
            del self._stirred[group]
            finished = False
            try:
                finished = yield from self._visit(group, deliveries)
            finally:
                if not finished:
                    self._stir([group])
            if len(deliveries) >= MAX_BATCH:
                break
            yield
        return [deliveries[at : at + MAX_BATCH] for at in range(0, len(deliveries), MAX_BATCH)]

    def _stir(self, groups: Iterable[str]) -> None:
        self._stirred.update(dict.fromkeys(sorted(groups)))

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
        seats: dict[str, Seat] = {}
        posts, stored = dict[str, _Post](), self._stored(group)
        weights: dict[str, float | None] = {}
        for count, agent in enumerate(sorted(roster.seats), 1):
            seat = roster.seats[agent]
            if seat.latest.listening and seat.latest.node in self._nodes:
                # Copied, as an agent may move or leave while this pauses.
                seats[agent] = seat = Seat(dict(seat.moves), seat.latest)
                post = stored.get(agent)
                if post is None or post.due_after != seat.due_after():
                    post = self._open(seat)
                for source in list(post.withheld):
                    if not seat.refuses((yield from self._weight(source, roster, weights))):
                        post.through = min(post.through, post.withheld.pop(source))
                posts[agent] = post
            if count % _SEATS_PER_STEP == 0:
                yield
        if not posts:
            return True, False

        weigh = partial(self._weight, roster=roster, known=weights)
        for members in reversed(self._rounds(group, posts)):
            yield from self._go_round(group, members, seats, weigh, deliveries)
        if not posts_version.is_past:
            self._store(group, posts)
        more = self._announced(group, min(it.through for it in posts.values()), 1)
        return not more, any(post.withheld for post in posts.values())

    def _rounds(self, group: str, posts: dict[str, _Post]) -> list[dict[str, _Post]]:
        """The hindmost first."""
        rounds, reach = list[dict[str, _Post]](), -1.0
        for agent, post in sorted(posts.items(), key=lambda it: it[1].through):
            if post.through > reach:
                ahead = self._announced(group, post.through, _ROUND_RECORDS)
                reach = ahead[-1] - 1 if len(ahead) == _ROUND_RECORDS else inf
                rounds.append({})
            rounds[-1][agent] = post
        return rounds

    def _announced(self, group: str, after: int, limit: int) -> list[int]:
        return self._views.index.seqs(subject(GROUP, group), after, limit, _TOLD)

    def _go_round(
        self,
        group: str,
        posts: dict[str, _Post],
        seats: dict[str, Seat],
        weigh: Callable[[str], Work[float | None]],
        deliveries: list[Record],
    ) -> Work[None]:
        """Adds what the next announcements owe, and moves each post up to the first that does."""
        views, after = self._views, min(post.through for post in posts.values())
        page = views.index.select(subject(GROUP, group), after, views.lens, _ROUND_RECORDS, _TOLD)
        owing: dict[str, int] = {}
        through = page.through
        for seq, told in zip(page.seqs, page.records, strict=True):
            if len(deliveries) >= MAX_BATCH:
                through = seq - 1
                break
            assert isinstance(told, Announcement)
            due = [it for it, post in posts.items() if it != told.source and post.is_due(seq, told)]
            weight = yield from weigh(told.source)
            delivered = yield from first_deliveries(views, told, due)
            for count, agent in enumerate(filterfalse(delivered.__contains__, due), 1):
                if seats[agent].refuses(weight):
                    withheld = posts[agent].withheld
                    withheld[told.source] = min(withheld.get(told.source, seq), seq - 1)
                else:
                    owing.setdefault(agent, seq - 1)
                    deliveries.append(_delivery(told, seats[agent]))
                if count % _SEATS_PER_STEP == 0:
                    yield
            yield
        for agent, post in posts.items():
            post.through = max(post.through, owing.get(agent, through))

    def _weight(
        self, source: str, roster: Roster, known: dict[str, float | None]
    ) -> Work[float | None]:
        if source not in known:
            known[source] = yield from announcer_weight(self._views, source, roster.choosy)
        return known[source]

    def _stored(self, group: str) -> dict[str, _Post]:
        stored = self._db.execute("SELECT posts FROM post WHERE name = ?", (group,)).get
        return msgspec.json.decode(stored or b"{}", type=dict[str, _Post])

    def _store(self, group: str, posts: dict[str, _Post]) -> None:
        self._db.execute("REPLACE INTO post VALUES (?, ?)", (group, msgspec.json.encode(posts)))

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
