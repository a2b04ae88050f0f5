"""A node's data directory: the log, and the views that are made from it.

The log is synced at every commit. The views have one long transaction that is saved now and then;
after a crash they catch up from the log, and if they do not match it they are made anew.
"""

import fcntl
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import apsw

from gerede.errors import DiskFull, SetupError
from gerede.gossip.messages import Member
from gerede.records.blocks import Block
from gerede.records.kinds import Record
from gerede.store.cache import Cache
from gerede.store.courier import Courier
from gerede.store.draft import Draft
from gerede.store.index import Change, Index, Totals
from gerede.store.log import Log, Staged, disk_failure
from gerede.store.search import Search
from gerede.store.sqlite import Notes, connect, scratch
from gerede.store.standing import Lens
from gerede.store.views import Views
from gerede.store.work import Work

LOG_FILE = "records.db"
VIEWS_FILE = "views.db"
# Starts the names of folders that a crash may leave behind, such as a backup's.
SPARE = ".spare-"
# Raise this with any change to a fold, a view's tables, or which records can be read.
VIEWS_VERSION = 2

_TAIL_RECORDS = 8192
_TAIL_BYTES = 4 << 20
_CACHE_BYTES = 32 << 20
_PAST_VIEWS = 4


class Commit(NamedTuple):
    """A transaction of the log that has been staged."""

    staged: Staged
    # The block that was made from the draft.
    own: Block | None
    # The first of its records, already decoded.
    known: Sequence[Record]


class Store:
    """Not thread-safe, except that `log.commit` may run elsewhere while reads go on."""

    def __init__(self, directory: Path, node: str, cluster: str, rng: Random) -> None:
        self._directory = directory
        self._node = node
        self._rng = rng
        self._save_failed = False
        try:
            with ExitStack() as cleanup:
                cleanup.callback(os.close, _lock(directory))
                for leftover in directory.glob(f"{SPARE}*"):
                    shutil.rmtree(leftover)
                self.log = Log(directory / LOG_FILE, cluster, rng)
                cleanup.callback(self.log.close)
                with suppress(DiskFull):
                    self._open_views()
                self._cleanup = cleanup.pop_all()
        except (OSError, apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
            raise SetupError(f"cannot use the disk of {directory}: {error}") from None

    def close(self) -> None:
        """Leaves the files as a crash would; `save` first to spare the next start some work."""
        self._db.close(force=True)
        self._cleanup.close()

    def short_digest(self) -> bytes:
        """Enough of the digest for peers to tell whether they are in sync."""
        return bytes.fromhex(self.index.digest)[:8]

    def draft(self, now_ms: int) -> Draft:
        return Draft(self.views, self._node, now_ms, self._rng)

    def stage(
        self, draft: Draft | None, blocks: Sequence[Block], members: list[Member] | None = None
    ) -> Commit:
        """Begins a write. Call `log.commit`, then `publish` or, on an error, `log.abandon`."""
        if self._save_failed:
            self.save()
        if draft is None or (own := draft.seal()) is None:
            return Commit(self.log.stage(blocks, None, members), None, ())
        staged = self.log.stage([own, *blocks], None if draft.has_imports else own, members)
        return Commit(staged, own, draft.records if own in staged.blocks[:1] else ())

    def publish(self, commit: Commit) -> Change | None:
        """Lets reads see what has been committed."""
        self.log.advance(commit.staged)
        if not commit.staged.lines:
            return None
        return self._apply(self.index.take(commit.staged.lines, commit.known))

    def write(
        self, draft: Draft | None, blocks: Sequence[Block] = (), members: list[Member] | None = None
    ) -> Commit:
        """All three steps at once."""
        commit = self.stage(draft, blocks, members)
        try:
            self.log.commit()
        except BaseException:
            self.log.abandon()
            raise
        self.publish(commit)
        if self.should_save:
            self.save()
        return commit

    @property
    def should_save(self) -> bool:
        unsaved = self.index.head - self._saved
        if unsaved >= _TAIL_RECORDS or self.index.tail_bytes >= _TAIL_BYTES:
            return True
        # Changed pages stay in memory until they are saved, whatever the size of the cache.
        return self._db.status(apsw.SQLITE_DBSTATUS_CACHE_USED)[0] > 1.25 * _CACHE_BYTES

    def save(self) -> None:
        """Commits the views. If the disk is full, reads go on, and writes fail until it is not."""
        try:
            self.index.file()
            self._db.execute("COMMIT; BEGIN")
            self._saved, self._save_failed = self.index.head, False
        except (apsw.FullError, apsw.IOError) as error:
            # The transaction is lost. Work that is under way fails on the closed connection.
            self._save_failed = True
            self._db.close(force=True)
            self._open_views()
            raise disk_failure(error) from None

    @property
    def is_behind(self) -> bool:
        return self.search.is_behind or self.views.disputes.is_behind

    def catch_up(self) -> Work[None]:
        """Brings the indexes that trail the log up to date. It is work for an idle node."""
        yield from self.search.catch_up()
        yield from self.views.disputes.catch_up()

    def as_of(self, id: str | None) -> Views:
        """The views of the records up to an id, or of all."""
        if id is None or id >= self.index.standing.greatest_id:
            return self.views
        views = self._past.get(id)
        if views is None:
            self._past.put(id, views := Views(scratch(), self.index, Lens.as_of(id)))
        return views

    def rebuilt(self, lens: Lens) -> Work[Views]:
        """Views made from nothing but the log as it is now."""
        db, head = scratch(), self.log.head
        index = Index(db, self.log)
        while index.head < head:
            index.follow()
            index.file()
            yield
        return Views(db, index, lens)

    def _apply(self, change: Change) -> Change:
        self.views.apply(change)
        self.courier.apply(change)
        for id in list(self._past):
            if change.lowest_id <= id:
                self._past.pop(id)
        return change

    def _open_views(self) -> None:
        path = self._directory / VIEWS_FILE
        if (db := self._usable_views(path)) is None:
            for stale in self._directory.glob(f"{VIEWS_FILE}*"):
                stale.unlink()
            db = _connect_views(path)
            # Committed at once, so that a full disk never has to make the file again.
            db.execute(f"PRAGMA user_version = {VIEWS_VERSION}; COMMIT; BEGIN")
        self._db = db
        self.index = Index(db, self.log)
        self.views = Views(db, self.index, Lens())
        self.courier = Courier(db, self.views, self._node)
        self.search = Search(db, self.index)
        self._past: Cache[str, Views] = Cache(_PAST_VIEWS)
        self._saved = self.index.head
        while self.index.head < self.log.head:
            self._apply(self.index.follow())
            if self.should_save and not self._save_failed:
                self.save()

    def _usable_views(self, path: Path) -> apsw.Connection | None:
        try:
            db = _connect_views(path)
            totals = Notes(db).get("totals", Totals)
            version = db.pragma("user_version")
        except (apsw.NotADBError, apsw.CorruptError):
            return None
        if version == VIEWS_VERSION and (
            not totals or totals.chain == self.log.chain_at(totals.head)
        ):
            return db
        db.close()
        return None


def _connect_views(path: Path) -> apsw.Connection:
    db = connect(path)
    # Without spilling, nothing reaches the disk before a commit, so only a commit can fail.
    db.execute(f"""PRAGMA locking_mode = exclusive; PRAGMA journal_mode = wal;
        PRAGMA synchronous = normal; PRAGMA cache_spill = off; PRAGMA temp_store = memory;
        PRAGMA cache_size = -{_CACHE_BYTES >> 10}""").fetchall()
    db.execute("BEGIN")
    return db


def _lock(directory: Path) -> int:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise SetupError(f"another node is running in {directory}") from None
    return descriptor
