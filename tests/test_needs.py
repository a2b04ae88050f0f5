"""A green CI means that every test ran which its host could run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
IMPORTS = """import pytest
from tests.support.needs import needs, needs_mounts, needs_namespaces, require
"""
TEST = "def test_it(): assert True\n"


@pytest.fixture
def outcome(tmp_path):
    """Runs a file of tests on a host where `unshare` fails and only `present` is installed."""
    for name, status in (("unshare", 1), ("present", 0)):
        (tmp_path / name).write_text(f"#!/bin/sh\nexit {status}\n")
        (tmp_path / name).chmod(0o755)

    def outcome(source, **environment):
        (tmp_path / "test_it.py").write_text(IMPORTS + source)
        environment |= {"PATH": str(tmp_path), "PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.support.needs"]
        environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        word = re.fullmatch(r"1 (\w+) in .*", done.stdout.decode().splitlines()[-1])[1]
        return "failed" if done.returncode in {1, 2} else word

    return outcome


@pytest.mark.parametrize(
    "source",
    [
        "@needs('present', 'absent')\n" + TEST,
        "@pytest.fixture(autouse=True, scope='module')\ndef it(): require('absent')\n" + TEST,
        "@pytest.mark.skipif(True, reason='needs Linux')\n" + TEST,
        "def test_it(): pytest.skip()\n",
        "pytest.importorskip('absent')\n" + TEST,
    ],
    ids=["mark", "fixture", "skipif", "skip", "importorskip"],
)
def test_a_skip_that_an_install_could_prevent_fails_in_ci_alone(outcome, source):
    assert (outcome(source), outcome(source, CI="true")) == ("skipped", "failed")


@pytest.mark.parametrize("marks", ["@needs_mounts\n", "@needs_namespaces\n@needs('absent')\n"])
def test_a_power_that_the_host_lacks_skips_in_ci_too(outcome, marks):
    assert outcome(marks + TEST, CI="true") == "skipped"


def test_a_test_whose_needs_are_met_runs(outcome):
    assert outcome("@needs('present')\n" + TEST, CI="true") == "passed"
