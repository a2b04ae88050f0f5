"""Drives a space's tasks on the event loop, without holding the loop for long."""

import asyncio
from concurrent.futures import Executor
from math import inf
from time import perf_counter
from typing import TypeVar, cast

from gerede.errors import Overloaded
from gerede.work import Blocking, Step, Task, Wait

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

    def __init__(self, executor: Executor | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        self._executor = executor
        self._turn = asyncio.Lock()
        self._queued = 0

    def check_room(self, most: int) -> None:
        if self._queued >= most:
            raise Overloaded("too many long reads are under way; try again shortly")

    async def run(self, task: Task[T]) -> T:
        try:
            while True:
                if (step := _advance(task)) is None:
                    await self._await_turn()
                elif isinstance(step, Wait):
                    await self._wait(step)
                elif isinstance(step, Blocking):
                    await self._loop.run_in_executor(self._executor, step.run)
                else:
                    return cast(T, step)
        except StopIteration as end:
            result: T = end.value
            return result
        except BaseException:
            task.close()
            raise

    async def piece(self, stream: Task[None]) -> bytes | None:
        """The next one, or None at the end."""
        return await self.run(cast(Task[bytes | None], stream))

    async def _await_turn(self) -> None:
        self._queued += 1
        try:
            async with self._turn:
                await give_way()
        finally:
            self._queued -= 1

    async def _wait(self, wait: Wait) -> None:
        if wait.bell.rung:
            return
        woken = self._loop.create_future()

        def wake() -> None:
            if not woken.done():
                woken.set_result(None)

        wait.bell.listeners[wake] = None
        timer = self._loop.call_later(wait.timeout_s, wake) if wait.timeout_s < inf else None
        try:
            await woken
        finally:
            del wait.bell.listeners[wake]
            if timer:
                timer.cancel()


async def give_way() -> None:
    """Lets a small request through from start to finish, which takes three turns of the loop."""
    for _ in range(3):
        await asyncio.sleep(0)


def _advance(task: Task[T]) -> Step:
    start = perf_counter()
    while (step := next(task)) is None and perf_counter() - start < SLICE_S:
        pass
    return step
