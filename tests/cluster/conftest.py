import pytest

from tests.clusters import Cluster


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """A scheduler with no workers."""
    yield shared_cluster
    shared_cluster.dismiss_workers()
