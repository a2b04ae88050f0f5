"""The format of the log's file, and the notes that say whose it is."""

import os
import re
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar
from zlib import crc32

import apsw
import msgspec

from gerede.errors import Damaged, SetupError
from gerede.gossip.messages import Member
from gerede.sqlite import Notes, connect

T = TypeVar("T")

FORMAT = 2
# What reading a spoilt file can raise: SQLite hands back any value of any type.
SPOILT = (Damaged, apsw.Error, TypeError, ValueError, OverflowError, MemoryError)

_APPLICATION_ID = int.from_bytes(b"Grde")
# Older versions can lose commits when a write races a checkpoint.
_MIN_SQLITE = 3_051_003
_SCHEMA = """
CREATE TABLE record(seq INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE block(
    last INTEGER PRIMARY KEY,  -- the seq of its last line
    first INTEGER NOT NULL,
    time INTEGER NOT NULL,
    hash BLOB NOT NULL,        -- its name, which in format 1 was a hash of its content
    chain BLOB NOT NULL,       -- hashes this log's own history of names up to here
    local INTEGER NOT NULL,    -- its records were first written here
    {}
    UNIQUE (time, hash)
);
CREATE TABLE span(start INTEGER PRIMARY KEY, blocks INTEGER NOT NULL, marks BLOB NOT NULL);
"""
_SCHEMAS = {1: _SCHEMA.format(""), FORMAT: _SCHEMA.format("sum BLOB NOT NULL,")}
_COMMENT = re.compile(rb"--.*")


class Identity(NamedTuple):
    cluster: str
    # Random, and the start of the chain.
    origin: bytes


class Edition(NamedTuple):
    """Tells a log from the copies of it that purges make, which have the same chain."""

    # The erasures up to this seq have been carried out.
    purged: int = 0
    name: bytes = b""


def create(path: Path, identity: Identity, edition: Edition) -> None:
    with closing(connect(path)) as db:
        db.execute("PRAGMA synchronous = full; PRAGMA fullfsync = on")
        with db:
            _lay_out(db, identity, FORMAT)
            remember(db, "edition", edition)


def _lay_out(db: apsw.Connection, identity: Identity, format: int) -> None:
    db.execute(f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {format}")
    db.execute(_SCHEMAS[format])
    notes = Notes(db).create().put("format", format)
    notes.put("origin", identity.origin).put("cluster", identity.cluster)


def needs_migration(path: Path) -> bool:
    with closing(connect(path)) as db:
        return bool(db.pragma("user_version") == 1)


def is_new(path: Path, cluster: str | None, known: Identity | None) -> bool:
    """Whether there is no log yet. Refuses a file that is not for this node, and leaves it alone.

    `known` is the log that was here when the views were made. It tells a flipped bit from a file
    that someone has put here.
    """
    if apsw.SQLITE_VERSION_NUMBER < _MIN_SQLITE:
        raise SetupError(f"SQLite {apsw.sqlite_lib_version()} can lose commits; use 3.51.3+")
    with closing(connect(path)) as db:
        try:
            if not db.pragma("page_count") or not db.execute("SELECT 1 FROM sqlite_schema").get:
                return path.stat().st_size == 0 or _refuse_unreadable(path, cluster, known)
            if db.pragma("application_id") != _APPLICATION_ID:
                return _refuse_unreadable(path, cluster, known)
            format = db.pragma("user_version")
            is_flipped = known and ((format ^ FORMAT) % (1 << 32)).bit_count() == 1
            if format not in _SCHEMAS and not (
                is_flipped and Notes(db).get("format", int) == FORMAT
            ):
                raise SetupError(
                    f"{path} has format {format}; this version of Gerede reads {FORMAT}"
                )
            found = identity(db)
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.BusyError):
            raise
        except SPOILT:
            return _refuse_unreadable(path, cluster, known)
    is_same_log = known is not None and found.origin == known.origin
    _refuse_foreign(path, cluster, known if is_same_log else found)
    if format not in _SCHEMAS or (is_same_log and found != known):
        raise Damaged("the log's header or the name of its cluster has changed")
    return False


def _refuse_unreadable(path: Path, cluster: str | None, known: Identity | None) -> bool:
    with path.open("rb") as file:
        page = file.read(4096)
    # Either mark will do, since the damage may be in the other.
    is_ours = int.from_bytes(page[68:72]) == _APPLICATION_ID or b"CREATE TABLE block(" in page
    if known is None and not is_ours:
        raise SetupError(f"{path} is not a Gerede log")
    _refuse_foreign(path, cluster, known)
    raise Damaged("the log cannot be opened")


def _refuse_foreign(path: Path, cluster: str | None, owner: Identity | None) -> None:
    if owner and cluster not in (None, owner.cluster):
        raise SetupError(f"{path} belongs to cluster {owner.cluster}, not to {cluster}")


def check_shape(db: apsw.Connection, found: Identity) -> None:
    """SQLite takes a changed letter in a table's definition, or a read-only header, as meant."""
    format = db.pragma("user_version")
    forbids_writes = db.readonly("main") and os.access(db.filename, os.W_OK)
    if db.pragma("application_id") != _APPLICATION_ID or format not in _SCHEMAS or forbids_writes:
        raise Damaged("its header has changed")
    with closing(apsw.Connection(":memory:")) as model:
        _lay_out(model, found, format)
        if _shape(db) != _shape(model):
            raise Damaged("its tables are not those of a log")


def _shape(db: apsw.Connection) -> set[tuple[object, ...]]:
    """Every word of every definition. Even a letter's case can change what a copy gets."""
    sql = "SELECT type, name, tbl_name, CAST(sql AS BLOB) FROM sqlite_schema"
    return {(*names, *_COMMENT.sub(b"", text or b"").split()) for *names, text in db.execute(sql)}


def identity(db: apsw.Connection) -> Identity:
    notes = Notes(db)
    found = Identity(notes.get("cluster", str), notes.get("origin", bytes))
    if not all(found):
        raise Damaged("it does not say whose it is")
    return found


def members(db: apsw.Connection) -> list[Member]:
    """Checked, as gossip would spread a spoilt name."""
    return _recall(db, "members", list[Member]) or []


def edition(db: apsw.Connection) -> Edition:
    return _recall(db, "edition", Edition) or Edition()


def remember(db: apsw.Connection, name: str, value: object) -> None:
    Notes(db).put(name, value).put(f"{name} sum", _sum(value))


def _recall(db: apsw.Connection, name: str, type: type[T]) -> T | None:
    """A note of format 1 may have no sum."""
    found: T | None = Notes(db).get(name, type)
    if Notes(db).get(f"{name} sum", int) not in (None, _sum(found)):
        raise Damaged(f"its note of {name} does not match its sum")
    return found


def _sum(value: object) -> int:
    return crc32(msgspec.json.encode(value))
