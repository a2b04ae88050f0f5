"""Checking a whole log, which may be in use meanwhile."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from gerede.errors import Damaged
from gerede.log.file import SPOILT, Identity, check_shape, edition, identity, members
from gerede.log.log import link, places, read_block
from gerede.log.spans import check_spans
from gerede.sqlite import connect
from gerede.work import Blocking, Task

_STEP_BYTES = 256 << 10


def scrub(path: Path, expected: Identity | None = None) -> Task[int]:
    """Returns the number of lines, or raises `Damaged`."""
    with _opened(path, expected) as (db, found):
        lines = yield from _check_blocks(db, found.origin)
        yield from check_spans(db)
        yield from Blocking(lambda: _check_structure(path))
    return lines


def check_frame(path: Path, expected: Identity) -> None:
    """Checks what no block's checksum covers: whose log it is, and its tables."""
    with _opened(path, expected):
        pass


@contextmanager
def _opened(path: Path, expected: Identity | None) -> Iterator[tuple[apsw.Connection, Identity]]:
    # A connection of its own has no page cached from before the damage.
    with closing(connect(path)) as db:
        try:
            found = identity(db)
            if found != (expected or found):
                raise Damaged("it no longer says whose it is")
            members(db)
            edition(db)
            check_shape(db, found)
            yield db, found
        except (apsw.BusyError, apsw.CantOpenError, apsw.FullError):
            raise
        except SPOILT as error:
            raise Damaged(str(error)) from None


def _check_blocks(db: apsw.Connection, chain: bytes) -> Task[int]:
    lines = size = 0
    # What arrives meanwhile is left for the next scrub.
    head, last_line = db.execute("SELECT max(last), (SELECT max(seq) FROM record) FROM block").get
    for place in places(db):
        chain = link(chain, place.name)
        if (place.first, place.chain) != (lines + 1, chain):
            raise Damaged(f"the block after line {lines:,} is not the one that followed it")
        size += len(read_block(db, place).payload) + 2048
        if (lines := place.last) >= head:
            break
        if size > _STEP_BYTES:
            size = 0
            yield None
    if lines != (last_line or 0):
        raise Damaged(f"no block holds the lines after {lines:,}")
    return lines


def _check_structure(path: Path) -> None:
    with closing(connect(path)) as db:
        if (finding := db.pragma("integrity_check", 1)) != "ok":
            raise Damaged(finding)
