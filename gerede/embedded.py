"""A space in the caller's own process, behind the client's usual `Transport`.

One lock stands for the event loop: a task holds it while it runs, and lets go to wait. A request
runs on its caller's thread, and each of the space's own tasks on a thread that ends with it.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from random import SystemRandom
from typing import TypeVar
from urllib.parse import unquote

from gerede.client.transport import Request
from gerede.embedding import Embedder
from gerede.errors import GeredeError, NotFound, RequestError, SetupError
from gerede.gossip.effects import Now
from gerede.records.roles import OWNER
from gerede.space import ROUTES, Reply, Router, Space, problem
from gerede.work import Blocking, Task, Wait

T = TypeVar("T")

_SLICE_S = 0.002
_ROUTER = Router(ROUTES)


class _Stopped(BaseException):
    """The space has been closed, or one of its own tasks has failed."""


class _Running:
    def __init__(self, path: Path, embedder: Embedder | None) -> None:
        self.pid = os.getpid()
        self.space = Space(path, None, _now, SystemRandom(), embedder=embedder)
        self.failure: BaseException | None = None
        self._lock = threading.Lock()
        self._waiting: set[threading.Event] = set()
        self._stopped = False
        self._writer = self._start(self.space.writing())
        self._threads = [self._start(task) for task in self.space.background()]

    def close(self) -> None:
        with self._lock:
            self.space.stop()
        self._writer.join()
        self._halt()
        for thread in self._threads:
            thread.join()
        with self._lock:
            self.space.close(saving=self.failure is None)

    def run(self, task: Task[T]) -> T | bytes:
        """Up to the task's end, or to the next piece of a stream."""
        with self._lock:
            try:
                paused_s = time.monotonic()
                while not self._stopped:
                    step = next(task)
                    if isinstance(step, bytes):
                        return step
                    if step is not None or time.monotonic() - paused_s > _SLICE_S:
                        self._pause(step)
                        paused_s = time.monotonic()
                raise _Stopped
            except StopIteration as end:
                result: T = end.value
                return result
            except BaseException:
                task.close()
                raise

    def drop(self, task: Task[T]) -> None:
        with self._lock:
            task.close()

    def _pause(self, step: Wait | Blocking | None) -> None:
        if isinstance(step, Wait):
            woken = threading.Event()
            self._waiting.add(woken)
            step.bell.listeners[woken.set] = None
        self._lock.release()
        try:
            if isinstance(step, Blocking):
                step.run()
            elif step is None or step.bell.rung:
                # Python's locks are not fair, so a long task has to stand back for a moment.
                time.sleep(0 if step else 0.00005)
            else:
                woken.wait(None if step.timeout_s == inf else step.timeout_s)
        finally:
            self._lock.acquire()
            if isinstance(step, Wait):
                self._waiting.remove(woken)
                del step.bell.listeners[woken.set]

    def _start(self, task: Task[None]) -> threading.Thread:
        def run() -> None:
            try:
                with suppress(_Stopped):
                    self.run(task)
            except Exception as error:
                self.failure = error
                self._halt()

        thread = threading.Thread(target=run, name="gerede", daemon=True)
        thread.start()
        return thread

    def _halt(self) -> None:
        with self._lock:
            self._stopped = True
            for woken in self._waiting:
                woken.set()


class Embedded:
    """Holds the directory from now until it is closed. A later request opens it again."""

    def __init__(self, path: Path, model: str | None = None) -> None:
        self._running: _Running | None = None
        self._opening = threading.Lock()
        self._embedder = Embedder(model) if model else None
        self._path = path.absolute()
        self._open()

    async def send(self, request: Request) -> "_Reply":
        running = self._open()
        return _Reply(running, _run(running, _serve(running.space, request)))

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def close(self) -> None:
        self._close()

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # On one of the space's own threads there is nobody left to join, nor at the very end, when
        # even this module's names may be gone.
        if not is_finalizing() and threading.current_thread().name != "gerede":
            self._close()

    def _open(self) -> _Running:
        with self._opening:
            self._running = self._running or _Running(self._path, self._embedder)
            if self._running.pid != os.getpid():
                raise SetupError(
                    f"{self._path} is open in the parent of this process; for several processes,"
                    " serve it with `gerede node --data`"
                )
            return self._running

    def _close(self) -> None:
        with self._opening:
            running, self._running = self._running, None
            if running and running.pid == os.getpid():
                running.close()


class _Reply:
    def __init__(self, running: _Running, reply: Reply) -> None:
        self.status = reply.status
        self._running = running
        self._body, self._rest = reply.body, reply.rest

    async def read(self) -> bytes:
        piece, self._body = self._body, b""
        try:
            return piece or (self._rest and _run(self._running, self._rest)) or b""
        except RequestError as error:
            raise ConnectionError(str(error)) from None

    def close(self) -> None:
        if self._rest:
            self._running.drop(self._rest)


def _run(running: _Running, task: Task[T]) -> T:
    try:
        return running.run(task)  # type: ignore[return-value]
    except _Stopped:
        cause = "has failed" if running.failure else "was closed"
        raise GeredeError(f"the space {cause} before it answered") from running.failure


def _serve(space: Space, request: Request) -> Task[Reply]:
    try:
        name = space.replica.settings.name
        if (node := unquote(request.headers.get("Gerede-Node", name))) != name:
            raise NotFound(f"this node has no peer {node!r}")
        if request.method == "GET" and (kept := space.kept(request.target, lambda: OWNER)):
            return kept[1]
        call = _ROUTER.call(request.method, request.target, request.body)
        return (yield from space.serve(call))
    except RequestError as error:
        return problem(error)


def _now() -> Now:
    return Now(time.monotonic(), time.time_ns() // 1_000_000)
