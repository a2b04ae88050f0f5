import pytest

from tests.security.callers import Guarded


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """Two nodes that need tokens, for tests that keep to names of their own."""
    with Guarded(tmp_path_factory.mktemp("guarded"), 2) as cluster:
        cluster.mesh()
        yield cluster
