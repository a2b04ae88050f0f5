"""A host in the caller's own process, behind the client's usual `Transport`.

One lock stands for the event loop: a task holds it while it runs, and lets go to wait. A request
runs on its caller's thread, and each of the host's own tasks on a thread that ends with it.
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
from gerede.gossip.effects import Now, Outward
from gerede.space import ROUTES, Host, Reply, Router, problem, split_space
from gerede.work import Blocking, Task, Wait

T = TypeVar("T")

_SLICE_S = 0.002
_ROUTER = Router(ROUTES)


class _Stopped(BaseException):
    """The space has been closed, or one of its own tasks has failed."""


class _Running:
    def __init__(self, path: Path, embedder: Embedder | None) -> None:
        self.pid = os.getpid()
        self.host = Host(path, None, self, _now, SystemRandom(), embedder=embedder)
        self.failure: BaseException | None = None
        self._lock = threading.Lock()
        self._waiting: set[threading.Event] = set()
        self._stopped = False
        # Those that are running, each with whether it is a writer's.
        self._threads: dict[threading.Thread, bool] = {}
        with self._lock:
            self.host.start()

    def close(self) -> None:
        with self._lock:
            self.host.stop()
            writers = [thread for thread, is_writer in self._threads.items() if is_writer]
        for thread in writers:
            thread.join()
        self._halt()
        for thread in self._threads.copy():
            thread.join()
        with self._lock:
            self.host.close(saving=self.failure is None)

    def carry_out(self, effect: Outward) -> None:
        """There is neither a peer nor a log to tell."""

    def committed(self, space: str, seconds: float) -> None:
        pass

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

    def start(self, task: Task[None], is_writer: bool = False) -> None:
        def run() -> None:
            try:
                with suppress(_Stopped):
                    self.run(task)
            except Exception as error:
                self.failure = error
                self._halt()
            with self._lock:
                del self._threads[thread]

        thread = threading.Thread(target=run, name="gerede", daemon=True)
        self._threads[thread] = is_writer
        thread.start()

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
        return _Reply(running, _run(running, _serve(running.host, request)))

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
        self.retry_after: str | None = None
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


def _serve(host: Host, request: Request) -> Task[Reply]:
    try:
        name = host.replica.settings.name
        if (node := unquote(request.headers.get("Gerede-Node", name))) != name:
            raise NotFound(f"this node has no peer {node!r}")
        space, target = split_space(request.target)
        return (yield from host.serve(space, _ROUTER.call(request.method, target, request.body)))
    except RequestError as error:
        return problem(error)


def _now() -> Now:
    return Now(time.monotonic(), time.time_ns() // 1_000_000)
