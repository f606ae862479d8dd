import os

import pytest

from tests.gitlab.standin import StandIn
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


def _started(folder, gitlab, redis, **options):
    fleet = Fleet(folder / "daytwo", gitlab, redis, **options)
    fleet.redis, fleet.helm = redis, Helm(folder / "helm")
    fleet.environment["PATH"] = f"{fleet.helm.folder}{os.pathsep}{fleet.environment['PATH']}"
    fleet.serve()
    if redis:
        fleet.first_worker = fleet.worker()
    return fleet


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with (
        StandIn(folder / "gitlab") as gitlab,
        RedisServer() as redis,
        _started(folder, gitlab, redis) as fleet,
    ):
        yield fleet


@pytest.fixture
def service(running):
    """One web process and one worker for a whole module, without the sweep, which would hide a lost event."""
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
