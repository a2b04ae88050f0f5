"""How the core takes its time without asyncio: as generators, which a driver resumes.

*Work* yields None wherever it can be put aside. Records may arrive at any such pause, and the work
may be dropped there. A *task* may also yield what it needs from its driver: a `Wait`, a `Blocking`
call, or a piece of a reply to send.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from math import inf
from typing import TypeVar

T = TypeVar("T")


class Bell:
    """Rings once, for all the tasks that wait for it."""

    __slots__ = ("listeners", "rung")

    def __init__(self) -> None:
        self.rung = False
        # Kept by the drivers. A dict, since the order of waking must follow from the seed.
        self.listeners: dict[Callable[[], object], None] = {}

    def ring(self) -> None:
        if not self.rung:
            self.rung = True
            for listener in list(self.listeners):
                listener()


@dataclass(slots=True)
class Wait:
    """Resume the task once the bell has rung or the time is up, whichever is first."""

    bell: Bell
    timeout_s: float = inf


@dataclass(slots=True)
class Blocking:
    """Call `run` where it holds up no other task."""

    call: Callable[[], object]
    error: Exception | None = field(default=None, kw_only=True)

    def run(self) -> None:
        try:
            self.call()
        except Exception as error:
            self.error = error

    def __iter__(self) -> "Task[None]":
        """A task yields from it, and so gets whatever the call raises."""
        yield self
        if self.error:
            raise self.error


Step = Wait | Blocking | bytes | None
Work = Generator[None, None, T]
Task = Generator[Step, None, T]


def sleep(seconds: float) -> Wait:
    return Wait(Bell(), seconds)


def done(result: T) -> Work[T]:
    """Work that needs no pause."""
    yield from ()
    return result


def finish(task: Task[T]) -> T:
    """Runs a task that never waits, all at once."""
    try:
        while True:
            if (step := next(task)) is not None:
                assert isinstance(step, Blocking)
                step.run()
    except StopIteration as end:
        result: T = end.value
        return result


def until(stop: Bell, task: Task[None]) -> Task[None]:
    """Drops a task at its first pause after a bell has rung."""
    with closing(task):
        for step in task:
            if not isinstance(step, Wait):
                yield step
            elif not stop.rung:
                yield from _either(step, stop)
            if stop.rung:
                return


def _either(wait: Wait, stop: Bell) -> Task[None]:
    woken = Bell()
    woken.rung = wait.bell.rung
    wait.bell.listeners[woken.ring] = stop.listeners[woken.ring] = None
    try:
        yield Wait(woken, wait.timeout_s)
    finally:
        del wait.bell.listeners[woken.ring], stop.listeners[woken.ring]


class Turns:
    """Lets tasks run one at a time."""

    def __init__(self) -> None:
        self._free = Bell()
        self._free.ring()

    @property
    def is_taken(self) -> bool:
        return not self._free.rung

    def take(self, task: Task[T]) -> Task[T]:
        while self.is_taken:
            yield Wait(self._free)
        self._free = Bell()
        try:
            return (yield from task)
        finally:
            self._free.ring()
