"""Fitting in a child process, so that the node neither imports numpy nor waits for it."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryFile

from gerede.errors import RequestError
from gerede.learning.problem import ONE_THREAD, Job
from gerede.sqlite import writing
from gerede.work import Blocking, Task, sleep

Solve = Callable[[Job, bytes], Task[bytes]]

_POLL_S = 0.02


def solve_apart(folder: Path, job: Job, problem: bytes) -> Task[bytes]:
    """The child ends with the task. Its files have no names, so a crash leaves none behind."""
    # It finds modules where this process does, and never in the working directory.
    path = os.pathsep.join([*filter(None, sys.path), str(Path(__file__).parents[2])])
    env = os.environ | ONE_THREAD | {"PYTHONPATH": path}
    command = [sys.executable, "-P", "-m", "gerede.learning.jobs", job]
    # Closing a file tries once more to write what a full disk has refused.
    with writing(), ExitStack() as stack:
        given, found, errors = (stack.enter_context(TemporaryFile(dir=folder)) for _ in range(3))
        yield from Blocking(lambda: (given.write(problem), given.seek(0)))
        try:
            child = Popen(command, stdin=given, stdout=found, stderr=errors, env=env)
        except OSError as error:
            raise RequestError(f"the fitting could not be started: {error}") from None
        stack.enter_context(child)
        stack.callback(child.kill)
        while child.poll() is None:
            yield sleep(_POLL_S)
        found.seek(0)
        errors.seek(0)
        if child.returncode:
            cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RequestError(f"the fitting ended with status {child.returncode}: {cause}")
        return found.read()
