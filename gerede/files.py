"""Making a file last through a power cut."""

import fcntl
import os
from pathlib import Path


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        # On macOS, that stops at the drive's cache.
        if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
            fcntl.fcntl(descriptor, full_sync)
    finally:
        os.close(descriptor)


def replace_durably(draft: Path, target: Path) -> None:
    sync(draft)
    draft.replace(target)
    sync(target.parent)
