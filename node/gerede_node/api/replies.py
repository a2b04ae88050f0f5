"""The cache of replies to plain reads, by path."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from gerede.store.index import Change
from gerede.store.store import Store
from gerede_node.api.calls import Reply, Route

_MAX_BYTES = 16 << 20
_ENTRY_BYTES = 600
_LINK_BYTES = 60


class Cached(NamedTuple):
    route: Route
    reply: Reply
    is_weighed: bool


class Replies:
    """A reply is dropped when its subject gets a record, or when an agent in it changes weight."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cached: dict[str, Cached] = {}
        self._by_subject: dict[str, set[str]] = {}
        self._by_agent: dict[str | None, set[str]] = {}
        self._size = 0

    def get(self, path: str) -> Cached | None:
        cached = self._cached.get(path)
        if cached and cached.is_weighed:
            trust = self._store.views.trust
            # Whose rating a new outcome moves is known only once someone has replayed it.
            if not trust.ratings.settled:
                return None
            if trust.moved:
                self._drop_moved()
                return self._cached.get(path)
        return cached

    def put(self, path: str, route: Route, reply: Reply, agents: Collection[str]) -> None:
        assert reply.subject
        self._drop_moved()
        # Refilling costs little, as the folds behind hot replies are still cached.
        if self._size > _MAX_BYTES:
            self._clear()
        self._cached[path] = Cached(route, reply, bool(agents))
        self._by_subject.setdefault(reply.subject, set()).add(path)
        for agent in agents:
            self._by_agent.setdefault(agent, set()).add(path)
        self._size += len(reply.body) + len(path) + _ENTRY_BYTES + _LINK_BYTES * len(agents)

    def apply(self, change: Change) -> None:
        if change.far_reaching:
            self._clear()
        for subject in self._by_subject.keys() & change.touched:
            self._drop(self._by_subject.pop(subject))

    def _drop_moved(self) -> None:
        moved = self._store.views.trust.moved
        if None in moved:
            self._clear()
        for agent in moved:
            self._drop(self._by_agent.pop(agent, ()))
        moved.clear()

    def _drop(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._cached.pop(path, None)

    def _clear(self) -> None:
        self._cached.clear()
        self._by_subject.clear()
        self._by_agent.clear()
        self._size = 0
