import pytest

from oracle.server import running
from tests.conftest import data_folder, pytest_configure, repo  # noqa: F401


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One API server for the whole run: give each test a namespace and names of its own."""
    with running(tmp_path_factory.mktemp("server")) as server:
        yield server
