"""The work of a child process: `python -m gerede.learning.jobs JOB`, in MessagePack."""

import os
import sys
from typing import cast

import msgspec

from gerede.learning.evaluation import evaluate
from gerede.learning.fitting import fit
from gerede.learning.problem import Job, Problem


def solve(job: Job, encoded: bytes) -> bytes:
    problem = msgspec.msgpack.decode(encoded, type=Problem)
    return msgspec.msgpack.encode(fit(problem) if job == "fit" else evaluate(problem))


if __name__ == "__main__":
    os.nice(4)
    sys.stdout.buffer.write(solve(cast(Job, sys.argv[1]), sys.stdin.buffer.read()))
