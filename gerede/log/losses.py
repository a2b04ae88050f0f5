"""Damaged logs, set aside with a note of what they cost, until all of that is stored again."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple
from zlib import crc32

import msgspec
from msgspec import Struct

from gerede.files import replace_durably, sync
from gerede.log.swap import swap_in
from gerede.records.blocks import Block
from gerede.replies import Damage

FOLDER = "damaged"
_NOTE = "lost.json"
_MAX_SHOWN = 1000

line_sum = crc32


class Lost(NamedTuple):
    """What is known of a line that a log has lost."""

    sum: int | None
    id: str | None

    def is_among(self, lines: Mapping[int | None, bytes]) -> bool:
        # Among millions of lines, a sum alone would now and then fit a stranger.
        return self.sum in lines and (self.id or "").encode() in lines[self.sum]


class Loss(Struct):
    """It is made good once `block` has come, or each of the lines."""

    lines: list[Lost]
    block: bytes | None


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
                self._by_folder[note.parent] = [Loss([Lost(None, None)], None)]

    def report(self, log_name: str) -> list[Damage]:
        return [
            Damage(
                records=sum(len(loss.lines) for loss in losses),
                ids=sorted(it.id for loss in losses for it in loss.lines if it.id)[:_MAX_SHOWN],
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
        swap_in(sound, log)

    def drop_logs(self) -> None:
        """An erasure cannot be applied to a damaged log. The note of what it has lost stays."""
        for file in self._directory.glob(f"{FOLDER}/*/*"):
            if file.name != _NOTE:
                file.unlink()
                sync(file.parent)

    def make_good(self, lines: Sequence[bytes], blocks: Sequence[Block] = ()) -> None:
        """Strikes off what is now known to be in the log."""
        if not self._by_folder:
            return
        names = {block.name for block in blocks}
        by_sum: dict[int | None, bytes] = {line_sum(line): line for line in lines}
        for folder, losses in list(self._by_folder.items()):
            left = [
                Loss(missing, loss.block)
                for loss in losses
                if loss.block not in names
                and (missing := [it for it in loss.lines if not it.is_among(by_sum)])
            ]
            if left != losses:
                self._by_folder[folder] = left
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
