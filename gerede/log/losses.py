"""Damaged logs, set aside with a note of what they cost, until all of that is stored again."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from zlib import crc32

import msgspec
from msgspec import Struct

from gerede.files import replace_durably, sync
from gerede.records.blocks import Block
from gerede.replies import Damage

FOLDER = "damaged"
_NOTE = "lost.json"
_MAX_SHOWN = 1000

line_sum = crc32


class Loss(Struct):
    """Lines that a log has lost. They are back once `block` has come, or each of `sums`."""

    records: int
    ids: list[str]
    block: bytes | None
    # None stands for a line of which nothing is known.
    sums: list[int | None]


class Losses:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._by_folder: dict[Path, list[Loss]] = {}
        for note in sorted(directory.glob(f"{FOLDER}/*/{_NOTE}")):
            try:
                self._by_folder[note.parent] = msgspec.json.decode(
                    note.read_bytes(), type=list[Loss]
                )
            except ValueError:
                self._by_folder[note.parent] = [Loss(0, [], None, [None])]

    def report(self, log_name: str) -> list[Damage]:
        return [
            Damage(
                records=sum(loss.records for loss in losses),
                ids=[id for loss in losses for id in loss.ids][:_MAX_SHOWN],
                file=str(folder.relative_to(self._directory) / log_name),
            )
            for folder, losses in self._by_folder.items()
        ]

    def replace(self, log: Path, sound: Path, losses: list[Loss]) -> None:
        """Puts a sound log in place of a damaged one, which is kept if it holds more."""
        wal = Path(f"{log}-wal")
        if losses:
            (self._directory / FOLDER).mkdir(mode=0o700, exist_ok=True)
            folder = Path(mkdtemp("", "log-", self._directory / FOLDER))
            for file in filter(Path.exists, (log, wal)):
                os.link(file, folder / file.name)
            self._by_folder[folder] = losses
            self._save(folder)
            sync(folder.parent)
        # Emptied first: its pages must never be applied to the new file.
        wal.unlink(missing_ok=True)
        Path(f"{log}-shm").unlink(missing_ok=True)
        replace_durably(sound, log)

    def make_good(self, blocks: Sequence[Block]) -> None:
        """Strikes off what these newly stored blocks bring back."""
        if not self._by_folder:
            return
        hashes = {block.hash for block in blocks}
        sums = {line_sum(line) for block in blocks for line in block.lines()}
        for folder, losses in list(self._by_folder.items()):
            if any(loss.block in hashes or not sums.isdisjoint(loss.sums) for loss in losses):
                for loss in losses:
                    loss.sums = [it for it in loss.sums if it not in sums]
                    loss.records = len(loss.sums)
                losses[:] = [loss for loss in losses if loss.sums and loss.block not in hashes]
                # On a full disk the note stays as it was, which errs on the safe side.
                with suppress(OSError):
                    self._save(folder)

    def _save(self, folder: Path) -> None:
        if losses := self._by_folder[folder]:
            (draft := folder / f"{_NOTE}.new").touch(mode=0o600)
            draft.write_bytes(msgspec.json.encode(losses))
            replace_durably(draft, folder / _NOTE)
        else:
            del self._by_folder[folder]
            shutil.rmtree(folder)
