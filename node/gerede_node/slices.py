"""Drives a space's tasks on the event loop, without holding the loop for long."""

import asyncio
from concurrent.futures import Executor
from math import inf
from time import perf_counter
from typing import TypeVar, cast

from gerede.errors import Overloaded
from gerede.rota import Rota
from gerede.work import Blocking, Step, Task, Wait

T = TypeVar("T")

# A space, and the name on a token, which is None without one.
Party = tuple[str, str | None]
# For the work that nobody has asked for. No space has this name.
NODE: Party = "", None

SLICE_S = 0.002
# Of one party. More would each get too little time to finish, and would all fail together.
MAX_QUEUED = 1024
# Lists and views of the past share no work with each other, so there is room for fewer.
MAX_QUEUED_UNSHARED = 64
# The node has room for as much as this many parties may queue.
_FULL_PARTIES = 4
# A small request takes this many turns of the loop from start to finish.
_SMALL_TURNS = 3
# Once a party has begun this many long tasks between two slices, its next ones queue unbegun.
_MAX_BEGUN = 1


class Slicer:
    """Short work is done at once. Long work queues for one slice at a time.

    So a small request waits for one slice, however many long ones are under way. The slices go
    round the spaces, and each space's round its callers.
    """

    def __init__(self, executor: Executor | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        self._executor = executor
        self._queue: Rota[asyncio.Future[None]] = Rota()
        self._begun: dict[Party, int] = {}
        self._is_dealing = False

    def check_room(self, party: Party, most: int) -> None:
        if (
            len(self._queue.of(*party) or ()) >= most
            or len(self._queue) >= _FULL_PARTIES * MAX_QUEUED
        ):
            raise Overloaded("too many long reads are under way; try again shortly")

    async def run(self, task: Task[T], party: Party = NODE) -> T:
        try:
            if self._begun.get(party, 0) >= _MAX_BEGUN:
                step = None
            elif (step := _advance(task)) is None:
                self._begun[party] = self._begun.get(party, 0) + 1
            while True:
                if step is None:
                    await self._turn(party)
                elif isinstance(step, Wait):
                    await self._wait(step)
                elif isinstance(step, Blocking):
                    await self._loop.run_in_executor(self._executor, step.run)
                else:
                    return cast(T, step)
                step = _advance(task)
        except StopIteration as end:
            result: T = end.value
            return result
        except BaseException:
            task.close()
            raise

    async def piece(self, stream: Task[None], party: Party) -> bytes | None:
        """The next one, or None at the end."""
        return await self.run(cast(Task[bytes | None], stream), party)

    def _turn(self, party: Party) -> asyncio.Future[None]:
        self._queue.add(turn := self._loop.create_future(), *party)
        if not self._is_dealing:
            self._is_dealing = True
            self._deal(_SMALL_TURNS - 1)
        return turn

    def _deal(self, turns_left: int) -> None:
        if turns_left:
            self._loop.call_soon(self._deal, turns_left - 1)
            return
        self._begun.clear()
        if turn := next((it for it in self._queue.drain() if not it.cancelled()), None):
            turn.set_result(None)
            self._loop.call_soon(self._deal, _SMALL_TURNS)
        else:
            self._is_dealing = False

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
    """Lets a small request through from start to finish."""
    for _ in range(_SMALL_TURNS):
        await asyncio.sleep(0)


def _advance(task: Task[T]) -> Step:
    start = perf_counter()
    while (step := next(task)) is None and perf_counter() - start < SLICE_S:
        pass
    return step
