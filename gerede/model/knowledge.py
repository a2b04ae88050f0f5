"""Who knows what. An agent knows a fact that it announced, absorbed or was delivered."""

from collections.abc import Callable, Iterator, Mapping
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple, get_args

from msgspec import Raw, Struct

from gerede.model.fold import Fold, on_since
from gerede.model.limits import MAX_LISTED, shortened
from gerede.records.kinds import Absorption, Announcement, Delivery, Listener, Receipt, Record
from gerede.records.subjects import FACT, GROUP, LINEAGE, ROSTER
from gerede.records.values import NULL
from gerede.replies import FactAnswer, KnowsAnswer, LineageItem, Reason

# With several announcements of a fact, the one that got furthest gives the reason.
_PROGRESS = get_args(Reason)
# In place of a listener record.
_OWN_WORD = ""
# JSON takes integers of 64 bits.
_WORD_BITS = 60

# Announcers' weights. None stands for one that is muted.
Weights = Mapping[str, float | None]
# Fetches an announcement's body by its id. A fold that kept them all would outgrow memory.
Bodies = Callable[[str], Raw]


class Seat(Struct):
    """An agent's place in a group."""

    # By id: whether each of its listener records joined or left.
    moves: dict[str, bool]
    latest: Listener

    def joined(self) -> str:
        """The id that began its present stay, or NEVER. Registering again is no new stay."""
        return on_since(self.moves)

    def due_after(self) -> str:
        """Announcements with a greater id are due to it on every node's reckoning."""
        return "" if self.latest.listening and self.latest.catch_up else self.joined()

    def refuses(self, weight: float | None) -> bool:
        return weight is None or weight < (self.latest.min_weight or 0.0)


class Group(Fold):
    """A group's listeners and announcements. Only `newest` is kept, for ids that must follow it."""

    family = GROUP

    def add(self, record: Record) -> None:
        pass


class Roster(Fold):
    """Who listens to a group."""

    family = ROSTER

    seats: dict[str, Seat] = {}
    # Whether any listener has ever asked for a least weight.
    choosy: bool = False

    def add(self, record: Record) -> None:
        if isinstance(record, Listener):
            seat = self.seats.setdefault(record.about, Seat({}, record))
            seat.moves[record.id] = record.listening
            self.choosy |= bool(record.min_weight)
            if record.id > seat.latest.id:
                seat.latest = record

    def has_seated(self, agent: str, listener: str) -> bool:
        """Whether a listener record stands, and with it the deliveries that rest on it."""
        return agent in self.seats and listener in self.seats[agent].moves


class Way(NamedTuple):
    """One way in which an agent came to know a fact."""

    since: str
    source: str
    announcement: str | None


class Told(NamedTuple):
    source: str
    group: str
    # The number of its body within the fact, or 0 if it has none.
    body: int


class Heard(Struct, array_like=True, gc=False):
    """What has reached an agent through one listener record, or by its own word.

    It takes a bit for each body, so a status that is announced all day stays small.
    """

    listener: str
    group: str
    # By announcer.
    first: dict[str, Way] = {}
    latest: str = ""
    bodies: dict[int, int] = {}

    def add(self, way: Way, announcement: str, body: int) -> None:
        first = self.first.get(way.source)
        if first is None or way < first:
            self.first[way.source] = way
        self.latest = max(self.latest, announcement)
        word, bit = divmod(body, _WORD_BITS)
        self.bodies[word] = self.bodies.get(word, 0) | 1 << bit

    def has(self, body: int) -> bool:
        word, bit = divmod(body, _WORD_BITS)
        return bool(self.bodies.get(word, 0) >> bit & 1)


class Fact(Fold):
    family = FACT

    announcements: dict[str, Told] = {}
    # By hash: the number of each body. It depends on the order of arrival, so no answer shows it.
    bodies: dict[str, int] = {}
    # By group and announcer: the id of the latest announcement.
    announcers: dict[str, dict[str, str]] = {}
    # By agent, and then by listener record and group.
    heard: dict[str, dict[str, Heard]] = {}
    # By agent: the first time that it absorbed the fact, and the id of the last.
    absorbed: dict[str, tuple[Way, str]] = {}
    # By announcement, while that is lacking: its deliveries, as (id, agent, listener record).
    early: dict[str, list[tuple[str, str, str]]] = {}

    def add(self, record: Record) -> None:
        id, source = record.id, record.source
        if isinstance(record, Delivery):
            self._hear(record.announcement, id, source, record.listener)
        elif isinstance(record, Announcement):
            self.announcements[id] = Told(source, record.group, self._number(record.body))
            latest = self.announcers.setdefault(record.group, {})
            latest[source] = max(latest.get(source, ""), id)
            for made in ((id, source, _OWN_WORD), *self.early.pop(id, ())):
                self._hear(id, *made)
        elif isinstance(record, Absorption):
            way = Way(id, source, None)
            first, last = self.absorbed.get(record.about, (way, id))
            self.absorbed[record.about] = min(first, way), max(last, id)

    def _number(self, body: Raw) -> int:
        if body == NULL:
            return 0
        hash = blake2b(body, digest_size=8).hexdigest()
        return self.bodies.setdefault(hash, len(self.bodies) + 1)

    def _hear(self, announcement: str, id: str, agent: str, listener: str) -> None:
        if (told := self.announcements.get(announcement)) is None:
            self.early.setdefault(announcement, []).append((id, agent, listener))
            return
        routes = self.heard.setdefault(agent, {})
        if (heard := routes.get(route := listener + told.group)) is None:
            heard = routes[route] = Heard(listener, told.group)
        heard.add(Way(id, told.source, announcement), announcement, told.body)

    def last_words(self) -> dict[str, str]:
        """By announcer: the id of its latest announcement, to whichever group."""
        return dict(sorted(it for latest in self.announcers.values() for it in latest.items()))

    def _standing(self, agent: str, rosters: Mapping[str, Roster], weights: Weights) -> list[Heard]:
        """A muted agent's announcement does not even count as its own knowledge."""
        return [
            it
            for it in self.heard.get(agent, {}).values()
            if (
                weights.get(agent, 1.0) is not None
                if it.listener == _OWN_WORD
                else rosters[it.group].has_seated(agent, it.listener)
            )
        ]

    def _ways(self, agent: str, standing: list[Heard]) -> Iterator[Way]:
        if agent in self.absorbed:
            yield self.absorbed[agent][0]
        for heard in standing:
            yield from heard.first.values()

    def knows(
        self,
        agent: str,
        fact: str,
        announcer: str | None,
        rosters: Mapping[str, Roster],
        weights: Weights,
    ) -> KnowsAnswer:
        ways = self._ways(agent, self._standing(agent, rosters, weights))
        if announcer is not None:
            ways = (way for way in ways if way.announcement and way.source == announcer)
        if first := min(ways, default=None):
            return KnowsAnswer(agent, fact, True, first.source, first.since, None)
        reason = self._reason(agent, announcer, rosters, weights)
        return KnowsAnswer(agent, fact, False, None, None, reason)

    def _reason(
        self, agent: str, announcer: str | None, rosters: Mapping[str, Roster], weights: Weights
    ) -> Reason:
        reasons: list[Reason] = ["not_announced"]
        for group, latest in self.announcers.items():
            seat = rosters[group].seats.get(agent)
            for source, id in latest.items():
                if announcer in (None, source):
                    reasons.append(_held_up(seat, id, weights[source]))
        return max(reasons, key=_PROGRESS.index)

    def answer(
        self,
        fact: str,
        announcer: str | None,
        group: str | None,
        rosters: Mapping[str, Roster],
        weights: Weights,
        body_of: Bodies,
    ) -> FactAnswer:
        """Of the announcements by `announcer` and to `group`, or of all."""
        asked = [
            id
            for name, latest in self.announcers.items()
            for source, id in latest.items()
            if group in (None, name) and announcer in (None, source)
        ]
        heeded = [id for id in asked if weights[self.announcements[id].source] is not None]
        told = self.announcements[shown := max(heeded)] if heeded else None
        involved = self.heard.keys() | self.absorbed.keys()
        knowing = (
            it for it in sorted(involved) if self.knows(it, fact, announcer, rosters, weights)
        )
        known_by = list(islice(knowing, MAX_LISTED + 1))
        # What only the muted have announced is withheld from all who would have heard it.
        listeners, lacking = self._lacking(heeded or asked, rosters, weights)
        awaiting, withheld, missed = (
            sorted(agent for agent, why in lacking.items() if why == reason)
            for reason in ("awaiting_delivery", "withheld", "joined_later")
        )
        return FactAnswer(
            fact=fact,
            announced=told is not None,
            body=body_of(shown) if told else NULL,
            source=told.source if told else None,
            group=told.group if told else None,
            known_by=known_by[:MAX_LISTED],
            awaiting=awaiting[:MAX_LISTED],
            withheld=withheld[:MAX_LISTED],
            missed=missed[:MAX_LISTED],
            everyone_knows=bool(told and listeners and not lacking),
            truncated=shortened(known_by, awaiting, withheld, missed),
        )

    def _lacking(
        self, ids: list[str], rosters: Mapping[str, Roster], weights: Weights
    ) -> tuple[set[str], dict[str, Reason]]:
        """Who listens where these were announced, and why each lacks the latest one's body."""
        listeners, lacking = set(), dict[str, Reason]()
        body = self.announcements[latest := max(ids)].body if ids else 0

        def has_it(agent: str) -> bool:
            for it in self._standing(agent, rosters, weights):
                if not body or it.has(body):
                    return True
            # To have learnt it by itself since is as good as to have been told.
            return agent in self.absorbed and (not body or self.absorbed[agent][1] > latest)

        for id in ids:
            source, group, own_body = self.announcements[id]
            for agent, seat in rosters[group].seats.items():
                if not seat.latest.listening:
                    continue
                if agent in lacking or not (agent in listeners or has_it(agent)):
                    is_same = own_body == body
                    why = _held_up(seat, id, weights[source]) if is_same else "joined_later"
                    lacking[agent] = max(lacking.get(agent, why), why, key=_PROGRESS.index)
                listeners.add(agent)
        return listeners, lacking

    def lineage_item(
        self, agent: str, fact: str, rosters: Mapping[str, Roster], body_of: Bodies
    ) -> LineageItem | None:
        """The fact as the agent has it: never with a body that did not reach it."""
        standing = self._standing(agent, rosters, {})
        if (first := min(self._ways(agent, standing), default=None)) is None:
            return None
        heard = max((it.latest for it in standing), default="")
        body, told = (body_of(heard), self.announcements[heard].source) if heard else (NULL, None)
        return LineageItem(fact, first.source, first.since, body, told)


def _held_up(seat: Seat | None, announcement: str, weight: float | None) -> Reason:
    """Why an announcement has not been delivered to a seat."""
    if not seat or not seat.latest.listening:
        return "not_listening"
    if announcement < seat.due_after():
        return "joined_later"
    return "withheld" if seat.refuses(weight) else "awaiting_delivery"


class Lineage(Fold):
    """The facts that an agent may know. Whether it does is for each `Fact` to say."""

    family = LINEAGE

    facts: set[str] = set()
    # The ids of deliveries without a receipt, and of those whose receipt came first.
    unread: set[str] = set()
    read_early: set[str] = set()

    def add(self, record: Record) -> None:
        if isinstance(record, Delivery) and record.id not in self.read_early:
            self.unread.add(record.id)
        elif isinstance(record, Receipt):
            self.read_early.update(it for it in record.deliveries if it not in self.unread)
            self.unread.difference_update(record.deliveries)
        if fact := getattr(record, "fact", None):
            self.facts.add(fact)
