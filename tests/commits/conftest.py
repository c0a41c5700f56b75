import pytest

from tests.commits.world import Runtime, Server, open_desk


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    return Runtime(tmp_path_factory.mktemp("runtime") / "clone")


@pytest.fixture
def server(runtime):
    return Server(runtime.folder)


@pytest.fixture
def desk(home_dir, clock, server, runtime):
    return open_desk(home_dir, clock, server, runtime.folder)


@pytest.fixture
def api_desk(home_dir, clock, server):
    return open_desk(home_dir, clock, server)
