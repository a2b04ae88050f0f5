"""What the project tells people to install and to type works on the systems that it names."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.needs import needs

ROOT = Path(__file__).parent.parent
PLACES = ("*.md", "*.yml", "docs/*.md", "deploy/*", "examples/*.py", "node/**/*.py", "node/**/*.js")
# Add only what Ubuntu 22.04 and macOS both have. The first has curl 7.81, the second BSD's tools.
PORTABLE_OPTIONS = {
    "curl": {
        *("-d", "-f", "-H", "-N", "-o", "-s", "-S", "-X"),
        *("--max-time", "--retry", "--retry-all-errors", "--retry-delay"),
    },
    "install": {"-d", "-g", "-m", "-o"},
}
PLATFORMS = [
    f"{processor}-{system}"
    for processor in ("x86_64", "aarch64")
    for system in ("apple-darwin", "manylinux_2_28")
]


def texts():
    """Whatever may show somebody a command, by file."""
    files = (file for place in PLACES for file in sorted(ROOT.glob(place)))
    return {str(file.relative_to(ROOT)): file.read_text() for file in files}


def options_of(program, text):
    commands = re.findall(rf"(?<!pip )\b{program} ((?:\\\n|[^\n|&])*)", text)
    for dashes, name in re.findall(r"(?<!\S)(--?)([a-zA-Z][\w-]*)", " ".join(commands)):
        yield from [f"--{name}"] if dashes == "--" else (f"-{letter}" for letter in name)


def test_options_are_found_in_bundles_and_on_continued_lines():
    text = "$ curl -fs x/a-b \\\n  --json '{}' | jq -r\npip install -e . && install -D a b"
    assert [*options_of("curl", text)] == ["-f", "-s", "--json"]
    assert [*options_of("install", text)] == ["-D"]


@pytest.mark.parametrize("program", PORTABLE_OPTIONS)
def test_the_commands_shown_use_portable_options(program):
    used = {(file, it) for file, text in texts().items() for it in options_of(program, text)}
    assert used
    assert [(file, it) for file, it in used if it not in PORTABLE_OPTIONS[program]] == []


def test_whatever_offers_compose_names_the_docker_that_keeps_its_ports_private():
    offers = {file: text for file, text in texts().items() if "docker compose up" in text}
    assert "docker-compose.yml" in offers
    assert [file for file, text in offers.items() if "Docker 28" not in text] == []


@needs("uv")
@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_installing_takes_no_compiler(platform, python):
    extras = ["--all-extras"]
    if python == "3.14" and "darwin" in platform:
        # docs/recall.md says that ONNX Runtime has no such wheel.
        every = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
            "optional-dependencies"
        ]
        extras = [f"--extra={it}" for it in every if it != "semantic"]

    def resolve(*options):
        command = ["uv", "pip", "compile", "pyproject.toml", "--no-header", *extras]
        command += ["--python", sys.executable, "--python-version", python]
        command += ["--python-platform", platform, "--no-annotate", *options]
        return subprocess.check_output(command, cwd=ROOT, text=True).split()

    # An installer takes the newest version, and builds it if it has no wheel.
    newest = resolve()
    assert any(it.startswith("cryptography==") for it in newest)
    assert newest == resolve("--only-binary", ":all:")
