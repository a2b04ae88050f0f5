"""The log and the views that are made from it, kept in step.

The log is synced at every commit. The views have one long transaction that is saved now and then;
after a crash they catch up from the log, and if they do not match it they are made anew.

Whoever meets damage in either file says so, and the store is then in *trouble*. Reads wait, and
are made again once the writer has repaired it.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import TypeVar

import apsw

from gerede.cache import Cache
from gerede.errors import Damaged, DiskFull, Overloaded, RequestError
from gerede.gossip.messages import Member
from gerede.index.index import Change, Index
from gerede.index.register import Lens
from gerede.index.versions import ANYTHING, Kept, Tracked
from gerede.log.log import Staged
from gerede.model.agents import Restraints
from gerede.records.blocks import Block, decode
from gerede.records.erasure import Erasures
from gerede.records.kinds import Erasing, Record
from gerede.space.calls import Reply, Route
from gerede.space.directory import Directory, Outdated
from gerede.space.richness import Richness
from gerede.sqlite import UNSOUND, scratch, writing
from gerede.views.courier import Courier
from gerede.views.file import CACHE_BYTES
from gerede.views.views import Views
from gerede.work import Bell, Task, Wait, Work, finish

T = TypeVar("T")

_TAIL_RECORDS = 8192
_TAIL_BYTES = 4 << 20
_PAST_VIEWS = 4
_REPLIES_BYTES = 16 << 20
_KEPT_CALLERS = 20_000
_ATTEMPTS = 4


class Store:
    """Not thread-safe, except that `log.commit` may run elsewhere while reads go on."""

    def __init__(self, directory: Directory, node: str | None) -> None:
        """Call `open` next. Without `node`, it is open in a program and not in a node."""
        self.directory = directory
        self.trouble: Exception | None = None
        # Counts requests, the steps of their reads, and commits.
        self.events = 0
        self.on_trouble: Callable[[], object] = lambda: None
        self.on_change: Callable[[], object] = lambda: None
        self._node = node
        self._repaired = Bell()
        self._save_failed = False
        self._share = 1.0
        self._is_closed = False
        self.purge_is_due = Bell()
        self.richness = Richness()

    def close(self) -> None:
        self._is_closed = True
        self._repaired.ring()
        self.directory.close()

    def resize(self, share: float) -> None:
        """Has the caches take only a share of their usual memory."""
        self._share = share
        self.views.folds.resize(share)
        self.replies.resize(int(share * _REPLIES_BYTES))
        with suppress(*UNSOUND):
            self._db.pragma("cache_size", -int(share * CACHE_BYTES) >> 10)

    def short_digest(self) -> bytes:
        """Enough of the digest for peers to tell whether they are in sync."""
        return bytes.fromhex(self.index.digest)[:8]

    def attempt(
        self, read: Callable[[Views], Task[T]], timeout_s: float = inf, attempts: int = _ATTEMPTS
    ) -> Task[T]:
        """Runs a read, and runs it again if the views are replaced under it."""
        while attempts:
            if self.trouble and not self._is_closed:
                yield Wait(self._repaired, timeout_s)
            if self._is_closed:
                raise Overloaded("this space has been closed")
            if self.trouble:
                break
            views = self.views
            try:
                return (yield from read(views))
            except UNSOUND as error:
                self.suspect(error, views)
                # A purge replaces them too, as does a full disk at each write that it refuses.
                attempts -= views is self.views
        raise _under_repair()

    def as_of(self, id: str | None) -> Views:
        """The views of the records up to an id, or of all."""
        if id is None:
            return self.views
        # What a view of the past has used is not told to the live ones.
        self.index.versions.note(ANYTHING)
        if id >= self.index.register.greatest_id:
            return self.views
        views = self._past.get(id)
        if views is None:
            self._past.put(id, views := Views(scratch(), self.index, Lens.as_of(id), self.views))
        return views

    # A write: `stage`, `log.commit`, then `advance` and `publish` or, on an error, `abandon`.

    def stage(
        self, blocks: Sequence[Block], local: Sequence[Block], members: list[Member] | None
    ) -> Staged:
        if self._save_failed:
            self.save()
        if self.trouble:
            raise Damaged("a draft may rest on what is damaged")
        return self.log.stage(blocks, local, members)

    def advance(self, staged: Staged) -> None:
        """Lets gossip see what has been committed."""
        self.log.advance(staged)
        self._learn_of(block for block in staged.blocks if block.is_erasing)

    def publish(self, staged: Staged, known: Sequence[Record | None] = ()) -> None:
        """Lets reads see it. `known` are its first records, decoded."""
        self.directory.losses.make_good(staged.lines, staged.blocks)
        if staged.lines and not self.trouble:
            try:
                self._apply(self.index.take(staged.lines, known))
            except UNSOUND as error:
                self.suspect(error, self.views)
            self.on_change()

    def append(self, blocks: Sequence[Block], local: Sequence[Block]) -> None:
        """A whole write at once, with no writer."""
        staged = self.stage(blocks, local, None)
        self.log.commit()
        self.advance(staged)
        self.publish(staged)
        if self.should_save:
            self.save()

    def abandon(self, error: Exception, views: Views) -> RequestError:
        """Returns what to tell the writers."""
        with suppress(Damaged):
            self.log.abandon()
        if isinstance(error, DiskFull):
            return error
        self.suspect(error, views)
        return _under_repair() if self.trouble else DiskFull("this node cannot write to its disk")

    @property
    def should_save(self) -> bool:
        return self.can_save and self._has_much_unsaved()

    @property
    def can_save(self) -> bool:
        """After a failure, only a write tries again: each failure restarts the reads under way."""
        return not (self.trouble or self._save_failed)

    def save(self) -> None:
        """Commits the views. If the disk is full, reads go on, and writes fail until it is not."""
        if self.trouble:
            return
        try:
            if failure := finish(self._save()):
                self.on_change()
                raise failure
        except (Outdated, *UNSOUND) as error:
            self.suspect(error, self.views)

    def suspect(self, error: Exception, views: Views) -> None:
        """Work that began on `views` has met damage, unless those have been replaced since."""
        if views is self.views and not self.trouble:
            self.trouble, self._repaired = error.with_traceback(None), Bell()
            self.on_trouble()

    def repair(self) -> Task[None]:
        """For the writer, between two commits. It may be given up at any point."""
        versions = self.index.versions
        yield from self.open()
        self._repaired.ring()
        versions.touch_all()
        self.on_change()

    def adopt(self, folder: Path, is_erasure: bool) -> None:
        """Goes on with a purged copy, at once. The writer must be held."""
        try:
            self.directory.adopt(folder, is_erasure)
            finish(self.repair())
        except (OSError, DiskFull) as error:
            self.suspect(error, self.views)
            raise

    def open(self) -> Task[None]:
        for _ in range(_ATTEMPTS):
            try:
                with writing():
                    if self.trouble:
                        yield from self.directory.mend(self.trouble)
                    yield from self._load()
            except (Outdated, *UNSOUND) as error:
                self.trouble = error.with_traceback(None)
            else:
                self.trouble = None
                self.log.on_damage = lambda error: self.suspect(error, self.views)
                return
        raise DiskFull(f"this node's disk does not keep what is written to it: {self.trouble}")

    def _load(self) -> Work[None]:
        self.log, self._db = self.directory.open()
        # Agents that listened here before a node served the directory are still owed deliveries.
        own_name = f"embedded-{self.log.identity.origin.hex()}"
        self.node = self._node or own_name
        self.index = Index(self._db, self.log)
        self.directory.sums = self.index.sums
        self.views = Views(self._db, self.index, Lens())
        self.courier = Courier(self._db, self.views, (self.node, own_name))
        self.replies: Kept[tuple[Route, Reply]] = Kept(self.index.versions, _REPLIES_BYTES, _weigh)
        self.revocations: Kept[Restraints] = Kept(self.index.versions, _KEPT_CALLERS)
        self._past: Cache[str, Views] = Cache(_PAST_VIEWS)
        self._saved = self.index.head
        self.resize(self._share)
        self._load_erasures()
        while self.index.head < self.log.head:
            lines = self.index.next_lines()
            self.directory.losses.make_good(lines)
            self._apply(self.index.take(lines))
            if not self._save_failed and self._has_much_unsaved():
                yield from self._save()
            yield

    def _load_erasures(self) -> None:
        # All that it holds, those that it has carried out, and the rest.
        self.erasures, self.unpurged = Erasures(), list[Erasing]()
        blocks, purged = self.log.erasing(), self.log.edition.purged
        for last, block in blocks:
            for record in _erasing(block) if last <= purged else ():
                self.erasures.add(record)
        self.finished = self.erasures.copy()
        self.purge_is_due = Bell() if self.purge_is_due.rung else self.purge_is_due
        self._learn_of(block for last, block in blocks if last > purged)

    def _learn_of(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self.unpurged += filter(self.erasures.add, _erasing(block))
        if self.unpurged:
            self.purge_is_due.ring()

    def _save(self) -> Work[DiskFull | None]:
        try:
            with writing():
                self.index.file()
                self._db.execute("COMMIT; BEGIN")
        except DiskFull as failure:
            # The transaction is lost, so it is made again in memory. Reads under way start again.
            self._save_failed, versions = True, self.index.versions
            self.directory.close_views()
            yield from self._load()
            versions.touch_all()
            return failure
        self._saved, self._save_failed = self.index.head, False
        return None

    def _has_much_unsaved(self) -> bool:
        if self.index.head - self._saved >= _TAIL_RECORDS or self.index.tail_bytes >= _TAIL_BYTES:
            return True
        # Changed pages stay in memory until they are saved, whatever the size of the cache.
        return (
            self._db.status(apsw.SQLITE_DBSTATUS_CACHE_USED)[0] > (self._share + 0.25) * CACHE_BYTES
        )

    def _apply(self, change: Change) -> None:
        self.views.apply(change)
        self.courier.apply(change)
        for id in list(self._past):
            if change.lowest_id <= id:
                self._past.pop(id)


def _erasing(block: Block) -> list[Erasing]:
    return [it for it in map(decode, block.lines()) if isinstance(it, Erasing)]


def _under_repair() -> Overloaded:
    return Overloaded("this node is repairing a damaged file; try again shortly")


def _weigh(kept: Tracked[tuple[Route, Reply]]) -> int:
    return len(kept.value[1].body) + 1000 + 8 * len(kept.used)
