"""Where the named spaces lie on disk, and how a backup carries them.

Each has a folder under `spaces/`, named by its id. A backup is the default space's log, followed by
a tar archive of that folder. SQLite reads no further than its own last page.
"""

import os
import re
import shutil
import tarfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import msgspec

from gerede.errors import Damaged
from gerede.files import replace_durably, sync
from gerede.gossip.catalog import Catalog
from gerede.gossip.messages import Listed, key_of_space
from gerede.log.swap import swap_in
from gerede.records.roles import SPACE_NAME
from gerede.space.directory import LOG_FILE

FOLDER = "spaces"
CATALOG = "catalog"
_ID = re.compile(rf"({SPACE_NAME})\.(\d{{0,17}}[13579])")
_SUM_BYTES = 4


class Shelf:
    def __init__(self, data: Path) -> None:
        self.path = data / FOLDER

    def folder(self, id: str) -> Path:
        return self.path / id

    def read(self) -> Catalog:
        """If the list is damaged, the folders tell which spaces there are, and peers the rest."""
        entries = [it for it in map(_entry_for, self._folders()) if it]
        with suppress(FileNotFoundError):
            entries += _decode((self.path / CATALOG).read_bytes())
        return Catalog(entries)

    def write(self, entries: Iterable[Listed]) -> None:
        self.make()
        (draft := self.path / f"{CATALOG}.new").touch(mode=0o600)
        draft.write_bytes(encode(entries))
        replace_durably(draft, self.path / CATALOG)

    def make(self, id: str = "") -> None:
        for folder in (self.path, self.folder(id)):
            if not folder.exists():
                folder.mkdir(mode=0o700, exist_ok=True)
                sync(folder.parent)

    def strays(self, catalog: Catalog) -> list[str]:
        """The ids of deleted spaces that still have a folder."""
        live = {it.id for it in catalog.spaces()}
        return [it.name for it in self._folders() if _entry_for(it) and it.name not in live]

    def remove(self, id: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder(id))
            sync(self.path)

    def unpack(self, log: Path) -> None:
        """If the log is a backup with spaces, puts them in place and leaves it a plain log."""
        if end := self.extract(log):
            os.truncate(log, end)
            sync(log)

    def extract(self, backup: Path) -> int | None:
        """Returns where its archive begins, if it has one."""
        if end := _end_of_database(backup):
            with backup.open("rb") as file:
                file.seek(end)
                try:
                    with tarfile.open(fileobj=file, mode="r|") as archive:
                        for member in archive:
                            self._unpack(archive, member)
                except tarfile.TarError as error:
                    raise Damaged(f"the spaces in the backup cannot be read: {error}") from None
        return end

    def _unpack(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        content = archive.extractfile(member) if member.isfile() else None
        if content and member.name == CATALOG:
            self.write(Catalog([*self.read(), *_decode(content.read())]))
        elif content and _ID.fullmatch(member.name):
            self.make(member.name)
            (draft := self.folder(member.name) / f"{LOG_FILE}.new").touch(mode=0o600)
            with draft.open("wb") as file:
                shutil.copyfileobj(content, file)
            swap_in(draft, draft.with_name(LOG_FILE))

    def _folders(self) -> list[Path]:
        return sorted(self.path.glob("*.*"))


def encode(entries: Iterable[Listed]) -> bytes:
    body = msgspec.msgpack.encode(list(entries))
    return crc32(body).to_bytes(_SUM_BYTES) + body


def _decode(content: bytes) -> list[Listed]:
    body = content[_SUM_BYTES:]
    is_sound = body and content[:_SUM_BYTES] == crc32(body).to_bytes(_SUM_BYTES)
    return msgspec.msgpack.decode(body, type=list[Listed]) if is_sound else []


def _entry_for(folder: Path) -> Listed | None:
    found = _ID.fullmatch(folder.name)
    return Listed(key_of_space(found[1]), int(found[2]), 0, found[1]) if found else None


def _end_of_database(log: Path) -> int | None:
    """Where an archive begins. A log that a node has opened is in WAL mode, and has none."""
    with suppress(FileNotFoundError), log.open("rb") as file:
        header = file.read(32)
        end = int.from_bytes(header[16:18]) * int.from_bytes(header[28:32])
        file.seek(end + 257)
        if header[18:19] == b"\1" and file.read(5) == b"ustar":
            return end
    return None
