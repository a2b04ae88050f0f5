"""The one way for a test to say what it cannot run without.

A need is a program on PATH, or a power of the host. A test whose need is not met skips. With
CI=true only the lack of a power excuses it: a program could have been installed, so that skip and
any other is a failure.
"""

import os
import shutil
import subprocess
import sys
from functools import cache

import pytest

# For each power, a command that succeeds on a Linux host which has it.
_POWERS = {
    "Linux": "true",
    "the right to mount": "unshare --mount true",
    "the right to make namespaces": "unshare --net --mount --uts true",
}

needs = pytest.mark.needs
needs_linux = needs("Linux")
needs_mounts = needs("the right to mount")
needs_namespaces = needs("the right to make namespaces", "nsenter", "ip", "nft")


class _Powerless(pytest.skip.Exception):
    """A skip that nothing installed could have prevented."""


@cache
def _has(power):
    if sys.platform != "linux":
        return False
    return subprocess.run(_POWERS[power], shell=True, capture_output=True).returncode == 0


def require(program):
    """For a fixture, which can take no mark. Returns the program's path."""
    return shutil.which(program) or pytest.skip(f"needs {program}")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*names): programs, or powers of the host")


def pytest_runtest_setup(item):
    names = [name for mark in item.iter_markers("needs") for name in mark.args]
    # Powers first: without one, no program would have helped.
    for name in sorted(names, key=lambda name: name not in _POWERS):
        if name not in _POWERS:
            require(name)
        elif not _has(name):
            raise _Powerless(f"needs {name}")


def _fail_a_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[2]}\nIn CI, only a power that the host lacks may skip."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(call):
    report = yield
    is_excused = call.excinfo and call.excinfo.errisinstance(_Powerless)
    return report if is_excused else _fail_a_skip_in_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))
