"""Runs the examples in the docs, each page on a fresh cluster and in an empty directory.

A `python` block runs in its page's namespace. In a `console` block each command after `$ ` must
succeed; other lines are output. Other blocks, such as `sh`, are not run.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.needs import needs

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```(python|console)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def is_complete(command):
    parsed = subprocess.run(["bash", "-n"], input=command, text=True, capture_output=True)
    return not (command.endswith("\\\n") or parsed.returncode or parsed.stderr)


def commands(block):
    lines = iter(block.splitlines(keepends=True))
    for line in lines:
        if line.startswith("$ "):
            command = line[2:]
            while not is_complete(command):
                command += next(lines)
            yield command


def run_console(block, place):
    """What a block exports stays set for the next."""
    script = "[ ! -f .exports ] || . ./.exports; trap 'export -p > \"$page/.exports\"' EXIT\n"
    script += "page=$PWD\n"
    given = list(commands(block))
    assert given, f"{place}: no line starts with `$ `"
    for number, command in enumerate(given):
        script += f"{command}[ $? = 0 ] || exit {100 + number}\n"
    shell = subprocess.Popen(["bash", "-c", script], stdin=subprocess.DEVNULL, process_group=0)
    try:
        status = shell.wait(120)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert status == 0, f"{place}: {dict(enumerate(given, 100)).get(status, status)}"


@needs("curl")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, cluster, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("GEREDE_URL", cluster.nodes[0].url)
    monkeypatch.setenv("GEREDE_SECRET", cluster.secret_file.read_text().strip())
    ports = {str(7610 + index): str(node.api.port) for index, node in enumerate(cluster.nodes)}
    text = re.sub(r"(?<=:)761[0-2]\b", lambda port: ports[port[0]], page.read_text())
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        line, code = text.count("\n", 0, block.start(3)), textwrap.dedent(block[3])
        if block[2] == "python":
            exec(compile("\n" * line + code, str(page), "exec"), namespace)
        else:
            run_console(code, f"{page.name}:{line}")


@pytest.mark.parametrize("block", ["$ false\n$ true\n", "$ ! true\n", "$ cat <<E | grep y\nx\nE\n"])
def test_a_failing_command_fails_its_page(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError):
        run_console(block, "page")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings]
            assert anchor in slugs, f"{name}#{anchor}"
