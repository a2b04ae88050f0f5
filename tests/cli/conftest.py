import shlex

import pytest
from click.testing import CliRunner

from gerede_node.cli import main


@pytest.fixture
def terminal():
    """Makes a function that runs a command line against a node, and checks its exit code."""

    def terminal(url, **environment):
        def gerede(line, *words, code=0):
            variables = {"GEREDE_URL": url, **environment}
            arguments = [*shlex.split(line), *words]
            result = CliRunner().invoke(main, arguments, env=variables, catch_exceptions=False)
            assert result.exit_code == code, result.output
            return result.output

        return gerede

    return terminal


@pytest.fixture
def gerede(terminal, shared_api):
    return terminal(shared_api.node.url)
