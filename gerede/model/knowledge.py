"""Who knows what. An agent knows a fact that it announced, absorbed or was delivered."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, get_args

from msgspec import Raw, Struct

from gerede.model.fold import Fold, on_since
from gerede.model.limits import MAX_LISTED, shortened
from gerede.records.kinds import Absorption, Announcement, Delivery, Listener, Record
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


class Told(NamedTuple):
    source: str
    group: str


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
            self.announcements[id] = Told(source, record.group)
            latest = self.announcers.setdefault(record.group, {})
            latest[source] = max(latest.get(source, ""), id)
            self.first_hand.setdefault(source, []).append(Way(id, source, id))
        elif isinstance(record, Absorption):
            self.first_hand.setdefault(record.about, []).append(Way(id, source, None))
        elif isinstance(record, Delivery):
            made = self.deliveries.setdefault(source, {}).setdefault(record.announcement, [])
            made.append((id, record.listener))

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

    def knows(
        self,
        agent: str,
        fact: str,
        announcer: str | None,
        rosters: Mapping[str, Roster],
        weights: Weights,
    ) -> KnowsAnswer:
        ways = self.ways(agent, rosters)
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
                if announcer not in (None, source):
                    continue
                if not seat or not seat.latest.listening:
                    reasons.append("not_listening")
                elif id < seat.due_after():
                    reasons.append("joined_later")
                elif seat.refuses(weights[source]):
                    reasons.append("withheld")
                else:
                    reasons.append("awaiting_delivery")
        return max(reasons, key=_PROGRESS.index)

    def answer(
        self, fact: str, rosters: Mapping[str, Roster], weights: Weights, body_of: Bodies
    ) -> FactAnswer:
        involved = self.first_hand.keys() | self.deliveries.keys()
        known_by = {agent for agent in involved if any(self.ways(agent, rosters))}
        listeners = {agent for group in self.announcers for agent in rosters[group].seats}
        awaiting = sorted(
            agent
            for agent in listeners - known_by
            if self._reason(agent, None, rosters, weights) == "awaiting_delivery"
        )
        announced = bool(self.announcements)
        return FactAnswer(
            fact=fact,
            announced=announced,
            body=body_of(max(self.announcements)) if announced else NULL,
            known_by=sorted(known_by)[:MAX_LISTED],
            awaiting=awaiting[:MAX_LISTED],
            everyone_knows=announced and not awaiting,
            truncated=shortened(known_by, awaiting),
        )

    def lineage_item(
        self, agent: str, fact: str, rosters: Mapping[str, Roster], body_of: Bodies
    ) -> LineageItem | None:
        """The fact as the agent has it: never with a body that did not reach it."""
        ways = list(self.ways(agent, rosters))
        if not ways:
            return None
        heard = max((way.announcement or "" for way in ways), default="")
        first = min(ways)
        body = body_of(heard) if heard else NULL
        return LineageItem(fact, first.source, first.since, body)

    def brought_by(
        self, record: Record, rosters: Mapping[str, Roster], body_of: Bodies
    ) -> LineageItem | None:
        """The fact as one of its records brought it to an agent, unless that was in vain."""
        if isinstance(record, Announcement | Absorption):
            body = record.body if isinstance(record, Announcement) else NULL
            return LineageItem(record.fact, record.source, record.id, body)
        assert isinstance(record, Delivery)
        if self.delivered(record.source, record.announcement, rosters) != record.id:
            return None
        announcer = self.announcements[record.announcement].source
        return LineageItem(record.fact, announcer, record.id, body_of(record.announcement))


class Lineage(Fold):
    """The facts that an agent may know. Whether it does is for each `Fact` to say."""

    family = LINEAGE

    facts: set[str] = set()

    def add(self, record: Record) -> None:
        if fact := getattr(record, "fact", None):
            self.facts.add(fact)
