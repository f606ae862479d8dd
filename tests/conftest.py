import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from bot.fetch import download
from bot.plumbing import programs
from tests.project.chart_servers import ChartServer
from tests.repos import Repo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_configure(config):
    """Real programs, installed once for all runs, and none of the developer's own settings."""
    for name in [name for name in os.environ if name.startswith(("DAYTWO_", "GIT_", "CI_"))]:
        if not name.startswith("GIT_SSL"):
            del os.environ[name]
    os.environ["DAYTWO_DEPENDENCY_HOSTS"] = "127.0.0.1 localhost"
    folders = [programs.provide("helm", "4").parent]
    folders += [programs.locate(name).parent for name in ("kustomize", "redis-server")]
    os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])


@pytest.fixture(scope="session", autouse=True)
def data_folder(tmp_path_factory):
    """Caches start empty; programs are shared, so that a pinned Helm is downloaded once."""
    folder: Path = tmp_path_factory.mktemp("data")
    (folder / "programs").symlink_to(programs.data_folder() / "programs")
    os.environ["DAYTWO_DATA_DIR"] = str(folder)
    return folder


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def certificate(tmp_path):
    """For loopback, signed by itself, with its key."""
    path = tmp_path / "certificate.pem"
    command = (
        "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=stand-in -addext subjectAltName=IP:127.0.0.1"
    )
    files = ["-config", os.devnull, "-keyout", path, "-out", path]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return path


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))


@pytest.fixture
def server():
    with ChartServer() as running:
        yield running
        running.shutdown()


other = server
