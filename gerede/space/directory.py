"""A space's directory: opening the log and the views' file, and making either again if damaged."""

import fcntl
import os
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import apsw

from gerede.errors import Damaged, SetupError
from gerede.gossip.effects import Report
from gerede.index.index import Totals
from gerede.index.sums import Sums
from gerede.log.file import FORMAT, SPOILT, Edition, Identity, identity, is_new, needs_migration
from gerede.log.log import Log
from gerede.log.losses import Losses
from gerede.log.migration import migrate
from gerede.log.salvage import salvage
from gerede.log.scrub import scrub
from gerede.log.swap import finish_swap, swap_in
from gerede.replies import Upkeep
from gerede.sqlite import Notes, connect, scratch
from gerede.views.file import connect_views, has_checksums
from gerede.views.views import VERSION
from gerede.work import Task

LOG_FILE = "records.db"
VIEWS_FILE = "views.db"
DEFAULT_CLUSTER = "gerede"

# Starts the names of folders that a crash may leave behind, such as a backup's.
_SPARE = ".spare-"


class Outdated(Exception):
    """The views are not those of this log or this version."""


class Directory:
    def __init__(
        self, path: Path, cluster: str | None, rng: Random, report: Callable[[Report], object]
    ) -> None:
        """Takes the lock. Without `cluster`, any cluster's log will do."""
        self.path = path
        self.log_path = path / LOG_FILE
        self.upkeep = Upkeep()
        # The most that is known of the log's lines.
        self.sums: Sums | None = None
        self._cluster = cluster
        self._rng = rng
        self._report = report
        self._log: Log | None = None
        self._db: apsw.Connection | None = None
        self._identity: Identity | None = None
        self._lock: int | None = _lock(path)
        for leftover in path.glob(f"{_SPARE}*"):
            shutil.rmtree(leftover, ignore_errors=True)
        finish_swap(self.log_path)
        self.losses = Losses(path)

    def close(self) -> None:
        self.close_views()
        self._close_log()
        if self._lock is not None:
            # Closing is not enough once a forked child shares the descriptor.
            fcntl.flock(self._lock, fcntl.LOCK_UN)
            os.close(self._lock)
            self._lock = None

    def spare_folder(self) -> "TemporaryDirectory[str]":
        """Beside the log: that disk is known to be private, and to have been large enough once."""
        return TemporaryDirectory(None, _SPARE, self.path)

    def open(self) -> tuple[Log, apsw.Connection]:
        """Raises `Outdated` or one of `UNSOUND` if `mend` must come first."""
        db = self._db or self._open_views()
        if self._log is None:
            whose = self._new_identity() if self._is_new() else None
            if not whose and needs_migration(self.log_path):
                raise Outdated
            self._log = Log.new(self.log_path, whose) if whose else Log(self.log_path)
        log, notes = self._log, Notes(db)
        self._identity = log.identity
        if notes.get("version", int) is None:
            # Committed at once, so that a full disk never has to make the file again.
            notes.put("version", VERSION).put("log", log.identity).put("edition", log.edition)
            db.execute("COMMIT; BEGIN")
        totals: Totals | None = notes.get("totals", Totals)
        noted = notes.get("version", int), notes.get("log", Identity), notes.get("edition", Edition)
        if noted != (VERSION, log.identity, log.edition):
            raise Outdated
        if totals and totals.chain != log.chain_at(totals.head):
            raise Outdated
        return log, db

    def mend(self, trouble: Exception) -> Task[None]:
        """Leaves a sound log and no views. The log comes first, while the views can tell of it."""
        try:
            finish_swap(self.log_path)
            if self._log or not self._is_new():
                yield from scrub(self.log_path, self._log.identity if self._log else None)
                if needs_migration(self.log_path):
                    yield from self._migrate()
        except Damaged as error:
            yield from self._salvage(error)
        else:
            if not isinstance(trouble, Outdated):
                self.upkeep.views_repairs += 1
                self._report(Report("views_damaged", {"cause": str(trouble)}, "error"))
        self._drop_views()

    def adopt(self, folder: Path, is_erasure: bool) -> None:
        """Takes a purged log and its views in place of its own. A crash costs only the views."""
        self._drop_views()
        self._close_log()
        if is_erasure:
            self.losses.drop_logs()
        swap_in(folder / LOG_FILE, self.log_path)
        for file in sorted(folder.glob(f"{VIEWS_FILE}*"), reverse=True):
            file.replace(self.path / file.name)

    def close_views(self) -> None:
        # Closing writes the write-ahead log back if it can. If not, that stays.
        with suppress(apsw.Error):
            if self._db:
                self._db.close(force=True)
        self._db = self.sums = None

    def _drop_views(self) -> None:
        self.close_views()
        for file in self.path.glob(f"{VIEWS_FILE}*"):
            file.unlink()

    def _migrate(self) -> Task[None]:
        with self.spare_folder() as folder:
            yield from migrate(self.log_path, new := Path(folder, LOG_FILE))
            swap_in(new, self.log_path)
        self._report(Report("log_migrated", {"format": FORMAT}))

    def _open_views(self) -> apsw.Connection:
        path = self.path / VIEWS_FILE
        if path.exists() and path.stat().st_size and not has_checksums(path):
            raise Outdated
        self._db = connect_views(path)
        self._identity = Notes(self._db).create().get("log", Identity) or self._identity
        self.sums = Sums(self._db)
        return self._db

    def _close_log(self) -> None:
        if self._log:
            self._log.close()
        self._log = None

    def _is_new(self) -> bool:
        return is_new(self.log_path, self._cluster, self._identity)

    def _new_identity(self) -> Identity:
        return Identity(self._cluster or DEFAULT_CLUSTER, self._rng.randbytes(8))

    def _salvage(self, cause: Damaged) -> Task[None]:
        self._close_log()
        if self._identity is None:
            with suppress(*SPOILT), closing(connect(self.log_path)) as db:
                found = identity(db)
                self._identity = found._replace(cluster=self._cluster or found.cluster)
        self._identity = whose = self._identity or self._new_identity()
        with self.spare_folder() as folder:
            sound = Path(folder, LOG_FILE)
            known = self.sums or Sums(scratch())
            losses = yield from salvage(self.log_path, sound, whose, known, self._rng)
            self.losses.replace(self.log_path, sound, losses)
        self.upkeep.log_repairs += 1
        lost = sum(len(loss.lines) for loss in losses)
        self._report(Report("log_damaged", {"cause": str(cause), "records_lost": lost}, "error"))


def _lock(directory: Path) -> int:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise SetupError(
            f"another node is running in {directory}, or a program has it open"
        ) from None
    return descriptor
