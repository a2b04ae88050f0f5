"""Putting a new log in the place of the old, so that a kill at any point leaves one of them whole.

The old one's write-ahead log must go first, as its pages would spoil the new one, and without that
the old one lacks its last commits. So the new one first takes a name which says that it is whole.
"""

from pathlib import Path

from gerede.files import replace_durably, sync


def swap_in(new: Path, log: Path) -> None:
    """Both must be closed."""
    replace_durably(new, _waiting(log))
    finish_swap(log)


def finish_swap(log: Path) -> None:
    if (new := _waiting(log)).exists():
        for suffix in ("-wal", "-shm", "-journal"):
            Path(f"{log}{suffix}").unlink(missing_ok=True)
        sync(log.parent)
        replace_durably(new, log)


def _waiting(log: Path) -> Path:
    return Path(f"{log}.next")
