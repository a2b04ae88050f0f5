"""Who knows what. An agent knows a fact that it announced, absorbed or was delivered."""

from collections.abc import Callable, Iterator, Mapping
from hashlib import blake2b
from typing import NamedTuple, get_args

from msgspec import Raw, Struct

from gerede.model.fold import Fold, on_since
from gerede.model.limits import MAX_LISTED, shortened
from gerede.records.kinds import Absorption, Announcement, Delivery, Listener, Receipt, Record
from gerede.records.subjects import FACT, GROUP, LINEAGE
from gerede.records.values import NULL
from gerede.replies import FactAnswer, KnowsAnswer, LineageItem, Reason

# With several announcements of a fact, the one that got furthest gives the reason.
_PROGRESS = get_args(Reason)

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


class Roster(Fold):
    """Who listens to a group."""

    family = GROUP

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


class Way(NamedTuple):
    """One way in which an agent came to know a fact."""

    since: str
    source: str
    announcement: str | None

    @property
    def is_own_word(self) -> bool:
        return self.since == self.announcement


class Told(NamedTuple):
    source: str
    group: str
    # A hash of its body, or nothing if it has none.
    body: str


class Fact(Fold):
    family = FACT

    announcements: dict[str, Told] = {}
    # By group and announcer: the id of the latest announcement.
    announcers: dict[str, dict[str, str]] = {}
    # By agent: what it announced or absorbed.
    first_hand: dict[str, list[Way]] = {}
    # By agent and announcement: its deliveries, as (id, id of the listener record).
    deliveries: dict[str, dict[str, list[tuple[str, str]]]] = {}

    def add(self, record: Record) -> None:
        id, source = record.id, record.source
        if isinstance(record, Announcement):
            self.announcements[id] = Told(source, record.group, _hash(record.body))
            latest = self.announcers.setdefault(record.group, {})
            latest[source] = max(latest.get(source, ""), id)
            self.first_hand.setdefault(source, []).append(Way(id, source, id))
        elif isinstance(record, Absorption):
            self.first_hand.setdefault(record.about, []).append(Way(id, source, None))
        elif isinstance(record, Delivery):
            made = self.deliveries.setdefault(source, {}).setdefault(record.announcement, [])
            made.append((id, record.listener))

    def last_words(self) -> dict[str, str]:
        """By announcer: the id of its latest announcement, to whichever group."""
        return dict(sorted(it for latest in self.announcers.values() for it in latest.items()))

    def delivered(self, agent: str, announcement: str, rosters: Mapping[str, Roster]) -> str | None:
        """The id of the first delivery whose announcement and listener record both stand."""
        made = self.deliveries.get(agent, {}).get(announcement)
        if not made or announcement not in self.announcements:
            return None
        seat = rosters[self.announcements[announcement].group].seats.get(agent)
        return min((id for id, listener in made if seat and listener in seat.moves), default=None)

    def ways(self, agent: str, rosters: Mapping[str, Roster]) -> Iterator[Way]:
        yield from self.first_hand.get(agent, ())
        for announcement in self.deliveries.get(agent, ()):
            if since := self.delivered(agent, announcement, rosters):
                yield Way(since, self.announcements[announcement].source, announcement)

    def _heeded(self, agent: str, rosters: Mapping[str, Roster], weights: Weights) -> Iterator[Way]:
        """A muted agent's announcement does not even count as its own knowledge."""
        is_muted = weights.get(agent, 1.0) is None
        return (it for it in self.ways(agent, rosters) if not (is_muted and it.is_own_word))

    def knows(
        self,
        agent: str,
        fact: str,
        announcer: str | None,
        rosters: Mapping[str, Roster],
        weights: Weights,
    ) -> KnowsAnswer:
        ways = self._heeded(agent, rosters, weights)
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
        involved = self.first_hand.keys() | self.deliveries.keys()
        known_by = [
            it for it in sorted(involved) if self.knows(it, fact, announcer, rosters, weights)
        ]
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
        body = self.announcements[latest := max(ids)].body if ids else ""
        for id in ids:
            source, group, own_body = self.announcements[id]
            for agent, seat in rosters[group].seats.items():
                if seat.latest.listening:
                    listeners.add(agent)
                    why = (
                        _held_up(seat, id, weights[source]) if own_body == body else "joined_later"
                    )
                    lacking[agent] = max(lacking.get(agent, why), why, key=_PROGRESS.index)
        for agent in listeners:
            for way in self._heeded(agent, rosters, weights):
                if way.announcement:
                    has_it = self.announcements[way.announcement].body == body
                else:
                    # To have learnt it by itself since is as good as to have been told.
                    has_it = way.since > latest
                if has_it or not body:
                    del lacking[agent]
                    break
        return listeners, lacking

    def lineage_item(
        self, agent: str, fact: str, rosters: Mapping[str, Roster], body_of: Bodies
    ) -> LineageItem | None:
        """The fact as the agent has it: never with a body that did not reach it."""
        ways = list(self.ways(agent, rosters))
        if not ways:
            return None
        heard = max((way.announcement or "" for way in ways), default="")
        first = min(ways)
        body, told = (body_of(heard), self.announcements[heard].source) if heard else (NULL, None)
        return LineageItem(fact, first.source, first.since, body, told)

    def brought_by(
        self, record: Record, rosters: Mapping[str, Roster], body_of: Bodies
    ) -> LineageItem | None:
        """The fact as one of its records brought it to an agent, unless that was in vain."""
        if isinstance(record, Announcement):
            return LineageItem(record.fact, record.source, record.id, record.body, record.source)
        if isinstance(record, Absorption):
            return LineageItem(record.fact, record.source, record.id, NULL)
        assert isinstance(record, Delivery)
        if self.delivered(record.source, record.announcement, rosters) != record.id:
            return None
        announcer = self.announcements[record.announcement].source
        return LineageItem(
            record.fact, announcer, record.id, body_of(record.announcement), announcer
        )


def _held_up(seat: Seat | None, announcement: str, weight: float | None) -> Reason:
    """Why an announcement has not been delivered to a seat."""
    if not seat or not seat.latest.listening:
        return "not_listening"
    if announcement < seat.due_after():
        return "joined_later"
    return "withheld" if seat.refuses(weight) else "awaiting_delivery"


def _hash(body: Raw) -> str:
    return "" if body == NULL else blake2b(body, digest_size=8).hexdigest()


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
