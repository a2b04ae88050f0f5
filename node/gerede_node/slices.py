"""Runs the store's work on the event loop without holding the loop for long."""

import asyncio
from math import inf
from time import perf_counter
from typing import TypeVar

import apsw

from gerede.errors import Overloaded
from gerede.store.work import Work

T = TypeVar("T")

SLICE_S = 0.002
# More would each get too little time to finish, and would all fail together.
MAX_QUEUED = 1024
# Lists share no work with each other, so there is room for fewer.
MAX_QUEUED_FOR_LISTS = 64


class Slicer:
    """Short work is done at once. Long work queues for one slice at a time.

    So a small request waits for one slice, however many long ones are under way.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._queued = 0

    def check_room(self, most: int) -> None:
        if self._queued >= most:
            raise Overloaded("too many long reads are under way; try again shortly")

    async def run(self, work: Work[T], timeout_s: float = inf) -> T:
        """Raises `Overloaded` if work with a timeout cannot be done within it."""
        start = perf_counter()
        try:
            # Checked first: a refusal that had a slice would cost as much as an answer.
            if timeout_s < inf:
                self.check_room(MAX_QUEUED)
            _advance(work, start)
            self._queued += 1
            try:
                while perf_counter() - start < timeout_s:
                    async with self._turn:
                        await give_way()
                        _advance(work, perf_counter())
            finally:
                self._queued -= 1
        except StopIteration as done:
            result: T = done.value
            return result
        except apsw.ConnectionClosedError:
            raise Overloaded("the views were reloaded after a disk failure; try again") from None
        finally:
            work.close()
        raise Overloaded(
            f"the answer was not ready within {timeout_s:g} s; try again, or raise `timeout`"
        )


async def give_way() -> None:
    """Lets a small request through from start to finish, which takes three turns of the loop."""
    for _ in range(3):
        await asyncio.sleep(0)


def _advance(work: Work[T], start: float) -> None:
    next(work)
    while perf_counter() - start < SLICE_S:
        next(work)
