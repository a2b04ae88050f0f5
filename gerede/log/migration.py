"""Bringing a log of format 1 up to date.

There a block was named by a hash of its content, which no erasure could leave true. It keeps that
name, so that nodes which migrate one by one still name it alike, and gains a checksum.
"""

from contextlib import closing
from pathlib import Path

from gerede.log.file import identity, members
from gerede.log.log import Log, places, read_block
from gerede.records.blocks import Block
from gerede.sqlite import connect
from gerede.work import Work

_BATCH_BYTES = 4 << 20


def migrate(path: Path, target: Path) -> Work[None]:
    """Writes a new log, and leaves the old one as it is. Each block must match its old hash."""
    with closing(connect(path)) as old, closing(Log.new(target, identity(old))) as log:
        log.forgo_syncs()
        blocks, local, size = list[Block](), list[Block](), 0
        for place in places(old):
            blocks.append(block := read_block(old, place))
            local += [block] * bool(place.local)
            if (size := size + len(block.payload) + 1024) > _BATCH_BYTES:
                log.append(blocks, local)
                blocks, local, size = [], [], 0
                yield
        log.append(blocks, local, members(old))
        log.settle()
