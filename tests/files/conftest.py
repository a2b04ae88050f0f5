import pytest
from click.testing import CliRunner

from gerede_node.cli import main


@pytest.fixture
def gerede():
    """Runs a command against a node. Words are split at spaces; `file` is standard input."""

    def run(api, words, file=None, status=0):
        options = ["--url", api.node.url, *(["--token", api.token] if api.token else [])]
        result = CliRunner().invoke(main, [*words.split(), *options], file, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
