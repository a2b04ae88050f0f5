"""A node's spaces: making and deleting them, and keeping open only those that are in use.

A named space that is closed costs an entry in the catalog. A request, a peer's frame or a visit
for its upkeep opens it again. The default space is always open.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

import apsw

from gerede.errors import Conflict, GeredeError, NotFound, Overloaded, RequestError, TooLarge
from gerede.gossip.catalog import Catalog
from gerede.gossip.effects import Now, Report
from gerede.gossip.messages import END_OF_TIME, Holding, Listed, key_of_space
from gerede.log.log import Log
from gerede.records.roles import DEFAULT_SPACE
from gerede.replies import Status
from gerede.space.directory import LOG_FILE
from gerede.space.shelf import Shelf
from gerede.space.space import Space
from gerede.sqlite import writing
from gerede.work import Bell, Blocking, Task, Turns, Wait, sleep

MAX_SPACES = 10_000
# Beyond the first number, idle ones are closed early. Beyond the second, requests are refused.
_FEW_OPEN, _MOST_OPEN = 16, 256
_IDLE_S = 15.0
# One that has just been opened is about to be used.
_SHORTEST_STAY_S = 0.3
_LOOK_S = 0.25
# Each is opened this often for its scrub, and soon after a start. Visits are spread out.
_VISIT_S, _BETWEEN_VISITS_S = 6 * 3600.0, 2.0
# For the requests in a space that is being deleted.
_GRACE_S = 1.0
_RETRY_S = 30.0


@dataclass
class _Change:
    """A space is being opened or closed."""

    over: Bell = field(default_factory=Bell)
    error: RequestError | None = None


class Spaces:
    # The host sets it, once the default space is open.
    default: Space

    def __init__(
        self,
        shelf: Shelf,
        catalog: Catalog,
        make: Callable[[Listed], Task[Space]],
        start: Callable[[Task[None]], object],
        report: Callable[[Report], object],
        clock: Callable[[], Now],
    ) -> None:
        self.catalog = catalog
        # By id, and by name.
        self.open: dict[str, Space] = {}
        self._by_name: dict[str, Space] = {}
        # By name: how each closed one was left.
        self.left: dict[str, Status] = {}
        # Until then, the catalog lacks the fingerprints of some, and peers seem to hold more.
        self.are_counted = False
        self._shelf = shelf
        self._make = make
        self._start = start
        self._report = report
        self._clock = clock
        self._changes: dict[str, _Change] = {}
        self._visits_s: dict[str, float] = {}
        self._listing = Turns()

    def __iter__(self) -> Iterator[Space]:
        """Those that are open."""
        return iter([self.default, *self.open.values()])

    @property
    def is_listing(self) -> bool:
        return self._listing.is_taken

    @property
    def is_changing(self) -> bool:
        return bool(self._changes) or self.is_listing or not self.are_counted

    def ready(self, name: str) -> Space | None:
        return self.default if name == DEFAULT_SPACE else self._by_name.get(name)

    def enter(self, name: str) -> Task[Space]:
        """Opens it if need be. Use it in a `with` at once, or it may be closed again."""
        while not (space := self.ready(name)):
            listed = self._existing(name)
            change = self._changes.get(listed.id) or self._change(listed.id, self._open(listed))
            yield Wait(change.over)
            if change.error:
                raise change.error
        return space

    def is_wanted_now(self, id: str) -> bool:
        """Whether gossip may have it opened: it exists, and there is room."""
        listed = self.catalog.named(id.partition(".")[0])
        has_room = len(self.open) + len(self._changes) < 2 * _FEW_OPEN or id in self._changes
        return bool(listed and listed.id == id and has_room and self.are_counted)

    def has_folder(self, listed: Listed) -> bool:
        return bool(listed.name) and (self._shelf.folder(listed.id) / LOG_FILE).exists()

    def create(self, name: str) -> Task[Holding]:
        def entry() -> list[Listed]:
            old = self.catalog.named(name) or Listed(key_of_space(name), 0, 0, "")
            if old.name or name == DEFAULT_SPACE:
                raise Conflict(f"there is a space {name!r} already")
            if sum(bool(it.name) for it in self.catalog) >= MAX_SPACES:
                raise TooLarge(f"a cluster has at most {MAX_SPACES:,} spaces")
            return [Listed(old.key, old.version + 1, old.ended_ms, name)]

        return Holding((yield from self.enlist(entry))[0], 0)

    def delete(self, name: str, now_ms: int) -> Task[Holding]:
        """Returns once it is off this node's disk."""

        def entry() -> list[Listed]:
            if name == DEFAULT_SPACE:
                raise Conflict("the default space cannot be deleted")
            old = self._existing(name)
            return [Listed(old.key, old.version + 1, max(now_ms, old.ended_ms), "")]

        [ended] = yield from self.enlist(entry)
        while change := self._changes.get(f"{name}.{ended.version - 1}"):
            yield Wait(change.over)
        return Holding(ended, 0)

    def enlist(self, entries: Callable[[], list[Listed]]) -> Task[list[Listed]]:
        """Takes entries into the catalog once they are on disk. Returns those that were news."""
        change, news = _Change(), list[Listed]()

        def save() -> Task[None]:
            try:
                news.extend(self.catalog.news(entries()))
                merged = {it.key: it for it in (*self.catalog, *news)}
                if news:
                    with writing():
                        yield from Blocking(partial(self._shelf.write, merged.values()))
                self._take(news)
            except RequestError as error:
                change.error = error
            change.over.ring()

        # Not in the caller's task, which may be given up between the disk and the catalog.
        self._start(self._listing.take(save()))
        yield Wait(change.over)
        if change.error:
            raise change.error
        return news

    def run(self) -> Task[None]:
        yield from self._count()
        visited_s = self._clock().monotonic_s
        while True:
            yield sleep(_LOOK_S if self.open else 4 * _LOOK_S)
            self._close_idle()
            now_s = self._clock().monotonic_s
            if self._visits_s and now_s - visited_s >= _BETWEEN_VISITS_S:
                visited_s = now_s
                id = min(self._visits_s, key=self._visits_s.__getitem__)
                if self._visits_s[id] <= now_s and self.is_wanted_now(id):
                    self._visit(id)

    def _existing(self, name: str) -> Listed:
        if not ((listed := self.catalog.named(name)) and listed.name):
            raise NotFound(f"there is no space {name!r}")
        return listed

    def _count(self) -> Task[None]:
        """At the start: a look into each log for its fingerprint, and for erasures not finished."""
        for id in self._shelf.strays(self.catalog):
            self._change(id, self._remove(id))
        for listed in filter(self.has_folder, self.catalog.spaces()):
            if listed.id not in self.open:
                self._visits_s[listed.id] = self._clock().monotonic_s
                if not self._is_at_rest(listed):
                    with suppress(RequestError):
                        yield from self.enter(listed.name)
            yield None
        self.are_counted = True

    def _is_at_rest(self, listed: Listed) -> bool:
        folder = self._shelf.folder(listed.id)
        if listed.id in self._changes or {*folder.glob(".*"), *folder.glob("*.next")}:
            return False
        with suppress(GeredeError, apsw.Error, OSError), closing(Log(folder / LOG_FILE)) as log:
            self.catalog.hold(listed, log.tally(0, END_OF_TIME)[1])
            return all(last <= log.edition.purged for last, _ in log.erasing())
        return False

    def _visit(self, id: str) -> None:
        if id not in self.open and id not in self._changes:
            self._change(id, self._open(self._existing(id.partition(".")[0])))

    def _take(self, news: list[Listed]) -> None:
        before = [held.listed for it in news if (held := self.catalog.get(it.key))]
        self.catalog.enter(news)
        for old in before:
            now = self.catalog.get(old.key)
            if old.name and now and now.listed.id != old.id:
                self._by_name.pop(old.name, None)
                self.left.pop(old.name, None)
                self._change(old.id, self._remove(old.id))
            elif now and (space := self.open.get(old.id)):
                space.service.tokens_after_ms = now.listed.ended_ms

    def _change(self, id: str, work: Task[None]) -> _Change:
        """Runs after whatever is being done to that space."""
        earlier, change = self._changes.get(id), _Change()
        self._changes[id] = change

        def run() -> Task[None]:
            if earlier:
                yield Wait(earlier.over)
            try:
                yield from work
            except GeredeError as error:
                self._report(Report("space_failed", {"space": id, "cause": str(error)}, "error"))
                other = RequestError("the space cannot be opened; the node's log has the cause")
                change.error = error if isinstance(error, RequestError) else other
            if self._changes[id] is change:
                del self._changes[id]
            change.over.ring()

        self._start(run())
        return change

    def _open(self, listed: Listed) -> Task[None]:
        self._visits_s[listed.id] = self._clock().monotonic_s + _RETRY_S
        self._close_idle()
        if len(self.open) >= _MOST_OPEN:
            raise Overloaded("this node has too many spaces in use; try again shortly")
        with writing():
            self._shelf.make(listed.id)
        self.open[listed.id] = space = yield from self._make(listed)
        del self._visits_s[listed.id]
        self.left.pop(listed.name, None)
        if (now := self.catalog.named(listed.name)) and now.id == listed.id:
            self._by_name[listed.name] = space
            space.service.tokens_after_ms = now.ended_ms
        self._share()

    def _close_idle(self) -> None:
        now_s, left = self._clock().monotonic_s, len(self._by_name)
        for space in sorted(self._by_name.values(), key=lambda it: it.used_s):
            patience_s = _IDLE_S if left <= _FEW_OPEN else _SHORTEST_STAY_S
            if space.is_idle and now_s - space.used_s >= patience_s:
                del self._by_name[space.name]
                self.left[space.name] = space.status()
                self._visits_s[space.id] = now_s + min(_VISIT_S, space.needs_visit_in_s)
                self._change(space.id, self._close(space.id, saving=True))
                left -= 1

    def _close(self, id: str, saving: bool) -> Task[None]:
        if space := self.open.get(id):
            yield from space.wind_down(_GRACE_S)
            space.tell_catalog()
            del self.open[id]
            space.close(saving)
            self._share()

    def _remove(self, id: str) -> Task[None]:
        yield from self._close(id, saving=False)
        self._visits_s.pop(id, None)
        with writing():
            yield from Blocking(partial(self._shelf.remove, id))

    def _share(self) -> None:
        """Together, the named spaces' caches take as much as those of the default one."""
        for space in self.open.values():
            space.service.store.resize(1 / len(self.open))
