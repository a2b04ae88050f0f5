import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from gerede.learning.problem import ONE_THREAD
from tests.support.nodes import Cluster

pytest_plugins = ["tests.support.needs", "tests.support.models"]

os.environ.update(ONE_THREAD)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def start_cluster(tmp_path_factory):
    """Starts clusters of real processes, and stops them after the test."""
    with ExitStack() as stack:

        def start(size=3, **options):
            directory = tmp_path_factory.mktemp("cluster")
            return stack.enter_context(Cluster(directory, size, **options))

        yield start


@pytest.fixture
def cluster(start_cluster):
    """Three nodes that have found each other."""
    cluster = start_cluster()
    cluster.mesh()
    return cluster


@pytest.fixture
def api(start_cluster):
    """An empty node of its own."""
    return start_cluster(1).apis[0]


@pytest.fixture(scope="module")
def shared_api(tmp_path_factory):
    """One node for a module whose tests keep to names of their own."""
    with Cluster(tmp_path_factory.mktemp("cluster"), 1) as cluster:
        yield cluster.apis[0]
