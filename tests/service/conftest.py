import os

import pytest

from bot.plumbing import programs
from bot.service import context, settings, timing
from tests.gitlab.standin import TOKEN, StandIn
from tests.service.charts import Helm
from tests.service.fleet import Fleet, RedisServer


@pytest.fixture
def gitlab(tmp_path):
    with StandIn(tmp_path / "gitlab") as gitlab:
        yield gitlab


@pytest.fixture
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture
def bot(redis_server, gitlab, monkeypatch, tmp_path):
    """For reconciles and jobs in this process. Nothing runs them but the test."""
    given = {
        "GITLAB_URL": gitlab.url,
        "GITLAB_TOKEN": TOKEN,
        "REDIS_URL": redis_server.url,
        "DATA_DIR": tmp_path,
    }
    (programs.data_folder() / "programs").mkdir(parents=True, exist_ok=True)
    (tmp_path / "programs").symlink_to(programs.data_folder() / "programs")
    for name, value in given.items():
        monkeypatch.setenv(f"DAYTWO_{name}", str(value))
    monkeypatch.setattr(timing, "FIRST_RETRY", 0)
    return context.assemble(settings.load(), lambda *_: None, lambda: False)


def _started(folder, gitlab, redis, core=None, **options):
    fleet = Fleet(folder / "daytwo", gitlab, redis, **options)
    fleet.redis, fleet.helm = redis, Helm(folder / "helm")
    fleet.environment["PATH"] = f"{fleet.helm.folder}{os.pathsep}{fleet.environment['PATH']}"
    fleet.serve()
    if redis:
        fleet.first_worker = fleet.worker(core=core)
    return fleet


@pytest.fixture(scope="module")
def options():
    """A module overrides this to change its service: `timing`, `core` or any setting."""
    return {}


@pytest.fixture(scope="module")
def running(tmp_path_factory, options):
    folder = tmp_path_factory.mktemp("service")
    with (
        StandIn(folder / "gitlab") as gitlab,
        RedisServer() as redis,
        _started(folder, gitlab, redis, **options) as fleet,
    ):
        yield fleet


@pytest.fixture
def service(running):
    """One web process and one worker for a whole module. The sweep is off: it would hide a lost event."""
    yield running
    running.gitlab.faults.clear()
    running.helm.release()
    print(running.logs()[-20_000:])


@pytest.fixture
def start(tmp_path, gitlab):
    """Starts a service of the test's own."""
    fleets = []

    def start(redis=None, gitlab=gitlab, **options):
        fleets.append(_started(tmp_path, gitlab, redis, **options))
        return fleets[-1]

    yield start
    for fleet in fleets:
        fleet.__exit__()
        print(fleet.logs()[-20_000:])
