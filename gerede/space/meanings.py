"""Has the embedding model read each new part, behind the writes and off the driver's loop."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from gerede.embedding import Embedder
from gerede.errors import Overloaded
from gerede.gossip.effects import Now
from gerede.index.versions import ANYTHING, Tracked
from gerede.space.store import Store
from gerede.views.passages import SEQ_SHIFT, part_of, texts_of
from gerede.views.views import Views
from gerede.work import Bell, Blocking, Task, Wait

if TYPE_CHECKING:
    from gerede.recall.vectors import Floats, Vectors

_BATCH = 32
# A recall waits for up to this many parts, a few seconds' work. With more it goes ahead at once.
_WORTH_WAITING = 1000
_IDLE_S = 5.0


class Meanings:
    def __init__(self, store: Store, embedder: Embedder, clock: Callable[[], Now]) -> None:
        self._store = store
        self._embedder = embedder
        self._clock = clock
        self._vectors: Vectors | None = None
        self._advanced = Bell()

    @property
    def is_busy(self) -> bool:
        return bool(self._vectors and self._vectors.pending)

    def vectors(self, views: Views) -> "Vectors":
        from gerede.recall.vectors import Vectors

        if self._vectors is None or self._vectors.passages is not views.passages:
            self._vectors = Vectors(views.passages, self._embedder.name)
        return self._vectors

    def embed(self, texts: Sequence[str]) -> Task["Floats"]:
        made: list[Floats] = []
        yield from Blocking(lambda: made.append(self._embedder.embed(texts)))
        return made[0]

    def await_recent(self, patience_s: float) -> Task[None]:
        """Returns once the parts that are indexed now have their vectors, if that is soon."""
        vectors, until_s = self.vectors(self._store.views), self._clock().monotonic_s + patience_s
        wanted = vectors.passages.count if vectors.pending <= _WORTH_WAITING else 0
        while vectors.count < wanted and (left_s := until_s - self._clock().monotonic_s) > 0:
            yield Wait(self._advanced, left_s)

    def run(self) -> Task[None]:
        while True:
            news = Tracked(None, (self._store.index.versions.of(ANYTHING),))
            with suppress(Overloaded):
                if (yield from self._store.attempt(self._advance)):
                    continue
            yield from news.outdated(_IDLE_S)

    def _advance(self, views: Views) -> Task[bool]:
        """False if there was nothing to read."""
        vectors = self.vectors(views)
        yield from vectors.load()
        if not vectors.pending:
            yield from views.passages.catch_up()
        if keys := vectors.unread(_BATCH):
            records = (views.index.register.at(key >> SEQ_SHIFT).record for key in keys)
            texts = [texts_of(it)[part_of(key)] for key, it in zip(keys, records, strict=True)]
            distinct = list(dict.fromkeys(texts))
            made = yield from self.embed(distinct)
            vectors.add(keys, made[list(map(distinct.index, texts))])
        self._advanced.ring()
        self._advanced = Bell()
        return bool(keys)
