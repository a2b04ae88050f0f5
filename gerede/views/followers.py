"""Indexes that trail the log, so that no write pays for them, and the one loop that runs them.

A follower reads on from its cursor, and may *mark* subjects to be looked at again. Its progress is
in the database and each step is whole, so any number of readers share the work, and any of them
may give up.
"""

import re
from collections.abc import Callable, Iterable
from typing import ClassVar

import apsw

from gerede.index.index import Change, Index
from gerede.index.versions import revised
from gerede.sqlite import Notes, texts
from gerede.views.folds import Folds
from gerede.work import Work


def _never(subject: str) -> bool:
    return False


class Follower:
    name: ClassVar[str]
    # Raise it with a change to what the follower stores: it then starts again from nothing.
    version: ClassVar[int | str]
    schema: ClassVar[str]

    def __init__(self, db: apsw.Connection, index: Index, folds: Folds) -> None:
        self._db = db
        self._index = index
        self._folds = folds
        self._notes = Notes(db).create()
        db.execute("""CREATE TABLE IF NOT EXISTS
            marked(follower TEXT, subject TEXT, PRIMARY KEY (follower, subject)) WITHOUT ROWID""")
        version, through = self._notes.get(self.name, tuple[int | str, int]) or (None, 0)
        # The cursor: the seq up to which it has read.
        self.through: int = through
        if version != self.version:
            for table in re.findall(r"TABLE IF NOT EXISTS (\w+)", self.schema):
                db.execute(f"DROP TABLE IF EXISTS {table}")
            self._rewind()
        db.execute(self.schema)

    def apply(self, change: Change) -> None:
        """Sees each change as it happens, for the earlier records that it bears on."""

    def _step(self) -> None:
        """Takes in a page of what follows the cursor, and moves the cursor."""
        raise NotImplementedError

    def _refresh(self, subject: str) -> Work[Callable[[], object]]:
        """Looks at a marked subject, and returns what stores the result."""
        raise NotImplementedError

    def is_behind(self, may_wait: Callable[[str], bool] = _never) -> bool:
        return self.through < self._index.head or self._next_marked("", may_wait) is not None

    def catch_up(self, may_wait: Callable[[str], bool] = _never) -> Work[None]:
        """Takes in all that the index holds now, but for the marked subjects that `may_wait`.

        What arrives meanwhile may be left.
        """
        head = self._index.head
        while self.through < head:
            self._step()
            self._notes.put(self.name, (self.version, self.through))
            if self.through < head:
                yield
        subject = self._next_marked("", may_wait)
        while subject:
            result = yield from self._folds.versions.apart(self._look_again(subject))
            # A look ends with the subject's newest records, so more of those do not outdate it.
            if not any(version.is_past for version in result.used if version.key != subject):
                result.value()
                key = self.name, subject
                self._db.execute("DELETE FROM marked WHERE follower = ? AND subject = ?", key)
            if subject := self._next_marked(subject, may_wait):
                yield

    def _look_again(self, subject: str) -> Work[Callable[[], object]]:
        self._folds.versions.note(revised(subject))
        self._folds.versions.note(self.name + subject)
        return (yield from self._refresh(subject))

    def _mark(self, subjects: Iterable[str]) -> bool:
        if subjects := sorted(subjects):
            sql = "INSERT OR IGNORE INTO marked SELECT ?, value FROM carray(?)"
            self._db.execute(sql, (self.name, texts(subjects)))
            self._folds.versions.touch({self.name + subject for subject in subjects})
        return bool(subjects)

    def _next_marked(self, start: str, may_wait: Callable[[str], bool]) -> str | None:
        sql = "SELECT min(subject) FROM marked WHERE follower = ? AND subject >= ?"
        subject: str | None = self._db.execute(sql, (self.name, start)).get
        while subject and may_wait(subject):
            subject = self._db.execute(sql, (self.name, subject + "0")).get
        return subject

    def _rewind(self) -> None:
        self.through = 0
        self._notes.put(self.name, (self.version, 0))
        self._db.execute("DELETE FROM marked WHERE follower = ?", (self.name,))
