"""By how much each slot's estimates have missed their truths, which sets their intervals."""

from collections import Counter
from collections.abc import Iterable

import apsw

from gerede.index.versions import Kept, Versions
from gerede.model.estimates import Calibration, Miss, calibrate
from gerede.records.subjects import subject
from gerede.sqlite import rows
from gerede.work import Work

SCHEMA = """CREATE TABLE IF NOT EXISTS miss(slot TEXT, yardstick TEXT, step INTEGER, count INTEGER,
    PRIMARY KEY (slot, yardstick, step)) WITHOUT ROWID"""

# A miss, with the key of its slot.
SlotMiss = tuple[str, Miss]

_KEPT_SLOTS = 10_000


def slot_key(type: str, slot: str) -> str:
    return subject("~", type, slot)


class Margins:
    def __init__(self, db: apsw.Connection, versions: Versions) -> None:
        self._db = db
        self._versions = versions
        self._kept: Kept[Calibration] = Kept(versions, _KEPT_SLOTS)

    def count(self, added: Iterable[SlotMiss], removed: Iterable[SlotMiss]) -> None:
        changes = Counter(added)
        changes.subtract(removed)
        if tallies := [(slot, *miss, count) for (slot, miss), count in changes.items() if count]:
            self._db.executemany(
                """INSERT INTO miss VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET count = count + ?4""",
                tallies,
            )
            self._versions.touch({slot for slot, *_ in tallies})

    def clear(self) -> None:
        tallies = rows(self._db, "SELECT * FROM miss")
        self.count((), Counter({(it[0], Miss(*it[1:3])): it[3] for it in tallies}).elements())

    def calibration(self, type: str, slot: str) -> Work[Calibration]:
        key = slot_key(type, slot)
        return self._kept.get(key) or (yield from self._kept.make(key, self._calibrate(key)))

    def _calibrate(self, key: str) -> Work[Calibration]:
        yield from ()
        self._versions.note(key)
        sql = "SELECT yardstick, step, count FROM miss WHERE slot = ? AND count"
        return calibrate({Miss(*miss): count for *miss, count in rows(self._db, sql, key)})
