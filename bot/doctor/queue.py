"""Whether the operator's Redis will keep the queue, and whether anybody works on it."""

from collections.abc import Iterator, Mapping
from typing import Any

from redis import AuthenticationError, RedisError, ResponseError

from bot.doctor.results import Diagnosis, failed, passed, warning
from bot.plumbing import cache, limits
from bot.service import connection
from bot.service.runs import Runs
from bot.service.settings import Settings
from bot.service.work_queue import WorkQueue

_OLDEST = (6, 2)
_LONG_WAIT = 60


def examine(settings: Settings) -> Iterator[Diagnosis]:
    try:
        with connection.connect(settings) as redis:
            about: Any = redis.info()
            faults = list(_faults(about, settings.cache_mb))
            yield from faults
            if any(fault.state == "FAIL" for fault in faults):
                return
            redis.eval("return 1", 0)  # some hosted servers forbid scripts
            workers = _workers(Runs(redis).has_workers(cache.code_version()), WorkQueue(redis).backlog().age)
    except AuthenticationError:
        remedy = "put the right one in DAYTWO_REDIS_URL, as in redis://:PASSWORD@HOST:6379"
        yield failed("redis", "it refuses the password, or wants one", remedy)
    except ResponseError as error:
        remedy = "give daytwo's user every command but those of @admin, and the keys daytwo:*"
        yield failed("redis", f"it refuses a command: {error}", remedy)
    except RedisError as error:
        remedy = "start Redis, and check the host and port in DAYTWO_REDIS_URL and any network policy"
        yield failed("redis", f"no answer: {error}", remedy)
    else:
        yield passed("redis", f"{about['redis_version']} answers")
        yield workers


def _workers(are_alive: bool, longest_wait: float) -> Diagnosis:
    if not are_alive:
        return warning("workers", "none of this version runs", "start `daytwo worker`, or read its log")
    if longest_wait > _LONG_WAIT:
        text = f"a merge request has waited {longest_wait:.0f} s for one"
        return warning("workers", text, "read their logs, and add more if they are busy")
    return passed("workers", "at least one runs")


def _faults(about: Mapping[str, Any], cache_mb: int) -> Iterator[Diagnosis]:
    version = str(about["redis_version"])
    if tuple(map(int, version.split(".")[:2])) < _OLDEST:
        yield failed("redis", f"{version} is too old", "use Redis {}.{} or later".format(*_OLDEST))
    if about.get("redis_mode", about.get("server_mode")) in ("cluster", "sentinel"):
        yield failed("redis", "it is a cluster or a sentinel", "name a single primary instead")
    if about.get("role") == "slave":
        yield failed("redis", "it is a replica", "name the primary in DAYTWO_REDIS_URL")
    if room := about.get("maxmemory", 0) // limits.MB:
        if (policy := about.get("maxmemory_policy", "noeviction")) != "noeviction":
            text = f"with maxmemory-policy {policy} it drops queued work and locks when it is full"
            yield warning("redis", text, "set maxmemory-policy to noeviction")
        if room < 2 * cache_mb:
            text = f"its {room} MB leave too little beside a cache of {cache_mb} MB"
            yield warning("redis", text, f"raise maxmemory, or set DAYTWO_CACHE_MB={room // 2}")
