"""The page of guarantees cites only evidence that exists."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/guarantees.md").read_text()


def test_every_test_and_file_that_the_page_names_exists():
    sources = "".join(file.read_text() for file in ROOT.glob("tests/**/test_*.py"))
    tests = set(re.findall(r"`(test_\w+)`", PAGE))
    files = re.findall(r"`((?:examples|tests|bench)/[\w./]+)`", PAGE)
    assert tests and files
    assert tests - set(re.findall(r"^(?:async )?def (\w+)", sources, re.MULTILINE)) == set()
    assert [file for file in files if not (ROOT / file).exists()] == []


def test_every_promise_and_fault_has_evidence():
    rows = re.findall(r"^\|.*", PAGE.partition("## Long runs")[0], re.MULTILINE)
    bare = [row for row in rows if not re.search(r"`test_|`examples/|\| Evidence \||---", row)]
    assert rows and bare == []
