"""Coverage-guided fuzzing of all that a peer or a user can send.

    uv run --with atheris python -m bench.fuzz TARGET -max_total_time=600

TARGET is gossip, records, traces, urls or files. Other arguments go to libFuzzer. A finding is
saved as a file; give its name to replay it.
"""

import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from random import Random

import atheris


def main() -> None:
    with atheris.instrument_imports(include=["gerede", "gerede_node"]):
        target = import_module(f"bench.fuzz.{sys.argv.pop(1)}").Target()

    def mutate(data: bytes, max_size: int, seed: int) -> bytes:
        # Half of the changes keep the structure.
        if seed % 2:
            with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError):
                return target.mutate(data, Random(seed))[:max_size]
        return atheris.Mutate(data, max_size)

    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(target.seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        replay = any(not word.startswith("-") for word in sys.argv[1:])
        options = ["-timeout=30", "-rss_limit_mb=1024", "-max_len=8192", "-print_final_stats=1"]
        arguments = [sys.argv[0], *options, *sys.argv[1:], *([] if replay else [corpus])]
        atheris.Setup(arguments, target.check, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
