"""The cache of replies to plain reads, by path."""

from gerede.store.index import Change
from gerede_node.api.calls import Reply, Route

_MAX_BYTES = 16 << 20
_ENTRY_BYTES = 600


class Replies:
    """A change drops the replies that it bears on before its write is acknowledged."""

    def __init__(self) -> None:
        self.by_path: dict[str, tuple[Route, Reply]] = {}
        self._paths: dict[str, list[str]] = {}
        self._size = 0

    def put(self, path: str, route: Route, reply: Reply, subject: str) -> None:
        # Refilling costs little, as the folds behind hot replies are still cached.
        if self._size > _MAX_BYTES:
            self._clear()
        self.by_path[path] = route, reply
        self._paths.setdefault(subject, []).append(path)
        self._size += len(reply.body) + len(path) + _ENTRY_BYTES

    def apply(self, change: Change) -> None:
        if change.far_reaching:
            self._clear()
        for subject in self._paths.keys() & change.touched:
            for path in self._paths.pop(subject):
                self.by_path.pop(path, None)

    def _clear(self) -> None:
        self.by_path.clear()
        self._paths.clear()
        self._size = 0
