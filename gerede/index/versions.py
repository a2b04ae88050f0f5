"""The one rule for freshness.

A change *touches* keys. A read *notes* the keys that it uses. Its result may be kept, and waited
on, for as long as none of them has been touched since. The selector notes each term that it is
asked for, so a view is covered by what it reads, and lists nothing by hand.

Only a key that some result still depends on has a `Version`, so the caches' bounds bound these.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from operator import attrgetter
from typing import Generic, TypeVar
from weakref import KeyedRef

from gerede.cache import Cache
from gerede.work import Bell, Task, Wait, Work

T = TypeVar("T")

# Touched by every change.
ANYTHING = "*"

_is_past, _key = attrgetter("is_past"), attrgetter("key")


def revised(subject: str) -> str:
    """Touched when one of a subject's earlier records changes its standing, and not by new ones."""
    return "!" + subject


class Version:
    """A key as it was when it was noted."""

    __slots__ = ("__weakref__", "bells", "is_past", "key")

    def __init__(self, key: str) -> None:
        self.key = key
        self.is_past = False
        self.bells: dict[Bell, None] | None = None


@dataclass(slots=True)
class Tracked(Generic[T]):
    value: T
    used: tuple[Version, ...]
    # The count of touches at which it was last found to hold.
    checked: int = -1

    @property
    def is_outdated(self) -> bool:
        return any(map(_is_past, self.used))

    def outdated(self, timeout_s: float) -> Task[None]:
        """Returns once it is, or the time is up."""
        bell, watched = Bell(), []
        bell.rung = self.is_outdated
        for version in self.used:
            version.bells = version.bells or {}
            version.bells[bell] = None
            watched.append(version.bells)
        try:
            yield Wait(bell, timeout_s)
        finally:
            for bells in watched:
                del bells[bell]


class Versions:
    def __init__(self) -> None:
        self._present: dict[str, KeyedRef[str, Version]] = {}
        self._forget = partial(_forget, self._present)
        self._touches = 0
        # Keys that stand for work to be done, while it is done: it has touched all that it changed.
        self.worked_off: set[str] = set()
        # What the read that is now running has used.
        self._used: set[Version] | None = None

    def of(self, key: str) -> Version:
        if not (reference := self._present.get(key)) or not (version := reference()):
            version = Version(key)
            self._present[key] = KeyedRef(version, self._forget, key)
        return version

    def note(self, key: str) -> None:
        if self._used is not None:
            self._used.add(self.of(key))

    def touch(self, keys: Set[str]) -> None:
        for key in sorted(self._present.keys() & keys):
            if (reference := self._present.pop(key, None)) and (version := reference()):
                version.is_past = True
                self._touches += 1
                for bell in list(version.bells or ()):
                    bell.ring()

    def touch_all(self) -> None:
        self.touch(set(self._present))

    def track(self, work: Work[T]) -> Work[Tracked[T]]:
        """Runs a read. Whatever read it is part of has used the same keys."""
        return self.reuse((yield from self.apart(work)))

    def apart(self, work: Work[T]) -> Work[Tracked[T]]:
        """Runs work whose keys are no concern of the read that it is part of."""
        used: set[Version] = set()
        try:
            while True:
                # Other reads run at each pause.
                outer, self._used = self._used, used
                try:
                    next(work)
                finally:
                    self._used = outer
                yield
        except StopIteration as end:
            return Tracked(end.value, tuple(used))

    def reuse(self, result: Tracked[T]) -> Tracked[T]:
        if self._used is not None:
            self._used.update(result.used)
        return result

    def holds(self, result: Tracked[T]) -> bool:
        if result.checked != self._touches:
            if past := list(filter(_is_past, result.used)):
                if not self.worked_off.issuperset(map(_key, past)):
                    return False
                present = filterfalse(_is_past, result.used)
                result.used = (*present, *map(self.of, {*map(_key, past)}))
            result.checked = self._touches
        return True


def _forget(present: "dict[str, KeyedRef[str, Version]]", gone: "KeyedRef[str, Version]") -> None:
    if present.get(gone.key) is gone:
        del present[gone.key]


class Kept(Generic[T]):
    """A bounded cache of results, each good for as long as it holds."""

    def __init__(
        self,
        versions: Versions,
        capacity: int,
        size: Callable[[Tracked[T]], int] = lambda _: 1,
        is_swept: bool = False,
    ) -> None:
        self._versions = versions
        self._results: Cache[str, Tracked[T]] = Cache(capacity, is_swept)
        self._size = size

    def get(self, name: str) -> T | None:
        result = self._results.get(name)
        if result is not None and self._versions.holds(result):
            return self._versions.reuse(result).value
        return None

    def resize(self, capacity: int) -> None:
        self._results.resize(capacity)

    def make(self, name: str, work: Work[T]) -> Work[T]:
        result = yield from self._versions.track(work)
        self._results.put(name, result, self._size(result))
        return result.value
