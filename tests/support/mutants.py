"""Bugs, planted in a function's source."""

import inspect
import sys
from contextlib import contextmanager
from textwrap import dedent


def mutant(function, old, new):
    """Within this context, the function runs with `new` in place of `old`."""
    source = dedent(inspect.getsource(function))
    assert source.count(old) == 1, f"{old!r} is not in {function.__qualname__} exactly once"
    return rewritten(function, source.replace(old, new))


@contextmanager
def rewritten(function, source):
    # Inside a class, so that it closes over `__class__` if the original does.
    wrapped = "class Scope:\n" + "".join(f"    {line}\n" for line in source.splitlines())
    scope = {}
    exec(wrapped, vars(sys.modules[function.__module__]), scope)
    original = function.__code__
    function.__code__ = vars(scope["Scope"])[function.__name__].__code__
    try:
        yield
    finally:
        function.__code__ = original
