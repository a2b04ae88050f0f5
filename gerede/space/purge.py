"""Carrying erasures and expiries out on the disk.

Nothing is deleted in place, where free pages, write-ahead logs and indexes would keep copies. The
log is copied without what is erased, views are made from the copy, and both replace the old files.
The old ones serve meanwhile, so an erasure takes effect at that moment, in every answer at once.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from random import Random

from gerede.errors import Damaged, DiskFull, Overloaded
from gerede.files import sync
from gerede.gossip.effects import Report
from gerede.log.file import Edition
from gerede.log.log import Log
from gerede.records.erasure import Erasures
from gerede.records.kinds import Erasure
from gerede.space.directory import LOG_FILE, Directory
from gerede.space.store import Store
from gerede.space.writer import Writer
from gerede.sqlite import writing
from gerede.work import Blocking, Task, Wait, Work, sleep

# A few milliseconds of indexing.
_STEP_BYTES = 128 << 10
# With so few lines left to copy, writes are held up for the rest.
_LAST_LINES = 2048
_RETRY_S = 5.0


class Purger:
    def __init__(
        self, store: Store, writer: Writer, rng: Random, report: Callable[[Report], object]
    ) -> None:
        self._store = store
        self._writer = writer
        self._rng = rng
        self._report = report

    def run(self) -> Task[None]:
        store = self._store
        while True:
            yield Wait(store.purge_is_due)
            try:
                yield from store.attempt(lambda _: self._purge())
            except (DiskFull, Overloaded) as error:
                self._report(Report("purge_failed", {"cause": str(error)}, "error"))
                yield sleep(_RETRY_S)

    def _purge(self) -> Task[None]:
        store, log = self._store, self._store.log
        erasures, edition = store.erasures.copy(), Edition(log.head, self._rng.randbytes(8))
        is_erasure = any(isinstance(it, Erasure) for it in store.unpurged)
        with writing(), store.directory.spare_folder() as name:
            Log.new((folder := Path(name)) / LOG_FILE, log.identity, edition).close()
            with closing(Directory(folder, None, self._rng, self._report)) as directory:
                copy = Store(directory, store.node)
                yield from copy.open()
                copy.log.forgo_syncs()
                yield from _catch_up(copy, log, erasures)
                yield from _saving(copy, copy.views.catch_up())
                yield from _saving(copy, copy.views.passages.take_vectors(store.views.passages))
                copy.log.settle()
                yield from Blocking(lambda: sync(directory.log_path))
                yield from _catch_up(copy, log, erasures)
                with self._writer.held() as still:
                    yield Wait(still)
                    yield from _copy(copy, log, erasures, log.head)
                    if store.log is not log or store.trouble:
                        raise Damaged("the log has been replaced")
                    copy.log.append((), (), log.members)
                    copy.log.settle()
                    copy.save()
                    directory.close()
                    store.adopt(folder, is_erasure)
        self._report(Report("purged", {"lines": edition.purged}))


def _catch_up(copy: Store, log: Log, erasures: Erasures) -> Work[None]:
    """Until little is left, or writes come as fast as they are copied."""
    while True:
        left = log.head - copy.log.head
        yield from _copy(copy, log, erasures, log.head)
        if not _LAST_LINES < log.head - copy.log.head < left:
            return


def _copy(copy: Store, log: Log, erasures: Erasures, head: int) -> Work[None]:
    while copy.log.head < head:
        found = log.blocks_after(copy.log.head, _STEP_BYTES)
        blocks = [erasures.redact(block) for block, _ in found]
        local = [new for new, (_, is_local) in zip(blocks, found, strict=True) if is_local]
        copy.append(blocks, local)
        yield


def _saving(copy: Store, work: Work[None]) -> Work[None]:
    for _ in work:
        if copy.should_save:
            copy.save()
        yield
