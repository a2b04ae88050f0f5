"""Work that may take long is a generator, which yields wherever it can be put aside.

The daemon runs such work a slice at a time between other requests. Anyone else calls `finish`.
The store may take in records at any yield, and work may be dropped at any yield.
"""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")
Work = Generator[None, None, T]


def finish(work: Work[T]) -> T:
    try:
        while True:
            next(work)
    except StopIteration as done:
        result: T = done.value
        return result
