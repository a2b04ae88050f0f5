"""Making a backup, and checking one."""

import tarfile
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from gerede.errors import NotFound
from gerede.log.log import copy_log
from gerede.log.scrub import check_frame, scrub
from gerede.space import shelf
from gerede.space.directory import LOG_FILE
from gerede.space.service import Service
from gerede.sqlite import writing
from gerede.work import Blocking, Task


def copy_space(service: Service, copy: Path, timeout_s: float) -> Task[None]:
    store = service.store

    def make_copy(_: object) -> Task[None]:
        yield from Blocking(partial(copy_log, store.directory.log_path, copy))
        # Whoever downloads it can check its blocks, but cannot know whose it should be.
        check_frame(copy, store.log.identity)

    # A backup is beyond an erasure's reach, so it is not made just before one is carried out.
    yield from service.await_erasures(timeout_s)
    yield from store.attempt(make_copy, timeout_s, attempts=1)


def append_spaces(service: Service, backup: Path, timeout_s: float) -> Task[None]:
    spaces, copy = service.spaces, backup.with_suffix(".space")
    if not (entries := list(spaces.catalog)):
        return
    with writing(), backup.open("ab") as file, tarfile.open(fileobj=file, mode="w|") as archive:
        listing = tarfile.TarInfo(shelf.CATALOG)
        listing.size = len(content := shelf.encode(entries))
        archive.addfile(listing, BytesIO(content))
        for listed in filter(spaces.has_folder, entries):
            try:
                with (yield from spaces.enter(listed.name)) as space:
                    yield from copy_space(space.service, copy, timeout_s)
                    yield from Blocking(partial(archive.add, copy, space.id))
            except NotFound:
                # It has been deleted meanwhile.
                pass
            copy.unlink(missing_ok=True)


def check_backup(backup: Path) -> Task[int]:
    """Returns the number of lines in all its logs, or raises `Damaged`."""
    lines = yield from scrub(backup)
    with TemporaryDirectory(dir=backup.parent) as folder:
        (spaces := shelf.Shelf(Path(folder))).extract(backup)
        for log in sorted(spaces.path.glob(f"*/{LOG_FILE}")):
            lines += yield from scrub(log)
    return lines
