"""For each lesson: how much there is to learn from, and the model that is in force."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import apsw

from gerede.index.index import Change, Index
from gerede.index.register import LATEST
from gerede.index.versions import Kept
from gerede.model.fits import Fits, Model, Tally, from_parts, shape_of
from gerede.records.blocks import decode
from gerede.records.kinds import Alias, FitPart, Memory, Opinion, Record, Resolution, Row, Slot
from gerede.records.subjects import lesson_subject
from gerede.sqlite import rows
from gerede.views.folds import Folds
from gerede.views.followers import Follower
from gerede.work import Work

# In sources.
_KEPT_VOICES = 200_000
# Records or rows: about two milliseconds of work.
_STEP = 256
_COLUMNS = {Opinion: "words", Memory: "words", Row: "words", Resolution: "truths", Alias: "aliases"}


class InForce(NamedTuple):
    model: Model | None = None
    # Its last part.
    id: str = ""
    node: str = ""


class Lessons(Follower):
    name, version = "lessons", 1
    # `ever` counts void records too, so what has been taken back shows in the difference.
    schema = """
    CREATE TABLE IF NOT EXISTS lesson(name TEXT PRIMARY KEY, ever INTEGER DEFAULT 0,
        words INTEGER DEFAULT 0, truths INTEGER DEFAULT 0, aliases INTEGER DEFAULT 0) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS truth(lesson TEXT, id TEXT, seq INTEGER, subject TEXT,
        PRIMARY KEY (lesson, id, seq)) WITHOUT ROWID;
    """

    def __init__(self, db: apsw.Connection, index: Index, folds: Folds) -> None:
        super().__init__(db, index, folds)
        # The lowest id that has arrived since its reader last put this back.
        self.oldest_news = LATEST
        self._models: Kept[InForce] = Kept(folds.versions, _KEPT_VOICES, lambda it: _size(it.value))

    def apply(self, change: Change) -> None:
        # The lowest id of a change may be that of a retraction's target.
        ids = [it.id for it in change.records] if change.flips else [change.lowest_id]
        self.oldest_news = min([self.oldest_news, *ids])
        for seq, record, was_live, is_live in change.flips:
            if seq <= self.through and was_live != is_live:
                self._count([(seq, record)], is_live - was_live)

    def in_force(self, lesson: str) -> Work[InForce]:
        return self._models.get(lesson) or (
            yield from self._models.make(lesson, self._load(lesson))
        )

    def model(self, lesson: str, slot: Slot | None = None) -> Work[Model | None]:
        """The model to read by: one that has a fit, and was made for this definition."""
        model = (yield from self.in_force(lesson)).model
        if model and model.fit and model.fit.head.claims == (slot is None):
            return model if slot is None or model.inputs.shape == shape_of(slot) else None
        return None

    def tallies(self) -> Work[dict[str, Tally]]:
        yield from self.catch_up()
        sql = "SELECT name, words, truths, ever - words - truths + aliases FROM lesson"
        return {name: Tally(*counts) for name, *counts in rows(self._db, sql)}

    def resolutions(self, lesson: str) -> Iterator[tuple[str, str]]:
        """The ids and subjects of the live ones that have been taken in, the newest first."""
        sql = "SELECT id, subject FROM truth WHERE lesson = ? AND id < ? ORDER BY id DESC LIMIT ?"
        before = LATEST
        while page := rows(self._db, sql, lesson, before, _STEP):
            yield from page
            before = page[-1][0]

    def _load(self, lesson: str) -> Work[InForce]:
        fits = yield from self._folds.at(lesson)
        assert isinstance(fits, Fits)
        held = (self._index.register.with_id(id)[0].record for id in fits.in_force)
        if parts := [it for it in held if isinstance(it, FitPart)]:
            return InForce(from_parts(it.piece for it in parts), parts[-1].id, parts[-1].source)
        return InForce()

    def _step(self) -> None:
        lens, lines = self._folds.lens, self._index.lines_after(self.through, _STEP)
        seqs = range(self.through + 1, self.through + len(lines) + 1)
        copies, void = (self._index.register.hidden(seqs, it) for it in (lens.raw(), lens))
        taken = [
            (seq, record)
            for seq, record in zip(seqs, map(decode, lines), strict=True)
            if record and type(record) in _COLUMNS and seq not in copies
            if record.id <= lens.written
        ]
        self._add("ever", (record for _, record in taken), 1)
        self._count([it for it in taken if it[0] not in void], 1)
        self.through = seqs[-1]

    def _count(self, records: list[tuple[int, Record]], sign: int) -> None:
        for kind, column in _COLUMNS.items():
            self._add(column, (record for _, record in records if type(record) is kind), sign)
        for seq, it in records:
            if isinstance(it, Resolution):
                key = lesson_subject(it.type, it.slot), it.id, seq
                if sign > 0:
                    self._db.execute("INSERT INTO truth VALUES (?, ?, ?, ?)", key + it.subjects())
                else:
                    self._db.execute("DELETE FROM truth WHERE (lesson, id, seq) = (?, ?, ?)", key)

    def _add(self, column: str, records: Iterable[Record], sign: int) -> None:
        sql = f"""INSERT INTO lesson(name, {column}) VALUES (?1, ?2)
                  ON CONFLICT DO UPDATE SET {column} = {column} + ?2"""
        places = Counter((getattr(it, "type", None), getattr(it, "slot", None)) for it in records)
        for place, count in places.items():
            self._db.execute(sql, (lesson_subject(*place), sign * count))


def _size(found: InForce) -> int:
    return 10 + (len(found.model.fit.voices) if found.model and found.model.fit else 0)
